import csv
import gzip
import io
import random

import pytest

from lindisc.errors import InvalidInput, TooLarge
from lindisc.tables.readers.opened import ReadLimits
from tests.files.conftest import SMALL_BLOCKS

CLEAN = "size,count,town\n1.5,1200,Oslo\n-2.25,7,San José\n1234.5,30,Oslo\n"
VALUES = {"size": [1.5, -2.25, 1234.5], "count": [1200, 7, 30], "town": ["Oslo", "San José", "Oslo"]}
SAVED_AS = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r", 2),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned": ' size  count town\n 1.5   1200  Oslo \n-2.25  7    "San José"\n1234.5\t30 Oslo\n',
    "padded": CLEAN.replace(",", " , "),
    "space before quote": CLEAN.replace(",Oslo", ', "Oslo"'),
    "all quoted": "\n".join('"' + line.replace(",", '","') + '"' for line in CLEAN.splitlines()),
    "decimal comma": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal comma": 'size,count,town\n"1,5",1200,Oslo\n"-2,25",7,San José\n"1234,5",30,Oslo\n',
    "thousands commas": CLEAN.replace("1200", '"1,200"').replace("1234.5", '"1,234.5"'),
    "thousands points": "size;count;town\n1,5;1.200;Oslo\n-2,25;7;San José\n1.234,5;30;Oslo\n",
    "thousands spaces": "size;count;town\n1,5;1\u00a0200;Oslo\n-2,25;7;San José\n1 234,5;30;Oslo\n",
    "empty rows": "\n" + CLEAN.replace("Oslo\n", "Oslo\n\n  \n,,\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in the header": CLEAN.replace("\n", ",\n", 1),
    "trailing separator in the rows": CLEAN.replace("Oslo\n", "Oslo,\n"),
    "title": "Towns, by size\n\n" + CLEAN,
    "padded title": "Towns,,\n,,\n" + CLEAN,
    "comments": "# made by hand, in May, 2024, twice\n" + CLEAN,
    "groups above names": "measures,measures,place\n" + CLEAN,
    "excel hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "separate accent": CLEAN.replace("é", "e\u0301"),
    "whole numbers as floats": CLEAN.replace("1200", "1.2e3").replace(",7,", ",7.0,"),
    "utf-16 with its mark": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_way_of_saving_gives_the_same_table(read, form):
    result = read(SAVED_AS[form])
    assert result.values == VALUES
    assert result.types == {"size": "number", "count": "integer", "town": "text"}


def test_the_reading_is_reported(read):
    result = read(gzip.compress(("Towns\n\n" + SAVED_AS["thousands points"]).encode("cp1252")), encoding="cp1252")
    reading = result.ingested.reading
    assert (reading.format, reading.compression, reading.encoding) == ("csv", "gzip", "cp1252")
    assert (reading.separator, reading.decimal, reading.thousands) == (";", ",", ".")
    assert (reading.header, reading.skip_rows, result.notices) == (True, 2, ["rows_skipped"])
    assert result.values == VALUES


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-be", "utf-16-le"])
def test_another_encoding_must_be_named(read, encoding):
    with pytest.raises(InvalidInput, match="`encoding`"):
        read(CLEAN.encode(encoding))
    assert read(CLEAN.encode(encoding), encoding=encoding).values == VALUES


@pytest.mark.parametrize(("cell", "mark"), [("1,234", ","), ("1.234", ".")])
def test_an_ambiguous_mark_needs_decimal_unless_the_file_settles_it(read, cell, mark):
    text = f"a;b\n{cell};1\n" + "5;2\n" * 30_000
    with pytest.raises(InvalidInput, match=r"line 2 .*`decimal`"):
        read(text)
    assert read(text, decimal=mark).numbers("a")[0] == 1.234
    other = "," if mark == "." else "."
    assert read(text + f"5;2{other}5\n", SMALL_BLOCKS).numbers("a")[0] == 1234


def test_a_single_column_of_decimal_commas_is_not_taken_for_two(read):
    result = read("size;colour;kind\n1,5;red;a\n2,25;blue;b\n3,5;red;a\n")
    assert result.values == {"size": [1.5, 2.25, 3.5], "colour": ["red", "blue", "red"], "kind": ["a", "b", "a"]}


def test_one_decimal_comma_does_not_turn_points_into_thousands(read):
    result = read('a,b\n1.234,1\n2.345,2\n3.456,"2,5"\n')
    assert result.numbers("a") == [1.234, 2.345, 3.456]
    assert "`decimal`" in result["b"].problem


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("1,2,a\n3,4,b\n", ["column_1", "column_2", "column_3"], 2),
        ("1,2,3\n4,5,6\n7,8,9\n", ["column_1", "column_2", "column_3"], 3),
        ("red,a\nblue,b\nred,b\n", ["column_1", "column_2"], 3),
        ("colour,label\nblue,b\nred,b\n", ["colour", "label"], 2),
        ("oops,2,3,a\n1,5,4,b\n2,2,9,a\n", ["column_1", "column_2", "column_3", "column_4"], 3),
        ("5,,,\n1,5,4,b\n2,2,9,a\n", ["column_1", "column_2", "column_3", "column_4"], 3),
        ("Letter,1,2,3\n" + "A,5,2,2\nB,1,1,7\nC,0,4,4\n" * 4, ["Letter", "1", "2", "3"], 12),
        ("1,2,a\n3,4,b\n5,6,b\n", ["column_1", "column_2", "column_3"], 3),
        ("0,1,2\n0.5,0.25,1\n0.1,0.7,0\n", ["0", "1", "2"], 2),
        ("land,2020,2021\nPeru,5,6\nChad,9,4\n", ["land", "2020", "2021"], 2),
        ("land,1990,2000\nPeru,5,6\nChad,9,4\n", ["land", "1990", "2000"], 2),
        ("2024-01,2024-02\n5,6\n9,4\n", ["2024-01", "2024-02"], 2),
        ("2024-01-05,1\n2024-01-06,4\n", ["column_1", "column_2"], 2),
        ("0,1,2,3\n30,64,1,1\n30,62,3,2\n", ["0", "1", "2", "3"], 2),
        ("size,hue,y\n" + "big,red,y\nsmall,blue,n\n" * 5, ["size", "hue", "y"], 10),
        ("at,y\n" + "1 Jan 2013 05:15,a\n" * 9, ["at", "y"], 9),
        ("2.0\n1.0\n", ["column_1"], 2),
        ("town\nNew York\nSan José\n", ["town"], 2),
        ("a;b,c\n1,2\n3,4\n", ["a;b", "c"], 2),
        ("a,a,,a_2\n1,2,3,4\n", ["a", "a_3", "column_3", "a_2"], 1),
        ('"x" "y"\n"1" 0.5 3\n"2" 0.7 4\n', ["column_1", "x", "y"], 2),
    ],
)
def test_header_or_none(read, text, names, rows):
    result = read(text)
    assert (list(result.types), result.ingested.rows) == (names, rows)


def test_a_doubtful_first_row_needs_header(read):
    text = "dose,5\n1.5,7\n2.5,3\n"
    with pytest.raises(InvalidInput, match="`header`"):
        read(text)
    assert read(text, header=True).values == {"dose": [1.5, 2.5], "5": [7, 3]}
    assert read(text, header=False).types["column_1"] == "mixed"


def test_known_columns_tell_the_header(read):
    assert read("7,3\n1,2\n", known_columns=["3", "7"]).values == {"7": [1], "3": [2]}
    assert read("red,big\n", known_columns=["column_1", "column_2"]).ingested.rows == 1
    assert read("1,\n2,\n", known_columns=["column_1", "column_2"]).types["column_2"] == "empty"


def test_skip_rows_and_separator_settle_the_layout(read):
    assert read('x,y,"z\n1,2,3\n' + CLEAN.replace(",", ":"), skip_rows=2, separator=":").values == VALUES
    assert read("x\n1,5\n2,5\n", separator="semicolon").values == {"x": [1.5, 2.5]}
    with pytest.raises(InvalidInput, match="`separator`"):
        read("x\n1,5\n2,5\n")


def test_a_saved_index_is_not_a_feature(read):
    result = read(",x\n0,1.5\n1,2.5\n2,0.5\n")
    assert (result["column_1"].role, result["x"].role, result.notices) == ("index", None, ["row_numbers"])


@pytest.mark.parametrize("row", ["1,2", "1,2,3,4", '"1",2'])
@pytest.mark.parametrize("before", [2, 30_000])
def test_a_ragged_row_is_refused_with_its_row_and_line(read, row, before):
    with pytest.raises(InvalidInput, match=rf"Row {before + 1:,} \(line {before + 3:,}\)") as caught:
        read("a,b,c\n\n" + "1,2,3\n" * before + row + "\n4,5,6\n", SMALL_BLOCKS)
    assert caught.value.faults[0].row == before + 1


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "no rows"),
        ("a,b\n", "no rows"),
        ("1,2\n3,4,5\n6,7,8\n9,1,2\n", "Row 1"),
        ('a,b\n1,x\n2,"y\n3,z\n', "line 3 is not closed"),
        ('a,b\n1,x\n2,"y\n3,"z\n4,w\n', "line 3 is not closed"),
        ("a,b\nx,1\ny,2\nz,4\nTotal,7\n", "totals"),
        ("[[1, 2]]", "JSON array"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
    ],
)
def test_refusals_name_the_cause_and_leave_nothing(read, tmp_path, text, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        read(text)
    assert [path.name for path in tmp_path.iterdir()] == ["upload"]


@pytest.mark.parametrize("option", [{"separator": "ab"}, {"encoding": "hex"}, {"sheet": "x"}])
def test_a_wrong_option_is_named(read, option):
    with pytest.raises(InvalidInput, match=f"`{next(iter(option))}`"):
        read(CLEAN, **option)


def test_limits(read):
    limits = ReadLimits(max_bytes=1 << 20, max_columns=3, memory=1 << 22)
    for content in (gzip.compress(b"1,2\n" * (1 << 19)), "1,2,3,4\n" * 2, "1,2,3,4,5\n" * 2, "a\n" + "x" * 500_000):
        with pytest.raises(TooLarge):
            read(content, limits)


def test_id_columns_keep_their_exact_text(read):
    result = read("ID,x\n1.50,1\nNA,2\n 007,3\n,4\n", verbatim=["id"])
    assert result.texts("ID", "written") == ["1.50", "NA", " 007", None]


@pytest.mark.parametrize("seed", range(6))
def test_whatever_the_csv_module_writes_is_read_back_across_blocks(read, seed):
    rng = random.Random(seed)
    awkward = ["a,b", 'say "so"', "two\nlines", "two\r\nlines", "a;b", "é", '5" disk'] if seed % 2 else ["é"]
    rows = [
        [
            rng.uniform(-9, 9) if rng.random() < 0.9999 else None,
            rng.randrange(99),
            rng.choice(awkward) if rng.random() < 0.001 else rng.choice("xyz"),
        ]
        for _ in range(9000)
    ]
    text = io.StringIO()
    ending = "\r\n" if seed % 2 else "\n\r"[seed % 4 // 2]
    csv.writer(text, delimiter=",;\t"[seed % 3], lineterminator=ending).writerows([["a", "b", "c"], *rows])
    assert read(text.getvalue(), SMALL_BLOCKS).values == dict(
        zip("abc", map(list, zip(*rows, strict=True)), strict=True)
    )


@pytest.mark.parametrize("repeats", [1, 3000])
def test_a_stray_quote_in_a_tab_separated_message_is_an_ordinary_character(read, repeats):
    messages = ['"Hello there', "plain", 'ends with one"', '"Keep safe" she said', 'a 5" disk', '"', '""twice']
    text = "".join(f"ham\t{message}\n" for message in messages) + 'spam\t"truly\n""quoted"""\n'
    result = read(text * repeats, SMALL_BLOCKS, header=False)
    assert result.texts("column_2") == [*messages, 'truly\n"quoted"'] * repeats


def test_long_quoted_cells_may_span_many_lines_and_runs(read):
    review = 'He said "no",\nthen\n\nleft.\n' * 700 + "End"
    cell = '"' + review.replace('"', '""') + '"'
    assert read("text,y\n" + f'{cell},1\n5" disk,0\n' * 30, SMALL_BLOCKS).texts("text") == [review, '5" disk'] * 30


def test_a_late_cell_of_another_kind_keeps_its_text(read):
    result = read("x,n\n" + "0.12345,7\n" * 30_000 + "NA,0x1F\n0.5,1.50\n", SMALL_BLOCKS)
    assert (result.numbers("x")[-3:], result.texts("n")[-3:]) == ([0.12345, None, 0.5], ["7", "0x1F", "1.50"])
