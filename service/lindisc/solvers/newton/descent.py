"""Minimising loss + Σ penalty·a² on one set of rows, in few passes and with nothing kept for each row."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from lindisc.errors import InvalidInput
from lindisc.matrix.arrays import Floats
from lindisc.solvers.losses import Loss
from lindisc.solvers.newton.design import Design
from lindisc.solvers.newton.directions import Directions
from lindisc.solvers.newton.hessian import Form, Hessian, Inverse, Precision, hessian_cells
from lindisc.solvers.newton.line_search import search_line
from lindisc.solvers.newton.optimality import Check, Verdict
from lindisc.solvers.newton.passes import Search, Sums, block_sums
from lindisc.solvers.problem import Budget, StopReason

Finish = Literal["rough", "estimated", "confirmed"]
"""At the tolerance: stop; take the last step unseen; or first measure the Hessian there and look again."""

_ROUNDING = 1e-25
"""A gap this small, as a share of the objective, is the square of the gradient's rounding errors."""
_AS_GOOD_AS_DIGITS_ALLOW = 1e-12
_CHECKED_GAPS = 1e-11, 1e-8
_NEAR_ENOUGH = 1e-7
"""Shares of the objective: the range of gaps that a `Check` looks for, and a proved gap that needs no check."""
_MOST_CHECKS = 30
_PATIENCE = 100
"""Steps after which a Hessian for each class has failed."""
_COMPRESSED_COST = 60


@dataclass(frozen=True)
class Method:
    design: Design
    penalty: Floats
    """(1 + d,) the p of Σ p·a² whose minimum is wanted in the end."""
    directions: Directions
    form: Form
    precision: Precision
    """To begin with."""
    may_couple: bool
    """Whether there is room for the exact Hessian, should one for each class not do."""
    max_iterations: int
    budget: Budget
    total: float
    """The weight of the rows."""
    together: int
    """How many losses have room to share each pass."""
    keep_scores: bool

    def ridge_at(self, level: int) -> Floats:
        return self.total * 10.0**-level * self.design.variance


class Descent:
    """A point that moves downhill. The penalty may change between calls, which costs no pass."""

    sums: Sums

    def __init__(self, loss: Loss, method: Method, count: int, a: Floats, hessian: Hessian | None = None) -> None:
        self.loss, self.method, self.count, self.a, self.hessian = loss, method, count, a, hessian
        self.age = 1
        """Steps since the Hessian was measured."""
        self.singular = False
        self.history: list[float] = []
        """The objective after each step, with the method's penalty."""
        self._unit_steps = method.directions.takes_unit_steps
        self.form, self._precision = method.form, method.precision
        self._gap = self._proved_gap = math.inf

    def begin(self) -> Search[None]:
        self._arrive(self.a, (yield self._question(self.a, self.hessian is None and not self._out_of_time(self.a))))

    def follow(self, penalty: Floats, tolerance: float) -> Search[None]:
        """Move to the minimum for another penalty, with a new count of iterations."""
        self.history = []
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

    def has_no_loss_left(self, penalty: Floats) -> bool:
        """Whether weights that are free of the penalty separate the rows."""
        if not (self.separated and penalty.any()):
            return self.separated
        return not penalty[1:].all() and self.objective(penalty) < _AS_GOOD_AS_DIGITS_ALLOW * self.method.total

    def reach_minimum(self, tolerance: float, finish: Finish) -> Search[StopReason]:
        """`minimise` for the method's penalty, but convergence is claimed only once it has been checked."""
        penalty, idle = self.method.penalty, 0
        for _ in range(_MOST_CHECKS):
            reason = yield from self.minimise(penalty, tolerance, finish)
            if finish == "rough" or reason not in ("gradient", "objective", "stalled"):
                return reason
            value, stalled = self.objective(penalty), reason == "stalled"
            if stalled and self.form == "per_class" and self.method.may_couple:
                self.form, finish = "exact", "confirmed"
                yield from self.restart(self.a)
                continue
            # An exact Hessian is left to estimate only where a sample has shown that there is no far row.
            plain = finish == "estimated" and self.form == "exact" and not (stalled or self.singular)
            if plain or self._proved_gap <= max(tolerance, _NEAR_ENOUGH) * value or self.has_no_loss_left(penalty):
                return "objective" if stalled else reason
            if self.method.budget.expired:
                return "time_limit"
            verdict = yield from self._check(value, tolerance, stalled, blocked=idle > 0)
            if verdict is not None:
                self._unit_steps = False
                yield from self._step(verdict.direction, penalty, value, -2 * verdict.gap, measure=True)
                idle = 0 if self.objective(penalty) < value - min(verdict.gap / 100, 1e-6 * value) else idle + 1
                if idle > 3:
                    break
                tolerance = min(tolerance, _CHECKED_GAPS[1])
            elif self.form == "diagonal" and penalty[1:].all() and reason == "objective" and tolerance:
                # A diagonal cannot show a weak direction, so where the penalty can prove the minimum, it must.
                tolerance = tolerance * 1e-3 if tolerance > _ROUNDING else 0
            else:
                return "objective" if stalled else reason
        return "stalled"

    def _check(self, value: float, tolerance: float, stalled: bool, blocked: bool) -> Search[Verdict | None]:
        """None if this point, whose objective is `value`, is the minimum."""
        design, (low, high) = self.method.design, _CHECKED_GAPS if self.form == "exact" else (_NEAR_ENOUGH,) * 2
        allowed = min(max(10 * self._gap, low * value), high * value)
        vectors, factored = (self.method.penalty, design.variance, design.offset), self._precision == "factored"
        verdict = yield from Check(self.loss, self.a, *vectors, self.form, factored or stalled, allowed).run(blocked)
        assert verdict.sums.hessian is not None
        self.sums, self._precision = verdict.sums, verdict.sums.hessian.precision
        self.singular = verdict.inverse.null is not None
        enough = allowed if self.form == "exact" else max(allowed, tolerance * value)
        return None if verdict.gap <= enough else verdict

    def minimise(self, penalty: Floats, tolerance: float, finish: Finish) -> Search[StopReason]:
        """Until the objective seems within the share `tolerance` of its minimum, or the loss has none to speak of."""
        method = self.method
        directions, inverse = method.directions(), None
        last_gap, best_gap, best_value, idle, was_close = math.inf, math.inf, math.inf, 0, False
        while True:
            if self.has_no_loss_left(penalty):
                return "objective" if penalty.any() else "separated"
            if self._out_of_time(self.a):
                return "time_limit"
            value, gradient = self.objective(penalty), self.sums.gradient + 2 * penalty * self.a
            if inverse is None or self.age == 0:
                if self.hessian and self.hessian.too_coarse:
                    self._precision = "double"
                    yield from self.restart(self.a)
                    continue
                directions, inverse = method.directions(), self._invert(penalty)
            direction, gap = directions.choose(self.a, gradient, inverse)
            require_finite(value + gap)
            self._gap, self._proved_gap = gap, _proved_gap(gradient, penalty, gap)
            if self.sums.least_settled > 100 * gap and inverse.null is None:
                self._proved_gap = gap
            if gap <= _ROUNDING * value:
                return "gradient"
            close = gap <= tolerance * value
            if finish == "rough" and gap <= tolerance * value / (10 if self.age else 1):
                return "objective"
            rate = gap / last_gap
            # An old Hessian's estimate holds only while it brings quick progress. A partial one is all there is.
            trusted = self.age == 0 or (finish == "estimated" and self.form != "exact")
            if close and not trusted and finish == "estimated" and rate < 0.1:
                trusted = bool(np.vdot(gradient, inverse.times(gradient)) <= 20 * tolerance * value)
            # The last step to a separating plane is not taken unseen, since its margins are reported.
            look_again = self.loss.reaches_zero and self.separated and self.age == 0 and not was_close
            if close and trusted and not look_again and finish != "rough":
                self._step_unseen(direction, value - gap, penalty)
                return "objective"
            idle = 0 if value < best_value * (1 - 1e-15) or gap < best_gap / 2 else idle + 1
            if idle >= 8:
                return "objective" if gap <= max(tolerance, _AS_GOOD_AS_DIGITS_ALLOW) * value else "stalled"
            may_couple = self.form == "per_class" and method.may_couple and finish != "rough"
            if may_couple and len(self.history) > max(_PATIENCE, self._hessian_cost("exact")):
                return "stalled"
            if len(self.history) >= method.max_iterations:
                return "max_iterations"
            if self.history and method.budget.expired:
                return "time_limit"
            remaining = min(max(tolerance, _ROUNDING) * value / gap, 1)
            measure = directions.wants_hessian(self.age + 1, self._hessian_cost(self.form), rate, remaining)
            measure = measure or idle > 2 or (close and finish != "rough" and self.form == "exact")
            was_close = close and self.age == 0
            last_gap, best_gap, best_value = gap, min(gap, best_gap), min(value, best_value)
            yield from self._step(direction, penalty, value, float(np.vdot(gradient, direction)), measure)

    def _out_of_time(self, a: Floats) -> bool:
        """A point that has never moved gets one step, so that every class has a model."""
        return self.method.budget.expired and bool(a.any())

    def _norm(self, a: Floats) -> float:
        return math.sqrt(np.vdot(self.method.design.variance * a, a))

    def _step(self, direction: Floats, penalty: Floats, value: float, slope: float, measure: bool) -> Search[None]:
        method = self.method
        measure = measure and not method.budget.expired
        if self._unit_steps:
            a = self.a + direction
            sums: Sums = yield self._question(a, measure)
            new_slope = np.vdot(sums.gradient + 2 * penalty * a, direction)
            fell = sums.value + np.vdot(penalty * a, a) <= value * (1 + 1e-14)
            self._unit_steps = bool(abs(new_slope) <= -0.5 * slope and (fell or new_slope <= 0))
        if not self._unit_steps:
            step = yield from search_line(
                self.loss, self.a, direction, penalty, slope, method.keep_scores, method.budget
            )
            self._unit_steps = method.directions.takes_unit_steps and 0.8 < step < 1.5
            a = self.a + step * direction
            sums = yield self._question(a, measure)
        self._arrive(a, sums)
        self.history.append(self.objective(method.penalty))

    def _step_unseen(self, direction: Floats, objective: float, penalty: Floats) -> None:
        """So near the minimum, the quadratic model gives the new objective without a pass."""
        if self._norm(direction) > 1e-3 * max(self._norm(self.a), 0.1):
            self.singular |= self._proved_gap > self._gap
            return
        if self.loss.reaches_zero and self.separated:
            return
        self.a = self.a + direction
        loss = max(objective - float(np.vdot(penalty * self.a, self.a)), 0.0)
        self.sums = replace(self.sums, value=loss, gradient=-2 * penalty * self.a)

    def _question(self, a: Floats, measure: bool) -> partial[Sums]:
        return partial(block_sums, self.loss, a, self.form if measure else None, self._precision)

    def _arrive(self, a: Floats, sums: Sums) -> None:
        self.a, self.sums = a, sums
        self.hessian, self.age = (self.hessian, self.age + 1) if sums.hessian is None else (sums.hessian, 0)

    def _invert(self, penalty: Floats) -> Inverse:
        assert self.hessian is not None
        require_finite(float(self.hessian.values.max() + penalty.max()))
        inverse = self.hessian.inverse(penalty, self.method.design.variance, self.method.design.offset)
        self.singular = inverse.null is not None
        return inverse

    def _hessian_cost(self, form: Form) -> float:
        """Roughly, in passes. It rests on sizes and not on a clock, so that runs repeat."""
        (outputs, size), rows = self.a.shape, self.method.design.rows
        if form == "diagonal":
            return 40
        if self._precision == "factored" or (self.loss.reaches_zero and self.sums.active < 3 * size):
            # Among so few rows each one that enters or leaves matters, and an old Hessian is no guide.
            return 0
        cells, stored = hessian_cells(form, outputs, size - 1), min(1 + rows.cells / rows.count, size)
        one_pass = 4e6 + self.count * (stored * (30 + 4 * outputs) + 200 * outputs)
        active = self.sums.active if form != "per_class" else self.count
        # A product of compressed cells costs as much as many of dense ones.
        share = min(_COMPRESSED_COST * (stored / size) ** 2, 1) if form == "per_class" or outputs == 1 else 1
        return float(cells * (share * active + size) + 60 * active * outputs * stored) / float(one_pass)


def _proved_gap(gradient: Floats, penalty: Floats, estimate: float) -> float:
    """A bound from the penalty's curvature alone, which no row can spoil. `estimate` stands in for the bias's part."""
    return estimate + float((gradient[:, 1:] ** 2 / penalty[1:]).sum()) / 4 if penalty[1:].all() else math.inf


def require_finite(number: float) -> None:
    if not math.isfinite(number):
        raise InvalidInput(
            "numeric_range",
            "The objective overflows double precision. Use smaller features, sample weights, margins or l2.",
        )
