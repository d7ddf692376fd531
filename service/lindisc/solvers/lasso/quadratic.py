"""The problem that one proximal Newton step solves."""

from dataclasses import dataclass

import numpy as np

from lindisc.matrix.arrays import Floats, Integers, Mask
from lindisc.solvers.duality.gap import Objective
from lindisc.solvers.duality.operator import Operator
from lindisc.solvers.losses import Terms


@dataclass(frozen=True)
class QuadraticModel:
    """gradient·Δ + ½·ΔᵀHΔ + Σ ridge·v² + Σ lasso·|v|, where Δ = v − start, over m coefficients v, the biases first.

    A row's Hessian in its k scores is diag(curvature) − coupling·couplingᵀ.
    """

    operator: Operator
    outputs: Integers
    columns: Integers
    """With `outputs`, the place of each coefficient in a. They are in ascending order."""
    start: Floats
    gradient: Floats
    ridge: Floats
    lasso: Floats
    curvature: Floats
    """(k, n)."""
    coupling: Floats
    """(k, n) for a softmax, and otherwise (0, n)."""

    @staticmethod
    def of(objective: Objective, terms: Terms, a: Floats, gradient: Floats, chosen: Mask) -> "QuadraticModel":
        targets = objective.operator.targets
        columns, outputs = chosen.T.nonzero()
        if terms.probabilities is None:
            curvature, coupling = terms.curvature(), np.empty((0, len(targets)))
        else:
            coupling = targets.rooted(terms.probabilities.T).T
            curvature = targets.rooted(coupling.T).T
        ridge, lasso = (each[columns - 1] * (columns > 0) for each in (objective.ridge, objective.lasso))
        places = outputs, columns
        return QuadraticModel(
            objective.operator, *places, a[places], gradient[places], ridge, lasso, curvature, coupling
        )

    @property
    def features(self) -> Mask:
        """(d,) those that have a coefficient here."""
        features = np.zeros(1 + self.operator.rows.width, bool)
        features[self.columns] = True
        return features[1:]

    @property
    def faint_curvature(self) -> Floats:
        """(m,) stands in where no row curvature the loss along a coefficient."""
        operator = self.operator
        total = len(operator.targets) if operator.targets.weights is None else operator.targets.weights.sum()
        return 1e-12 * total * np.where(self.columns > 0, operator.scaling.scale[self.columns - 1] ** 2, 1)

    def penalty(self, v: Floats) -> float:
        return float(self.ridge @ v**2 + self.lasso @ np.abs(v))
