import pytest

from tests.api.running import FLIPPED, LINE
from tests.server import refused, succeeded


@pytest.fixture
def name(request):
    return request.node.name[:100]


def point(server, name, model):
    return succeeded(server.put(f"/aliases/{name}", json={"model": model["id"]}))


def history(alias):
    return [move["model"] for move in alias["history"]]


def test_an_alias_stands_wherever_a_model_is_read(server, name):
    model = server.train(**LINE, alias=name)
    assert model["aliases"] == [name]
    assert succeeded(server.get(f"/models/{name}")) == model
    assert server.predict(name, samples=[[5]])["model"] == model["id"]
    assert server.evaluate(name, **LINE)["accuracy"] == 1
    assert succeeded(server.get(f"/models/{name}/export"))["model"]["id"] == model["id"]
    assert name in [alias["name"] for alias in succeeded(server.get("/aliases"))["items"]]


def test_rollback_walks_back_through_the_history(server, name):
    first, second, third = (server.train(**samples, alias=name) for samples in (LINE, FLIPPED, LINE))
    assert history(point(server, name, third)) == [second["id"], first["id"]]
    for expected, label in ((second, "a"), (first, "b")):
        assert succeeded(server.post(f"/aliases/{name}/rollback"))["model"] == expected["id"]
        assert server.predict(name, samples=[[5]])["labels"] == [label]
    refused(server.post(f"/aliases/{name}/rollback"), 409, "no_history")


def test_a_deleted_model_leaves_the_history(server, name):
    first, second, third = (server.train(**LINE, alias=name) for _ in range(3))
    point(server, name, second)
    assert server.delete(f"/models/{third['id']}").status_code == 204
    assert history(succeeded(server.get(f"/aliases/{name}"))) == [first["id"]]
    assert succeeded(server.post(f"/aliases/{name}/rollback"))["model"] == first["id"]


def test_the_history_is_bounded(server, name):
    models = [server.train(**LINE) for _ in range(2)]
    for move in range(103):
        alias = point(server, name, models[move % 2])
    assert len(alias["history"]) == 100


def test_a_model_that_an_alias_points_to_cannot_be_deleted(server, name):
    model = server.train(**LINE, alias=name)
    assert name[:50] in refused(server.delete(f"/models/{model['id']}"), 409, "model_in_use")["detail"]
    refused(server.delete(f"/models/{name}"), 409, "is_alias")
    server.predict(name, samples=[[1]])
    assert server.delete(f"/aliases/{name}").status_code == 204
    refused(server.post("/predict", json={"model": name, "samples": [[1]]}), 404)
    server.predict(model, samples=[[1]])
    assert server.delete(f"/models/{model['id']}").status_code == 204
    refused(server.post("/predict", json={"model": model["id"], "samples": [[1]]}), 404)


def test_what_cannot_be_an_alias_or_its_target(server, name):
    model = server.train(**LINE)
    refused(server.put(f"/aliases/{model['id']}", json={"model": model["id"]}), 422, "invalid_alias")
    refused(server.put("/aliases/a b", json={"model": model["id"]}), 422)
    refused(server.put(f"/aliases/{name}", json={"model": "absent"}), 404, "model_not_found")
    for request in (server.get, server.delete):
        refused(request(f"/aliases/{name}"), 404, "alias_not_found")
    refused(server.post(f"/aliases/{name}/rollback"), 404, "alias_not_found")


def test_a_move_that_expects_another_model_changes_nothing(server, name):
    first, second = (server.train(**samples)["id"] for samples in (LINE, FLIPPED))
    path = f"/aliases/{name}"
    refused(server.put(path, json={"model": first, "expected": first}), 409, "alias_moved")
    succeeded(server.put(path, json={"model": first, "expected": None}))
    assert first in refused(server.put(path, json={"model": second, "expected": second}), 409)["detail"]
    succeeded(server.put(path, json={"model": second, "expected": first}))
    refused(server.post(f"{path}/rollback", json={"expected": first}), 409, "alias_moved")
    assert succeeded(server.get(path))["model"] == second
    assert succeeded(server.post(f"{path}/rollback", json={"expected": second}))["model"] == first


def test_a_move_says_which_columns_and_classes_differ(server, name):
    def warned(reply):
        return {each["code"]: each["message"] for each in reply["warnings"] if each["code"].endswith("_changed")}

    plane = {"samples": [[1, 2], [2, 0], [3, 1], [2, 3]], "labels": [0, 0, 1, 1], "feature_names": ["age", "debt"]}
    first = server.train(**plane, alias=name)
    assert not warned(first) and not warned(server.train(**plane, alias=name))
    other = server.train(**plane | {"feature_names": ["age", "income"], "labels": [False, False, True, True]})
    found = warned(point(server, name, other))
    assert found["columns_changed"].endswith("Now needed: 'income'. No longer read: 'debt'.")
    assert found["classes_changed"].endswith("New: False, True. Gone: 0, 1.")
    assert "Now needed: 'debt'" in warned(succeeded(server.post(f"/aliases/{name}/rollback")))["columns_changed"]
    assert not succeeded(server.get(f"/aliases/{name}"))["warnings"]
    turned = plane | {"feature_names": ["debt", "age"], "options": {"positive_class": 0}}
    found = warned(server.train(**turned, alias=name))
    assert "order" in found["columns_changed"] and "positive class is now 0" in found["classes_changed"]
