"""Reads a file's batches side by side, and judges its columns on all their rows."""

import re
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lindisc.errors import Fault, InvalidInput, Notice, quoted
from lindisc.schemas.datasets import FileReading, SpellingParameters
from lindisc.tables.batches import Batch, slots
from lindisc.tables.cells import MISSING_WORDS, PLAIN, DecimalMark, Spelling
from lindisc.tables.kinds import BOOLEAN, MISSING, Cells
from lindisc.tables.readers.opened import BadRow, OpenFile, ReadRequest, Task, no_rows, unique_names, unsettled
from lindisc.tables.roles import dates_as_numbers, named_like_ids
from lindisc.tables.table import Column
from lindisc.tables.tally import Tally
from lindisc.tables.verdict import Declared, Verdict, place

_TOTAL = re.compile(r"(?:grand )?(?:totals?|sum|summe|gesamt):?", re.IGNORECASE)
_MARKS: dict[str | None, DecimalMark] = {".": ".", "point": ".", ",": ",", "comma": ","}


@dataclass(frozen=True)
class Surveyed:
    columns: list[Column]
    positions: list[int]
    """Where each column is in the batches."""
    rows: int
    given: Spelling
    reading: FileReading
    notices: list[Notice]


class _Read(NamedTuple):
    batch: Batch
    cells: Cells
    tally: Tally


def given_spelling(options: SpellingParameters) -> Spelling:
    missing = tuple(filter(None, options.missing_values)) if options.missing_values else None
    spelling = Spelling(_MARKS.get(options.decimal), None, missing, options.day_first)
    return PLAIN if spelling == PLAIN else spelling


def survey(opened: OpenFile, request: ReadRequest, keep: Callable[[Batch], None] | None = None) -> Surveyed:
    """`keep` is given each batch in turn."""
    given, tally, last = given_spelling(request.options), Tally(), None
    id_columns = lru_cache(1)(lambda width: named_like_ids(opened.names[:width]))

    def read(task: Task) -> _Read | None:
        batch = task()
        if not batch.rows:
            return None
        counted, cells = Tally.of(batch, given, id_columns(batch.width))
        return _Read(_with_values(batch, cells) if keep else batch, cells, counted)

    threads = min(request.limits.threads, max(2, request.limits.memory >> 29), 8)
    try:
        with closing(_in_order(read, opened.tasks, threads)) as results:
            for last in filter(None, results):
                tally = last.tally.after(tally)
                if keep:
                    keep(last.batch)
    except BadRow as bad:
        row = tally.rows + bad.offset + 1
        message = f"{place(row, bad.line)} {bad.complaint}"
        raise InvalidInput("malformed_row", message, [Fault(message, row=row)]) from None
    if last is None:
        raise no_rows()
    if opened.reading.header is not None:
        _refuse_totals(last, tally)
    return _judged(opened, request, tally, given)


_POOL = ThreadPoolExecutor(8, "read")


def _in_order(work: Callable[[Task], _Read | None], tasks: Iterator[Task], threads: int) -> Generator[_Read | None]:
    pending: deque[Future[_Read | None]] = deque()
    try:
        for task in tasks:
            pending.append(_POOL.submit(work, task))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            if not future.cancel():
                future.exception()


def _with_values(batch: Batch, cells: Cells) -> Batch:
    """Adds the values of plain numbers beside their text, which spares every later pass the parsing."""
    values = np.append(cells.numbers(None), np.nan)
    plain = np.append((cells.kinds == MISSING) | (~np.isnan(values[:-1]) & (cells.kinds != BOOLEAN)), True)
    coded, typed = batch.code_slots >= 0, batch.number_slots >= 0
    coded[coded] = np.asarray(plain[batch.codes].all(axis=1))[batch.code_slots[coded]]
    if coded.any():
        columns = np.flatnonzero(coded | typed)
        numbers, codes = batch.select(columns.tolist()).all_numbers().copy(), batch.codes[batch.code_slots[coded]]
        numbers[coded[columns]] = np.where(codes < 0, numbers[coded[columns]], values[codes])
        batch = replace(batch, numbers=numbers, number_slots=slots(batch.width, columns))
    return batch


def _refuse_totals(last: _Read, tally: Tally) -> None:
    """A last row that says "Total" and sums a column would train as one huge sample."""
    row = last.batch.take(slice(-1, None))
    codes = row.codes[row.codes >= 0]
    if tally.rows < 3 or not any(_TOTAL.fullmatch(text.strip()) for text in row.levels.take(codes).to_list()):
        return
    for decimal, ranges in tally.ranges.items():
        values, coded = row.all_numbers()[:, 0].copy(), row.code_slots >= 0
        spelt = np.append(last.cells.numbers(decimal), np.nan)[row.codes[row.code_slots[coded], 0]]
        values[coded] = np.where(np.isnan(spelt), values[coded], spelt)
        if (np.isclose(values, ranges.total / 2, rtol=1e-3) & (values != 0)).any():
            message = f"{place(tally.rows, row.line(0))} is a row of totals, not a sample. Remove it from the file."
            raise InvalidInput("totals_row", message, [Fault(message, row=tally.rows)])


def _judged(opened: OpenFile, request: ReadRequest, tally: Tally, given: Spelling) -> Surveyed:
    (names, notices), reading = unique_names(opened.names), opened.reading
    has_header = reading.header is not False
    if has_header and not opened.names[0].strip():
        opened.declared[0] = opened.declared.get(0, Declared())._replace(unnamed_first=True)
    verdict = Verdict(names, tally, given, opened.declared, reading.separator)
    # For a model, its own marks decide. And a typed file is of use without the column in doubt.
    if reading.header is not None and not request.known_columns:
        for name, cell in verdict.doubts.items():
            line = f" on line {cell.line:,}" if cell.line else ""
            message = (
                f"The mark in {quoted(cell.text)}{line} (column {quoted(name)}) "
                "may stand before decimals or between thousands, and nothing else in the file tells. "
                "Set `decimal` to point or comma."
            )
            raise unsettled("ambiguous_decimal", message, "decimal", (".", ","))
    known, positions = set(request.known_columns), []
    for index, column in enumerate(verdict.columns):
        is_padding = column.type == "empty" and not opened.names[index].strip() and column.name not in known
        if not (is_padding and (has_header or index == len(names) - 1)):
            positions.append(index)
    columns = [verdict.columns[index] for index in positions]
    if not columns:
        raise no_rows()
    request.limits.check_width(len(columns))
    if not request.known_columns:
        for name in (column.name for column in columns if column.role == "index"):
            notices.append(Notice("row_numbers", f"Column {quoted(name)} is a saved index, so training leaves it out."))
        notices += dates_as_numbers(columns)
    found = {
        "decimal": verdict.decimal or ("." if reading.format == "csv" else None),
        "thousands": verdict.thousands,
        "missing_values": list(MISSING_WORDS if given.missing is None else given.missing),
        "day_first": given.day_first,
    }
    return Surveyed(columns, positions, tally.rows, given, reading.model_copy(update=found), opened.notices + notices)
