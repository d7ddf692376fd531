"""Reads one sheet of an xlsx workbook."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import IO

import fastexcel
import numpy as np
import polars as pl

from lindisc.errors import InvalidInput, Notice, listed, quoted
from lindisc.tables.readers.layout import HEAD_ROWS, Row, find_layout
from lindisc.tables.readers.options import Reading, ReadLimits, ReadOptions
from lindisc.tables.readers.source import (
    Block,
    Source,
    Task,
    block_rows,
    check_memory,
    check_size,
    check_width,
    damaged,
    no_rows,
)

_WHAT = "The workbook"
_CELL_BYTES = 250
"""The library lays out the whole rectangle that a sheet's cells span, and it is then held as text and as floats."""

_CELL_NAME = re.compile(rb""" r=["']([A-Za-z]{1,3})([0-9]{1,9})""")
_SHARED_STRING = re.compile(rb""" t="s"[^<>]{0,20}><v>([0-9]{1,9})<""")
_DAMAGE = (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, IndexError, RuntimeError, ValueError)
_ERRORS = {"Div0": "#DIV/0!", "NA": "#N/A", "Name": "#NAME?", "Null": "#NULL!", "Num": "#NUM!", "Ref": "#REF!"}


def open_sheet(path: Path, options: ReadOptions, limits: ReadLimits, known_columns: Sequence[str]) -> Source:
    try:
        _check_room(path, limits)
        book = fastexcel.read_excel(path.read_bytes())
        sheet, notices = _choose(book, options.sheet)
        check_width(sheet.width, limits)
        cells, height = _cells(book, sheet), sheet.height
    except _DAMAGE as error:
        raise damaged(_WHAT, error) from None
    starts = np.arange(sheet.width)[:, None] * height
    filled = (cells.str.strip_chars().fill_null("") != "").to_numpy().reshape(-1, height).any(axis=0)
    rows = np.flatnonzero(filled)
    rows = rows[rows >= (options.skip_rows or 0)]
    head = [Row(row + 1, cells.gather(starts[:, 0] + row).fill_null("").to_list()) for row in rows[:HEAD_ROWS].tolist()]
    layout = find_layout(head, options, known_columns)
    rows = rows[rows >= layout.body[0].line - 1]

    def block(some: np.ndarray) -> Block:
        texts = cells.gather((starts + some).ravel())
        return Block(len(some), text_columns=range(len(starts)), texts=texts, lines=(some + 1).tolist())

    def tasks(_: frozenset[int]) -> Iterator[Task]:
        step = block_rows(len(starts), limits)
        return (partial(block, rows[start : start + step]) for start in range(0, len(rows), step))

    reading = Reading("xlsx", header=layout.header, skip_rows=layout.skip_rows, sheet=sheet.name)
    return Source(layout.names, tasks, reading, notices + layout.notices)


def _check_room(path: Path, limits: ReadLimits) -> None:
    check = partial(check_memory, limits=limits, what=_WHAT, way_out="Save the sheet as CSV, which streams.")
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        if not any(member.filename.lower() == "xl/workbook.xml" for member in members):
            raise InvalidInput(
                "unsupported_format", "The file is a zip archive, but no xlsx workbook. Unpack it first."
            )
        size = sum(member.file_size for member in members)
        check_size(size, limits)
        check(2 * size)
        shared = [member for member in members if "sharedstrings" in member.filename.lower()]
        lengths = [len(text) for member in shared for text in archive.read(member).split(b"</si>")]
        for member in members:
            with archive.open(member) as part:
                cells, text_bytes = _extent(part, lengths)
            check_size(text_bytes, limits)
            check(2 * size + _CELL_BYTES * cells + 4 * text_bytes)


def _extent(part: IO[bytes], shared_lengths: Sequence[int]) -> tuple[int, int]:
    """The cells in the rectangle that a sheet spans, and the bytes of the shared strings that they repeat."""
    columns, rows, text_bytes, tail = {b"A"}, 1, 0, b""
    while text := part.read(1 << 20):
        text = tail + text
        if found := _CELL_NAME.findall(text):
            letters, numbers = zip(*found, strict=True)
            columns, rows = columns.union(letters), max(rows, *map(int, set(numbers)))
        text_bytes += sum(shared_lengths[int(index)] for index in _SHARED_STRING.findall(text))
        tail = text[-40:]
    return rows * max(map(_column_number, columns)), text_bytes


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters.upper())))


def _load(book: fastexcel.ExcelReader, name: str, as_type: fastexcel.DType) -> fastexcel.ExcelSheet:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=as_type)


def _choose(book: fastexcel.ExcelReader, wanted: str | None) -> tuple[fastexcel.ExcelSheet, list[Notice]]:
    """The named sheet, or else the only visible one that holds a table."""
    names = book.sheet_names
    if wanted is not None:
        names = [name for name in names if name.casefold() == wanted.casefold()]
        if not names:
            message = f"No `sheet` is called {quoted(wanted)}. There are {listed(book.sheet_names)}."
            raise InvalidInput("unknown_sheet", message)
    chosen = None
    for name in names:
        sheet = _load(book, name, "string")
        if not (sheet.height and sheet.width) or (wanted is None and sheet.visible != "visible"):
            continue
        if chosen is not None and _is_table(chosen) and _is_table(sheet):
            message = f"The workbook has several tables. Choose one of {listed(names)} with `sheet`."
            raise InvalidInput("ambiguous_sheet", message)
        if chosen is None or _is_table(sheet):
            chosen = sheet
    if chosen is None:
        raise no_rows()
    others = [name for name in names if name != chosen.name]
    message = f"Sheet {quoted(chosen.name)} was read. Choose {listed(others)} with `sheet`."
    return chosen, [Notice("other_sheets", message)] if others else []


def _is_table(sheet: fastexcel.ExcelSheet) -> bool:
    """A cover or a page of notes has one column, or a line or two."""
    return sheet.width > 1 and sheet.height > 2


def _cells(book: fastexcel.ExcelReader, sheet: fastexcel.ExcelSheet) -> pl.Series:
    """All the cells as text, column after column."""
    batch, errors = sheet.to_arrow_with_errors()
    texts = pl.concat(pl.DataFrame(batch).get_columns(), rechunk=True)
    # As text, the library rounds numbers to nine decimals.
    numbers = pl.concat(pl.DataFrame(_load(book, sheet.name, "float").to_arrow()).get_columns(), rechunk=True)
    rounded = (texts.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    texts = numbers.cast(pl.String).zip_with(rounded, texts)
    if errors:
        # It also reads a cell such as #DIV/0! as empty.
        failed = errors.errors
        places = [error.offset_position[1] * batch.num_rows + error.offset_position[0] for error in failed]
        kinds = [error.detail.rpartition("Error(")[2].rstrip(")'") for error in failed]
        patch = pl.Series([None], dtype=pl.String).new_from_index(0, len(texts))
        texts = patch.scatter(places, [_ERRORS.get(kind, "#VALUE!") for kind in kinds]).fill_null(texts)
    return texts
