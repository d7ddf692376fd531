"""What every criterion and solver must do. A new line in the registry is tested here by itself."""

from dataclasses import dataclass, replace
from typing import get_args

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from lindisc.criteria.registry import CRITERIA
from lindisc.matrix.coding import Coding
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.rows import Block, Rows
from lindisc.matrix.runner import Threads
from lindisc.schemas.models import Model
from lindisc.solvers.problem import Problem
from tests.api.tables import blobs, coefficients, matrix, orchard, uploaded
from tests.server import Server, refused, succeeded


@dataclass(frozen=True)
class Method:
    criterion: str
    solver: str | None

    def __str__(self):
        return f"{self.criterion}-{self.solver}"

    @property
    def options(self):
        return {"solver": self.solver} if self.solver else {}

    def train(self, server, options=None, **body):
        return server.train(self.criterion, options=self.options | (options or {}), **body)


def solvers_of(criterion):
    field = criterion.options.model_fields.get("solver")
    return get_args(field.annotation) if field else [None]


METHODS = [Method(name, solver) for name, criterion in CRITERIA.items() for solver in solvers_of(criterion)]


@pytest.fixture(params=METHODS, ids=str)
def method(request):
    return request.param


@pytest.fixture(params=[each for each in METHODS if each.criterion != "auto"], ids=str)
def named_method(request):
    """One with a weight for every column, and an objective that is fixed beforehand."""
    return request.param


@pytest.fixture(params=[2, 3], ids=["two", "three"])
def table(request):
    """Classes that overlap a little, around points on a circle."""
    x, labels = blobs(rows=30, width=2, classes=request.param, seed=4, spread=0)
    return x + 1.3 * np.column_stack([0.01 * np.cos(2.2 * labels), 100 * np.sin(2.2 * labels)]), labels


def scores(server, model, x):
    return np.array(server.predict(model, samples=np.asarray(x).tolist())["scores"])


def assert_same_scores(left, right):
    assert_allclose(left, right, atol=1e-5 * np.abs(right).max())


def test_the_report_agrees_with_predict(server, method, table):
    x, labels = table
    model = method.train(server, **matrix(x, labels))
    Model.model_validate(model)
    reply = server.predict(model, samples=x.tolist(), probabilities=True, explain=True)
    assert_allclose(reply["scores"], x @ np.transpose(model["weights"]) + model["bias"], atol=1e-9)
    errors = np.sum(reply["labels"] != labels)
    assert model["report"]["errors"] == errors
    # The hinge loss's exact minimum for these three classes makes 10 errors, as LIBSVM's does.
    assert errors == 10 if (method.criterion, len(model["bias"])) == ("svm", 3) else errors < len(x) / 3
    logits = np.array(reply["scores"]) if len(model["bias"]) > 1 else np.array(reply["scores"]) * [0, 1]
    assert logits.argmax(axis=1).tolist() == reply["labels"]
    calibrated = model["probability_scale"] * logits + (model["probability_offsets"] or 0)
    assert_allclose(reply["probabilities"], softmax(calibrated, axis=1), atol=1e-12)
    assert_allclose(np.sum(reply["probabilities"], axis=1), 1)
    assert_allclose(np.sum(reply["contributions"], axis=2) + reply["baseline"], reply["scores"], atol=1e-9)
    assert_allclose(reply["baseline"], np.mean(reply["scores"], axis=0), atol=1e-9)
    assert model["report"]["converged"] or model["warnings"]


def test_the_same_request_gives_the_same_weights(server, method, table):
    first = method.train(server, **matrix(*table))
    assert method.train(server, **matrix(*table))["weights"] == first["weights"]


def test_weights_equal_repeated_rows(server, method, table):
    x, labels = table
    copies = np.resize([1, 3, 0, 2, 1], len(x))
    weighted = method.train(server, **matrix(x, labels), sample_weights=copies.tolist())
    repeated = method.train(server, **matrix(x.repeat(copies, axis=0), labels.repeat(copies)))
    assert_same_scores(scores(server, weighted, x), scores(server, repeated, x))
    assert weighted["report"]["errors"] == repeated["report"]["errors"]
    assert weighted["report"]["samples"] == repeated["report"]["samples"]
    assert weighted["probability_scale"] == pytest.approx(repeated["probability_scale"], rel=1e-4)


def test_balanced_classes_equal_the_weights_that_balance_them(server, named_method):
    x, labels = (part[:22] for part in blobs(rows=30, width=2, seed=4))
    balanced = named_method.train(server, {"class_weight": "balanced"}, **matrix(x, labels))
    weighted = named_method.train(
        server, **matrix(x, labels), sample_weights=(11 / np.bincount(labels))[labels].tolist()
    )
    assert_same_scores(scores(server, balanced, x), scores(server, weighted, x))


def test_renaming_the_classes_changes_no_decision(server, method, table):
    x, labels = table
    names = np.array(["z", "m", "a"])
    numbered = server.predict(method.train(server, **matrix(x, labels)), samples=x.tolist())
    named = server.predict(method.train(server, **matrix(x, names[labels])), samples=x.tolist())
    assert named["labels"] == names[numbered["labels"]].tolist()


def test_the_positive_class_only_sets_the_sign(server, method):
    x, labels = blobs(rows=30, width=2, seed=4)
    last, first = (method.train(server, {"positive_class": label}, **matrix(x, labels)) for label in (1, 0))
    assert_same_scores(scores(server, first, x), -scores(server, last, x))


def test_units_and_offsets_change_no_score(server, method, table):
    x, labels = table
    moved = x * [1e6, 1e-3] + [1.7e9, -50]
    original, rescaled = method.train(server, **matrix(x, labels)), method.train(server, **matrix(moved, labels))
    assert_same_scores(scores(server, rescaled, moved), scores(server, original, x))


def test_block_size_and_threads_change_no_weight(named_method, table):
    x, labels = table
    criterion = CRITERIA[named_method.criterion]
    whole = Problem.of(Block(DenseMatrix(x), labels), Coding(int(labels.max()) + 1))
    split = replace(whole, rows=Rows.of(Block(DenseMatrix(np.asfortranarray(x)), labels), Threads(2), rows_per_block=7))
    with np.errstate(all="ignore"):
        one, many = (criterion.fit(problem, criterion.options(**named_method.options)) for problem in (whole, split))
    assert_allclose(many.coefficients, one.coefficients, rtol=1e-6, atol=1e-9)


def test_constant_and_repeated_columns_do_no_harm(server, named_method):
    x = np.arange(1.0, 7.0)
    model = named_method.train(server, **matrix(np.column_stack([x, np.full(6, 0.7), x]), list("aaabbb")))
    assert model["weights"][0][1] == 0
    assert model["report"]["errors"] == 0


def test_more_features_than_samples(server, method):
    x, labels = blobs(rows=8, width=30, seed=1)
    assert method.train(server, **matrix(x, labels))["report"]["errors"] == 0


@pytest.mark.parametrize("factor", [1e170, 1e-170, 3e307])
def test_extreme_numbers_give_a_right_model_or_a_refusal(server, method, factor):
    body = matrix(np.array([[1], [2], [4], [5]]) * factor, list("aabb"))
    response = server.post(f"/train/{method.criterion}", json=body | {"options": method.options})
    if response.is_success:
        assert server.predict(response.json(), samples=body["samples"])["labels"] == list("aabb")
    else:
        refused(response, 422)


def test_xor_is_reported_truthfully(server, method):
    body = matrix([[0, 0], [1, 1], [0, 1], [1, 0]], list("aabb"))
    model = method.train(server, **body)
    wrong = np.sum(np.array(server.predict(model, samples=body["samples"])["labels"]) != body["labels"])
    assert model["report"]["errors"] == wrong > 0
    assert model["report"]["separable"] is not True


def test_records_and_datasets_give_one_model(server, method):
    records = [record for record in orchard(36) if record["kind"] != "pear"]
    inline = method.train(server, records=records, label="kind")
    stored = method.train(server, dataset=uploaded(server, records), label="kind")
    assert stored["feature_names"] == inline["feature_names"]
    assert_allclose(coefficients(stored), coefficients(inline), rtol=1e-6, atol=1e-8)


def test_cross_validation_covers_every_sample(server, method):
    x, labels = blobs(rows=24, width=2, seed=2, spread=3)
    found = method.train(server, {"cv": 3}, **matrix(x, labels))["cross_validation"]
    assert np.sum(found["confusion_matrix"], axis=1).tolist() == [12, 12]
    assert found["accuracy"] > 0.8


ENCODED = {
    "feature_names": ["up", "down", "bent"],
    "encode": {"up": "increasing", "down": "decreasing", "bent": "curve"},
    "pairs": [["up", "bent"], ["down", "up"]],
}


def test_curves_bend_and_the_whole_score_obeys_a_direction(server, method):
    random = np.random.default_rng(0)
    x = random.uniform(-2, 2, (40, 3))
    # The truth goes against both directions in places.
    labels = (np.sin(2 * x[:, 0]) * x[:, 2] - np.sin(2 * x[:, 1]) + 3 * (x[:, 2] ** 2 - 1.3) > 0).astype(int)
    model = method.train(server, {"time_limit": 2}, **matrix(x, labels), **ENCODED)
    grid = np.stack(np.meshgrid(*[np.linspace(-2.5, 2.5, 11)] * 3, indexing="ij"), axis=-1)
    found = scores(server, model, grid.reshape(-1, 3)).reshape(11, 11, 11)
    rounding = 1e-12 * np.abs(found).max()
    assert np.diff(found, axis=0).min() >= -rounding
    assert np.diff(found, axis=1).max() <= rounding
    assert model["report"]["errors"] == np.sum((scores(server, model, x)[:, 0] > 0) != labels) <= 8


@pytest.mark.parametrize("criterion", ["auto", "logistic", "fisher"])
def test_curves_and_pairs_score_as_their_terms_are_drawn(server, criterion):
    records = orchard(120)
    encodings = {"encode": {"grams": "curve", "seeds": "curve"}, "pairs": [["grams", "colour"], ["seeds", "grams"]]}
    model = server.train(criterion, records=records, label="kind", features=["grams", "colour", "seeds"], **encodings)
    records += [{"grams": 1e4, "colour": "blue", "seeds": None}, {"grams": -5, "colour": None, "seeds": 99}]
    reply = server.predict(model, records=records, explain=True)
    assert_allclose(np.sum(reply["contributions"], axis=2) + reply["baseline"], reply["scores"], atol=1e-9)
    assert {warning["code"] for warning in reply["warnings"]} >= {"far_values", "unseen_category"}
    terms = {item["name"]: item for item in succeeded(server.get(f"/models/{model['id']}/terms"))["items"]}
    added = dict(zip(reply["columns"], np.array(reply["contributions"])[:, 0].T, strict=True))

    *points, missing = terms["grams"]["curves"][0]["points"]
    grams = np.array([record["grams"] for record in records], float)
    curve = np.interp(grams, [point["at"] for point in points], [point["values"][0] for point in points])
    assert_allclose(added["grams"], np.where(np.isnan(grams), missing["values"][0], curve), atol=1e-9)

    grid = terms["grams × colour"]["grid"]
    by_colour = dict(zip(grid["columns"]["labels"], np.array(grid["values"])[:, :, 0].T, strict=True))
    for record, value in zip(records[:-2], added["grams × colour"], strict=False):
        *line, hole = by_colour[record["colour"] or "NA"]
        expected = hole if record["grams"] is None else np.interp(record["grams"], grid["rows"]["at"][:-1], line)
        assert value == pytest.approx(expected, abs=1e-9)

    copy = succeeded(server.post("/models/import", content=server.get(f"/models/{model['id']}/export").content))
    alone = [server.predict(copy, records=[record])["scores"][0] for record in records[-4:]]
    assert_allclose(alone, reply["scores"][-4:], atol=1e-12)


def test_every_model_scores_the_same_after_a_restart_and_an_import(tmp_path):
    x, labels = blobs(rows=24, width=2, classes=3, spread=2)
    with Server(tmp_path) as server:
        models = [method.train(server, **matrix(x, labels)) for method in METHODS]
        before = [server.predict(model, samples=x.tolist(), probabilities=True) for model in models]
        server.restart()
        for model, reply in zip(models, before, strict=True):
            assert succeeded(server.get(f"/models/{model['id']}")) == model
            assert server.predict(model, samples=x.tolist(), probabilities=True) == reply
            copy = succeeded(server.post("/models/import", content=server.get(f"/models/{model['id']}/export").content))
            assert server.predict(copy, samples=x.tolist(), probabilities=True) == reply | {"model": copy["id"]}
