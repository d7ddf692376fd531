"""The penalty on the weights: what the user asks for, and what the encoders say of their features."""

from dataclasses import dataclass

import numpy as np

from lindisc.matrix.arrays import Floats
from lindisc.matrix.scaling import Scaling
from lindisc.solvers.problem import Prior

LOG_LOSS_RIDGE = 0.5
SQUARED_ERROR_RIDGE = 4.0
"""What multiplies ridge·w² beside each loss. Near the boundary the log loss at log odds 2s is ½·(1 − s)²."""


@dataclass(frozen=True)
class Penalty:
    """l2·‖w‖² + l1·‖w‖₁, never on the bias.

    The vectors are (d,) and act on v = w·scale, the weights in standard units.
    """

    l2: float = 0.0
    l1: float = 0.0
    standardize: bool = True
    """Whether the norms are those of v, but for features that keep their own units. If not, they are those of w."""

    def units(self, scaling: Scaling, prior: Prior | None) -> Floats:
        """u, for which the norms are those of u·v."""
        if not self.standardize:
            return 1 / scaling.scale
        return np.ones_like(scaling.scale) if prior is None else np.where(prior.own_units, 1 / scaling.scale, 1.0)

    def quadratic(self, scaling: Scaling, prior: Prior | None, ridge_factor: float) -> Floats:
        """p, for which Σ p·v² is the l2 term plus ridge_factor·Σ ridge·w²."""
        own = self.l2 * self.units(scaling, prior) ** 2
        return own if prior is None else own + ridge_factor * prior.ridge / scaling.scale**2

    def absolute(self, scaling: Scaling, prior: Prior | None) -> Floats:
        """q, for which Σ q·|v| is the l1 term."""
        return self.l1 * self.units(scaling, prior)
