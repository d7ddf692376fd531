"""Reads records in JSON: an object on each line, or one array of them."""

import codecs
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from lindisc.errors import InvalidInput
from lindisc.schemas.datasets import FileReading
from lindisc.tables.batches import Batch, batch_of_values, cells_by_name
from lindisc.tables.readers.lines import Lines, read_lines
from lindisc.tables.readers.opened import OpenFile, ReadLimits, ReadRequest, Task, unsupported_format

Records = Sequence[dict[str, Any]]
_PARSED_BYTES = 12
"""For each byte of JSON, what its values take in memory."""


def open_json_lines(path: Path, request: ReadRequest) -> OpenFile:
    limits = request.limits
    with path.open("rb") as file:
        is_one_line = len(file.readline(limits.batch_bytes).strip()) + 8 >= path.stat().st_size
    if is_one_line:
        _refuse_one_object(path, limits)

    def runs() -> Iterator[tuple[Records, list[int] | None]]:
        try:
            yield from map(_parse, read_lines(path, min(limits.batch_bytes, 8 << 20), 2 * limits.batch_bytes))
        except InvalidInput:
            _refuse_one_object(path, limits)
            raise

    return _open("jsonl", runs(), limits)


def open_json_array(path: Path, request: ReadRequest) -> OpenFile:
    way_out = "Save it as JSON Lines, with an object on each line, which streams."
    request.limits.check_memory(_PARSED_BYTES * path.stat().st_size, "The JSON array", way_out)
    try:
        records = _whole(path)
    except ValueError as error:
        raise InvalidInput("unreadable_file", f"The file begins as a JSON array, but is none: {error}.") from None
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InvalidInput("malformed_row", f"Item {number:,} of the JSON array is not an object.")
    return _open("json", iter([(records, None)]), request.limits)


def _whole(path: Path) -> Any:
    return from_json(path.read_bytes().removeprefix(codecs.BOM_UTF8), cache_strings="keys")


def _refuse_one_object(path: Path, limits: ReadLimits) -> None:
    """Such as pandas writes by default, or a web service wraps its records in."""
    try:
        whole = _whole(path) if _PARSED_BYTES * path.stat().st_size <= limits.memory else {}
    except ValueError:
        return
    nested = [value for value in whole.values() if isinstance(value, (list, dict))] if isinstance(whole, dict) else []
    if nested and (len(nested) == len(whole) or any(isinstance(item, dict) for items in nested for item in items)):
        way_out = "Send an array of records, as pandas' to_json(orient='records') writes, or one record on each line."
        raise unsupported_format(
            "one JSON object that holds a table, such as pandas' to_json writes by default", way_out
        )


def _open(form: str, runs: Iterator[tuple[Records, list[int] | None]], limits: ReadLimits) -> OpenFile:
    names: list[str] = []

    def tasks() -> Iterator[Task]:
        keys: dict[str, None] = {}
        rows = 0
        for records, lines in runs:
            if not keys.keys() >= set().union(*records):
                keys.update(dict.fromkeys(chain.from_iterable(records)))
                limits.check_width(len(keys))
                names[:] = keys
            # Absent keys take room too once the table is laid out in columns.
            limits.check_size((rows := rows + len(records)) * len(keys))
            step = limits.batch_rows(len(keys))
            for start in range(0, len(records) if keys else 0, step):
                some = slice(start, start + step)
                yield partial(_batch, records[some], list(keys), lines and lines[some])

    return OpenFile(names, tasks(), FileReading(format=form))


def _batch(records: Records, names: Sequence[str], lines: Sequence[int] | None) -> Batch:
    return replace(batch_of_values(cells_by_name(records, names), len(records)), lines=lines)


def _parse(run: Lines) -> tuple[Records, list[int]]:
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
    return records, lines


def _not_a_record(line: int, reason: str) -> InvalidInput:
    message = f"Line {line:,} is not a JSON object: {reason}. JSON Lines has one whole object on each line."
    return InvalidInput("malformed_row", message)
