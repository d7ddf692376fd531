"""A matrix that holds only the cells that are not 0, row by row (CSR)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from lindisc.matrix.arrays import Floats, Integers, Mask, Reals

if TYPE_CHECKING:
    from scipy.sparse import csr_array

LIGHT_PRODUCTS = 2**18
"""Up to this many, `times` does without SciPy, so that light scoring never loads it."""


@dataclass(frozen=True)
class CompressedMatrix:
    indptr: Integers
    """(n + 1,) from 0: row i holds the cells from `indptr[i]` up to `indptr[i + 1]`."""
    indices: Integers
    """Each cell's column. Within a row they are distinct, in any order."""
    values: Reals
    width: int

    @staticmethod
    def of_counts(counts: Integers, indices: Integers, values: Reals, width: int) -> "CompressedMatrix":
        """From the number of cells in each row."""
        return CompressedMatrix(np.append(0, np.cumsum(counts)), indices, values, width)

    @staticmethod
    def overlaid(parts: Sequence["CompressedMatrix"]) -> "CompressedMatrix":
        """The sum of matrices of one shape that use different columns."""
        if len(parts) == 1:
            return parts[0]
        indptr = np.array([part.indptr for part in parts], np.int64).sum(axis=0)
        indices, values, starts = np.empty(indptr[-1], np.int32), np.empty(indptr[-1]), indptr[:-1]
        for part in parts:
            places = runs(starts, part.counts)
            indices[places], values[places], starts = part.indices, part.values, starts + part.counts
        return CompressedMatrix(indptr, indices, values, parts[0].width)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.indptr) - 1, self.width

    @property
    def stored(self) -> int:
        return len(self.values)

    @property
    def counts(self) -> Integers:
        """(n,) the cells in each row."""
        return self.indptr[1:] - self.indptr[:-1]

    def row_of(self, cell: int) -> int:
        return int(self.indptr.searchsorted(cell, side="right")) - 1

    def take(self, rows: slice | Integers | Mask) -> "CompressedMatrix":
        starts, counts = self.indptr[:-1][rows], self.indptr[1:][rows] - self.indptr[:-1][rows]
        consecutive = isinstance(rows, slice) and rows.step in (None, 1) and len(starts)
        cells = slice(starts[0], starts[-1] + counts[-1]) if consecutive else runs(starts, counts)
        return self.of_counts(counts, self.indices[cells], self.values[cells], self.width)

    def columns(self, chosen: Mask) -> "CompressedMatrix":
        return self.keeping(chosen[self.indices]).placed(np.cumsum(chosen, dtype=np.int32) - 1, int(chosen.sum()))

    def keeping(self, cells: Mask) -> "CompressedMatrix":
        """Without the other stored cells."""
        kept = np.flatnonzero(cells)
        return CompressedMatrix(kept.searchsorted(self.indptr), self.indices[kept], self.values[kept], self.width)

    def transposed(self) -> "CompressedMatrix":
        columns = self._scipy.tocsc()
        return CompressedMatrix(columns.indptr, columns.indices, columns.data, self.shape[0])

    def placed(self, positions: Integers, width: int) -> "CompressedMatrix":
        """Column j becomes column `positions[j]` of `width`."""
        return replace(self, indices=positions[self.indices], width=width)

    def above(self, others: Sequence[Self]) -> "CompressedMatrix":
        parts = [(each.counts, each.indices, each.values) for each in (self, *others)]
        counts, indices, values = map(np.concatenate, zip(*parts, strict=True))
        return self.of_counts(counts, indices, values, self.width)

    def times(self, weights: Reals) -> Floats:
        if len(self.indptr) == 2:
            chosen = weights.take(self.indices, axis=0).astype(np.float64, copy=False)
            return np.asarray(np.dot(self.values[None].astype(np.float64, copy=False), chosen))
        if "_scipy" not in vars(self) and self.stored * weights.shape[1] <= LIGHT_PRODUCTS:
            products = np.multiply(weights[self.indices], self.values[:, None], dtype=np.float64)
            sums, filled = np.zeros((self.shape[0], weights.shape[1])), self.counts > 0
            sums[filled] = np.add.reduceat(products, self.indptr[:-1][filled])
            return sums
        if self.stored < self.width and not (weights.dtype == np.float64 and weights.flags.c_contiguous):
            # SciPy would first copy all the weights.
            return replace(self, indices=np.arange(self.stored), width=self.stored).times(weights[self.indices])
        return np.asarray(self._scipy @ weights)

    def times_by_group(self, weights: Reals, widths: Integers) -> Floats:
        count, groups = self.shape[0], len(widths)
        if groups == 1:
            return self.times(weights)[:, :, None]
        # The cells of each row and group become a row of their own.
        rows = np.arange(0, count * groups, groups).repeat(self.counts) + widths.cumsum().searchsorted(
            self.indices, "right"
        )
        order = rows.argsort(kind="stable")
        apart = self.of_counts(
            np.bincount(rows, minlength=count * groups), self.indices[order], self.values[order], self.width
        )
        return apart.times(weights).reshape(count, groups, weights.shape[1]).transpose(0, 2, 1)

    def transposed_times(self, values: Floats) -> Floats:
        return np.asarray(self._scipy.T @ values)

    def gram(self, weights: Floats | None = None) -> Floats:
        weighted = self if weights is None else replace(self, values=self.values * weights.repeat(self.counts))
        return np.asarray((self._scipy.T.tocsr() @ weighted._scipy).toarray())

    def squared(self) -> "CompressedMatrix":
        return replace(self, values=np.square(self.values, dtype=np.float64))

    def scaled(self, factors: Floats) -> "CompressedMatrix":
        return replace(self, values=self.values * factors[self.indices])

    def shifted(self, origin: Floats) -> "CompressedMatrix":
        moved, count = origin != 0, self.shape[0]
        if not moved.any():
            return self
        cells, positions = self.columns(moved).to_array() - origin[moved], np.flatnonzero(moved)
        full = CompressedMatrix(np.arange(count + 1) * len(positions), np.tile(positions, count), cells.ravel(), 0)
        return self.overlaid([self.columns(~moved).placed(np.flatnonzero(~moved), self.width), full])

    def full_columns(self) -> Mask:
        # A few rows mostly show that there is none.
        some = self.take(slice(None, None, 1 + self.shape[0] // 200))
        if np.unique(some.indices, return_counts=True)[1].max(initial=0) < some.shape[0]:
            return np.zeros(self.width, bool)
        full: Mask = np.bincount(self.indices, minlength=self.width) == self.shape[0]
        return full

    def to_array(self) -> Floats:
        array = np.zeros(self.shape)
        array[np.arange(len(array)).repeat(self.counts), self.indices] = self.values
        return array

    def to_compressed(self) -> "CompressedMatrix":
        return self

    @cached_property
    def _scipy(self) -> "csr_array":
        from scipy.sparse import csr_array

        # With indices of one type, SciPy copies neither array. Its constructor would copy a view of a larger one.
        array: Any = csr_array(self.shape)
        array.indptr = self.indptr.astype(self.indices.dtype) if self.indices.dtype == np.int32 else self.indptr
        array.indices, array.data = self.indices, self.values.astype(np.float64, copy=False)
        return cast("csr_array", array)


def runs(starts: Integers, counts: Integers) -> Integers:
    """The numbers from each start on, `counts` of them, one run after another."""
    numbers: Integers = (starts + counts - counts.cumsum()).repeat(counts)
    numbers += np.arange(len(numbers))
    return numbers
