"""What every format's reader gives: named columns, a block of rows at a time."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl
import pyarrow as pa

from lindisc.errors import InvalidInput, Notice, TooLarge, listed
from lindisc.matrix.arrays import Floats
from lindisc.tables.readers.options import Reading, ReadLimits
from lindisc.tables.table import Column

PIECE_BYTES = 8 << 20


@dataclass(frozen=True)
class Block:
    """Columns come in two bundles, so that the work per column stays small in a wide table."""

    rows: int
    number_columns: Sequence[int] = ()
    numbers: Floats = field(default_factory=lambda: np.empty((0, 0)))
    """A row per column, with NaN for a missing cell."""
    text_columns: Sequence[int] = ()
    texts: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.String))
    """Column after column, as written."""
    others: dict[int, pa.Array] = field(default_factory=dict)
    """Columns that are kept as they are."""
    lines: Sequence[int] | None = None
    """Where each row is in the file, if that is known."""

    @property
    def width(self) -> int:
        return len(self.number_columns) + len(self.text_columns) + len(self.others)


Task = Callable[[], Block]


@dataclass
class Source:
    """A reader may add to `names`, `quoted` and `declared` as it goes."""

    names: list[str]
    """As written: they may be empty or repeated."""
    tasks: Callable[[frozenset[int]], Iterator[Task]]
    """Reads from the start, giving the chosen columns as text. The tasks may run side by side."""
    reading: Reading
    notices: list[Notice] = field(default_factory=list)
    quoted: set[int] = field(default_factory=set)
    """Columns that hold strings, in a format that has numbers of its own."""
    declared: dict[int, Column] = field(default_factory=dict)
    """Columns whose type the format states."""


class BadRow(Exception):
    """Raised by a task, which does not know how many rows come before its own."""

    def __init__(self, offset: int, line: int, complaint: str) -> None:
        self.offset, self.line, self.complaint = offset, line, complaint


def block_rows(width: int, limits: ReadLimits) -> int:
    """Rows that make a piece. A cell of text takes about 100 bytes while it is read, in several blocks at once."""
    width = max(width, 1)
    return max(1, min(max(PIECE_BYTES // (8 * width), 256), limits.memory // (600 * width)))


def block_bytes(limits: ReadLimits) -> int:
    """The most text to read at once."""
    return max(1 << 16, min(limits.memory // 128, 32 << 20))


def joined(columns: Sequence[pa.ChunkedArray | pa.Array]) -> pl.Series:
    """Arrow columns of strings, one after the other."""
    chunks = [chunk for column in columns for chunk in getattr(column, "chunks", [column])]
    return pl.Series(pa.concat_arrays(chunks)) if chunks else pl.Series(dtype=pl.String)


def tidy_name(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip())


def unique_names(written: Sequence[str]) -> tuple[list[str], list[Notice]]:
    names = [tidy_name(name) or f"column_{position}" for position, name in enumerate(written, 1)]
    taken, renamed = set(names), []
    copies: dict[str, int] = {}
    for index, name in enumerate(names):
        if name in copies:
            while names[index] in taken:
                copies[name] += 1
                names[index] = f"{name}_{copies[name]}"
            taken.add(names[index])
            renamed.append(names[index])
        copies.setdefault(name, 1)
    message = f"Columns that repeat an earlier name are now called {listed(renamed)}."
    return names, [Notice("columns_renamed", message)] if renamed else []


def check_width(width: int, limits: ReadLimits) -> None:
    if width > limits.max_columns:
        raise TooLarge("too_many_columns", f"The table has {width:,} columns; the limit is {limits.max_columns:,}.")


def check_size(size: int, limits: ReadLimits) -> None:
    if size > limits.max_bytes:
        raise TooLarge("file_too_large", f"Unpacked, the file is over the limit of {limits.max_bytes:,} bytes.")


def check_memory(needed: int, limits: ReadLimits, what: str, way_out: str) -> None:
    if needed > limits.memory:
        sizes = f"about {needed / 1e6:,.0f} MB of memory; the limit is {limits.memory / 1e6:,.0f} MB"
        raise TooLarge("not_enough_memory", f"{what} needs {sizes}. {way_out}")


def damaged(what: str, error: BaseException) -> InvalidInput:
    return InvalidInput("unreadable_file", f"{what} is damaged or cut short: {str(error).strip()[:200]}")


def no_rows(advice: str = "") -> InvalidInput:
    return InvalidInput("empty_file", f"The file has no rows of data. {advice}".strip())
