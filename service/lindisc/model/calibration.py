"""Probabilities from scores: the softmax of scale × logits + offsets."""

from dataclasses import dataclass

import numpy as np

from lindisc.matrix.arrays import Floats, Integers
from lindisc.matrix.coding import Coding

_FAR = 1e100
"""Logits are cut here, so that their squares and sums stay finite."""
_GLANCE = 1000
"""Rows that show where the scores lie."""
_SCALE_PRIOR, _OFFSET_PRIOR = 0.1, 0.01
"""In samples: next to nothing, yet enough to keep the scale positive and everything finite."""


@dataclass(frozen=True)
class Calibration:
    scale: float = 1.0
    offsets: Floats | None = None
    """(classes,)."""
    curvature: Floats | None = None
    """The evidence behind them, for an update: the Hessian of the log loss in [relative scale, offsets]."""

    def probabilities(self, scores: Floats, coding: Coding) -> Floats:
        """(n, classes)."""
        odds = np.exp(self._logits(scores, coding))
        odds /= odds.sum(axis=0)
        return np.ascontiguousarray(odds.T)

    def log_probabilities(self, scores: Floats, coding: Coding) -> Floats:
        """(n, classes): finite even where the probabilities round to 0."""
        logits = self._logits(scores, coding)
        logits -= np.log(np.exp(logits).sum(axis=0))
        return logits.T

    def _logits(self, scores: Floats, coding: Coding) -> Floats:
        """(classes, n), with each sample's greatest at 0. Sums over classes are quickest in this layout."""
        logits = _gaps(coding.logits(scores), self.scale)
        if self.offsets is not None:
            logits += self.offsets[:, None]
            logits -= logits.max(axis=0)
        return logits


def calibrate(scores: Floats, classes: Integers, weights: Floats, coding: Coding) -> Calibration:
    """The likeliest scale and offsets. They are sought in units in which the scores lie about 1 from 0."""
    # Weights that were normalised to a small total are not little evidence.
    sample = min(1.0, float(weights.max()))
    halves = np.asfortranarray(coding.logits(scores)) / 2
    glance = slice(None, None, 1 + len(weights) // _GLANCE)
    centre = _quantile(halves[glance], weights[glance], 0.5)
    spreads = np.abs(halves - centre).max(axis=1)
    typical = float(_quantile(spreads[glance, None], weights[glance], 0.75)[0])
    typical = typical if typical > 1e-9 * np.abs(centre).max() else float(spreads.max())
    # Scores that differ by no more than their rounding say nothing.
    unit = 1 / typical if typical > max(1e-12 * np.abs(centre).max(), 1e-300) else 0.0
    gaps = _gaps(halves - centre, unit)
    totals = np.bincount(classes, weights, coding.class_count)
    shares = np.log(np.maximum(totals / totals.sum(), 1e-300))
    prior = np.diag(np.append(0, np.full(coding.class_count, _OFFSET_PRIOR * sample)))
    start = 1 / max(float(np.sqrt((gaps * gaps).max(axis=0) @ weights / weights.sum())), 1.0)
    found, hessian = _minimise(gaps, classes, weights, np.append(start, shares), prior, _SCALE_PRIOR * sample)
    shift = found[0] * (unit * centre)
    # From the coordinates of `curvature` to those of the search.
    change = np.eye(len(found))
    change[:, 0] = np.append(found[0], shift)
    return _calibration(found[0] * unit / 2 or 1.0, found[1:] - shift, change.T @ hessian @ change, coding)


def _quantile(values: Floats, weights: Floats, share: float) -> Floats:
    """Of each column."""
    order, columns = values.argsort(axis=0), np.arange(values.shape[1])
    below = weights[order].cumsum(axis=0)
    found: Floats = values[order[(below >= share * below[-1]).argmax(axis=0), columns], columns]
    return found


def recalibrate(scores: Floats, classes: Integers, weights: Floats, coding: Coding, old: Calibration) -> Calibration:
    """The likeliest scale and offsets for these scores together with those that `old` has seen."""
    assert old.curvature is not None
    start = np.append(1, np.zeros(coding.class_count) if old.offsets is None else old.offsets)
    barrier = _SCALE_PRIOR * min(1.0, float(weights.max()))
    found, hessian = _minimise(_gaps(coding.logits(scores), old.scale), classes, weights, start, old.curvature, barrier)
    hessian[0] *= found[0]
    hessian[:, 0] *= found[0]
    return _calibration(old.scale * found[0], found[1:], hessian, coding)


def _calibration(scale: float, offsets: Floats, curvature: Floats, coding: Coding) -> Calibration:
    # Only their differences matter. Of two classes, the positive one's is then that of the sigmoid.
    offsets = offsets - (offsets[1 - coding.positive] if coding.class_count == 2 else offsets.mean())
    return Calibration(float(np.clip(scale, 1e-300, 1e300)), offsets, curvature)


def _minimise(
    gaps: Floats, classes: Integers, weights: Floats, start: Floats, prior: Floats, barrier: float
) -> tuple[Floats, Floats]:
    """Newton's method on log loss(r·gaps + b) + barrier·(r − log r) + ½·δᵀ·prior·δ, where δ = [r, b] − start.

    It gives [r, b], and the Hessian without the barrier.
    """
    size = float(weights.max())
    weights, prior, barrier = weights / size, prior / size, barrier / size
    own = np.append(gaps[classes, np.arange(len(classes))] @ weights, np.bincount(classes, weights, len(gaps)))

    def measured(point: Floats) -> tuple[float, Floats]:
        odds = point[0] * gaps + point[1:, None] - point[1:].max()
        np.exp(np.maximum(odds, -600, out=odds), out=odds)
        totals, move = odds.sum(axis=0), point - start
        loss = (np.log(totals) + point[1:].max()) @ weights - own @ point
        return float(loss + barrier * (point[0] - np.log(point[0])) + move @ prior @ move / 2), odds / totals

    point, (value, p) = start, measured(start)
    for _ in range(200):
        mean = np.einsum("kn,kn->n", p, gaps)
        spread, weighted = gaps - mean, p * weights
        hessian = np.empty_like(prior)
        hessian[1:, 1:] = np.diag(weighted.sum(axis=1)) - weighted @ p.T
        hessian[0, 1:] = hessian[1:, 0] = np.einsum("kn,kn->k", weighted, spread)
        hessian[0, 0] = np.vdot(weighted * spread, spread)
        hessian += prior
        gradient = np.append(mean @ weights, weighted.sum(axis=1)) - own + prior @ (point - start)
        gradient[0] += barrier * (1 - 1 / point[0])
        added = np.append(barrier / point[0] ** 2, 1e-12 * hessian.diagonal()[1:] + 1e-100)
        step = np.linalg.solve(hessian + np.diag(added), -gradient)
        gain = -float(gradient @ step)
        if not gain > 1e-7 * abs(value):
            # So near the minimum, the last step needs no look.
            point = point + step if gain > 0 and abs(step[0]) < 0.01 * point[0] else point
            break
        for _ in range(60):
            if point[0] + step[0] > 0 and (trial := measured(point + step))[0] < value:
                point, (value, p) = point + step, trial
                break
            step /= 2
        else:
            break
    return point, hessian * size


def _gaps(logits: Floats, scale: float) -> Floats:
    """(classes, n): scale × (logit − the sample's greatest)."""
    gaps = np.array(logits.T, order="C")
    with np.errstate(over="ignore"):
        gaps -= gaps.max(axis=0)
        gaps *= scale
    np.fmax(gaps, -_FAR, out=gaps)
    return gaps
