"""The squared hinge, only as exactly as predictions need: a few sweeps in single precision, and no proof."""

from typing import Any

import numpy as np

from lindisc.matrix.arrays import Floats
from lindisc.matrix.coding import Coding
from lindisc.solvers.duality.operator import Operator
from lindisc.solvers.iteration import History, stopped_early
from lindisc.solvers.losses import SquaredHinge
from lindisc.solvers.problem import Solution

_MOST_SWEEPS = 200


def fit_roughly(operator: Operator, coding: Coding, ridge: Floats, tolerance: float, seed: int) -> Solution:
    """Σ 4·max(1 − aᵀy, 0)² + Σ ridge·w², one class against the rest.

    Its objective is the dual, which rises to the minimum. It ends when a sweep adds less than `tolerance` of that.
    """
    from lindisc.solvers.coordinate.dual import DualDescent

    descent = DualDescent(operator, SquaredHinge.for_each(coding), ridge, seed, np.float32)
    history, dual, reason = History(operator.budget), 0.0, None
    while reason is None:
        gain = descent.sweep()
        history.record(dual := dual + gain)
        reason = "objective" if gain <= tolerance * dual else history.limit_reached(_MOST_SWEEPS)
    weights, done = descent.weights, reason == "objective"
    coefficients: Any = np.vstack([descent.bias - operator.origin @ weights, weights], dtype=np.float32).T
    notices = () if done else (stopped_early("dual-coordinate", reason, history.iterations, "or use logistic"),)
    return Solution(
        coefficients, "dual-coordinate", dual, done, reason, history.iterations, history.values, notices=notices
    )
