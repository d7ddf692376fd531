"""Reads Parquet files a batch at a time."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from lindisc.errors import InvalidInput
from lindisc.tables.readers.chunks import family
from lindisc.tables.readers.options import ReadLimits
from lindisc.tables.readers.source import Source, block_bytes, block_rows, check_memory, check_size, check_width
from lindisc.tables.readers.typed import reading, typed_source

_PAGE_BYTES = 3 << 20
"""What a column holds while it is read: writers aim at a megabyte each for a page and for the dictionary."""

_SMALL_GROUP = 32 << 20
SMALLER_GROUPS = "Write the file with smaller row groups."


def open_parquet_upload(path: Path, limits: ReadLimits) -> Source:
    with reading("The Parquet file"):
        metadata = pq.read_metadata(path)
        schema = schema_of(metadata)
        check_width(len(schema), limits)
        check_size(sum(group.total_byte_size for group in row_groups(metadata)), limits)
        # Repeated values take next to no room in the file.
        bits = sum(kind.bit_width for kind in schema.types if pa.types.is_primitive(kind) and kind != pa.null())
        check_size(metadata.num_rows * max(bits // 8, 1), limits)
        return typed_source("parquet", schema, partial(parquet_batches, path, metadata, schema, limits), limits)


def schema_of(metadata: pq.FileMetaData) -> pa.Schema:
    schema = metadata.schema.to_arrow_schema()
    if len(set(schema.names)) < len(schema):
        raise InvalidInput("duplicate_columns", "Two columns of the Parquet file have the same name. Rename one.")
    return schema


def row_groups(metadata: pq.FileMetaData) -> list[pq.RowGroupMetaData]:
    return [metadata.row_group(index) for index in range(metadata.num_row_groups)]


def parquet_batches(
    path: Path, metadata: pq.FileMetaData, schema: pa.Schema, limits: ReadLimits
) -> Iterator[pa.RecordBatch]:
    """Columns come in the order of `schema`. Those that cannot be features are not read."""
    families = dict(zip(schema.names, map(family, schema.types), strict=True))
    wanted = [name for name, kind in families.items() if kind != "unsupported"]
    # Only the groups' totals are used: asked about a column chunk of a damaged file, pyarrow can abort the process.
    rows, largest = block_rows(len(schema), limits), 0
    for group in row_groups(metadata):
        largest = max(largest, size := group.total_byte_size)
        if size > 0 and "text" in families.values():
            rows = min(rows, max(1, 4 * block_bytes(limits) * group.num_rows // size))
    check_memory(2 * min(largest, _PAGE_BYTES * len(wanted)), limits, "A row group of this file", SMALLER_GROUPS)
    # Read as a dictionary, a repeated string is measured before it is spelt out in every row. But a dictionary grows
    # through its row group, so large groups are read plainly.
    coded = [name for name, kind in families.items() if kind == "text" and largest <= _SMALL_GROUP]
    buffer = min(1 << 20, max(1 << 12, limits.memory // (16 * max(len(wanted), 1))))
    with pq.ParquetFile(path, metadata=metadata, read_dictionary=coded, pre_buffer=False, buffer_size=buffer) as file:
        as_stored = len(wanted) == len(schema) and file.schema_arrow.equals(schema)
        for batch in file.iter_batches(rows, columns=None if as_stored else wanted):
            yield (
                batch
                if as_stored
                else pa.RecordBatch.from_arrays([_column(batch, field) for field in schema], schema.names)
            )


def _column(batch: pa.RecordBatch, field: pa.Field) -> pa.Array:
    if family(field.type) == "unsupported":
        return pa.repeat(False, batch.num_rows)
    array = batch.column(field.name)
    return pa.nulls(len(array), field.type) if array.type == pa.null() else array
