"""What a quote means in a text table. Rows are rewritten as RFC 4180 has them, which is all that the parser sees.

A quote opens a cell only at its start, and only if it closes at the cell's end. Any other is an ordinary character.
"""

import re
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from lindisc.errors import InvalidInput
from lindisc.tables.readers.layout import Row
from lindisc.tables.readers.lines import Lines, line_ends

_INSIDE = '(?:[^"]++|"")*+'


class Quoting:
    def __init__(self, separator: str) -> None:
        self.separator = separator
        self._stops = re.escape(separator) + r"\r\n" + r"\t" * (separator == " ")
        self._forgives = separator in "\t|"
        """Such files are often written with no quoting at all, so a quote need not close, nor swallow later rows."""

    @cached_property
    def _at_quote(self) -> re.Pattern[bytes]:
        """Matches each cell that begins with a quote."""
        stops, pad = self._stops, "" if self.separator == " " else "[ ]*+"
        inside = _INSIDE
        if self._forgives:
            inside = rf'(?:[^"\r\n]++|"")*+(?=")|(?:[^"{re.escape(self.separator)}]++|"")*+'
        closed, unfinished = rf'(?P<closed>"(?:{inside})"){pad}(?![^{stops}])', rf'(?P<unfinished>"(?:{inside})\Z)'
        return re.compile(rf'(?<![^{stops}]){pad}(?=")(?:{closed}|{unfinished}|(?P<stray>[^{stops}]*+))'.encode())

    def _is_strict(self, data: bytes) -> bool:
        codes = np.frombuffer(data, np.uint8)
        quotes = np.flatnonzero(codes == ord('"'))
        borders = np.zeros(256, bool)
        borders[list(f'{self.separator}"\r\n'.encode())] = True
        outer_neighbours = np.concatenate([quotes[0::2] - 1, quotes[1::2] + 1])
        if len(quotes) % 2 or not borders[codes.take(outer_neighbours, mode="clip")].all():
            return False
        return not (self._forgives and (np.searchsorted(quotes, np.flatnonzero(codes == ord("\n"))) % 2).any())

    def whole_rows(self, run: Lines, following: Iterator[bytes]) -> bytes:
        """The run in strict form, with the lines that finish a quoted cell."""
        data = run.data
        if b'"' not in data:
            return data
        if not self._forgives and data.count(b'"') % 2:
            data += b"".join(_while_open(following))
        if self._is_strict(data):
            return data
        parts, line = [], run.first
        while True:
            done, rest = self._rewritten(data, line, False)
            parts.append(done)
            line += line_ends(done)
            if not rest:
                return b"".join(parts)
            if not (more := b"".join(_until_quote(following, self.separator.encode() if self._forgives else b'"'))):
                return b"".join([*parts, self._rewritten(rest, line, True)[0]])
            data = rest + more

    def _rewritten(self, data: bytes, line: int, is_last: bool, lenient: bool = False) -> tuple[bytes, bytes]:
        """What is in strict form now, and from where on a cell may go on in later lines."""
        parts, done = [], 0
        while match := self._at_quote.search(data, done):
            parts.append(data[done : match.start()])
            done = match.end()
            if match["closed"]:
                parts.append(match["closed"])
                continue
            if match["unfinished"] and not is_last:
                return b"".join(parts), match["unfinished"]
            cell = match["stray"] or re.split(f"[{self._stops}]".encode(), match["unfinished"], maxsplit=1)[0]
            done = match.start(match.lastindex or 0) + len(cell)
            if cell.count(b'"') < 2 and not (self._forgives or lenient):
                line += line_ends(data[: match.start()])
                message = f"A quote in the row on line {line:,} is not closed. Inside quotes, write a quote twice."
                raise InvalidInput("malformed_row", message)
            parts.append(b'"%s"' % cell.replace(b'"', b'""'))
        return b"".join([*parts, data[done:]]), b""

    def single_spaced(self, data: bytes) -> bytes:
        """Of strict rows whose separator is any run of spaces and tabs."""
        if b'"' not in data:
            return b"\n".join(b" ".join(line.split()) for line in data.splitlines()) + b"\n"
        gaps = rf'((?<![^\s])"{_INSIDE}")|((?<![^\r\n])[ \t]+|[ \t]+(?![^\r\n]))|[ \t]+'.encode()
        return re.sub(gaps, lambda match: match[1] or (b"" if match[2] else b" "), data)

    def first_rows(self, run: Lines) -> Iterator[Row]:
        """The rows that are not empty, whatever their widths, to judge the layout by."""
        data = self._rewritten(run.data, run.first, True, lenient=True)[0]
        text = (self.single_spaced(data) if self.separator == " " else data).decode()
        cell = re.compile(rf'(?:"({_INSIDE})"|([^{self._stops}]*+))(\r\n|[{self._stops}]|\Z)')
        line, start, cells = run.first, 0, []
        for match in cell.finditer(text):
            cells.append(match[2] if match[1] is None else match[1].replace('""', '"'))
            if match[3] != self.separator:
                if any(map(str.strip, cells)):
                    yield Row(line, cells)
                line, start, cells = line + len(_LINE_END.findall(text, start, match.end())), match.end(), []


_LINE_END = re.compile(r"\r\n?|\n")


def _while_open(lines: Iterator[bytes]) -> Iterator[bytes]:
    """Up to the line that makes the number of quotes even, if one comes soon."""
    for _, line in zip(range(1000), lines, strict=False):
        yield line
        if line.count(b'"') % 2:
            return


def _until_quote(lines: Iterator[bytes], also: bytes) -> Iterator[bytes]:
    for line in lines:
        yield line
        if b'"' in line.replace(b'""', b"") or also in line.replace(b'"', b""):
            return
