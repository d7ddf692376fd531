"""Rows as a file or a request wrote them, before any spelling is applied."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from lindisc.matrix.arrays import Floats, Integers
from lindisc.matrix.compressed import CompressedMatrix
from lindisc.tables.cells import LARGEST_EXACT, cell_text
from lindisc.tables.strings import ListedStrings, Strings


class Unusable(NamedTuple):
    """Why a column cannot be a feature."""

    holds: str
    row: int | None = None
    """The first such cell, from 1."""


@dataclass(frozen=True)
class Batch:
    """A cell is its text if it has a code, else its number, and else missing.

    Columns lie together in two bundles, so that the work per column stays small in a wide table.
    """

    rows: int
    number_slots: Integers
    """(width,): each column's place in `numbers`, or −1."""
    numbers: Floats
    """(slots, rows), NaN where there is no number."""
    code_slots: Integers
    codes: Integers
    """(slots, rows): indices into `levels`, −1 where there is no text."""
    levels: Strings
    dated: Sequence[int] = ()
    """The columns whose numbers are seconds since 1970."""
    sparse: Mapping[int, CompressedMatrix] = field(default_factory=dict)
    quoted: Sequence[int] = ()
    """The columns that hold strings, in a format that has numbers of its own."""
    unusable: Mapping[int, Unusable] = field(default_factory=dict)
    lines: Sequence[int] | None = None
    """Where each row is in its file, if that is known."""
    has_values: bool = False
    """In a column of both bundles, the numbers include those that the texts spell plainly."""

    @staticmethod
    def of(
        rows: int,
        width: int,
        numbers: Mapping[int, Sequence[Floats]],
        coded: Sequence[int] = (),
        codes: Integers | None = None,
        levels: Strings | None = None,
    ) -> "Batch":
        """Each column of `numbers` comes in consecutive parts. `codes` runs through the `coded` columns in turn."""
        flat = np.concatenate([*chain.from_iterable(numbers.values()), np.empty(0)], dtype=np.float64)
        codes = (np.empty(0, np.int32) if codes is None else codes).reshape(len(coded), rows)
        matrix = flat.reshape(len(numbers), rows)
        return Batch(rows, slots(width, list(numbers)), matrix, slots(width, coded), codes, levels or ListedStrings([]))

    @staticmethod
    def of_matrix(numbers: Floats) -> "Batch":
        """From (width, rows)."""
        width, rows = numbers.shape
        return replace(Batch.of(rows, width, {}), number_slots=np.arange(width), numbers=numbers)

    @property
    def width(self) -> int:
        return len(self.number_slots)

    def line(self, row: int) -> int | None:
        return None if self.lines is None else self.lines[row]

    def select(self, columns: Sequence[int]) -> "Batch":
        """These columns, of which those past its width are empty."""
        places = np.minimum(np.array(columns, np.intp), self.width)
        number_slots, code_slots = np.append(self.number_slots, -1)[places], np.append(self.code_slots, -1)[places]
        dated = np.flatnonzero(np.isin(places, self.dated)).tolist() if len(self.dated) else []
        sparse = (
            {at: self.sparse[column] for at, column in enumerate(columns) if column in self.sparse}
            if self.sparse
            else {}
        )
        return replace(self, number_slots=number_slots, code_slots=code_slots, dated=dated, sparse=sparse)

    def take(self, rows: slice | Integers) -> "Batch":
        numbers, sparse = self.numbers[:, rows], {at: cells.take(rows) for at, cells in self.sparse.items()}
        lines = None if self.lines is None else np.array(self.lines)[rows].tolist()
        return replace(
            self, rows=numbers.shape[1], numbers=numbers, codes=self.codes[:, rows], sparse=sparse, lines=lines
        )

    def all_numbers(self) -> Floats:
        """(width, rows). Neighbours are not copied, which would take longer than solving."""
        first = self.number_slots[0]
        if first >= 0 and (np.diff(self.number_slots) == 1).all():
            return self.numbers[first : first + self.width]
        numbers = self.numbers[self.number_slots] if len(self.numbers) else np.empty((self.width, self.rows))
        numbers[self.number_slots < 0] = np.nan
        return numbers


def slots(width: int, columns: Sequence[int] | Integers) -> Integers:
    places = np.full(width, -1, np.int32)
    places[np.asarray(columns, np.intp)] = np.arange(len(columns))
    return places


def first_rows(codes: Integers, levels: int) -> Integers:
    """The rows in which each code stands for the first time, in order. No sorting is needed."""
    first, rows = np.empty(levels + 1, np.intp), np.arange(len(codes))
    first[codes[::-1]] = rows[::-1]
    found = np.flatnonzero(first[codes] == rows)
    return found[codes[found] >= 0]


_NUMERIC = {int, float, type(None)}


def batch_of_values(columns: Sequence[Sequence[Any]], rows: int) -> Batch:
    """From columns of Python's values, as JSON and workbooks give them."""
    numbers: dict[int, list[Floats]] = {}
    texts: dict[int, Sequence[str | None]] = {}
    quoted, unusable = [], {}
    for index, cells in enumerate(columns):
        types = set(map(type, cells))
        if not types.isdisjoint((list, dict)):
            row = next(row for row, cell in enumerate(cells, 1) if isinstance(cell, (list, dict)))
            unusable[index] = Unusable("lists or objects", row)
        elif types <= _NUMERIC and (floats := _exact_floats(cells, types)) is not None:
            numbers[index] = [floats]
        elif types <= {str, type(None)}:
            texts[index] = cells
        else:
            values = [cell if _is_exact(cell) else None for cell in cells]
            numbers[index] = [np.array(values, np.float64)]
            texts[index] = [_text(cell) if value is None else None for cell, value in zip(cells, values, strict=True)]
        if str in types:
            quoted.append(index)
    levels = [level for level in dict.fromkeys(chain.from_iterable(texts.values())) if level is not None]
    positions = {None: -1} | {level: code for code, level in enumerate(levels)}
    codes = np.fromiter(map(positions.__getitem__, chain.from_iterable(texts.values())), np.int32)
    batch = Batch.of(rows, len(columns), numbers, list(texts), codes, ListedStrings(levels))
    return replace(batch, quoted=quoted, unusable=unusable)


def cells_by_name(records: Sequence[Mapping[str, Any]], names: Sequence[str]) -> list[list[Any]]:
    """An absent key is a missing cell."""
    columns: list[list[Any]] = [[] for _ in names]
    # A few records at a time, so that they stay in the processor's cache while each name is looked up.
    for start in range(0, len(records), 256):
        some = records[start : start + 256]
        for name, cells in zip(names, columns, strict=True):
            cells += [record.get(name) for record in some]
    return columns


def _exact_floats(cells: Sequence[Any], types: set[type]) -> Floats | None:
    with suppress(OverflowError):
        floats = np.array(cells, np.float64)
        if not (np.abs(floats) >= (LARGEST_EXACT if int in types else np.inf)).any():
            return floats
    return None


def _is_exact(cell: Any) -> bool:
    return (type(cell) is float and abs(cell) < np.inf) or (type(cell) is int and abs(cell) < LARGEST_EXACT)


def _text(cell: Any) -> str | None:
    return cell if type(cell) is str else cell_text(cell)
