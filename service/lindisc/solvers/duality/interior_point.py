"""The hinge loss with a ridge, by Mehrotra's interior-point method. A step costs one Gram matrix of the features.

It minimises Σ weight·shortfall + Σ ridge·w² subject to aᵀy + shortfall − surplus = b, with both at least 0. The
multiplier α of a row pairs with its surplus, and the rest of its weight with its shortfall. Each product tends to 0.
"""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve

from lindisc.matrix.arrays import Floats
from lindisc.matrix.rows import Block
from lindisc.matrix.spectrum import triangle
from lindisc.solvers.duality.gap import Objective, Point, Search
from lindisc.solvers.duality.operator import Operator
from lindisc.solvers.newton.hessian import augmented

_TO_BOUNDARY = 0.995
_WEAK_PIVOT = 1e-12
"""Below this share of its column, squaring has cost too many digits."""


class _Variables(NamedTuple):
    a: Floats
    reached: Floats
    """(n,) aᵀy."""
    duals: Floats
    """(2, n): α, and the rest of the weight."""
    slacks: Floats
    """(2, n): the surplus and the shortfall."""


def interior_point(objective: Objective, signs: Floats) -> Search:
    """`signs` is (n,), and +1 for the rows of the discriminant's own class."""
    operator, targets, ridge = objective.operator, objective.operator.targets, np.append(0, 2 * objective.ridge)
    weights, margins = (np.ones(len(targets)) if each is None else each for each in (targets.weights, targets.margins))
    distances = _distances(objective)
    duals = weights * np.array([0.5 / distances, 1 - 0.5 / distances])
    slacks = margins * np.array([distances, np.full_like(distances, 2)])
    now = _Variables(np.zeros((1, len(ridge))), np.zeros(len(targets)), duals, slacks)
    while True:
        derivative = -signs * now.duals[:1]
        gradient = operator.sums(derivative)
        value = objective.loss.value((signs * now.reached)[None], targets) + objective.penalty(now.a)
        yield Point(now.a, value, objective.lower_bound(derivative, gradient, now.a), bool(now.reached.min() > 0))

        products = now.duals * now.slacks
        if not products.sum() > 1e-17 * value:
            return
        stiffness = 1 / (now.slacks / now.duals).sum(axis=0)
        unmet = margins - now.reached - now.slacks[1] + now.slacks[0]
        root, unbalanced = _root(operator, stiffness, ridge), gradient + ridge * now.a
        newton_step = partial(_newton_step, operator, signs, now, stiffness, root, unbalanced, unmet)
        # The predictor shows how far the products can fall. The corrector aims there, and allows for its error.
        change, step = newton_step(-products)
        left = np.vdot(now.duals + step * change.duals, now.slacks + step * change.slacks) / products.sum()
        aim = left**3 * products.sum() / (2 * weights.sum()) * weights
        change, step = newton_step(aim - products - step * change.duals * change.slacks)
        now = _Variables(*(old + step * more for old, more in zip(now, change, strict=True)))


def _newton_step(
    operator: Operator,
    signs: Floats,
    now: _Variables,
    stiffness: Floats,
    root: Floats,
    unbalanced: Floats,
    unmet: Floats,
    wanted: Floats,
) -> tuple[_Variables, float]:
    """The change that removes both residuals and moves the products as `wanted`, and how much of it can be taken."""
    varies, need = np.append(True, operator.scaling.varies), unmet + wanted[0] / now.duals[0] - wanted[1] / now.duals[1]
    a, right = np.zeros_like(now.a), operator.sums((signs * stiffness * need)[None]) - unbalanced
    a[0, varies] = cho_solve((root, False), right[0, varies], check_finite=False)
    reached = signs * operator.scores(a)[0]
    duals = np.outer([1, -1], stiffness * (need - reached))
    slacks = (wanted - now.slacks * duals) / now.duals
    steepest = max(-(duals / now.duals).min(), -(slacks / now.slacks).min(), _TO_BOUNDARY)
    return _Variables(a, reached, duals, slacks), _TO_BOUNDARY / steepest


def _root(operator: Operator, stiffness: Floats, ridge: Floats) -> Floats:
    """The triangle R with RᵀR = Σ stiffness·[1, x]·[1, x]ᵀ + diag(ridge), without the constant features."""
    varies = np.append(True, operator.scaling.varies)
    hessian = (operator.summarise(_gram, stiffness) + np.diag(ridge))[np.ix_(varies, varies)]
    with suppress(np.linalg.LinAlgError):
        root = np.linalg.cholesky(hessian, upper=True)
        if (root.diagonal() ** 2 > _WEAK_PIVOT * hessian.diagonal()).all():
            return root
    of_rows = replace(operator, rows=operator.rows.dense()).summarise(_triangle, stiffness, triangle)
    return triangle(of_rows[:, varies], np.diag(np.sqrt(ridge[varies])))


def _triangle(block: Block, weights: Floats) -> Floats:
    return triangle(augmented(block.x) * np.sqrt(weights)[:, None])


def _gram(block: Block, weights: Floats) -> Floats:
    sums = block.x.transposed_times(weights[:, None])
    return np.block([[weights.sum(), sums.T], [sums, block.x.gram(weights)]])


def _distances(objective: Objective) -> Floats:
    """(n,) how many times further out than most a row lies, and at least 1. Its α starts that much smaller."""
    reach = np.divide(1, objective.ridge, out=np.zeros_like(objective.ridge), where=objective.operator.scaling.varies)
    lengths = np.concatenate(objective.operator.rows.summarise(lambda block: [block.x.squared().times(reach[:, None])]))
    return np.sqrt(np.maximum(lengths[:, 0] / (100 * np.median(lengths) or np.inf), 1))
