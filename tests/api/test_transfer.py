import copy
import json
import random

import pytest

from tests.api.running import LINE
from tests.api.tables import orchard
from tests.server import refused, succeeded

RECORDS = orchard(30)
KINDS = {
    "mse": ("mse", {"class_weight": "balanced", "cv": 2, "tune": True}),
    "fisher": ("fisher", {"shrinkage": 0.1}),
    "lms": ("mse", {"solver": "lms"}),
    "perceptron": ("perceptron", {}),
}
ODD = [None, True, "", "NA", -1, 0, 5e-324, 1e-170, 1e170, 1.7e308, -1.7e308, 10**30, [], [[]], {}]


@pytest.fixture(scope="module")
def exports(server):
    models = {
        kind: server.train(criterion, records=RECORDS, label="kind", options=options)
        for kind, (criterion, options) in KINDS.items()
    }
    return {kind: succeeded(server.get(f"/models/{model['id']}/export")) for kind, model in models.items()}


def places(value, path=()):
    """The path of every part of a document, with the first and last item of each list."""
    keys = (
        value if isinstance(value, dict) else sorted({0, len(value) - 1}) if value and isinstance(value, list) else ()
    )
    for key in keys:
        yield (*path, key)
        yield from places(value[key], (*path, key))


def changed(document, path, value):
    document = parent = copy.deepcopy(document)
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    return document


def use_tampered(server, document):
    """Import it and, if that is allowed, use the copy in every way. True if it was allowed."""
    response = server.post("/models/import", json=document)
    if not response.is_success:
        assert response.status_code in (413, 422), response.text
        return False
    path, samples = response.headers["location"], {"records": RECORDS[:8], "label": "kind"}
    scoring = {"model": response.json()["id"], "explain": True, "probabilities": True}
    prediction = server.post("/predict", json=samples | scoring)
    uses = [server.post(f"{path}/evaluate", json=samples), server.post(f"{path}/update", json=samples)]
    for use in (prediction, *uses):
        assert use.is_success or use.status_code == 422, (use.url, use.text)
    assert not prediction.is_success or "null" not in prediction.text
    server.delete(path)
    return True


@pytest.mark.parametrize("kind", KINDS)
def test_a_copy_scores_and_learns_bit_for_bit(server, exports, kind):
    original, imported = exports[kind]["model"], succeeded(server.post("/models/import", json=exports[kind]))
    assert imported["id"] != original["id"]
    assert imported | {"id": original["id"], "created_at": original["created_at"]} == original
    samples = orchard(seed=1)
    first, second = (server.predict(each, records=samples, probabilities=True) for each in (original, imported))
    assert first | {"model": None} == second | {"model": None}
    first, second = (server.update(each, records=samples) for each in (original, imported))
    assert (first["weights"], first["probability_scale"]) == (second["weights"], second["probability_scale"])


def test_a_copy_takes_no_alias(server):
    server.train(**LINE, alias="exported")
    document = server.get("/models/exported/export").content
    assert succeeded(server.post("/models/import", content=document))["aliases"] == []


@pytest.mark.parametrize(
    ("pointer", "value"),
    [
        ("/version", 3),
        ("/format", "pickle"),
        ("/model/status", "training"),
        ("/model/criterion", "other"),
        ("/model/options/l2", -1),
        ("/model/classes", ["pear", "apple", "quince"]),
        ("/model/weights", [[1.0]]),
        ("/model/bias", [float("nan")] * 3),
        ("/model/columns/1/shares", [1.0]),
        ("/model/label", "x" * 300),
        ("/model/parent", "<script>"),
        ("/model/report/confusion_matrix", [[1]]),
        ("/model/warnings", [{"code": "", "message": "x" * 2**21}]),
        ("/state/scatter", {"shape": [1], "values": [1.0]}),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_import_is_validated_like_any_input(server, exports, pointer, value):
    path = [int(key) if key.isdigit() else key for key in pointer.split("/")[1:]]
    problem = refused(server.post("/models/import", content=json.dumps(changed(exports["mse"], path, value))), 422)
    named = problem["errors"][0]["pointer"]
    assert named and (pointer.startswith(named) or named.startswith(pointer))


@pytest.mark.parametrize("kind", KINDS)
def test_a_tampered_export_never_causes_a_500(server, exports, kind):
    document, chance = exports[kind], random.Random(0)
    numbers = [path for path in places(document) if "values" in path[:-1] or "probability_scale" in path]
    cases = [(chance.choice(numbers), chance.choice(ODD[4:11])) for _ in range(12)]
    cases += [(path, chance.choice(ODD)) for path in chance.sample(list(places(document)), 20)]
    assert sum(use_tampered(server, changed(document, path, value)) for path, value in cases) >= 5
