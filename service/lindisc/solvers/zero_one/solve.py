"""From convex starts, through the search and perhaps a proof, to the widest margin."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from lindisc.errors import LindiscError, Notice, invalid_option
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.rows import Block
from lindisc.solvers.problem import Budget, Problem, Solution, StopReason
from lindisc.solvers.zero_one.distinct import Distinct, Found, better, row_per_class, weighted_errors
from lindisc.solvers.zero_one.isotropic import IsotropicRows
from lindisc.solvers.zero_one.search import ROUNDS, Tournament
from lindisc.solvers.zero_one.widening import widen

Start = Callable[[Problem], Solution]

MOST_INEQUALITIES, MOST_COEFFICIENTS = 2000, 200
"""The size limit of the exact solver."""


@dataclass(frozen=True)
class Strategy:
    starts: Sequence[Start]
    """Convex solvers, cheapest first."""
    separator: Start
    """One more, which makes no error if the classes can be separated, however many they are."""
    rounds: int
    seed: int
    standardize: bool


class Progress(NamedTuple):
    history: list[float]
    """The fewest errors at the start and after each round."""
    overlap: bool
    """Whether some class was shown not to be separable from the rest."""


def solve_by_search(problem: Problem, strategy: Strategy) -> Solution:
    samples = Distinct.of(problem.gather(), problem.coding.class_count)
    best, progress = _search(samples, strategy, problem.budget)
    solution = _solution(problem, samples, _widened(samples, best, strategy, problem.budget), progress, "search")
    if solution.stop_reason != "max_iterations":
        return solution
    if len(progress.history) <= strategy.rounds:
        return _cut_short(solution, "time_limit", "The search ran out of time. Raise time_limit to look further.")
    if strategy.rounds < ROUNDS:
        message = f"The search was cut short. Raise max_iterations to {ROUNDS} or more to look further."
        return _cut_short(solution, "max_iterations", message)
    return solution


def solve_exactly(problem: Problem, strategy: Strategy, weight_bound: float, seconds: float) -> Solution:
    from lindisc.solvers.zero_one.exact import prove

    budget = replace(problem.budget, deadline=min(problem.budget.deadline, time.monotonic() + seconds))
    samples = Distinct.of(problem.gather(), problem.coding.class_count)
    _check_size(samples)
    best, progress = _search(samples, strategy, replace(budget, deadline=budget.deadline - budget.seconds_left / 2))
    best = _widened(samples, best, strategy, problem.budget)
    if samples.is_perfect(best):
        return _solution(problem, samples, best, progress, "exact")
    budget.require(2e7 + 2000 * samples.x.size, "The exact solver", "Use solver search.")
    proof = prove(samples, best, weight_bound, strategy.seed, budget)
    if proof.found.errors < best.errors:
        best = _widened(samples, proof.found, strategy, problem.budget)
    progress.history.append(best.errors)
    solution = _solution(problem, samples, best, progress, "exact")
    budget.progress(solution.iterations, solution.objective)
    if samples.is_perfect(best):
        return solution
    if best.errors <= proof.lower_bound + proof.slack:
        return replace(solution, stop_reason="optimal", lower_bound=solution.objective, weight_bound=weight_bound)
    solution = replace(solution, lower_bound=proof.lower_bound, weight_bound=weight_bound)
    gap = f"The model makes {solution.objective:g} errors, and only {proof.lower_bound:g} are proved unavoidable."
    if proof.timed_out:
        return _cut_short(solution, "time_limit", f"{gap} Raise time_limit to narrow the gap.")
    return _cut_short(
        solution, "stalled", f"{gap} Rounding hides the rest. Lower weight_bound, or remove extreme values and offsets."
    )


def _check_size(samples: Distinct) -> None:
    inequalities = len(samples.x) * (samples.coding.class_count - 1)
    coefficients = samples.coding.discriminants * (1 + samples.x.shape[1])
    if inequalities > MOST_INEQUALITIES or coefficients > MOST_COEFFICIENTS:
        raise invalid_option(
            "solver",
            "too_large_for_exact",
            f"Solver exact takes up to {MOST_INEQUALITIES:,} inequalities (distinct samples × rival classes) and "
            f"{MOST_COEFFICIENTS} coefficients, and this problem has {inequalities:,} and {coefficients:,}. "
            "Use solver search.",
        )


def _search(samples: Distinct, strategy: Strategy, budget: Budget) -> tuple[Found, Progress]:
    """The best solution, in the caller's units."""
    count, width = samples.x.shape
    cells = 4 * min(count, width) ** 2 + count * (12 + budget.threads * (4 + 5 * samples.coding.class_count))
    budget.require(8 * cells, "The search", "Use fewer samples, features or classes.")
    starts, overlap = _starts(samples, strategy, budget)
    best = min(starts, key=lambda found: found.errors)
    history = [best.errors]
    budget.progress(0, best.errors)
    if samples.is_perfect(best) or budget.expired:
        return best, Progress(history, overlap)

    space = IsotropicRows.of(samples)
    ranked = sorted(starts[1:] or starts, key=lambda found: found.errors)
    rounds = Tournament(space, strategy.seed, budget).rounds([space.from_caller(found.a) for found in ranked])
    for found in islice(rounds, strategy.rounds):
        best = better(best, samples.judge(space.to_caller(found.a)))
        if budget.expired:
            break
        history.append(best.errors)
        budget.progress(len(history) - 1, best.errors)
        if samples.is_perfect(best):
            break
    return best, Progress(history, overlap)


def _starts(samples: Distinct, strategy: Strategy, budget: Budget) -> tuple[list[Found], bool]:
    """The heaviest class for every sample, then the convex solutions. One thread solves, so that rounding repeats."""
    problem = Problem.of(samples.block, samples.coding, Budget(budget.deadline, budget.memory))
    starts = [samples.judge(samples.always(int(problem.class_totals.argmax())))]
    overlap = samples.unavoidable > 0
    runs = [(start, problem) for start in strategy.starts]
    if not overlap and (samples.coding.class_count > 2 or samples.weights.max() > 1e3 * samples.weights.min()):
        # Whether classes are separable does not depend on weights, and a solver may overlook the lightest samples.
        runs.append(
            (
                strategy.separator,
                Problem.of(Block(DenseMatrix(samples.x), samples.classes), samples.coding, problem.budget),
            )
        )
    for start, posed in runs:
        if samples.is_perfect(starts[-1]) or (budget.expired and len(starts) > 1):
            break
        try:
            solution = start(posed)
        except LindiscError:
            # That criterion has no model of these data, so there is none to beat.
            continue
        overlap |= solution.separable is False
        if np.isfinite(solution.coefficients).all():
            starts.append(samples.judge(row_per_class(solution.coefficients)))
    return starts, overlap


def _widened(samples: Distinct, found: Found, strategy: Strategy, budget: Budget) -> Found:
    """Always in standardised units first, since features of very different sizes can defeat the caller's."""
    for standardize in [True] if strategy.standardize else [True, False]:
        found = better(found, samples.judge(widen(samples, found.a, standardize, budget)))
    return found


def _solution(problem: Problem, samples: Distinct, best: Found, progress: Progress, solver: str) -> Solution:
    """As after a search that did all its work."""
    coding = problem.coding
    coefficients = samples.for_caller(best.a, coding)
    errors = problem.rows.summarise(lambda block: weighted_errors(coding, coefficients, block))
    perfect = samples.is_perfect(best)
    separable = False if progress.overlap else None
    if not errors:
        # With more classes, a joint decision can be faultless though no class is separable from the rest.
        separable = True if coding.class_count == 2 else None
    return Solution(
        coefficients,
        solver,
        errors,
        stop_reason="max_iterations" if not perfect else "optimal" if errors else "separated",
        iterations=max(len(progress.history) - 1, 1),
        history=[*progress.history[1:-1], errors],
        separable=separable,
        lower_bound=errors if perfect else samples.unavoidable,
    )


def _cut_short(solution: Solution, reason: StopReason, message: str) -> Solution:
    return replace(solution, converged=False, stop_reason=reason, notices=(Notice("not_converged", message),))
