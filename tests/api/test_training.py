"""Training on a matrix: known answers, labels, and the model's life in the store."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.api.tables import coefficients, matrix, warning
from tests.server import Server, refused, succeeded

LECTURE = matrix([[1, 2], [2, 0], [3, 1], [2, 3]], ["w1", "w1", "w2", "w2"])
LINE = np.array([[1.0], [2.0], [4.0], [5.0]])
AABB = list("aabb")
TEXTBOOK = {"standardize": False}
IN_ORDER = TEXTBOOK | {"solver": "lms", "shuffle": False, "step": 0.1}
DESCENT = TEXTBOOK | {"solver": "gradient", "step": 0.02, "max_iterations": 3}


@pytest.mark.parametrize(
    ("options", "margins", "expected"),
    [
        ({}, None, [11 / 3, -4 / 3, -2 / 3]),
        ({"solver": "gradient"}, None, [11 / 3, -4 / 3, -2 / 3]),
        ({"solver": "lms"}, None, [11 / 3, -4 / 3, -2 / 3]),
        ({}, [1, 1, 1, 10], [107 / 12, -17 / 6, -11 / 3]),
        (DESCENT | {"schedule": "constant"}, None, [0.026592, -0.064944, -0.072048]),
        (DESCENT | {"schedule": "inverse"}, None, [0.010032, -0.0525573333, -0.0553413333]),
        (IN_ORDER | {"schedule": "constant", "max_iterations": 2}, None, [0.03811, -0.549122, -0.046366]),
        (IN_ORDER | {"schedule": "inverse", "max_iterations": 1}, None, [0.037, -0.0875, 0.029]),
    ],
)
def test_the_lectures_example(server, options, margins, expected):
    model = server.train(**LECTURE, margins=margins, options={"positive_class": "w1", **options})
    assert_allclose(coefficients(model), [expected], atol=1e-6)
    assert model["report"]["converged"] == ("max_iterations" not in options)
    assert bool(model["warnings"]) == ("max_iterations" in options)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (matrix(LINE, AABB), [-1.8, 0.6]),
        (matrix(LINE + 1_700_000_000, AABB), [-1.8 - 0.6 * 1_700_000_000, 0.6]),
        (matrix(LINE.repeat(2, axis=1), AABB), [-1.8, 0.3, 0.3]),
        (matrix([[1, 0, 2], [3, 2, 2]], ["a", "b"]), [-1.5, 0.5, 0.5, 0]),
        (matrix(LINE, AABB) | {"sample_weights": [3, 1, 1, 1]}, [-38 / 23, 13 / 23]),
    ],
)
def test_least_squares_on_awkward_input(server, body, expected):
    model = server.train(**body)
    assert_allclose(coefficients(model), [expected], rtol=1e-9)
    assert model["report"]["errors"] == 0


def test_a_repeated_column_gets_a_warning_about_rank(server):
    assert "rank 1" in warning(server.train(**matrix(LINE.repeat(2, axis=1), AABB)), "rank_deficient")


@pytest.mark.parametrize("solver", ["newton", "cg", "qp"])
def test_the_penalised_minimum_of_misclassification(server, solver):
    model = server.train("min-misclassification", **matrix(LINE, AABB), options=TEXTBOOK | {"solver": solver, "l2": 4})
    assert_allclose([*coefficients(model)[0], model["report"]["objective"]], [-2, 2 / 3, 8 / 3], rtol=1e-6)


@pytest.mark.parametrize(
    ("x", "errors"),
    [
        ([1, 2, 3, 4, 5, 60], {"mse": 2, "min-misclassification": 0}),
        ([1, 2, 3, 4, 5, 6, -30], {"mse": 4, "min-misclassification": 4, "zero-one": 1}),
    ],
)
def test_far_samples_pull_some_criteria_and_not_others(server, x, errors):
    body = matrix(np.reshape(x, (-1, 1)), ["a"] * 3 + ["b"] * (len(x) - 3))
    assert {name: server.train(name, **body)["report"]["errors"] for name in errors} == errors


@pytest.mark.parametrize("criterion", ["mse", "min-misclassification"])
def test_xor_scores_zero(server, criterion):
    body = matrix([[0, 0], [1, 1], [0, 1], [1, 0]], AABB)
    assert server.predict(server.train(criterion, **body), **body)["scores"] == [[0]] * 4


def test_fishers_probabilities(server):
    model = server.train("fisher", **matrix([[1], [2], [4], [5], [7], [8]], list("aabbcc")))
    assert server.predict(model, samples=[[4]], probabilities=True)["probabilities"][0][1] == pytest.approx(0.99999386)


def test_labels_come_back_as_they_went_in(tmp_path):
    pairs = [("07", "7"), ("狗", "猫"), (7, 12), (False, True), (" a", "a"), ("", "NA"), (-(2**63), 2**63 - 1)]
    with Server(tmp_path) as server:
        models = [server.train(samples=LINE.tolist(), labels=[low, low, high, high]) for low, high in pairs]
        server.restart()
        for model, pair in zip(models, pairs, strict=True):
            reply = server.predict(model, samples=[[1], [5]])
            assert repr(reply["labels"]) == repr(reply["classes"]) == repr(list(pair))


def test_whole_floats_are_integers(server):
    assert repr(server.train(samples=LINE.tolist(), labels=[1.0, 1, 2.0, 2.0])["classes"]) == "[1, 2]"


def test_a_class_of_weight_zero_is_gone(server):
    model = server.train(**matrix([*LINE, [1e6]], [*AABB, "c"]), sample_weights=[1, 1, 1, 1, 0])
    assert model["classes"] == ["a", "b"]
    assert model["columns"][0]["mean"] == 3


def test_named_features_match_in_any_order(server):
    model = server.train(**LECTURE, feature_names=["height", "width"])
    plain = server.predict(model, samples=[[1, 2]])["scores"]
    assert server.predict(model, samples=[[2, 99, 1]], feature_names=["WIDTH", "other", "height"])["scores"] == plain
    body = {"model": model["id"], "samples": [[1, 2]], "feature_names": ["height", "depth"]}
    assert "'width'" in refused(server.post("/predict", json=body), 422, "unknown_column")["detail"]


def test_models_are_listed_shown_and_deleted(tmp_path):
    with Server(tmp_path) as server:
        responses = [server.post("/train/mse", json=LECTURE) for _ in range(3)]
        assert {response.status_code for response in responses} == {201}
        assert server.post("/train/mse", json=LECTURE | {"store": False}).status_code == 200
        ids = [response.json()["id"] for response in responses]
        assert succeeded(server.get(responses[0].headers["location"])) == responses[0].json()

        first = succeeded(server.get("/models", params={"limit": 2}))
        second = succeeded(server.get("/models", params={"limit": 2, "cursor": first["next"]}))
        assert [item["id"] for item in first["items"] + second["items"]] == ids[::-1]
        assert second["next"] is None
        assert "weights" not in first["items"][0]

        server.predict(ids[0], samples=[[1, 2]])
        assert server.delete(f"/models/{ids[0]}").status_code == 204
        refused(server.get(f"/models/{ids[0]}"), 404, "model_not_found")
        refused(server.post("/predict", json={"model": ids[0], "samples": [[1, 2]]}), 404, "model_not_found")


def test_a_large_body_trains_and_scores_like_a_small_one(server):
    random = np.random.default_rng(0)
    x = random.standard_normal((12_000, 10))
    labels = (x @ random.standard_normal(10) + random.standard_normal(len(x)) > 0).astype(int)
    model = server.train(**matrix(x, labels))
    reference = np.linalg.lstsq(np.column_stack([np.ones(len(x)), x]), 2.0 * labels - 1)[0]
    assert_allclose(coefficients(model)[0], reference, atol=1e-12)
    assert np.sum(server.predict(model, samples=x.tolist())["labels"] != labels) == model["report"]["errors"]


def test_the_perceptron_beats_guessing_when_outliers_cancel_its_average(server):
    labels = np.arange(400) % 3 // 2
    x = np.random.default_rng(0).standard_normal((400, 5)) + 2 * labels[:, None]
    x[:90:3] += 20
    assert server.train("perceptron", **matrix(x, labels))["report"]["errors"] < labels.sum() / 2
