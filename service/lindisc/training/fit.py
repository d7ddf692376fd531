"""Tuning, fitting and cross-validating a criterion on a training set."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from lindisc.criteria.base import Criterion, Curve, Options
from lindisc.encoders.encoding import Gaps
from lindisc.errors import Notice
from lindisc.model.calibration import Scale
from lindisc.schemas.results import Evaluation
from lindisc.scoring.evaluate import Discriminant, Measured, evaluation, measure
from lindisc.solvers.problem import Budget, Solution
from lindisc.training.report import Review, review
from lindisc.training.training_set import TrainingSet

TUNING_FOLDS = 5

Stage = Callable[[str], None]
"""Hears what the training turns to next."""


@dataclass(frozen=True)
class Fit:
    solution: Solution
    review: Review
    scale: Scale
    options: Options
    """With the tuned value."""
    curve: Curve | None = None


def fit(criterion: Criterion[Any], options: Options, samples: TrainingSet, budget: Budget, stage: Stage) -> Fit:
    problem, curve = samples.problem(budget), None
    if criterion.capabilities(options).tunes:
        stage("tuning")
        curve = criterion.tune(problem, options, partial(samples.tuning_folds, TUNING_FOLDS, budget))
        options = options.model_copy(update={curve.option: curve.chosen, "tune": False})
    stage("fitting")
    solution = criterion.fit(problem, options)
    found = review(samples.rows, samples.coding, solution, samples.encoding.means)
    return Fit(solution, found, scale_of(criterion, options, found), options, curve)


def scale_of(criterion: Criterion[Any], options: Options, found: Review, prior: Scale | None = None) -> Scale:
    return Scale(1.0, 0.0) if criterion.capabilities(options).log_odds else found.scale(prior)


def share_of(budget: Budget, runs_left: int) -> Budget:
    return replace(budget, deadline=time.monotonic() + budget.seconds_left / runs_left)


def cross_validate(
    criterion: Criterion[Any], options: Options, samples: TrainingSet, folds: int, budget: Budget, stage: Stage
) -> Evaluation:
    measured, unconverged = Measured(None, Gaps(), 0), 0
    for index, (fold, held_out) in enumerate(samples.folds(folds, "cv")):
        stage(f"fold {index + 1} of {folds}")
        fitted = fit(criterion, options, fold, share_of(budget, folds - index), lambda name: None)
        discriminant = Discriminant(fitted.review.weights, fitted.review.bias, samples.coding, fitted.scale.value)
        measured += measure(samples.plan.runner, fold.encode(held_out), discriminant)
        unconverged += not fitted.solution.converged
    message = f"The solver stopped before it converged in {unconverged} of the {folds} folds."
    return evaluation(measured.measures, samples.classes, [Notice("not_converged", message)] if unconverged else [])
