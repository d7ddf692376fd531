"""The Open Inference Protocol over plain HTTP, against `/predict`. Triton's own client is in tests/external."""

import json
import struct

import numpy as np
import pytest
from sklearn.datasets import load_iris

from tests.server import Server, succeeded

X, Y = load_iris(return_X_y=True)
JSON_LENGTH = "Inference-Header-Content-Length"
NUMERIC_TYPES = {
    "BOOL": "?",
    **{f"{name}{8 * size}": f"<{kind}{size}" for name, kind in (("UINT", "u"), ("INT", "i")) for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": f"<f{size}" for size in (2, 4, 8)},
}
FRUIT = [
    {"grams": 120, "skin": "smooth", "grade": 0.1, "fruit": "äpple"},
    {"grams": 135, "skin": "smooth", "grade": 0.2, "fruit": "äpple"},
    {"grams": 150, "skin": "rough", "grade": 0.1, "fruit": "orange"},
    {"grams": 170, "skin": "rough", "grade": 0.1, "fruit": "orange"},
    {"grams": 140, "skin": "rough", "grade": 0.2, "fruit": "äpple"},
]


@pytest.fixture(scope="module")
def iris(server):
    return server.train(samples=X.tolist(), labels=Y.tolist())["id"]


@pytest.fixture(scope="module")
def fruit(server):
    return server.train(records=FRUIT, label="fruit", categorical=["grade"])["id"]


def tensor(data, name="x", datatype="FP64", shape=None):
    return {"name": name, "datatype": datatype, "shape": shape or list(np.shape(data)), "data": data}


def packed(raw, shape, name="x", datatype="FP64"):
    return {"name": name, "datatype": datatype, "shape": list(shape), "parameters": {"binary_data_size": len(raw)}}, raw


def strings(texts):
    return b"".join(struct.pack("<I", len(text.encode())) + text.encode() for text in texts)


def post(server, model, *inputs, tail=b"", **fields):
    pairs = [item if isinstance(item, tuple) else (item, b"") for item in inputs]
    text = json.dumps({"inputs": [head for head, _ in pairs], **fields}).encode()
    raw = b"".join(part for _, part in pairs) + tail
    headers = {JSON_LENGTH: str(len(text))} if raw else {}
    return server.post(f"/v2/models/{model}/infer", content=text + raw, headers=headers)


def outputs(response):
    """Each output as nested lists, from JSON or from the bytes after it."""
    assert response.status_code == 200, response.text
    end = int(response.headers.get(JSON_LENGTH, len(response.content)))
    found = {}
    for item in json.loads(response.content[:end])["outputs"]:
        data = item.get("data")
        if data is None:
            start, end = end, end + item["parameters"]["binary_data_size"]
            data = np.frombuffer(response.content[start:end], NUMERIC_TYPES[item["datatype"]])
        found[item["name"]] = np.reshape(data, item["shape"]).tolist()
    assert end == len(response.content)
    return found


def expected(server, model, **samples):
    prediction = server.predict(model, probabilities=True, **samples)
    return {name: prediction[name] for name in ("labels", "scores", "probabilities")}


def error(response, status=400):
    assert (response.status_code, response.headers["content-type"]) == (status, "application/json"), response.text
    assert list(response.json()) == ["error"]
    return response.json()["error"]


def test_health_and_metadata(server, iris, fruit):
    assert succeeded(server.get("/v2/health/live"))["live"] is True
    assert succeeded(server.get("/v2/health/ready"))["ready"] is True
    assert succeeded(server.get("/v2"))["extensions"] == ["binary_tensor_data"]
    assert succeeded(server.get(f"/v2/models/{iris}/ready")) == {"name": iris, "ready": True}
    assert succeeded(server.get(f"/v2/models/{iris}")) == {
        "name": iris,
        "versions": [iris],
        "platform": "lindisc",
        "inputs": [{"name": "samples", "datatype": "FP64", "shape": [-1, 4]}],
        "outputs": [
            {"name": "labels", "datatype": "INT64", "shape": [-1]},
            {"name": "scores", "datatype": "FP64", "shape": [-1, 3]},
            {"name": "probabilities", "datatype": "FP64", "shape": [-1, 3]},
        ],
    }
    inputs = succeeded(server.get(f"/v2/models/{fruit}"))["inputs"]
    assert {item["name"]: item["datatype"] for item in inputs} == {"grams": "FP64", "skin": "BYTES", "grade": "BYTES"}


def test_flat_nested_and_binary_tensors_score_as_predict_does(server, iris):
    right = expected(server, iris, samples=X.tolist())
    for given in (tensor(X.tolist()), tensor(X.ravel().tolist(), shape=[150, 4]), packed(X.tobytes(), X.shape)):
        assert outputs(post(server, iris, given)) == right
        assert outputs(post(server, iris, given, parameters={"binary_data_output": True})) == right


@pytest.mark.parametrize("datatype", [*NUMERIC_TYPES, "BF16"])
def test_every_numeric_type(server, iris, datatype):
    dtype = np.dtype(NUMERIC_TYPES.get(datatype, "<f4"))
    values = np.array([[5, 0, 1, 100], [1, 2, 0, -3 if dtype.kind in "if" else 3]]).astype(dtype)
    raw = values.view("<u2")[:, 1::2].tobytes() if datatype == "BF16" else values.tobytes()
    right = expected(server, iris, samples=values.astype(float).tolist())
    assert outputs(post(server, iris, tensor(values.tolist(), datatype=datatype))) == right
    assert outputs(post(server, iris, packed(raw, values.shape, datatype=datatype))) == right


def test_named_columns_in_any_order_with_gaps(server, fruit):
    records = [{"grams": 160, "skin": "rough", "grade": 0.1}, {"grams": None, "skin": "fuzzy", "grade": 0.2}]
    right = expected(server, fruit, records=records)
    as_json = [
        tensor(["rough", "fuzzy"], "skin", "BYTES"),
        tensor([[160], [None]], "grams"),
        tensor(["0.1", "0.2"], "grade", "BYTES"),
        tensor([1, 2], "unused", "INT8"),
    ]
    as_bytes = [
        packed(np.array([0.1, 0.2], "<f4").tobytes(), [2], "grade", "FP32"),
        tensor(["160", ""], "grams", "BYTES"),
        packed(strings(["rough", "fuzzy"]), [2, 1], "skin", "BYTES"),
    ]
    for inputs in (as_json, as_bytes):
        response = post(server, fruit, *inputs)
        assert outputs(response) == right
        notes = response.json()["parameters"]
        assert [item["code"] for item in json.loads(notes["warnings"])] == ["missing_values", "unseen_category"]
        assert json.loads(notes["classes"]) == ["orange", "äpple"]

    response = post(server, fruit, *as_json, outputs=[{"name": "labels", "parameters": {"binary_data": True}}])
    assert response.content[int(response.headers[JSON_LENGTH]) :] == strings(right["labels"])


def test_a_numeric_model_takes_named_columns_too(server, iris):
    columns = [tensor(X[:, index].tolist(), f"column_{index + 1}") for index in (3, 1, 0, 2)]
    found, right = outputs(post(server, iris, *columns)), expected(server, iris, samples=X.tolist())
    assert found["labels"] == right["labels"]
    np.testing.assert_allclose(found["scores"], right["scores"], atol=1e-12)


def test_outputs_come_as_asked(server):
    model = server.train(samples=[[0], [1]], labels=[False, True])["id"]
    asked = [{"name": "scores", "parameters": {"binary_data": False}}, {"name": "labels"}]
    response = post(server, model, tensor([[-1], [2]]), id="7", outputs=asked, parameters={"binary_data_output": True})
    head = json.loads(response.content[: int(response.headers[JSON_LENGTH])])
    assert (head["id"], head["model_name"], head["model_version"]) == ("7", model, model)
    assert [(item["name"], "data" in item) for item in head["outputs"]] == [("scores", True), ("labels", False)]
    assert (head["outputs"][1]["datatype"], outputs(response)["labels"]) == ("BOOL", [False, True])


def test_a_version_is_a_model_that_the_alias_has_or_had(server, iris):
    old, new = (server.train(samples=[[0], [1]], labels=pair, alias="v2-moved")["id"] for pair in ([0, 1], [1, 0]))
    assert succeeded(server.get("/v2/models/v2-moved"))["versions"] == [new, old]
    for path, label in (("v2-moved", 0), (f"v2-moved/versions/{new}", 0), (f"v2-moved/versions/{old}", 1)):
        assert outputs(post(server, path, tensor([[1]])))["labels"] == [label]
    assert "no version" in error(post(server, f"v2-moved/versions/{iris}", tensor([[1]])), 404)
    assert "no version" in error(server.get(f"/v2/models/{new}/versions/{old}/ready"), 404)
    assert "no model" in error(server.get("/v2/models/absent/ready"), 404)
    assert "Not Found" in error(server.get("/v2/absent"), 404)


def test_heavy_requests_score_the_same(server, iris):
    right = expected(server, iris, samples=X.round().tolist())["labels"]
    for copies, datatype in ((300, "FP64"), (500, "INT8")):  # Too many bytes, and too many rows.
        many = np.tile(X.round(), (copies, 1)).astype(NUMERIC_TYPES[datatype])
        given = packed(many.tobytes(), many.shape, datatype=datatype)
        found = outputs(post(server, iris, given, parameters={"binary_data_output": True}))
        assert found["labels"] == right * copies


ROW = np.ones(4).tobytes()
BAD_INPUTS = {
    "has 3 elements": [tensor([1, 2, 3], shape=[1, 4])],
    "has 4 elements, and its shape is [4000000000, 4]": [packed(ROW, [4 * 10**9, 4])],
    "list of 4 elements": [tensor([[1, 2, 3], [4, 5, 6, 7, 8]], shape=[2, 4])],
    "type FP64": [tensor([[1, 2, 3, "4"]])],
    "type FP32": [tensor([1, 2, [3, 4]], datatype="FP32", shape=[1, 4])],
    "type INT32": [tensor([[1, 2, 3, 4.5]], datatype="INT32")],
    "type UINT8": [tensor([[1, 2, 3, 256]], datatype="UINT8")],
    "type BOOL": [tensor([[1, 0, 0, 1]], datatype="BOOL")],
    "/inputs/0/datatype": [tensor([[1, 2, 3, 4]], datatype="FP128")],
    "/inputs/0/shape/0": [tensor([], shape=[0, 4])],
    "/inputs/0/data": [tensor("1234", shape=[1, 4])],
    "/inputs/0:": [7],
    "/inputs:": [],
    "the model has 4 features": [tensor([[1, 2, 3]])],
    "Row 1, column 3 is not a finite": [packed(np.array([1, 2, np.nan, 4]).tobytes(), [1, 4])],
    "overflows": [tensor([[1.7e308, -1.7e308, 1.7e308, -1.7e308]])],
    "no column 'column_2'": [tensor([1], "column_1")],
    "more than once": [tensor([1], "column_1"), tensor([1], "column_1")],
    "shape [1] or [1, 1]": [tensor([1], "column_1"), tensor([1, 2], "column_2")],
    "column 'column_1': Expected a finite": [
        packed(np.array([np.inf]).tobytes(), [1], f"column_{number}") for number in (1, 2, 3, 4)
    ],
    "not 'one'": [tensor(["one"], f"column_{number}", "BYTES") for number in (1, 2, 3, 4)],
    "either data or": [tensor(None, shape=[1, 4])],
    "ends before": [(packed(ROW, [1, 4])[0], ROW[:8])],
    "belong to no input": [(packed(ROW, [1, 4])[0], ROW + b"x")],
    "no whole number": [packed(ROW[:-1], [1, 4])],
    "a length in 4 bytes": [packed(b"\xff\xff\xff\xffa", [1], datatype="BYTES")],
    "UTF-8": [packed(b"\x01\0\0\0\xff", [1], datatype="BYTES")],
}


@pytest.mark.parametrize("text", BAD_INPUTS)
def test_bad_inputs_are_named(server, iris, text):
    assert text in error(post(server, iris, *BAD_INPUTS[text]))


def test_bad_bodies_and_outputs(server, iris):
    path, row = f"/v2/models/{iris}/infer", tensor([[1, 2, 3, 4]])
    for body in (
        b"",
        b"{",
        b"[]",
        b"7",
        b"null",
        b"\xff",
        b'{"inputs": {}}',
        b"[" * 2000,
        b'{"id": 1%b}' % (b"0" * 30),
    ):
        error(server.post(path, content=body))
    for length in ("x", "-1", "3", "9" * 5000):
        assert JSON_LENGTH in error(server.post(path, content=b"{}", headers={JSON_LENGTH: length}))
    assert "'labels'" in error(post(server, iris, row, outputs=[{"name": "predict"}]))
    top = [{"name": "scores", "parameters": {"classification": 2}}]
    assert "classification" in error(post(server, iris, row, outputs=top))


def test_only_the_server_health_and_metadata_need_no_key(server, iris, tmp_path):
    key, row = "s" * 16, tensor(X[:1].tolist())
    with Server(tmp_path, "--api-key", "a" * 16, "--scoring-key", key, data_dir=server.data_dir) as keyed:
        assert all(keyed.get(path).is_success for path in ("/v2", "/v2/health/live", "/v2/health/ready"))
        shown = [f"/v2/models/{iris}", f"/v2/models/{iris}/ready"]
        for response in (post(keyed, iris, row), *map(keyed.get, shown)):
            assert "key" in error(response, 401)
        keyed.headers["Authorization"] = f"Bearer {key}"
        assert outputs(post(keyed, iris, row))["labels"] == [0]
        assert all(keyed.get(path).is_success for path in shown)
