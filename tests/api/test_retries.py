"""A request that makes a model is answered truthfully, and carried out once for each key."""

import sys
from functools import partial

import pytest

from tests.api.running import ENDLESS, LINE, metric, slots_taken, together, with_status
from tests.server import Server, refused, succeeded

# Python imports this in every process that the server starts.
HOOKS = """
import os, sys
if "lindisc.jobs" in sys.orig_argv:
    from lindisc.jobs import process
    from lindisc.schemas import decoding
    outcome, decode = process._outcome, decoding.decode_samples

    def dying_before_the_answer(*arguments):
        answer = outcome(*arguments)
        return os.kill(os.getpid(), 9) if os.path.exists(os.environ["FOLDER"] + "/die") else answer

    def counted(kind, body, memory):
        with open(os.environ["FOLDER"] + "/decodings", "a") as file:
            file.write("" if isinstance(body, bytes) else ".")  # Only a large body is a file.
        return decode(kind, body, memory)

    process._outcome, decoding.decode_samples = dying_before_the_answer, counted
"""
LARGE = {"samples": [[1.000000001], [2], [4], [5]] * 50_000, "labels": LINE["labels"] * 50_000}


@pytest.fixture(scope="module")
def hooked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hooked")
    (folder / "sitecustomize.py").write_text(HOOKS)
    env = {"PYTHONPATH": ":".join([str(folder), *sys.path]), "FOLDER": str(folder)}
    with Server(folder, "--workers", 2, "--training-slots", 1, env=env) as server:
        server.headers["Connection"] = "close"  # So that either worker may get each request.
        yield server
        assert '"crash"' not in server.log


def sent(server, key, path, body):
    return server.post(path, json=body, headers={"Idempotency-Key": key})


def test_a_job_that_dies_after_its_commit_is_answered_with_its_model(hooked):
    parent = hooked.train(**LINE, alias="fragile")
    (hooked.folder / "die").touch()
    try:
        updated = hooked.update("fragile", **LINE)
        refused(hooked.post("/models/fragile/evaluate", json=LINE), 503, "job_lost")
    finally:
        (hooked.folder / "die").unlink()
    assert (updated["parent"], updated["class_totals"]) == (parent["id"], [4, 4])
    assert succeeded(hooked.get("/models/fragile")) == updated


def test_twins_count_once_across_workers_and_restarts(hooked):
    hooked.train(**LINE, alias="stream")
    update = partial(sent, hooked, "batch 1", "/models/stream/update", LINE | {"replace": True})
    first, *others = map(succeeded, together(*[update] * 4))
    assert [each["id"] for each in others] == [first["id"]] * 3
    hooked.update("stream", **LINE, replace=True)
    hooked.restart()
    again = update()
    assert (again.status_code, again.json(), again.headers["location"]) == (201, first, f"/models/{first['id']}")
    assert succeeded(hooked.get("/models/stream"))["class_totals"] == [6, 6]


def test_whatever_makes_a_model_honours_a_key(server):
    model = server.train(**LINE)["id"]
    requests = [
        ("/train/mse", LINE),
        ("/train/mse", LARGE),
        ("/train/fisher", LINE | {"background": True}),
        (f"/models/{model}/update", LINE),
        (f"/models/{model}/decision", {"threshold": 0.2}),
        ("/models/import", succeeded(server.get(f"/models/{model}/export"))),
    ]
    before = metric(server, "lindisc_models")
    for number, (path, body) in enumerate(requests):
        first, again = (sent(server, f"key {number}", path, body) for _ in range(2))
        assert (first.status_code, succeeded(first)["id"]) == (again.status_code, succeeded(again)["id"])
        refused(sent(server, f"key {number}", "/train/logistic", LINE), 422, "idempotency_key_reused")
    refused(sent(server, "key 1", "/train/mse", LINE), 422, "idempotency_key_reused")
    refused(sent(server, "k" * 256, "/train/mse", LINE), 400, "invalid_idempotency_key")
    assert metric(server, "lindisc_models") == before + len(requests)


def test_a_request_that_made_nothing_does_not_use_up_its_key(server):
    refused(sent(server, "unused", "/train/mse", {"samples": [[1]]}), 422)
    diverging = LINE | {"options": {"solver": "gradient", "step": 100}, "background": True}
    with_status(server, succeeded(sent(server, "unused", "/train/mse", diverging)), "failed")
    endless = succeeded(sent(server, "unused", "/train/mse", LINE | {"options": ENDLESS, "background": True}))
    server.delete(f"/models/{endless['id']}")
    assert succeeded(sent(server, "unused", "/train/mse", LINE))["status"] == "ready"


def test_a_background_training_decodes_its_samples_once(hooked, monkeypatch):
    monkeypatch.delitem(hooked.headers, "Connection")
    decodings = hooked.folder / "decodings"
    decodings.write_text("")
    direct = with_status(hooked, hooked.train(**LARGE, background=True), "ready")
    assert decodings.read_text() == "."
    with slots_taken(hooked, 1):
        decodings.write_text("")
        waiting = hooked.train(**LARGE, background=True)
        assert succeeded(hooked.get(f"/models/{waiting['id']}"))["status"] == "queued"
    assert with_status(hooked, waiting, "ready")["weights"] == direct["weights"]
    assert decodings.read_text() == "."
