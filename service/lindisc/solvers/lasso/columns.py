"""Minimising a large quadratic model by coordinate descent, one weight at a time, on compressed columns.

The biases are eliminated: each step of a weight moves them to their best values too. That centres every column
without filling it.
"""

import numpy as np

from lindisc.matrix.arrays import Floats, Integers, Mask
from lindisc.matrix.compressed import CompressedMatrix
from lindisc.solvers.duality.operator import CELL_BYTES, Operator, stacked
from lindisc.solvers.lasso.quadratic import QuadraticModel

_MOST_SWEEPS = 200
_ENOUGH = 1e-2
"""Sweeps end when one gains this share of what the first did."""


class Columns:
    """The features as the rows of a matrix: all of them if there is room, and else those that are asked for."""

    def __init__(self, operator: Operator) -> None:
        self._operator = operator
        self._all: CompressedMatrix | None = None

    def holding(self, features: Mask) -> tuple[CompressedMatrix, Integers]:
        """A matrix with these features, and the row of each of the d."""
        rows, budget = self._operator.rows, self._operator.budget
        if self._all is None and (whole := self._operator.whole()) is not None:
            self._all = whole.transposed()
        if self._all is not None:
            return self._all, np.arange(rows.width)
        parts, size = [], 0
        for block in rows.blocks():
            parts.append(block.x.columns(features).to_compressed())
            size += 2 * CELL_BYTES * parts[-1].stored
            budget.require(size, "Holding the features that l1 keeps", "Raise l1, or the limit.")
        joined = stacked(parts)
        parts.clear()
        return joined.transposed(), np.cumsum(features) - 1


def minimise_by_columns(model: QuadraticModel, columns: Columns) -> Floats:
    """(m,) coefficients near the minimum."""
    from lindisc.solvers.compiled import arrays_of
    from lindisc.solvers.lasso.column_kernel import measure_columns, sweep

    count, curvature, coupling = len(model.curvature), *map(np.ascontiguousarray, (model.curvature, model.coupling))
    matrix, places = columns.holding(model.features)
    cells = *arrays_of(matrix), places[model.columns[count:] - 1], model.outputs[count:].copy(), curvature, coupling
    diagonal, with_biases = np.zeros(len(model.start) - count), np.zeros((len(model.start) - count, count))
    measure_columns(*cells, diagonal, with_biases)
    of_biases = np.diag(curvature.sum(axis=1)) - (coupling @ coupling.T if len(coupling) else 0)
    inverse = np.linalg.pinv(of_biases, rcond=1e-12, hermitian=True)
    following = with_biases @ inverse
    diagonal = np.maximum(diagonal - (following * with_biases).sum(axis=1), 1e-12 * diagonal)
    diagonal = np.where(diagonal > 0, diagonal, model.faint_curvature[count:])

    notes = np.column_stack([model.gradient[count:], model.ridge[count:], model.lasso[count:], diagonal])
    bias_steps, v = -inverse @ model.gradient[:count], model.start[count:].copy()
    pulls, shared, first = np.zeros_like(curvature), np.zeros(coupling.shape[1]), None
    for _ in range(_MOST_SWEEPS):
        gain = sweep(*cells, notes, with_biases, following, v, bias_steps, pulls, shared)
        first = first or gain
        if gain <= _ENOUGH * first or model.operator.budget.expired:
            break
    return np.append(model.start[:count] + bias_steps, v)
