"""Knots along a number, and the hat features that share each cell out between the two knots around it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lindisc.matrix.arrays import Floats, Integers
from lindisc.matrix.compressed import CompressedMatrix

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
    if period is None:
        lower, upper_share = Knots([knots]).locate(x[:, None])
    else:
        lower, upper_share = Knots([np.append(knots, knots[0] + period)]).locate(
            (x[:, None] - knots[0]) % period + knots[0]
        )
    shares = np.hstack([1 - upper_share, upper_share])
    return (lower + np.arange(2)) % len(knots), np.nan_to_num(shares, copy=False)


class Knots:
    """Those of several columns, to place a whole row at once. Beyond its ends a column is flat."""

    def __init__(self, columns: Sequence[Floats]) -> None:
        self._columns = [np.asarray(knots, np.float64) for knots in columns]
        self.counts = np.array([len(knots) for knots in columns])
        self._firsts = self.counts.cumsum() - self.counts
        self._all = np.concatenate(self._columns)
        self._gaps = np.concatenate([np.diff(knots, append=np.inf) for knots in self._columns])
        self.least, self.greatest = self._all[self._firsts], self._all[self._firsts + self.counts - 1]
        # Complex numbers are ordered by their real part first, which here is the column.
        self._indices = np.arange(len(columns), dtype=np.float64)
        self._keys = (self._indices.repeat(self.counts) + 1j * self._all)[1:]

    def locate(self, x: Floats) -> tuple[Integers, Floats]:
        """(n, columns) each: the last knot at or below a number, and how far it is towards the next, from 0 to 1.

        A missing number is NaN of the way from some knot.
        """
        x = np.minimum(np.maximum(x, self.least), self.greatest)
        if len(x) <= _FEW_ROWS:
            found = self._keys.searchsorted(np.fmax(x, self.least) * 1j + self._indices, "right")
        else:
            found = np.empty(x.shape, np.intp)
            for index, knots in enumerate(self._columns):
                found[:, index] = knots[1:].searchsorted(x[:, index], "right")
            found += self._firsts
        x -= self._all[found]
        x /= self._gaps[found]
        return found - self._firsts, x


def filled_cells(features: Integers, values: Floats, width: int) -> CompressedMatrix:
    """From (n, ...) features and their values, of which those at 0 are left out."""
    filled = values.reshape(len(values), -1) > 0
    cells = np.flatnonzero(filled)
    indptr = cells.searchsorted(np.arange(0, filled.size + 1, filled.shape[1]))
    return CompressedMatrix(indptr, features.take(cells).astype(np.int32), values.take(cells), width)
