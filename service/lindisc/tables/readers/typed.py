"""Reads the formats that state their columns' types, from their Arrow batches."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lindisc.tables.readers.chunks import as_floats, as_strings, family
from lindisc.tables.readers.options import Format, Reading, ReadLimits
from lindisc.tables.readers.source import (
    Block,
    Source,
    Task,
    block_bytes,
    block_rows,
    check_size,
    check_width,
    damaged,
    joined,
)
from lindisc.tables.readers.verdict import unsupported
from lindisc.tables.table import Column


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Turns pyarrow's complaints about a file into the user's."""
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise damaged(what, error) from None


def typed_source(
    form: Format, schema: pa.Schema, batches: Callable[[], Iterator[pa.RecordBatch]], limits: ReadLimits
) -> Source:
    check_width(len(schema), limits)
    families = [family(kind) for kind in schema.types]

    def tasks(as_text: frozenset[int]) -> Iterator[Task]:
        size = 0
        with reading(f"The {form.title()} file"):
            for batch in batches():
                size += max(_decoded_bytes(batch, families), batch.num_rows)
                check_size(size, limits)
                for part in _parts(batch, families, limits):
                    part.validate(full=True)
                    yield partial(_block, source, part, families, as_text)

    source = Source(schema.names, tasks, Reading(form))
    for index, (name, kind) in enumerate(zip(schema.names, families, strict=True)):
        if kind == "text":
            source.quoted.add(index)
        elif kind == "unsupported":
            source.declared[index] = unsupported(name, f"values of type {str(schema.field(index).type)[:60]}")
        elif kind in ("boolean", "date"):
            source.declared[index] = Column(name, "boolean" if kind == "boolean" else "date")
    return source


def _decoded_bytes(batch: pa.RecordBatch, families: list[str]) -> int:
    """With each dictionary spelt out, since one long string can stand in every row."""
    size = 0
    for array, kind in zip(batch.columns, families, strict=True):
        if kind == "text":
            array.validate(full=True)
            is_coded = pa.types.is_dictionary(array.type)
            lengths = pl.Series(array.dictionary if is_coded else array).cast(pl.Binary).bin.size().to_arrow()
            size += pc.sum(lengths.take(array.indices) if is_coded else lengths).as_py() or 0
        elif kind in ("number", "date"):
            size += len(array) * array.type.bit_width // 8
    return size


def _parts(batch: pa.RecordBatch, families: list[str], limits: ReadLimits) -> Iterator[pa.RecordBatch]:
    """Even slices that are small both in cells and in text."""
    count = -(-batch.num_rows // block_rows(len(families), limits))
    if "text" in families:
        count = max(count, -(-_decoded_bytes(batch, families) // (2 * block_bytes(limits))))
    step = -(-batch.num_rows // max(count, 1)) or 1
    return (batch.slice(start, step) for start in range(0, batch.num_rows, step))


def _block(source: Source, batch: pa.RecordBatch, families: list[str], as_text: frozenset[int]) -> Block:
    numbers, texts, others = {}, {}, {}
    for index, (array, kind) in enumerate(zip(batch.columns, families, strict=True)):
        if kind == "unsupported":
            others[index] = pa.array(np.zeros(len(array), bool), mask=array.is_null().to_numpy(zero_copy_only=False))
        elif kind in ("date", "boolean"):
            others[index] = array.dictionary_decode() if pa.types.is_dictionary(array.type) else array
        elif kind == "text" or index in as_text:
            try:
                texts[index] = as_strings(array)
            except pa.ArrowInvalid:
                source.declared[index] = unsupported(source.names[index], "bytes that are not UTF-8 text")
                texts[index] = pa.nulls(len(array), pa.large_string())
        else:
            numbers[index] = as_floats(array)
    matrix = np.array(list(numbers.values())).reshape(len(numbers), batch.num_rows)
    return Block(batch.num_rows, list(numbers), matrix, list(texts), joined(list(texts.values())), others)
