"""Features centred and scaled in ways that outliers cannot spoil."""

import numpy as np

from lindisc.matrix.arrays import Floats
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.moments import block_moments
from lindisc.matrix.rows import Block
from lindisc.matrix.scaling import Scaling

MEDIAN_ROWS = 4096
SPREADS = 1e-290, 1e308
"""Within these, weights in the caller's units are finite."""
FARTHEST = 1e100
"""Spreads from the centre at which a value is clipped, so that its square is finite."""


def robust_scaling(x: Floats) -> Scaling:
    """Medians, and median distances from them among the values that differ."""
    low, high = x.min(axis=0), x.max(axis=0)
    some = x[:: -(-len(x) // MEDIAN_ROWS)]
    centre = np.sort(some, axis=0)[len(some) // 2]
    distances = np.sort(np.abs(some - centre), axis=0)
    equal = (distances == 0).sum(axis=0)
    spread = np.where(equal < len(some), distances[(equal + len(some) - 1) // 2, np.arange(len(centre))], high - low)
    return Scaling(centre, np.where(low < high, spread.clip(*SPREADS), 1), low < high)


def bounded_scaling(x: Floats, weights: Floats, most: float = 1e3) -> Scaling:
    """Means and standard deviations, kept within a factor `most` of the robust spreads against outliers."""
    robust = robust_scaling(x)
    features = Block(DenseMatrix(scaled_rows(robust, x)[:, 1:]), np.zeros(len(x), np.intp), weights / weights.max())
    moments, mean, scale = block_moments(features, diagonal=True), robust.mean.copy(), robust.scale.copy()
    mean[robust.varies] += scale[robust.varies] * moments.mean.clip(-most, most)
    scale[robust.varies] *= np.sqrt(moments.squares.clip(0) / moments.total).clip(1 / most, most)
    return Scaling(np.nan_to_num(mean), scale.clip(*SPREADS), robust.varies)


def scaled_rows(scaling: Scaling, x: Floats) -> Floats:
    """[1, (x − mean) / scale] for each sample, without the constant features."""
    varies = scaling.varies
    rows = np.ones((len(x), 1 + varies.sum()))
    features = rows[:, 1:]
    # Halves, since the difference of two finite numbers can overflow.
    np.multiply(x if varies.all() else x[:, varies], 0.5, out=features)
    features -= scaling.mean[varies] / 2
    features /= scaling.scale[varies] / 2
    return np.clip(rows, -FARTHEST, FARTHEST, out=rows)


def resolution(scaling: Scaling) -> float:
    """The share of a scale that rounding blurs in the caller's units, as a power of two."""
    offset = np.max(np.abs(scaling.mean) * scaling.factor, initial=1.0)
    return float(2.0 ** np.ceil(np.log2(np.clip(offset * 2.0**-52, 2.0**-30, 2.0**-12))))
