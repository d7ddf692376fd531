"""A run of rows from a matrix, from records or from a file, behind one interface for the encoder."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from lindisc.errors import Fault, InvalidInput, quoted
from lindisc.matrix.arrays import Floats, Integers, Mask
from lindisc.tables.cells import cell_text, parse_number
from lindisc.tables.dates import AmbiguousDate, date_of_number, parse_date
from lindisc.tables.matching import Lookup, match_names
from lindisc.tables.table import Input, Piece, Texts

Names = tuple[str, ...]


class RowWise(Protocol):
    def take(self, rows: Integers) -> Self: ...


R = TypeVar("R", bound=RowWise)


class Frame:
    """A `Piece` that is open already. It remembers the columns that it has converted."""

    def __init__(self, start: int, count: int) -> None:
        self.start, self.count = start, count
        self._matrices: dict[Names, Floats] = {}
        self._texts: dict[str, Texts] = {}
        self._dates: dict[str, Floats] = {}
        self._complete: dict[Names, bool] = {}
        self._derived: dict[tuple[str, object], Any] = {}

    def open(self) -> "Frame":
        return self

    def matrix(self, names: Names) -> Floats:
        """(count, len(names)): the columns as numbers, NaN where missing."""
        if names not in self._matrices:
            self._matrices[names] = self._read_matrix(names) if names else np.empty((self.count, 0))
        return self._matrices[names]

    def numbers(self, name: str) -> Floats:
        return self.matrix((name,))[:, 0]

    def texts(self, name: str) -> Texts:
        if name not in self._texts:
            self._texts[name] = self._read_texts(name)
        return self._texts[name]

    def dates(self, name: str) -> Floats:
        """Seconds since 1970, NaN where missing."""
        if name not in self._dates:
            texts = self.texts(name)
            moments = [self._date(texts, code, name) for code in range(len(texts.levels))]
            self._dates[name] = np.array([*moments, np.nan]).take(texts.codes)
        return self._dates[name]

    def _date(self, texts: Texts, code: int, name: str) -> float:
        text = texts.levels[code]
        try:
            number = parse_number(text)
            if (moment := parse_date(text, None) if number is None else date_of_number(number)) is not None:
                return moment
            error = "not_a_date", f"Expected a date, not {quoted(text)}."
        except AmbiguousDate:
            error = "ambiguous_date", f"{quoted(text)} can be read two ways. Set `day_first`."
        raise self.refuse(int((texts.codes == code).argmax()), name, *error)

    def strings(self, name: str) -> list[str]:
        """Each cell's text. A missing one is empty."""
        texts = self.texts(name)
        return list(map([*texts.levels, ""].__getitem__, texts.codes.tolist()))

    def derived(self, name: str, make: Callable[["Frame", str], R]) -> R:
        """An encoder's costly reading of a column. It is made once, for this frame and all that are taken from it."""
        if (name, make) not in self._derived:
            self._derived[name, make] = make(self, name)
        found: R = self._derived[name, make]
        return found

    def take(self, rows: Integers) -> "Frame":
        """Some of the rows. Its errors name the row of the whole table."""
        return TakenFrame(self, rows)

    def row_number(self, index: int) -> int:
        """Of a row of this frame, its number in the whole table, from 1."""
        return self.start + index + 1

    def is_complete(self, names: Names) -> bool:
        """Whether no cell of these columns of numbers is missing."""
        if names not in self._complete:
            self._complete[names] = not np.count_nonzero(np.isnan(self.matrix(names)))
        return self._complete[names]

    def mark_complete(self, names: Names) -> None:
        """Spare `is_complete` its pass, when the answer is known."""
        self._complete[names] = True

    def holes(self, inputs: Sequence[Input]) -> Iterator[tuple[str, Mask]]:
        """Each column that has missing cells, and where they are."""
        numbers = tuple(column.name for column in inputs if column.kind == "number")
        if not self.is_complete(numbers):
            absent = np.isnan(self.matrix(numbers))
            yield from ((numbers[index], absent[:, index]) for index in np.flatnonzero(absent.any(axis=0)))
        for column in inputs:
            name, kind = column.name, column.kind
            if kind in ("category", "date", "text"):
                absent = np.isnan(self.dates(name)) if kind == "date" else self.texts(name).codes < 0
                if absent.any():
                    yield name, absent

    def refuse_holes(self, inputs: Sequence[Input], among: Mask | bool = True) -> None:
        for name, absent in self.holes(inputs):
            if (refused := absent & among).any():
                message = "The cell is missing, and the option missing is reject."
                raise self.refuse(int(refused.argmax()), name, "missing_value", message)

    def positions(self, names: Names, lookups: Sequence[Lookup]) -> Integers:
        """(count, len(names)): what each column's lookup gives for its cells."""
        return np.array([look_up(self.texts(name), lookup) for name, lookup in zip(names, lookups, strict=True)]).T

    def pointer(self, row: int, name: str) -> str | None:
        """Where in the request a cell of this frame is."""
        return None

    def refuse(self, row: int, name: str, code: str, message: str) -> InvalidInput:
        number = self.row_number(row)
        fault = Fault(message, self.pointer(row, name), number, name)
        return InvalidInput(code, f"Row {number}, column {quoted(name)}: {message}", [fault])

    def _read_matrix(self, names: Names) -> Floats:
        raise NotImplementedError

    def _read_texts(self, name: str) -> Texts:
        raise NotImplementedError


def look_up(texts: Texts, lookup: Lookup) -> Integers:
    # The code of a missing cell is −1, which picks the last entry.
    return np.array([lookup[level] for level in (*texts.levels, None)], dtype=np.int32).take(texts.codes)


def texts_of(values: Sequence[str | None]) -> Texts:
    levels = [level for level in dict.fromkeys(values) if level is not None]
    codes = {None: -1} | {level: code for code, level in enumerate(levels)}
    return Texts(np.fromiter(map(codes.__getitem__, values), np.int32, len(values)), levels)


def frame_of(piece: Piece) -> Frame:
    return piece if isinstance(piece, Frame) else FileFrame(piece)


class TakenFrame(Frame):
    def __init__(self, whole: Frame, rows: Integers) -> None:
        super().__init__(whole.start, len(rows))
        self._whole, self._rows = whole, rows

    def dates(self, name: str) -> Floats:
        return self._whole.dates(name)[self._rows]

    def derived(self, name: str, make: Callable[[Frame, str], R]) -> R:
        return self._whole.derived(name, make).take(self._rows)

    def row_number(self, index: int) -> int:
        return self._whole.row_number(int(self._rows[index]))

    def pointer(self, row: int, name: str) -> str | None:
        return self._whole.pointer(int(self._rows[row]), name)

    def _read_matrix(self, names: Names) -> Floats:
        return self._whole.matrix(names)[self._rows]

    def _read_texts(self, name: str) -> Texts:
        texts = self._whole.texts(name)
        return Texts(texts.codes[self._rows], texts.levels)


class FileFrame(Frame):
    def __init__(self, piece: Piece) -> None:
        super().__init__(piece.start, piece.count)
        self._chunk = piece.open()

    def _read_matrix(self, names: Names) -> Floats:
        return self._chunk.matrix(names)

    def _read_texts(self, name: str) -> Texts:
        return self._chunk.texts(name)


class MatrixFrame(Frame):
    def __init__(self, start: int, values: Floats, names: Names) -> None:
        super().__init__(start, len(values))
        self._values, self._names = values, names

    def matrix(self, names: Names) -> Floats:
        return self._values if names == self._names else super().matrix(names)

    def is_complete(self, names: Names) -> bool:
        return True

    def pointer(self, row: int, name: str) -> str:
        return f"/samples/{self.start + row}/{self._names.index(name)}"

    def _read_matrix(self, names: Names) -> Floats:
        index = {name: position for position, name in enumerate(self._names)}
        return self._values.take([index[name] for name in names], axis=1)

    def _read_texts(self, name: str) -> Texts:
        values, codes = np.unique(self._values[:, self._names.index(name)], return_inverse=True)
        return Texts(codes, [str(cell_text(value)) for value in values.tolist()])


class RecordFrame(Frame):
    """Read row by row, since a request that scores one record cannot afford an array per column."""

    def __init__(self, start: int, records: Sequence[Mapping[str, Any]], absent_is_missing: bool) -> None:
        super().__init__(start, len(records))
        self._records, self._absent_is_missing = records, absent_is_missing

    def cells(self, names: Names) -> list[list[Any]]:
        if self._absent_is_missing:
            return [list(map(record.get, names)) for record in self._records]
        try:
            return [list(map(record.__getitem__, names)) for record in self._records]
        except KeyError:
            return [
                [record[name] for name in match_names(names, record, f"/records/{row}", row + 1)]
                for row, record in enumerate(self._records, self.start)
            ]

    def positions(self, names: Names, lookups: Sequence[Lookup]) -> Integers:
        return np.array(
            [
                [lookup[self._text(row, name, cell)] for name, lookup, cell in zip(names, lookups, cells, strict=True)]
                for row, cells in enumerate(self.cells(names))
            ]
        )

    def pointer(self, row: int, name: str) -> str:
        return f"/records/{self.start + row}/{name.replace('~', '~0').replace('/', '~1')}"

    def _read_matrix(self, names: Names) -> Floats:
        rows = self.cells(names)
        if _PLAIN.issuperset(map(type, chain.from_iterable(rows))):
            try:
                matrix = np.array(rows, dtype=np.float64)
                if np.count_nonzero(np.isfinite(matrix)) == matrix.size:
                    self.mark_complete(names)
                    return matrix
                if not np.isinf(matrix).any():
                    return matrix
            except OverflowError:
                pass  # Going cell by cell finds the place.
        return np.array(
            [[self._number(row, *cell) for cell in zip(names, cells, strict=True)] for row, cells in enumerate(rows)]
        )

    def _read_texts(self, name: str) -> Texts:
        return texts_of([self._text(row, name, cell) for row, (cell,) in enumerate(self.cells((name,)))])

    def _text(self, row: int, name: str, cell: Any) -> str | None:
        if isinstance(cell, (list, dict)):
            raise self.refuse(row, name, "invalid_cell", "Expected a number, a string, a boolean or null.")
        return cell_text(cell)

    def _number(self, row: int, name: str, cell: Any) -> float:
        if type(cell) is bool or (type(cell) is float and not math.isinf(cell)):
            return float(cell)
        text = self._text(row, name, cell)
        number = math.nan if text is None else parse_number(text)
        if number is None:
            raise self.refuse(row, name, "not_a_number", f"Expected a finite number or null, not {quoted(cell)}.")
        return number


_PLAIN = frozenset({int, float, type(None)})
