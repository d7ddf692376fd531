"""What is known of a table's columns, and how a model reads them."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from lindisc.errors import quoted
from lindisc.matrix.arrays import Integers
from lindisc.settings import MAX_MISSING_WORDS, MAX_NAME_LENGTH
from lindisc.tables.kinds import UNIT_PATTERN

ColumnType = Literal["number", "integer", "boolean", "text", "date", "mixed", "empty", "sparse", "unsupported"]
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
    def spellings(self) -> Mapping[str, Mapping[str, Any]]:
        """Of those inputs that have one."""

    @property
    def label_input(self) -> Input | None:
        """The label column, if training had one."""

    def names_of_matrix(self, width: int) -> tuple[str, ...]:
        """What the columns of a matrix without names are."""


def _is_short_text(value: object) -> bool:
    return isinstance(value, str) and len(value) <= MAX_NAME_LENGTH


_SPELLING_CHECKS: dict[str, Callable[[Any], object]] = {
    "decimal": lambda mark: mark in (".", ","),
    "unit": lambda unit: _is_short_text(unit) and re.fullmatch(f"{UNIT_PATTERN}{{1,2}}", unit),
    "missing": lambda words: (
        isinstance(words, list) and len(words) <= MAX_MISSING_WORDS and all(map(_is_short_text, words))
    ),
    "day_first": lambda order: isinstance(order, bool),
}


def checked_spelling(kind: CellKind, value: object) -> Mapping[str, Any] | None:
    """The spelling of an imported model's input. Raises ValueError for one that no training gives."""
    if value is None:
        return None
    if not isinstance(value, dict):
        raise ValueError(f"The spelling of a {kind} column is an object or null.")
    for name, setting in value.items():
        if name not in _SPELLING_CHECKS or not _SPELLING_CHECKS[name](setting):
            raise ValueError(f"A spelling cannot have {quoted(setting)} for {quoted(name)}.")
    return value or None


@dataclass(slots=True)
class Column:
    """Not changed once it is judged. Freezing it would make opening a wide table several times slower."""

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
    """Of text, and of whole numbers that are named like an id; an estimate when there are very many."""
    examples: tuple[str, ...] = ()
    problem: str | None = None
    """Why a `mixed` or `unsupported` column cannot be used as numbers, with the cell's value and the way out."""
    problem_row: int | None = None
    spelling: Mapping[str, Any] | None = None
    """As JSON, its marks, unit, missing words and order of dates. None when they are the plain ones."""
    role: Role | None = None
    """A saved index, an id, sentences, or an id that repeats."""
    coded: bool = False
    """Whole numbers that the file declares to be categories. As labels they stay numbers."""
    strays: tuple[str, ...] = ()
    """Some of the different cells that make it `mixed`."""


@dataclass(frozen=True, slots=True)
class Texts:
    """Cells as indices into `levels`, with −1 for a missing cell. Levels are spelt as `cell_text` spells them."""

    codes: Integers
    levels: Sequence[str]
