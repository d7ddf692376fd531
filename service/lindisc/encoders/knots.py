"""Knots along a number, and the hat features that share each cell out between the two knots around it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from lindisc.matrix.arrays import Floats, Integers
from lindisc.matrix.compressed import CompressedMatrix
from lindisc.solvers.additive.axis import Axis

_MOST_BINS = 4096
_FEW_ROWS = 16
"""Up to this many, one search through all columns' knots is quicker than a search for each column."""


@dataclass(frozen=True)
class Distribution:
    """A column's numbers in a bounded number of bins, which are the same however the rows are cut into pieces.

    Numbers share a bin when they differ only in their last `blur` bits, and `blur` is the least that will do.
    """

    lows: Floats
    """The least number in each bin, in rising order."""
    means: Floats
    totals: Floats
    """The weight in each bin."""
    maximum: float
    missing: float
    """The weight of the missing cells."""
    blur: int = 0

    @staticmethod
    def of(x: Floats, weights: Floats | None) -> "Distribution":
        if weights is None:
            x, weights = np.sort(x), np.ones(len(x))
        else:
            order = x.argsort()
            x, weights = x[order], weights[order]
        known = int(x.searchsorted(np.nan))
        x = x[:known] + 0.0  # -0.0 has other bits than 0.0.
        return _binned(x, x, weights[:known], x.max(initial=-np.inf), weights[known:].sum(), 0)

    def __add__(self, other: "Distribution") -> "Distribution":
        bins = np.hstack([(each.lows, each.means, each.totals) for each in (self, other)])
        lows, means, totals = bins[:, bins[0].argsort()]
        maximum, blur = max(self.maximum, other.maximum), max(self.blur, other.blur)
        return _binned(lows, means, totals, maximum, self.missing + other.missing, blur)

    @property
    def total(self) -> float:
        return float(self.totals.sum()) + self.missing

    def knots(self, most: int) -> Floats:
        """Every number, if there are at most `most`. Else quantiles from the least to the greatest."""
        if len(self.lows) <= most:
            return self.lows if len(self.lows) else np.zeros(1)
        # A number that fills much of the column, as 0 often does, needs only one knot.
        totals = np.minimum(self.totals, self.totals.sum() / most)
        ranks = np.minimum(totals, totals.sum() / most).cumsum()
        inner = ranks.searchsorted(np.arange(1, most - 1) * (ranks[-1] * (1 - 1e-9) / (most - 1)))
        return np.unique(np.concatenate([self.lows[:1], self.lows[inner], [self.maximum]]))

    def shares(self, knots: Floats, period: float | None = None) -> Floats:
        """The mean of each knot's hat feature."""
        places, parts = hats(self.means, knots, period)
        return np.bincount(places.ravel(), (parts * self.totals[:, None]).ravel(), len(knots)) / self.total


def _binned(lows: Floats, means: Floats, totals: Floats, maximum: float, missing: float, blur: int) -> Distribution:
    bits = lows.view(np.uint64)
    changes = bits[1:] ^ bits[:-1]
    if len(changes) >= _MOST_BINS:
        blur = max(blur, int(np.partition(changes, -_MOST_BINS)[-_MOST_BINS]).bit_length())
    firsts = np.flatnonzero(np.append(len(lows) > 0, changes >> np.uint64(blur)))
    sums, origins = np.add.reduceat(totals, firsts), lows[firsts]
    above = np.add.reduceat((means - origins.repeat(np.diff(firsts, append=len(lows)))) * totals, firsts)
    return Distribution(origins, origins + above / sums, sums, float(maximum), float(missing), blur)


def hats(x: Floats, knots: Floats, period: float | None = None) -> tuple[Integers, Floats]:
    """(n, 2) each: the knots around each number, and its share in them. A missing number has no share in any."""
    features, values = Hats([Axis(np.zeros(len(knots)), knots, period)]).of(x[:, None], not np.isnan(x).any())
    return features[:, 0], values[:, 0]


class Hats:
    """The features of several axes, to place a whole row at once.

    An axis of K knots has K + 1 stretches: before the first knot, and from each on. The outer two are flat, unless it
    comes round; its numbers then lie between 0, which is its first knot, and its period. Levels are placed by index.
    """

    def __init__(self, axes: Sequence[Axis], starts: Iterable[int] | None = None) -> None:
        """`starts` are the axes' first features. By default each counts from 0."""
        self._knots = [
            np.arange(len(axis.levels or axis), dtype=float) if axis.knots is None else axis.knots for axis in axes
        ]
        counts = np.array([len(knots) for knots in self._knots])
        self._has_rest = np.array(list(map(len, axes))) > counts
        self._firsts = (counts + 2).cumsum() - (counts + 2)
        self._missing = self._firsts + counts + 1
        """Each axis has one more stretch, for missing cells."""
        stretches = map(_stretches, axes, self._knots, repeat(0) if starts is None else starts)
        features, self._origins, self._lengths, edges = map(np.concatenate, zip(*stretches, strict=True))
        self._features = features.astype(np.int32)
        # Complex numbers are ordered by their real part first, which here is the axis.
        self._indices = np.arange(len(axes), dtype=np.complex128)
        self._keys = self._indices.repeat(counts + 2)[1:]
        self._keys.imag = edges[1:]

    def of(self, x: Floats, complete: bool) -> tuple[Integers, Floats]:
        """(n, axes, 2) each: the features around each number, and their values. Unless `complete`, x may hold NaN."""
        if not complete:
            absent = np.isnan(x)
            x = np.where(absent, 0, x)
        if len(x) <= _FEW_ROWS:
            found = self._keys.searchsorted(x * 1j + self._indices, "right")
        else:
            found = np.empty(x.shape, np.intp)
            for index, knots in enumerate(self._knots):
                found[:, index] = knots.searchsorted(x[:, index], "right")
            found += self._firsts
        if not complete:
            found = np.where(absent, self._missing, found)
        values = np.empty((*x.shape, 2))
        values[..., 1] = upper = (x - self._origins.take(found)) / self._lengths.take(found)
        values[..., 0] = 1 - upper if complete else (1 - upper) * (self._has_rest | ~absent)
        return self._features.take(found, axis=0), values


def _stretches(axis: Axis, knots: Floats, start: int) -> tuple[Integers, Floats, Floats, Floats]:
    """For each: its two features, where its slope begins, the slope's length, and its lower edge."""
    count = len(knots)
    lower = np.concatenate([[0], np.arange(count), [min(count, len(axis) - 1)]])
    lengths = np.concatenate([[np.inf], np.diff(knots, append=axis.period or np.inf), [np.inf]])
    edges = np.concatenate([[-np.inf], knots, [np.inf]])
    return start + np.column_stack([lower, (lower + 1) % count]), np.where(lengths < np.inf, edges, 0), lengths, edges


def filled_cells(features: Integers, values: Floats, width: int) -> CompressedMatrix:
    """From (n, ...) features and their values, of which those at 0 are left out."""
    (cells,) = (values != 0).ravel().nonzero()
    indptr = cells.searchsorted(np.arange(0, values.size + 1, values.size // len(values)))
    return CompressedMatrix(indptr, features.take(cells), values.take(cells), width)
