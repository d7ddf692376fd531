"""What the columns of a dataset in stored format 1 lack: their roles and their spelling."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lindisc.tables.cells import PLAIN
from lindisc.tables.roles import named_like_ids, role_of
from lindisc.tables.sources import Extent
from lindisc.tables.table import Column
from lindisc.tables.tally import Tally


def upgraded_columns(columns: Sequence[Column], extents: Sequence[Extent], path: Path | None) -> list[Column]:
    """`path` is None for a linked dataset."""
    from lindisc.tables.readers.stored import first_format_decimal

    names, rows = [column.name for column in columns], sum(extent.count for extent in extents)
    ids = tuple(names[index] for index in named_like_ids(names) if columns[index].type == "integer")
    tally = Tally()
    for extent in extents if ids else ():
        tally = Tally.of(extent.open()(slice(0, extent.count), ids), PLAIN, range(len(ids)))[0].after(tally)
    distinct = {ids[index]: variety.distinct for index, variety in tally.varieties.items()}
    decimal = path and first_format_decimal(path)
    has_unnamed_first = names[0] == "column_1" and not any(name.startswith("column_") for name in names[1:])
    upgraded: list[Column] = []
    for column in columns:
        if column.type == "text" and not column.examples and column.distinct == rows:  # So it marked a saved index.
            column = Column(column.name, "integer", role="index")
        else:
            column = replace(column, distinct=distinct.get(column.name, column.distinct))
            column = replace(column, role=role_of(column, rows, column.examples, has_unnamed_first and not upgraded))
        if decimal and column.type in ("number", "integer", "mixed") and (decimal == "," or column.verbatim):
            column = replace(column, spelling={"decimal": decimal})
        upgraded.append(column)
    return upgraded
