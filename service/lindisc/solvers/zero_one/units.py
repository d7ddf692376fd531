"""Features centred and scaled in ways that outliers cannot spoil, and coefficients converted to match."""

from dataclasses import dataclass

import numpy as np

from lindisc.matrix.arrays import Floats, Mask

MEDIAN_ROWS = 4096
SPREADS = 1e-290, 1e308
"""Within these, weights in the caller's units are finite."""
FARTHEST = 1e100
"""Spreads from the centre at which a value is clipped, so that its square is finite."""


@dataclass(frozen=True)
class Units:
    """A centre and a spread for each feature that varies. The others are left out, and so weigh exactly 0."""

    varying: Mask
    origin: Floats
    """The centre of every feature."""
    spread: Floats
    """Of those that vary."""

    @staticmethod
    def robust(x: Floats) -> "Units":
        """Medians, and median distances from them among the values that differ."""
        low, high = x.min(axis=0), x.max(axis=0)
        varying = low < high
        some = x[:: -(-len(x) // MEDIAN_ROWS), varying]
        centre = np.sort(some, axis=0)[len(some) // 2]
        distances = np.sort(np.abs(some - centre), axis=0)
        equal = (distances == 0).sum(axis=0)
        spread = distances[(equal + len(some) - 1) // 2, np.arange(len(centre))]
        spread = np.where(equal < len(some), spread, (high - low)[varying])
        low[varying] = centre
        return Units(varying, low, spread.clip(*SPREADS))

    @staticmethod
    def standard(x: Floats, weights: Floats, most: float = 1e3) -> "Units":
        """Means and standard deviations, kept within a factor `most` of the robust spreads against outliers."""
        robust = Units.robust(x)
        features, shares = robust.rows(x)[:, 1:], weights / weights.max()
        shares /= shares.sum()
        means = shares @ features
        features -= means
        deviations = np.sqrt(shares @ np.square(features, out=features))
        origin = robust.origin.copy()
        origin[robust.varying] += robust.spread * means.clip(-most, most)
        return Units(
            robust.varying, np.nan_to_num(origin), (robust.spread * deviations.clip(1 / most, most)).clip(*SPREADS)
        )

    @property
    def centre(self) -> Floats:
        return self.origin[self.varying]

    def rows(self, x: Floats) -> Floats:
        """[1, (x − centre) / spread] for each sample."""
        rows = np.ones((len(x), 1 + len(self.centre)))
        features = rows[:, 1:]
        # Halves, since the difference of two finite numbers can overflow.
        np.multiply(x if self.varying.all() else x[:, self.varying], 0.5, out=features)
        features -= self.centre / 2
        features /= self.spread / 2
        return np.clip(rows, -FARTHEST, FARTHEST, out=rows)

    def from_caller(self, coefficients: Floats) -> Floats:
        weights = coefficients[:, 1:]
        return np.column_stack([coefficients[:, 0] + weights @ self.origin, weights[:, self.varying] * self.spread])

    def to_caller(self, a: Floats) -> Floats:
        weights = a[:, 1:] / self.spread
        coefficients = np.zeros((len(a), 1 + len(self.varying)))
        coefficients[:, 0] = a[:, 0] - weights @ self.centre
        coefficients[:, 1:][:, self.varying] = weights
        return coefficients

    @property
    def resolution(self) -> float:
        """The share of a spread that rounding blurs in the caller's units, as a power of two."""
        offset = np.max(np.abs(self.centre) / self.spread, initial=1.0)
        return float(2.0 ** np.ceil(np.log2(np.clip(offset * 2.0**-52, 2.0**-30, 2.0**-12))))
