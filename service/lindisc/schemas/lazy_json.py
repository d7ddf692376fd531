"""JSON whose lists of numbers go straight into arrays, without a Python object for each. It wraps simdjson."""

import mmap
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import orjson
import simdjson
from numpy.typing import NDArray

from lindisc.matrix.arrays import Floats
from lindisc.settings import SMALL_BODY

Text = bytes | mmap.mmap
LazyList = simdjson.Array
LazyObject = simdjson.Object

LONGEST_COUNTED = 2**24 - 1
"""The length that a LazyList gives if it is any longer."""
_SLICE = 2**20
_ROW_GAP = re.compile(rb"[ \t\r\n]*,[ \t\r\n]*(?=\[)")
_BUFFER_TYPES = {"f": ("d", np.float64), "i": ("i", np.int64), "u": ("u", np.uint64)}
_PARSER = simdjson.Parser()


def parse(text: bytes) -> Any:
    """Raises ValueError for what is not JSON."""
    # A new parser's memory costs as much as parsing. The shared one keeps it, and is busy while its document lives.
    if len(text) <= 2 * SMALL_BODY:
        with suppress(RuntimeError):
            return _PARSER.parse(text)
    try:
        return simdjson.Parser().parse(text)
    except RuntimeError as error:
        raise ValueError(error) from None


def to_json(value: Any) -> bytes:
    """Of plain values that may hold lazy ones."""
    return orjson.dumps(value, default=lambda lazy: orjson.Fragment(lazy.mini))


def numbers(values: LazyList, kind: str = "f") -> NDArray[Any] | None:
    """The elements, with lists within lists flattened, if all are numbers of this NumPy kind."""
    if kind in _BUFFER_TYPES:
        code, dtype = _BUFFER_TYPES[kind]
        with suppress(TypeError, ValueError, RuntimeError):
            return np.frombuffer(values.as_buffer(of_type=code), dtype)  # type: ignore[arg-type]
    return None


def read_matrix(text: Text, start: int, memory: float) -> tuple[Floats, int] | None:
    """The list that opens just before `start` and the place of its `]`, if it holds rows of numbers of one length."""
    closing, count = _measure(text, start)
    end = text.rfind(b"]", start, max(closing, 0)) + 1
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
            if (values := numbers(rows)) is None:
                return None
            matrix[filled : filled + len(rows)] = values.reshape(len(rows), matrix.shape[1])
            filled += len(rows)
            del rows  # This frees the shared parser.
    except (ValueError, TypeError):
        return None
    # Lists within rows have brackets too, so that fewer rows than `count` turn up.
    return (matrix, closing) if matrix is not None and filled == count else None


def _measure(text: Text, start: int) -> tuple[int, int]:
    """Where a matrix of numbers would close, which is before any quote or brace, and how many rows it would have."""
    closing, brackets = -1, 0
    for low in range(start, len(text), _SLICE):
        high = min(low + _SLICE, len(text))
        stop = min((at for mark in (b'"', b"}") if (at := text.find(mark, low, high)) >= 0), default=high)
        brackets += int(np.count_nonzero(np.frombuffer(text, np.uint8, stop - low, low) == ord("]")))
        closing = max(closing, text.rfind(b"]", low, stop))
        _release(text, low, stop)
        if stop < high:
            break
    return closing, brackets - 1


def _slices(text: Text, low: int, end: int) -> Iterator[Any]:
    """Parse whole rows, about a megabyte at a time, so that the parser's memory stays small."""
    while True:
        high = text.find(b"]", min(low + _SLICE, end - 1), end) + 1
        if high - low > 8 * _SLICE:
            raise ValueError("a row is too long")
        with memoryview(text) as view:
            rows = b"".join((b"[", view[low:high], b"]"))
        yield parse(rows)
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
