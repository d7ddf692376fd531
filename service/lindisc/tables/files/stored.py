"""The table in an Arrow file that `ingest` wrote."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from lindisc.errors import Conflict
from lindisc.tables.files.chunks import ArrowChunk
from lindisc.tables.table import Column, Table


@dataclass(frozen=True)
class StoredPiece:
    path: Path
    batch: int
    start: int
    count: int
    columns: Mapping[str, Column] = field(repr=False)

    def open(self) -> ArrowChunk:
        with _mapped(self.path) as mapping:
            batch = pa.ipc.open_file(mapping).get_batch(self.batch)
        decimal = batch.schema.metadata[b"decimal"].decode() or None
        return ArrowChunk(batch.column, self.columns, self.start, decimal)


def open_stored(path: Path, columns: Sequence[Column]) -> Table:
    by_name = {column.name: column for column in columns}
    with _mapped(path) as mapping:
        reader = pa.ipc.open_file(mapping)
        counts = [reader.get_batch(batch).num_rows for batch in range(reader.num_record_batches)]
    pieces, start = [], 0
    for batch, count in enumerate(counts):
        pieces.append(StoredPiece(path, batch, start, count, by_name))
        start += count
    return Table(columns, pieces)


def _mapped(path: Path) -> pa.MemoryMappedFile:
    """The mapping outlasts the file object for as long as an array points into it."""
    try:
        return pa.memory_map(str(path))
    except FileNotFoundError:
        raise Conflict("dataset_changed", "The dataset was replaced or deleted while it was being read.") from None
