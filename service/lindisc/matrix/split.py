"""A matrix with dense columns, such as numbers, beside compressed ones, such as the levels of categories."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lindisc.matrix.arrays import Floats, Integers, Mask, Reals
from lindisc.matrix.compressed import CompressedMatrix
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.matrix import Matrix


def side_by_side(parts: Sequence[tuple[Matrix, Integers]], width: int, dense: bool) -> Matrix:
    """One matrix from parts with the same rows, each with the positions of its columns. Together they fill `width`.

    With `dense` every cell is held. Otherwise only the dense parts stay dense.
    """
    first, positions = parts[0]
    if len(parts) == 1 and first.stored >= width and (positions == np.arange(width)).all():
        return DenseMatrix(first.to_array()) if dense else first
    if dense or all(isinstance(part, DenseMatrix) for part, _ in parts):
        values = np.empty((first.shape[0], width))
        for part, positions in parts:
            values[:, positions] = part.to_array()
        return DenseMatrix(values)
    arrays = [(part.values, positions) for part, positions in parts if isinstance(part, DenseMatrix)]
    rest = CompressedMatrix.overlaid(
        [
            part.to_compressed().placed(positions, width)
            for part, positions in parts
            if not isinstance(part, DenseMatrix)
        ]
    )
    if not arrays:
        return rest
    values, positions = arrays[0] if len(arrays) == 1 else map(np.hstack, zip(*arrays, strict=True))
    return SplitMatrix(DenseMatrix(values), positions, rest)


@dataclass(frozen=True, slots=True)
class SplitMatrix:
    dense: DenseMatrix
    positions: Integers
    """Of the dense columns."""
    rest: CompressedMatrix
    """Of the whole width, and empty at those positions."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.rest.shape

    @property
    def stored(self) -> int:
        return self.dense.stored + self.rest.stored

    def take(self, rows: slice | Integers | Mask) -> "SplitMatrix":
        return SplitMatrix(self.dense.take(rows), self.positions, self.rest.take(rows))

    def columns(self, chosen: Mask) -> "SplitMatrix":
        kept, places = chosen[self.positions], np.cumsum(chosen) - 1
        return SplitMatrix(self.dense.columns(kept), places[self.positions[kept]], self.rest.columns(chosen))

    def above(self, others: Sequence[Self]) -> "SplitMatrix":
        dense = self.dense.above([each.dense for each in others])
        return SplitMatrix(dense, self.positions, self.rest.above([each.rest for each in others]))

    def times(self, weights: Reals) -> Floats:
        product = self.rest.times(weights)
        product += self.dense.times(weights[self.positions])
        return product

    def times_by_group(self, weights: Reals, widths: Integers) -> Floats:
        return self.to_compressed().times_by_group(weights, widths)

    def transposed_times(self, values: Floats) -> Floats:
        product = self.rest.transposed_times(values)
        product[self.positions] = self.dense.transposed_times(values)
        return product

    def gram(self, weights: Floats | None = None) -> Floats:
        gram = self.rest.gram(weights)
        products = self.transposed_times(self.dense.values if weights is None else self.dense.values * weights[:, None])
        gram[:, self.positions], gram[self.positions] = products, products.T
        return gram

    def squared(self) -> "SplitMatrix":
        return SplitMatrix(self.dense.squared(), self.positions, self.rest.squared())

    def scaled(self, factors: Floats) -> "SplitMatrix":
        return SplitMatrix(self.dense.scaled(factors[self.positions]), self.positions, self.rest.scaled(factors))

    def shifted(self, origin: Floats) -> "SplitMatrix":
        others = origin.copy()
        others[self.positions] = 0
        return replace(self, dense=self.dense.shifted(origin[self.positions]), rest=self.rest.shifted(others))

    def full_columns(self) -> Mask:
        full = self.rest.full_columns()
        full[self.positions] = True
        return full

    def to_array(self) -> Floats:
        array = self.rest.to_array()
        array[:, self.positions] = self.dense.values
        return array

    def to_compressed(self) -> CompressedMatrix:
        return CompressedMatrix.overlaid([self.dense.to_compressed().placed(self.positions, self.shape[1]), self.rest])
