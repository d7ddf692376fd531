"""From Arrow's arrays to batches, believing what a typed file declares of its columns."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from lindisc.matrix.arrays import Floats, Integers, Mask
from lindisc.schemas.datasets import FileReading
from lindisc.tables.batches import Batch, Unusable
from lindisc.tables.cells import LARGEST_EXACT
from lindisc.tables.readers.opened import PIECE_BYTES, OpenFile, ReadLimits, Task, damaged
from lindisc.tables.strings import ListedStrings, Strings
from lindisc.tables.verdict import Declared

Array: TypeAlias = pa.Array | pa.ChunkedArray
_FLOAT, _TEXT = pa.float64(), pa.large_string()
_FEW_STRINGS = 300
"""Up to this many, Python is done before RE2 has compiled its patterns."""
_TICKS = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_PERIODS = {"Y": ("Y", 1, 0), "A": ("Y", 1, 0), "Q": ("M", 3, 0), "W": ("D", 7, -10), "min": ("m", 1, 0)}
"""Of pandas' frequencies that NumPy names otherwise: NumPy's unit, and the start of period n as a·n + b of those."""


@dataclass(frozen=True)
class ArrowStrings:
    array: pa.Array

    def __len__(self) -> int:
        return len(self.array)

    def to_list(self) -> Sequence[str]:
        items: list[str] = self.array.to_numpy(zero_copy_only=False).tolist()
        return items

    def take(self, indices: Integers) -> Strings:
        return strings_of(self.array.take(indices))

    def stripped(self) -> Strings:
        return ArrowStrings(pc.utf8_trim_whitespace(self.array))

    def matches(self, pattern: str) -> Mask:
        found: Mask = pc.match_substring_regex(self.array, f"^(?:{pattern})$").to_numpy(zero_copy_only=False)
        return found

    def replaced(self, pattern: str, replacement: str) -> Strings:
        replace_all = pc.replace_substring if pattern == "," else pc.replace_substring_regex
        return ArrowStrings(replace_all(self.array, pattern, replacement))

    def to_floats(self) -> Floats:
        floats: Floats = self.array.cast(_FLOAT).to_numpy()
        return floats


def strings_of(array: pa.Array) -> Strings:
    return ListedStrings(array.to_pylist()) if len(array) <= _FEW_STRINGS else ArrowStrings(array)


def family(kind: pa.DataType) -> str:
    """What an Arrow type holds: number, boolean, text, date, empty or unsupported."""
    types = pa.types
    if types.is_floating(kind) or types.is_integer(kind) or types.is_decimal(kind) or types.is_duration(kind):
        return "number"
    if types.is_dictionary(kind):
        return family(kind.value_type)
    if isinstance(kind, pa.BaseExtensionType):
        return "text" if kind.extension_name == "arrow.uuid" else family(kind.storage_type)
    if str(kind).removeprefix("large_").removesuffix("_view") in ("string", "binary") or types.is_time(kind):
        return "text"
    if types.is_timestamp(kind) or types.is_date(kind):
        return "date"
    return "boolean" if types.is_boolean(kind) else "empty" if types.is_null(kind) else "unsupported"


def chunks_of(array: Array) -> list[pa.Array]:
    return list(array.chunks) if isinstance(array, pa.ChunkedArray) else [array]


def _as_floats(array: pa.Array) -> Floats:
    """With NaN for null, and dates and durations in seconds. Floats without nulls are not copied."""
    kind = array.type
    if pa.types.is_dictionary(kind):
        return _as_floats(array.dictionary_decode())
    if isinstance(kind, pa.BaseExtensionType):
        return _as_floats(array.storage)
    if pa.types.is_date(kind):
        return _as_floats(array.cast(pa.timestamp("ms")))
    if pa.types.is_temporal(kind):
        return _as_floats(array.view(pa.int64())) / _TICKS[kind.unit]
    if pa.types.is_float16(kind):
        # Through text, it is 0.1 and not 0.09998.
        distinct, codes = np.unique(array.to_numpy(zero_copy_only=False), return_inverse=True)
        return distinct.astype(str).astype(np.float64)[codes]
    if not pa.types.is_floating(kind):
        # Through text, a decimal becomes the nearest float.
        array = (array.cast(pa.string()) if pa.types.is_decimal(kind) else array).cast(_FLOAT, safe=False)
    values: Floats = array.to_numpy(zero_copy_only=False)
    return values


def _as_text(array: pa.Array) -> pa.Array:
    """A dictionary stays one, unless it is larger than the rows."""
    if isinstance(array.type, pa.UuidType):
        return pa.array([None if cell is None else str(cell) for cell in array.to_pylist()], _TEXT)
    if not pa.types.is_dictionary(array.type):
        return array.cast(_TEXT)
    if len(array.dictionary) > len(array) or array.dictionary.null_count:
        return array.dictionary.cast(_TEXT).take(array.indices)
    return pa.DictionaryArray.from_arrays(array.indices, array.dictionary.cast(_TEXT), safe=False)


def coded(parts: Sequence[pa.Array]) -> tuple[Integers, Strings]:
    """The codes of arrays of text, one after the other, and their levels."""
    is_coded = [pa.types.is_dictionary(part.type) for part in parts]
    plain = pa.chunked_array([part for part, has in zip(parts, is_coded, strict=True) if not has], _TEXT)
    shared = plain.combine_chunks().dictionary_encode()
    levels, count, taken, codes = [shared.dictionary], len(shared.dictionary), 0, [np.empty(0, np.int32)]
    shared_codes = shared.indices.fill_null(-1).to_numpy()
    for part, has_own in zip(parts, is_coded, strict=True):
        if has_own:
            codes.append(part.indices.cast(pa.int32()).fill_null(-1 - count).to_numpy() + count)
            levels.append(part.dictionary)
            count += len(part.dictionary)
        else:
            codes.append(shared_codes[taken : taken + len(part)])
            taken += len(part)
    return np.concatenate(codes), strings_of(pa.concat_arrays(levels))


def typed_batch(columns: Sequence[Array]) -> Batch:
    numbers: dict[int, list[Floats]] = {}
    texts: dict[int, list[pa.Array]] = {}
    dated, quoted, unusable = [], [], {}
    for index, column in enumerate(columns):
        kind, chunks = "number" if column.type == _FLOAT else family(column.type), chunks_of(column)
        if kind == "text":
            try:
                texts[index] = list(map(_as_text, chunks))
                quoted.append(index)
            except pa.ArrowInvalid:
                unusable[index] = Unusable("bytes that are not UTF-8 text")
        elif kind == "unsupported":
            unusable[index] = Unusable(f"values of type {str(column.type)[:60]}")
        elif kind != "empty":
            parts = list(map(_as_floats, chunks))
            if _may_be_long(column.type) and any((np.abs(part) >= LARGEST_EXACT).any() for part in parts):
                texts[index] = list(map(_as_text, chunks))
            else:
                numbers[index] = parts
                dated += [index] * (kind == "date")
    text = coded([part for parts in texts.values() for part in parts]) if texts else (None, None)
    batch = Batch.of(len(columns[0]), len(columns), numbers, list(texts), *text)
    return replace(batch, dated=dated, quoted=quoted, unusable=unusable)


def _may_be_long(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return bool((pa.types.is_integer(kind) and kind.bit_width == 64) or pa.types.is_decimal(kind))


def period_of(field: pa.Field) -> str | None:
    """The frequency of a column of pandas' periods, which are stored as their count since 1970."""
    metadata = field.metadata or {}
    if getattr(field.type, "extension_name", None) == "pandas.period":
        return str(field.type.freq)
    if metadata.get(b"ARROW:extension:name") == b"pandas.period":
        with suppress(ValueError, LookupError, TypeError):
            return str(orjson.loads(metadata[b"ARROW:extension:metadata"])["freq"])
    return None


def period_starts(column: Array, frequency: str) -> pa.Array:
    counts = np.concatenate([_as_floats(chunk) for chunk in chunks_of(column)])
    name, missing = frequency.lstrip("0123456789").partition("-")[0], np.isnan(counts)
    unit, step, first = _PERIODS.get(name, (name, 1, 0))
    periods = np.where(missing, 0, counts).astype(np.int64) * step + first
    try:
        starts = (
            np.busday_offset(np.datetime64(0, "D"), periods) if name == "B" else periods.astype(f"datetime64[{unit}]")
        )
    except TypeError as error:
        raise damaged("A column of periods", error) from None
    return pa.array(starts.astype("datetime64[ms]"), mask=missing)


def declarations(schema: pa.Schema) -> dict[int, Declared]:
    pandas: dict[str, Any] = {}
    categories, indexes = set(), set()
    with suppress(ValueError, LookupError, TypeError, AttributeError):  # Any program may have written this.
        pandas = schema.pandas_metadata or {}
        indexes = {name for name in pandas["index_columns"] if isinstance(name, str)}
        categories = {each.get("field_name") for each in pandas["columns"] if each["pandas_type"] == "categorical"}
    declared = {}
    for index, field in enumerate(schema):
        kind = "number" if field.type == _FLOAT else "date" if period_of(field) else family(field.type)
        if kind == "boolean":
            declared[index] = Declared("boolean")
        elif kind == "date" or pa.types.is_time(field.type):
            declared[index] = Declared("date")
        elif field.name in categories or pa.types.is_dictionary(field.type):
            declared[index] = Declared("text")
        if field.name in indexes:
            declared[index] = declared.get(index, Declared())._replace(is_index=True)
    return declared


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Turns pyarrow's complaints about a file into the user's."""
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise damaged(what, error) from None


def open_typed(form: str, schema: pa.Schema, runs: Iterator[Sequence[Array]], limits: ReadLimits) -> OpenFile:
    """`runs` are rows in any number, as the columns of `schema`."""
    limits.check_width(len(schema))
    what, periods = f"The {form.title()} file", list(map(period_of, schema))
    texts = [index for index, kind in enumerate(schema.types) if kind != _FLOAT and family(kind) == "text"]
    others = [index for index, kind in enumerate(schema.types) if not pa.types.is_primitive(kind)]
    row_bytes = sum(kind.bit_width for kind in schema.types if pa.types.is_primitive(kind) and kind != pa.null()) // 8

    def convert(columns: Sequence[Array]) -> Batch:
        with reading(what):
            return typed_batch([period_starts(c, p) if p else c for c, p in zip(columns, periods, strict=True)])

    def tasks() -> Iterator[Task]:
        size = 0
        with reading(what):
            for columns in runs if len(schema) else ():
                for index in others:
                    columns[index].validate(full=True)
                rows, text_bytes = len(columns[0]), sum(_text_bytes(columns[index]) for index in texts)
                limits.check_size(size := size + text_bytes + rows * max(row_bytes, 1))
                # Even slices, which are small both in cells and in text.
                count = max(round(rows / limits.batch_rows(len(schema))), -(-text_bytes // (2 * limits.batch_bytes)), 1)
                step = -(-rows // count) or 1
                for start in range(0, rows, step):
                    yield partial(convert, columns if count == 1 else [each.slice(start, step) for each in columns])

    return OpenFile(schema.names, tasks(), FileReading(format=form), declared=declarations(schema))


def _text_bytes(column: Array) -> int:
    """With each dictionary spelt out, since one long string can stand in every row."""
    size = 0
    for array in chunks_of(column):
        if pa.types.is_dictionary(array.type):
            size += pc.sum(pc.binary_length(array.dictionary.cast(pa.large_binary())).take(array.indices)).as_py() or 0
        else:
            is_view = str(array.type).endswith("_view")
            size += (
                int(np.frombuffer(array.buffers()[1], np.uint32)[4 * array.offset :: 4][: len(array)].sum())
                if is_view and len(array)
                else array.nbytes
            )
    return size


def gathered(batches: Iterator[pa.RecordBatch], rows: int) -> Iterator[Sequence[Array]]:
    """Joins batches until they have about `rows`, as a file may have thousands of small ones."""
    waiting: list[pa.RecordBatch] = []
    count = size = 0
    for batch in batches:
        waiting.append(batch)
        count, size = count + batch.num_rows, size + batch.get_total_buffer_size()
        if 2 * count >= rows or size >= PIECE_BYTES:
            yield pa.Table.from_batches(waiting).columns if len(waiting) > 1 else batch.columns
            waiting, count, size = [], 0, 0
    if count:
        yield pa.Table.from_batches(waiting).columns
