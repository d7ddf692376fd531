"""From JSON bytes to validated requests.

Pydantic judges every body. Only a large `samples` matrix bypasses it, cut out of the text and read by simdjson; when
anything about that matrix is in doubt, pydantic gets the whole body instead.
"""

import mmap
import re
import secrets
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import simdjson
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from lindisc.errors import Fault, InvalidInput, TooLarge, invalid_at, quoted
from lindisc.matrix.arrays import Floats
from lindisc.schemas.models import ModelExport
from lindisc.schemas.requests import SampleSet

Body = bytes | Path
"""A body's bytes, or the file that holds them."""
Text = bytes | mmap.mmap
ModelT = TypeVar("ModelT", bound=BaseModel)
SampleSetT = TypeVar("SampleSetT", bound=SampleSet)

MAX_FAULTS = 20
_MOST_FAULTS_READ = 1000
_WORTH_CUTTING = 4096
_GZIP = b"\x1f\x8b"
_SLICE = 2**20
_MATRIX_START = re.compile(rb'"samples"\s{0,99}:\s{0,99}\[')
_ROW_GAP = re.compile(rb"[ \t\r\n]*,[ \t\r\n]*(?=\[)")
# It stands in for the matrix. Finding it in `samples` proves that the text which was cut out was that field.
_MARKER = secrets.randbits(52)
_PARSER = simdjson.Parser()


def decode(model: type[ModelT], body: Body, memory: float) -> ModelT:
    text = (body if isinstance(body, bytes) else body.read_bytes()).removeprefix(BOM_UTF8)
    if len(text) > _SLICE and (size := 4 * len(text) + 100 * text.count(b",") + 200 * text.count(b"[")) > memory:
        raise TooLarge(
            "memory_limit",
            f"Parsing this body needs about {size / 1e6:,.0f} MB, which is more than --memory-limit leaves. "
            "Upload the table as a dataset.",
        )
    try:
        # Straight from JSON is quicker, but gives each of an export's many "field required" a copy of the body.
        if model is ModelExport:
            return model.model_validate(from_json(text), strict=True)
        return model.model_validate_json(text, strict=True)
    except ValidationError as error:
        if error.error_count() > _MOST_FAULTS_READ:
            raise invalid_at("", "invalid_request", f"{error.error_count():,} fields are unknown or wrong.") from None
        problems = error.errors(include_url=False, include_context=False, include_input=False)[:MAX_FAULTS]
        if problems[0]["type"] == "json_invalid":
            raise not_json(text, problems[0]["msg"]) from None
        faults = [_fault(problem) for problem in problems]
        raise InvalidInput(
            "invalid_request", f"{faults[0].pointer or 'The body'}: {faults[0].message}", faults
        ) from None
    except ValueError as error:
        raise not_json(text, f"Invalid JSON: {error}") from None


def not_json(text: bytes, message: str) -> InvalidInput:
    if text.startswith(_GZIP):
        message = "The body is gzipped. Say so with the header Content-Encoding: gzip."
    return invalid_at("", "invalid_json", message)


def decode_samples(model: type[SampleSetT], body: Body, memory: float) -> tuple[SampleSetT, Floats | None]:
    """The request, and its `samples` as an array. Read the matrix from the array, never from the request."""
    if isinstance(body, Path):
        with body.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
            found = _cut_matrix(model, text, memory)
    else:
        found = _cut_matrix(model, body, memory) if len(body) > _WORTH_CUTTING else None
    if found:
        return found
    request = decode(model, body, memory)
    return request, _rectangle(request.samples) if request.samples else None


def _fault(problem: Mapping[str, Any]) -> Fault:
    steps = problem["loc"]
    pointer = "".join("/" + str(step)[:100].replace("~", "~0").replace("/", "~1") for step in steps)
    message = f"Unknown field {quoted(steps[-1])}" if problem["type"] == "extra_forbidden" else problem["msg"]
    if len(steps) > 1 and steps[0] == "samples":
        column = f"column_{steps[2] + 1}" if len(steps) > 2 else None
        return Fault(message, pointer, steps[1] + 1, column)
    return Fault(message, pointer)


def _rectangle(rows: list[list[float]]) -> Floats:
    width = len(rows[0])
    for index, row in enumerate(rows):
        if len(row) != width or not row:
            expected = f"the first has {width}" if width else "at least one is needed"
            message = f"Row {index + 1} of samples has {len(row)} values, and {expected}."
            raise InvalidInput("ragged_rows", message, [Fault(message, f"/samples/{index}", index + 1)])
    return np.array(rows, dtype=np.float64)


def _cut_matrix(model: type[SampleSetT], text: Text, memory: float) -> tuple[SampleSetT, Floats] | None:
    found = _MATRIX_START.search(text)
    if not found:
        return None
    start = found.end()
    closing, count = _measure(text, start)
    matrix = _read_rows(text, start, text.rfind(b"]", start, max(closing, 0)) + 1, closing, count - 1, memory)
    if matrix is None:
        return None
    try:
        request = decode(model, b"%b[%d]%b" % (text[:start], _MARKER, text[closing:]), memory - matrix.nbytes)
    except InvalidInput as error:
        if error.code == "invalid_json":  # Its line and column would be those of the shortened text.
            return None
        raise
    return (request, matrix) if request.samples == [[_MARKER]] else None


def _measure(text: Text, start: int) -> tuple[int, int]:
    """Where a matrix of numbers would close, which is before any quote or brace, and the `]` up to there."""
    closing, count = -1, 0
    for low in range(start, len(text), _SLICE):
        high = min(low + _SLICE, len(text))
        stop = min((at for mark in (b'"', b"}") if (at := text.find(mark, low, high)) >= 0), default=high)
        count += int(np.count_nonzero(np.frombuffer(text, np.uint8, stop - low, low) == ord("]")))
        closing = max(closing, text.rfind(b"]", low, stop))
        _release(text, low, stop)
        if stop < high:
            break
    return closing, count


def _read_rows(text: Text, start: int, end: int, closing: int, count: int, memory: float) -> Floats | None:
    """The `count` rows between `start` and `end`, or None unless they are flat lists of numbers of one length."""
    if count < 1 or text[end:closing].strip(b" \t\r\n"):
        return None
    matrix, filled = None, 0
    try:
        for rows in _slices(text, start, end):
            (width,) = set(map(len, rows))
            if matrix is None:
                if not 0 < count * width <= min(end - start, memory / 8):
                    return None
                matrix = np.empty((count, width))
            values = np.frombuffer(rows.as_buffer(of_type="d")).reshape(len(rows), matrix.shape[1])
            matrix[filled : filled + len(rows)] = values
            filled += len(rows)
            del rows  # The parser can be used again only once nothing points into it.
    except (ValueError, TypeError, RuntimeError):
        return None
    # `as_buffer` flattens lists within rows. Those have brackets too, so that fewer rows than `count` turn up.
    return matrix if filled == count else None


def _slices(text: Text, low: int, end: int) -> Iterator[Any]:
    """Parse whole rows, about a megabyte at a time, so that the parser's memory stays small."""
    while True:
        high = text.find(b"]", min(low + _SLICE, end - 1), end) + 1
        if high - low > 8 * _SLICE:
            raise ValueError("a row is too long")
        with memoryview(text) as view:
            rows = b"".join((b"[", view[low:high], b"]"))
        yield _PARSER.parse(rows)
        _release(text, low, high)
        if high == end:
            return
        gap = _ROW_GAP.match(text, high, end)
        if not gap:
            raise ValueError("rows are not separated by a comma")
        low = gap.end()


def _release(text: Text, low: int, high: int) -> None:
    """Mapped pages count as this process's memory until they are given back."""
    if isinstance(text, mmap.mmap):
        low -= low % mmap.PAGESIZE
        text.madvise(mmap.MADV_DONTNEED, low, high - low)
