"""Reads CSV and its relatives, with pyarrow's parser."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from lindisc.errors import quoted
from lindisc.matrix.arrays import Integers
from lindisc.schemas.datasets import FileReading
from lindisc.tables.batches import Batch, slots
from lindisc.tables.cells import LARGEST_EXACT, DecimalMark, Spelling
from lindisc.tables.kinds import BOOLEAN, NUMBER, read_cells
from lindisc.tables.readers.layout import HEAD_ROWS, Layout, Row, find_layout, usual_width
from lindisc.tables.readers.lines import Lines, line_ends, read_lines, windows
from lindisc.tables.readers.opened import BadRow, OpenFile, ReadRequest, unique_names
from lindisc.tables.readers.packing import wrong_encoding
from lindisc.tables.readers.quoting import Quoting
from lindisc.tables.readers.survey import given_spelling
from lindisc.tables.readers.typed import coded
from lindisc.tables.strings import ListedStrings
from lindisc.tables.verdict import Declared

SEPARATORS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}
"""The less likely one is to turn up inside a cell, the earlier it stands."""

_EXCEL_HINT = re.compile(rb'"?sep=([,;|\t :^~])"?[,;\t]*(?:\r\n?|\n)')
_SEPARATES = re.compile("[,;|](?! )")
_LARGE_FILE = 1 << 20
_TEXT, _FLOAT, _INTEGER = pa.large_string(), pa.float64(), pa.int64()


def open_delimited(path: Path, request: ReadRequest) -> OpenFile:
    options, limits = request.options, request.limits
    longest, separator = 2 * limits.batch_bytes, options.separator
    start, whole = _head(path, options.skip_rows or 0, longest)
    if 10 * start.data.count(0) > len(start.data):
        raise wrong_encoding(options.encoding or "UTF-8")
    if hint := _EXCEL_HINT.match(start.data):
        start, separator = Lines(start.data[hint.end() :], start.first + 1), separator or hint[1].decode()
    separator, head = _find_separator(start, separator)
    if not whole and 2 < len(head) < HEAD_ROWS:
        head.pop()  # It may be cut short inside a quoted cell.
    limits.check_width(max((len(row.cells) for row in head), default=0) - 1)
    layout = find_layout(head, request)
    width, spelling = len(layout.names), given_spelling(options)
    marks = _number_columns(layout, request, spelling, path.stat().st_size)
    decimal: DecimalMark = "," if "," in marks.values() else "."
    types = [_TEXT if index not in marks else _FLOAT if marks[index] else _INTEGER for index in range(width)]
    quoting = Quoting(separator)
    parser = _Parser(quoting, types, width - (width > 1 and _ends_in_separator(layout)), decimal, spelling)
    row_bytes = sum(len(row.cells) + sum(map(len, row.cells)) for row in layout.body[:8]) // len(layout.body[:8])
    size = min(limits.batch_bytes, max(1 << 16, limits.batch_rows(width) * row_bytes))
    runs = read_lines(path, size, longest, layout.body[0].line - 1, quoting.whole_rows)
    reading = FileReading(format="csv", separator=separator, header=layout.header, skip_rows=layout.skip_rows)
    declared = {index: Declared(decimal=mark) for index, mark in marks.items() if mark}
    return OpenFile(layout.names, (partial(parser.parse, run) for run in runs), reading, layout.notices, declared)


def _head(path: Path, skip: int, longest: int) -> tuple[Lines, bool]:
    """The first lines, and whether they are the whole file."""
    runs, size, lines = [], 0, 0
    for run in read_lines(path, 1 << 14, longest, skip):
        runs.append(run.data)
        size += len(run.data)
        lines += sum(1 for line in run.data.splitlines() if line.strip(b"\t ,;"))
        if lines > 2 * HEAD_ROWS or (lines >= 8 and size >= 1 << 17) or size > longest:
            return Lines(b"".join(runs), skip + 1), False
    return Lines(b"".join(runs), skip + 1), True


def _find_separator(start: Lines, given: str | None) -> tuple[str, list[Row]]:
    """The one that gives the most rows the same width, and then the most numbers. A comma for a single column."""

    def head(separator: str) -> list[Row]:
        return list(islice(Quoting(separator).first_rows(start), HEAD_ROWS))

    best, best_score = None, (0.0, 0.0)
    for separator in () if given else SEPARATORS.values():
        rows = head(separator) if separator.encode() in start.data else []
        if not rows or (width := usual_width(rows)) < 2:
            continue
        regular = [row for row in rows if len(row.cells) == width]
        cells = [cell.strip() for row in regular[-5:] for cell in row.cells[:50]]
        kinds = read_cells(ListedStrings(cells), Spelling()).kinds
        numbers = float(np.mean(is_number := (kinds >= NUMBER) & (kinds < BOOLEAN)))
        # Spaces are common inside cells, so they separate only numbers, and only if nothing else would do.
        if separator == " " and (not numbers or any(map(_SEPARATES.search, compress(cells, ~is_number)))):
            continue
        # Commas also come as decimal marks, so a rarer separator that fits every row and frees numbers comes first.
        if separator in "\t;|" and numbers and len(regular) == len(rows) > 1 and not best_score[0]:
            return separator, rows
        # A title, or a header that holds a separator, counts for less than cells that come out as numbers.
        score = (len(regular) / len(rows) + numbers, numbers)
        if score > best_score:
            best, best_score = (separator, rows), score
    return best or (given or ",", head(given or ","))


def _ends_in_separator(layout: Layout) -> bool:
    last = len(layout.names) - 1
    return not layout.names[last].strip() and not any("".join(row.cells[last:]).strip() for row in layout.body)


_WHOLE = re.compile(r"(?:(?:0|-?[1-9][0-9]{0,14})?\n)*").fullmatch
_FRACTION = re.compile(r"^ *-?([0-9]+)([.,])([0-9]+)([eE][+-]?[0-9]+)? *$", re.MULTILINE)


def _number_columns(
    layout: Layout, request: ReadRequest, spelling: Spelling, size: int
) -> dict[int, DecimalMark | None]:
    """The columns whose text is not worth keeping, with the decimal mark that they show. That is many times quicker.

    Plain whole numbers can be spelt again, and measurements are no versions like 3.10 or amounts like 3.150.
    """
    width, wanted = len(layout.names), {name.casefold() for name in request.text_columns}
    names = unique_names(layout.names)[0] if wanted else [""] * width
    sample = [row.cells for row in layout.body[: max(8, 4000 // width)] if len(row.cells) >= width - 1]
    marks: dict[int, DecimalMark | None] = {}
    for index, cells in enumerate(zip(*sample, strict=False)):
        if index >= width or names[index].casefold() in wanted:
            continue
        text = "\n".join(cells) + "\n"
        if _WHOLE(text) and text.strip():
            marks[index] = None
        elif (fractions := _FRACTION.findall(text)) and _are_measurements(fractions, len(cells), size >= _LARGE_FILE):
            marks[index] = fractions[0][1]
    usual = spelling.decimal or next(iter(Counter(filter(None, marks.values())).most_common(1)), ["."])[0]
    return {index: mark for index, mark in marks.items() if mark in (None, usual)}


def _are_measurements(fractions: Sequence[tuple[str, ...]], cells: int, in_large_file: bool) -> bool:
    wholes, marks, decimals, _ = zip(*fractions, strict=True)
    lengths = list(map(len, decimals))
    if 2 * len(fractions) <= cells or len(set(marks)) > 1:
        return False
    if 2 * sum(length > 3 for length in lengths) > len(lengths):
        return True
    by_machine = len(set(lengths)) == 1 or not any(digits.endswith("0") and digits != "0" for digits in decimals)
    shows_mark = set(lengths) != {3} or "0" in wholes
    return in_large_file and by_machine and shows_mark and 2 * len(set(fractions)) > cells


@dataclass(frozen=True)
class _Parser:
    quoting: Quoting
    types: Sequence[pa.DataType]
    """What the first rows suggest. A run in which a column holds anything else has that column as text."""
    least_width: int
    """One less than the width where the last column may only be a trailing separator."""
    decimal: DecimalMark
    spelling: Spelling

    def parse(self, run: Lines) -> Batch:
        data, separator, types = run.data, self.quoting.separator, self.types
        if separator == " " and _unevenly_spaced(data):
            data = self.quoting.single_spaced(data)
        if _INTEGER in types and _has_leading_zero(data, separator):
            types = [_TEXT if kind == _INTEGER else kind for kind in types]
        try:
            table, order = self._table(Lines(data, run.first), types)
        except pa.ArrowInvalid:
            table, order = self._table(Lines(data, run.first), [_TEXT] * len(types))
            table = pa.table(list(map(self._converted, table.columns, types)), table.column_names)
        texts = [index for index, kind in enumerate(table.schema.types) if kind == _TEXT]
        text = coded([chunk for index in texts for chunk in table.column(index).chunks]) if texts else (None, None)
        batch = Batch.of(table.num_rows, len(types), {}, texts, *text)
        if numbered := sorted(set(range(len(types))).difference(texts)):
            numbers = (table.select(numbered) if texts else table).to_tensor(null_to_nan=True, row_major=False)
            batch = replace(
                batch, number_slots=slots(len(types), numbered), numbers=np.asarray(numbers.to_numpy().T, float)
            )
        if order is not None:
            batch = batch.take(order)
        if b'"' not in data or batch.rows == line_ends(data) + (not data.endswith((b"\n", b"\r"))):
            batch = replace(batch, lines=range(run.first, run.first + batch.rows))
        return _without_empty_rows(batch)

    def _converted(self, column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
        """Numbers if the cells allow, with the usual missing words for holes among measurements."""
        if kind == _TEXT:
            return column
        cells = column
        if kind == _FLOAT:
            words = pa.array(sorted(self.spelling.missing_texts), _TEXT)
            cells = pc.if_else(pc.is_in(pc.ascii_lower(cells), words), pa.scalar(None, _TEXT), cells)
            if self.decimal == ",":
                cells = pc.replace_substring(pc.replace_substring(cells, ".", "_"), ",", ".")
        with suppress(pa.ArrowInvalid):
            return _exact(cells.cast(kind))
        return column

    def _table(self, run: Lines, types: Sequence[pa.DataType]) -> tuple[pa.Table, Integers | None]:
        """If some rows had to be made even, they come last, and the order of the rows is given too."""
        uneven: list[csv.InvalidRow] = []
        table = self._read(run.data, types, uneven)
        if not uneven:
            return table, None
        separator, width = self.quoting.separator, len(types)
        rows = []
        for row in uneven:
            text, extra = row.text, row.actual_columns - width
            if not text.replace(separator, "").replace('""', "").strip():
                text = separator * (width - 1)
            elif extra > 0 and (padding := re.search(f'(?:{re.escape(separator)} *(?:"")? *){{{extra}}}\\Z', text)):
                text = text[: padding.start()]
            elif self.least_width <= row.actual_columns < width:
                text += separator
            else:
                raise self._ragged(run, row)
            rows.append(text + "\n")
        mended = self._read("".join(rows).encode(), types, [])
        order = np.full(table.num_rows + len(rows), -1)
        order[[row.number - 1 for row in uneven]] = np.arange(table.num_rows, len(order))
        order[order < 0] = np.arange(table.num_rows)
        return pa.concat_tables([table, mended]), order

    def _read(self, data: bytes, types: Sequence[pa.DataType], uneven: list[csv.InvalidRow]) -> pa.Table:
        def note(row: csv.InvalidRow) -> str:
            uneven.append(row)
            return "skip"

        names, has_quotes = list(map(str, range(len(types)))), b'"' in data
        # Small blocks stay in the processor's cache, but a row must not span more than two.
        for block_size in (max(1 << 18, 2000 * len(types)), len(data) + 1):
            uneven.clear()
            try:
                table = csv.read_csv(
                    pa.py_buffer(data),
                    csv.ReadOptions(column_names=names, use_threads=False, block_size=block_size),
                    csv.ParseOptions(
                        delimiter=self.quoting.separator,
                        quote_char='"' if has_quotes else False,
                        newlines_in_values=has_quotes,
                        ignore_empty_lines=False,
                        invalid_row_handler=note,
                    ),
                    csv.ConvertOptions(
                        column_types=dict(zip(names, types, strict=True)),
                        null_values=[""],
                        strings_can_be_null=True,
                        decimal_point=self.decimal,
                        check_utf8=False,
                    ),
                )
                break
            except pa.ArrowInvalid:
                if block_size > len(data) or any(kind != _TEXT for kind in types):
                    raise
        for index in (index for index, kind in enumerate(types) if kind == _INTEGER):
            _exact(table.column(index))
        return table

    def _ragged(self, run: Lines, row: csv.InvalidRow) -> BadRow:
        found = re.search(rb"(?<![^\r\n])%s(?![^\r\n])" % re.escape(row.text.encode()), run.data)
        before = run.data[: found.start() if found else 0]
        count, first = row.actual_columns, row.text.partition(self.quoting.separator)[0].strip('"')
        complaint = (
            f"has {count:,} cell{'s' * (count > 1)}, from {quoted(first)} on, where the table has {len(self.types):,}. "
            "Fix or remove the line, or set `separator` or `skip_rows` if the table was misjudged."
        )
        return BadRow(
            self.parse(Lines(before, run.first)).rows if before else 0, run.first + line_ends(before), complaint
        )


def _exact(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if column.type == _INTEGER and any(abs(end or 0) >= LARGEST_EXACT for end in pc.min_max(column).as_py().values()):
        raise pa.ArrowInvalid("A float would lose digits.")
    return column


def _unevenly_spaced(data: bytes) -> bool:
    gaps = np.frombuffer(data, np.uint8) <= ord(" ")
    return bool(gaps[0] or gaps[-1] != data.endswith(b"\n") or b"\t" in data or (gaps[1:] & gaps[:-1]).any())


def _has_leading_zero(data: bytes, separator: str) -> bool:
    """Whether a cell may be spelt like 007, or like 0x1F, which the parser takes for a whole number too."""
    for part in windows(data, 2):
        before, after = part[:-2], part[2:]
        found = part[1:-1] == ord("0")
        if separator <= ",":
            # Line ends, spaces and quotes come before the comma in ASCII too.
            found &= before <= ord(",")
            found &= after >= ord("0")
        else:
            found &= (before <= ord('"')) | (before == ord(separator))
            found &= (after >= ord("0")) & (after != ord(separator))
        if found.any():
            return True
    return data[:1] == b"0" and data[1:2].isalnum()


def _without_empty_rows(batch: Batch) -> Batch:
    rows = np.arange(batch.rows)
    for values in batch.numbers:
        if not len(rows := rows[np.isnan(values[rows])]):
            return batch
    blank = np.append(batch.levels.stripped().matches(""), True)
    rows = rows[blank[batch.codes[:, rows]].all(axis=0)]
    return batch.take(np.delete(np.arange(batch.rows), rows)) if len(rows) else batch
