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
from lindisc.errors import Notice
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
from lindisc.training.overlap import Overlap
from lindisc.training.select import balanced, not_validated, select, validation_folds
from lindisc.training.training_set import Fold, TrainingSet
from lindisc.training.validate import Stage, fold_notices, no_folds, share_of, timed_folds

_LOG_ODDS_PER_MARGIN = 4.0
_TOLERANCE, _FOLD_TOLERANCE = 3e-5, 2e-4
"""For each discriminant, since the sweeps of many cost more."""
_HELD_OUT = 0.5
"""Of the rows that `select` validates on. With a vocabulary to fit, each fold costs nearly as much as the model."""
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
    unweighted = replace(samples, plan=replace(samples.plan, options=neutral), always_compressed=True)
    models, plan = Models(unweighted, neutral), unweighted.plan
    recipes = models.recipes()
    # A fit holds its rows, and its solver a copy of them.
    threads = plan.threads if 2 * (plan.threads + 1) * unweighted.size <= plan.spare_memory else 1
    with Overlap(threads) as overlap:
        # With nothing to choose, the last fit need not wait for the folds.
        early = len(recipes) == 1 < threads and overlap.start(partial(models.fitted, unweighted), budget)
        held_out, notices = _in_folds(models, unweighted, overlap, share_of(budget, 2), stage)
        tried = blends(recipes, held_out, plan.coding) if held_out else [unfitted(recipes, plan.coding)]
        chosen = best_of(tried)
        unseen = unseen_log_odds(recipes, held_out, plan.coding) if held_out else None
        stage("fitting")
        fitted = _blended(unweighted, early() if early else models.fitted(unweighted, budget, chosen.factors), chosen)
    classifier = balanced(samples, fitted.classifier)
    if held_out and unseen is not None:
        scores = unseen + (classifier.bias - fitted.classifier.bias)
        measures = Measures.of(classifier, scores, held_out.classes, held_out.weights)
        fitted = replace(fitted, validation=measures.evaluation(classifier, notices))
    else:
        fitted = not_validated(fitted)
    terms = len(samples.encoding.terms)
    trials = [
        Trial(name=each.recipe.name, terms=terms, log_loss=each.log_loss, chosen=each is chosen) for each in tried
    ]
    return replace(fitted, classifier=classifier, options=options, selection=trials)


def _in_folds(
    models: "Models", samples: TrainingSet, overlap: Overlap, budget: Budget, stage: Stage
) -> tuple[Block | None, list[Notice]]:
    """The held-out scores of every model, if there is a fold."""
    (count, most), started = validation_folds(samples, samples.plan.options, _HELD_OUT), []
    for fold, share in timed_folds(samples, count, budget, most):
        stage(f"fold {fold.index + 1} of {most}")
        started.append(overlap.start(partial(models.held_out_scores, fold), share))
    if not started:
        if samples.plan.options.cv:
            raise no_folds("cv")
        return None, []
    parts, converged = zip(*(result() for result in started), strict=True)
    return join(parts), fold_notices(len(parts), most, converged.count(False), budget)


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
        self._count = len(self._shrinkages) + self._has_others

    def recipes(self) -> list[Recipe]:
        """A model is left out of none if the request names one of its terms."""
        units = np.eye(self._count)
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

    def fitted(
        self, samples: TrainingSet, budget: Budget, factors: Floats | None = None, tolerance: float = _TOLERANCE
    ) -> list[Fit]:
        """All of them, or those whose factor is not 0."""
        factors = np.ones(self._count) if factors is None else factors
        wanted = [each for each, factor in zip(self._shrinkages, factors, strict=False) if factor]
        with_others, fits = self._has_others and bool(factors[-1]), []
        if wanted:
            wide = _part(samples, listed=False) if self._has_others else samples
            operator = Operator.of(wide.problem(budget))
            for index, shrinkage in enumerate(wanted):
                timed = replace(operator, budget=share_of(operator.budget, len(wanted) - index + with_others))
                solution = _solved(wide, timed, shrinkage, tolerance)
                fits.append(Fit(wide, wide.classifier(solution.coefficients), solution, self._options))
        if with_others:
            fits.append(select(_part(samples, listed=True), self._options, budget, lambda stage: None))
        return fits

    def held_out_scores(self, fold: Fold, budget: Budget) -> tuple[Block, bool]:
        """Of one model after another, in place of features; and whether all converged."""
        fits, blocks = self.fitted(fold.training, budget, tolerance=_FOLD_TOLERANCE), []
        for fit in fits:
            rows = fit.samples.rows_of(fold.held_out, fold.counts)
            blocks.append(join(rows.summarise(partial(_scored, fit.classifier))))
        scores = DenseMatrix(np.hstack([block.x.to_array() for block in blocks]))
        return replace(blocks[0], x=scores), all(fit.solution.converged for fit in fits)


def _is_listed(term: Term) -> bool:
    return ENCODERS[term["type"]].listed


def _part(samples: TrainingSet, listed: bool) -> TrainingSet:
    asked, fitted = (
        [term for term in terms if _is_listed(term) == listed]
        for terms in (samples.plan.columns.terms, samples.encoding.terms)
    )
    part = samples.with_terms(fitted, always_compressed=not listed)
    return replace(part, plan=replace(part.plan, columns=replace(part.plan.columns, terms=asked)))


def _solved(samples: TrainingSet, operator: Operator, shrinkage: Shrinkage, tolerance: float) -> Solution:
    scaling = operator.scaling
    variances = scaling.scale**2
    units = variances if shrinkage.standardize else np.ones_like(variances)
    length = float((variances / units) @ scaling.varies) or 1.0
    ridge = 2 * shrinkage.strength * length * samples.class_totals.sum() / samples.count * units
    coding, seed = samples.plan.coding, samples.plan.options.seed
    return finite(fit_roughly(operator, coding, ridge, tolerance * min(coding.discriminants, 100), seed))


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
