"""Reads CSV and its relatives."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from lindisc.tables.cells import cell_text
from lindisc.tables.readers.dialect import find_decimal, find_separator, head_rows
from lindisc.tables.readers.kinds import MISSING, NUMBER, kind_of
from lindisc.tables.readers.layout import HEAD_ROWS, Layout, Row, find_layout
from lindisc.tables.readers.lines import Lines, read_lines, wrong_encoding
from lindisc.tables.readers.options import Reading, ReadLimits, ReadOptions
from lindisc.tables.readers.source import BadRow, Block, Source, Task, block_bytes, block_rows, check_width
from lindisc.tables.readers.splitting import Splitter

_EXCEL_HINT = re.compile(r'"?sep=([,;|\t :^~])"?[,;\t]*(?:\r\n?|\n)')
_SAMPLE_CELLS = 2000


def open_delimited(path: Path, options: ReadOptions, limits: ReadLimits, known_columns: Sequence[str]) -> Source:
    longest = 2 * block_bytes(limits)
    skip = options.skip_rows or 0
    text, whole = _head(path, skip, longest)
    if 10 * text.count("\0") > len(text):
        raise wrong_encoding(options.encoding or "UTF-8")
    separator = options.separator
    if hint := _EXCEL_HINT.match(text):
        text, skip, separator = text[hint.end() :], skip + 1, separator or hint[1]
    separator = separator or find_separator(text)
    head = head_rows(text, separator, skip + 1)
    if not whole and 2 < len(head) < HEAD_ROWS:
        head.pop()  # It may be cut short inside a quoted cell.
    check_width(max((len(row.cells) for row in head), default=0) - 1, limits)
    layout = find_layout(head, options, known_columns)
    width = len(layout.names)
    splitter = Splitter(separator, width, width - (width > 1 and _ends_in_separator(layout)))
    sample = layout.body[: max(2, _SAMPLE_CELLS // width)]
    row_bytes = sum(len(row.cells) + sum(map(len, row.cells)) for row in sample) // len(sample)
    size = min(block_bytes(limits), max(1 << 16, block_rows(width, limits) * row_bytes))
    runs = partial(read_lines, path, size, longest, separator, layout.body[0].line - 1)
    decimal = options.decimal or find_decimal(_with_marks(splitter, sample, runs()), separator)
    fractions, integers = _number_columns(sample, width, decimal)

    words = (cell for row in sample for cell in row.cells[:200] if cell.strip() and cell_text(cell) is None)
    splitter = replace(splitter, decimal=decimal, missing=next(words, None))

    def tasks(as_text: frozenset[int]) -> Iterator[Task]:
        chosen = replace(
            splitter,
            fractions=[index for index in fractions if index not in as_text],
            integers=[index for index in integers if index not in as_text],
        )
        return (partial(chosen.split, lines) for lines in runs())

    reading = Reading("csv", None, separator, decimal, None, layout.header, layout.skip_rows)
    return Source(layout.names, tasks, reading, layout.notices)


def _head(path: Path, skip: int, longest: int) -> tuple[str, bool]:
    """The first lines, and whether they are the whole file."""
    runs, size, lines = [], 0, 0
    for run in read_lines(path, 1 << 15, longest, skip=skip):
        runs.append(run.data)
        size += len(run.data)
        lines += sum(1 for line in run.data.splitlines() if line.strip(b"\t ,;"))
        if lines > HEAD_ROWS or (lines >= 8 and size >= 1 << 18) or size > longest:
            return b"".join(runs).decode(), False
    return b"".join(runs).decode(), True


def _ends_in_separator(layout: Layout) -> bool:
    last = len(layout.names) - 1
    return not layout.names[last].strip() and not any("".join(row.cells[last:]).strip() for row in layout.body)


def _with_marks(splitter: Splitter, sample: Sequence[Row], runs: Iterator[Lines]) -> Iterator[Block]:
    """As text, the rows whose numbers could show the decimal mark. Bad rows are left for the reading proper."""
    with suppress(BadRow):
        yield splitter.from_rows(sample)
        telling = re.compile(rb'"[ +-]*[0-9.]*,[0-9]' if splitter.separator == "," else rb"[.,][0-9]")
        # Between commas, points matter only once a number with a comma has turned up too.
        with_points, commas_seen = None, False
        for lines in runs:
            if (b'"' in lines.data or splitter.separator != ",") and telling.search(lines.data):
                commas_seen = True
                yield splitter.split(lines)
            elif with_points is None and b"." in lines.data:
                with_points = lines
            if commas_seen and with_points:
                yield splitter.split(with_points)
                with_points = None


def _number_columns(sample: Sequence[Row], width: int, decimal: str) -> tuple[list[int], list[int]]:
    """The columns that begin with nothing but numbers: those that show a decimal mark, and the rest."""
    fractions: list[int] = []
    integers: list[int] = []
    mark = re.escape(decimal)
    is_number, has_fraction = re.compile(rf"-?[0-9]+{mark}[0-9]+").fullmatch, re.compile(f"{mark}0*[1-9]").search
    columns = zip(*([*row.cells, *[""] * (width - len(row.cells))][:width] for row in sample), strict=True)
    for index, cells in enumerate(columns):
        if all(is_number(cell) or kind_of(cell, decimal) in (MISSING, NUMBER) for cell in cells):
            (fractions if has_fraction("\n".join(cells)) else integers).append(index)
    return fractions, integers
