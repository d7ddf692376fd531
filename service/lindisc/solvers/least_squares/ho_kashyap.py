"""The Ho-Kashyap procedure: a = Y⁺b, e = Ya − b, b ← b + η·(e + |e|), until Ya > 0 or b comes to rest."""

from dataclasses import replace

import numpy as np

from lindisc.errors import Notice
from lindisc.matrix.arrays import Floats
from lindisc.matrix.coding import score
from lindisc.solvers.iteration import History, affordable_iterations, stopped_early
from lindisc.solvers.least_squares.normal_equations import NOISE, NormalEquations
from lindisc.solvers.losses import SquaredHinge
from lindisc.solvers.newton.fit import fit_newton
from lindisc.solvers.penalty import Penalty
from lindisc.solvers.problem import Budget, Problem, Solution, Stopping, StopReason

_CHECK = Stopping(1000, 1e-8)
NEAR_MINIMUM = 1e-2


def train_ho_kashyap(problem: Problem, step: float, max_iterations: int | None, tolerance: float) -> Solution:
    """Each discriminant stops once it separates its two sides, or its objective falls by under `tolerance` of it."""
    problem = replace(problem, prior=None)
    equations = NormalEquations.of(problem)
    cells = problem.rows.count * (2 * problem.rows.width + 10 * problem.coding.discriminants)
    problem.budget.require(8 * cells, "ho-kashyap, which holds all samples,", "Choose min-misclassification.")
    samples, spectrum, scaling = problem.gather(), equations.spectrum, equations.scaling
    count, total = len(samples), equations.moments.total
    # Orthonormal under the sample weights, so that Y⁺b is one product. Rows run along the samples, for speed.
    basis = np.empty((1 + len(spectrum.values), count))
    basis[0] = 1 / np.sqrt(total)
    axes = spectrum.expand(np.diag(1 / spectrum.values)).T
    for block in problem.rows.blocks():
        basis[1:, block.start : block.start + len(block)] = scaling.times(block.x, axes).T
    basis[1:] -= (samples.total(basis[1:].T) / total)[:, None]  # The mean's last digits.
    signs = np.ascontiguousarray(problem.coding.signs(samples.classes).T)
    max_iterations = max_iterations or affordable_iterations((len(basis) + 20) * signs.size, 2e9, 20, 10_000)

    def in_caller_units(coordinates: Floats) -> Floats:
        standard = spectrum.expand(coordinates[:, 1:] / spectrum.values)
        return scaling.to_caller(np.column_stack([coordinates[:, 0] * basis[0, 0], standard]))

    b = np.ones_like(signs) if samples.margins is None else np.tile(samples.margins, (len(signs), 1))
    coordinates = np.zeros((len(signs), len(basis)))
    objectives, separated = np.full(len(signs), np.inf), np.zeros(len(signs), dtype=bool)
    running, sides, errors = np.arange(len(signs)), signs, -b
    history = History(problem.budget)
    reason: StopReason | None = None
    while reason is None:
        # Y⁺ is applied to the residual, so that rounding in the basis corrects itself.
        growth = np.maximum(errors, 0)
        growth *= 2 * step
        b += growth
        growth -= errors
        growth *= sides
        change = samples.weighted(growth) @ basis.T
        coordinates[running] += change * (np.abs(change) > NOISE * np.sqrt(equations.sum_of_squares)[running, None])
        errors = coordinates[running] @ basis
        errors *= sides
        least_margins = errors.min(axis=1)
        errors -= b
        previous, objectives[running] = objectives[running], np.vecdot(samples.weighted(errors), errors)
        history.record(float(objectives.sum()))
        for index in running[least_margins > 0]:
            a = in_caller_units(coordinates[[index]])
            separated[index] = (signs[index] * score(samples.x, a[:, 1:], a[:, 0])[:, 0] > 0).all()
        goes_on = ~separated[running] & (previous - objectives[running] > tolerance * objectives[running])
        reason = history.limit_reached(max_iterations) if goes_on.any() else "objective"
        if not goes_on.all():
            running, sides, b, errors = running[goes_on], sides[goes_on], b[goes_on], errors[goes_on]

    coefficients = in_caller_units(coordinates)
    separable: bool | None = None
    if separated.all():
        separable, reason = True, "separated"
    elif reason != "time_limit":
        # e ≤ 0 shows overlap only in the limit, and beside a far row b grows so slowly that it seems to rest. But
        # the least J over a and b is a quarter of the least squared hinge, which is a few Newton steps from here.
        checked = ~separated if reason == "objective" else [np.argmax(objectives * ~separated)]
        quiet = replace(problem, budget=replace(problem.budget, progress=Budget().progress))
        losses = [SquaredHinge(own) for own in problem.coding.own_classes[checked]]
        least = fit_newton(quiet, losses, Penalty(), _CHECK, start=coefficients[checked])
        separable = False if least.separable is False else None
        near = objectives[checked].sum() <= (1 + max(NEAR_MINIMUM, tolerance)) * least.objective / 4
        if reason == "objective" and not (least.converged and near):
            reason = "time_limit" if least.stop_reason == "time_limit" else "stalled"
    converged = reason in ("separated", "objective")
    notices = [] if converged else [stopped_early("ho-kashyap", reason, history.iterations, _FASTER)]
    return Solution(
        coefficients,
        "ho-kashyap",
        float(objectives.sum()),
        converged,
        reason,
        history.iterations,
        history.values,
        separable,
        notices=(*notices, _UNDECIDED) if separable is None else tuple(notices),
        resolved={"max_iterations": max_iterations},
    )


_FASTER = "or choose min-misclassification, which reaches a like model in a few steps"
_UNDECIDED = Notice(
    "separability_undecided",
    "The run neither separated the classes nor proved that impossible. Raise max_iterations and lower tolerance.",
)
