"""Names, categories and holes: one encoding for records, datasets and scoring."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.api.tables import as_csv, coefficients, orchard, uploaded, warning
from tests.server import refused, succeeded

RECORDS = orchard()
PLAIN = {"grams": 130, "colour": "red", "seeds": 4, "organic": True}


@pytest.fixture(params=["records", "dataset"])
def form(request, server):
    return lambda records: {request.param: records if request.param == "records" else uploaded(server, records)}


@pytest.fixture(scope="module")
def model(server):
    return server.train(records=RECORDS, label="kind")


def changed(records, row, **cells):
    return [record | cells if index == row else record for index, record in enumerate(records)]


def by_hand(records):
    frame = pd.DataFrame(records).drop(columns="kind")
    frame["grams"] = frame["grams"].fillna(frame["grams"].mean())
    frame["colour"], frame["organic"] = frame["colour"].fillna("NA"), frame["organic"].astype(str).str.lower()
    return pd.get_dummies(frame, prefix_sep="=").astype(float)


def scored_file(server, model, content, **parameters):
    response = server.post("/predict/file", content=content, params={"model": model["id"], **parameters})
    assert response.is_success, response.text
    return list(csv.DictReader(io.StringIO(response.text))), response.headers


def test_the_model_is_that_of_a_table_encoded_by_hand(server, form):
    model = server.train(**form(RECORDS), label="kind")
    frame = by_hand(RECORDS)[model["feature_names"]]
    reference = server.train(samples=frame.to_numpy().tolist(), labels=[record["kind"] for record in RECORDS])
    assert frame.shape[1] == 8
    assert_allclose(coefficients(model), coefficients(reference), atol=1e-10)
    assert "8 in 'grams', 7 in 'colour'" in warning(model, "missing_values")
    assert not warning(model, "rank_deficient")


def test_every_form_scores_with_the_same_numbers(server, model):
    expected = server.predict(model, records=RECORDS)["scores"]
    frame = by_hand(RECORDS)
    rows, _ = scored_file(server, model, as_csv(RECORDS))
    for scores in (
        server.predict(model, dataset=uploaded(server, RECORDS))["scores"],
        server.predict(model, samples=frame[model["feature_names"]].to_numpy().tolist())["scores"],
        server.predict(model, samples=frame.to_numpy().tolist(), feature_names=list(frame))["scores"],
        [[float(row[f"score_{label}"]) for label in model["classes"]] for row in rows],
    ):
        assert_allclose(scores, expected, atol=1e-12)


def test_a_matrix_model_scores_records_and_files(server):
    model = server.train(samples=[[1, 2], [2, 0], [3, 1], [2, 3]], labels=[0, 0, 1, 1])
    expected = server.predict(model, samples=[[1.5, 7], [2, 3]])["scores"]
    records = [{"column_2": 7, "column_1": "1.5"}, {"column_1": 2, "column_2": 3}]
    assert server.predict(model, records=records)["scores"] == expected
    assert [[float(row["score"])] for row in scored_file(server, model, b"1.5,7\n2,3\n")[0]] == expected


def test_weights_count_in_fill_values_and_levels(server, form):
    copies = np.resize([1, 3, 0, 2], len(RECORDS)).tolist()
    records = changed(RECORDS, 2, colour="blue", kind="plum")
    weighted = [record | {"n": count} for record, count in zip(records, copies, strict=True)]
    repeated = [record for record, count in zip(records, copies, strict=True) for _ in range(count)]
    left = server.train(**form(weighted), label="kind", weight_column="n")
    right = server.train(**form(repeated), label="kind")
    assert left["feature_names"] == right["feature_names"]
    assert_allclose(coefficients(left), coefficients(right), atol=1e-9)
    assert left["columns"][0] == pytest.approx(right["columns"][0])


def test_filling_keeps_a_constant_column_constant(server, form):
    records = [record | {"fixed": None if record["kind"] == "pear" else 0.7} for record in RECORDS]
    assert [row[-1] for row in server.train(**form(records), label="kind")["weights"]] == [0, 0, 0]


@pytest.mark.parametrize("word", [None, "", "NA", "n/a", "?", "null"])
def test_a_missing_cell_scores_as_the_mean_or_its_own_level(server, model, word):
    reply = server.predict(model, records=[PLAIN | {"grams": word, "colour": word}], explain=True)
    assert [row[0] for row in reply["contributions"][0]] == [0, 0, 0]
    encoded = [model["columns"][0]["mean"], 1, 0, 0, 0, 4, 0, 1]
    assert reply["scores"] == server.predict(model, samples=[encoded])["scores"]
    assert "1 in 'grams'" in warning(reply, "missing_values")


def test_an_unseen_category_scores_as_the_average(server, model):
    reply = server.predict(model, records=[PLAIN | {"colour": "blue"}], explain=True)
    assert [row[reply["columns"].index("colour")] for row in reply["contributions"][0]] == [0, 0, 0]
    assert "1 in 'colour'" in warning(reply, "unseen_category")


def test_names_and_levels_match_in_another_case(server, model):
    other = {"GRAMS": 130, "Colour": " RED ", "seeds": "4", "organic": "True", "extra": [1]}
    assert server.predict(model, records=[other]) == server.predict(model, records=[PLAIN])


@pytest.mark.parametrize(
    ("record", "column"),
    [
        ({"grams": 1, "seeds": 1, "organic": True}, "colour"),
        (PLAIN | {"grams": "about 1.5"}, "grams"),
        (PLAIN | {"grams": 10**400}, "grams"),
        (PLAIN | {"colour": ["red"]}, "colour"),
    ],
)
def test_a_record_that_cannot_be_scored_is_named(server, model, record, column):
    fault = refused(server.post("/predict", json={"model": model["id"], "records": [PLAIN, record]}), 422)["errors"][0]
    assert (fault["row"], fault["column"]) == (2, column)


def test_free_text_identifiers_and_dates_are_left_out_and_named(server, form, model):
    records = [
        record | {"tag": f"T-{row}", "picked": f"2024-03-{row % 28 + 1:02}"} for row, record in enumerate(RECORDS)
    ]
    found = server.train(**form(records), label="kind")
    assert found["feature_names"] == model["feature_names"]
    assert all(name in warning(found, "column_left_out") for name in ("'tag'", "'picked'"))


@pytest.mark.parametrize("stray", ["about 1.5", "#DIV/0!"])
def test_a_stray_cell_is_named_with_the_way_out(server, form, stray):
    body = form(changed(RECORDS, 70, seeds=stray)) | {"label": "kind"}
    problem = refused(server.post("/train/mse", json=body), 422)
    assert (problem["errors"][0]["row"], problem["errors"][0]["column"]) == (71, "seeds")
    assert "exclude" in problem["detail"]
    assert "seeds" not in server.train(**body, exclude=["seeds"])["feature_names"]
    assert f"seeds={stray}" in server.train(**body, categorical=["seeds"])["feature_names"]


def test_numbers_as_categories_match_however_they_are_spelt(server, form):
    model = server.train(**form(RECORDS), label="kind", categorical=["seeds"], features=["seeds"])
    reply = server.predict(model, records=[{"seeds": value} for value in (4, 4.0, "4", "4.0")])
    assert reply["scores"] == server.predict(model, samples=[[4]] * 4, feature_names=["seeds"])["scores"]
    assert not reply["warnings"]


def test_missing_labels_and_cells_can_be_dropped_or_rejected(server, form):
    records = changed(RECORDS, 3, kind="NA")
    body = form(records) | {"label": "kind"}
    assert refused(server.post("/train/mse", json=body), 422, "missing_label")["errors"][0]["row"] == 4
    complete = [record for record in records if None not in record.values() and record["kind"] != "NA"]
    dropped = server.train(**body, options={"missing": "drop"})
    assert_allclose(coefficients(dropped), coefficients(server.train(records=complete, label="kind")), atol=1e-10)
    assert str(len(records) - len(complete)) in warning(dropped, "rows_dropped")
    body = form(RECORDS) | {"label": "kind", "options": {"missing": "reject"}}
    fault = refused(server.post("/train/mse", json=body), 422, "missing_value")["errors"][0]
    assert (fault["row"], fault["column"]) == (6, "grams")


def test_values_that_differ_in_case_are_ambiguous(server, form, model):
    records = changed(changed(RECORDS, 0, colour=RECORDS[0]["colour"].upper()), 1, kind="Pear")
    body = form(records) | {"label": "kind"}
    assert "ignore_case" in refused(server.post("/train/mse", json=body), 422, "ambiguous_case")["detail"]
    merged = server.train(**body, options={"ignore_case": True})
    assert (merged["classes"], merged["feature_names"]) == (model["classes"], model["feature_names"])
    assert_allclose(coefficients(merged), coefficients(model), atol=1e-10)
    apart = server.train(**body, options={"ignore_case": False})
    assert (len(apart["classes"]), len(apart["feature_names"])) == (4, 9)


@pytest.mark.parametrize(
    ("cells", "classes"),
    [(["7", "12"], [7, 12]), (["07", "7"], ["07", "7"]), (["1.0", "2.0"], [1, 2]), (["FALSE", "true"], [False, True])],
)
def test_a_files_labels_keep_their_type(server, cells, classes):
    name = uploaded(server, [{"x": row, "y": cells[row // 3]} for row in range(6)])
    model = server.train(dataset=name, label="y")
    assert repr(model["classes"]) == repr(classes)
    assert server.evaluate(model, dataset=name)["accuracy"] == 1


def test_a_scored_file_carries_ids_and_keeps_formulas_as_text(server):
    model = server.train(samples=[[1], [2]], labels=["=1+1", "-1"], feature_names=["x"])
    content = b"id,x,label\n007,1,a\n@cmd,2,b\n12345678901234567890,,c\n"
    rows, headers = scored_file(server, model, content, keep=["id", "label"], probabilities=True)
    assert [row["id"] for row in rows] == ["007", "'@cmd", "12345678901234567890"]
    assert [row["label"] for row in rows[:2]] == ["'=1+1", "-1"]
    assert [row["input_label"] for row in rows] == ["a", "b", "c"]
    assert float(rows[1]["probability_-1"]) > 0.5
    assert headers["lindisc-model"] == model["id"]
    assert json.loads(headers["lindisc-warnings"])[-1]["code"] == "missing_values"


def test_a_dataset_is_replaced_whole_or_not_at_all(server):
    assert server.put("/datasets/replaced", content=b"x,y\n1,a\n2,b\n").status_code == 201
    model = server.train(dataset="replaced", label="y")
    refused(server.put("/datasets/replaced", content=b"PAR1 and nothing else"), 422)
    assert succeeded(server.get("/datasets/replaced/rows"))["rows"] == [[1, "a"], [2, "b"]]
    assert server.put("/datasets/replaced", content=b"x,y\n1,a\n2,b\n3,b\n").status_code == 200
    assert {item["name"]: item["rows"] for item in succeeded(server.get("/datasets"))["items"]}["replaced"] == 3
    assert server.delete("/datasets/replaced").status_code == 204
    refused(server.post("/train/mse", json={"dataset": "replaced", "label": "y"}), 404, "dataset_not_found")
    assert server.predict(model, records=[{"x": 2}])["labels"] == ["b"]


@pytest.mark.parametrize("name", ["%2E%2E", "..%2F..%2Fx", "a%00b", ".hidden", "a%5Cb"])
def test_a_name_is_never_a_path(server, name):
    assert server.put(f"/datasets/{name}", content=b"x,y\n1,a\n").status_code in (404, 422)
