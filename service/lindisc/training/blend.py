"""Choosing, on held-out scores, how a model of text or sparse columns and one of the other columns become log odds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lindisc.matrix.arrays import Floats
from lindisc.matrix.coding import Coding
from lindisc.matrix.rows import Block
from lindisc.model.calibration import Calibration, recalibrate

_SCALE_PRECISION, _OFFSET_PRECISION = 0.5, 1.0
"""The offsets' is multiplied by the classes, since each of many has few held-out rows and a good bias already."""
_MOST_SCORES = 2**18


@dataclass(frozen=True)
class Recipe:
    name: str
    factors: Floats
    """What multiplies the scores of each model, to make them about the size of log odds."""


@dataclass(frozen=True)
class Blend:
    """The log odds are Σ factor·(a model's scores) + shift."""

    recipe: Recipe
    factors: Floats
    shift: Floats
    log_loss: float | None = None

    def log_odds(self, held_out: Block) -> Floats:
        """`held_out.x` has the scores of one model after another."""
        scores: Floats = _combined(held_out, self.factors) + self.shift
        return scores


def blends(recipes: Sequence[Recipe], held_out: Block, coding: Coding) -> list[Blend]:
    """Each recipe with its likeliest scale and offsets."""
    if (step := len(held_out) * coding.class_count // _MOST_SCORES) > 1:
        held_out = held_out.take(held_out.classes.argsort(kind="stable")[::step])
    weights = np.ones(len(held_out)) if held_out.weights is None else held_out.weights / held_out.weights.mean()
    count, found = coding.class_count, []
    prior = Calibration(curvature=np.diag([_SCALE_PRECISION, *[_OFFSET_PRECISION * count / 2] * count]))
    for recipe in recipes:
        scores = _combined(held_out, recipe.factors)
        fitted = recalibrate(scores, held_out.classes, weights, coding, prior)
        own = fitted.log_probabilities(scores, coding)[np.arange(len(scores)), held_out.classes]
        assert fitted.offsets is not None
        shift = fitted.offsets[[coding.positive]] if count == 2 else fitted.offsets
        found.append(Blend(recipe, fitted.scale * recipe.factors, shift, -float(np.average(own, weights=weights))))
    return found


def best_of(found: Sequence[Blend]) -> Blend:
    return min(found, key=lambda blend: blend.log_loss or 0)


def unseen_log_odds(recipes: Sequence[Recipe], held_out: Block, coding: Coding) -> Floats:
    """Each half of the rows is scored by the blend that the other half chose, so no choice has seen its rows."""
    first = np.zeros(len(held_out), bool)
    first[held_out.classes.argsort(kind="stable")[::2]] = True
    scores = np.empty((len(held_out), coding.discriminants))
    for half in (first, ~first):
        others = held_out.take(~half)
        chosen = best_of(blends(recipes, others, coding)) if len(others) else unfitted(recipes, coding)
        scores[half] = chosen.log_odds(held_out.take(half))
    return scores


def unfitted(recipes: Sequence[Recipe], coding: Coding) -> Blend:
    """For want of held-out rows."""
    return Blend(recipes[0], recipes[0].factors, np.zeros(coding.discriminants))


def _combined(held_out: Block, factors: Floats) -> Floats:
    by_model = np.split(held_out.x.to_array(), len(factors), axis=1)
    return np.sum([factor * scores for factor, scores in zip(factors, by_model, strict=True) if factor], axis=0)  # type: ignore[no-any-return]
