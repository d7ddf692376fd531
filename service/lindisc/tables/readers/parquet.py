"""Reads Parquet files a batch at a time."""

import base64
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from lindisc.errors import InvalidInput
from lindisc.tables.readers.opened import OpenFile, ReadLimits, ReadRequest
from lindisc.tables.readers.typed import Array, family, gathered, open_typed, reading

_PAGE_BYTES = 3 << 20
"""What a column holds while it is read: writers aim at a megabyte each for a page and for the dictionary."""
SMALLER_GROUPS = "Write the file with smaller row groups."


def open_parquet(path: Path, request: ReadRequest) -> OpenFile:
    limits = request.limits
    with reading("The Parquet file"):
        metadata = pq.read_metadata(path)
        schema = schema_of(metadata)
        limits.check_size(sum(group.total_byte_size for group in row_groups(metadata)))
        # Repeated values take next to no room in the file.
        bits = sum(kind.bit_width for kind in schema.types if pa.types.is_primitive(kind) and kind != pa.null())
        limits.check_size(metadata.num_rows * max(bits // 8, 1))
        return open_typed("parquet", schema, parquet_runs(path, metadata, schema, limits), limits)


def schema_of(metadata: pq.FileMetaData) -> pa.Schema:
    """With the categories that the writer declared. pyarrow restores only those of strings."""
    schema, notes = metadata.schema.to_arrow_schema(), metadata.metadata or {}
    if len(set(schema.names)) < len(schema):
        raise InvalidInput("duplicate_columns", "Two columns of the Parquet file have the same name. Rename one.")
    if b"ARROW:schema" not in notes:
        return schema.with_metadata(notes)
    written = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(notes[b"ARROW:schema"])))
    categories = {field.name: field for field in written if pa.types.is_dictionary(field.type)}
    return pa.schema([categories.get(field.name, field) for field in schema] if categories else schema, notes)


def row_groups(metadata: pq.FileMetaData) -> list[pq.RowGroupMetaData]:
    return [metadata.row_group(index) for index in range(metadata.num_row_groups)]


def parquet_runs(
    path: Path, metadata: pq.FileMetaData, schema: pa.Schema, limits: ReadLimits
) -> Iterator[Sequence[Array]]:
    """Columns come in the order of `schema`. Those that cannot be features are not read."""
    families = dict(zip(schema.names, map(family, schema.types), strict=True))
    wanted = [name for name, kind in families.items() if kind != "unsupported"]
    # Only the groups' totals are used: asked about a column chunk of a damaged file, pyarrow can abort the process.
    rows, largest = limits.batch_rows(len(schema)), 0
    for group in row_groups(metadata):
        largest = max(largest, size := group.total_byte_size)
        if size > 0 and "text" in families.values():
            rows = min(rows, max(1, 4 * limits.batch_bytes * group.num_rows // size))
    limits.check_memory(2 * min(largest, _PAGE_BYTES * len(wanted)), "A row group of this file", SMALLER_GROUPS)
    buffer = min(1 << 20, max(1 << 12, limits.memory // (16 * max(len(wanted), 1))))

    def batches(as_dictionaries: Sequence[str], skip: int = 0) -> Iterator[pa.RecordBatch]:
        options = {"metadata": metadata, "read_dictionary": as_dictionaries, "pre_buffer": False, "buffer_size": buffer}
        with pq.ParquetFile(path, **options) as file:
            in_order = len(wanted) == len(schema) and file.schema_arrow.names == wanted
            for batch in file.iter_batches(rows, columns=None if in_order else wanted):
                if skip < batch.num_rows:
                    yield (batch if in_order else batch.select(wanted)).slice(max(skip, 0))
                skip -= batch.num_rows

    def runs() -> Iterator[Sequence[Array]]:
        # Read as a dictionary, a repeated string is measured before it is spelt out in every row. But a dictionary
        # grows through its row group, and pyarrow makes none from the delta encodings.
        texts, done = [name for name, kind in families.items() if kind == "text"], 0
        try:
            for columns in gathered(batches(texts if largest <= limits.memory // 16 else []), rows):
                yield columns
                done += len(columns[0])
        except (OSError, pa.ArrowNotImplementedError):
            yield from gathered(batches([], done), rows)

    for columns in runs() if wanted else ():
        read = dict(zip(wanted, columns, strict=True))
        yield [read[name] if name in read else pa.nulls(len(columns[0]), schema.field(name).type) for name in families]
