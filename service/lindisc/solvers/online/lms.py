"""The Widrow-Hoff rule: a ← a + η(k)·(bᵢ − aᵀyᵢ)·yᵢ, one sample at a time."""

import math
from collections.abc import Mapping
from functools import cache, partial

import numpy as np

from lindisc.errors import Notice, TooLarge
from lindisc.matrix.arrays import Floats
from lindisc.matrix.coding import Coding, score
from lindisc.matrix.moments import measure_moments, signed_margins
from lindisc.matrix.rows import Block
from lindisc.solvers.iteration import History, Steps, affordable_iterations, stopped_early
from lindisc.solvers.least_squares.normal_equations import NormalEquations
from lindisc.solvers.online.copies import with_copies
from lindisc.solvers.online.learner import Learner
from lindisc.solvers.penalty import Penalty
from lindisc.solvers.problem import Problem, Solution, StopReason

DEFAULT_TOLERANCE = 1e-3
EXACT_FIT, EXACT_WIDE_FIT = 1e-16, 1e-8
"""Of the objective at a = 0. With more features than samples an exact fit is no news."""
BLOW_UP = 1e3
"""LMS jitters, so only an objective this many times its start counts as divergence."""
ADVICE = "Make it smaller, or leave step and schedule out."
WIDEST_CHECKED = 1000
_UNCHECKED = Notice(
    "not_converged",
    "lms has settled, but the table is too wide to check that this is the minimum. Nearly equal features could hide "
    "a lower one, which solver pinv would find.",
)


def train_lms(
    problem: Problem,
    penalty: Penalty,
    steps: Steps,
    max_iterations: int | None,
    tolerance: float | None,
    shuffle: bool,
    seed: int,
) -> Solution:
    """Converged means that the later half of the passes changed the objective by less than `tolerance` of it, and
    that it is within ten times that share of the direct solution's."""
    problem = with_copies(problem)
    rows, coding = problem.rows, problem.coding
    targets = partial(signed_margins, coding)
    equations = NormalEquations(measure_moments(rows, targets, diagonal=True), targets, rows, None)
    learner = Learner(
        Learner.starting(problem, steps, equations.scaling), steps, coding, False, penalty.l2, problem.prior
    )
    step = _step(problem, learner)
    tolerance = DEFAULT_TOLERANCE if tolerance is None else tolerance
    work = (rows.count + 1000) * (rows.width + 20) * coding.discriminants
    max_iterations = max_iterations or affordable_iterations(work, 4e9, 20, 20_000)

    start, at_zero = learner.estimate, float(equations.sum_of_squares.sum())
    first = at_zero if steps.initial_weights is None else _objective(problem, learner, start)
    history, least = History(problem.budget), cache(partial(_least_objective, problem, penalty, tolerance))
    exact_fit = (EXACT_WIDE_FIT if rows.width > rows.count else EXACT_FIT) * at_zero * (tolerance > 0)
    reason: StopReason | None = None
    with learner.passes(problem, seed if shuffle else None, step) as make_pass:
        while reason is None:
            make_pass(problem.budget)
            a = learner.estimate
            objective = _objective(problem, learner, a)
            if not objective < math.inf or (steps.schedule == "constant" and objective > BLOW_UP * (first + at_zero)):
                raise steps.diverged(ADVICE)
            history.record(objective)
            settled = history.iterations > 1 and abs(history.halfway - objective) < tolerance * objective
            if objective < exact_fit:
                reason = "objective"
            elif settled and ((goal := least()) is None or objective <= goal):
                reason = "stalled" if goal is None else "objective"
            else:
                reason = history.limit_reached(max_iterations)
    blew_up = objective > BLOW_UP * (first + at_zero)
    if blew_up and steps.schedule != "automatic":
        raise steps.diverged(ADVICE)
    if blew_up or (steps.schedule == "automatic" and reason == "objective" and objective >= first * (1 - 1e-12)):
        # Nothing was learnt, as in XOR or beside a far row, and what is left of the jitter must not decide the labels.
        a, objective = start, first

    converged = reason == "objective"
    remedy = "use solver pinv, or leave step, schedule, shuffle and standardize at their defaults"
    notice = _UNCHECKED if reason == "stalled" else stopped_early("lms", reason, history.iterations, remedy)
    resolved: dict[str, object] = {"max_iterations": max_iterations, "tolerance": tolerance, "schedule": steps.schedule}
    return Solution(
        learner.units.to_caller(a),
        "lms",
        objective,
        converged,
        reason,
        history.iterations,
        history.values,
        notices=() if converged else (notice,),
        resolved=resolved if steps.schedule == "automatic" else resolved | {"step": step},
        state=learner.state,
    )


def update_lms(
    problem: Problem, penalty: Penalty, steps: Steps, shuffle: bool, seed: int, parent: Mapping[str, Floats]
) -> Solution:
    """One pass over the new rows. The objective is theirs alone."""
    problem = with_copies(problem)
    learner = Learner(Learner.resuming(problem, parent), steps, problem.coding, False, penalty.l2, problem.prior)
    before = _objective(problem, learner, learner.current) + _objective(problem, learner, 0 * learner.current)
    learner.update(problem, seed if shuffle else None, _step(problem, learner))
    objective = _objective(problem, learner, learner.estimate)
    if not objective <= BLOW_UP * before:
        raise steps.diverged("These samples need a smaller one than the model was trained with.")
    return Solution(
        learner.units.to_caller(learner.estimate),
        "lms",
        objective,
        stop_reason="max_iterations",
        history=[objective],
        state=learner.state,
    )


def _step(problem: Problem, learner: Learner) -> float:
    return 1.0 if learner.steps.schedule == "automatic" else learner.steps.size or learner.safe_step(problem)


def _objective(problem: Problem, learner: Learner, a: Floats) -> float:
    squares = problem.rows.summarise(partial(_squared_residuals, problem.coding, learner.units.to_caller(a)))
    return float(squares + np.vdot(learner.penalty * a[:, 1:], a[:, 1:]))


def _least_objective(problem: Problem, penalty: Penalty, tolerance: float) -> float | None:
    """What counts as the minimum, by a direct solve. None where that would cost more than the run."""
    if min(problem.rows.count, problem.rows.width) > WIDEST_CHECKED:
        return None
    try:
        return NormalEquations.of(problem).least_objective(penalty, 10 * tolerance)
    except TooLarge:
        return None


def _squared_residuals(coding: Coding, a: Floats, block: Block) -> float:
    residuals = block.rooted(signed_margins(coding, block) - score(block.x, a[:, 1:], a[:, 0]))
    return float(np.vdot(residuals, residuals))
