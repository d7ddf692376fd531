"""Minimising with a proof: a point of the dual bounds the minimum from below, and the run ends when the gap closes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lindisc.errors import Notice
from lindisc.matrix.arrays import Floats
from lindisc.solvers.duality.operator import Operator
from lindisc.solvers.iteration import History
from lindisc.solvers.losses import Loss
from lindisc.solvers.newton.descent import require_finite
from lindisc.solvers.problem import Solution, Stopping, StopReason

_AS_CLOSE_AS_DIGITS_ALLOW = 1e-7
"""A gap that counts as closed once rounding stops all progress. The bound has about half the objective's digits."""
_PATIENCE = 8
_ADVICE: dict[StopReason, str] = {
    "time_limit": "Raise time_limit, or the penalty.",
    "max_iterations": "Raise max_iterations, or the penalty.",
    "stalled": "Progress stopped. Raise the penalty, or remove extreme values and nearly equal features.",
}


@dataclass(frozen=True)
class Objective:
    """Σ loss + Σ ridge·w² + Σ lasso·|w|, for coefficients a of shape (outputs, 1 + d)."""

    operator: Operator
    loss: Loss
    ridge: Floats
    lasso: Floats

    def penalty(self, a: Floats) -> float:
        sizes = np.abs(a[:, 1:])
        return float(np.vdot(sizes, self.ridge * sizes + self.lasso))

    def lower_bound(self, derivative: Floats, gradient: Floats, a: Floats) -> float:
        """The dual's value at the (outputs, n) `derivative`, whose `Operator.sums` is `gradient`.

        At a dual point the derivatives add up to 0. What is left of their sum is charged as if the best bias lay
        anywhere within 1 + |bias| of that in `a`.
        """
        pull, bias = np.abs(gradient[:, 1:]), a[:, 0]
        of_bias = bias @ gradient[:, 0] - (1 + np.abs(bias)) @ np.abs(gradient[:, 0])

        def at(share: float, excess: Floats) -> float:
            with np.errstate(divide="ignore", over="ignore"):
                of_weights = np.divide(excess * excess, self.ridge, out=np.zeros_like(excess), where=excess > 0).sum()
            return float(
                self.loss.dual_value(share * derivative, self.operator.targets) + share * of_bias - of_weights / 4
            )

        bound = at(1.0, pull - self.lasso)
        if self.lasso.any() and (over := pull > self.lasso).any():
            # Where there is no ridge to pay for it, no pull may exceed the lasso.
            bound = max(bound, at(float((self.lasso / np.where(over, pull, 1))[over].min()), np.zeros_like(pull)))
        return bound


class Point(NamedTuple):
    a: Floats
    objective: float
    bound: float
    """The minimum is no lower."""
    separated: bool

    @property
    def gap(self) -> float:
        return self.objective - self.bound

    def within(self, share: float) -> bool:
        return self.gap <= share * self.objective


Search = Iterator[Point]
"""One point for each iteration, for one or more discriminants. It ends if it can get no further."""


def aim_of(tolerance: float) -> float:
    """The gap to go on to while that is quick. The weights have only half as many right digits as the objective."""
    return min(tolerance, 1e-14) if tolerance <= 1e-8 else tolerance


class _Progress:
    """A search's best point and best bound."""

    def __init__(self, search: Search, tolerance: float) -> None:
        self._search, self._tolerance, self._idle, self._quick = search, tolerance, 0, True
        self.best = next(search)
        require_finite(self.best.objective)

    @property
    def closed(self) -> bool:
        stalled = self._idle >= _PATIENCE
        return self.best.within(max(self._tolerance, _AS_CLOSE_AS_DIGITS_ALLOW * stalled))

    @property
    def finished(self) -> bool:
        return self._idle >= _PATIENCE or self.best.within(aim_of(self._tolerance) if self._quick else self._tolerance)

    def advance(self) -> None:
        best, point = self.best, next(self._search, None)
        if point is None or not math.isfinite(point.objective):
            self._idle = _PATIENCE
            return
        gained = point.objective < best.objective * (1 - 1e-14) or point.bound > best.bound + 1e-14 * abs(best.bound)
        self._idle = 0 if gained else self._idle + 1
        # Where only rounding tells them apart, the later point has the better weights.
        better = point if point.objective <= best.objective * (1 + 1e-14) else best
        self.best = better._replace(bound=max(best.bound, point.bound))
        self._quick = self.best.gap < best.gap / 2


def close_gaps(operator: Operator, searches: Sequence[Search], solver: str, stopping: Stopping) -> Solution:
    """Advances the searches in turn, so that a limit leaves no discriminant far behind the others."""
    history, runs = History(operator.budget), [_Progress(search, stopping.tolerance) for search in searches]
    reason: StopReason | None = None
    while reason is None:
        for run in runs:
            if not (run.finished or operator.budget.expired):
                run.advance()
        history.record(sum(run.best.objective for run in runs))
        reason = "stalled" if all(run.finished for run in runs) else history.limit_reached(stopping.max_iterations)
    if all(run.closed for run in runs):
        reason = "optimal"

    objective, bound = history.values[-1], sum(max(run.best.bound, 0) for run in runs)
    message = f"The objective is {objective:.6g}, and its minimum may be as low as {bound:.6g}. "
    return Solution(
        operator.to_caller(np.vstack([run.best.a for run in runs])),
        solver,
        objective,
        reason == "optimal",
        reason,
        history.iterations,
        history.values,
        separable=all(run.best.separated for run in runs) or None,
        notices=(Notice("not_converged", message + _ADVICE[reason]),) if reason in _ADVICE else (),
    )
