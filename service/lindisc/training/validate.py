"""The one loop over folds, which cross-validation, tuning and calibration share."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from lindisc.encoders.base import Term
from lindisc.errors import InvalidInput, Notice, invalid_at, quoted
from lindisc.matrix.rows import Rows
from lindisc.model.classifier import Classifier
from lindisc.model.metrics import Measures
from lindisc.schemas.results import Evaluation
from lindisc.scoring.evaluate import measure
from lindisc.solvers.problem import Budget, Problem
from lindisc.training.training_set import Fold, TrainingSet, with_factors

Stage = Callable[[str], None]
"""Hears what the training turns to next."""
Learn = Callable[[TrainingSet, Budget], tuple[Classifier, bool]]
"""Gives a classifier, and whether its solver converged."""

_MOST_SHARES = 3
"""A few fits that converge are worth more than many that do not."""


def share_of(budget: Budget, fits_left: int) -> Budget:
    return replace(budget, deadline=time.monotonic() + budget.seconds_left / min(fits_left, _MOST_SHARES))


def timed_folds(
    samples: TrainingSet, count: int, budget: Budget, most: int | None = None, terms: Sequence[Term] | None = None
) -> Iterator[tuple[Fold, Budget]]:
    """The first `most` of `count` folds, each with its share of the time. After the first, the deadline ends them."""
    for fold in islice(samples.folds(count, terms), most):
        yield fold, share_of(budget, max((most or count) - fold.index, 1))
        if budget.expired:
            return


def cross_validate(
    learn: Learn, samples: TrainingSet, count: int, budget: Budget, stage: Stage, most: int | None = None
) -> Evaluation:
    measures: Measures | None = None
    wanted, done, unconverged = most or count, 0, 0
    for fold, share in timed_folds(samples, count, budget, most):
        stage(f"fold {fold.index + 1} of {wanted}")
        classifier, converged = learn(fold.training, share)
        found = measure(samples.plan.runner, fold.held_out, classifier, classifier.encoding).measures
        measures = measures + found if measures and found else found
        done, unconverged = done + 1, unconverged + (not converged)
    if measures is None:
        raise no_folds("cv")
    return measures.evaluation(classifier, fold_notices(done, wanted, unconverged, budget))


def fold_notices(done: int, wanted: int, unconverged: int, budget: Budget) -> list[Notice]:
    notices = []
    if unconverged:
        message = f"The solver stopped before it converged in {unconverged} of the {done} folds."
        notices.append(Notice("not_converged", message))
    if done < wanted:
        why = "The time limit came first. Raise `time_limit`." if budget.expired else "The others lack rows or a class."
        notices.append(Notice("folds_left_out", f"These figures rest on {done} of the {wanted} folds. {why}"))
    return notices


def tuning_folds(samples: TrainingSet, count: int, budget: Budget) -> Iterator[tuple[Problem, Rows]]:
    """As `criteria.base.Folds`. Tuning divides the time by itself."""
    problem = None
    for fold, _ in timed_folds(samples, count, budget):
        problem = fold.training.problem(budget)
        yield problem, with_factors(fold.held_out_rows, problem.class_factors)
    if problem is None:
        raise no_folds("tune")


def require_folds(samples: TrainingSet, count: int, option: str) -> None:
    """For an option that the request set."""
    if samples.class_rows.min() < 2:
        label = samples.plan.classes[samples.class_rows.argmin()]
        message = f"Class {quoted(label)} has too few rows for {option}: each fold must learn it."
        raise invalid_at(f"/options/{option}", "too_few_samples", message)
    if option == "cv" and count > samples.count:
        raise invalid_at("/options/cv", "too_few_samples", f"There are {count} folds for {samples.count} rows.")


def no_folds(option: str) -> InvalidInput:
    message = "No fold has rows to hold out and every class to learn. Too few groups, times or rows differ."
    return invalid_at(f"/options/{option}", "too_few_samples", message)
