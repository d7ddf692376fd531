"""Reads Arrow IPC files and streams."""

import mmap
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from lindisc.tables.readers.opened import OpenFile, ReadLimits, ReadRequest
from lindisc.tables.readers.typed import gathered, open_typed, reading

_FRAME_SIGNATURES = (0xFD2FB528, 0x184D2204)
"""Of Zstandard and LZ4."""
_WINDOW = 1 << 22


def open_arrow(path: Path, request: ReadRequest) -> OpenFile:
    with path.open("rb") as file:
        mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    limits, is_file = request.limits, mapping[:6] == b"ARROW1"
    with reading("The Arrow file"):
        reader = (pa.ipc.open_file if is_file else pa.ipc.open_stream)(pa.py_buffer(mapping))
    schema, step = reader.schema, limits.batch_rows(len(reader.schema))
    _check_unpacked_sizes(path, len(schema), limits)

    def batches() -> Iterator[pa.RecordBatch]:
        for batch in map(reader.get_batch, range(reader.num_record_batches)) if is_file else reader:
            batch.validate()
            for start in range(0, batch.num_rows, step):
                yield batch.slice(start, step)
                if len(mapping) > limits.memory // 8:  # Pages that have been read count as this process's memory.
                    mapping.madvise(mmap.MADV_DONTNEED)

    return open_typed("arrow", schema, gathered(batches(), step), limits)


def _check_unpacked_sizes(path: Path, width: int, limits: ReadLimits) -> None:
    """pyarrow unpacks a batch whole, and cannot be asked for its size first.

    But each packed buffer is aligned to 8 bytes, and begins with its size and then its codec's signature.
    """
    sizes = [np.empty(0, np.int64)]
    for offset in range(0, path.stat().st_size - 16, _WINDOW):
        words = np.fromfile(path, "<i8", _WINDOW // 8 + 1, offset=offset)
        starts = words[1:].astype(np.uint32)
        found = words[:-1][(starts == _FRAME_SIGNATURES[0]) | (starts == _FRAME_SIGNATURES[1])]
        sizes.append(found[(found > 0) & (found < 2**44)])
    ordered = np.sort(np.concatenate(sizes))
    limits.check_size(int(ordered.sum()))
    way_out = "Write it in smaller batches, or without compression."
    limits.check_memory(3 * int(ordered[-2 * width :].sum()), "A compressed batch of this file", way_out)
