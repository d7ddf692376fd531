"""`auto`: choosing among the models that its search finds, and validating the whole choice."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from lindisc.criteria.auto import AutoOptions
from lindisc.criteria.base import Options
from lindisc.criteria.logistic import Logistic, LogisticOptions
from lindisc.errors import InvalidInput, Notice
from lindisc.matrix.arrays import Floats
from lindisc.matrix.rows import Block, join
from lindisc.model.calibration import Calibration
from lindisc.model.classifier import Classifier
from lindisc.schemas.models import Trial
from lindisc.solvers.additive.likelihood import log_odds, scored
from lindisc.solvers.additive.sharpness import Sharpness
from lindisc.solvers.problem import Budget, Solution
from lindisc.training.fit import Fit, finite, fit
from lindisc.training.select_terms import Candidate, Search
from lindisc.training.training_set import TrainingSet
from lindisc.training.validate import Stage, cross_validate, no_folds, share_of, timed_folds

_FOLDS = 5
_ENOUGH_ROWS, _ENOUGH_OTHERS = 2000, 300
"""Held out: in all, and outside the commonest class. Further folds would hardly sharpen the figures."""
_MOST_NUMBERS = 1000
_SIMPLER_WINS = 1e-3
"""The share of the log loss that a richer model must gain."""


def fit_auto(samples: TrainingSet, options: Options, budget: Budget, stage: Stage) -> Fit:
    """With `validation`, in whose folds every choice is made again."""
    assert isinstance(options, AutoOptions)
    folds, most = validation_folds(samples, options)
    fitted = select(samples, options, share_of(budget, 1 + most), stage)

    def in_fold(training: TrainingSet, share: Budget) -> tuple[Classifier, bool]:
        found = select(training, options, share, lambda stage: None)
        return found.classifier, found.solution.converged

    try:
        return replace(fitted, validation=cross_validate(in_fold, samples, folds, budget, stage, most))
    except InvalidInput as error:
        if options.cv or error.code != "too_few_samples":
            raise
        return not_validated(fitted)


def not_validated(fitted: Fit) -> Fit:
    notices = *fitted.solution.notices, Notice("not_validated", no_folds("cv").message)
    return replace(fitted, solution=replace(fitted.solution, notices=notices))


def validation_folds(samples: TrainingSet, options: Options, share: float = 1) -> tuple[int, int]:
    """How many folds there are, and how many are run to hold out `share` of the usual rows."""
    return (options.cv, options.cv) if options.cv else (_FOLDS, _folds_needed(samples, _FOLDS, share))


def _folds_needed(samples: TrainingSet, folds: int, share: float = 1) -> int:
    """Folds by time all count, since each has another period."""
    others = samples.count - samples.class_rows.max()
    share *= max(_ENOUGH_ROWS / samples.count, _ENOUGH_OTHERS / max(others, 1))
    return folds if samples.plan.time_column else min(math.ceil(folds * share), folds)


def select(samples: TrainingSet, options: AutoOptions, budget: Budget, stage: Stage) -> Fit:
    numbers = list(samples.encoding.kinds.values()).count("number")
    if numbers > min(max(samples.count, 10), _MOST_NUMBERS):
        return _plain_and_wide(samples, options, budget, stage)
    held_out = _judged_in_folds(samples, options, budget, stage)
    search, trials = Search(samples, options.max_pairs, budget, stage), list[Trial]()
    best, least = None, math.inf
    for candidate in search.candidates():
        loss = search.loss_of(candidate) if not held_out else held_out.get(candidate.name, held_out["plain"]).log_loss
        trials.append(Trial(name=candidate.name, terms=len(candidate.effects), log_loss=loss, chosen=False))
        if best is None or loss < least * (1 - _SIMPLER_WINS):
            best, least = candidate, loss
    assert best is not None
    trials = [trial.model_copy(update={"chosen": trial.name == best.name}) for trial in trials]
    best, kept = search.finished(best)
    sharpness = replace(best.sharpness, factor=held_out.get(best.name, best.sharpness).factor)
    chosen, coefficients, errors = _in_own_terms(samples, best, kept, sharpness)
    solution = _solution(coefficients, best, search, budget)
    classifier = balanced(samples, replace(chosen.classifier(coefficients), standard_errors=errors))
    return Fit(chosen, classifier, solution, options, selection=trials)


def _plain_and_wide(samples: TrainingSet, options: AutoOptions, budget: Budget, stage: Stage) -> Fit:
    """With more numbers than rows, or very many, curves and a penalty for each term cannot be learnt."""
    shared = {name: getattr(options, name) for name in Options.model_fields}
    fitted = fit(Logistic(), LogisticOptions(**shared, tune=bool(samples.class_rows.min() > 2)), samples, budget, stage)
    loss = min(fitted.curve.losses) if fitted.curve else None
    trial = Trial(name="plain", terms=len(samples.encoding.terms), log_loss=loss, chosen=True)
    return replace(fitted, options=options, solution=replace(fitted.solution, resolved={}), selection=[trial])


def _judged_in_folds(samples: TrainingSet, options: AutoOptions, budget: Budget, stage: Stage) -> dict[str, Sharpness]:
    """Leaving out one row says little of new groups or later times, so then the candidates meet real folds."""
    if not (samples.plan.group_column or samples.plan.time_column):
        return {}
    stage("choosing")
    found: list[dict[str, Block]] = []
    for fold, share in timed_folds(samples, 3, share_of(budget, 2), _folds_needed(samples, 3)):
        found.append({})
        for candidate in Search(fold.training, options.max_pairs, share, lambda stage: None).candidates():
            encoded = fold.training.with_terms(candidate.encoding.terms, always_compressed=True)
            model = encoded.classifier(candidate.fit.weights_for(encoded.class_totals).T)
            rows, weights = encoded.rows_of(fold.held_out, fold.counts), np.vstack([model.bias, model.weights])
            found[-1][candidate.name] = join(rows.summarise(partial(scored, weights)))
    # A fold that lacks a candidate, as when it found no pairs, answers with its richest.
    return {
        name: Sharpness.of(join([each.get(name) or [*each.values()][-1] for each in found]), samples.plan.coding)
        for name in {name for each in found for name in each}
    }


def _in_own_terms(
    samples: TrainingSet, candidate: Candidate, kept: Sequence[int], sharpness: Sharpness
) -> tuple[TrainingSet, Floats, Floats]:
    """The kept terms, with straight curves as numbers; their (scores, 1 + d) coefficients; and their errors."""
    weights = sharpness.applied(candidate.fit.weights)
    all_errors, encoding = sharpness.factor * candidate.fit.standard_errors(), candidate.encoding
    bias, terms, parts, errors = weights[0], [], [], []
    for index in kept:
        effect, span = candidate.effects[index], slice(*encoding.starts[index] + np.array([0, encoding.widths[index]]))
        values, spreads = weights[1:][span], all_errors[span]
        if effect.plain:
            knots = effect.term["knots"]
            last, length = len(knots) - 1, (knots[-1] - knots[0]) or 1
            slope = (values[last] - values[0]) / length
            bias = bias + values[0] - slope * knots[0]
            # The line is 0 at the mean, so its errors at the two ends add up.
            values, spreads = slope[None], (spreads[0] + spreads[last])[None] / length
        terms.append(effect.plain or effect.term)
        parts.append(values)
        errors.append(spreads)
    return samples.with_terms(terms), np.vstack([bias, *parts]).T, np.vstack(errors)


def _solution(coefficients: Floats, candidate: Candidate, search: Search, budget: Budget) -> Solution:
    fit, history = candidate.fit, search.history
    found = Solution(coefficients, "additive", fit.objective, True, "objective", history.iterations, history.values)
    if search.cut_short:
        notice = Notice("not_converged", "The time limit ended the search for terms. Raise `time_limit`.")
        found = replace(found, converged=False, stop_reason="time_limit", notices=(notice,))
    elif not fit.converged:
        notice = Notice("not_converged", "The weights were still improving when the fit ended.")
        found = replace(found, converged=False, stop_reason="max_iterations", notices=(notice,))
    return finite(found)


def balanced(samples: TrainingSet, classifier: Classifier) -> Classifier:
    """`class_weight` moves the scores by the classes' log odds, and the calibration moves them back."""
    if samples.plan.options.class_weight == "none":
        return classifier
    coding = samples.plan.coding
    shift = log_odds(samples.class_totals, coding)
    return replace(
        classifier, bias=classifier.bias - shift, calibration=Calibration(1.0, coding.logits(shift[None])[0])
    )
