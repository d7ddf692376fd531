"""`auto` for a table with text or sparse columns.

Those get a model of the squared hinge, and any other columns the model of `select`. Training scores on text say little
of new ones, so both are first fitted in folds. The held-out scores then choose a blend, calibrate it and validate it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lindisc.criteria.auto import AutoOptions
from lindisc.criteria.base import Options
from lindisc.encoders.base import Term
from lindisc.encoders.registry import ENCODERS
from lindisc.matrix.arrays import Floats
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.rows import Block, join
from lindisc.model.classifier import Classifier
from lindisc.model.metrics import Measures
from lindisc.schemas.models import Trial
from lindisc.solvers.coordinate.rough import fit_roughly
from lindisc.solvers.duality.operator import Operator
from lindisc.solvers.problem import Budget, Solution
from lindisc.training.blend import Blend, Recipe, best_of, blends, unfitted, unseen_log_odds
from lindisc.training.fit import Fit, finite
from lindisc.training.select import balanced, not_validated, select, validation_folds
from lindisc.training.training_set import Fold, TrainingSet
from lindisc.training.validate import Stage, fold_notices, no_folds, share_of, timed_folds

_LOG_ODDS_PER_MARGIN = 4.0
_RATIOS = (1.0, 0.7, 0.5, 0.3, 0.15)
"""Of one model's part in a blend to the other's."""


@dataclass(frozen=True)
class Shrinkage:
    name: str
    strength: float
    """The ridge, over twice the mean squared length of a centred row."""
    standardize: bool = False


_FOR_TEXT = (Shrinkage("text", 1),)
"""Texts all have one length, and their loss is flat for a wide range around this."""
_FOR_TEXT_AMONG_OTHERS = (*_FOR_TEXT, Shrinkage("text, strong penalty", 16))
"""What the other columns explain is noise to a model of the text."""
_FOR_SPARSE = tuple(
    Shrinkage(f"{units}, {degree} penalty", strength, units == "standardised")
    for units in ("as given", "standardised")
    for degree, strength in {"medium": 1 / 2, "weak": 1 / 16, "strong": 4}.items()
)


def fit_text(samples: TrainingSet, options: Options, budget: Budget, stage: Stage) -> Fit:
    assert isinstance(options, AutoOptions)
    # `class_weight` only moves the finished log odds.
    neutral = options.model_copy(update={"class_weight": "none"})
    plan = replace(samples.plan, options=neutral)
    unweighted = replace(samples, plan=plan, always_compressed=True)
    models, coding = Models(unweighted, neutral), samples.plan.coding
    count, most = validation_folds(samples, options)
    parts, unconverged, for_folds = [], 0, share_of(budget, 2)
    for fold, share in timed_folds(unweighted, count, for_folds, most):
        stage(f"fold {fold.index + 1} of {most}")
        fits = models.fitted(fold.training, np.ones(models.count), share, lambda stage: None)
        parts.append(_held_out_scores(fold, fits))
        unconverged += not all(each.solution.converged for each in fits)
    if options.cv and not parts:
        raise no_folds("cv")
    notices = fold_notices(len(parts), most, unconverged, for_folds)

    recipes = models.recipes()
    tried = blends(recipes, held_out := join(parts), coding) if parts else [unfitted(recipes, coding)]
    chosen = best_of(tried)
    stage("fitting")
    fitted = _blended(unweighted, models.fitted(unweighted, chosen.factors, budget, stage), chosen)
    trials = [
        Trial(name=each.recipe.name, terms=len(samples.encoding.terms), log_loss=each.log_loss, chosen=each is chosen)
        for each in tried
    ]
    classifier = balanced(samples, fitted.classifier)
    if parts:
        scores = unseen_log_odds(recipes, held_out, coding) + (classifier.bias - fitted.classifier.bias)
        measures = Measures.of(classifier, scores, held_out.classes, held_out.weights)
        fitted = replace(fitted, validation=measures.evaluation(classifier, notices))
    else:
        fitted = not_validated(fitted)
    return replace(fitted, classifier=classifier, options=options, selection=trials)


class Models:
    """One of the wide columns for each shrinkage, and then one of the others if there are any."""

    def __init__(self, samples: TrainingSet, options: AutoOptions) -> None:
        self._options = options
        terms, fixed = samples.encoding.terms, samples.plan.columns.fixed
        self._has_others = any(map(_is_listed, terms))
        self._shrinkages: Sequence[Shrinkage] = _FOR_TEXT_AMONG_OTHERS if self._has_others else _FOR_TEXT
        if "sparse" in samples.encoding.kinds.values():
            self._shrinkages = _FOR_SPARSE
        self._asked_for = {_is_listed(term) for term in terms if term["name"] in fixed or "inputs" in term}
        self.count = len(self._shrinkages) + self._has_others

    def recipes(self) -> list[Recipe]:
        """A model is left out of none if the request names one of its terms."""
        units = np.eye(self.count)
        alone = [Recipe(each.name, _LOG_ODDS_PER_MARGIN * units[at]) for at, each in enumerate(self._shrinkages)]
        if not self._has_others:
            return alone
        mixes = [*((1.0, ratio) for ratio in _RATIOS), *((ratio, 1.0) for ratio in _RATIOS[1:])]
        recipes = [
            Recipe(f"{own:g} × {each.name} + {rest:g} × other columns", own * each.factors + rest * units[-1])
            for each in alone
            for own, rest in mixes
        ]
        recipes += [] if True in self._asked_for else alone
        return recipes + ([] if False in self._asked_for else [Recipe("other columns", units[-1])])

    def fitted(self, samples: TrainingSet, factors: Floats, budget: Budget, stage: Stage) -> list[Fit]:
        """Those whose factor is not 0."""
        wanted = [each for each, factor in zip(self._shrinkages, factors, strict=False) if factor]
        with_others, fits = self._has_others and bool(factors[-1]), []
        if wanted:
            wide = _part(samples, listed=False) if self._has_others else samples
            operator = Operator.of(wide.problem(budget))
            for index, shrinkage in enumerate(wanted):
                timed = replace(operator, budget=share_of(operator.budget, len(wanted) - index + with_others))
                solution = _solved(wide, timed, shrinkage)
                fits.append(Fit(wide, wide.classifier(solution.coefficients), solution, self._options))
        if with_others:
            fits.append(select(_part(samples, listed=True), self._options, budget, stage))
        return fits


def _is_listed(term: Term) -> bool:
    return ENCODERS[term["type"]].listed


def _part(samples: TrainingSet, listed: bool) -> TrainingSet:
    asked, fitted = (
        [term for term in terms if _is_listed(term) == listed]
        for terms in (samples.plan.columns.terms, samples.encoding.terms)
    )
    part = samples.with_terms(fitted, always_compressed=not listed)
    return replace(part, plan=replace(part.plan, columns=replace(part.plan.columns, terms=asked)))


def _solved(samples: TrainingSet, operator: Operator, shrinkage: Shrinkage) -> Solution:
    scaling = operator.scaling
    variances = scaling.scale**2
    units = variances if shrinkage.standardize else np.ones_like(variances)
    length = float((variances / units) @ scaling.varies) or 1.0
    ridge = 2 * shrinkage.strength * length * samples.class_totals.sum() / samples.count * units
    return finite(fit_roughly(operator, samples.plan.coding, ridge, samples.plan.options.seed))


def _held_out_scores(fold: Fold, fits: Sequence[Fit]) -> Block:
    """Of one model after another, in place of features."""
    each = [
        join(fit.samples.rows_of(fold.held_out, fold.counts).summarise(partial(_scored, fit.classifier)))
        for fit in fits
    ]
    return replace(each[0], x=DenseMatrix(np.hstack([block.x.to_array() for block in each])))


def _scored(classifier: Classifier, block: Block) -> list[Block]:
    return [replace(block, x=DenseMatrix(block.x.times(classifier.weights) + classifier.bias))]


def _blended(samples: TrainingSet, fits: Sequence[Fit], blend: Blend) -> Fit:
    """One classifier, whose scores are the blend's log odds. The solution is the first that fell short, if any did."""
    factors = blend.factors[blend.factors != 0].tolist()
    scaled = [_scaled(fit.classifier, factor) for fit, factor in zip(fits, factors, strict=True)]
    bias = blend.shift + sum(each.bias for each in scaled)
    if len(fits) == 1:
        return replace(fits[0], classifier=replace(scaled[0], bias=bias))
    places = {name: place for place, name in enumerate(samples.encoding.names)}
    parts = [
        part
        for each in scaled
        for part in zip(each.encoding.terms, np.split(each.weights, each.encoding.starts[1:]), strict=True)
    ]
    terms, weights = zip(*sorted(parts, key=lambda part: places.get(part[0]["name"], len(places))), strict=True)
    both = samples.with_terms(terms, always_compressed=True)
    solution = min((fit.solution for fit in fits), key=lambda solution: solution.converged)
    return Fit(both, both.classifier(np.vstack([bias, *weights]).T), solution, fits[0].options)


def _scaled(classifier: Classifier, factor: float) -> Classifier:
    errors = None if classifier.standard_errors is None else factor * classifier.standard_errors
    return replace(
        classifier, weights=factor * classifier.weights, bias=factor * classifier.bias, standard_errors=errors
    )
