"""Writes scores as CSV."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from lindisc.matrix.arrays import Floats
from lindisc.tables.cells import NUMBER_PATTERN
from lindisc.tables.table import Texts

_TEXT = pa.large_string()


class CsvWriter:
    """A header, then the rows of each call to `write`. Floats round-trip, and a missing cell is empty.

    pyarrow's own writer would put every string in quotes.
    """

    def __init__(self, path: Path, names: Sequence[str]) -> None:
        self._path, self._names = path, names

    def __enter__(self) -> Self:
        self._file = self._path.open("wb")
        self._file.write(",".join(_inert(self._names).to_pylist()).encode() + b"\n")
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def write(self, columns: Sequence[Floats | Texts]) -> None:
        if len(columns) != len(self._names):
            raise ValueError(f"{len(columns)} columns for {len(self._names)} names")
        rows = _joined(",", *map(_cells, columns))
        if len(columns) == 1:  # Readers pass over a line with nothing on it, which would shift the rows.
            rows = pc.replace_substring_regex(rows, "^$", '""')
        lines = pc.binary_join(pa.LargeListArray.from_arrays([0, len(rows)], rows), pa.scalar("\n", _TEXT))
        self._file.writelines([lines[0].as_buffer(), b"\n"])


def _joined(separator: str, *parts: pa.Array | str) -> pa.Array:
    texts = (pa.scalar(part, _TEXT) if isinstance(part, str) else part for part in (*parts, separator))
    return pc.binary_join_element_wise(*texts)


def _cells(column: Floats | Texts) -> pa.Array:
    if isinstance(column, Texts):
        return _inert([*column.levels, ""]).take(np.where(column.codes < 0, len(column.levels), column.codes))
    # orjson spells floats three times as fast as Arrow does.
    numbers = orjson.dumps(np.ascontiguousarray(column), option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].replace(b"null", b"")
    return pc.split_pattern(pa.array([numbers], _TEXT), ",").flatten()


def _inert(texts: Sequence[str]) -> pa.Array:
    """Quoted where need be, with an apostrophe before whatever a spreadsheet would run as a formula."""
    cells = pa.array(texts, _TEXT)
    risky = pc.match_substring_regex(cells, r"^(?:[\t\r]|[\s\pZ]*[=+\-@＝＋－＠][\s\S])")
    if pc.any(risky).as_py():
        risky = pc.and_not(risky, pc.match_substring_regex(cells, f"^(?:{NUMBER_PATTERN})$"))
        cells = pc.if_else(risky, _joined("", "'", cells), cells)
    if pc.any(awkward := pc.match_substring_regex(cells, '[",\r\n]')).as_py():
        cells = pc.if_else(awkward, _joined("", '"', pc.replace_substring(cells, '"', '""'), '"'), cells)
    return cells
