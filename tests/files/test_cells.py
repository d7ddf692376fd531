"""Files that are easily misread, through a real server. Where one is refused, the error's advice is followed."""

import datetime
import hashlib
import io
import subprocess
import zipfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from tests.documents import aimed_at, code_blocks
from tests.files.test_formats import arrow, parquet, workbook
from tests.files.test_scoring import score_file
from tests.server import refused

SAMPLES = Path(__file__).parent / "samples"


def sample(name):
    return (SAMPLES / name).read_bytes()


def trained(server, content, parameters=None, **request):
    server.upload("cells", content, **parameters or {})
    return server.train("logistic", **{"dataset": "cells", "label": "y"} | request)


def refusal(server, content, **request):
    """Of the upload, or else of the training."""
    response = server.put("/datasets/cells", content=content)
    if response.is_success:
        response = server.post("/train/logistic", json={"dataset": "cells", "label": "y"} | request)
    return refused(response, 422)


def column(server, content, **parameters):
    server.upload("cells", content, **parameters)
    return [row[0] for row in server.get("/datasets/cells/rows").json()["rows"]]


def warnings(reply):
    return {warning["code"]: warning["message"] for warning in reply["warnings"]}


def test_the_example_in_the_docs(server, tmp_path):
    ((_, example),) = code_blocks("files.md")
    done = subprocess.run(["bash", "-e", "-c", aimed_at(server, example)], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.splitlines()[-1].startswith("NA,"), done.stdout


def test_a_version_is_text_whatever_else_the_file_holds(server):
    model = trained(server, sample("versions.csv"))
    for text in ("version\n3.10\n", "version\n3.10\nbeta\n", "version\n3.10\n3.1\n"):
        for keep in ([], ["version"]):
            row = score_file(server, model, text, keep=keep)[0]
            assert (row["label"], float(row["score"])) == ("b", pytest.approx(1.867, abs=1e-3))
    server.upload("one", "version,y\n3.10,b\n")
    assert server.evaluate(model, dataset="one")["accuracy"] == 1


def test_versions_that_all_look_like_numbers_stay_apart(server):
    model = trained(server, sample("versions-only.csv"), categorical=["version"])
    assert (model["columns"][0]["levels"], model["report"]["errors"]) == (["3.1", "3.10", "3.9"], 0)


def test_a_list_in_one_column_does_not_divide_another(server):
    for content in (sample("thousands.csv"), sample("thousands.csv").replace(b"1,2,4", b"2,4")):
        problem = refusal(server, content)
        assert (problem["code"], problem["errors"][0]["parameter"]) == ("ambiguous_decimal", "decimal")
        assert server.upload("cells", content, decimal="point")["columns"][1]["maximum"] == 72100


@pytest.mark.parametrize("decimal", [",", "comma"])
def test_the_marks_of_training_read_a_lone_cell(server, decimal):
    model = trained(server, sample("german-amounts.csv"), {"decimal": decimal})
    server.upload("one", "amount\n3.150\n")
    assert score_file(server, model, "amount\n3.150\n")[0]["label"] == "high"
    assert server.predict(model, dataset="one")["labels"] == ["high"]
    assert server.predict(model, records=[{"amount": "3.150"}, {"amount": 3.15}])["labels"] == ["high", "low"]


def test_one_and_zero_are_true_and_false(server):
    model = trained(server, sample("booleans.csv"))
    assert [row["label"] for row in score_file(server, model, "member\n1\n0\n")] == ["buy", "skip"]
    for cells in ([1, 0], ["1", "0"], [1.0, 0.0], ["TRUE", False]):
        assert server.predict(model, records=[{"member": cell} for cell in cells])["labels"] == ["buy", "skip"]


def test_a_boolean_among_numbers_is_one_or_zero_by_every_route(server):
    model = server.train(records=[{"x": 0, "y": "a"}, {"x": 1, "y": "b"}], label="y")
    assert server.predict(model, records=[{"x": "true"}, {"x": False}])["labels"] == ["b", "a"]
    assert [row["label"] for row in score_file(server, model, '{"x": "true"}\n{"x": false}')] == ["b", "a"]


def test_a_class_called_na_is_kept_with_missing_values(server):
    assert "`missing_values`" in refusal(server, sample("regions.csv"), label="region")["detail"]
    model = trained(server, sample("regions.csv"), {"missing_values": ""}, label="region")
    assert model["classes"] == ["APAC", "EU", "NA"]
    server.upload("plain", sample("regions.csv"))
    for form in ({"dataset": "plain"}, {"records": [{"x": 11, "region": "NA"}]}):
        assert server.evaluate(model, **form)["accuracy"] == 1


@pytest.mark.parametrize("word", [".", r"\N", "None"])
def test_a_stray_word_becomes_a_hole_with_missing_values(server, word):
    content = sample("dot-missing.csv").replace(b".", word.encode())
    assert "`missing_values`" in refusal(server, content)["detail"]
    assert server.get("/datasets/cells").json()["columns"][0]["strays"] == [word]
    model = trained(server, content, {"missing_values": word})
    assert model["columns"][0]["mean"] == pytest.approx(42 / 9)
    assert "missing_values" in warnings(server.predict(model, records=[{"v": word}]))


@pytest.mark.parametrize(
    ("content", "first"),
    [
        (sample("money.csv"), [20500, 27500]),
        (sample("percent.csv"), [0.05, 0.0625]),
        ("x;y\n2.551,88 €;a\n-3 €;b\n", [2551.88, -3]),
        ("x,y\n(3.20),a\n8.9,b\n−1,a\n", [-3.2, 8.9, -1]),
        ("x,y\n8.9%,a\n-100 %,b\n", [0.089, -1]),
        ("x,y\n $ (3.20),a\n $ -  ,b\n", [-3.2, 0]),
        (workbook(Data=[["x", "y"], ["1,250.5", "a"], [2.5, "b"]]), [1250.5, 2.5]),
        (workbook(Data=[["x", "y"], ["39,1", "a"], [2.125, "b"]]), [39.1, 2.125]),
    ],
    ids=range(8),
)
def test_amounts_are_numbers(server, content, first):
    assert column(server, content)[: len(first)] == first


@pytest.mark.parametrize("cells", [("$5", "€5", "$6"), ("5%", "7", "6%"), ("5", "7%", "6")])
def test_a_column_must_keep_to_one_unit(server, cells):
    detail = refusal(server, "x,y\n" + "".join(f"{cell},{y}\n" for cell, y in zip(cells, "aba", strict=True)))["detail"]
    assert f"Row 2 (line 3) of column 'x' holds '{cells[1]}', whose unit" in detail


def test_a_float32_level_is_its_shortest_number(server):
    model = trained(server, sample("float32.parquet"), categorical=["dose"])
    assert model["columns"][0]["levels"] == ["0.1", "0.2", "0.3"]
    assert server.predict(model, records=[{"dose": 0.2}, {"dose": 0.20000000298023224}])["labels"] == ["b", "b"]


@pytest.mark.parametrize("write", [parquet, arrow])
def test_what_a_typed_file_declares_is_believed(server, write):
    frame = pd.DataFrame(
        {
            "store": pd.Categorical([10, 20, 30] * 4),
            "month": pd.period_range("2024-01", periods=12, freq="M"),
            "x": [0.5, 1.5] * 6,
            "y": pd.Categorical([0, 1] * 6),
        },
        index=pd.Index([5, 3, 9] * 4, name="batch"),
    )
    model = trained(server, write(pa.Table.from_pandas(frame)))
    assert (model["feature_names"], model["classes"]) == (["store=10", "store=20", "store=30", "x"], [0, 1])
    assert server.get("/datasets/cells/rows").json()["rows"][1][1] == "2024-02-01"
    from_dask = pa.table({"__null_dask_index__": [0, 1] * 6, "x": frame["x"].tolist(), "y": [0, 1] * 6})
    assert trained(server, write(from_dask))["feature_names"] == ["x"]


def test_merged_cells_fill_their_rows(server):
    assert column(server, sample("merged.xlsx")) == ["north"] * 6 + ["south"] * 6


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("delta-strings.parquet", 8),
        ("backslash.xlsx", 8),
        ("styled-corner.xlsx", 8),
        ("unicode-text.txt", 8),
        ("one-csv.zip", 4),
        ("array.json", 8),
    ],
)
def test_ordinary_files_are_read(server, name, rows):
    dataset = server.upload("cells", sample(name), file_name=name)
    assert (dataset["rows"], dataset["file_name"]) == (rows, name)
    assert dataset["digest"] == hashlib.sha256(sample(name)).hexdigest()


def test_any_error_in_a_workbook_is_a_stray_cell(server):
    book = workbook(Data=[["x", "y"], [1, "a"], ["#SPILL!", "b"], [3, "b"], ["#TIMEOUT!", "a"], [0, "a"]])
    assert "holds '#SPILL!'" in refusal(server, book)["detail"]
    assert column(server, book, missing_values=["#SPILL!", "#TIMEOUT!"]) == [1, None, 3, None, 0]


def test_seasons_are_levels(server):
    assert trained(server, sample("seasons.csv"))["columns"][0]["levels"] == ["2009-10", "2010-11", "2011-12"]


@pytest.mark.parametrize(
    ("name", "first", "warned"), [("x", 20240101, True), ("OrderDate", 45322, True), ("pay", 45322, False)]
)
def test_dates_saved_as_numbers_get_a_warning(server, name, first, warned):
    records = [{name: first + day, "y": day % 2} for day in range(10)]
    from_file = trained(server, pd.DataFrame(records).to_csv(index=False))
    for model in (from_file, server.train(records=records, label="y")):
        assert ("`encode`" in warnings(model).get("dates_as_numbers", "")) == warned


@pytest.mark.parametrize("other", ["Gold plus", "gold plus.", "gold ｐｌｕｓ", "gold\u00a0plus"])
def test_near_spellings_of_a_level_are_treated_as_letter_case_is(server, other):
    content = "plan,y\n" + "gold plus,a\nbasic,b\n" * 4
    assert server.predict(trained(server, content), records=[{"plan": other}])["warnings"] == []
    assert "ignore_case" in refusal(server, f"{content}{other},a\n")["detail"]
    for ignore_case, levels in ((True, 2), (False, 3)):
        model = server.train(dataset="cells", label="y", options={"ignore_case": ignore_case})
        assert len(model["columns"][0]["levels"]) == levels


def test_half_stars_and_mixed_codes_are_classes(server):
    model = trained(server, sample("half-stars.csv"), label="stars")
    assert model["classes"] == ["0.5", "1", "1.5"]
    for form in ({"records": [{"x": 1, "stars": 0.5}, {"x": 11, "stars": 1}]}, {"samples": [[1]], "labels": [0.5]}):
        assert server.evaluate(model, **form)["accuracy"] == 1
    codes = "x,y\n" + "1,250.1\n2,250.10\n3,V58\n" * 3
    assert "`categorical`" in refusal(server, codes)["detail"]
    assert trained(server, codes, categorical=["y"])["classes"] == ["250.1", "250.10", "V58"]


@pytest.mark.parametrize("spell", [str, "{}.99".format, "${}".format])
def test_a_measurement_is_no_label(server, spell):
    prices = "x,y\n" + "".join(f"{row},{spell(1000 + 7 * (row % 602))}\n" for row in range(932))
    assert refusal(server, prices)["code"] == "continuous_label"


def test_categorical_makes_classes_of_numbers_that_seem_a_measurement(server):
    codes = "x,y\n" + "".join(f"{row},{100 * (row % 25)}\n" for row in range(50))
    assert "`categorical`" in refusal(server, codes)["detail"]
    assert len(server.train(dataset="cells", label="y", categorical=["y"])["classes"]) == 25


def test_dates_in_doubt_or_saved_as_numbers_give_the_same_model_once_the_advice_is_followed(server):
    days = [datetime.date(2024, month, day) for month in range(1, 13) for day in (2, 7, 11)]

    def table(spell):
        return "at,y\n" + "".join(f"{spell(day)},{day.month * day.day % 3 > 0}\n" for day in days)

    request = {"encode": {"at": "date"}}
    expected = trained(server, table(str), **request)["weights"]
    assert "`day_first`" in refusal(server, table("{:%d/%m/%Y}".format), **request)["detail"]
    for spell in ("{:%d/%m/%Y}".format, "{:%Y%m%d}".format, lambda day: day.toordinal() - 693594):
        model = trained(server, table(spell), {"day_first": True}, **request)
        assert (model["weights"], "dates_as_numbers" in warnings(model)) == (expected, False)
    scores = server.predict(model, records=[{"at": "07/02/2024"}, {"at": "2024-02-07"}, {"at": 20240207}])["scores"]
    assert scores[0] == scores[1] == scores[2]


def test_many_numbered_classes_are_a_label(server):
    assert len(server.train(samples=[[row] for row in range(200)], labels=[*range(50)] * 4)["classes"]) == 50


def zipped(*names):
    with zipfile.ZipFile(sink := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, "x,y\n1,a\n")
    return sink.getvalue()


def stata():
    pd.DataFrame({"x": [1.5]}).to_stata(sink := io.BytesIO(), time_stamp=datetime.datetime(2024, 1, 1))
    return sink.getvalue()


FOREIGN = {
    "ARFF": sample("weka.arff"),
    "Orange": sample("orange.tab"),
    "to_json": pd.DataFrame({"x": [1, 2], "y": ["a", "b"]}).to_json(),
    "JSON object": '{\n "count": 1,\n "data": [{"x": 1}]\n}',
    "SPSS": b"$FL2@(#) SPSS DATA FILE" + bytes(100),
    "Stata": stata(),
    "an image": b"\x89PNG\r\n\x1a\n" + bytes(100),
    "Word": zipped("[Content_Types].xml", "word/document.xml"),
    "several files": zipped("a.csv", "b.csv"),
}


@pytest.mark.parametrize("name", FOREIGN)
def test_other_formats_are_refused_by_name(server, name):
    problem = refusal(server, FOREIGN[name])
    assert (problem["code"], name in problem["detail"]) == ("unsupported_format", True)


def test_the_advice_for_other_formats_works(server):
    header, _, _, *rows = sample("orange.tab").splitlines(keepends=True)
    assert server.upload("cells", b"".join([header, *rows]))["rows"] == 10
    assert server.upload("cells", pd.DataFrame({"x": [1, 2]}).to_json(orient="records"))["rows"] == 2
    assert server.upload("cells", zipped("data/a.csv", "__MACOSX/data/._a.csv"))["reading"]["compression"] == "zip"
