"""How far a fit's scores can be trusted, judged on scores of rows that it has not seen."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar

from lindisc.matrix.arrays import Floats
from lindisc.matrix.coding import Coding
from lindisc.matrix.rows import Block
from lindisc.solvers.additive.likelihood import log_loss, log_odds

_LEAST, _MOST = 0.05, 2.5
_PRECISION = 1.0
"""Of the factor's logarithm, about 0."""


@dataclass(frozen=True)
class Sharpness:
    factor: float
    """The best multiple of the scores' distance from those that only know the classes' shares."""
    origin: Floats
    """Those scores."""
    log_loss: float
    """With that factor, per unit of weight."""

    @staticmethod
    def of(held_out: Block, coding: Coding) -> "Sharpness":
        totals = np.bincount(held_out.classes, held_out.weights, coding.class_count).astype(np.float64)
        origin = log_odds(totals, coding)
        distances = held_out.x.to_array() - origin

        def objective(logarithm: float) -> float:
            loss = log_loss(origin + np.exp(logarithm) * distances, held_out, coding).value
            return float(loss) + _PRECISION * logarithm**2 / 2

        best = minimize_scalar(objective, bounds=(np.log(_LEAST), np.log(_MOST)), options={"xatol": 0.01})
        return Sharpness(float(np.exp(best.x)), origin, float((best.fun - _PRECISION * best.x**2 / 2) / totals.sum()))

    def applied(self, weights: Floats) -> Floats:
        """`weights` has the bias first."""
        scaled = self.factor * weights
        scaled[0] += (1 - self.factor) * self.origin
        return scaled
