"""Cuts a UTF-8 file into runs of whole lines."""

import codecs
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lindisc.errors import TooLarge
from lindisc.tables.readers.packing import wrong_encoding

_WINDOW = 1 << 18


class Lines(NamedTuple):
    data: bytes
    first: int
    """The number of its first line, from 1."""


Completion = Callable[[Lines, Iterator[bytes]], bytes]
"""Given a run and the lines after it, takes as many as finish its last row."""


def read_lines(
    path: Path, size: int, longest: int, skip: int = 0, complete: Completion | None = None
) -> Iterator[Lines]:
    """Runs of about `size` bytes from line `skip` + 1 on."""
    with path.open("rb") as file:
        position, line = _start_of_line(path, skip + 1), skip + 1

        def following() -> Iterator[bytes]:
            while file.tell() - position < size + longest and (text := file.readline(longest)):
                yield text

        while True:
            # Finding the line's end first saves copying the run to cut it.
            file.seek(position + size)
            rest = file.readline(longest)
            file.seek(position)
            if not (data := file.read(size + len(rest))):
                return
            if len(rest) == longest:
                line += line_ends(data)
                raise TooLarge("row_too_long", f"Line {line:,} is longer than the limit of {longest:,} bytes.")
            whole = complete(Lines(data, line), following()) if complete else data
            _check_utf8(whole, line)
            yield Lines(whole, line)
            position, line = file.tell(), line + line_ends(whole)


def _start_of_line(path: Path, line: int) -> int:
    # Latin-1 gives a character for each byte, and Python's text files know all three line ends.
    with path.open(encoding="latin-1", newline="") as file:
        start = len(codecs.BOM_UTF8) if file.read(3) == codecs.BOM_UTF8.decode("latin-1") else 0
        file.seek(start)
        while line > 1 and (text := file.readline(1 << 20)):
            start, line = start + len(text), line - text.endswith(("\r", "\n"))
        return start


def windows(data: bytes, overlap: int = 0) -> Iterator[np.ndarray]:
    """The bytes in parts that fit the processor's cache, where comparing them is several times quicker."""
    codes = np.frombuffer(data, np.uint8)
    return (codes[start : start + _WINDOW + overlap] for start in range(0, len(codes), _WINDOW))


def line_ends(data: bytes) -> int:
    count = sum(int(np.count_nonzero(part == ord("\n"))) for part in windows(data))
    if b"\r" not in data:
        return count
    alone = ((part[:-1] == ord("\r")) & (part[1:] != ord("\n")) for part in windows(data, 1))
    return count + sum(map(int, map(np.count_nonzero, alone))) + data.endswith(b"\r")


def _check_utf8(data: bytes, first_line: int) -> None:
    try:
        if not data.isascii():
            data.decode()
    except UnicodeDecodeError as error:
        raise wrong_encoding("UTF-8", f" (line {first_line + line_ends(data[: error.start]):,})") from None
