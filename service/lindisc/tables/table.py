"""A table of typed columns, read a chunk of rows at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from lindisc.matrix.arrays import Floats, Integers

ColumnType = Literal["number", "integer", "boolean", "text", "date", "mixed", "empty", "unsupported"]
CellKind = Literal["number", "category", "date", "text", "sparse"]
Role = Literal["index", "identifier", "prose", "group"]


@dataclass(frozen=True, slots=True)
class Input:
    """How a model reads one column."""

    name: str
    kind: CellKind
    spelling: Mapping[str, Any] | None = None
    """The `Column.spelling` of training."""


class ModelInputs(Protocol):
    """What a table needs of a model, to read every cell as training did."""

    @property
    def inputs(self) -> Mapping[str, Input]:
        """The feature columns by name, in order."""

    @property
    def label_input(self) -> Input | None:
        """The label column, if training had one."""

    def names_of_matrix(self, width: int) -> tuple[str, ...]:
        """What the columns of a matrix without names are."""


def checked_spelling(kind: CellKind, value: object) -> Mapping[str, Any] | None:
    """The spelling of an imported model's input. Raises ValueError for one that no training gives."""
    if value is None:
        return None
    if not isinstance(value, dict) or kind == "sparse":
        raise ValueError(f"This is no spelling of a {kind} column.")
    return value


@dataclass(frozen=True)
class Column:
    name: str
    type: ColumnType
    """`mixed` is numbers with stray cells; `unsupported` is what cannot be a feature, such as lists."""
    missing: int = 0
    verbatim: bool = False
    """Numbers or booleans that were written as text ("07", or strings in a typed format). As labels they stay text."""
    minimum: float | None = None
    maximum: float | None = None
    mean: float | None = None
    distinct: int | None = None
    """Of a text column; an estimate when there are very many."""
    examples: tuple[str, ...] = ()
    problem: str | None = None
    """Why a `mixed` or `unsupported` column cannot be used as numbers, with the cell's value and the way out."""
    problem_row: int | None = None
    spelling: Mapping[str, Any] | None = None
    """As JSON, its marks, unit, missing words and order of dates. None when they are the plain ones."""
    role: Role | None = None
    """A saved index, an id, sentences, or an id that repeats."""


@dataclass(frozen=True, slots=True)
class Texts:
    """Cells as indices into `levels`, with −1 for a missing cell. Levels are spelt as `cell_text` spells them."""

    codes: Integers
    levels: Sequence[str]


class Chunk(Protocol):
    """Consecutive rows. The arrays that it returns are read-only, and keep their memory alive by themselves."""

    def numbers(self, name: str) -> Floats:
        """A column as finite numbers, NaN where missing. A cell that is neither is an `InvalidInput` with its row."""

    def matrix(self, names: tuple[str, ...]) -> Floats:
        """(rows, len(names)): such columns side by side."""

    def texts(self, name: str) -> Texts:
        """A column of any type as text."""


class Piece(Protocol):
    """Where a chunk is. One that points into a file can be sent to another machine."""

    @property
    def start(self) -> int:
        """How many rows come before it."""

    @property
    def count(self) -> int:
        """Its rows: at least one."""

    def open(self) -> Chunk:
        """Memory is held only while the chunk, or an array from it, is."""


@dataclass(frozen=True)
class Table:
    columns: Sequence[Column]
    pieces: Sequence[Piece]

    @property
    def rows(self) -> int:
        return sum(piece.count for piece in self.pieces)
