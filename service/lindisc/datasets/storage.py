"""Keeping, linking, opening and previewing datasets."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from lindisc.datasets.first_format import upgraded_columns
from lindisc.datasets.linking import list_source, unchanged
from lindisc.errors import Notice
from lindisc.execution.context import Context
from lindisc.execution.memory import piece_rows
from lindisc.schemas.common import Caution
from lindisc.schemas.datasets import (
    Dataset,
    DatasetColumn,
    DatasetRows,
    FileParameters,
    SpellingParameters,
    UploadParameters,
)
from lindisc.schemas.decoding import Body
from lindisc.store.database import now, syncing_meanwhile
from lindisc.tables.cells import Spelling
from lindisc.tables.frames import Frame
from lindisc.tables.readers.opened import ReadLimits, ReadRequest
from lindisc.tables.readers.survey import Surveyed
from lindisc.tables.sources import Extent, FileSource
from lindisc.tables.table import Column, ModelInputs

PREVIEW_COLUMNS = 200
_PREVIEW_TEXT = 200
_FIELDS = {field.name: field.default for field in fields(Column)}
_values = attrgetter(*_FIELDS)


def _request(context: Context, options: FileParameters) -> ReadRequest:
    settings = context.settings
    return ReadRequest(
        options, ReadLimits(settings.max_upload, settings.max_features, settings.memory_limit, settings.threads)
    )


def _as_path(context: Context, body: Body) -> Path:
    if isinstance(body, Path):
        return body
    (path := context.temporary_path()).write_bytes(body)
    return path


def read_file(
    context: Context, body: Body, parameters: FileParameters, model: ModelInputs, keep: Sequence[str], added: int
) -> tuple[FileSource, list[Notice]]:
    """A file to score. The columns of `keep` have their exact text, and `added` numbers are worked out per row."""
    from lindisc.tables.readers.ingest import ingest
    from lindisc.tables.readers.stored import stored_extents

    texts = [*keep, *(name for name, column in model.inputs.items() if column.kind != "number")]
    request = replace(_request(context, parameters), known_columns=tuple(model.inputs), text_columns=texts)
    found = ingest(_as_path(context, body), table := context.temporary_path(), request, context.scratch)
    extents = stored_extents(table, [column.name for column in found.columns], found.positions)
    return _in_pieces(context, found.columns, extents, found.given, model, added), found.notices


def _in_pieces(
    context: Context,
    columns: Sequence[Column],
    extents: Sequence[Extent],
    given: Spelling,
    model: ModelInputs | None,
    added: int,
) -> FileSource:
    """Pieces that one thread has room for. The length of prose is judged by the first extent."""
    prose = [column.name for column in columns if column.role == "prose"]
    first = FileSource(columns, extents[:1], given, model).pieces if prose else []
    characters = sum(piece.open().characters(name) / piece.count for piece in first for name in prose)
    return FileSource(columns, extents, given, model, piece_rows(context.memory, len(columns) + added, characters))


def _keep(
    context: Context, found: Surveyed, table: Path | None, must_exist: bool | None, link: object = None, **shown: Any
) -> tuple[bytes, bool]:
    """The Dataset as JSON, and whether it replaced another."""
    # Only what is not the default, as a wide table's layout is parsed for each training.
    columns = [
        {key: value for key, value in zip(_FIELDS, _values(column), strict=True) if value != _FIELDS[key]}
        for column in found.columns
    ]
    dataset = Dataset(
        rows=found.rows,
        created_at=now(),
        columns=[DatasetColumn(**{"missing": 0, "examples": [], **column}) for column in columns],
        reading=found.reading,
        warnings=list(map(Caution.of, found.notices)),
        **shown,
    )
    origin = {"file_name": dataset.file_name, "digest": dataset.digest}
    layout = {"columns": columns, "positions": found.positions, "given": found.given.as_json(), "origin": origin}
    replaced = context.datasets.put(dataset, layout | {"link": link}, table, must_exist)
    return dataset.model_dump_json().encode(), replaced


def upload(
    context: Context, name: str, body: Body, digest: str, parameters: UploadParameters, must_exist: bool | None = None
) -> tuple[bytes, bool]:
    from lindisc.tables.readers.ingest import ingest

    path, table = _as_path(context, body), context.temporary_path()
    with syncing_meanwhile(table):
        found = ingest(path, table, _request(context, parameters), context.scratch)
    return _keep(context, found, table, must_exist, name=name, file_name=parameters.file_name, digest=digest)


def link(
    context: Context, name: str, source: str, parameters: SpellingParameters, must_exist: bool | None = None
) -> tuple[bytes, bool]:
    from lindisc.tables.readers.linked import describe_parquet

    listing = list_source(context.settings.source_root, source)
    with unchanged(listing.root, source, listing.stamps) as files:
        found = describe_parquet(files, listing.root, _request(context, FileParameters(**vars(parameters))))
    found = replace(found, notices=[*found.notices, *listing.notices])
    return _keep(context, found, None, must_exist, [source, listing.stamps], name=name, source=source, file_name=source)


@contextmanager
def opened_dataset(context: Context, name: str, model: ModelInputs | None = None) -> Iterator[FileSource]:
    from lindisc.tables.readers.linked import linked_extents
    from lindisc.tables.readers.stored import stored_extents

    with context.datasets.opened(name) as (path, layout):
        columns = [Column(**column) for column in layout["columns"]]

        def source_of(extents: Sequence[Extent]) -> FileSource:
            judged = columns if "positions" in layout else upgraded_columns(columns, extents, path)
            source = _in_pieces(context, judged, extents, Spelling.of(layout.get("given")), model, 2)
            source.origin = layout.get("origin", source.origin)
            return source

        if path is not None:
            yield source_of(stored_extents(path, [column.name for column in columns], layout.get("positions")))
        else:
            with unchanged(root := context.settings.source_root, *layout["link"]) as files:
                yield source_of(linked_extents(files, Path(os.path.realpath(str(root))), len(columns)))


def preview(context: Context, name: str, limit: int) -> bytes:
    rows: list[list[Any]] = []
    with opened_dataset(context, name) as source:
        columns = source.columns(source.names[:PREVIEW_COLUMNS])
        for piece in source.pieces:
            if len(rows) < limit:
                count = min(piece.count, limit - len(rows))
                frame = replace(piece, rows=slice(piece.rows.start, piece.rows.start + count), count=count).open()
                rows += map(list, zip(*(_cells(frame, column) for column in columns), strict=True))
    return DatasetRows(columns=[column.name for column in columns], rows=rows).model_dump_json().encode()


def _cells(frame: Frame, column: Column) -> list[Any]:
    if column.type in ("unsupported", "sparse"):
        return [None] * frame.count
    if column.type in ("number", "integer") and (not column.verbatim or Spelling.of(column.spelling).unit):
        return [None if np.isnan(number) else number for number in frame.numbers(column.name).tolist()]
    return [text[:_PREVIEW_TEXT] or None for text in frame.strings(column.name)]
