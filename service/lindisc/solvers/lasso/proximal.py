"""Proximal Newton steps for Σ loss + Σ ridge·w² + Σ lasso·|w|, which leave exact zeros.

Each step minimises the loss's quadratic model, with the true penalty, over a working set: the weights that are not 0
and those that most want to leave it. A line search follows.
"""

import math
from dataclasses import dataclass

import numpy as np

from lindisc.matrix.arrays import Floats, Mask
from lindisc.solvers.duality.gap import Objective, Point, Search
from lindisc.solvers.lasso.active_set import minimise_by_active_set
from lindisc.solvers.lasso.columns import Columns, minimise_by_columns
from lindisc.solvers.lasso.quadratic import QuadraticModel
from lindisc.solvers.losses import Terms

_FIRST_WORKING_SET = 50
_LARGEST_HESSIAN = 600
_CHEAP_HESSIAN = 2e9
"""In products."""


def proximal_newton(objective: Objective, columns: Columns, a: Floats) -> Search:
    operator, loss = objective.operator, objective.loss
    scores = operator.scores(a) if a.any() else np.zeros((loss.outputs, operator.rows.count))
    value, releasing = math.inf, False
    while True:
        terms = loss.terms(scores, operator.targets)
        last, value = value, float(terms.value + objective.penalty(a))
        if releasing := loss.outputs == 1 and value > (1 - 1e-7) * last and not releasing:
            terms = _without_settled_rows(terms, value)
        gradient = operator.sums(terms.derivative)
        bound = objective.lower_bound(terms.derivative, gradient, a)
        yield Point(a, value, bound, loss.outputs == 1 and terms.least_margin > 0)

        model = QuadraticModel.of(objective, terms, a, gradient, _working_set(objective, a, gradient))
        size = len(model.start)
        narrow = operator.rows.width <= _LARGEST_HESSIAN or operator.rows.count * size**2 <= _CHEAP_HESSIAN
        if size <= _LARGEST_HESSIAN and narrow:
            aim = minimise_by_active_set(model)
        else:
            aim = minimise_by_columns(model, columns)
        if loss.outputs > 1:
            # A softmax leaves the sum of the biases free.
            aim[: loss.outputs] -= aim[: loss.outputs].mean()
        direction = np.zeros_like(a)
        direction[model.outputs, model.columns] = aim - model.start
        change = operator.scores(direction)
        step = _Line(objective, model, aim - model.start, scores, change).best_step(value)
        a, scores = a + step * direction, scores + step * change


def _without_settled_rows(terms: Terms, value: float) -> Terms:
    """A far row that is just on its own side has next to no loss, yet its curvature would pin the weights."""
    curvature = terms.curvature()
    unsettled = terms.derivative**2 > 1e-16 * value * curvature
    return terms._replace(derivative=terms.derivative * unsettled, curvature=lambda: curvature * unsettled)


def _working_set(objective: Objective, a: Floats, gradient: Floats) -> Mask:
    """The biases, the weights that are not 0, and as many again of those whose slope most exceeds the lasso."""
    operator = objective.operator
    chosen: Mask = a != 0
    chosen[:, 0] = True
    excess = (np.abs(gradient[:, 1:]) - objective.lasso) / operator.scaling.scale
    wanting = (excess > 0) & ~chosen[:, 1:]
    room = max(int(chosen.sum()), _FIRST_WORKING_SET, operator.rows.cells // 1000 * operator.rows.compressed)
    if wanting.sum() > room:
        wanting &= excess >= np.partition(excess[wanting], -room)[-room]
    chosen[:, 1:] |= wanting
    return chosen


@dataclass(frozen=True)
class _Line:
    """The objective from the model's start along `direction`, by which the scores have this `change`."""

    objective: Objective
    model: QuadraticModel
    direction: Floats
    scores: Floats
    change: Floats

    def best_step(self, value: float) -> float:
        """1 if that gains a fair part of what it promises. Otherwise where the slope turns, or just beyond.

        To stop short of a far row's margin would hide that row from the next Hessian too.
        """
        loss, targets = self.objective.loss, self.objective.operator.targets
        model, direction = self.model, self.direction
        penalty = model.penalty(model.start + direction)
        promised = model.gradient @ direction + penalty - model.penalty(model.start)
        if loss.value(self.scores + self.change, targets) + penalty <= value * (1 + 1e-14) + 0.1 * promised:
            return 1.0
        line = loss.line(self.scores, self.change, targets)

        def slope(step: float) -> float:
            moved = model.start + step * direction
            return float(line(step)[0] + direction @ (2 * model.ridge * moved + model.lasso * np.sign(moved)))

        low, high = 0.25, 1.0
        while low > 1e-100 and slope(low) > 0:
            low, high = low * low, low
        for _ in range(60):
            step = math.sqrt(low * high)
            if abs(now := slope(step)) <= -0.1 * promised:
                return step
            low, high = (step, high) if now < 0 else (low, step)
        return high
