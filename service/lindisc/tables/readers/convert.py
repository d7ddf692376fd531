"""Judges a source's columns on all its rows, while writing them to an Arrow file."""

import os
import re
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from lindisc.errors import Fault, InvalidInput, Notice, quoted
from lindisc.tables.readers.options import Ingested, ReadLimits
from lindisc.tables.readers.parsing import Cells, read_cells
from lindisc.tables.readers.source import PIECE_BYTES, BadRow, Block, Source, Task, no_rows, unique_names
from lindisc.tables.readers.tally import Tally
from lindisc.tables.readers.verdict import judge, place
from lindisc.tables.table import Column

_TOTAL = re.compile(r"(?:grand )?(?:totals?|sum|summe|gesamt):?", re.IGNORECASE)
_PANDAS_INDEX = re.compile(r"__index_level_\d+__|Unnamed: 0")


class _Read(NamedTuple):
    block: Block
    cells: Cells | None
    tally: Tally


def convert(
    source: Source, target: Path, limits: ReadLimits, known_columns: Sequence[str], verbatim: Sequence[str]
) -> Ingested:
    """Stores each column as its first block suggests, and starts again if the whole file says otherwise."""
    wanted = {name.casefold() for name in verbatim}
    as_text = _positions(wanted, source.names)
    while True:
        tally, last, complete = Tally(0), None, True
        with closing(_Writer(target, source.reading.decimal)) as writer:
            for read in _read_all(source, frozenset(as_text), limits):
                tally, block = read.tally.after(tally), read.block
                if last is None or block.width != last.block.width:
                    exact = _positions(wanted, source.names)
                needed = (tally.needing_text() | source.quoted | exact | as_text) - block.others.keys()
                if last is None:
                    names, stored_as_text = unique_names(source.names)[0], needed
                complete &= block.width == len(names) and needed == stored_as_text <= set(block.text_columns)
                if complete:
                    writer.write(names, _arrays(read, stored_as_text, exact))
                last = read
        if last is None:
            raise no_rows()
        if complete:
            _refuse_totals(source, last, tally)
            return _judged(source, tally, known_columns)
        as_text = needed | stored_as_text


def _positions(wanted: Collection[str], written: Sequence[str]) -> set[int]:
    return {index for index, name in enumerate(unique_names(written)[0] if wanted else ()) if name.casefold() in wanted}


def survey(source: Source, limits: ReadLimits) -> Ingested:
    """Judges the columns and writes nothing."""
    tally = Tally(0)
    for read in _read_all(source, frozenset(), limits):
        tally = read.tally.after(tally)
    if not tally.rows:
        raise no_rows()
    return _judged(source, tally, ())


def _read_all(source: Source, as_text: frozenset[int], limits: ReadLimits) -> Iterator[_Read]:
    def read(task: Task) -> _Read | None:
        block = task()
        if not block.rows:
            return None
        cells = read_cells(block.texts, source.reading.decimal) if len(block.text_columns) else None
        return _Read(block, cells, Tally.of(block, cells, as_text))

    rows = 0
    threads = min(os.cpu_count() or 1, max(2, limits.memory >> 29), 8)
    try:
        with closing(_in_order(read, source.tasks(as_text), threads)) as results:
            for result in filter(None, results):
                rows += result.block.rows
                yield result
    except BadRow as bad:
        row = rows + bad.offset + 1
        message = f"{place(row, bad.line)} {bad.complaint}"
        raise InvalidInput("malformed_row", message, [Fault(message, row=row)]) from None


_POOL = ThreadPoolExecutor(8, "read")
"""Its threads last, because polars compiles each pattern once per thread."""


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


def _arrays(read: _Read, as_text: Collection[int], exact: Collection[int]) -> list[pa.Array]:
    block, cells, rows = read.block, read.cells, read.block.rows
    arrays = dict(block.others)
    numbers = pa.array(block.numbers.ravel())
    arrays.update((index, numbers.slice(at * rows, rows)) for at, index in enumerate(block.number_columns))
    if cells is not None:
        values = pa.array(cells.values)
        tidied = _plain_strings(cells.texts) if as_text else values
        for at, index in enumerate(block.text_columns):
            if index in exact:
                arrays[index] = _plain_strings(block.texts.slice(at * rows, rows).replace("", None))
            else:
                arrays[index] = (tidied if index in as_text else values).slice(at * rows, rows)
    return [arrays[index] for index in range(block.width)]


def _plain_strings(texts: pl.Series) -> pa.Array:
    return texts.to_arrow(compat_level=pl.CompatLevel.oldest())


class _Writer:
    """Gathers small batches into pieces."""

    def __init__(self, target: Path, decimal: str | None) -> None:
        self._target, self._metadata = target, {"decimal": decimal or ""}
        self._files = ExitStack()
        self._schema: pa.Schema | None = None
        self._waiting: list[pa.RecordBatch] = []
        self._waiting_bytes = 0

    def write(self, names: Sequence[str], arrays: Sequence[pa.Array]) -> None:
        if self._schema is None:
            self._schema = pa.schema(zip(names, (array.type for array in arrays), strict=True), self._metadata)
            sink = self._files.enter_context(pa.output_stream(self._target, compression=None, buffer_size=1 << 16))
            self._writer = self._files.enter_context(pa.ipc.new_file(sink, self._schema))
        self._waiting.append(batch := pa.RecordBatch.from_arrays(arrays, schema=self._schema))
        self._waiting_bytes += batch.nbytes
        if self._waiting_bytes >= PIECE_BYTES // 2:
            self._flush()

    def _flush(self) -> None:
        waiting, self._waiting, self._waiting_bytes = self._waiting, [], 0
        if waiting:
            self._writer.write_batch(waiting[0] if len(waiting) == 1 else pa.concat_batches(waiting))

    def close(self) -> None:
        with self._files:
            self._flush()


def _refuse_totals(source: Source, last: _Read, tally: Tally) -> None:
    """A last row that says "Total" and sums a column would train as one huge sample."""
    block, cells = last.block, last.cells
    if source.reading.header is None or cells is None or tally.rows < 3:
        return
    ends = slice(block.rows - 1, None, block.rows)
    if not any(_TOTAL.fullmatch(text or "") for text in cells.texts.gather_every(block.rows, block.rows - 1)):
        return
    values = np.concatenate([block.numbers.ravel()[ends], cells.values[ends]])
    totals = tally.total[[*block.number_columns, *block.text_columns]]
    if (np.isclose(values, totals / 2, rtol=1e-3) & (values != 0)).any():
        where = place(tally.rows, block.lines[-1] if block.lines else None)
        message = f"{where} is a row of totals, not a sample. Remove it from the file."
        raise InvalidInput("totals_row", message, [Fault(message, row=tally.rows)])


def _judged(source: Source, tally: Tally, known_columns: Sequence[str]) -> Ingested:
    names, notices = unique_names(source.names)
    columns, known = [], set(known_columns)
    for index, (name, evidence) in enumerate(zip(names, tally.evidence(), strict=True)):
        evidence.quoted = index in source.quoted
        column, has_header = judge(name, evidence), source.reading.header is not False
        unnamed = not source.names[index].strip()
        if index in source.declared:
            column = replace(source.declared[index], name=name, missing=column.missing)
        elif unnamed and column.type == "empty" and name not in known and (has_header or index == len(names) - 1):
            continue
        elif (_PANDAS_INDEX.fullmatch(name) or (unnamed and has_header and not index)) and _numbers_rows(column, tally):
            column = Column(name, "text", distinct=tally.rows, role="index")
            notices.append(Notice("row_numbers", f"Column {quoted(name)} numbers the rows, so it is read as text."))
        columns.append(column)
    if not columns:
        raise no_rows()
    return Ingested(columns, tally.rows, replace(source.reading, thousands=tally.thousands), source.notices + notices)


def _numbers_rows(column: Column, tally: Tally) -> bool:
    """Whether the column can be the index that pandas and R save. As a feature, it would leak the order of rows."""
    span = (column.maximum or 0) - (column.minimum or 0) + 1
    return column.type == "integer" and not column.missing and span >= tally.rows
