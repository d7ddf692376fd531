"""A run of rows from a matrix, from records, from tensors or from a file, behind one interface for the encoders."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from lindisc.errors import Fault, InvalidInput, quoted
from lindisc.matrix.arrays import Floats, Integers, Mask
from lindisc.matrix.compressed import CompressedMatrix
from lindisc.matrix.dense import DenseMatrix
from lindisc.tables.batches import Batch, batch_of_values
from lindisc.tables.cells import cell_text
from lindisc.tables.conversions import BadCell, Spellings, as_dates, as_numbers, as_texts, as_written
from lindisc.tables.matching import Lookup, match_names
from lindisc.tables.table import Input, Texts

Names = tuple[str, ...]
AS_THEY_ARE = Spellings()


class Piece(Protocol):
    """Where a frame is. One that points into a file can be sent to another machine."""

    @property
    def start(self) -> int:
        """How many rows come before it."""

    @property
    def count(self) -> int:
        """Its rows: at least one."""

    def open(self) -> "Frame":
        """Memory is held only while the frame, or an array from it, is."""


class RowWise(Protocol):
    def take(self, rows: Integers) -> Self: ...


R = TypeVar("R", bound=RowWise)


class Frame:
    """A `Piece` that is open already. It remembers the columns that it has converted, which must not be changed."""

    def __init__(self, start: int, count: int, spellings: Spellings = AS_THEY_ARE) -> None:
        self.start, self.count, self._spellings = start, count, spellings
        self._matrices: dict[Names, Floats] = {}
        self._texts: dict[str, Texts] = {}
        self._dates: dict[str, Floats] = {}
        self._complete: dict[Names, bool] = {}
        self._derived: dict[tuple[str, object], Any] = {}

    def open(self) -> "Frame":
        return self

    def matrix(self, names: Names) -> Floats:
        """(count, len(names)): the columns as finite numbers, NaN where missing."""
        if names not in self._matrices:
            self._matrices[names] = self._read_matrix(names) if names else np.empty((self.count, 0))
        return self._matrices[names]

    def numbers(self, name: str) -> Floats:
        return self.matrix((name,))[:, 0]

    def texts(self, name: str) -> Texts:
        """A column of any type as levels."""
        if name not in self._texts:
            self._texts[name] = self._read_texts(name)
        return self._texts[name]

    def dates(self, name: str) -> Floats:
        """Seconds since 1970, NaN where missing."""
        if name not in self._dates:
            self._dates[name] = self._read_dates(name)
        return self._dates[name]

    def dates_or_numbers(self, column: Input) -> Floats:
        """Whichever the column holds, NaN where missing."""
        return self.dates(column.name) if column.kind == "date" else self.numbers(column.name)

    def strings(self, name: str) -> list[str]:
        """Each cell's text. A missing one is empty."""
        texts = self.texts(name)
        return list(map([*texts.levels, ""].__getitem__, texts.codes.tolist()))

    def characters(self, name: str) -> int:
        """About how many a column holds, judged by a few hundred rows."""
        some = self._batch((name,)).take(slice(None, None, 1 + self.count // 256))
        texts = as_written(some, name, self._spellings)
        return int(np.array([*map(len, texts.levels), 0]).take(texts.codes).mean() * self.count)

    def written(self, name: str) -> Texts:
        """A column's exact text, with its spaces and missing words."""
        return as_written(self._single_cells(name), name, self._spellings)

    def sparse(self, name: str) -> CompressedMatrix:
        if (cells := self._batch((name,)).sparse.get(0)) is None:
            raise self.refuse(0, name, "not_sparse", "Expected sparse features, as a LIBSVM file has them.")
        return cells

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

    def _refusal(self, bad: BadCell) -> InvalidInput:
        message = f"{bad.message} {bad.for_files}".strip() if self._spellings.of_file else bad.message
        return self.refuse(bad.row, bad.name, bad.code, message)

    def _batch(self, names: Names) -> Batch:
        """These columns as they were written. A subclass that overrides a `_read` method only gets there sooner."""
        raise NotImplementedError

    def _single_cells(self, name: str) -> Batch:
        if (batch := self._batch((name,))).sparse:
            raise self.refuse(0, name, "invalid_cell", "Expected a single value, not sparse features.")
        return batch

    def _read_matrix(self, names: Names) -> Floats:
        try:
            return as_numbers(self._batch(names), names, self._spellings).T
        except BadCell as bad:
            raise self._refusal(bad) from None

    def _read_texts(self, name: str) -> Texts:
        return as_texts(self._single_cells(name), name, self._spellings)

    def _read_dates(self, name: str) -> Floats:
        try:
            return as_dates(self.texts(name), name, self._spellings)
        except BadCell as bad:
            raise self._refusal(bad) from None


def look_up(texts: Texts, lookup: Lookup) -> Integers:
    # The code of a missing cell is −1, which picks the last entry.
    return np.array([lookup[level] for level in (*texts.levels, None)], dtype=np.int32).take(texts.codes)


def texts_of(values: Sequence[str | None]) -> Texts:
    levels = [level for level in dict.fromkeys(values) if level is not None]
    codes = {None: -1} | {level: code for code, level in enumerate(levels)}
    return Texts(np.fromiter(map(codes.__getitem__, values), np.int32, len(values)), levels)


class TakenFrame(Frame):
    def __init__(self, whole: Frame, rows: Integers) -> None:
        super().__init__(whole.start, len(rows))
        self._whole, self._rows = whole, rows

    def sparse(self, name: str) -> CompressedMatrix:
        return self._whole.sparse(name).take(self._rows)

    def derived(self, name: str, make: Callable[[Frame, str], R]) -> R:
        return self._whole.derived(name, make).take(self._rows)

    def row_number(self, index: int) -> int:
        return self._whole.row_number(int(self._rows[index]))

    def pointer(self, row: int, name: str) -> str | None:
        return self._whole.pointer(int(self._rows[row]), name)

    def _read_matrix(self, names: Names) -> Floats:
        return DenseMatrix(self._whole.matrix(names)).take(self._rows).values

    def _read_texts(self, name: str) -> Texts:
        texts = self._whole.texts(name)
        return Texts(texts.codes[self._rows], texts.levels)

    def _read_dates(self, name: str) -> Floats:
        return self._whole.dates(name)[self._rows]


class LoadedFrame(Frame):
    """Of a file or of tensors. `load` gives the named columns."""

    def __init__(self, start: int, count: int, spellings: Spellings, load: Callable[[Names], Batch]) -> None:
        super().__init__(start, count, spellings)
        self._load = load

    def _batch(self, names: Names) -> Batch:
        for name in names if self._spellings.has_problems else ():
            if (column := self._spellings.columns[name]).type == "unsupported":
                fault = Fault(str(column.problem), row=column.problem_row, column=name)
                raise InvalidInput("unsupported_column", fault.message, [fault])
        return self._load(names)

    def _read_dates(self, name: str) -> Floats:
        if self._spellings.judged(name).type == "date" and (batch := self._batch((name,))).dated:
            return batch.all_numbers().ravel()
        return super()._read_dates(name)


class MatrixFrame(Frame):
    def __init__(self, start: int, values: Floats, names: Names, spellings: Spellings = AS_THEY_ARE) -> None:
        super().__init__(start, len(values), spellings)
        self._values, self._names = values, names

    def matrix(self, names: Names) -> Floats:
        return self._values if names == self._names and self._spellings.are_plain else super().matrix(names)

    def is_complete(self, names: Names) -> bool:
        return self._spellings.are_plain or super().is_complete(names)

    def pointer(self, row: int, name: str) -> str:
        return f"/samples/{self.start + row}/{self._names.index(name)}"

    def _batch(self, names: Names) -> Batch:
        index = {name: position for position, name in enumerate(self._names)}
        return Batch.of_matrix(self._values.take([index[name] for name in names], axis=1).T)


class RecordFrame(Frame):
    """Plain cells are read row by row, since a request that scores one record cannot afford an array per column."""

    def __init__(
        self, start: int, records: Sequence[Mapping[str, Any]], absent_is_missing: bool, spellings: Spellings
    ) -> None:
        super().__init__(start, len(records), spellings)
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
        if self.count > _FEW_RECORDS or not self._spellings.are_plain:
            return super().positions(names, lookups)
        rows = self.cells(names)
        if not _SCALARS.issuperset(map(type, chain.from_iterable(rows))):
            return super().positions(names, lookups)
        return np.array([[lookup[cell_text(cell)] for lookup, cell in zip(lookups, row, strict=True)] for row in rows])

    def strings(self, name: str) -> list[str]:
        if self.count <= _FEW_RECORDS and self._spellings.are_plain:
            cells = [cell for (cell,) in self.cells((name,))]
            if _SCALARS.issuperset(map(type, cells)):
                return [cell_text(cell) or "" for cell in cells]
        return super().strings(name)

    def pointer(self, row: int, name: str) -> str:
        return f"/records/{self.start + row}/{name.replace('~', '~0').replace('/', '~1')}"

    def _batch(self, names: Names) -> Batch:
        batch = batch_of_values(list(zip(*self.cells(names), strict=True)), self.count)
        for column, (_, row) in batch.unusable.items():
            message = "Expected a number, a string, a boolean or null."
            raise self.refuse((row or 1) - 1, names[column], "invalid_cell", message)
        return batch

    def _read_matrix(self, names: Names) -> Floats:
        rows = self.cells(names)
        if _NUMBERS.issuperset(map(type, chain.from_iterable(rows))) and not self._spellings.have_missing_numbers:
            try:
                matrix = np.array(rows, dtype=np.float64)
                if np.count_nonzero(np.isfinite(matrix)) == matrix.size:
                    self.mark_complete(names)
                    return matrix
                if not np.isinf(matrix).any():
                    return matrix
            except OverflowError:
                pass  # The long way finds the place.
        return super()._read_matrix(names)

    def _read_texts(self, name: str) -> Texts:
        spelling = self._spellings.of(name)
        if self.count <= _FEW_RECORDS and not (self._spellings.is_training or spelling.decimal):
            cells = [cell for (cell,) in self.cells((name,))]
            if _SCALARS.issuperset(map(type, cells)):
                return texts_of([cell_text(cell, spelling) for cell in cells])
        return super()._read_texts(name)


_FEW_RECORDS = 50
_NUMBERS = frozenset({int, float, bool, type(None)})
_SCALARS = _NUMBERS | {str}
