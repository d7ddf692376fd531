"""Reaching a small penalty, or none, by way of larger ones.

Near separation, Newton's method from a cold start takes many short steps. From the solution for ten times the
penalty it takes a few long ones. On separable rows this path leads to the widest margin, so that the answer does
not depend on the start.
"""

from dataclasses import dataclass, field

import numpy as np

from lindisc.matrix.arrays import Floats
from lindisc.solvers.newton.descent import Descent, Finish
from lindisc.solvers.newton.passes import Search
from lindisc.solvers.problem import StopReason

_ROUGH = 1e-2
_NEGLIGIBLE = 0.02
"""A level whose penalty is this share of the objective is the last one needed."""
_LAST_LEVEL = 40
_TIE_BREAK_LEVEL = 5
"""A fainter penalty would leave rounding errors in the directions of collinear features."""
_NEARLY_REACHED, _LAST_SHORTFALL = 0.95, 1e-7
_SURE_LOG_ODDS = 4.6
"""A probability of 0.99."""


@dataclass
class Outcome:
    a: Floats
    objective: float
    stop_reason: StopReason
    separated: bool
    singular: bool = False
    """Whether the weights could move a long way at next to no cost."""
    history: list[float] = field(default_factory=list)


class Continuation:
    """One discriminant's place on the path. Level k is a penalty of total weight × 10⁻ᵏ in standard units."""

    outcome: Outcome

    def __init__(self, descent: Descent, level: int) -> None:
        self.descent, self.level, self.ended = descent, level, False

    def warm_up(self) -> Search[None]:
        """On a sample, as far as its own noise makes worthwhile."""
        descent, penalty = self.descent, self.descent.method.penalty
        yield from descent.begin()
        yield from self._relax(last_level=round(np.log10(descent.count)) + 1)
        if self.ended:
            yield from descent.minimise(penalty, 0.1 * descent.a.size / descent.count, "rough")

    def solve(self, tolerance: float, finish: Finish) -> Search[None]:
        descent, penalty = self.descent, self.descent.method.penalty
        yield from descent.begin()
        yield from self._relax(_LAST_LEVEL)
        on_path = descent.a
        reason = yield from descent.reach_minimum(tolerance, finish)
        drifts = not descent.method.directions.takes_unit_steps and not penalty.any()
        if drifts and descent.singular and reason in ("gradient", "objective"):
            # Conjugate directions magnify rounding errors along flat ground. A unique minimum nearby undoes that.
            yield from descent.minimise(descent.method.ridge_at(_TIE_BREAK_LEVEL), 0, "rough")
            # The Hessian in hand was measured somewhere on the way, and would bring the way back in.
            yield from descent.restart(descent.a)
            reason = yield from descent.reach_minimum(tolerance, finish)
        if reason == "separated":
            outcome = yield from self._widen(on_path, tolerance)
        else:
            outcome = Outcome(descent.a, descent.objective(penalty), reason, descent.separated, descent.singular)
        outcome.history = [*descent.history[:-1], outcome.objective]
        self.outcome = outcome

    def _relax(self, last_level: int) -> Search[None]:
        descent, penalty = self.descent, self.descent.method.penalty
        while not self.ended:
            ridge = np.maximum(descent.method.ridge_at(self.level), penalty)
            if (ridge <= 10 * penalty).all() or (penalty.any() and not descent.loss.reaches_zero):
                self.ended = True
                return
            reason = yield from descent.minimise(ridge, _ROUGH, "rough")
            if _interrupted(reason) or self.level >= last_level or descent.has_no_loss_left(penalty):
                return
            self.ended = descent.objective(penalty) >= (1 - _NEGLIGIBLE) * descent.objective(ridge)
            self.level += not self.ended

    def _widen(self, start: Floats, tolerance: float) -> Search[Outcome]:
        """On to the first level where every margin is nearly reached. Until then, the last point that separated."""
        descent = self.descent
        hinge = descent.loss.reaches_zero
        finish: Finish = "confirmed" if descent.form == "exact" else "estimated"
        goal = _NEARLY_REACHED if hinge else _SURE_LOG_ODDS
        a, sums = descent.a, descent.sums
        if start is not a:
            yield from descent.restart(start)
        while self.level <= _LAST_LEVEL:
            ridge = descent.method.ridge_at(self.level)
            reason = yield from descent.minimise(ridge, _ROUGH, "rough")
            if descent.sums.least_margin > 0.9 * goal:
                reason = yield from descent.minimise(ridge, tolerance, finish)
            arrived = descent.sums.least_margin > goal
            if arrived and hinge:
                # The rows that bound the margin are known by now, so one leap closes nearly all that is left.
                leap = _LAST_SHORTFALL / max(1 - descent.sums.least_margin, _LAST_SHORTFALL)
                yield from descent.minimise(ridge * leap, tolerance, finish)
            if descent.sums.least_margin > min(sums.least_margin, goal):
                a, sums = descent.a, descent.sums
            if arrived or _interrupted(reason):
                break
            self.level += 1
        return Outcome(a / sums.least_margin if hinge else a, 0.0 if hinge else sums.value, "separated", True)


def _interrupted(reason: StopReason) -> bool:
    return reason in ("max_iterations", "time_limit")
