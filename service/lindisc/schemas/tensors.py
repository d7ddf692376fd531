"""Tensors of the Open Inference Protocol, from and to JSON and its binary extension."""

import math
import re
import struct
from collections.abc import Iterator
from itertools import chain
from types import NoneType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lindisc.errors import InvalidInput, TooLarge, quoted
from lindisc.schemas.decoding import decode, not_json
from lindisc.schemas.inference import InferenceRequest, Tensor
from lindisc.schemas.lazy_json import LONGEST_COUNTED, LazyList, LazyObject, numbers, parse, to_json

Array = NDArray[Any]
"""BYTES elements are objects: strings, or None."""

DTYPES: dict[str, np.dtype[Any]] = {
    "BOOL": np.dtype("?"),
    **{f"UINT{8 * size}": np.dtype(f"<u{size}") for size in (1, 2, 4, 8)},
    **{f"INT{8 * size}": np.dtype(f"<i{size}") for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
    "BF16": np.dtype("<f2"),
    "BYTES": np.dtype(object),
}
_LENGTH = struct.Struct("<I")
_JSON_TYPES: dict[str, set[type]] = {"f": {float, int, NoneType}, "b": {bool}, "O": {str, NoneType}}
_REQUEST_FIELDS, _TENSOR_FIELDS = frozenset(InferenceRequest.model_fields), frozenset(Tensor.model_fields)
_STRING_OR_BETWEEN = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|[^"]+', re.DOTALL)


def refuse(tensor: Tensor, message: str) -> InvalidInput:
    return InvalidInput("invalid_tensor", f"Input {quoted(tensor.name)}: {message}")


class Message:
    """A request. Pydantic judges all but the elements, which stay in simdjson or in the body until they are read."""

    def __init__(self, body: bytes, json_length: int | None, memory: float) -> None:
        if json_length is not None and json_length > len(body):
            raise InvalidInput("invalid_tensor", "Inference-Header-Content-Length is greater than the body's length.")
        text = body[:json_length]
        self._binary = memoryview(body)[len(text) :]
        self._spare = memory - len(body)
        self._reserve(20 * len(text))
        try:
            document = _parse(text)
        except ValueError as error:
            hint = "Binary tensors need the header Inference-Header-Content-Length."
            raise not_json(text, f"The body is not JSON ({error}). {hint}") from None
        outline = _outline(document, _REQUEST_FIELDS)
        self._lists: list[Any] = []
        if isinstance(document, LazyObject) and isinstance(inputs := document.get("inputs"), LazyList):
            self._reserve(2000 * len(inputs))
            outline["inputs"] = [_outline(tensor, _TENSOR_FIELDS) for tensor in inputs]
            self._lists = [tensor.get("data") for tensor in inputs if isinstance(tensor, LazyObject)]
        self.request = decode(InferenceRequest, to_json(outline), self._spare)

    def _reserve(self, size: int) -> None:
        self._spare -= size
        if self._spare < 0:
            raise TooLarge("memory_limit", "These tensors need more memory than --memory-limit. Send fewer rows.")

    def arrays(self) -> Iterator[Array]:
        """The elements of each input, in its shape."""
        position = 0
        for tensor, data in zip(self.request.inputs, self._lists, strict=True):
            size = tensor.parameters.binary_data_size if tensor.parameters else None
            if (size is None) == (data is None):
                raise refuse(tensor, "Give either data or the parameter binary_data_size.")
            if size is None:
                self._reserve(60 * len(data))
                array = _from_json(tensor, data)
            else:
                if position + size > len(self._binary):
                    raise refuse(tensor, f"The body ends before its {size:,} bytes do.")
                self._reserve(
                    25 * size if tensor.datatype == "BYTES" else 10 * size // DTYPES[tensor.datatype].itemsize
                )
                array = _from_bytes(tensor, self._binary[position : position + size])
                position += size
            if array.size != math.prod(tensor.shape):
                raise refuse(tensor, f"It has {array.size:,} elements, and its shape is {tensor.shape}.")
            yield array.reshape(tensor.shape)
        if position < len(self._binary):
            raise InvalidInput("invalid_tensor", f"{len(self._binary) - position:,} bytes belong to no input.")


def _parse(text: bytes) -> Any:
    try:
        return parse(text)
    except ValueError:
        if b"NaN" not in text:
            raise
    # JSON has no NaN, but tritonclient writes it. It means what null does.
    return parse(_STRING_OR_BETWEEN.sub(lambda part: part[1] or part[0].replace(b"NaN", b"null"), text))


def _outline(value: Any, fields: frozenset[str]) -> Any:
    """The known fields of an object, with an empty list for its elements."""
    if not isinstance(value, LazyObject):
        return value
    found = {name: value[name] for name in fields.intersection(value)}
    return found | {"data": []} if isinstance(found.get("data"), LazyList) else found


def _from_json(tensor: Tensor, data: Any) -> Array:
    dtype = DTYPES[tensor.datatype]
    nested = len(tensor.shape) == 2 and isinstance(next(iter(data), None), LazyList)
    if nested and not all(isinstance(row, LazyList) and len(row) == tensor.shape[1] for row in data):
        raise refuse(tensor, f"Each row of data must be a list of {tensor.shape[1]} elements.")
    count = len(data) * tensor.shape[1] if nested else len(data)
    found = numbers(data, dtype.kind)
    # The count gives away lists within lists. Fractions keep the precision that they were written in.
    flat = found is not None and (len(found) == count or len(data) == LONGEST_COUNTED)
    if found is not None and flat and (dtype.kind == "f" or (found.astype(dtype) == found).all()):
        return found
    cells = list(chain.from_iterable(data) if nested else data)
    if not _JSON_TYPES.get(dtype.kind, set()).issuperset(map(type, cells)):
        raise refuse(tensor, f"Each element of data must be of the type {tensor.datatype}.")
    return np.array(cells, np.float64 if dtype.kind == "f" else dtype)


def _from_bytes(tensor: Tensor, raw: memoryview) -> Array:
    dtype = DTYPES[tensor.datatype]
    if tensor.datatype == "BYTES":
        try:
            return np.array(list(_strings(raw)), dtype)
        except (struct.error, UnicodeDecodeError):
            raise refuse(tensor, "Each element must be a length in 4 bytes, and then as many of UTF-8.") from None
    if len(raw) % dtype.itemsize:
        raise refuse(tensor, f"{len(raw):,} bytes are no whole number of {tensor.datatype} elements.")
    if tensor.datatype == "BF16":  # The upper half of an FP32.
        return (np.frombuffer(raw, "<u2").astype(np.uint32) << 16).view(np.float32)
    return np.frombuffer(raw, np.uint8) != 0 if tensor.datatype == "BOOL" else np.frombuffer(raw, dtype)


def _strings(raw: memoryview) -> Iterator[str]:
    end = 0
    while end < len(raw):
        start = end + _LENGTH.size
        end = start + _LENGTH.unpack_from(raw, end)[0]
        if end > len(raw):
            raise struct.error
        yield str(raw[start:end], "utf-8")


def binary_elements(datatype: str, values: list[Any]) -> Array:
    """Values as the elements of a binary tensor."""
    if datatype == "BYTES":
        values = [_LENGTH.pack(len(raw)) + raw for raw in map(str.encode, values)]
    return np.array(values, DTYPES[datatype])


def output(name: str, datatype: str, values: Array | list[Any], binary: bool) -> tuple[dict[str, Any], bytes]:
    """The fields of a Tensor, and the bytes that follow the JSON for it. Only JSON is made from a list."""
    fields = {"name": name, "datatype": datatype}
    if isinstance(values, list):
        return {**fields, "shape": [len(values)], "data": values}, b""
    if not binary:
        return {**fields, "shape": values.shape, "data": values.ravel()}, b""
    raw = b"".join(values.tolist()) if datatype == "BYTES" else values.astype(DTYPES[datatype], copy=False).tobytes()
    return {**fields, "shape": values.shape, "parameters": {"binary_data_size": len(raw)}}, raw
