"""From cells as they were written to numbers, levels and dates, under the spelling that applies."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from lindisc.errors import quoted
from lindisc.matrix.arrays import Floats, Integers, Mask
from lindisc.tables.batches import Batch, first_rows
from lindisc.tables.cells import PLAIN, Spelling, cell_text, number_text, parse_number
from lindisc.tables.dates import AmbiguousDate, date_of_number, date_text, parse_date
from lindisc.tables.kinds import BOOLEAN, DIGITS, MISSING, read_cells
from lindisc.tables.strings import ListedStrings, Strings
from lindisc.tables.table import Column, Texts
from lindisc.tables.verdict import IF_MISSING, why_no_number

_UNJUDGED = Column("", "mixed")


class BadCell(Exception):
    """Its row counts from 0 in the batch. `for_files` is advice that only the sender of a file can follow."""

    def __init__(self, row: int, name: str, code: str, message: str, for_files: str = "") -> None:
        self.row, self.name, self.code, self.message, self.for_files = row, name, code, message, for_files


class Spellings:
    """How each column of a table is read: as its caller said, else as the model learnt it, else as it was judged."""

    def __init__(
        self,
        columns: Mapping[str, Column] | None = None,
        learnt: Mapping[str, Mapping[str, Any]] | None = None,
        given: Spelling | None = None,
    ) -> None:
        """`learnt` are the model's, by the table's names. They are None in training. Only a file has `given`."""
        self.columns = {} if columns is None else columns
        self._learnt, self._given = learnt, given or PLAIN
        self.is_training, self.of_file = learnt is None, given is not None

    def judged(self, name: str) -> Column:
        return self.columns.get(name, _UNJUDGED)

    def own(self, name: str) -> Spelling:
        return Spelling.of(self.judged(name).spelling)

    def in_training(self, name: str) -> Spelling:
        return self.own(name) if self._learnt is None else Spelling.of(self._learnt.get(name))

    def of(self, name: str) -> Spelling:
        spelling = self.in_training(name)
        if self.is_training or self._given is PLAIN:
            return spelling
        return Spelling.of((spelling.as_json() or {}) | (self._given.as_json() or {}))

    @property
    def are_plain(self) -> bool:
        """Whether all columns are known to be. In training, records are judged as their columns are asked for."""
        return not self._learnt and not self.columns and self._given is PLAIN

    @cached_property
    def have_missing_numbers(self) -> bool:
        return bool(self._given.missing_numbers) or any(self.of(name).missing_numbers for name in self._learnt or ())

    @cached_property
    def has_problems(self) -> bool:
        return any(column.problem for column in self.columns.values())


def as_numbers(batch: Batch, names: Sequence[str], spellings: Spellings) -> Floats:
    """(len(names), rows)."""
    numbers = batch.all_numbers()
    for column in batch.dated:
        _refuse_any(~np.isnan(numbers[column]), names[column], "not_a_number", "Expected a number, not a date.")
    for column in batch.sparse:
        raise BadCell(0, names[column], "not_a_number", "Expected a number, not sparse features.")
    spelt: dict[tuple[Spelling, Spelling], list[int]] = {}
    for column in np.flatnonzero(batch.code_slots >= 0).tolist():
        name = names[column]
        pair = spellings.of(name), spellings.own(name)
        is_read = pair == (PLAIN, PLAIN) and batch.has_values and batch.number_slots[column] >= 0
        if not (is_read and spellings.judged(name).type in ("number", "integer")):
            spelt.setdefault(pair, []).append(column)
    if spelt or spellings.have_missing_numbers:
        numbers = numbers.copy()
    for (spelling, own), columns in spelt.items():
        codes = batch.codes[batch.code_slots[columns]]
        values = _parsed(codes, batch.levels, [names[column] for column in columns], spelling, own)
        numbers[columns] = np.where(codes < 0, numbers[columns], values)
    for column, name in enumerate(names if spellings.have_missing_numbers else ()):
        numbers[column, np.isin(numbers[column], spellings.of(name).missing_numbers)] = np.nan
    for column, name in enumerate(names if spellings.has_problems else ()):
        if spellings.judged(name).problem:
            _refuse_any(np.isinf(numbers[column]), name, "not_a_number", "Expected a finite number.")
    return numbers


def _parsed(codes: Integers, levels: Strings, names: Sequence[str], spelling: Spelling, own: Spelling) -> Floats:
    """A table's own marks serve for the cells that those of `spelling` cannot read, but never change a value."""
    flat, levels = _compacted(codes.ravel(), levels)
    codes, cells = flat.reshape(codes.shape), read_cells(levels, spelling)
    values, other_unit = cells.numbers(spelling.decimal), cells.has_other_unit(spelling.unit)

    def first(bad: Mask, among: Mask | np.bool_ | bool = True) -> Iterator[tuple[int, str, int, str]]:
        """The row, column, level and text of the first such cell, if there is one."""
        for column, row in np.argwhere(np.append(bad, False)[codes] & among)[:1].tolist() if bad.any() else ():
            yield row, names[column], codes[column, row], quoted(levels.take(codes[column, [row]]).to_list()[0].strip())

    if own.decimal != spelling.decimal:
        others = cells.numbers(own.decimal)
        rescued = np.isnan(values) & ~np.isnan(others)
        contradicts = np.append(rescued, False)[codes].any(axis=1, keepdims=True) | (spelling.decimal is None)
        for row, name, _, text in first(np.abs(values - others) > 0, contradicts):
            message = f"The marks of training and those of the other cells read {text} differently."
            raise BadCell(row, name, "ambiguous_decimal", message, "Set `decimal`.")
        values = np.where(rescued, others, values)
    for row, name, level, text in first((np.isnan(values) | other_unit) & (cells.kinds != MISSING)):
        why, advice = why_no_number(cells.kinds[level], other_unit[level])
        raise BadCell(
            row, name, "not_a_number", f"Expected a finite number or a missing cell, not {text}{why}.", advice
        )
    parsed: Floats = np.append(values, np.nan)[codes]
    return parsed


def as_texts(batch: Batch, name: str, spellings: Spellings) -> Texts:
    """Of a batch of one column."""
    spelling, trained, column = spellings.of(name), spellings.in_training(name), spellings.judged(name)

    def spell(levels: Strings) -> list[str | None]:
        texts = [cell_text(level, spelling) for level in levels.to_list()]
        # 2.0 is the level 2, and TRUE the level true, only in a column that training found to hold nothing else.
        is_typed = spellings.is_training and column.type in ("number", "integer", "boolean") and not column.verbatim
        return list(_typed_levels(texts, spelling)) if is_typed or (trained.decimal and not trained.unit) else texts

    return _levels(batch, column, spell, spelling)


def _typed_levels(texts: list[str | None], spelling: Spelling) -> Iterator[str | None]:
    """Fractions keep their digits, as 3.1 and 3.10 may be two versions."""
    cells = read_cells(ListedStrings([text or "" for text in texts]), spelling)
    for text, kind, value in zip(texts, cells.kinds.tolist(), cells.numbers(spelling.decimal).tolist(), strict=True):
        if kind == MISSING or text is None:
            yield None
        elif kind == BOOLEAN:
            yield text.lower()
        elif kind == DIGITS or value != value:
            yield text
        else:
            pointed = text.replace(",", ".")
            yield pointed if parse_number(pointed) == value and not value.is_integer() else number_text(value)


def as_written(batch: Batch, name: str, spellings: Spellings) -> Texts:
    return _levels(batch, spellings.judged(name), lambda levels: levels.to_list(), replace(PLAIN, missing=()))


def _levels(
    batch: Batch, column: Column, spell: Callable[[Strings], Sequence[str | None]], spelling: Spelling
) -> Texts:
    codes: Integers = np.full(batch.rows, -1, np.int32)
    levels: list[str | None] = []
    if (slot := batch.code_slots[0]) >= 0:
        codes, used = _compacted(batch.codes[slot], batch.levels)
        levels += spell(used)
    if batch.number_slots[0] >= 0 and (typed := codes < 0).any():
        numbers = batch.numbers[batch.number_slots[0]]
        indices, values = _distinct_numbers(np.where(typed, numbers, np.nan) if levels else numbers)
        codes = np.where(typed, indices + len(levels), codes) if levels else indices
        convert = date_text if batch.dated else bool if column.type == "boolean" else float
        levels += [cell_text(convert(value), spelling) if value == value else None for value in values]
    positions: dict[str, int] = {}
    moves = [positions.setdefault(level, len(positions)) if level else -1 for level in levels]
    return Texts(codes if len(positions) == len(levels) else np.array([*moves, -1], np.int32)[codes], list(positions))


def _compacted(codes: Integers, levels: Strings) -> tuple[Integers, Strings]:
    """Without the levels that only other columns use."""
    used = codes[first_rows(codes, len(levels))]
    moves = np.empty(len(levels) + 1, np.int32)
    moves[used], moves[-1] = np.arange(len(used)), -1
    return moves.take(codes), levels.take(used)


def _distinct_numbers(values: Floats) -> tuple[Integers, list[float]]:
    lowest, highest = values.min(), values.max()
    if abs(lowest) < 2**31 and highest - lowest < 4096:
        # Labels are mostly small whole numbers, which need no sorting.
        offsets = (values - lowest).astype(np.int32)
        if (offsets + lowest == values).all():
            occurs = np.bincount(offsets) > 0
            codes = offsets if occurs.all() else (np.cumsum(occurs, dtype=np.int32) - 1)[offsets]
            return codes, (np.flatnonzero(occurs) + lowest).tolist()
    distinct, inverse = np.unique(values, return_inverse=True)
    return inverse, distinct.tolist()


def as_dates(texts: Texts, name: str, spellings: Spellings) -> Floats:
    day_first = spellings.of(name).day_first
    if day_first is None:
        day_first = spellings.own(name).day_first

    def row_of(code: int) -> int:
        return int((texts.codes == code).argmax())

    moments = []
    for code, text in enumerate(texts.levels):
        try:
            moment = parse_date(text, day_first) if (number := parse_number(text)) is None else date_of_number(number)
        except AmbiguousDate:
            message = (
                f"In {quoted(text)} the day may come first or second. "
                "Send the file with `day_first`, or write dates as 2024-01-31."
            )
            raise BadCell(row_of(code), name, "ambiguous_date", message) from None
        if moment is None:
            order = "" if day_first is None else f" with `day_first` {str(day_first).lower()}"
            raise BadCell(row_of(code), name, "not_a_date", f"Expected a date{order}, not {quoted(text)}.", IF_MISSING)
        moments.append(moment)
    return np.array([*moments, np.nan]).take(texts.codes)


def _refuse_any(bad: Mask, name: str, code: str, message: str) -> None:
    if bad.any():
        raise BadCell(int(bad.argmax()), name, code, message)
