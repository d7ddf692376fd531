"""What the criteria share that minimise a convex loss plus a penalty."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

import numpy as np

from lindisc.criteria.base import Curve, Folds
from lindisc.criteria.tuning import SampleLoss, tune_by_folds
from lindisc.matrix.arrays import Floats
from lindisc.matrix.scaling import measure_scaling
from lindisc.solvers.convex import Convex
from lindisc.solvers.duality.operator import Operator, is_wide
from lindisc.solvers.penalty import Penalty
from lindisc.solvers.problem import Problem, Solution


def fit_resolved(problem: Problem, method: Convex, penalty: Penalty) -> Solution:
    """With the limits that were in force among its resolved options."""
    return replace(method.fit(problem, penalty), resolved=asdict(method.stopping))


def tune_penalty(
    problem: Problem, folds: Folds, method: Convex, penalty: Penalty, held_out: SampleLoss, name: str
) -> Curve:
    """Chooses l1 if the penalty has one, and else l2."""
    option, grid = ("l1", _l1_grid(problem, method, penalty)) if penalty.l1 else ("l2", l2_grid(problem, penalty))

    def path(fold: Problem, values: Sequence[float]) -> Iterator[Floats]:
        penalties = [replace(penalty, l1=value) if penalty.l1 else replace(penalty, l2=value) for value in values]
        return method.path(fold, penalties)

    return tune_by_folds(folds, option, grid, path, held_out, name)


def l2_grid(problem: Problem, penalty: Penalty) -> list[float]:
    """Two values a decade, from a penalty that flattens every weight to one that hardly acts."""
    low, high = -6.0, 1.0
    if not penalty.standardize or problem.prior or is_wide(problem.rows):
        scaling = measure_scaling(problem.rows)
        variances = penalty.units(scaling, problem.prior)[scaling.varies] ** -2 if scaling.varies.any() else np.ones(1)
        low, high = low + np.log10(variances.min()), high + np.log10(variances.max())
        if is_wide(problem.rows):
            # Here what counts is the penalty against a row's squared length, however many rows there are.
            length = np.log10(variances.sum() / problem.rows.count)
            low, high = length - 4, length + 2
    exponents = np.linspace(high, low, min(round(2 * (high - low)) + 1, 29)) + np.log10(problem.class_totals.sum())
    return list(dict.fromkeys(_rounded(exponents)))


def _l1_grid(problem: Problem, method: Convex, penalty: Penalty) -> list[float]:
    """The given value, and four a decade down from about the least that leaves every weight at 0."""
    operator = Operator.of(problem)
    targets, lasso = operator.targets, operator.penalties(replace(penalty, l1=1.0), 0.0)[1]
    zeros = np.zeros((method.losses[0].outputs, len(targets)))
    derivative = np.vstack([loss.terms(zeros, targets).derivative for loss in method.losses])
    weights = targets.weighted(np.ones(len(targets)))
    derivative -= derivative.sum(axis=1, keepdims=True) / weights.sum() * weights
    highest = (np.abs(operator.sums(derivative)[:, 1:]) / lasso).max() or penalty.l1
    decades = 3 if problem.rows.count < problem.rows.width else 4
    return sorted({penalty.l1, *_rounded(np.log10(highest) - np.arange(4 * decades + 1) / 4)}, reverse=True)


def _rounded(exponents: Floats) -> list[float]:
    return [float(f"{10**exponent:.2g}") for exponent in exponents.clip(-300, 100)]
