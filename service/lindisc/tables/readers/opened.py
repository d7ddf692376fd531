"""What every format's reader is given, and what it gives: named columns, a batch of rows at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from lindisc.errors import Fault, InvalidInput, Notice, TooLarge, listed
from lindisc.schemas.datasets import FileParameters, FileReading
from lindisc.tables.batches import Batch
from lindisc.tables.cells import tidied
from lindisc.tables.verdict import Declared

PIECE_BYTES = 8 << 20


@dataclass(frozen=True)
class ReadLimits:
    max_bytes: int
    """Counts decompressed bytes."""
    max_columns: int
    memory: int
    """Bytes that the reading process may hold."""
    threads: int = 2

    def batch_rows(self, width: int) -> int:
        """Rows that make a piece. A cell of text takes about 100 bytes while it is read, in several batches at once."""
        width = max(width, 1)
        return max(1, min(max(PIECE_BYTES // (8 * width), 256), self.memory // (600 * width)))

    @property
    def batch_bytes(self) -> int:
        """The most text to read at once."""
        return max(1 << 16, min(self.memory // 128, 32 << 20))

    def check_width(self, width: int) -> None:
        if width > self.max_columns:
            raise TooLarge("too_many_columns", f"The table has {width:,} columns; the limit is {self.max_columns:,}.")

    def check_size(self, size: int) -> None:
        if size > self.max_bytes:
            raise TooLarge("file_too_large", f"Unpacked, the file is over the limit of {self.max_bytes:,} bytes.")

    def check_memory(self, needed: int, what: str, way_out: str) -> None:
        if needed > self.memory:
            sizes = f"about {needed / 1e6:,.0f} MB of memory; the limit is {self.memory / 1e6:,.0f} MB"
            raise TooLarge("not_enough_memory", f"{what} needs {sizes}. {way_out}")


@dataclass(frozen=True)
class ReadRequest:
    options: FileParameters
    limits: ReadLimits
    known_columns: Sequence[str] = ()
    """When the file is read for a model, the names that a header would hold."""
    text_columns: Sequence[str] = ()
    """Those that must keep their text, in any letter case."""


Task = Callable[[], Batch]


@dataclass
class OpenFile:
    names: list[str]
    """As written: they may be empty or repeated. A reader may add to them as it goes."""
    tasks: Iterator[Task]
    """They may run side by side."""
    reading: FileReading
    notices: list[Notice] = field(default_factory=list)
    declared: dict[int, Declared] = field(default_factory=dict)


class BadRow(Exception):
    """Raised by a task, which does not know how many rows come before its own."""

    def __init__(self, offset: int, line: int, complaint: str) -> None:
        self.offset, self.line, self.complaint = offset, line, complaint


def unique_names(written: Sequence[str]) -> tuple[list[str], list[Notice]]:
    names = [tidied(name) or f"column_{position}" for position, name in enumerate(written, 1)]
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


def unsettled(code: str, message: str, parameter: str, choices: Sequence[str] = ()) -> InvalidInput:
    """An error that a parameter settles."""
    return InvalidInput(code, message, [Fault(message, parameter=parameter, choices=tuple(choices) or None)])


def unsupported_format(what: str, way_out: str = "Save the table as CSV, Parquet or xlsx.") -> InvalidInput:
    return InvalidInput("unsupported_format", f"The file is {what}. {way_out}")


def damaged(what: str, error: BaseException) -> InvalidInput:
    return InvalidInput("unreadable_file", f"{what} is damaged or cut short: {str(error).strip()[:200]}")


def no_rows(advice: str = "") -> InvalidInput:
    return InvalidInput("empty_file", f"The file has no rows of data. {advice}".strip())
