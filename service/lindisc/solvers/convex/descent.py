"""Minimising loss + Σ penalty·a² on one set of rows, in few passes and with nothing kept for each row."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from lindisc.errors import InvalidInput
from lindisc.matrix.arrays import Floats
from lindisc.solvers.convex.curvature import Form, Inverse, hessian_cells, invert
from lindisc.solvers.convex.directions import Directions
from lindisc.solvers.convex.line_search import search_line
from lindisc.solvers.convex.losses import Loss
from lindisc.solvers.convex.passes import Search, Sums, block_sums
from lindisc.solvers.problem import Budget, StopReason

Finish = Literal["rough", "estimated", "confirmed"]
"""At the tolerance: stop; take the last step unseen; or first measure the Hessian there and look again."""

_ROUNDING = 1e-25
"""A gap this small, as a share of the objective, is the square of the gradient's rounding errors."""
_AS_GOOD_AS_DIGITS_ALLOW = 1e-12


@dataclass(frozen=True)
class Method:
    directions: Directions
    form: Form
    max_iterations: int
    budget: Budget
    variance: Floats
    """(1 + d,) with 0 for the bias: the metric of standard units."""
    keep_scores: bool


class Descent:
    """A point that moves downhill. The penalty may change between calls, which costs no pass."""

    sums: Sums

    def __init__(self, loss: Loss, method: Method, count: int, a: Floats, hessian: Floats | None = None) -> None:
        self.loss, self.method, self.count, self.a = loss, method, count, a
        self.hessian = hessian
        self.age = 1
        """Steps since the Hessian was measured."""
        self.loose = False
        self.losses: list[float] = []
        self.squares: list[Floats] = []
        self._unit_steps = method.directions.takes_unit_steps

    def begin(self) -> Search[None]:
        self._arrive(self.a, (yield self._question(self.a, self.hessian is None)))

    def follow(self, penalty: Floats, tolerance: float) -> Search[None]:
        """Move to the minimum for another penalty, with a new count of iterations."""
        self.losses, self.squares = [], []
        if self.hessian is None:
            yield from self.begin()
        yield from self.minimise(penalty, tolerance, "rough")

    def restart(self, a: Floats) -> Search[None]:
        self.a, self.hessian = a, None
        yield from self.begin()

    @property
    def separated(self) -> bool:
        return self.sums.least_margin > 0

    def objective(self, penalty: Floats) -> float:
        return self.sums.value + float(np.vdot(penalty * self.a, self.a))

    def minimise(self, penalty: Floats, tolerance: float, finish: Finish) -> Search[StopReason]:
        """Until the objective is within the share `tolerance` of its minimum, or the loss has none to speak of."""
        method, unpenalised = self.method, not penalty.any()
        directions, inverse = method.directions(), None
        last_gap, best_gap, best_value, idle, was_close = math.inf, math.inf, math.inf, 0, False
        while True:
            if unpenalised and self.separated:
                return "separated"
            value, gradient = self.objective(penalty), self.sums.gradient + 2 * penalty * self.a
            if inverse is None or self.age == 0:
                directions, inverse = method.directions(), self._invert(penalty)
            direction, gap = directions.choose(self.a, gradient, inverse)
            require_finite(value + gap)
            if gap <= _ROUNDING * value:
                return "gradient"
            close = gap <= tolerance * value
            if finish == "rough" and gap <= tolerance * value / (10 if self.age else 1):
                return "objective"
            rate = gap / last_gap
            # An old Hessian's estimate holds only while it brings quick progress. A partial one is all there is.
            trusted = self.age == 0 or (finish == "estimated" and (rate < 0.1 or method.form != "exact"))
            # A far outlier that has just reached its margin hides the rest of the way until the next step.
            look_again = self.loss.reaches_zero and self.age == 0 and not was_close
            if close and trusted and not look_again and finish != "rough":
                self._step_unseen(direction, value - gap, penalty)
                return "objective"
            idle = 0 if value < best_value * (1 - 1e-15) or gap < best_gap / 2 else idle + 1
            if idle >= 8:
                return "objective" if gap <= max(tolerance, _AS_GOOD_AS_DIGITS_ALLOW) * value else "stalled"
            if len(self.losses) >= method.max_iterations:
                return "max_iterations"
            if self.losses and method.budget.expired:
                return "time_limit"
            remaining = min(max(tolerance, _ROUNDING) * value / gap, 1)
            measure = directions.wants_hessian(self.age + 1, self._hessian_cost(), rate, remaining)
            measure = measure or idle > 2 or (close and finish != "rough" and method.form == "exact")
            was_close = close and self.age == 0
            last_gap, best_gap, best_value = gap, min(gap, best_gap), min(value, best_value)
            yield from self._step(direction, penalty, value, float(np.vdot(gradient, direction)), measure)

    def _norm(self, a: Floats) -> float:
        return math.sqrt(np.vdot(self.method.variance * a, a))

    def _step(self, direction: Floats, penalty: Floats, value: float, slope: float, measure: bool) -> Search[None]:
        if self._unit_steps:
            a = self.a + direction
            sums: Sums = yield self._question(a, measure)
            new_slope = np.vdot(sums.gradient + 2 * penalty * a, direction)
            fell = sums.value + np.vdot(penalty * a, a) <= value * (1 + 1e-14)
            self._unit_steps = bool(abs(new_slope) <= -0.5 * slope and (fell or new_slope <= 0))
        if not self._unit_steps:
            method = self.method
            step = yield from search_line(
                self.loss, self.a, direction, penalty, slope, method.keep_scores, method.budget
            )
            self._unit_steps = method.directions.takes_unit_steps and 0.8 < step < 1.5
            a = self.a + step * direction
            sums = yield self._question(a, measure)
        self._arrive(a, sums)
        self.losses.append(sums.value)
        self.squares.append((a * a).sum(axis=0))

    def _step_unseen(self, direction: Floats, objective: float, penalty: Floats) -> None:
        """So near the minimum, the quadratic model gives the new objective without a pass."""
        if self._norm(direction) > 1e-3 * max(self._norm(self.a), 0.1):
            self.loose = True
            return
        if self.loss.reaches_zero and self.separated:
            return
        self.a = self.a + direction
        loss = max(objective - float(np.vdot(penalty * self.a, self.a)), 0.0)
        self.sums = replace(self.sums, value=loss, gradient=-2 * penalty * self.a)

    def _question(self, a: Floats, measure: bool) -> partial[Sums]:
        return partial(block_sums, self.loss, a, self.method.form if measure else None)

    def _arrive(self, a: Floats, sums: Sums) -> None:
        self.a, self.sums = a, sums
        self.hessian, self.age = (self.hessian, self.age + 1) if sums.hessian is None else (sums.hessian, 0)

    def _invert(self, penalty: Floats) -> Inverse:
        assert self.hessian is not None
        require_finite(float(self.hessian.max() + penalty.max()))
        inverse = invert(self.method.form, self.hessian, penalty, self.method.variance)
        self.loose = inverse.singular
        return inverse

    def _hessian_cost(self) -> float:
        """Roughly, in passes. It rests on sizes and not on a clock, so that runs repeat."""
        outputs, size = self.a.shape
        cells = hessian_cells(self.method.form, outputs, size - 1)
        if self.method.form == "diagonal":
            return 40
        if self.loss.reaches_zero and self.sums.pulling < 3 * size:
            # Among so few rows each one that enters or leaves matters, and an old Hessian is no guide.
            return 0
        one_pass = 4e6 + self.count * (size * (30 + 4 * outputs) + 200 * outputs)
        rows = self.sums.pulling if self.method.form != "per_class" else self.count / 4
        return float(cells * (rows + size) + 60 * rows * outputs * size) / float(one_pass)


def require_finite(number: float) -> None:
    if not math.isfinite(number):
        raise InvalidInput(
            "numeric_range",
            "The objective overflows double precision. Use smaller features, sample weights, margins or l2.",
        )
