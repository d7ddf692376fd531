"""Standard units: every feature at weighted mean 0 and variance 1 (divisor n)."""

from dataclasses import dataclass

import numpy as np

from lindisc.errors import InvalidInput
from lindisc.matrix.arrays import Floats, Mask
from lindisc.matrix.matrix import Matrix
from lindisc.matrix.moments import Moments, measure_moments
from lindisc.matrix.rows import Rows

EPSILON = float(np.finfo(np.float64).eps)
SMALLEST_SCALE = 1e-150
"""Below this, squares lose their digits."""
_LARGE_OFFSET = 16
"""In standard deviations. A smaller mean costs under three digits, and is not worth a subtraction in every pass."""
_ARITHMETIC_NOISE = 1e-12
_SWAMPED = 1e11


@dataclass(frozen=True)
class Scaling:
    """Coefficients are (..., 1 + d), bias first. A constant feature is 0 in standard units and gets weight 0."""

    mean: Floats
    scale: Floats
    """The standard deviation, or 1 for a constant feature."""
    varies: Mask

    @staticmethod
    def of(moments: Moments) -> "Scaling":
        mean, scale = moments.mean, np.sqrt(np.maximum(moments.squares, 0) / moments.total)
        _refuse(~np.isfinite(scale), "large")
        _refuse(moments.differs & (scale < SMALLEST_SCALE), "small")
        # Differences in the last bit, as between 0.3 and 0.1 + 0.2, are rounding and not information.
        varies = moments.differs & (scale > EPSILON * np.abs(mean))
        return Scaling(mean, np.where(varies, scale, 1.0), varies)

    @staticmethod
    def identity(width: int) -> "Scaling":
        """Leaves the numbers as they were sent."""
        return Scaling(np.zeros(width), np.ones(width), np.ones(width, dtype=bool))

    @property
    def factor(self) -> Floats:
        """What a centred feature is multiplied by: 1 / scale, or 0 if it is constant."""
        return self.varies / self.scale

    @property
    def shift(self) -> Floats:
        """The means that are large enough to need subtracting, and else 0. It leaves compressed cells as they are."""
        return np.where(self.varies & (np.abs(self.mean) > _LARGE_OFFSET * self.scale), self.mean, 0.0)

    def noise(self, total: float) -> Floats:
        """(d,) the length of a standardised column's errors: of arithmetic, and of the stored values' last bit."""
        return np.asarray(np.sqrt(total) * (_ARITHMETIC_NOISE + 2 * EPSILON * np.abs(self.mean) * self.factor))

    def times(self, x: Matrix, weights: Floats) -> Floats:
        """The standardised x times (d, k) weights, without forming it."""
        weights, shift = weights * self.factor[:, None], self.shift
        return x.shifted(shift).times(weights) - (self.mean - shift) @ weights

    def standardise(self, x: Floats) -> Floats:
        z = x - self.mean
        z *= self.factor
        return z

    def to_caller(self, standard: Floats) -> Floats:
        weights = standard[..., 1:] * self.factor
        bias = standard[..., :1] - (weights @ self.mean)[..., None]
        # Adding zero turns −0.0 into 0.0.
        return np.concatenate([bias, weights], axis=-1) + 0.0

    def to_standard(self, coefficients: Floats) -> Floats:
        weights = coefficients[..., 1:]
        bias = coefficients[..., :1] + (weights @ self.mean)[..., None]
        return np.concatenate([bias, weights * self.scale * self.varies], axis=-1)

    def to_varying(self, coefficients: Floats) -> Floats:
        """`to_standard` without the constant features."""
        return self.to_standard(coefficients)[:, np.append(True, self.varies)]

    def from_varying(self, a: Floats) -> Floats:
        standard = np.zeros((len(a), 1 + len(self.varies)))
        standard[:, np.append(True, self.varies)] = a
        return self.to_caller(standard)


def measure_scaling(rows: Rows) -> Scaling:
    """One pass, in time and memory proportional to the width."""
    return Scaling.of(measure_moments(rows, diagonal=True))


def outliers_hide_rank(rows: Rows, scaling: Scaling) -> bool:
    """Whether far rows so rule several columns that double precision cannot tell if the other rows are collinear."""
    block = next(rows.blocks())
    some = block.x.take(slice(None, None, 1 + len(block) // 32)).to_array()
    steps = np.abs(np.diff(some, axis=0))
    swamped = 2 * (steps > scaling.scale / _SWAMPED).sum(axis=0) < (steps > 0).sum(axis=0)
    return bool((swamped & scaling.varies).sum() > 1)


def _refuse(features: Mask, size: str) -> None:
    if features.any():
        raise InvalidInput(
            "numeric_range",
            f"The values of feature {features.argmax() + 1} are too {size} to square in double precision. "
            "Change its unit.",
        )
