"""Bad input gets a bounded error that names the place, and stores nothing."""

import json

import pytest

from tests.server import Server, refused, succeeded

GOOD = {"samples": [[1], [2], [4], [5]], "labels": list("aabb")}
RECORDS = {"records": [{"x": 1, "y": "a"}, {"x": 2, "y": "b"}], "label": "y", "samples": None, "labels": None}


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    flags = ["--max-body", "3MB", "--max-features", 40, "--max-classes", 5, "--max-seconds", 30]
    with Server(tmp_path_factory.mktemp("strict"), *flags) as server:
        yield server
        assert succeeded(server.get("/models"))["items"] == []


@pytest.mark.parametrize(
    ("change", "pointer"),
    [
        ({"labels": list("aaaa")}, "/labels"),
        ({"labels": list("aab")}, "/labels"),
        ({"labels": None}, "/labels"),
        ({"labels": [1, "1", True, 1]}, "/labels/1"),
        ({"labels": [1, 1, True, 0]}, "/labels/2"),
        ({"labels": [1, 1, 2.5, 2]}, "/labels/2"),
        ({"labels": [1, 1, [2], 2]}, "/labels/2"),
        ({"labels": [1, 1, None, 2]}, "/labels/2"),
        ({"labels": [1, 1, 2**70, 2]}, "/labels/2"),
        ({"labels": ["a", "a", "b" * 300, "b"]}, "/labels/2"),
        ({"labels": ["a", "A", "b", "b"]}, "/options/ignore_case"),
        ({"samples": [[1], [2, 3], [4], [5]]}, "/samples/1"),
        ({"samples": [[], [], [], []]}, "/samples/0"),
        ({"samples": [[[1, 2], []], [3, 4]]}, "/samples/0/0"),
        ({"samples": []}, ""),
        ({"dataset": "too"}, ""),
        ({"sample_weights": [1, 1, -1, 1]}, "/sample_weights/2"),
        ({"sample_weights": [1, 1]}, "/sample_weights"),
        ({"sample_weights": [0, 0, 0, 0]}, ""),
        ({"margins": [1, 0, 1, 1]}, "/margins/1"),
        ({"feature_names": ["a", "b"]}, "/feature_names"),
        ({"weight_column": "w"}, "/weight_column"),
        ({"lables": []}, "/lables"),
        ({"options": {"speed": 3}}, "/options/speed"),
        ({"options": {"step": 0.1}}, "/options/step"),
        ({"options": {"l2": -1}}, "/options/l2"),
        ({"options": {"l2": "1"}}, "/options/l2"),
        ({"options": {"positive_class": "c"}}, "/options/positive_class"),
        ({"options": {"time_limit": 31}}, "/options/time_limit"),
        ({"options": {"cv": 5}}, "/options/cv"),
        ({"store": False, "alias": "kept"}, "/store"),
        (RECORDS | {"label": "z"}, "/label"),
        (RECORDS | {"label": None}, "/label"),
        (RECORDS | {"exclude": ["z"]}, "/exclude"),
        (RECORDS | {"features": ["x", "y"]}, "/features"),
        (RECORDS | {"exclude": ["x"]}, "/features"),
    ],
)
def test_the_error_points_at_the_place(strict, change, pointer):
    problem = refused(strict.post("/train/mse", json=GOOD | change), 422)
    assert problem["errors"][0]["pointer"] == pointer


@pytest.mark.parametrize("rows", [3, 3000])
@pytest.mark.parametrize("cell", ["NaN", "1e999", "true", '"1.5"', "null", "[1]"])
def test_a_bad_cell_is_named_by_row_and_column(strict, cell, rows):
    body = '{"samples": [%s[3, %s]], "labels": []}' % ("[1, 2], " * (rows - 1), cell)  # noqa: UP031
    (fault,) = refused(strict.post("/train/mse", content=body), 422)["errors"]
    assert (fault["pointer"], fault["row"], fault["column"]) == (f"/samples/{rows - 1}/1", rows, "column_2")


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"\xff\xfe", b'{"samples": ' + b"[" * 100_000, b'"\\ud800"'])
def test_text_that_is_no_request(strict, body):
    refused(strict.post("/train/mse", content=body), 422)
    refused(strict.post("/predict", content=body), 422)


def test_an_error_stays_small_however_much_is_wrong(strict):
    refused(strict.post("/train/mse", json={"samples": [["oops"] * 10] * 2000, "labels": [1] * 2000}), 422)
    problem = refused(strict.post("/train/mse", json={"\x00" * 5000 + str(key): 1 for key in range(50)}), 422)
    assert 0 < len(problem["errors"]) <= 20


def test_a_diverging_step_is_named(strict):
    options = {"solver": "gradient", "step": 0.1, "schedule": "constant", "standardize": False}
    body = GOOD | {"samples": [[100], [200], [400], [500]], "options": options}
    assert "step" in refused(strict.post("/train/mse", json=body), 422)["detail"]


def test_margins_are_refused_where_they_mean_nothing(strict):
    refused(strict.post("/train/logistic", json=GOOD | {"margins": [1, 1, 1, 1]}), 422, "ignored_option")


def test_a_body_over_the_limit_is_refused_with_or_without_its_length(strict):
    body = json.dumps(GOOD).encode() + b" " * 3_000_000
    refused(strict.post("/train/mse", content=body), 413, "body_too_large")
    refused(strict.post("/train/mse", content=iter([body])), 413, "body_too_large")


def test_features_and_classes_have_limits(strict):
    refused(
        strict.post("/train/mse", json={"samples": [[0] * 41, [1] * 41], "labels": [0, 1]}), 413, "too_many_features"
    )
    refused(strict.post("/train/mse", json={"samples": [[0]] * 6, "labels": list(range(6))}), 422, "too_many_classes")


def test_unknown_routes_and_parameters_get_problems_too(strict):
    refused(strict.post("/train/magic", json=GOOD), 404)
    refused(strict.get("/train/mse"), 405)
    assert refused(strict.get("/models?limit=0"), 422)["errors"][0]["parameter"] == "limit"


def test_rows_of_the_wrong_width_are_not_scored(server):
    model = server.train(samples=[[0] * 30, [1] * 30], labels=[0, 1])["id"]
    for samples in ([[1] * 29, [1] * 31] * 100, [[1] * 29], [[1] * 60]):
        refused(server.post("/predict", json={"model": model, "samples": samples}), 422)


def test_a_score_that_overflows_is_refused(server):
    model = server.train(samples=[[0.01], [0.02]], labels=[0, 1])["id"]
    problem = refused(server.post("/predict", json={"model": model, "samples": [[1], [1e308]]}), 422, "overflow")
    assert problem["errors"][0]["row"] == 2
