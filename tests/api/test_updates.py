import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from tests.api.running import LINE
from tests.api.tables import blobs, coefficients, matrix, orchard, uploaded, warning
from tests.server import refused, succeeded

EXACT = [
    ("mse", {}),
    ("mse", {"l2": 3.0}),
    ("mse", {"l2": 3.0, "standardize": False}),
    ("mse", {"l2": 3.0, "class_weight": "balanced", "cv": 3}),
    ("mse", {"tune": True, "class_weight": "balanced"}),
    ("fisher", {}),
    ("fisher", {"shrinkage": 0.3, "class_weight": "balanced", "cv": 3}),
    ("fisher", {"tune": True}),
]


def assert_same_weights(model, expected):
    assert_allclose(coefficients(model), coefficients(expected), rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(("criterion", "options"), EXACT)
def test_updates_equal_a_refit(server, criterion, options, classes):
    x, labels = blobs(90, classes=classes)
    weights = np.random.default_rng(1).uniform(0.5, 3, 90)

    def part(rows):
        return matrix(x[rows], labels[rows]) | {"sample_weights": weights[rows].tolist()}

    # The later parts lack classes and shift the balance; one is a single row.
    first, rest = np.arange(0, 90, 3), np.setdiff1d(np.arange(80), np.arange(0, 90, 3))
    model = parent = server.train(criterion, **part(first), options=options)
    for rows in np.split(rest, [1, 12]):
        model, before = server.update(model, **part(rows)), model
        assert model["parent"] == before["id"]
    refit = server.train(criterion, **part(np.union1d(first, rest)), options=parent["options"] | {"cv": None})
    assert_same_weights(model, refit)
    assert_allclose(model["class_totals"], refit["class_totals"])
    assert (model["cross_validation"], model["tuning"]) == (None, None)
    assert succeeded(server.get(f"/models/{parent['id']}")) == parent


def test_a_stream_from_two_far_rows_equals_scikit_learn(server):
    random = np.random.default_rng(2)
    x, labels = random.standard_normal((14, 4)) + 1e8, np.arange(14) % 2
    model = server.train(**matrix(x[:2], labels[:2]))
    for row in range(2, 14):
        model = server.update(model, **matrix(x[row : row + 1], labels[row : row + 1]))
    assert_allclose(model["weights"][0], Ridge(alpha=1e-12).fit(x - 1e8, 2 * labels - 1).coef_, rtol=1e-6)


@pytest.mark.parametrize("criterion", ["mse", "fisher"])
def test_categories_in_any_form_equal_a_refit(server, criterion):
    records = [record for record in orchard(120) if record["grams"] is not None]
    options = {"class_weight": "balanced"}
    parent = server.train(criterion, records=records[:50], label="kind", options=options)
    model = server.update(server.update(parent, records=records[50:70]), dataset=uploaded(server, records[70:]))
    assert_same_weights(model, server.train(criterion, records=records, label="kind", options=options))


def test_the_parents_columns_levels_and_fill_values_are_kept(server):
    parent = server.train(records=orchard(), label="kind")
    new = {"grams": None, "colour": "blue", "seeds": 3, "organic": True, "extra": 1, "kind": "pear"}
    model = server.update(parent, records=[new])
    assert (model["columns"], model["feature_names"]) == (parent["columns"], parent["feature_names"])
    assert "colour" in warning(model, "unseen_category")
    mean = next(column["mean"] for column in parent["columns"] if column["name"] == "grams")
    assert_same_weights(model, server.update(parent, records=[new | {"grams": mean}]))
    problem = refused(server.post(f"/models/{parent['id']}/update", json={"records": [new | {"kind": "fig"}]}), 422)
    assert "fig" in problem["detail"]


@pytest.mark.parametrize(("criterion", "options"), [("mse", {"solver": "gradient"}), ("logistic", {})])
def test_others_refuse_and_say_why(server, criterion, options):
    model = server.train(criterion, **LINE, options=options)
    problem = refused(server.post(f"/models/{model['id']}/update", json=LINE), 422, "not_updatable")
    assert "depend on every sample" in problem["detail"]


@pytest.mark.parametrize("criterion", ["mse", "fisher"])
@pytest.mark.parametrize("wild", [1e160, -1.7e308])
def test_a_wild_sample_does_not_end_a_stream(server, criterion, wild):
    server.train(criterion, **matrix(*blobs(classes=3)), alias="wild")
    refused(server.post("/models/wild/update", json={"samples": [[wild] * 3], "labels": [0], "replace": True}), 422)
    assert server.update("wild", samples=[[0, 10, 20]], labels=[0])["class_totals"] == [21, 20, 20]


def test_only_an_update_through_the_alias_moves_it(server):
    parent = server.train(**LINE, alias="updated")
    assert server.update(parent, **LINE)["aliases"] == []
    model = server.update("updated", **LINE)
    assert (model["parent"], model["aliases"]) == (parent["id"], ["updated"])
    assert succeeded(server.post("/aliases/updated/rollback"))["model"] == parent["id"]


def test_replace_drops_the_parent_or_changes_nothing(server):
    parent = server.train(**LINE, alias="replaced")
    succeeded(server.put("/aliases/replaced-too", json={"model": "replaced"}))
    before = succeeded(server.get("/models"))
    refused(server.post("/models/replaced/update", json=LINE | {"replace": True}), 409, "model_in_use")
    assert succeeded(server.get("/models")) == before
    server.delete("/aliases/replaced-too")
    assert server.update("replaced", **LINE, replace=True)["class_totals"] == [4, 4]
    refused(server.get(f"/models/{parent['id']}"), 404)


def test_a_stream_of_replacing_updates_does_not_fill_the_disk(server):
    def stored():
        return sum(path.stat().st_size for path in server.data_dir.glob("lindisc.db*"))

    x, labels = blobs(400, 200)
    server.train(**matrix(x, labels), alias="stream")
    before = stored()
    for row in range(40):  # Each model has 160 KB of moments.
        server.update("stream", **matrix(x[row : row + 1], labels[row : row + 1]), replace=True)
    assert stored() - before < 2_000_000
