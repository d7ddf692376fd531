"""Keeping, linking, opening and previewing datasets."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from lindisc.datasets.linking import list_source, unchanged
from lindisc.execution.context import Context
from lindisc.execution.memory import in_small_pieces
from lindisc.schemas.common import Caution
from lindisc.schemas.datasets import Dataset, DatasetColumn, DatasetRows, FileParameters, FileReading
from lindisc.schemas.decoding import Body
from lindisc.store.database import now, syncing_meanwhile
from lindisc.tables.readers.options import Ingested, ReadLimits, ReadOptions
from lindisc.tables.table import Chunk, Column, ModelInputs, Table

PREVIEW_COLUMNS = 200
_PREVIEW_TEXT = 200


def read_limits(context: Context) -> ReadLimits:
    settings = context.settings
    return ReadLimits(settings.max_upload, settings.max_features, settings.memory_limit)


def read_file(
    context: Context,
    body: Body,
    parameters: FileParameters,
    target: Path,
    model: ModelInputs | None = None,
    verbatim: Sequence[str] = (),
) -> Ingested:
    """Parse a file into a typed table at `target`."""
    from lindisc.tables.readers.ingest import ingest

    source = body if isinstance(body, Path) else context.temporary_path()
    if isinstance(body, bytes):
        source.write_bytes(body)
    options = ReadOptions(**{name: getattr(parameters, name) for name in FileParameters.model_fields})
    return ingest(
        source, target, options, read_limits(context), context.scratch, tuple(model.inputs) if model else (), verbatim
    )


def keep_dataset(
    context: Context,
    name: str,
    found: Ingested,
    table: Path | None,
    must_exist: bool | None,
    source: str | None = None,
    **layout: Any,
) -> tuple[bytes, bool]:
    """The Dataset as JSON, and whether it replaced another."""
    columns = [vars(column) for column in found.columns]
    dataset = Dataset(
        name=name,
        rows=found.rows,
        created_at=now(),
        source=source,
        columns=[DatasetColumn(**column) for column in columns],
        reading=FileReading(**asdict(found.reading)),
        warnings=list(map(Caution.of, found.notices)),
    )
    replaced = context.datasets.put(dataset, {"columns": columns, **layout}, table, must_exist)
    return dataset.model_dump_json().encode(), replaced


def upload(
    context: Context, name: str, body: Body, parameters: FileParameters, must_exist: bool | None = None
) -> tuple[bytes, bool]:
    table = context.temporary_path()
    with syncing_meanwhile(table):
        found = read_file(context, body, parameters, table)
    return keep_dataset(context, name, found, table, must_exist)


def link(context: Context, name: str, source: str, must_exist: bool | None = None) -> tuple[bytes, bool]:
    from lindisc.tables.readers.linked import describe_parquet

    listing = list_source(context.settings.source_root, source)
    with unchanged(listing.root, source, listing.stamps) as files:
        found = describe_parquet(files, read_limits(context))
    found = replace(found, notices=[*found.notices, *listing.notices])
    return keep_dataset(context, name, found, None, must_exist, source, link=[source, listing.stamps])


@contextmanager
def opened_table(context: Context, name: str) -> Iterator[Table]:
    from lindisc.tables.readers.linked import open_parquet
    from lindisc.tables.readers.stored import open_stored

    with context.datasets.opened(name) as (path, layout):
        columns = [Column(**column) for column in layout["columns"]]
        if path is not None:
            yield open_stored(path, columns)
        else:
            with unchanged(context.settings.source_root, *layout["link"]) as files:
                yield in_small_pieces(open_parquet(files, columns), context.memory)


def preview(context: Context, name: str, limit: int) -> bytes:
    rows: list[list[Any]] = []
    with opened_table(context, name) as table:
        columns = table.columns[:PREVIEW_COLUMNS]
        for piece in table.pieces:
            if len(rows) < limit:
                chunk = piece.open()
                count = min(piece.count, limit - len(rows))
                rows += map(list, zip(*(_cells(chunk, column, count) for column in columns), strict=True))
    return DatasetRows(columns=[column.name for column in columns], rows=rows).model_dump_json().encode()


def _cells(chunk: Chunk, column: Column, count: int) -> list[Any]:
    if column.type == "unsupported":
        return [None] * count
    if column.type in ("number", "integer") and not column.verbatim:
        numbers = chunk.numbers(column.name)[:count].tolist()
        return [None if np.isnan(number) else number for number in numbers]
    texts = chunk.texts(column.name)
    return [None if code < 0 else texts.levels[code][:_PREVIEW_TEXT] for code in texts.codes[:count].tolist()]
