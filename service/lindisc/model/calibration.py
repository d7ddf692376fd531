"""Probabilities from scores: a softmax with one positive scale, so the likeliest class is always the label."""

import math
from typing import NamedTuple

import numpy as np

from lindisc.matrix.arrays import Floats, Integers
from lindisc.matrix.coding import Coding

_FAR = 1e100
"""Gaps are cut here, so that their squares and sums stay finite."""
_FIRST_CURVATURE = 0.1
"""What the first guess at a scale is worth: less than one sample, yet enough to keep the scale finite."""


class Scale(NamedTuple):
    value: float
    curvature: float
    """Of the log loss in log(value): how much evidence stands behind the value. 0 if there is none."""


def probabilities(scores: Floats, coding: Coding, scale: float) -> Floats:
    """(n, classes): the softmax of scale × logits."""
    odds = np.exp(_gaps(scores, coding, scale))
    odds /= odds.sum(axis=0)
    return _label_first(odds.T, scores, coding)


def log_probabilities(scores: Floats, coding: Coding, scale: float) -> Floats:
    """(n, classes): the logarithms of `probabilities`, finite even where those round to 0."""
    gaps = _gaps(scores, coding, scale)
    gaps -= np.log(np.exp(gaps).sum(axis=0))
    return _label_first(gaps.T, scores, coding)


def fit_scale(
    scores: Floats, classes: Integers, weights: Floats | None, coding: Coding, prior: Scale | None = None
) -> Scale:
    """The scale of greatest likelihood, given what `prior` has seen.

    With r = scale / prior.value, it minimises log loss + prior.curvature·(r − log r). The second term has the
    prior's minimum and curvature, and keeps the scale positive and finite.
    """
    weights = np.ones(len(scores)) if weights is None else weights
    if prior is None or prior.curvature == 0:
        prior = _first_guess(scores, weights, coding)
        if prior.curvature == 0:
            return prior
    gaps = _gaps(scores, coding, prior.value)
    observed = float(gaps[classes, np.arange(len(classes))] @ weights)
    ratio, low, high = 1.0, 1 / _FAR, _FAR
    for _ in range(200):
        odds = np.exp(gaps * ratio)
        total = odds.sum(axis=0)
        odds *= gaps
        mean = odds.sum(axis=0) / total
        variance = np.einsum("kn,kn->n", odds, gaps) / total - mean * mean
        slope = ratio * (float(mean @ weights) - observed) + prior.curvature * (ratio - 1)
        curvature = ratio * ratio * max(float(variance @ weights), 0.0) + prior.curvature
        low, high = (ratio, high) if slope < 0 else (low, ratio)
        step = slope / curvature
        if abs(step) < 1e-6:
            ratio *= 1 - step
            break
        ratio *= 1 - step if step < 0 else 1 / (1 + step)
        if not low < ratio < high:
            ratio = math.sqrt(low * high)
    return Scale(min(max(prior.value * ratio, 1e-300), 1e300), min(curvature, 1e300))


def _first_guess(scores: Floats, weights: Floats, coding: Coding) -> Scale:
    """The scale that makes a typical gap 1. Averaging square roots keeps a few far samples from setting it."""
    largest = float(np.abs(scores).max(initial=0))
    if largest < 1e-300:
        return Scale(1.0, 0.0)
    spreads = -_gaps(scores, coding, 1 / largest).min(axis=0)
    typical = float(np.sqrt(spreads) @ weights / weights.sum()) ** 2 * largest
    if not typical > 1e-300:
        return Scale(1.0, 0.0)
    # Weights that were normalised to a small total are not little evidence.
    return Scale(max(1 / typical, 1e-300), _FIRST_CURVATURE * min(1.0, float(weights.max())))


def _gaps(scores: Floats, coding: Coding, scale: float) -> Floats:
    """(classes, n): scale × (logit − the sample's greatest). Sums over classes are quickest in this layout."""
    gaps = np.array(coding.logits(scores).T, order="C")
    with np.errstate(over="ignore"):
        gaps -= gaps.max(axis=0)
        gaps *= scale
    np.maximum(gaps, -_FAR, out=gaps)
    return gaps


def _label_first(values: Floats, scores: Floats, coding: Coding) -> Floats:
    """Rounding can tie the label with an earlier class. One unit in the last place settles it."""
    values = np.ascontiguousarray(values)
    labels = coding.decide(scores)
    (tied,) = (values.argmax(axis=1) != labels).nonzero()
    if len(tied):
        values[tied, labels[tied]] = np.nextafter(values[tied].max(axis=1), np.inf)
    return values
