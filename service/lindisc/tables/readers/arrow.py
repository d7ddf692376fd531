"""Reads Arrow IPC files and streams."""

import mmap
import struct
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from lindisc.tables.readers.options import ReadLimits
from lindisc.tables.readers.source import Source, block_rows, check_memory, check_size, damaged
from lindisc.tables.readers.typed import reading, typed_source

_WHAT = "The Arrow file"


def open_arrow(path: Path, limits: ReadLimits) -> Source:
    with path.open("rb") as file:
        mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    data = pa.py_buffer(mapping)
    is_file = mapping[:6] == b"ARROW1"
    open_reader = pa.ipc.open_file if is_file else pa.ipc.open_stream

    def batches() -> Iterator[pa.RecordBatch]:
        reader = open_reader(data)
        for batch in map(reader.get_batch, range(reader.num_record_batches)) if is_file else reader:
            step = block_rows(batch.num_columns, limits)
            for start in range(0, batch.num_rows, step):
                yield batch.slice(start, step)
                # Pages that have been read would otherwise count as this process's memory.
                mapping.madvise(mmap.MADV_DONTNEED)

    with reading(_WHAT):
        schema = open_reader(data).schema
        try:
            _check_unpacked_sizes(_file_messages(data) if is_file else pa.ipc.MessageReader.open_stream(data), limits)
        except (struct.error, IndexError) as error:
            raise damaged(_WHAT, error) from None
        return typed_source("arrow", schema, batches, limits)


def _check_unpacked_sizes(messages: Iterator[pa.Message], limits: ReadLimits) -> None:
    """pyarrow unpacks a batch whole, and has no way to ask its size first. Each packed buffer begins with it."""
    total = 0
    for message in messages:
        if message.type not in ("record batch", "dictionary"):
            continue
        batch = _Table.root(message.metadata.to_pybytes()).table(2)
        if message.type == "dictionary":
            batch = batch.table(1)
        if batch.has(3):
            buffers = batch.structs(2, "<qq")
            size = sum(max(struct.unpack_from("<q", message.body, at)[0], 0) for at, length in buffers if length)
            check_size(total := total + size, limits)
            way_out = "Write it in smaller batches, or without compression."
            check_memory(4 * size, limits, "A compressed batch of this file", way_out)


def _file_messages(data: pa.Buffer) -> Iterator[pa.Message]:
    (length,) = struct.unpack_from("<i", data, data.size - 10)
    footer = _Table.root(data.slice(data.size - 10 - length, length).to_pybytes())
    for offset, _, _ in (*footer.structs(2, "<qqq"), *footer.structs(3, "<qqq")):
        yield pa.ipc.read_message(data.slice(offset))


class _Table:
    """As much of a FlatBuffers table as the sizes need. Fields go by their position in Arrow's schema files."""

    def __init__(self, data: bytes, start: int) -> None:
        self._data, self._start = data, start

    @classmethod
    def root(cls, data: bytes) -> "_Table":
        return cls(data, struct.unpack_from("<I", data)[0])

    def _read(self, form: str, at: int) -> int:
        return int(struct.unpack_from(form, self._data, at)[0])

    def _offset(self, field: int) -> int:
        directory = self._start - self._read("<i", self._start)
        return self._read("<H", directory + 4 + 2 * field) if 4 + 2 * field < self._read("<H", directory) else 0

    def _follow(self, field: int) -> int:
        at = self._start + self._offset(field)
        return at + self._read("<I", at)

    def has(self, field: int) -> bool:
        return self._offset(field) != 0

    def table(self, field: int) -> "_Table":
        return _Table(self._data, self._follow(field))

    def structs(self, field: int, form: str) -> list[tuple[int, ...]]:
        if not self.has(field):
            return []
        at = self._follow(field) + 4
        return list(struct.iter_unpack(form, self._data[at : at + self._read("<I", at - 4) * struct.calcsize(form)]))
