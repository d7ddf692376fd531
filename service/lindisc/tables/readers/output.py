"""Writes scores as CSV."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import polars as pl

from lindisc.matrix.arrays import Floats
from lindisc.tables.cells import NUMBER_PATTERN
from lindisc.tables.table import Texts


class CsvWriter:
    """A header, then the rows of each call to `write`. Floats round-trip, and a missing cell is empty."""

    def __init__(self, path: Path, names: Sequence[str]) -> None:
        self._path, self._names = path, names

    def __enter__(self) -> Self:
        self._file = self._path.open("wb", buffering=0)
        self._write(_inert(self._names).to_frame().transpose())
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def write(self, columns: Sequence[Floats | Texts]) -> None:
        if len(columns) != len(self._names):
            raise ValueError(f"{len(columns)} columns for {len(self._names)} names")
        self._write(pl.DataFrame({str(position): _series(column) for position, column in enumerate(columns)}))

    def _write(self, frame: pl.DataFrame) -> None:
        # Readers pass over a line with nothing on it, which would shift the rows.
        frame.write_csv(self._file, include_header=False, null_value='""' if frame.width == 1 else "")


def _series(column: Floats | Texts) -> pl.Series:
    if isinstance(column, Texts):
        # The code −1 picks the last level, which is the null.
        return _inert([*column.levels, None]).gather(column.codes)
    return pl.Series(column, nan_to_null=True)


def _inert(texts: Sequence[str | None]) -> pl.Series:
    """Puts an apostrophe before whatever a spreadsheet would run as a formula."""
    series = pl.Series(texts, dtype=pl.String)
    risky = series.str.contains(r"^(?:[\t\r]|\s*[=+\-@＝＋－＠][\s\S])")
    if risky.any():
        series = ("'" + series).zip_with(risky & ~series.str.contains(f"^(?:{NUMBER_PATTERN})$"), series)
    return series
