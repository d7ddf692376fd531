"""Reads one sheet of an xlsx workbook."""

import io
import re
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from lindisc.errors import Notice, listed, quoted
from lindisc.schemas.datasets import FileReading
from lindisc.tables.batches import Batch, batch_of_values
from lindisc.tables.cells import Spelling, cell_text
from lindisc.tables.readers.layout import HEAD_ROWS, Row, find_layout
from lindisc.tables.readers.opened import OpenFile, ReadLimits, ReadRequest, damaged, no_rows, unsettled
from lindisc.tables.readers.packing import member_name, unpacking

_WHAT = "The workbook"
_CELL_BYTES = 120
"""The library lays out the whole rectangle that a sheet's cells span, and it is then held as Python's values."""

_NEAR = 26 * 100_000
_FAR_CELL = re.compile(rb""" r=["']((?:[A-Za-z]{2,3}[0-9]|[A-Za-z][0-9]{6})[0-9]*+)["'][^<>]*+(?<!/)><(?!/)""")
"""A cell that holds something, past the first 26 columns or 99,999 rows. An empty one may have a style anywhere."""
_SHARED_STRING = re.compile(rb""" t=["']s["'][^<>]*+><(?:\w+:)?v>([0-9]{1,9})<""")
_AS_WRITTEN = Spelling(missing=())


def open_sheet(path: Path, request: ReadRequest) -> OpenFile:
    options, limits = request.options, request.limits
    try:
        book = CalamineWorkbook.from_filelike(_repacked(path, limits))
        sheet, tables, notices = _choose(book, options.sheet)
        limits.check_width(sheet.width)
        grid: list[list[Any]] = sheet.to_python(empty_as_none=True)
        merged = sheet.merged_cell_ranges
    except (CalamineError, OverflowError) as error:
        raise damaged(_WHAT, error) from None
    top, left = sheet.start or (0, 0)
    rows = [row for row in range(max((options.skip_rows or 0) - top, 0), len(grid)) if any(map(_is_filled, grid[row]))]
    areas = [
        (grid[first - top : last - top + 1], first + 1, slice(start - left, min(end - left + 1, sheet.width)))
        for (first, start), (last, end) in merged
        if 0 <= first - top < len(grid) and 0 <= start - left < sheet.width
    ]
    for spanned, _, columns in areas:
        for cells in spanned:
            cells[columns.start] = spanned[0][columns.start]
    head = [Row(top + row + 1, [cell_text(cell, _AS_WRITTEN) or "" for cell in grid[row]]) for row in rows[:HEAD_ROWS]]
    layout = find_layout(head, request)
    # Only now across, since a merged title would look like a full row.
    for spanned, line, columns in areas:
        for cells in spanned if line >= layout.body[0].line else ():
            cells[columns] = [cells[columns.start]] * (columns.stop - columns.start)
    lines = [top + row + 1 for row in rows if top + row + 1 >= layout.body[0].line]

    def batch(some: Sequence[int]) -> Batch:
        columns = list(zip(*(grid[line - top - 1] for line in some), strict=True))
        return replace(batch_of_values(columns, len(some)), quoted=(), lines=some)

    step = limits.batch_rows(sheet.width)
    tasks = (partial(batch, lines[start : start + step]) for start in range(0, len(lines), step))
    reading = FileReading(
        format="xlsx", header=layout.header, skip_rows=layout.skip_rows, sheet=sheet.name, sheets=tables
    )
    return OpenFile(layout.names, tasks, reading, notices + layout.notices)


def _is_filled(cell: object) -> bool:
    return bool(cell.strip()) if isinstance(cell, str) else cell is not None


def _repacked(path: Path, limits: ReadLimits) -> io.BytesIO:
    """The parts that hold cells, once they are known to fit. Errors become text, since the library knows only some."""
    check = partial(limits.check_memory, what=_WHAT, way_out="Save the sheet as CSV, which streams.")
    with unpacking(_WHAT), zipfile.ZipFile(path) as archive, zipfile.ZipFile(copy := io.BytesIO(), "w") as plain:
        members = {member_name(member): member for member in archive.infolist()}
        members = {name: member for name, member in members.items() if name.lower().endswith((".xml", ".rels"))}
        size = sum(member.file_size for member in members.values())
        limits.check_size(size)
        check(3 * size)
        shared = (archive.read(member) for name, member in members.items() if "sharedstrings" in name.lower())
        lengths = [len(text) for part in shared for text in re.split(rb"</(?:\w+:)?si>", part)]
        for name, member in members.items():
            part = archive.read(member)
            if b"sheetData" in part:
                cells, text_bytes = _cells_spanned(part), len(part) // 20 * max(lengths, default=0)
                if text_bytes > min(limits.max_bytes, limits.memory // 8):
                    text_bytes = sum(
                        sum(lengths[int(index) : int(index) + 1]) for index in _SHARED_STRING.findall(part)
                    )
                limits.check_size(text_bytes)
                check(3 * size + _CELL_BYTES * cells + 3 * text_bytes)
                part = part.replace(b' t="e"', b' t="str"')
            plain.writestr(name, part)
    copy.seek(0)
    return copy


def _cells_spanned(sheet: bytes) -> int:
    """At most."""
    far = b" ".join(_FAR_CELL.findall(sheet)).upper()
    if not far:
        return min(_NEAR, len(sheet) // 16)
    rows = max(set(far.translate(None, b"ABCDEFGHIJKLMNOPQRSTUVWXYZ").split()), key=int)
    letters = max(set(far.translate(None, b"0123456789").split()), key=lambda name: (len(name), name))
    columns = sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))
    return max(int(rows), min(sheet.count(b"row "), 100_000)) * columns


def _choose(book: CalamineWorkbook, wanted: str | None) -> tuple[CalamineSheet, list[str], list[Notice]]:
    """The named sheet, or else the only visible one that holds a table; and the names of those on offer."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    names = (
        visible if wanted is None else [sheet.name for sheet in sheets if sheet.name.casefold() == wanted.casefold()]
    )
    if wanted is not None and not names:
        message = f"No `sheet` is called {quoted(wanted)}. There are {listed(book.sheet_names)}."
        raise unsettled("unknown_sheet", message, "sheet", book.sheet_names)
    chosen = None
    for sheet in (book.get_sheet_by_name(name, load_merged_cells=True) for name in names):
        if chosen is not None and _is_table(chosen) and _is_table(sheet):
            message = f"The workbook has several tables. Choose one of {listed(names)} with `sheet`."
            raise unsettled("ambiguous_sheet", message, "sheet", names)
        if sheet.height and sheet.width and (chosen is None or _is_table(sheet)):
            chosen = sheet
    if chosen is None:
        raise no_rows()
    others = [name for name in names if name != chosen.name]
    message = f"Sheet {quoted(chosen.name)} was read. Choose {listed(others)} with `sheet`."
    return chosen, visible, [Notice("other_sheets", message)] if others else []


def _is_table(sheet: CalamineSheet) -> bool:
    """A cover or a page of notes has one column, or a line or two."""
    return sheet.width > 1 and sheet.height > 2
