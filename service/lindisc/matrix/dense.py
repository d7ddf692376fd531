"""A matrix that holds every cell."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from lindisc.matrix.arrays import Floats, Integers, Mask, Reals
from lindisc.matrix.compressed import CompressedMatrix


@dataclass(frozen=True, slots=True)
class DenseMatrix:
    """Products use `dot`, which releases the GIL even for a small result."""

    values: Floats
    """(n, d), in row or column order."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape[0], self.values.shape[1]

    @property
    def stored(self) -> int:
        return self.values.size

    def take(self, rows: slice | Integers | Mask) -> "DenseMatrix":
        x = self.values
        if isinstance(rows, slice):
            return DenseMatrix(x[rows])
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        # `take` is quicker than indexing, but first copies an array that is not in row order.
        if x.flags.f_contiguous:
            return DenseMatrix(x.T.take(rows, axis=1).T)
        return DenseMatrix(x.take(rows, axis=0) if x.flags.c_contiguous else x[rows])

    def columns(self, chosen: Mask) -> "DenseMatrix":
        return DenseMatrix(DenseMatrix(self.values.T).take(chosen).values.T)

    def above(self, others: Sequence[Self]) -> "DenseMatrix":
        return DenseMatrix(np.concatenate([each.values for each in (self, *others)]))

    def times(self, weights: Reals) -> Floats:
        return self.values @ weights

    def times_by_group(self, weights: Reals, widths: Integers) -> Floats:
        if len(widths) == 1:
            return self.times(weights)[:, :, None]
        return np.add.reduceat(self.values[:, None, :] * weights.T, widths.cumsum() - widths, axis=2)

    def transposed_times(self, values: Floats) -> Floats:
        product: Floats = values.T.dot(self.values).T
        return product

    def gram(self, weights: Floats | None = None) -> Floats:
        x = self.values if weights is None else self.values * np.sqrt(weights)[:, None]
        gram: Floats = x.T.dot(x)
        return gram

    def squared(self) -> "DenseMatrix":
        return DenseMatrix(self.values * self.values)

    def scaled(self, factors: Floats) -> "DenseMatrix":
        return DenseMatrix(self.values * factors)

    def shifted(self, origin: Floats) -> "DenseMatrix":
        return DenseMatrix(self.values - origin) if origin.any() else self

    def full_columns(self) -> Mask:
        return np.ones(self.shape[1], dtype=bool)

    def to_array(self) -> Floats:
        return self.values

    def to_compressed(self) -> CompressedMatrix:
        held = self.values != 0
        return CompressedMatrix.of_counts(held.sum(axis=1), held.nonzero()[1], self.values[held], self.shape[1])
