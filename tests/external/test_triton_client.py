"""Triton's HTTP client, on its default settings, and the examples in docs/inference-protocol.md."""

import json
import sys

import numpy as np
import pytest
import tritonclient.http as triton
from sklearn.datasets import load_wine
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.documents import aimed_at, code_blocks
from tests.external.commands import run

X, Y = load_wine(return_X_y=True)


@pytest.fixture
def client(server):
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as connected:
        yield connected


def tensor(name, values, **settings):
    given = triton.InferInput(name, list(values.shape), np_to_triton_dtype(values.dtype))
    return given.set_data_from_numpy(values, **settings)


def test_health_and_metadata(server, client):
    model = server.train(samples=X.tolist(), labels=Y.tolist(), alias="wine")["id"]
    assert client.is_server_live() and client.is_server_ready()
    assert client.is_model_ready("wine") and client.is_model_ready("wine", model)
    assert not client.is_model_ready("absent") and not client.is_model_ready("wine", "1")
    assert client.get_server_metadata()["name"] == "lindisc"
    assert client.get_model_metadata("wine", model)["inputs"][0]["shape"] == [-1, 13]


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("labels", [Y, Y == 1], ids=["integers", "booleans"])
def test_a_matrix_scores_as_predict_does(server, client, labels, binary):
    model = server.train(samples=X.tolist(), labels=labels.tolist())["id"]
    names = ("labels", "scores", "probabilities")
    outputs = None if binary else [triton.InferRequestedOutput(name, binary_data=False) for name in names]
    for values in (X, X.astype(np.float32), X.astype(np.int32)):
        result = client.infer(model, [tensor("x", values, binary_data=binary)], outputs=outputs, request_id="7")
        right = server.predict(model, samples=values.tolist(), probabilities=True)
        assert {name: result.as_numpy(name).tolist() for name in names} == {name: right[name] for name in names}
        assert (result.as_numpy("labels").dtype, result.get_response()["id"]) == (labels.dtype, "7")


@pytest.mark.parametrize("binary", [True, False])
def test_columns_with_categories(server, client, binary):
    rows = [(1, "süß", "thé"), (2, "süß", "thé"), (2, "herb", "café"), (4, "herb", "café")]
    records = [dict(zip(("cups", "taste", "drink"), row, strict=True)) for row in rows]
    model = server.train(records=records, label="drink")["id"]
    inputs = [
        tensor("taste", np.array(["herb", "süß"], dtype=object)),
        tensor("cups", np.array([3, np.nan]), binary_data=binary),
    ]
    assert [label.decode() for label in client.infer(model, inputs).as_numpy("labels")] == ["café", "thé"]
    with pytest.raises(InferenceServerException, match=r"400.*no column 'cups'"):
        client.infer(model, inputs[:1])


def test_the_examples_in_the_docs(server):
    server.train(samples=[[1, 2], [2, 0], [3, 1], [2, 3]], labels=["w1", "w1", "w2", "w2"], alias="example")
    (_, program), (_, command) = code_blocks("inference-protocol.md")
    assert run(sys.executable, "-c", aimed_at(server, program)) == "[b'w1' b'w2']\n"
    assert json.loads(run("bash", "-ec", aimed_at(server, command)))["outputs"][0]["data"] == ["w1", "w2"]
