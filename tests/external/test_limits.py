"""Input past each stated limit gets a quick refusal, while no process goes over the memory limit."""

import gzip
import http.client
import re
from contextlib import closing
from pathlib import Path

import orjson
import pytest

from lindisc.settings import MAX_LEVELS, MAX_NAME_LENGTH, MAX_REPLY_NUMBERS, MAX_WEIGHTS, SMALL_BODY, Settings
from lindisc.store.locks import in_turn
from tests.api.running import ENDLESS, LINE, post_then_read
from tests.server import Server, refused, succeeded

DEFAULTS = Settings()
MEMORY = 600 * 10**6
SECONDS = 5
"""Of processor time, which does not depend on what else the machine is doing."""
LONG = "x" * (MAX_NAME_LENGTH + 1)


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("capped"), "--memory-limit", MEMORY, "--max-upload", "64MB") as server:
        server.upload("warm", b"x,y\n1,a\n2,b\n")
        server.train(**LINE, alias="line")
        yield server


def processor_seconds(server):
    return sum(sum(process.cpu_times()[:4]) for process in server.processes())


@pytest.fixture(autouse=True)
def within_the_cap(capped):
    for process in capped.processes():
        Path(f"/proc/{process.pid}/clear_refs").write_text("5")  # Resets the peak.
    before = processor_seconds(capped)
    yield
    assert processor_seconds(capped) - before < SECONDS
    for process in capped.processes():
        peak = re.search(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{process.pid}/status").read_text())
        assert int(peak[1]) * 1024 < MEMORY
    assert capped.predict("line", samples=[[5]])["labels"] == ["b"]


def post(server, path, **body):
    return server.post(path, content=orjson.dumps(body))


@pytest.mark.parametrize(
    ("method", "path", "limit"),
    [
        ("POST", "/train/mse", DEFAULTS.max_body),
        ("POST", "/predict", DEFAULTS.max_body),
        ("PUT", "/datasets/d", 64 * 10**6),
        ("PUT", "/aliases/a", SMALL_BODY),
    ],
)
def test_a_declared_size_is_refused_before_any_of_the_body(capped, method, path, limit):
    with closing(http.client.HTTPConnection("127.0.0.1", capped.port, timeout=60)) as client:
        client.request(method, path, headers={"Content-Length": str(limit + 1)})
        assert client.getresponse().status == 413


def test_a_chunked_body_is_refused_at_the_limit(capped):
    assert post_then_read(capped, "/train/mse", DEFAULTS.max_body // 2**20 + 1, "close", chunked=True).status == 413


def test_a_file_counts_after_decompression(capped):
    bomb = gzip.compress(b"x,y\n") + gzip.compress(b"1,2\n" * 2**22) * 500
    refused(capped.put("/datasets/bomb", content=bomb), 413, "file_too_large")


def test_features(capped):
    width = DEFAULTS.max_features + 1
    refused(post(capped, "/train/mse", samples=[[0] * width, [1] * width], labels=[0, 1]), 413, "too_many_features")
    records = [dict.fromkeys(map(str, range(width)), label) | {"y": label} for label in (0, 1)]
    refused(post(capped, "/train/mse", records=records, label="y"), 413, "too_many_features")
    refused(capped.put("/datasets/wide", content=(b"1," * 10**6 + b"1\n") * 3), 413, "too_many_columns")


def test_features_after_encoding(capped):
    names = [f"c{column}" for column in range(DEFAULTS.max_features // MAX_LEVELS + 1)]
    records = [dict.fromkeys(names, f"v{row % MAX_LEVELS}") | {"y": row % 2} for row in range(5 * MAX_LEVELS)]
    refused(post(capped, "/train/mse", records=records, label="y", categorical=names), 413, "too_many_features")


@pytest.mark.parametrize("count", [DEFAULTS.max_classes + 1, 500_000])
def test_classes(capped, count):
    refused(post(capped, "/train/mse", samples=[[1]] * count, labels=list(range(count))), 422, "too_many_classes")


@pytest.mark.parametrize("count", [MAX_LEVELS + 1, 200_000])
def test_levels(capped, count):
    records = [{"x": f"v{row}", "y": row % 2} for row in range(count)]
    refused(post(capped, "/train/mse", records=records, label="y", categorical=["x"]), 422, "too_many_levels")


@pytest.mark.parametrize(
    "body",
    [
        LINE | {"feature_names": [LONG]},
        LINE | {"labels": ["a", "a", LONG, LONG]},
        {"records": [{LONG: 1, "y": 0}, {LONG: 2, "y": 1}], "label": "y"},
        {"records": [{"x": LONG, "y": 0}, {"x": "b", "y": 1}], "label": "y", "categorical": ["x"]},
    ],
)
def test_names(capped, body):
    assert str(MAX_NAME_LENGTH) in str(refused(post(capped, "/train/mse", **body), 422))


def test_weights(capped):
    classes = DEFAULTS.max_classes
    samples = [[0] * (MAX_WEIGHTS // classes + 1)] * classes
    refused(post(capped, "/train/mse", samples=samples, labels=list(range(classes))), 413, "model_too_large")


def test_the_numbers_in_a_reply(capped):
    model = capped.train(samples=[[row] for row in range(500)], labels=list(range(500)))
    samples = [[1]] * (MAX_REPLY_NUMBERS // 500 + 1)
    refused(post(capped, "/predict", model=model["id"], samples=samples), 413, "reply_too_large")


@pytest.mark.parametrize("item", [b"{}", b"[]", b'"a"', b"1"])
@pytest.mark.parametrize("count", [10**6, 2 * 10**7])
@pytest.mark.parametrize(
    ("path", "frame"),
    [
        ("/train/mse", b'{"samples": [%b]}'),
        ("/train/mse", b'{"records": [%b], "label": "y"}'),
        ("/train/fisher", b'{"options": {"priors": [%b]}}'),
        ("/train/mse", b'{"options": {"initial_weights": [%b]}}'),
        ("/models/import", b'{"model": {"columns": [%b]}}'),
    ],
    ids=["samples", "records", "priors", "initial_weights", "import"],
)
def test_memory_with_a_body_of_many_small_wrong_items(capped, path, frame, count, item):
    response = capped.post(path, content=frame % ((item + b",") * count + item))
    assert response.status_code in (413, 422), response.text


def test_memory_of_a_solver_that_needs_all_rows(capped):
    names = list("abcdefghij")
    records = [dict.fromkeys(names, f"v{row % MAX_LEVELS}") | {"y": row % 2} for row in range(20_000)]
    refused(post(capped, "/train/zero-one", records=records, label="y", categorical=names), 413, "memory_limit")


def test_seconds(tmp_path):
    with Server(tmp_path, "--max-seconds", 0.5) as server:
        refused(server.post("/train/mse", json=LINE | {"options": ENDLESS}), 422)
        model = server.train(**LINE, options=ENDLESS | {"time_limit": None})
        assert model["report"]["stop_reason"] == "time_limit"
        # Work that cannot stop by itself is killed.
        with in_turn(server.data_dir / "updates.lock", model["id"]):
            refused(server.post(f"/models/{model['id']}/update", json=LINE), 422, "time_limit")
        assert succeeded(server.get("/models"))["items"][0]["id"] == model["id"]
