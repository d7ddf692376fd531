"""Batch descent on ‖Ya − b‖² + l2·‖w‖²: a ← a − η(k)·Yᵀ(Ya − b).

The gradient is linear in the moments of the samples, so one pass over them serves every iteration.
"""

import math
from typing import Literal

import numpy as np

from lindisc.matrix.arrays import Floats
from lindisc.solvers.iteration import History, Steps, affordable_iterations, stopped_early, usable_step
from lindisc.solvers.least_squares.normal_equations import NormalEquations, arbitrary_vectors
from lindisc.solvers.penalty import Penalty
from lindisc.solvers.problem import Problem, Solution, StopReason

DEFAULT_TOLERANCE = 1e-11
NEAR_MINIMUM = 1e-6
"""A run has converged only if it is within this share of the direct solution's objective, or within its tolerance."""


class _Quadratic:
    """The objective as a function of coefficients in standard units, where it can be evaluated without cancelling."""

    def __init__(self, equations: NormalEquations, penalty: Penalty) -> None:
        self.equations, self.standardize = equations, penalty.standardize
        self.total, self.scaling = equations.moments.total, equations.scaling
        self.penalty = equations.diagonal(penalty)
        self.right_side = np.column_stack([self.total * equations.bias, equations.cross])
        """Yᵀb."""
        self.at_zero = float(equations.sum_of_squares.sum())

    def curvature(self, a: Floats) -> Floats:
        """(YᵀY + penalty)·a."""
        product = np.empty_like(a)
        product[:, 0] = self.total * a[:, 0]
        product[:, 1:] = self.equations.times_gram(a[:, 1:]) + self.penalty * a[:, 1:]
        return product

    def objective(self, a: Floats, gradient: Floats) -> float:
        return self.at_zero + float(np.vdot(a, gradient - self.right_side))

    def gradient_norm(self, gradient: Floats) -> float:
        """The gradient's length on a scale that neither units nor the number of samples affect."""
        return float(np.linalg.norm(gradient / (math.sqrt(self.total) * math.sqrt(self.at_zero))))

    def direction(self, gradient: Floats) -> Floats:
        """In standard units, the move that equals the gradient in the units where steps act."""
        if self.standardize:
            return gradient
        raw = gradient.copy()
        raw[:, 1:] = (gradient[:, 1:] * self.scaling.scale + gradient[:, :1] * self.scaling.mean) * self.scaling.varies
        return self.scaling.to_standard(raw)

    def length(self, move: Floats) -> float:
        return float(np.linalg.norm(move if self.standardize else self.scaling.to_caller(move)))

    def steepest_curvature(self) -> float:
        """The largest eigenvalue, by power iteration and with room for its error."""
        if self.equations.wide and self.standardize:
            return float(max(self.equations.spectrum.values.max(initial=0) ** 2 + self.penalty.max(), self.total))
        vector, largest = arbitrary_vectors(1, self.right_side.shape[1]), 1.0
        for _ in range(40):
            vector = self.direction(self.curvature(vector / np.linalg.norm(vector)))
            largest = float(np.abs(vector).max())
            vector /= largest
        return 1.05 * largest * float(np.linalg.norm(vector))


def descend(
    problem: Problem,
    penalty: Penalty,
    steps: Steps,
    max_iterations: int | None,
    tolerance: float | None,
    stop_on: Literal["gradient", "step"],
) -> Solution:
    """The automatic schedule adds Nesterov's momentum, and drops it whenever it points uphill."""
    quadratic = _Quadratic(NormalEquations.of(problem), penalty)
    tolerance = DEFAULT_TOLERANCE if tolerance is None else tolerance
    work = quadratic.right_side.size * min(problem.rows.width, 2 * problem.rows.count)
    max_iterations = max_iterations or affordable_iterations(work, 1e11, 1000, 100_000)
    safe_step = usable_step(quadratic.steepest_curvature())
    step = steps.size or safe_step
    advice = f"Keep it below {2 * safe_step:.3g}, or leave it out."

    a = quadratic.scaling.to_standard(steps.start(problem))
    if steps.schedule == "automatic" and steps.standardize:
        # Beside centred features the bias has its own minimum, and among many it would be the slowest to get there.
        a[:, 0] = quadratic.equations.bias
    gradient = quadratic.curvature(a) - quadratic.right_side
    first = objective = quadratic.objective(a, gradient)
    slack = 1e-9 * (first + quadratic.at_zero)
    move, change, streak = np.zeros_like(a), np.zeros_like(a), 0
    history = History(problem.budget)
    reason: StopReason | None = (
        "gradient" if quadratic.gradient_norm(gradient) <= min(tolerance, DEFAULT_TOLERANCE) else None
    )
    while reason is None:
        if steps.schedule == "automatic":
            momentum = streak / (streak + 3)
            ahead = gradient + momentum * change
            move = momentum * move - step * quadratic.direction(ahead)
            streak = 0 if np.vdot(ahead, move) > 0 else streak + 1
        else:
            move = (
                -step / (history.iterations + 1 if steps.schedule == "inverse" else 1) * quadratic.direction(gradient)
            )
        a = a + move
        previous, gradient = gradient, quadratic.curvature(a) - quadratic.right_side
        change = gradient - previous
        before, objective = objective, quadratic.objective(a, gradient)
        # A stable constant step goes downhill every time. A falling one may climb at first and still recover.
        if not math.isfinite(objective) or (steps.schedule == "constant" and objective > before + slack):
            raise steps.diverged(advice)
        history.record(max(objective, 0.0))
        if (quadratic.gradient_norm(gradient) if stop_on == "gradient" else quadratic.length(move)) <= tolerance:
            reason = stop_on
        else:
            reason = history.limit_reached(max_iterations)
    if objective > first + slack:
        raise steps.diverged(advice)

    # The gradient is tiny along the difference of nearly equal columns, however much is to be gained there.
    allowed = NEAR_MINIMUM if reason == "step" else max(tolerance, NEAR_MINIMUM)
    converged = reason == stop_on or reason == "gradient"
    converged = converged and objective <= quadratic.equations.least_objective(penalty, allowed)
    remedy = "use solver pinv, or leave step, schedule and standardize at their defaults"
    resolved: dict[str, object] = {"max_iterations": max_iterations, "tolerance": tolerance, "schedule": steps.schedule}
    return Solution(
        quadratic.scaling.to_caller(a),
        "gradient",
        max(objective, 0.0),
        converged,
        reason,
        history.iterations,
        history.values or [objective],
        notices=() if converged else (stopped_early("gradient", reason, history.iterations, remedy),),
        resolved=resolved if steps.schedule == "automatic" else resolved | {"step": step},
    )
