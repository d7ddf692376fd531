import datetime
import gzip
import io
import json
import random
import zipfile
from contextlib import suppress
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lindisc.errors import InvalidInput, TooLarge
from lindisc.tables.readers.opened import ReadLimits
from tests.files.conftest import SMALL_BLOCKS

TABLE = pa.table({"x": [1.5, None, 1.25e-11], "n": [1, 2, 3], "ok": [True, False, None], "town": ["a", " b", "NA"]})
VALUES = {"x": [1.5, None, 1.25e-11], "n": [1, 2, 3], "ok": ["true", "false", None], "town": ["a", "b", None]}


def parquet(table, **options):
    pq.write_table(table, sink := io.BytesIO(), **options)
    return sink.getvalue()


def arrow(table, new=pa.ipc.new_file, compression=None):
    with new(sink := io.BytesIO(), table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
        writer.write_table(table)
    return sink.getvalue()


def cell_xml(place, value):
    if isinstance(value, str) and not value.startswith("#"):
        return f'<c r="{place}" t="inlineStr"><is><t>{value}</t></is></c>'
    kind = {str: "e", bool: "b"}.get(type(value), "n")
    return "" if value is None else f'<c r="{place}" t="{kind}"><v>{int(value) if kind == "b" else value}</v></c>'


def workbook(extra="", merged=(), **sheets):
    relations = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    with zipfile.ZipFile(sink := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        listed = "".join(f'<sheet name="{name}" sheetId="1" r:id="{name}"/>' for name in sheets)
        archive.writestr("xl/workbook.xml", f'<workbook xmlns:r="{relations}"><sheets>{listed}</sheets></workbook>')
        link = f'<Relationship Id="book" Type="{relations}/officeDocument" Target="xl/workbook.xml"/>'
        archive.writestr("_rels/.rels", f"<Relationships>{link}</Relationships>")
        links = "".join(
            f'<Relationship Id="{name}" Type="{relations}/worksheet" Target="worksheets/{name}.xml"/>'
            for name in sheets
        )
        archive.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        merges = "".join(f'<mergeCell ref="{area}"/>' for area in merged)
        for name, rows in sheets.items():
            body = "".join(
                f'<row r="{line}">{"".join(cell_xml(f"{chr(66 + at)}{line}", v) for at, v in enumerate(row))}</row>'
                for line, row in enumerate(rows, 1)
            )
            archive.writestr(
                f"xl/worksheets/{name}.xml",
                f"<worksheet><sheetData>{body}{extra}</sheetData><mergeCells>{merges}</mergeCells></worksheet>",
            )
    return sink.getvalue()


ROWS = [TABLE.column_names, *(list(row.values()) for row in TABLE.to_pylist())]
FILES = {
    "parquet": parquet(TABLE),
    "parquet gzipped": gzip.compress(parquet(TABLE)),
    "arrow": arrow(TABLE),
    "arrow packed": arrow(TABLE, compression="zstd"),
    "arrow stream": arrow(TABLE, pa.ipc.new_stream, "lz4"),
    "arrow with views": arrow(TABLE.set_column(3, "town", TABLE["town"].cast(pa.string_view())), compression="lz4"),
    "jsonl": "\n\n".join(map(json.dumps, TABLE.to_pylist())).encode(),
    "xlsx": workbook(Notes=[["About"]], Data=[["A title"], [], *ROWS]),
}


@pytest.mark.parametrize("form", FILES)
def test_every_format_gives_the_same_table(read, form):
    result = read(FILES[form])
    assert result.ingested.reading.format == form.split()[0]
    assert result.types == {"x": "number", "n": "integer", "ok": "boolean", "town": "text"}
    assert result.values == VALUES
    assert [column.missing for column in result.ingested.columns] == [1, 0, 1, 1]


@pytest.mark.parametrize("form", FILES)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(read, form):
    content, rng = FILES[form], random.Random(0)
    with pytest.raises(InvalidInput):
        read(content[:-30])
    for _ in range(15):
        at = rng.randrange(len(content))
        with suppress(InvalidInput, TooLarge):
            assert read(content[:at] + bytes([rng.randrange(256)]) + content[at + 1 :]).ingested.rows


@pytest.mark.parametrize("write", [parquet, arrow])
def test_arrow_types(read, write):
    day = datetime.date(2024, 1, 31)
    columns = {
        "half": (pa.array(np.array([0.5, np.nan], np.float16)), "number", [0.5, None]),
        "decimal": (pa.array([Decimal("1.10"), None]), "number", [1.1, None]),
        "coded": (pa.array(["a", None]).dictionary_encode(), "text", ["a", None]),
        "bytes": (pa.array([b"a", b"b"]), "text", ["a", "b"]),
        "day": (pa.array([day, None]), "date", ["2024-01-31", None]),
        "none": (pa.nulls(2), "empty", [None, None]),
        "infinite": (pa.array([1.0, np.inf]), "mixed", ["1", "inf"]),
        "digits": (pa.array(["1", "2"]), "integer", [1, 2]),
        "long": (pa.array([2**62 + 1, 1]), "integer", [2.0**62, 1]),
        "list": (pa.array([[1], None]), "unsupported", None),
        "blob": (pa.array([b"\xff", b"a"]), "unsupported", None),
    }
    result = read(write(pa.table({name: column[0] for name, column in columns.items()})), verbatim=["day"])
    assert result.types == {name: column[1] for name, column in columns.items()}
    assert result.values == {name: column[2] for name, column in columns.items() if column[2]}
    assert result["digits"].verbatim
    assert result.texts("long") == [str(2**62 + 1), "1"]
    with pytest.raises(InvalidInput, match="`exclude`"):
        result.numbers("list")


def test_json_lines_may_change_keys_and_types_late(read):
    result = read('{"a": 1, "b": 1}\n' * 9000 + '{"a": "oops", "b": {}, "c": 2}\n', SMALL_BLOCKS)
    assert result.types == {"a": "mixed", "b": "unsupported", "c": "integer"}
    assert (result["a"].problem_row, result["b"].problem_row, result["c"].missing) == (9001, 9001, 9000)
    assert result.numbers("c")[-2:] == [None, 2]


@pytest.mark.parametrize(("text", "line"), [('{"a": 1}\n\n{"a": \n', 3), ('{"a": 1}\n2\n', 2), ('# x\n{"a": 1}\n', 1)])
def test_a_line_that_is_no_object_is_named(read, text, line):
    with pytest.raises(InvalidInput, match=f"Line {line} is not a JSON object"):
        read(text)


def test_a_spreadsheet_error_is_a_stray_cell(read):
    column = read(workbook(Data=[[], ["x", "y"], [1, "a"], ["#N/A", "b"], ["#DIV/0!", "a"]]))["x"]
    assert (column.type, column.missing, column.problem_row) == ("mixed", 1, 3)
    assert "(line 5)" in column.problem
    assert "#DIV/0!" in column.problem


def test_merged_titles_names_and_cells(read):
    rows = [["Report"], ["n", "size", None, "y"], [None, "a", "b"], [1, 2, None, "u"], [2, 3, 4], [3, 5, 6, "v"]]
    book = workbook(merged=["B1:E1", "B2:B3", "C2:D2", "E2:E3", "C4:D4", "E4:E5"], Data=rows)
    assert read(book).values == {"n": [1, 2, 3], "a": [2, 3, 5], "b": [2, 4, 6], "y": ["u", "u", "v"]}


def test_a_date_past_any_calendar_can_be_shown(read):
    assert read(arrow(pa.table({"at": pa.array([2**62, 0], pa.timestamp("s"))}))).texts("at")[1] == "1970-01-01"


def test_several_tables_need_sheet(read):
    book = workbook(First=[["p", "q"], [1, 2], [3, 4]], Second=ROWS)
    for options in ({}, {"sheet": "Third"}):
        with pytest.raises(InvalidInput, match="`sheet`"):
            read(book, **options)
    assert read(book, sheet="second").values == VALUES


def test_small_files_that_unpack_to_much_are_refused(read):
    zeros = pa.table({"x": np.zeros(1 << 18)})
    repeated = pa.table({"x": pa.DictionaryArray.from_arrays(np.zeros(1000, np.int32), ["x" * 10_000])})
    bombs = [
        parquet(zeros),
        parquet(repeated, store_schema=False),
        arrow(zeros, compression="zstd"),
        arrow(zeros, pa.ipc.new_stream, "zstd"),
        arrow(repeated),
        workbook(" " * (2 << 20), Data=ROWS),
        workbook('<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>', Data=ROWS),
        json.dumps(dict.fromkeys(map(str, range(900)), 1)).encode() + b"\n{}" * 2000,
    ]
    for bomb in bombs:
        assert len(bomb) < 50_000
        with pytest.raises(TooLarge):
            read(bomb, ReadLimits(max_bytes=1 << 20, max_columns=1000, memory=1 << 30))
