"""The table in an Arrow file that `ingest` wrote."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from lindisc.errors import Conflict
from lindisc.matrix.arrays import Floats
from lindisc.tables.readers.chunks import ArrowChunk
from lindisc.tables.table import Column, Table


@dataclass(frozen=True, kw_only=True)
class _StoredChunk(ArrowChunk):
    batch: pa.RecordBatch

    def matrix(self, names: tuple[str, ...]) -> Floats:
        """Columns of doubles are taken together. Neighbours need no copy, which would take longer than solving."""
        index = {name: position for position, name in enumerate(self.batch.schema.names)}
        positions = [index[name] for name in names]
        chosen = self.batch.select(positions)
        if not all(map(pa.float64().equals, chosen.schema.types)):
            return super().matrix(names)
        first, last = (chosen.column(end).buffers()[1].address for end in (0, -1))
        size = 8 * chosen.num_rows
        if positions == list(range(positions[0], positions[-1] + 1)) and last - first == size * (len(names) - 1):
            doubles = np.frombuffer(pa.foreign_buffer(first, size * len(names), base=chosen))
            doubles.flags.writeable = False
            return doubles.reshape(len(names), -1).T
        copied: Floats = chosen.to_tensor(null_to_nan=True, row_major=False).to_numpy()
        return copied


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
        return _StoredChunk(batch.column, self.columns, self.start, decimal, batch=batch)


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
