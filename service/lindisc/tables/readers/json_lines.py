"""Reads JSON Lines: an object on each line."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pydantic_core import from_json

from lindisc.errors import InvalidInput
from lindisc.tables.cells import cell_text
from lindisc.tables.readers.lines import Lines, read_lines
from lindisc.tables.readers.options import Reading, ReadLimits
from lindisc.tables.readers.records import NESTED, as_floats, cells_by_name, first_nested
from lindisc.tables.readers.source import Block, Source, Task, block_bytes, block_rows, check_size, check_width
from lindisc.tables.readers.verdict import unsupported


def open_json_lines(path: Path, limits: ReadLimits) -> Source:
    def tasks(as_text: frozenset[int]) -> Iterator[Task]:
        keys, rows = dict.fromkeys(source.names), 0
        for run in read_lines(path, min(block_bytes(limits), 8 << 20), 2 * block_bytes(limits)):
            lines, records = _parse(run)
            if not keys.keys() >= set().union(*records):
                keys.update(dict.fromkeys(chain.from_iterable(records)))
                check_width(len(keys), limits)
                source.names[:] = keys
            # Absent keys take room too once the table is laid out in columns.
            check_size((rows + len(records)) * len(keys), limits)
            step = block_rows(len(keys), limits)
            for start in range(0, len(records) if keys else 0, step):
                some = slice(start, start + step)
                yield partial(_same, _block(source, records[some], lines[some], rows + start, as_text))
            rows += len(records)

    source = Source([], tasks, Reading("jsonl"))
    return source


def _same(block: Block) -> Block:
    return block


def _parse(run: Lines) -> tuple[list[int], list[dict[str, Any]]]:
    lines, records = [], []
    for line, text in enumerate(run.data.splitlines(), run.first):
        if not text.strip():
            continue
        try:
            record = from_json(text, cache_strings="keys")
        except ValueError as error:
            raise _not_a_record(line, str(error).replace("line 1 ", "")) from None
        if not isinstance(record, dict):
            raise _not_a_record(line, "it is another kind of value")
        lines.append(line)
        records.append(record)
    return lines, records


def _not_a_record(line: int, reason: str) -> InvalidInput:
    message = f"Line {line:,} is not a JSON object: {reason}. JSON Lines has one whole object on each line."
    return InvalidInput("malformed_row", message)


def _block(
    source: Source, records: Sequence[dict[str, Any]], lines: Sequence[int], start: int, as_text: frozenset[int]
) -> Block:
    numbers, texts = {}, {}
    for index, cells in enumerate(cells_by_name(records, source.names)):
        types = set(map(type, cells))
        if (nested := first_nested(cells, types)) is not None:
            source.declared.setdefault(index, unsupported(source.names[index], NESTED, start + nested + 1))
            cells = [None if cell is None else 0 for cell in cells]
        elif str in types:
            source.quoted.add(index)
        values = None if index in as_text or index in source.quoted else as_floats(cells, types)
        if values is not None:
            numbers[index] = values
        else:
            texts[index] = [cell if type(cell) is str else cell_text(cell) for cell in cells]
    matrix = np.array(list(numbers.values())).reshape(len(numbers), len(records))
    series = pl.Series(list(chain.from_iterable(texts.values())), dtype=pl.String)
    return Block(len(records), list(numbers), matrix, list(texts), series, lines=lines)
