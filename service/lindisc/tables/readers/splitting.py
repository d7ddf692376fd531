"""Splits a run of lines into columns.

Three libraries take turns, each for what the one before cannot vouch for: polars for strict CSV, pyarrow for loose
quotes, padding and words among numbers, and the csv module for rows of uneven width, whose lines it can name.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import polars as pl
import pyarrow as pa
from pyarrow import csv as arrow_csv

from lindisc.errors import quoted
from lindisc.tables.cells import MISSING_WORDS
from lindisc.tables.readers.dialect import split_rows
from lindisc.tables.readers.layout import Row
from lindisc.tables.readers.lines import Lines, lone_returns, windows
from lindisc.tables.readers.source import BadRow, Block, joined

_MISSING = sorted({spell(word) for word in MISSING_WORDS for spell in (str.lower, str.upper, str.title)})


@dataclass(frozen=True)
class Splitter:
    separator: str
    width: int
    least_width: int
    """One less than `width` where the last column may only be a trailing separator."""
    decimal: str = "."
    fractions: Sequence[int] = ()
    integers: Sequence[int] = ()
    """These two are the columns to try as floats, which is far quicker than going through text."""
    missing: str | None = None
    """The word that those columns seem to use for a missing cell."""

    def split(self, lines: Lines) -> Block:
        data = lines.data
        if self.separator == " " and b'"' not in data and _unevenly_spaced(data):
            data = b"\n".join(b" ".join(line.split()) for line in data.splitlines()) + b"\n"
        # Only the csv module takes a quote after a space as the start of a quoted cell.
        if not (b'"' in data and self.separator == " ") and (
            lines.strict or f'{self.separator} "'.encode() not in data
        ):
            floats = self._floats(data)
            block = self._split_strict(data, floats) if lines.strict and not lone_returns(data) else None
            block = block or self._split_even(data, floats) or (self._split_even(data, []) if floats else None)
            if block and not _may_have_empty_row(block):
                one_per_line = block.rows == lines.ends + (not lines.data.endswith((b"\n", b"\r")))
                numbered = range(lines.first, lines.first + block.rows) if one_per_line else None
                return replace(block, lines=numbered)
        return self.from_rows(list(split_rows(data.decode(), self.separator, lines.first)))

    def from_rows(self, rows: Sequence[Row]) -> Block:
        even = []
        for offset, (line, cells) in enumerate(rows):
            if len(cells) != self.width:
                if len(cells) < self.least_width or any(map(str.strip, cells[self.width :])):
                    raise BadRow(
                        offset,
                        line,
                        f"has {len(cells):,} cell{'s' * (len(cells) > 1)}, from {quoted(cells[0])} on, where the table "
                        f"has {self.width:,}. "
                        "Fix or remove the line, or set `separator` or `skip_rows` if the table was misjudged.",
                    )
                cells = [*cells, ""][: self.width]
            even.append(cells)
        texts = pl.Series(list(chain.from_iterable(zip(*even, strict=True))), dtype=pl.String)
        return Block(len(rows), text_columns=range(self.width), texts=texts, lines=[row.line for row in rows])

    def _floats(self, data: bytes) -> list[int]:
        if self.decimal == "," and (self.separator == "," or b"." in data):
            return []
        if self.integers and _has_leading_zero(data, self.separator):
            return list(self.fractions)
        return sorted([*self.fractions, *self.integers])

    def _others(self, floats: Sequence[int]) -> list[int]:
        return sorted(set(range(self.width)).difference(floats))

    def _split_strict(self, data: bytes, floats: Sequence[int]) -> Block | None:
        others = self._others(floats)
        schema: dict[str, pl.DataType] = dict.fromkeys(map(str, range(self.width)), pl.Float64())
        schema.update(dict.fromkeys(map(str, others), pl.String()))
        try:
            frame = pl.read_csv(
                data,
                has_header=False,
                separator=self.separator,
                quote_char='"' if b'"' in data else None,
                null_values=dict.fromkeys(map(str, floats), self.missing) if self.missing else None,
                schema=schema,
                decimal_comma=self.decimal == "," and bool(floats),
            )
        except pl.exceptions.PolarsError:
            return None
        # polars fills a short row with nulls.
        last = frame.to_series(self.width - 1)
        if last.has_nulls() and (
            b'"' in data or data.count(self.separator.encode()) != frame.height * (self.width - 1)
        ):
            return None
        columns = frame.get_columns() if others else []
        numbers = (pl.DataFrame([columns[index] for index in floats]) if others else frame).to_numpy(order="fortran").T
        texts = pl.concat([columns[index] for index in others], rechunk=True) if others else pl.Series(dtype=pl.String)
        return Block(frame.height, floats, numbers, others, texts)

    def _split_even(self, data: bytes, floats: Sequence[int]) -> Block | None:
        others = self._others(floats)
        types = dict.fromkeys(map(str, range(self.width)), pa.float64())
        types.update(dict.fromkeys(map(str, others), pa.large_string()))
        with suppress(pa.ArrowInvalid):
            table = arrow_csv.read_csv(
                pa.py_buffer(data),
                arrow_csv.ReadOptions(
                    column_names=list(types), use_threads=False, block_size=max(1 << 18, 2000 * self.width)
                ),
                arrow_csv.ParseOptions(delimiter=self.separator, newlines_in_values=True),
                arrow_csv.ConvertOptions(column_types=types, null_values=_MISSING, decimal_point=self.decimal),
            )
            columns = table.columns
            numbers = np.empty((len(floats), table.num_rows))
            for row, index in zip(numbers, floats, strict=True):
                row[:] = columns[index].to_numpy()
            return Block(table.num_rows, floats, numbers, others, joined([columns[index] for index in others]))
        return None


def _unevenly_spaced(data: bytes) -> bool:
    gaps = np.frombuffer(data, np.uint8) <= ord(" ")
    return bool(gaps[0] or gaps[-1] != data.endswith(b"\n") or b"\t" in data or (gaps[1:] & gaps[:-1]).any())


def _has_leading_zero(data: bytes, separator: str) -> bool:
    """Whether a cell may be spelt like 007."""
    for part in windows(data, 2):
        before, after = part[:-2], part[2:]
        found = part[1:-1] == ord("0")
        if separator <= ",":
            # Line ends, spaces and quotes come before the comma in ASCII too.
            found &= before <= ord(",")
            found &= after >= ord("0")
        else:
            found &= (before <= ord('"')) | (before == ord(separator))
            found &= after - np.uint8(ord("0")) < 10
        if found.any():
            return True
    return data[:1] == b"0" and data[1:2].isdigit()


def _may_have_empty_row(block: Block) -> bool:
    """Floats do not tell an empty cell from NA, so the text has to be looked at again."""
    rows = np.arange(block.rows)
    for values in block.numbers:
        if not len(rows := rows[np.isnan(values[rows])]):
            return False
    for position in range(len(block.text_columns)):
        cells = block.texts.slice(position * block.rows, block.rows).gather(rows)
        if not len(rows := rows[(cells.str.strip_chars().fill_null("") == "").to_numpy()]):
            return False
    return True
