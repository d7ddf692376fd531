"""Tells a text table's separator and decimal mark."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import polars as pl

from lindisc.errors import InvalidInput, quoted
from lindisc.tables.readers.kinds import EITHER, NUMBER_PATTERNS
from lindisc.tables.readers.layout import HEAD_ROWS, Row, usual_width
from lindisc.tables.readers.parsing import matches
from lindisc.tables.readers.source import Block

SEPARATORS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}
"""The less likely one is to turn up inside a cell, the earlier it stands."""

_NUMBER = re.compile(NUMBER_PATTERNS[EITHER])
_ENOUGH_NUMBERS = 20

# Rows have a limit of their own.
csv.field_size_limit(2**31 - 1)


def split_rows(text: str, separator: str, first_line: int) -> Iterator[Row]:
    """The rows that are not empty."""
    lines: Iterable[str] = io.StringIO(text, newline="")
    if separator == " ":
        lines = (line.replace("\t", " ").strip(" \r\n") + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator == " " or f'{separator} "' in text)
    line = first_line
    for cells in reader:
        if any(map(str.strip, cells)):
            yield Row(line, cells)
        line = first_line + reader.line_num


def head_rows(text: str, separator: str, first_line: int) -> list[Row]:
    return list(islice(split_rows(text, separator, first_line), HEAD_ROWS))


def find_separator(text: str) -> str:
    """The one that gives the most rows the same width, and then the most numbers. A comma for a single column."""
    best, best_score = ",", (0.0, 0.0)
    for separator in SEPARATORS.values():
        rows = head_rows(text, separator, 1) if separator in text else []
        if not rows or (width := usual_width(rows)) < 2:
            continue
        regular = [row for row in rows if len(row.cells) == width]
        cells = [cell.strip() for row in regular[-5:] for cell in row.cells[:50]]
        numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) / len(cells)
        # Spaces are common inside cells, so they separate only numbers, and only if no comma would do.
        if separator == " " and (not numbers or any(cell.endswith((",", ";")) for cell in cells)):
            continue
        # Commas also come as decimal marks, so a rarer separator that fits every row and frees numbers comes first.
        if separator in "\t;|" and numbers and len(regular) == len(rows) > 1 and not best_score[0]:
            return separator
        # A title, or a header that holds a separator, counts for less than cells that come out as numbers.
        score = (len(regular) / len(rows) + numbers, numbers)
        if score > best_score:
            best, best_score = separator, score
    return best


def find_decimal(blocks: Iterable[Block], separator: str) -> str:
    """The mark that most numbers use. It reads on only until enough of them can be read one way alone."""
    points = commas = 0
    doubtful = None
    for block in blocks:
        if not block.rows:
            continue
        cells = block.texts.str.strip_chars().fill_null("")
        tests = cells.to_frame().select(
            point=matches(NUMBER_PATTERNS["."]),
            comma=matches(NUMBER_PATTERNS[","]),
            has_point=pl.first().str.contains(".", literal=True),
            has_comma=pl.first().str.contains(",", literal=True),
            filled=pl.first().str.len_bytes() > 0,
        )
        point, comma, has_point, has_comma, filled = tests.to_numpy().T.reshape(5, -1, block.rows)
        # What looks like a number in a column of text says nothing.
        numeric = (4 * (point | comma).sum(axis=1) >= filled.sum(axis=1))[:, None]
        if separator == ",":
            # Between commas, 1.234 has a decimal point unless many more numbers say otherwise.
            comma = comma & ~(point & has_point)
        points += int((numeric & point & ~comma).sum())
        commas += int((numeric & comma & ~point).sum())
        both = np.flatnonzero(numeric & point & comma & (has_point | has_comma))
        if doubtful is None and len(both):
            line = f" on line {block.lines[both[0] % block.rows]:,}" if block.lines else ""
            doubtful = f"{quoted(cells[int(both[0])])}{line}"
        if abs(points - commas) >= _ENOUGH_NUMBERS:
            break
    if doubtful and points == commas:
        raise InvalidInput(
            "ambiguous_decimal",
            f"The mark in {doubtful} may stand before decimals or between thousands, and nothing else in the file "
            "tells. Set `decimal` to a point or a comma.",
        )
    return "," if commas > points else "."
