"""The perceptron rule, a ← a + η(k)·yᵢ for each misclassified sample, keeping the best weights seen."""

import math
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from lindisc.errors import Notice
from lindisc.matrix.arrays import Floats
from lindisc.matrix.coding import Coding, score
from lindisc.matrix.rows import Block
from lindisc.solvers.iteration import History, Steps, affordable_iterations, stopped_early
from lindisc.solvers.online.copies import with_copies
from lindisc.solvers.online.learner import Learner
from lindisc.solvers.problem import Problem, Solution, StopReason


class _Tally(NamedTuple):
    errors: float
    """The weight of the samples whose label is wrong."""
    violations: int
    """How often aᵀy ≤ 0, over all samples and discriminants."""
    objective: float


def train_perceptron(problem: Problem, steps: Steps, max_iterations: int | None, shuffle: bool, seed: int) -> Solution:
    """After each pass the weights are counted against all samples, and those with the fewest errors are kept."""
    problem = with_copies(problem)
    rows, coding = problem.rows, problem.coding
    learner = Learner(Learner.starting(problem, steps), steps, coding, perceptron=True)
    work = (rows.count + 1000) * (rows.width + 20) * coding.discriminants
    max_iterations = max_iterations or affordable_iterations(work, 2e8, 10, 1000)

    history = History(problem.budget)
    best, kept = _Tally(math.inf, 0, 0.0), learner.estimate
    guessing = problem.class_totals.sum() - problem.class_totals.max()
    reason: StopReason | None = None
    with learner.passes(problem, seed if shuffle else None, steps.size or 1.0) as make_pass:
        while reason is None:
            corrections = learner.state["counts"].sum()
            make_pass(problem.budget)
            if learner.state["counts"].sum() == corrections and not problem.budget.expired:
                # The last iterate got every sample right, so the average has nothing to add.
                learner.forget_average()
            coefficients, tally = _judged(problem, learner, learner.estimate)
            if tally.errors > guessing and steps.schedule == "automatic":
                # Far outliers can cancel the average down to noise, while single iterates still classify well.
                last = _judged(problem, learner, learner.current)
                coefficients, tally = last if last[1].errors < tally.errors else (coefficients, tally)
            history.record(tally.objective)
            # Sums of weights that are equal but for rounding are a tie, which goes to the later weights.
            if tally.errors <= best.errors * (1 + 1e-12):
                best, kept = tally, coefficients
            reason = "separated" if tally.violations == 0 else history.limit_reached(max_iterations)

    separated = reason == "separated"
    resolved: dict[str, object] = {"max_iterations": max_iterations, "schedule": steps.schedule}
    return Solution(
        kept,
        "perceptron",
        best.objective,
        separated,
        reason,
        history.iterations,
        history.values,
        separable=separated or None,
        notices=() if separated else (_not_separated(reason, history.iterations),),
        resolved=resolved if steps.schedule == "automatic" else resolved | {"step": steps.size or 1.0},
        state=learner.state,
    )


def update_perceptron(
    problem: Problem, steps: Steps, shuffle: bool, seed: int, parent: Mapping[str, Floats]
) -> Solution:
    """One pass over the new rows. The objective is theirs alone."""
    problem = with_copies(problem)
    learner = Learner(Learner.resuming(problem, parent), steps, problem.coding, perceptron=True)
    learner.update(problem, seed if shuffle else None, steps.size or 1.0)
    coefficients, tally = _judged(problem, learner, learner.estimate)
    return Solution(
        coefficients,
        "perceptron",
        tally.objective,
        stop_reason="max_iterations",
        history=[tally.objective],
        state=learner.state,
    )


def _judged(problem: Problem, learner: Learner, a: Floats) -> tuple[Floats, _Tally]:
    coefficients = learner.units.to_caller(a)
    tally = problem.rows.summarise(partial(_tally, problem.coding, coefficients))
    if not math.isfinite(tally.objective):
        raise learner.steps.diverged("Make it smaller, or rescale the features.")
    return coefficients, tally


def _tally(coding: Coding, a: Floats, block: Block) -> _Tally:
    scores = score(block.x, a[:, 1:], a[:, 0])
    wrong = coding.decide(scores) != block.classes
    margins = coding.signs(block.classes) * scores
    # Written so that an infinite score, even on the right side, makes the objective NaN.
    shortfall = block.total(np.abs(margins) - margins).sum() / 2
    return _Tally(float(block.total(wrong * 1.0)), int(np.count_nonzero(margins <= 0)), float(shortfall))


def _not_separated(reason: StopReason, passes: int) -> Notice:
    advice = (
        "if the classes can be separated, which ho-kashyap can tell; if they overlap, choose min-misclassification "
        "or zero-one. These are the weights with the fewest errors seen"
    )
    return stopped_early("perceptron", reason, passes, advice)
