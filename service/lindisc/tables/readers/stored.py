"""A table in the data folder: an Arrow file with one record, of a few long lists, for each batch of rows.

So batches may differ in which columns need their text, and a wide table costs no more than a tall one.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from lindisc.errors import Conflict
from lindisc.matrix.compressed import CompressedMatrix
from lindisc.tables.batches import Batch
from lindisc.tables.frames import Names
from lindisc.tables.readers.typed import ArrowStrings, strings_of, typed_batch

_LISTS = {
    "rows": pa.int64(),
    "number_slots": pa.int32(),
    "numbers": pa.float64(),
    "code_slots": pa.int32(),
    "codes": pa.int32(),
    "dated": pa.int32(),
    "sparse": pa.int64(),  # The column and the width of the one sparse column that a table may have.
    "indptr": pa.int64(),
    "indices": pa.int32(),
    "values": pa.float64(),
    "levels": pa.large_string(),
}
_SCHEMA = pa.schema((name, pa.large_list(kind)) for name, kind in _LISTS.items())


class Writer:
    def __init__(self, target: Path) -> None:
        self._files = ExitStack()
        sink = self._files.enter_context(pa.OSFile(str(target), "wb"))
        self._writer = self._files.enter_context(pa.ipc.new_file(sink, _SCHEMA))

    def write(self, batch: Batch) -> None:
        arrays: list[ArrayLike] = [batch.rows, batch.number_slots, batch.numbers, batch.code_slots, batch.codes]
        arrays.append(batch.dated)
        for column, cells in batch.sparse.items():
            arrays += [[column, cells.width], cells.indptr, cells.indices, cells.values]
        arrays += [[]] * (len(_LISTS) - 1 - len(arrays))
        lists = [_wrapped(np.ravel(array), kind) for array, kind in zip(arrays, _LISTS.values(), strict=False)]
        levels = batch.levels
        lists.append(
            levels.array if isinstance(levels, ArrowStrings) else pa.array(levels.to_list(), pa.large_string())
        )
        records = [
            pa.LargeListArray.from_arrays(_wrapped(np.array([0, len(each)]), pa.int64()), each) for each in lists
        ]
        self._writer.write_batch(pa.RecordBatch.from_arrays(records, schema=_SCHEMA))

    def close(self) -> None:
        self._files.close()


def _wrapped(values: np.ndarray, kind: pa.DataType) -> pa.Array:
    values = np.ascontiguousarray(values, kind.to_pandas_dtype())
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(values)])


def _unpacked(record: pa.RecordBatch) -> Batch:
    *lists, levels = (column.values for column in record.columns)
    (rows,), number_slots, numbers, code_slots, codes, dated, place, *cells = (each.to_numpy() for each in lists)
    sparse = {int(place[0]): CompressedMatrix(cells[0], cells[1], cells[2], int(place[1]))} if len(place) else {}
    numbers, codes = numbers.reshape(-1, rows), codes.reshape(-1, rows)
    return Batch(
        int(rows), number_slots, numbers, code_slots, codes, strings_of(levels), dated, sparse, has_values=True
    )


@dataclass(frozen=True)
class StoredExtent:
    path: Path
    index: int
    count: int
    positions: Mapping[str, int] | None = field(repr=False)
    """Of the columns in a batch. None in stored format 1, whose file has an Arrow column for each."""

    def open(self) -> Callable[[slice, Names], Batch]:
        with _mapped(self.path) as mapping:
            record = pa.ipc.open_file(mapping).get_batch(self.index)
        if (positions := self.positions) is None:
            return lambda rows, names: typed_batch(record.select(names)[rows].columns)
        batch = _unpacked(record)
        return lambda rows, names: batch.select([positions[name] for name in names]).take(rows)


def stored_extents(path: Path, names: Sequence[str], positions: Sequence[int] | None) -> list[StoredExtent]:
    by_name = None if positions is None else dict(zip(names, positions, strict=True))
    with _mapped(path) as mapping:
        reader = pa.ipc.open_file(mapping)
        records = map(reader.get_batch, range(reader.num_record_batches))
        counts = [record.num_rows if by_name is None else record["rows"].values[0].as_py() for record in records]
    return [StoredExtent(path, index, count, by_name) for index, count in enumerate(counts)]


def first_format_decimal(path: Path) -> str:
    with _mapped(path) as mapping:
        return str(pa.ipc.open_file(mapping).schema.metadata[b"decimal"].decode())


def _mapped(path: Path) -> pa.MemoryMappedFile:
    """The mapping outlasts the file object for as long as an array points into it."""
    try:
        return pa.memory_map(str(path))
    except FileNotFoundError:
        raise Conflict("dataset_changed", "The dataset was replaced or deleted while it was being read.") from None
