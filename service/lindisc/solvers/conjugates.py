"""The convex conjugates ℓ* of the losses, for solvers that work in the dual or prove their result there.

`value` is −Σ ℓ*(θ) over a block, where θ, of shape (outputs, n), stands for the loss's derivatives in the scores.
"""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from lindisc.matrix.arrays import Floats
from lindisc.matrix.rows import Block

_TINY = 1e-250


@dataclass(frozen=True)
class Quadratic:
    """α·b − softness·α² / (2·weight), for a multiplier α = −sign·θ from lower·weight to upper·weight."""

    softness: float
    lower: float = 0.0
    upper: float = math.inf
    entropic: ClassVar[bool] = False

    def value(self, multipliers: Floats, block: Block) -> float:
        shares = multipliers if block.weights is None else multipliers / block.weights
        margins = 1.0 if block.margins is None else block.margins
        return float(np.vdot(multipliers, margins - self.softness / 2 * shares))

    def slope(self, multipliers: Floats, weights: Floats, margins: Floats) -> Floats:
        return margins - self.softness * multipliers / weights


@dataclass(frozen=True)
class Entropy:
    """Of the probabilities that give α / weight to each wrong class, and the rest to the right one."""

    softness: ClassVar[float] = 0.0
    lower: ClassVar[float] = 0.0
    upper: ClassVar[float] = 1.0
    entropic: ClassVar[bool] = True

    def value(self, multipliers: Floats, block: Block) -> float:
        wrong = multipliers if block.weights is None else multipliers / block.weights
        rivals = np.minimum(wrong.sum(axis=0), 1 - 1e-16)
        entropy = -(wrong * np.log(np.maximum(wrong, _TINY))).sum(axis=0) - (1 - rivals) * np.log1p(-rivals)
        return float(block.total(entropy))

    def slope(self, multipliers: Floats, weights: Floats, margins: Floats) -> Floats:
        return np.log(np.maximum(weights - multipliers, _TINY)) - np.log(np.maximum(multipliers, _TINY))


Conjugate = Quadratic | Entropy
