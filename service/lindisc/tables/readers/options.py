"""What a caller can say about a file, and how the file was understood."""

from dataclasses import dataclass
from typing import Literal

from lindisc.errors import Notice
from lindisc.tables.table import Column

Format = Literal["csv", "parquet", "arrow", "jsonl", "xlsx"]


@dataclass(frozen=True)
class ReadOptions:
    """Each settles something that is otherwise judged from the file."""

    separator: str | None = None
    """One character, or its name: comma, semicolon, tab, pipe, space."""
    decimal: str | None = None
    """A point or a comma."""
    header: bool | None = None
    skip_rows: int | None = None
    """Lines, or rows of a sheet, above the table."""
    encoding: str | None = None
    sheet: str | None = None


@dataclass(frozen=True)
class ReadLimits:
    max_bytes: int
    """Counts decompressed bytes."""
    max_columns: int
    memory: int
    """Bytes that the reading process may hold."""


@dataclass(frozen=True)
class Reading:
    """How a file was understood. What does not apply to its format is None."""

    format: Format
    compression: Literal["gzip"] | None = None
    separator: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    encoding: str | None = None
    sheet: str | None = None


@dataclass(frozen=True)
class Ingested:
    columns: list[Column]
    rows: int
    reading: Reading
    notices: list[Notice]
