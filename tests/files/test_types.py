import json
import subprocess
import sys
from dataclasses import replace

import pytest

from lindisc.errors import InvalidInput
from lindisc.tables.cells import cell_text
from lindisc.tables.sources import RecordSource
from tests.files.conftest import SMALL_BLOCKS


def judge_records(records, names):
    return RecordSource(records, None).columns(tuple(names))


TICKETS = [str(100_000 + n) for n in range(70)] + [f"PC {n}" for n in range(15)] + [f"A/5 {n}" for n in range(10)]
DATES = [
    "2024-01-31",
    "2024-01-31T10:00:00.5+01:00",
    "31/01/2024",
    "1/31/24 3:04 PM",
    "31.01.2024",
    "2024/1/31",
    "31-Jan-24",
    "January 31, 2024",
    "Wed, 31 Jan 2024 10:00:00 GMT",
    "10:30",
]
CASES = [
    (["1", "2.0", "-3e2", "+4"], "integer"),
    (["07", "7"], "integer"),
    (["1.5", ".5", "NA", "n/a", "?", "NULL", " ", "nan"], "number"),
    (["1e170", "2e170"], "number"),
    (["true", "FALSE", "NA"], "boolean"),
    (["yes", "no"], "text"),
    (["NA", "?"], "empty"),
    (["1.5", "oops"], "mixed"),
    (["1", "2", "about 3", "about 4", "<5"], "mixed"),
    (["1", "#DIV/0!", "#DIV/0!", "#DIV/0!"], "mixed"),
    (["1", "inf"], "mixed"),
    (["1", "1e999"], "mixed"),
    (["1", "true", "0"], "mixed"),
    (["12%", "15%"], "number"),
    (["1.5", "2.5", "3.5", *["none"] * 20], "mixed"),
    ([str(n) for n in range(60)] + [f"{n} kg" for n in range(30)], "mixed"),
    ([f"{n}.5 mm" for n in range(30)], "number"),
    (["16GB", "32GB", "1TB"], "text"),
    (["１２.５", "3"], "number"),
    (["red", "green", "blue", "7"], "text"),
    (["11th", "9th", "Masters", "<=50K"], "text"),
    (["10-19", "20-29"], "text"),
    (["10.0.0.1", "10.0.0.2"], "text"),
    (TICKETS, "text"),
    ([*DATES, "unknown"], "date"),
    *(([date], "date") for date in DATES),
]


@pytest.mark.parametrize(("cells", "expected"), CASES)
def test_files_and_records_are_judged_alike(read, cells, expected):
    assert read("n\tx\n" + "".join(f"0.5\t{cell}\n" for cell in cells))["x"].type == expected
    assert judge_records([{"x": cell} for cell in cells], ["x"])[0].type == expected


@pytest.mark.parametrize(
    "cells",
    [
        [1, 2.0, None],
        [1.5, "2.5", "NA"],
        [True, False, None],
        ["true", "false"],
        [1, True],
        [1.0, float("inf")],
        [1, 10**400],
        [" a", "a", "e\u0301", "é", 1],
        [None, None],
    ],
)
def test_json_lines_and_records_give_the_same_column(read, cells):
    records = [{"x": cell} for cell in cells]
    result = read("\n".join(map(json.dumps, records)))
    (column,) = judge_records(records, ["x"])
    assert replace(result["x"], problem=None) == replace(column, problem=None)
    assert result.texts("x") == list(map(cell_text, cells))


def test_a_summary_of_each_column(read):
    result = read("x,y\n1,b\nNA,a\n4,b\n7,\n")
    x, y = result["x"], result["y"]
    assert (x.missing, x.minimum, x.maximum, x.mean) == (1, 1, 7, 4)
    assert (y.missing, y.distinct, y.examples) == (1, 2, ("b", "a"))


def test_very_many_levels_are_estimated(read):
    assert read("id\n" + "".join(f"u{n}\n" for n in range(90_000)))["id"].distinct == pytest.approx(90_000, rel=0.02)


@pytest.mark.parametrize("stray", ["about 1.5", "inf"])
@pytest.mark.parametrize("before", [100, 30_000])
def test_a_stray_cell_is_found_anywhere(read, stray, before):
    result = read("x,y\n" + "1.50,a\n" * before + f"{stray},b\n" + "NA,a\n" * 20_000, SMALL_BLOCKS)
    column = result["x"]
    assert (column.type, column.problem_row, column.missing) == ("mixed", before + 1, 20_000)
    assert all(part in column.problem for part in (stray, f"line {before + 2:,}", "`exclude`", "`categorical`"))
    assert result.texts("x") == ["1.50"] * before + [stray] + [None] * 20_000
    with pytest.raises(InvalidInput) as caught:
        result.numbers("x")
    assert (caught.value.faults[0].row, caught.value.faults[0].column) == (before + 1, "x")


@pytest.mark.parametrize("code", ["07", "12345678901234567891"])
def test_digits_that_a_float_would_lose_are_kept(read, code):
    result = read("x,y\n" + "7,1.5\n" * 30_000 + f"{code},2\n", SMALL_BLOCKS)
    assert (result["x"].type, result["x"].verbatim, result["y"].verbatim) == ("integer", True, False)
    assert result.texts("x")[-2:] == ["7", code]
    assert result.numbers("x")[-1] == float(code)


def test_labels_are_spelt_as_cell_text_spells_them(read):
    result = read("a,b,c,d\n2.000e+00,TRUE,0.5,-3\n1.0,false,NA,100000\n2,NA,-0.0,-3\n")
    assert [result.texts(name) for name in "abcd"] == [
        ["2", "1", "2"],
        ["true", "false", None],
        ["0.5", None, "0"],
        ["-3", "100000", "-3"],
    ]
    assert result.numbers("b") == [1, 0, None]


def test_codes_that_look_like_grouped_numbers_keep_their_text(read):
    addresses = ["192.168.100.200", "10.0.0.1", "172.160.101.201"]
    assert read("ip,y\n" + "".join(f"{address},a\n" for address in addresses)).texts("ip") == addresses


def test_records_with_absent_keys_and_nested_values():
    a, b, c = judge_records([{"a": 1, "b": 2}, {"b": [1]}, {"a": 2}], ["a", "b", "c"])
    assert (a.type, a.missing, b.type, b.problem_row, c.type) == ("integer", 1, "unsupported", 2, "empty")


def test_records_and_options_load_no_heavy_library():
    check = "import sys, lindisc.tables.sources, lindisc.datasets.storage; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True, check=True).stdout.split()
    assert "pyarrow" not in loaded
