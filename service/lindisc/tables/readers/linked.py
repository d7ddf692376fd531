"""A table that stays in the Parquet files where it lies."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from lindisc.errors import Conflict, InvalidInput, listed, quoted
from lindisc.tables.batches import Batch
from lindisc.tables.frames import Names
from lindisc.tables.readers.opened import PIECE_BYTES, ReadRequest, Task, unique_names
from lindisc.tables.readers.parquet import SMALLER_GROUPS, parquet_runs, row_groups, schema_of
from lindisc.tables.readers.survey import Surveyed, survey
from lindisc.tables.readers.typed import Array, family, open_typed, period_of, period_starts, reading, typed_batch

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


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


class _LastFile(threading.local):
    """The file that this thread read last. With one for each chunk, many small files would use up the descriptors."""

    _version: _Version | None = None

    def of(self, version: _Version) -> pq.ParquetFile:
        if version != self._version:
            self._file = pq.ParquetFile(os.fspath(version.path), metadata=_footer(version).metadata, pre_buffer=False)
            self._version = version
        return self._file


_LAST_FILE = _LastFile()


def _partitions(path: Path, root: Path) -> dict[str, str]:
    """The cells that a file's folders named key=value give to all its rows."""
    folders = (folder.partition("=") for folder in path.relative_to(root).parent.parts)
    return {
        unquote(key): "" if value == _NULL_PARTITION else unquote(value) for key, has, value in folders if has and key
    }


def _constant(text: str, rows: int) -> pa.Array:
    return pa.DictionaryArray.from_arrays(pa.repeat(pa.scalar(0, pa.int8()), rows), [text])


@dataclass(frozen=True)
class LinkedExtent:
    version: _Version
    groups: range
    count: int
    partitions: Mapping[str, str]

    def open(self) -> Callable[[slice, Names], Batch]:
        """Each column is read when it is asked for, and none is kept."""
        self.version.check()
        return self._read

    def _read(self, rows: slice, names: Names) -> Batch:
        try:
            with reading(f"The Parquet file {quoted(self.version.path.name)}"):
                return typed_batch([self._column(name, rows) for name in names])
        finally:
            self.version.check()

    def _column(self, name: str, rows: slice) -> Array:
        footer = _footer(self.version)
        if (written := footer.written_names.get(name)) is None:
            return _constant(self.partitions.get(name, ""), rows.stop - rows.start)
        file = _LAST_FILE.of(self.version)
        column = file.read_row_groups(self.groups, [written], use_threads=False).column(written)
        if rows.stop - rows.start < self.count:
            column = pa.concat_arrays(column[rows].chunks)  # A copy, since a view would keep the whole column alive.
        frequency = period_of(footer.schema.field(written))
        return period_starts(column, frequency) if frequency else column


def describe_parquet(files: Sequence[Path], root: Path, request: ReadRequest) -> Surveyed:
    """Reads the files once, in order, to judge their columns. Nothing is copied, so `max_bytes` does not apply."""
    if not files:
        raise InvalidInput("empty_file", "There are no Parquet files to read.")
    versions, limits = [_Version.of(path) for path in files], replace(request.limits, max_bytes=2**63)
    schema = _common_schema(versions)
    for version in versions:
        for group in row_groups(_footer(version).metadata):
            # A larger group would have to be read in many parts, each of which decodes all of it.
            size = max(8 * group.num_rows * len(schema), group.total_byte_size)
            limits.check_memory(3 * size, f"A row group of {quoted(version.path.name)}", SMALLER_GROUPS)
    partitions = [_partitions(path, root) for path in files]
    keys = list(dict.fromkeys(key for cells in partitions for key in cells if key not in schema.names))

    def runs() -> Iterator[Sequence[Array]]:
        for version, cells in zip(versions, partitions, strict=True):
            try:
                with reading(f"The Parquet file {quoted(version.path.name)}"):
                    for columns in parquet_runs(version.path, _footer(version).metadata, schema, limits):
                        yield [*columns, *(_constant(cells.get(key, ""), len(columns[0])) for key in keys)]
            finally:
                version.check()

    def unquoted(task: Task) -> Batch:
        """A folder's name is text only because it must be, so year=2024 holds a number."""
        batch = task()
        return replace(batch, quoted=[column for column in batch.quoted if column < len(schema)])

    fields = [*schema, *(pa.field(key, pa.string()) for key in keys)]
    opened = open_typed("parquet", pa.schema(fields, schema.metadata), runs(), limits)
    return survey(replace(opened, tasks=(partial(unquoted, task) for task in opened.tasks)), request)


def linked_extents(files: Sequence[Path], root: Path, width: int) -> list[LinkedExtent]:
    """Each is a row group, or several small ones in a row."""
    extents = []
    for version in map(_Version.of, files):
        first, count, groups = 0, 0, row_groups(_footer(version).metadata)
        for end, group in enumerate(groups, 1):
            count += group.num_rows
            if count and (16 * count * width >= PIECE_BYTES or end == len(groups)):
                extents.append(LinkedExtent(version, range(first, end), count, _partitions(version.path, root)))
                first, count = end, 0
    return extents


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
    return pa.schema((known for known, _ in fields.values()), _footer(first).schema.metadata)


def _differ(how: str) -> InvalidInput:
    return InvalidInput("schemas_differ", f"{how} All the files must have the same columns.")
