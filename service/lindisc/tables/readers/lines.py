"""Cuts a UTF-8 file into runs of whole rows."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lindisc.errors import InvalidInput, TooLarge

_WINDOW = 1 << 18


class Lines(NamedTuple):
    data: bytes
    first: int
    """The number of its first line, from 1."""
    ends: int
    """How many line ends it holds."""
    strict: bool
    """Every quote is where RFC 4180 allows one."""


def read_lines(path: Path, size: int, longest: int, separator: str | None = None, skip: int = 0) -> Iterator[Lines]:
    """Runs of about `size` bytes from line `skip` + 1 on. Given a separator, it never cuts inside a quoted cell."""
    with path.open("rb") as file:
        position = _start_of_line(path, skip + 1)
        line, wanted, end = skip + 1, size, path.stat().st_size
        while position < end:
            # Reading up to a line's end saves copying the run to cut it.
            file.seek(position + wanted)
            length = wanted + len(file.readline(1 << 12))
            file.seek(position)
            data = file.read(length)
            at_end = position + length >= end
            cut = len(data) if at_end else data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
            strict = True
            if separator and cut and b'"' in data:
                cut, strict = _outside_quotes(data, cut, separator)
                if not cut and (at_end or wanted >= longest):
                    message = f"A quote in the row on line {line:,} is not closed. Inside quotes, write a quote twice."
                    raise InvalidInput("malformed_row", message)
            if cut:
                _check_utf8(data := data[:cut], line)
                yield (run := Lines(data, line, _count_line_ends(data), strict))
                position, line, wanted = position + cut, line + run.ends, size
            elif wanted < longest:
                wanted = min(4 * wanted, longest)
            else:
                raise TooLarge("row_too_long", f"Line {line:,} is longer than the limit of {longest:,} bytes.")


def _start_of_line(path: Path, line: int) -> int:
    # Latin-1 gives a character for each byte, and Python's text files know all three line ends.
    with path.open(encoding="latin-1", newline="") as file:
        start = len(codecs.BOM_UTF8) if file.read(3) == codecs.BOM_UTF8.decode("latin-1") else 0
        file.seek(start)
        while line > 1 and (text := file.readline(1 << 20)):
            start, line = start + len(text), line - text.endswith(("\r", "\n"))
        return start


def windows(data: bytes, overlap: int = 0) -> Iterator[NDArray[np.uint8]]:
    """The bytes in parts that fit the processor's cache, where comparing them is several times quicker."""
    codes = np.frombuffer(data, np.uint8)
    return (codes[start : start + _WINDOW + overlap] for start in range(0, len(codes), _WINDOW))


def _count_line_ends(data: bytes) -> int:
    return sum(int(np.count_nonzero(part == ord("\n"))) for part in windows(data)) + lone_returns(data)


def lone_returns(data: bytes) -> int:
    """How many lines end in a carriage return alone."""
    if b"\r" not in data:
        return 0
    found = ((part[:-1] == ord("\r")) & (part[1:] != ord("\n")) for part in windows(data, 1))
    return sum(map(int, map(np.count_nonzero, found))) + data.endswith(b"\r")


def _outside_quotes(data: bytes, cut: int, separator: str) -> tuple[int, bool]:
    """The end of the last whole row at or before `cut`, and whether the quotes up to there are strict."""
    codes = np.frombuffer(data, np.uint8, cut)
    quotes = np.flatnonzero(codes == ord('"'))
    borders = np.zeros(256, bool)
    borders[list(f'{separator}"\r\n'.encode())] = True
    outer_neighbours = np.concatenate([quotes[0::2] - 1, quotes[1::2] + 1])
    if len(quotes) % 2 == 0 and borders[codes.take(outer_neighbours, mode="clip")].all():
        return cut, True
    # A quote opens a cell only at its start, and one that spans lines must close at its end.
    stop = re.escape(separator) + r"\r\n"
    cell = rf'[ ]*+"(?:[^"]++|"")*+"[ ]*?(?![^{stop}])|[ ]*+"(?:[^"\r\n]++|"")*+"[^{stop}]*+|(?![ ]*+")[^{stop}]*+'
    if separator == " ":
        cell = cell.replace("[ ]*+", "")
    rows = re.compile(rf"(?:(?>{cell})(?:{re.escape(separator)}(?>{cell}))*+(?:\r\n?|\n|\Z))*+".encode())
    match = rows.match(data, 0, cut)
    return match.end() if match else 0, False


def _check_utf8(data: bytes, first_line: int) -> None:
    try:
        if not data.isascii():
            data.decode()
    except UnicodeDecodeError as error:
        raise wrong_encoding("UTF-8", f" (line {first_line + _count_line_ends(data[: error.start]):,})") from None


def wrong_encoding(encoding: str, where: str = "") -> InvalidInput:
    return InvalidInput(
        "wrong_encoding",
        f"The file is not {encoding} text{where}. If it is text, name its `encoding`, such as cp1252 or utf-16. "
        "The other formats are Parquet, Arrow and xlsx.",
    )
