"""The squared hinge, only as exactly as predictions need: a few sweeps in single precision, and no proof."""

from typing import Any

import numpy as np

from lindisc.matrix.arrays import Floats
from lindisc.matrix.coding import Coding
from lindisc.matrix.rows import Block
from lindisc.solvers.duality.operator import Operator
from lindisc.solvers.iteration import History, stopped_early
from lindisc.solvers.losses import SquaredHinge
from lindisc.solvers.problem import Solution

_MOST_SWEEPS = 200
_FEW_DISCRIMINANTS = 16
"""The bias settles last. For so few, a pass to settle it costs little, and it decides more labels."""


def fit_roughly(operator: Operator, coding: Coding, ridge: Floats, tolerance: float, seed: int) -> Solution:
    """Σ 4·max(1 − aᵀy, 0)² + Σ ridge·w², one class against the rest.

    Its objective is the dual, which rises to the minimum. It ends when a sweep adds less than `tolerance` of that.
    """
    from lindisc.solvers.coordinate.dual import DualDescent

    descent = DualDescent(operator, SquaredHinge.for_each(coding), ridge, seed, np.float32)
    history, dual, reason = History(operator.budget), 0.0, None
    tolerance /= min(descent.window_count**2, 30)  # From a file, a sweep gains less for the same error.
    while reason is None:
        gain = descent.sweep()
        history.record(dual := dual + gain)
        reason = "objective" if gain <= tolerance * dual else history.limit_reached(_MOST_SWEEPS)
    done = reason == "objective"
    coefficients: Any = np.vstack([descent.bias, descent.weights], dtype=np.float32).T
    if coding.discriminants <= _FEW_DISCRIMINANTS:
        coefficients[:, 0] += _bias_steps(operator.scores(coefficients).T, operator.targets, coding)
    coefficients[:, 0] -= coefficients[:, 1:] @ operator.origin.astype(np.float32)
    notices = () if done else (stopped_early("dual-coordinate", reason, history.iterations, "or use logistic"),)
    return Solution(
        coefficients, "dual-coordinate", dual, done, reason, history.iterations, history.values, notices=notices
    )


def _bias_steps(scores: Floats, targets: Block, coding: Coding) -> Floats:
    """Newton's method on each bias alone: the mean shortfall of the rows within their margin."""
    signs, steps = coding.signs(targets.classes), np.zeros(scores.shape[1])
    for _ in range(4):
        shortfalls = np.maximum(1 - signs * (scores + steps), 0)
        steps += targets.total(signs * shortfalls) / np.maximum(targets.total(np.sign(shortfalls)), 1e-300)
    return steps
