"""From JSON bytes to validated requests.

Pydantic judges every body. Only a large `samples` matrix bypasses it, cut out of the text and read by simdjson; when
anything about that matrix is in doubt, pydantic gets the whole body instead.
"""

import mmap
import re
import secrets
from codecs import BOM_UTF8
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from lindisc.errors import Fault, InvalidInput, TooLarge, invalid_at, quoted
from lindisc.matrix.arrays import Floats
from lindisc.schemas.lazy_json import Text, read_matrix
from lindisc.schemas.models import ModelExport
from lindisc.schemas.requests import SampleSet
from lindisc.settings import SMALL_BODY

Body = bytes | Path
"""A body's bytes, or the file that holds them."""
ModelT = TypeVar("ModelT", bound=BaseModel)
SampleSetT = TypeVar("SampleSetT", bound=SampleSet)

MAX_FAULTS = 20
_MOST_FAULTS_READ = 1000
_WORTH_CUTTING = 4096
_GZIP = b"\x1f\x8b"
_MATRIX_START = re.compile(rb'"samples"\s{0,99}:\s{0,99}\[')
# It stands in for the matrix. Finding it in `samples` proves that the text which was cut out was that field.
_MARKER = secrets.randbits(52)


def decode(model: type[ModelT], body: Body, memory: float) -> ModelT:
    text = (body if isinstance(body, bytes) else body.read_bytes()).removeprefix(BOM_UTF8)
    if len(text) > SMALL_BODY and (size := 4 * len(text) + 100 * text.count(b",") + 200 * text.count(b"[")) > memory:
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
    opening = _MATRIX_START.search(text)
    if not opening or not (found := read_matrix(text, opening.end(), memory)):
        return None
    matrix, closing = found
    try:
        request = decode(model, b"%b[%d]%b" % (text[: opening.end()], _MARKER, text[closing:]), memory - matrix.nbytes)
    except InvalidInput as error:
        if error.code == "invalid_json":  # Its line and column would be those of the shortened text.
            return None
        raise
    return (request, matrix) if request.samples == [[_MARKER]] else None
