"""What solvers and scoring may ask of a block of features, however it is stored."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol, Self

from lindisc.matrix.arrays import Floats, Integers, Mask, Reals

if TYPE_CHECKING:
    from lindisc.matrix.compressed import CompressedMatrix


class Matrix(Protocol):
    """X, of shape (n, d). It is never written to, and results may share its memory."""

    @property
    def shape(self) -> tuple[int, int]: ...

    @property
    def stored(self) -> int:
        """How many cells are held."""

    def take(self, rows: slice | Integers | Mask) -> "Matrix": ...

    def columns(self, chosen: Mask) -> "Matrix": ...

    def above(self, others: Sequence[Self]) -> "Matrix":
        """These rows, followed by those of matrices that are stored in the same way."""

    def times(self, weights: Reals) -> Floats:
        """X·W, from (d, k) to (n, k), in double precision."""

    def times_by_group(self, weights: Reals, widths: Integers) -> Floats:
        """(n, k, groups): what each run of `widths` consecutive columns adds to X·W."""

    def transposed_times(self, values: Floats) -> Floats:
        """Xᵀ·V, from (n, k) to (d, k)."""

    def gram(self, weights: Floats | None = None) -> Floats:
        """Xᵀ·diag(weights)·X, of shape (d, d). No weight is negative."""

    def squared(self) -> "Matrix":
        """Each cell's square."""

    def scaled(self, factors: Floats) -> "Matrix":
        """Each column times its factor."""

    def shifted(self, origin: Floats) -> "Matrix":
        """X − origin. A column whose origin is not 0 becomes full, so shift only those that nearly are."""

    def full_columns(self) -> Mask:
        """(d,) whether the column holds a cell in every row."""

    def to_array(self) -> Floats: ...

    def to_compressed(self) -> "CompressedMatrix": ...
