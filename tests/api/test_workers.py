"""Several workers, all started on an empty folder. The tests run in order, and the last ones stop the server."""

import json
import os
import signal
import threading
from contextlib import ExitStack
from functools import partial

import httpx
import psutil
import pytest

from tests.api.running import (
    ENDLESS,
    FLIPPED,
    IN_OWN_GROUP,
    LINE,
    all_gone,
    is_listening,
    metric,
    together,
    with_status,
)
from tests.server import Server, refused, succeeded, wait_until

WORKERS = 2


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    (folder / "system").mkdir()
    flags = ("--workers", WORKERS, "--drain-seconds", 1)
    with Server(folder, *flags, command=IN_OWN_GROUP, env={"TMPDIR": str(folder / "system")}) as server:
        yield server
        assert '"crash"' not in server.log


def events(server, name):
    return [line for line in map(json.loads, server.log.splitlines()) if line["event"] == name]


@pytest.fixture
def workers(fleet):
    """By process id, a client whose one connection leads to that worker."""
    found = {}
    with ExitStack() as stack:

        def meet():
            limits = httpx.Limits(keepalive_expiry=None)
            client = httpx.Client(base_url=fleet.url, timeout=60, trust_env=False, limits=limits)
            asked = client.get("/aliases").headers["x-request-id"]
            (line,) = wait_until(lambda: [line for line in events(fleet, "request") if line["request_id"] == asked])
            if found.setdefault(line["pid"], client) is client:
                stack.callback(client.close)
            else:
                client.close()
            return len(found) == WORKERS

        wait_until(meet)
        yield found


def score(client, name):
    return client.post("/predict", json={"model": name, "samples": [[5]]})


def test_every_worker_obeys_an_acknowledged_move_or_delete(fleet, workers):
    clients = list(workers.values())
    models = [fleet.train(**samples)["id"] for samples in (LINE, FLIPPED)]
    for move in range(10):
        succeeded(clients[move // 2 % WORKERS].put("/aliases/live", json={"model": models[move % 2]}))
        assert [succeeded(score(client, "live"))["model"] for client in clients] == [models[move % 2]] * WORKERS
    assert all(score(client, models[0]).is_success for client in clients)
    assert clients[0].delete(f"/models/{models[0]}").status_code == 204
    for client in clients:
        refused(score(client, models[0]), 404)


def test_concurrent_replacing_updates_lose_nothing_and_scoring_never_fails(fleet, workers):
    fleet.train(**LINE, alias="stream")
    done, each = threading.Barrier(2 * WORKERS), 8
    finished = threading.Event()

    def learn(client):
        try:
            for _ in range(each):
                succeeded(client.post("/models/stream/update", json=LINE | {"replace": True}))
        finally:
            done.wait(120)
            finished.set()

    def keep_scoring():
        seen = set()
        for _ in range(20_000):
            seen.add(succeeded(score(fleet, "stream"))["model"])
            if finished.wait(0.002):
                break
        return seen

    before = metric(fleet, "lindisc_models")
    *_, seen = together(*(partial(learn, client) for client in [*workers.values(), *[fleet] * WORKERS]), keep_scoring)
    assert len(seen) > 1
    assert succeeded(fleet.get("/models/stream"))["class_totals"] == [2 + 2 * each * 2 * WORKERS] * 2
    assert metric(fleet, "lindisc_models") == before


def test_any_worker_reports_the_metrics_of_all_and_stops_anothers_training(fleet, workers):
    first, second = workers.values()
    predictions = partial(metric, name="lindisc_request_duration_seconds_count", operation="predict", status="404")
    before = predictions(first)
    for client in (first, first, first, second, second):
        refused(score(client, "absent"), 404)
    wait_until(lambda: [predictions(first), predictions(second)] == [before + 5] * 2, seconds=10)

    model = succeeded(first.post("/train/mse", json=LINE | {"options": ENDLESS, "background": True}))
    with_status(second, model, "training")
    assert metric(second, "lindisc_jobs", queue="training", state="running") == 1
    assert second.delete(f"/models/{model['id']}").status_code == 204
    wait_until(lambda: metric(second, "lindisc_jobs") == 0, seconds=20)


def test_a_killed_worker_is_replaced_and_its_training_fails(fleet, workers):
    (pid, doomed), (_, other) = workers.items()
    model = succeeded(doomed.post("/train/mse", json=LINE | {"options": ENDLESS, "background": True}))
    with_status(other, model, "training")
    worker = psutil.Process(pid)
    processes = [worker, *worker.children()]
    worker.kill()
    assert with_status(other, model, "failed")["error"]["code"] == "interrupted"
    wait_until(lambda: all_gone(processes) and metric(other, "lindisc_jobs") == 0, seconds=20)
    wait_until(lambda: len(events(fleet, "Application startup complete.")) == WORKERS + 1)


def test_sigterm_to_the_group_leaves_nothing_behind(fleet):
    with_status(fleet, fleet.train(**LINE, options=ENDLESS, background=True), "training")
    processes = fleet.processes()
    os.killpg(fleet.process.pid, signal.SIGTERM)
    wait_until(lambda: not is_listening(fleet))
    assert fleet.process.wait(20) == 0
    wait_until(lambda: all_gone(processes), seconds=5)
    assert [line["code"] for line in events(fleet, "training_failed")] == ["interrupted"]
    assert not [*(fleet.data_dir / "tmp").iterdir(), *(fleet.folder / "system").iterdir()]
