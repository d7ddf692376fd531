"""Standard units: every feature at weighted mean 0 and variance 1 (divisor n)."""

from dataclasses import dataclass

import numpy as np

from lindisc.errors import InvalidInput
from lindisc.matrix.arrays import Floats, Mask
from lindisc.matrix.moments import Moments, measure_moments
from lindisc.matrix.rows import Rows

EPSILON = float(np.finfo(np.float64).eps)
SMALLEST_SCALE = 1e-150
"""Below this, squares lose their digits."""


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

    def centring(self) -> "Scaling":
        """The same shift with no change of scale."""
        return Scaling(self.mean, np.ones_like(self.scale), self.varies)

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

    def penalty(self, l2: float, standardize: bool) -> Floats:
        """(d,) the vector p for which the penalty is Σ pⱼ·wⱼ², with w in standard units."""
        return np.full(len(self.scale), l2, dtype=np.float64) if standardize else l2 / self.scale**2


def measure_scaling(rows: Rows) -> Scaling:
    """One pass, in time and memory proportional to the width."""
    return Scaling.of(measure_moments(rows, diagonal=True))


def _refuse(features: Mask, size: str) -> None:
    if features.any():
        raise InvalidInput(
            "numeric_range",
            f"The values of feature {features.argmax() + 1} are too {size} to square in double precision. "
            "Change its unit.",
        )
