"""From a problem to a solution: independent losses side by side, first on samples and then on all rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lindisc.matrix.arrays import Floats
from lindisc.matrix.rows import Rows
from lindisc.matrix.runner import Threads
from lindisc.solvers.convex.curvature import choose_form, hessian_cells
from lindisc.solvers.convex.descent import Descent, Finish, Method
from lindisc.solvers.convex.directions import MEMORY, ConjugateGradient, QuasiNewton
from lindisc.solvers.convex.frame import Frame, build_frame, is_local
from lindisc.solvers.convex.ladder import Ladder, Outcome
from lindisc.solvers.convex.losses import Loss
from lindisc.solvers.convex.passes import run_together
from lindisc.solvers.convex.report import report
from lindisc.solvers.problem import Problem, Solution

_PATH_TOLERANCE = 1e-7
_KEPT_SCORES_BYTES = 2**26


@dataclass(frozen=True)
class Settings:
    solver: str
    """`cg` or `newton`."""
    standardize: bool
    max_iterations: int
    tolerance: float


def fit_convex(problem: Problem, losses: Sequence[Loss], l2: float, settings: Settings) -> Solution:
    """Minimise each loss + l2·‖w‖²."""
    frame = build_frame(problem, settings.standardize or l2 == 0)
    method, together = plan(problem, frame, losses, settings)
    outcomes: list[Outcome] = []
    for low in range(0, len(losses), together):
        _, ladders = _solve(problem, frame, method, losses[low : low + together], l2, settings.tolerance)
        outcomes += [ladder.outcome for ladder in ladders]
    return report(frame, outcomes, losses[0], settings.solver, l2, proves_minimum=method.form == "exact")


def convex_path(losses: Sequence[Loss], settings: Settings, problem: Problem, l2s: Sequence[float]) -> Iterator[Floats]:
    """The coefficients for each penalty in turn, each started from the last."""
    frame = build_frame(problem, settings.standardize)
    method, together = plan(problem, frame, losses, settings)
    tolerance = max(settings.tolerance, _PATH_TOLERANCE)
    descents = [
        descent
        for low in range(0, len(losses), together)
        for descent in _solve(problem, frame, method, losses[low : low + together], l2s[0], tolerance)[0]
    ]
    for l2 in l2s:
        for low in range(0, len(losses), together):
            searches = [each.follow(l2 * frame.unit_penalty, tolerance) for each in descents[low : low + together]]
            run_together(frame.rows, searches, _threads_between_passes(problem, frame))
            if together < len(losses):
                for descent in descents[low : low + together]:
                    descent.hessian = None
        yield frame.to_caller(np.vstack([descent.a for descent in descents]))


def plan(problem: Problem, frame: Frame, losses: Sequence[Loss], settings: Settings) -> tuple[Method, int]:
    """The method, and how many of the losses have room to share each pass."""
    budget, rows, outputs = problem.budget, frame.rows, losses[0].outputs
    form = choose_form(outputs, rows.width)

    def size() -> float:
        matrices = hessian_cells(form, outputs, rows.width) * (4 + 2 * budget.threads)
        return 8 * (matrices + (3 * MEMORY + 10) * outputs * (rows.width + 1))

    if settings.solver == "cg" and size() > budget.memory:
        form = "diagonal"
    has_cg = settings.solver == "newton" and losses[0].reaches_zero
    way_out = "Solver cg needs less." if has_cg else "Use fewer features or classes, or raise the limit."
    budget.require(size(), f"Solver {settings.solver} on {rows.width:,} features", way_out)
    together = max(1, min(len(losses), int(min(budget.memory / 2, 2**30) // size())))
    keep_scores = is_local(rows) and 24 * rows.count * outputs * together <= min(_KEPT_SCORES_BYTES, budget.memory / 4)
    directions = ConjugateGradient if settings.solver == "cg" else QuasiNewton
    return Method(directions, form, settings.max_iterations, budget, frame.variance, keep_scores), together


def _solve(
    problem: Problem, frame: Frame, method: Method, losses: Sequence[Loss], l2: float, tolerance: float
) -> tuple[list[Descent], list[Ladder]]:
    total, penalty = float(problem.class_totals.sum()), l2 * frame.unit_penalty
    threads = _threads_between_passes(problem, frame)
    ladders = [Ladder() for _ in losses]
    descents = [Descent(loss, method, 0, np.zeros((loss.outputs, 1 + frame.rows.width))) for loss in losses]
    last_weight = total
    for sample in frame.samples:
        weight = len(sample) if sample.weights is None else float(sample.weights.sum())
        on_sample = replace(method, directions=QuasiNewton, max_iterations=50, keep_scores=True)
        descents = [_carried(each, on_sample, len(sample), None) for each in descents]
        searches = [
            ladder.warm_up(descent, penalty * weight / total, weight)
            for ladder, descent in zip(ladders, descents, strict=True)
        ]
        run_together(Rows.of(sample, Threads(problem.budget.threads)), searches, threads)
        last_weight = weight
    # A sample that the ladder did not leave is nearly separable, and says little about the rows that matter.
    descents = [
        _carried(descent, method, frame.rows.count, total / last_weight if frame.even and ladder.left else None)
        for descent, ladder in zip(descents, ladders, strict=True)
    ]
    if len(descents) > 1 and not frame.samples:
        # At a = 0 every discriminant has the same Hessian.
        run_together(frame.rows, [descents[0].begin()])
        for descent in descents[1:]:
            descent.hessian = descents[0].hessian
    if method.form != "exact":
        # The gap is then only roughly known.
        tolerance *= 1e-2
    finish: Finish = "estimated" if method.form != "exact" or (frame.even and frame.large) else "confirmed"
    searches = [
        ladder.solve(descent, penalty, total, tolerance, finish)
        for ladder, descent in zip(ladders, descents, strict=True)
    ]
    run_together(frame.rows, searches, threads, partial(_tell_progress, descents, penalty))
    return descents, ladders


def _carried(descent: Descent, method: Method, count: int, growth: float | None) -> Descent:
    """The same point on more rows, with the old Hessian scaled by `growth` if that is given."""
    hessian = None if growth is None or descent.hessian is None else descent.hessian * growth
    return Descent(descent.loss, method, count, descent.a, hessian)


def _threads_between_passes(problem: Problem, frame: Frame) -> int:
    """Small factorisations would only contend for the interpreter."""
    return problem.budget.threads if frame.rows.width > 200 else 1


def _tell_progress(descents: list[Descent], penalty: Floats) -> None:
    if iteration := max(len(descent.losses) for descent in descents):
        descents[0].method.budget.progress(iteration, sum(descent.objective(penalty) for descent in descents))
