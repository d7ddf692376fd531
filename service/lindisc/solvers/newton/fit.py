"""From a problem to a solution: independent losses side by side, first on samples and then on all rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from lindisc.errors import Notice
from lindisc.matrix.arrays import Floats
from lindisc.matrix.rows import Rows
from lindisc.matrix.runner import Threads
from lindisc.matrix.scaling import outliers_hide_rank
from lindisc.solvers.losses import Loss
from lindisc.solvers.newton.continuation import Continuation, Outcome
from lindisc.solvers.newton.descent import Descent, Finish, Method
from lindisc.solvers.newton.design import build_design
from lindisc.solvers.newton.directions import MEMORY, ConjugateGradient, QuasiNewton
from lindisc.solvers.newton.hessian import WIDEST_MATRIX, Form, Precision, choose_form, hessian_cells
from lindisc.solvers.newton.passes import run_together
from lindisc.solvers.penalty import Penalty
from lindisc.solvers.problem import UNRESOLVED, Problem, Solution, Stopping, StopReason

_PATH_TOLERANCE, _NO_LOSS = 1e-7, 1e-8
_FIRST_LEVEL, FAINT_LEVEL = 2, 8
"""Where the continuation begins from 0, and from a given start."""
_KEPT_SCORES_BYTES = 2**26
_WIDE_ENOUGH_FOR_SINGLE = 100
_ADVICE: dict[StopReason, str] = {
    "time_limit": "The time limit came before the minimum. Raise time_limit, or l2.",
    "max_iterations": "The last iteration came before the minimum. Raise max_iterations, or l2.",
    "stalled": UNRESOLVED.message,
}
_NO_MINIMUM = Notice(
    "separable",
    "The classes are separable, so without a penalty the log loss has no minimum. The weights classify every "
    "training sample correctly, but their probabilities mean little. Set l2 above 0.",
)
_TOO_WIDE_TO_CHECK = Notice(
    "not_converged",
    "The objective has stopped falling, but with this many features and no penalty that does not prove its minimum. "
    "Set l2 above 0.",
)
_NOT_UNIQUE = Notice(
    "rank_deficient",
    "Other weights fit equally well: some features are collinear, as the levels of a category are, or they separate "
    "a part of the samples. Set l2 above 0 for a unique answer.",
)


def fit_newton(
    problem: Problem,
    losses: Sequence[Loss],
    penalty: Penalty,
    stopping: Stopping,
    conjugate: bool = False,
    start: Floats | None = None,
) -> Solution:
    """For each loss, minimise Σ loss(bias + w·x) + l2·‖w‖² + the prior's ridge, by Newton or conjugate gradient.

    `start` is (discriminants, 1 + d), in the caller's units.
    """
    method = choose_method(problem, losses, penalty, stopping.max_iterations, conjugate)
    starts = None if start is None else method.design.from_caller(start)
    outcomes = minimise_each(method, losses, stopping.tolerance, starts=starts)
    return report(problem, method, outcomes, losses[0], "cg" if conjugate else "newton")


def newton_path(
    problem: Problem, losses: Sequence[Loss], penalties: Sequence[Penalty], stopping: Stopping, conjugate: bool = False
) -> Iterator[Floats]:
    """The coefficients for each of the penalties, which differ in l2 alone, each started from the last."""
    method = choose_method(problem, losses, penalties[0], stopping.max_iterations, conjugate)
    design, tolerance = method.design, max(stopping.tolerance, _PATH_TOLERANCE)
    outcomes = minimise_each(method, losses, tolerance, "rough")
    descents = [Descent(loss, method, design.rows.count, each.a) for loss, each in zip(losses, outcomes, strict=True)]
    for penalty in penalties:
        vector = design.penalty(penalty.l2, losses[0].ridge_factor)
        for group in _groups(len(losses), method):
            searches = [descent.follow(vector, tolerance) for descent in descents[group]]
            run_together(design.rows, searches, _threads_between_passes(method))
            if method.together < len(losses):
                for descent in descents[group]:
                    descent.hessian = None
        yield design.to_caller(np.vstack([descent.a for descent in descents]))


def choose_method(
    problem: Problem, losses: Sequence[Loss], penalty: Penalty, max_iterations: int, conjugate: bool = False
) -> Method:
    design = build_design(problem, penalty)
    budget, rows, outputs = problem.budget, design.rows, losses[0].outputs
    form = choose_form(outputs, rows.width)

    def size(form: Form) -> float:
        matrices = hessian_cells(form, outputs, rows.width) * (4 + 2 * budget.threads)
        return 8 * (matrices + (3 * MEMORY + 10) * outputs * (rows.width + 1))

    if conjugate and size(form) > budget.memory:
        form = "diagonal"
    has_cg = not conjugate and losses[0].reaches_zero
    way_out = "Solver cg needs less." if has_cg else "Use fewer features or classes, or raise the limit."
    budget.require(size(form), f"Solver {'cg' if conjugate else 'newton'} on {rows.width:,} features", way_out)
    together = max(1, min(len(losses), int(min(budget.memory / 2, 2**30) // size(form))))
    keep_scores = rows.local and 24 * rows.count * outputs * together <= min(_KEPT_SCORES_BYTES, budget.memory / 4)
    may_couple = outputs * (rows.width + 1) <= WIDEST_MATRIX and size("exact") <= budget.memory
    only_guides = design.even and design.large and outputs == 1 and not rows.compressed
    precision: Precision = "single" if only_guides and rows.width >= _WIDE_ENOUGH_FOR_SINGLE else "double"
    directions = ConjugateGradient if conjugate else QuasiNewton
    vector, total = design.penalty(penalty.l2, losses[0].ridge_factor), float(problem.class_totals.sum())
    return Method(
        design, vector, directions, form, precision, may_couple, max_iterations, budget, total, together, keep_scores
    )


def minimise_each(
    method: Method,
    losses: Sequence[Loss],
    tolerance: float,
    finish: Finish | None = None,
    starts: Floats | None = None,
) -> list[Outcome]:
    """Each loss + Σ penalty·a², in groups that share their passes. `starts` has a row for every output."""
    design, rows, outputs, outcomes = method.design, method.design.rows, losses[0].outputs, []
    points = np.zeros((len(losses) * outputs, 1 + rows.width)) if starts is None else starts
    if method.form != "exact":
        # The gap is then only roughly known.
        tolerance *= 1e-2
    finish = finish or ("estimated" if method.form != "exact" or (design.even and design.large) else "confirmed")
    for group in _groups(len(losses), method):
        pairs = zip(losses[group], np.split(points, len(losses))[group], strict=True)
        runs = [
            Continuation(Descent(loss, method, rows.count, a), _FIRST_LEVEL if starts is None else FAINT_LEVEL)
            for loss, a in pairs
        ]
        if starts is None and design.samples:
            _warm_up(runs, method)
        elif starts is None and len(runs) > 1:
            # At a = 0 every discriminant has the same Hessian.
            run_together(rows, [runs[0].descent.begin()])
            for run in runs:
                run.descent.hessian = runs[0].descent.hessian
        searches = [run.solve(tolerance, finish) for run in runs]
        run_together(rows, searches, _threads_between_passes(method), partial(_tell_progress, runs, method))
        outcomes += [run.outcome for run in runs]
    return outcomes


def report(problem: Problem, method: Method, outcomes: Sequence[Outcome], loss: Loss, solver: str) -> Solution:
    """What the discriminants' outcomes show, taken together."""
    design, penalty = method.design, method.penalty
    reasons = {outcome.stop_reason for outcome in outcomes}
    singular = any(outcome.singular for outcome in outcomes)
    reduced = design.rows.width < min(design.scaling.varies.sum(), design.rows.count - 1)
    dropped_directions = reduced or (singular and method.form != "diagonal")
    hidden = reasons != {"separated"} and dropped_directions and outliers_hide_rank(problem.rows, design.scaling)
    ranked: list[StopReason] = [*_ADVICE, "optimal", "objective", "gradient", "separated"]
    reason = next(reason for reason in ranked if reason in reasons or (reason == "stalled" and hidden))
    notices = [Notice("not_converged", _ADVICE[reason])] if reason in _ADVICE else []
    if reason == "separated" and not loss.reaches_zero:
        notices.append(_NO_MINIMUM)
    objective = sum(outcome.objective for outcome in outcomes)
    if method.form == "diagonal" and not (notices or penalty[1:].all() or objective <= _NO_LOSS * method.total):
        reason, notices = "stalled", [_TOO_WIDE_TO_CHECK]
    converged = not notices
    if converged and singular and not penalty.any():
        notices.append(_NOT_UNIQUE)

    iterations = max(len(outcome.history) for outcome in outcomes)
    history = [sum(each.history[min(step, len(each.history) - 1)] for each in outcomes) for step in range(iterations)]
    return Solution(
        design.to_caller(np.vstack([outcome.a for outcome in outcomes])),
        solver,
        objective,
        converged,
        reason,
        iterations,
        history,
        _separable(outcomes, loss, method.form == "exact" and not penalty.any() and not hidden),
        notices=tuple(notices),
    )


def _separable(outcomes: Sequence[Outcome], loss: Loss, proves_overlap: bool) -> bool | None:
    if all(outcome.separated for outcome in outcomes):
        # A softmax can be right on every sample though some class cannot be cut off from the rest.
        return True if loss.outputs == 1 else None
    # Where a smooth loss still falls towards infinity, its minimum has not been seen.
    minima = [each for each in outcomes if each.stop_reason not in _ADVICE and (loss.reaches_zero or not each.singular)]
    return False if proves_overlap and not all(outcome.separated for outcome in minima) else None


def _groups(count: int, method: Method) -> list[slice]:
    return [slice(low, low + method.together) for low in range(0, count, method.together)]


def _warm_up(runs: Sequence[Continuation], method: Method) -> None:
    """Move each run to its solution for the design's samples."""
    design, weight = method.design, method.total
    for sample in design.samples:
        weight = float(sample.total(np.ones(len(sample))))
        penalty = method.penalty * weight / method.total
        on_sample = replace(
            method, penalty=penalty, directions=QuasiNewton, max_iterations=50, total=weight, keep_scores=True
        )
        for run in runs:
            run.descent = Descent(run.descent.loss, on_sample, len(sample), run.descent.a)
        searches = [run.warm_up() for run in runs]
        run_together(Rows.of(sample, Threads(method.budget.threads)), searches, _threads_between_passes(method))
    for run in runs:
        # A sample on which the continuation has not ended is nearly separable, and says little of the other rows.
        last = run.descent
        hessian = last.hessian.times(method.total / weight) if last.hessian and design.even and run.ended else None
        run.descent = Descent(last.loss, method, design.rows.count, last.a, hessian)


def _threads_between_passes(method: Method) -> int:
    """Small factorisations would only contend for the interpreter."""
    return method.budget.threads if method.design.rows.width > 200 else 1


def _tell_progress(runs: Sequence[Continuation], method: Method) -> None:
    if iteration := max(len(run.descent.history) for run in runs):
        method.budget.progress(iteration, sum(run.descent.objective(method.penalty) for run in runs))
