"""The step that minimises a convex objective along a direction."""

import math
from functools import partial, reduce

import numpy as np

from lindisc.matrix.arrays import Floats
from lindisc.matrix.rows import Block, add
from lindisc.solvers.losses import Line, Loss
from lindisc.solvers.newton.passes import Search, scores_of
from lindisc.solvers.problem import Budget

_FLAT = 0.02
"""The share of the first slope that counts as level."""


def search_line(
    loss: Loss, a: Floats, direction: Floats, penalty: Floats, first_slope: float, keep_scores: bool, budget: Budget
) -> Search[float]:
    """Newton's method on the slope, inside a bracket. `keep_scores` saves passes and changes no step."""
    lines: list[Line] = (yield partial(_lines, loss, a, direction)) if keep_scores else []
    gradient = 2 * penalty * direction
    penalty_slope, penalty_curvature = float(np.vdot(gradient, a)), float(np.vdot(gradient, direction))
    step, low, high = 1.0, 0.0, math.inf
    for _ in range(60):
        if lines:
            slope, curvature = reduce(add, [line(step) for line in lines])
        else:
            slope, curvature = yield partial(_line_at, loss, a, direction, step)
        slope, curvature = float(slope) + penalty_slope + step * penalty_curvature, float(curvature) + penalty_curvature
        # Past the minimum a gentle slope proves nothing, unless the minimum is near too.
        if abs(slope) <= -_FLAT * first_slope and slope <= 0.1 * step * curvature:
            return step
        low, high = (step, high) if slope < 0 else (low, step)
        if low >= (1 - 1e-6) * high or (low and budget.expired):
            break
        step = step - slope / curvature if curvature > 0 else math.inf
        if not low < step < min(high, 1e3 * low or high):
            step = 4 * low if high == math.inf else math.sqrt(low * high) or high / 8
    return low


def _lines(loss: Loss, a: Floats, direction: Floats, block: Block) -> list[Line]:
    return [loss.line(scores_of(a, block), scores_of(direction, block), block)]


def _line_at(loss: Loss, a: Floats, direction: Floats, step: float, block: Block) -> tuple[float, float]:
    return _lines(loss, a, direction, block)[0](step)
