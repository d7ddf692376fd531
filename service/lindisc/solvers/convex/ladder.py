"""Reaching a small penalty, or none, down a ladder of larger ones.

Near separation, Newton's method from a cold start takes many short steps. From the solution for ten times the
penalty it takes a few long ones. On separable rows the ladder leads to the widest margin, so that the answer does
not depend on the way there.
"""

from dataclasses import dataclass, field

import numpy as np

from lindisc.matrix.arrays import Floats
from lindisc.solvers.convex.descent import Descent, Finish
from lindisc.solvers.convex.passes import Search
from lindisc.solvers.problem import StopReason

_ROUGH = 1e-2
_NEGLIGIBLE = 0.02
"""A rung whose penalty is this share of the objective is the last one needed."""
_LOWEST_RUNG = 40
_TIE_BREAK_RUNG = 5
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
    loose: bool = False
    """Whether the weights could move a long way at next to no cost."""
    history: list[float] = field(default_factory=list)


class Ladder:
    """One discriminant's place: rung k is a penalty of total weight × 10⁻ᵏ in standard units."""

    outcome: Outcome

    def __init__(self, rung: int = 2) -> None:
        self.rung = rung
        self.left = False

    def warm_up(self, descent: Descent, penalty: Floats, total: float) -> Search[None]:
        """On a sample, as far as its own noise makes worthwhile."""
        yield from descent.begin()
        yield from self._descend(descent, penalty, total, lowest=round(np.log10(descent.count)) + 1)
        if self.left:
            yield from descent.minimise(penalty, 0.1 * descent.a.size / descent.count, "rough")

    def solve(self, descent: Descent, penalty: Floats, total: float, tolerance: float, finish: Finish) -> Search[None]:
        yield from descent.begin()
        yield from self._descend(descent, penalty, total, _LOWEST_RUNG)
        on_ladder = descent.a
        reason = yield from descent.minimise(penalty, tolerance, finish)
        drifts = not descent.method.directions.takes_unit_steps and not penalty.any()
        if drifts and descent.loose and reason in ("gradient", "objective"):
            # Conjugate directions magnify rounding errors along flat ground. A unique minimum nearby undoes that.
            yield from descent.minimise(ridge_at(_TIE_BREAK_RUNG, total, descent.method.variance), 0, "rough")
            # The Hessian in hand was measured somewhere on the way, and would bring the way back in.
            yield from descent.restart(descent.a)
            reason = yield from descent.minimise(penalty, tolerance, finish)
        if reason == "separated":
            outcome = yield from self._widen(descent, on_ladder, total, tolerance)
        else:
            outcome = Outcome(descent.a, descent.objective(penalty), reason, descent.separated, descent.loose)
        steps = zip(descent.losses, descent.squares, strict=True)
        outcome.history = [*[loss + float(squares @ penalty) for loss, squares in steps][:-1], outcome.objective]
        self.outcome = outcome

    def _ridge(self, descent: Descent, total: float) -> Floats:
        return ridge_at(self.rung, total, descent.method.variance)

    def _descend(self, descent: Descent, penalty: Floats, total: float, lowest: int) -> Search[None]:
        while not self.left:
            ridge = np.maximum(self._ridge(descent, total), penalty)
            if (ridge <= 10 * penalty).all() or (penalty.any() and not descent.loss.reaches_zero):
                self.left = True
                return
            reason = yield from descent.minimise(ridge, _ROUGH, "rough")
            if _interrupted(reason) or self.rung >= lowest or (descent.separated and not penalty.any()):
                return
            self.left = descent.objective(penalty) >= (1 - _NEGLIGIBLE) * descent.objective(ridge)
            self.rung += not self.left

    def _widen(self, descent: Descent, start: Floats, total: float, tolerance: float) -> Search[Outcome]:
        """Down to the first rung where every margin is nearly reached. Until then, the last point that separated."""
        hinge = descent.loss.reaches_zero
        finish: Finish = "confirmed" if descent.method.form == "exact" else "estimated"
        goal = _NEARLY_REACHED if hinge else _SURE_LOG_ODDS
        a, sums = descent.a, descent.sums
        if start is not a:
            yield from descent.restart(start)
        while self.rung <= _LOWEST_RUNG:
            ridge = self._ridge(descent, total)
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
            self.rung += 1
        return (
            Outcome(a / sums.least_margin, 0.0, "separated", True)
            if hinge
            else Outcome(a, sums.value, "separated", True)
        )


def ridge_at(rung: int, total: float, variance: Floats) -> Floats:
    return total * 10.0**-rung * variance


def _interrupted(reason: StopReason) -> bool:
    return reason in ("max_iterations", "time_limit")
