"""The step that minimises a convex objective along a direction."""

import math
from functools import partial, reduce

import numpy as np

from lindisc.matrix.arrays import Floats
from lindisc.matrix.rows import add
from lindisc.solvers.convex.losses import Line, Loss
from lindisc.solvers.convex.passes import Search, block_line_at, block_lines
from lindisc.solvers.problem import Budget

_FLAT = 0.02
"""The share of the first slope that counts as level."""


def search_line(
    loss: Loss, a: Floats, direction: Floats, penalty: Floats, first_slope: float, keep_scores: bool, budget: Budget
) -> Search[float]:
    """Newton's method on the slope, inside a bracket. `keep_scores` saves passes and changes no step."""
    lines: list[Line] = (yield partial(block_lines, loss, a, direction)) if keep_scores else []
    pull = 2 * penalty * direction
    penalty_slope, penalty_bend = float(np.vdot(pull, a)), float(np.vdot(pull, direction))
    step, low, high = 1.0, 0.0, math.inf
    for _ in range(60):
        if lines:
            slope, bend = reduce(add, [line(step) for line in lines])
        else:
            slope, bend = yield partial(block_line_at, loss, a, direction, step)
        slope, bend = float(slope) + penalty_slope + step * penalty_bend, float(bend) + penalty_bend
        # Past the minimum a gentle slope proves nothing, unless the minimum is near too.
        if abs(slope) <= -_FLAT * first_slope and slope <= 0.1 * step * bend:
            return step
        low, high = (step, high) if slope < 0 else (low, step)
        if low >= (1 - 1e-6) * high or (low and budget.expired):
            break
        step = step - slope / bend if bend > 0 else math.inf
        if not low < step < min(high, 1e3 * low or high):
            step = 4 * low if high == math.inf else math.sqrt(low * high) or high / 8
    return low
