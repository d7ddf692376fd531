"""A table that stays in the Parquet files where it lies."""

import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self

import pyarrow as pa
import pyarrow.parquet as pq

from lindisc.errors import Conflict, InvalidInput, Notice, listed, quoted
from lindisc.tables.readers.chunks import ArrowChunk, family
from lindisc.tables.readers.convert import survey
from lindisc.tables.readers.options import Ingested, ReadLimits
from lindisc.tables.readers.parquet import SMALLER_GROUPS, parquet_batches, row_groups, schema_of
from lindisc.tables.readers.source import PIECE_BYTES, check_memory, unique_names
from lindisc.tables.readers.typed import reading, typed_source
from lindisc.tables.table import Column, Table


class _Version(NamedTuple):
    """A file as it was at one moment."""

    path: Path
    size: int
    modified: int

    @classmethod
    def of(cls, path: Path) -> Self:
        try:
            status = path.lstat()  # A symbolic link put in its place is a change too.
        except OSError:
            raise _changed(path) from None
        return cls(path, status.st_size, status.st_mtime_ns)

    def check(self) -> None:
        if self.of(self.path) != self:
            raise _changed(self.path)


class _Footer(NamedTuple):
    metadata: pq.FileMetaData
    schema: pa.Schema
    written_names: dict[str, str]
    """By the names that the table gives its columns."""


@lru_cache(4)
def _footer(version: _Version) -> _Footer:
    """Kept, because it lists every row group and each of them would parse it again."""
    with reading(f"The Parquet file {quoted(version.path.name)}"):
        schema = schema_of(metadata := pq.read_metadata(version.path))
    return _Footer(metadata, schema, dict(zip(unique_names(schema.names)[0], schema.names, strict=True)))


class _OpenFile(threading.local):
    """The file that this thread read last. With one for each chunk, many small files would use up the descriptors."""

    _version: _Version | None = None

    def of(self, version: _Version) -> pq.ParquetFile:
        if version != self._version:
            self._file = pq.ParquetFile(os.fspath(version.path), metadata=_footer(version).metadata, pre_buffer=False)
            self._version = version
        return self._file


_OPEN_FILE = _OpenFile()


@dataclass(frozen=True)
class LinkedPiece:
    version: _Version
    groups: range
    start: int
    count: int
    columns: Mapping[str, Column] = field(repr=False)

    def open(self) -> ArrowChunk:
        """Each column is read when it is asked for, and the chunk keeps none."""
        self.version.check()
        footer = _footer(self.version)

        def array(name: str) -> pa.Array:
            written = footer.written_names[name]
            try:
                with reading(f"The Parquet file {quoted(self.version.path.name)}"):
                    file = _OPEN_FILE.of(self.version)
                    column = file.read_row_groups(self.groups, [written], use_threads=False).column(written)
                    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
            finally:
                self.version.check()

        return ArrowChunk(array, self.columns, self.start, as_found=True)


def describe_parquet(files: Sequence[Path], limits: ReadLimits) -> Ingested:
    """Reads the files once, in order, to judge their columns. Nothing is copied, so `max_bytes` does not apply."""
    if not files:
        raise InvalidInput("empty_file", "There are no Parquet files to read.")
    versions = [_Version.of(path) for path in files]
    schema = _common_schema(versions)
    for version in versions:
        footer = _footer(version)
        for group in row_groups(footer.metadata):
            # A larger group would have to be read in many parts, each of which decodes all of it.
            size = max(8 * group.num_rows * len(schema), group.total_byte_size)
            check_memory(3 * size, limits, f"A row group of {quoted(version.path.name)}", SMALLER_GROUPS)

    def batches() -> Iterator[pa.RecordBatch]:
        for version in versions:
            try:
                with reading(f"The Parquet file {quoted(version.path.name)}"):
                    yield from parquet_batches(version.path, _footer(version).metadata, schema, limits)
            finally:
                version.check()

    source = typed_source("parquet", schema, batches, replace(limits, max_bytes=2**63))
    source.notices += _partition_notices(files, schema.names)
    return survey(source, limits)


def open_parquet(files: Sequence[Path], columns: Sequence[Column]) -> Table:
    """A piece is a row group, or several small ones in a row."""
    by_name = {column.name: column for column in columns}
    pieces, start = [], 0
    for version in map(_Version.of, files):
        footer = _footer(version)
        if not footer.written_names.keys() >= by_name.keys():
            raise _changed(version.path)
        first, count, groups = 0, 0, row_groups(footer.metadata)
        for end, group in enumerate(groups, 1):
            count += group.num_rows
            if count and (16 * count * len(columns) >= PIECE_BYTES or end == len(groups)):
                pieces.append(LinkedPiece(version, range(first, end), start, count, by_name))
                first, start, count = end, start + count, 0
    return Table(columns, pieces)


def _changed(path: Path) -> Conflict:
    return Conflict("dataset_changed", f"The linked file {quoted(path.name)} was changed or removed. Link it again.")


def _common_schema(versions: Sequence[_Version]) -> pa.Schema:
    """Files may order their columns differently, and hold numbers of different widths."""
    first = versions[0]
    fields = {field.name: (field, first) for field in _footer(first).schema}
    for version in versions[1:]:
        schema = _footer(version).schema
        if odd := sorted(fields.keys() ^ set(schema.names)):
            raise _differ(f"Only one of {quoted(first.path.name)} and {quoted(version.path.name)} has {listed(odd)}.")
        for found in schema:
            known, origin = fields[found.name]
            # A column of nothing but nulls is saved with no type.
            if family(known.type) == "empty":
                fields[found.name] = found, version
            elif family(found.type) not in (family(known.type), "empty"):
                raise _differ(
                    f"Column {quoted(found.name)} holds {family(known.type)} values in {quoted(origin.path.name)} but "
                    f"{family(found.type)} values in {quoted(version.path.name)}."
                )
    return pa.schema(known for known, _ in fields.values())


def _differ(how: str) -> InvalidInput:
    return InvalidInput("schemas_differ", f"{how} All the files must have the same columns.")


def _partition_notices(files: Sequence[Path], names: Sequence[str]) -> list[Notice]:
    keys = {folder.partition("=")[0] for path in files for folder in path.parent.parts if "=" in folder} - set(names)
    message = (
        f"Folders named key=value are not read as columns, so the table lacks {listed(sorted(keys))}. "
        "To use them, write them into the files."
    )
    return [Notice("partitions_ignored", message)] if keys else []
