"""Tuning a criterion, fitting it and calibrating its scores."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from lindisc.criteria.base import Criterion, Curve, Options
from lindisc.matrix.arrays import Mask
from lindisc.matrix.rows import Block, Rows, join
from lindisc.model.calibration import Calibration, calibrate
from lindisc.model.classifier import Classifier
from lindisc.model.decision import DecisionRule
from lindisc.schemas.models import Trial
from lindisc.schemas.results import Evaluation
from lindisc.solvers.problem import Budget, Problem, Solution
from lindisc.training.monotone import orderings, solve_in_order
from lindisc.training.review import Review, overflow, review
from lindisc.training.training_set import TrainingSet
from lindisc.training.validate import Stage, require_folds, timed_folds, tuning_folds

_TUNING_FOLDS, _CALIBRATION_FOLDS = 5, 3
_ENOUGH_HELD_OUT = 1000
"""Rows outside the commonest class. With these, further folds would hardly change a calibration."""


@dataclass(frozen=True)
class Fit:
    samples: TrainingSet
    """In the classifier's encoding."""
    classifier: Classifier
    solution: Solution
    options: Options
    """With the tuned value."""
    review: Review | None = None
    """Of the training rows, if calibration made one that still holds."""
    curve: Curve | None = None
    validation: Evaluation | None = None
    """From a fit that has validated itself."""
    selection: list[Trial] | None = None


def fit(criterion: Criterion[Any], options: Options, samples: TrainingSet, budget: Budget, stage: Stage) -> Fit:
    curve = None
    if criterion.capabilities(options).tunes:
        stage("tuning")
        problem = replace(samples.problem(budget), independent=samples.independent)
        curve = criterion.tune(problem, options, partial(_folds_to_tune_on, samples, budget))
        options = options.model_copy(update={curve.option: curve.chosen, "tune": False})
    stage("fitting")
    solution = solved(criterion, options, samples, budget, calibrates=not keeps_probabilities(criterion, options))
    classifier = samples.classifier(solution.coefficients)
    if keeps_probabilities(criterion, options):
        return Fit(samples, classifier, solution, options, None, curve)
    found = review(samples.rows, replace(classifier, rule=DecisionRule()), samples.class_rows)
    scores = found.sample
    if _flatters(samples, found):
        stage("calibrating")
        scores = solution.held_out or _held_out_scores(criterion, options, samples, budget) or scores
    classifier = replace(classifier, calibration=calibration_of(scores, classifier))
    return Fit(samples, classifier, solution, options, None if classifier.rule.uses_probabilities else found, curve)


def _folds_to_tune_on(samples: TrainingSet, budget: Budget) -> Iterator[tuple[Problem, Rows]]:
    require_folds(samples, _TUNING_FOLDS, "tune")
    return tuning_folds(samples, _TUNING_FOLDS, budget)


def solved(
    criterion: Criterion[Any], options: Options, samples: TrainingSet, budget: Budget, calibrates: bool = False
) -> Solution:
    def solve(problem: Problem) -> Solution:
        return finite(criterion.fit(problem, options))

    problem, ordered = samples.problem(budget), orderings(samples.encoding)
    if ordered.size:
        return solve_in_order(solve, problem, ordered)
    return solve(replace(problem, set_aside=_few_held_out(samples)) if calibrates else problem)


def _few_held_out(samples: TrainingSet) -> Callable[[], Mask] | None:
    """On a large set a small share of the rows is enough to calibrate on, and may spare a second fit."""
    folds = int(samples.count - samples.class_rows.max()) // (2 * _ENOUGH_HELD_OUT)
    if folds < 5 or samples.plan.time_column or samples.plan.options.class_weight != "none":
        return None
    return partial(samples.first_fold, min(folds, 100))


def finite(solution: Solution) -> Solution:
    if not math.isfinite(solution.objective + solution.coefficients.sum()):
        raise overflow()
    return solution


def keeps_probabilities(criterion: Criterion[Any], options: Options) -> bool:
    """Log odds for reweighted classes are not those of the data."""
    return criterion.capabilities(options).log_odds and options.class_weight == "none"


def calibration_of(scores: Block, classifier: Classifier) -> Calibration:
    assert scores.weights is not None
    try:
        return calibrate(scores.x.to_array(), scores.classes, scores.weights, classifier.coding)
    except np.linalg.LinAlgError:
        raise overflow() from None


def _flatters(samples: TrainingSet, found: Review) -> bool:
    """Whether the training scores look better than new ones will: few rows, or few errors, for each weight."""
    if samples.class_rows.min() < 2 * _CALIBRATION_FOLDS and samples.count < 20:
        return False
    width, total = samples.encoding.width, samples.class_totals.sum()
    # Weights count as copies, unless they were normalised to a small total.
    count = max(total, samples.count)
    others = count * found.baseline_errors / total / samples.plan.coding.discriminants
    return bool(others < 3 * width or count * found.errors / total < width / 2)


def _held_out_scores(criterion: Criterion[Any], options: Options, samples: TrainingSet, budget: Budget) -> Block | None:
    found, seen = [], 0.0
    # An encoding knows nothing of the labels, so these folds can share one.
    for fold, share in () if budget.expired else timed_folds(samples, _CALIBRATION_FOLDS, budget, terms=()):
        classifier = fold.training.classifier(solved(criterion, options, fold.training, share).coefficients)
        class_rows = samples.class_rows / _CALIBRATION_FOLDS
        found.append(review(fold.held_out_rows, classifier, class_rows).sample)
        if (seen := seen + class_rows.sum() - class_rows.max()) >= _ENOUGH_HELD_OUT:
            break
    return join(found) if found else None
