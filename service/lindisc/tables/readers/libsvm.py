"""Reads the LIBSVM format: on each line a label, and then `index:value` for each cell that is not 0."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from lindisc.errors import TooLarge, quoted
from lindisc.matrix.arrays import Floats, Integers
from lindisc.matrix.compressed import CompressedMatrix
from lindisc.schemas.datasets import FileReading
from lindisc.settings import MAX_SPARSE_INDEX
from lindisc.tables.batches import Batch
from lindisc.tables.readers.libsvm_scan import FINE, LARGE_INDEX, NO_INDEX, scan
from lindisc.tables.readers.lines import Lines, read_lines
from lindisc.tables.readers.opened import BadRow, OpenFile, ReadRequest
from lindisc.tables.sparse_rows import FEATURES, repeated_cell
from lindisc.tables.verdict import Declared

_CELL = rb"(?:0|[1-9]\d*+):[^\s:,;]++"
SIGNATURE = (
    rb"(?:\s++|#[^\n]*+|[-+]?[\d.]++(?=[ \t]*[\r\n]))*+"  # Comments, and rows with no cells.
    rb"(?:[-+]?[\d.]++(?:[eE][-+]?\d+)?(?:[ \t]+qid:\d+)?|(?:[^\s:]++[ \t]+)?" + _CELL + rb")"
    rb"(?:[ \t]+" + _CELL + rb")++[ \t]*(?:[\r\n#]|\d*:?\Z)"
)
_WORTH_COMPILING = 1 << 20
_POWERS = np.array([float(10**power) for power in range(23)])


def open_libsvm(path: Path, request: ReadRequest) -> OpenFile:
    size = request.limits.batch_bytes
    scanner = _compiled_scan() if path.stat().st_size >= _WORTH_COMPILING else scan
    tasks = (partial(_batch, scanner, run) for run in read_lines(path, min(size, 16 << 20), 2 * size))
    return OpenFile(["label", FEATURES], tasks, FileReading(format="libsvm"), declared={1: Declared("sparse")})


@cache
def _compiled_scan() -> Callable[..., Any]:
    from lindisc.solvers.compiled import compiled

    return compiled(scan)


def _batch(scanner: Callable[..., Any], run: Lines) -> Batch:
    text = run.data if run.data.endswith(b"\n") else run.data + b"\n"
    # A row takes at least 2 bytes and a cell 4. Memory that is never written costs nothing.
    most = len(text) // 2 + 1
    rows, labels = np.empty((most, 2), np.int32), np.empty(most)
    indices, values = np.empty(most // 2, np.int32), np.empty(most // 2)
    long_numbers, long_text = np.empty((2, most), np.int32), np.empty(len(text), np.uint8)
    outcome, at, count, cells, longs, ascending = scanner(
        memoryview(text), MAX_SPARSE_INDEX, _POWERS, rows, labels, indices, values, long_numbers, long_text
    )
    if outcome != FINE:
        raise _refusal(outcome, text[at : at + 200], count, run.first + text.count(b"\n", 0, at))
    lines, labels, indices = (run.first + rows[:count, 0].astype(np.int64)).tolist(), labels[:count], indices[:cells]
    matrix = CompressedMatrix(np.append(0, rows[:count, 1]), indices, values[:cells], MAX_SPARSE_INDEX + 1)
    if longs:
        places, numbers = long_numbers[0, :longs], _parsed(long_text, long_numbers[1, :longs])
        if not (finite := np.isfinite(numbers)).all():
            place = int(places[finite.argmin()])
            row = -1 - place if place < 0 else matrix.row_of(place)
            raise BadRow(row, lines[row], "has a number that is too large for double precision.")
        values[places[places >= 0]] *= numbers[places >= 0]
        labels[-1 - places[places < 0]] *= numbers[places < 0]
    if not ascending and (cell := repeated_cell(matrix)) is not None:
        row = matrix.row_of(cell)
        raise BadRow(row, lines[row], f"has the index {indices[cell]} more than once.")
    return replace(Batch.of(count, 2, {0: [labels]}), sparse={1: matrix}, lines=lines)


def _parsed(text: Integers, ends: Integers) -> Floats:
    offsets = pa.py_buffer(np.append(0, ends).astype(np.int32))
    numbers: Floats = pa.StringArray.from_buffers(len(ends), offsets, pa.py_buffer(text)).cast(pa.float64()).to_numpy()
    return numbers


def _refusal(outcome: int, rest: bytes, row: int, line: int) -> Exception:
    token = re.split(r"\s", rest.decode(errors="replace"))[0]
    if outcome == LARGE_INDEX:
        message = f"Line {line:,} has the cell {quoted(token)}, and the largest index is {MAX_SPARSE_INDEX:,}."
        return TooLarge("too_many_features", message)
    if outcome == NO_INDEX:
        expected = "index:value, with a whole index from 0"
    else:
        expected = "index:value, with a finite number" if ":" in token else "one number as the label"
    return BadRow(row, line, f"has {quoted(token)} where LIBSVM has {expected}. For another format, set `separator`.")
