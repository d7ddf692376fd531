"""Finds the table in the first rows of a text file or a sheet: where it starts, and whether it has a header."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from lindisc.errors import Notice, quoted
from lindisc.tables.cells import MISSING_WORDS, Spelling, parse_number, tidied
from lindisc.tables.kinds import AMOUNT, DATE, MISSING, SPOILT, read_cells
from lindisc.tables.readers.opened import ReadRequest, no_rows, unsettled
from lindisc.tables.strings import ListedStrings

HEAD_ROWS = 60
_COLUMNS_SEEN = 60
"""Of a wide table, the first and the last half of this many."""


class Row(NamedTuple):
    line: int
    """Counts from 1."""
    cells: Sequence[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, map(str.strip, self.cells)))


@dataclass(frozen=True)
class Layout:
    names: list[str]
    """Empty where a column has none."""
    header: bool
    skip_rows: int
    body: Sequence[Row]
    """The first rows of data."""
    notices: list[Notice]


def find_layout(head: Sequence[Row], request: ReadRequest) -> Layout:
    """`head` has no empty rows, and none that `skip_rows` passes over."""
    if not head:
        raise no_rows()
    options = request.options
    profile = _Profile(head, request.known_columns, Spelling(missing=(*MISSING_WORDS, *options.missing_values)))
    start = 0 if options.skip_rows is not None else profile.start()
    header = profile.is_header(start) if options.header is None else options.header
    above, body = head[:start], head[start + header :]
    if not body:
        raise no_rows("If its only row is not a header, set `header` to false.")
    width = usual_width(body)
    names = list(head[start].cells) if header else [""] * width
    if header and _row_names_lack_a_name(names, body):
        names.insert(0, "")
    if not any(cell.strip() for row in body for cell in row.cells[len(names) :]):
        names += [""] * (width - len(names))
    if above and not header and above[-1].line + 1 == body[0].line and width == 2 and options.header is None:
        raise unsettled(
            "ambiguous_header",
            f"Line {above[-1].line:,} may be a title, or the name of a single column. Say which with `skip_rows` or "
            "`separator`.",
            "skip_rows",
        )
    notices = []
    if above:
        first = next(cell for cell in above[0].cells if cell.strip())
        message = (
            f"The table starts on line {head[start].line:,}; what is above it was passed over, from {quoted(first)} "
            "on. If that is wrong, set `skip_rows`."
        )
        notices.append(Notice("rows_skipped", message))
    skip_rows = head[start].line - 1 if options.skip_rows is None else options.skip_rows
    return Layout(names, header, skip_rows, body, notices)


def usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width))


def _row_names_lack_a_name(names: Sequence[str], body: Sequence[Row]) -> bool:
    """As R's write.table leaves them."""
    return all(
        len(row.cells) == len(names) + 1 and row.cells[0] == str(number) and row.cells[-1].strip()
        for number, row in enumerate(body, 1)
    )


class _Profile:
    """Compares each of the first rows with those below it."""

    def __init__(self, rows: Sequence[Row], known_columns: Sequence[str], spelling: Spelling) -> None:
        self.rows, self.width = rows, usual_width(rows)
        self.known = {name.casefold() for name in known_columns}
        half = _COLUMNS_SEEN // 2
        seen = sorted({*range(min(half, self.width)), *range(max(0, self.width - half), self.width)})
        self.cells = [[row.cells[at].strip() if at < len(row.cells) else "" for at in seen] for row in rows]
        texts = list(set().union(*self.cells))
        kinds = dict(zip(texts, read_cells(ListedStrings(texts), spelling).kinds.tolist(), strict=True))
        self.missing = {cell for cell, kind in kinds.items() if kind == MISSING}
        self.words = {cell for cell, kind in kinds.items() if kind >= AMOUNT}
        self.dates = {cell for cell, kind in kinds.items() if DATE <= kind < SPOILT}
        fills = sorted(len(cells) - cells.count("") for cells in self.cells)
        self.usual_fill = fills[len(fills) // 2]

    def start(self) -> int:
        """The header, or else the first row of data."""
        full = next((at for at in range(len(self.rows)) if self._is_full(at)), 0)
        # Names of groups of columns can stand above the names themselves.
        while full + 2 < len(self.rows) and self._names(full + 1) > self._names(full) + (not self.cells[full][0]):
            for_header, for_data = self._votes(full + 1)
            if for_data or not for_header or self._is_known(full):
                break
            full += 1
        if not full or self._is_known(full) or self._looks_like_header(full):
            return full
        # With no header to mark the start, only lone words and what stands apart can be a title.
        while full and self.rows[full - 1].line + 1 == self.rows[full].line and not self._is_title(full - 1):
            full -= 1
        return full

    def is_header(self, at: int) -> bool:
        verdict = self._is_known(at) or self._looks_like_header(at)
        if verdict is None:
            raise unsettled(
                "ambiguous_header",
                f"Line {self.rows[at].line:,} may hold the names of the columns or the first row of data. "
                "Say which with `header`.",
                "header",
            )
        return verdict

    def _is_full(self, at: int) -> bool:
        cells = self.cells[at]
        fill = len(cells) - cells.count("")
        if self.rows[at].cells[0].startswith("# ") and len(self.rows[at].cells) != self.width:
            return False
        unnamed_first = not cells[0] and fill == len(cells) - 1
        return 2 * fill > self.usual_fill or unnamed_first or self._is_known(at)

    def _is_title(self, at: int) -> bool:
        row = self.rows[at]
        lone_word = row.filled == 1 and self.cells[at][0] in self.words and not self._votes(at)[1]
        return lone_word or row.cells[0].startswith("# ")

    def _names(self, at: int) -> int:
        return len(set(self.cells[at]) - {""})

    def _is_known(self, at: int) -> bool:
        if not self.known:
            return False
        found = self.known.intersection(tidied(cell).casefold() for cell in self.rows[at].cells)
        # Names that are numbers turn up in data too, but not all of them at once.
        return found == self.known or (2 * len(found) >= len(self.known) and not self.words.isdisjoint(found))

    def _votes(self, at: int) -> tuple[int, int]:
        """Cells unlike those below them, as a name is, and cells like them."""
        unlike = like = 0
        for cell, *below in zip(*self.cells[at:], strict=True):
            if cell in self.missing:
                continue
            present = [other for other in below if other not in self.missing]
            if cell in self.words or cell in self.dates:
                peers = self.words if cell in self.words else self.dates
                if present and 2 * sum(other in peers for other in present) <= len(present):
                    unlike += 1
                    continue
            like += cell not in self.words or cell in present
        return unlike, like

    def _looks_like_header(self, at: int) -> bool | None:
        """None if it can be either."""
        unlike, like = self._votes(at)
        if unlike > like or self._numbers_are_names(at, unlike):
            return True
        if unlike:
            return None if unlike == like or unlike > 1 else False
        if like:
            # A name such as "y" can also be a level.
            return self.words.issuperset(filter(None, self.cells[at])) and self._new_words(at) > like
        return not any(name.startswith("column_") for name in self.known)

    def _numbers_are_names(self, at: int, unlike: int) -> bool:
        """Positions, years or wavelengths: they rise from column to column, as no row below does."""
        cells, below = self.cells[at], self.cells[at + 1 :]
        places = [place for place, cell in enumerate(cells) if parse_number(cell) is not None]
        rows = ([parse_number(row[place]) for place in places] for row in (cells, *below))
        values = [value for value in next(rows) if value is not None]
        if len(values) < 2 or not below or not _rises(values):
            return False
        others = [[value for value in row if value is not None] for row in rows]
        numbers = [value for row in others for value in row]
        alone = not any(len(row) > 1 and _rises(row) for row in others)
        if alone and len(values) >= 8:
            return True
        if values in others or not all(cells[place].isdigit() for place in places):
            return False
        if values[0] >= 1900 and values[-1] <= 2100:
            return unlike > 0 or not any(1800 <= number <= 2200 for number in numbers)
        if values[0] > 1 or values[-1] - values[0] != len(values) - 1:
            return False
        # pandas counts unnamed columns from 0.
        fractions = 2 * sum(not number.is_integer() for number in numbers) > len(numbers)
        from_pandas = values[0] == 0 and (fractions or (alone and len(values) >= 4))
        return from_pandas or unlike > 0 or self._new_words(at) > 0

    def _new_words(self, at: int) -> int:
        """How many words head a column of a few repeated levels without being one of them."""
        return sum(
            cell in self.words and cell not in below and len(below) >= max(10, 2 * len(set(below)))
            for cell, *below in zip(*self.cells[at:], strict=True)
        )


def _rises(values: Sequence[float]) -> bool:
    return all(left < right for left, right in pairwise(values))
