"""Minimising a small quadratic model exactly, however alike its features: guess the signs, solve, and correct them."""

from functools import partial

import numpy as np

from lindisc.matrix.arrays import Floats, Integers, Mask
from lindisc.matrix.rows import Block
from lindisc.solvers.lasso.quadratic import QuadraticModel

_DAMPING = 1e-14
"""Of the diagonal. Along collinear features a step is then long but finite, and ends where a weight reaches 0."""
_MOST_SOLVES = 200


def minimise_by_active_set(model: QuadraticModel) -> Floats:
    """(m,) the coefficients at the minimum."""
    hessian = _hessian(model)
    diagonal = hessian.diagonal() + 2 * model.ridge
    diagonal = np.where(diagonal > 0, diagonal, model.faint_curvature)
    np.fill_diagonal(hessian, diagonal * (1 + _DAMPING * len(diagonal)))
    unit, lasso = diagonal**-0.5, model.lasso
    scaled = hessian * unit * unit[:, None]
    v, gradient, on_floor = model.start, model.gradient + 2 * model.ridge * model.start, False

    def cost(moved: Floats) -> float:
        step = moved - v
        return float(step @ (gradient + hessian @ step / 2) + lasso @ (np.abs(moved) - np.abs(v)))

    for _ in range(_MOST_SOLVES):
        free = (v != 0) | (lasso == 0)
        entering = ~free & (np.abs(gradient) > lasso) & on_floor
        signs = np.where(entering, -np.sign(gradient), np.sign(v))
        while True:
            if (on_floor and not entering.any()) or model.operator.budget.expired:
                return v
            moving, step = free | entering, np.zeros_like(v)
            step[moving] = -np.linalg.solve(scaled[np.ix_(moving, moving)], (unit * (gradient + lasso * signs))[moving])
            step *= unit
            if not (backwards := entering & (step * signs <= 0)).any():
                break
            entering &= ~backwards
        crossing = (lasso > 0) & ((v + step) * signs < 0)
        on_floor, moved = not crossing.any(), v + step
        if not on_floor:
            # The first zero on the way is sure to be lower. Further on, several weights may reach 0 at once.
            reach = np.divide(-v, step, out=np.full_like(v, np.inf), where=crossing)
            lengths = np.unique(np.quantile([*reach[crossing], 1], [0, 0.1, 0.3, 0.6, 1], method="lower"))
            moved = min((np.where(reach <= length, 0, v + length * step) for length in lengths), key=cost)
        v, gradient = moved, gradient + hessian @ (moved - v)
    return v


def _hessian(model: QuadraticModel) -> Floats:
    features, count = model.features, len(model.curvature)
    places = np.append(0, np.cumsum(features))[model.columns]
    of_block = partial(_block_hessian, features, places, model.outputs, count)
    return model.operator.summarise(of_block, np.vstack([model.curvature, model.coupling]))


def _block_hessian(
    features: Mask, places: Integers, outputs: Integers, count: int, block: Block, curvature: Floats
) -> Floats:
    x = block.x if features.all() else block.x.columns(features)
    hessian, size = np.zeros((len(places), len(places))), 2**19 // len(places)
    for low in range(0, len(block), size):
        rows = slice(low, low + size)
        part = x.take(rows).to_array().T
        cells = np.vstack([np.ones(part.shape[1]), part])
        for output in range(count):
            own = outputs == output
            rooted = cells[places[own]] * np.sqrt(curvature[output, rows])
            hessian[np.ix_(own, own)] += rooted.dot(rooted.T)
        if len(curvature) > count:
            coupled = cells[places] * curvature[count + outputs, rows]
            hessian -= coupled.dot(coupled.T)
    return hessian
