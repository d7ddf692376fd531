"""Clients that stall, crowd the server or hang up."""

import json
import resource
import sys
import time
from contextlib import ExitStack, suppress

import psutil
import pytest

from tests.api.running import (
    ENDLESS,
    FLIPPED,
    LINE,
    connected,
    head,
    job_processes,
    jobs,
    metric,
    posted,
    reply_on,
    slots_taken,
)
from tests.server import Server, refused, succeeded, wait_until

WITH_1024_DESCRIPTORS = ("sh", "-c", 'ulimit -n 1024 && exec "$@"', "sh", sys.executable, "-m", "lindisc")


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    flags = ("--client-seconds", 1, "--training-slots", 1)
    with Server(tmp_path_factory.mktemp("strict"), *flags, command=WITH_1024_DESCRIPTORS) as server:
        server.train(**LINE, alias="line")
        yield server
        assert '"level":"error"' not in server.log, server.log


def is_held(server, connection):
    held = psutil.Process(server.process.pid).net_connections()
    return connection.getsockname() in [tuple(each.raddr) for each in held]


def test_every_kind_of_stall_ends_and_slow_work_does_not(strict):
    many = {"model": "line", "samples": [[1.23456789]] * 200_000, "probabilities": True}
    stalls = [
        (b"POST /predict HTTP/1.1\r\nHost: loc", "head_stalled"),
        (head("POST", "/predict", "Content-Length: 100") + b"{", "body_stalled"),
        (head("POST", "/predict", "Transfer-Encoding: chunked") + b"1\r\n{\r\n", "body_stalled"),
        (head("PUT", "/datasets/d", "Content-Length: 9000000") + b"x,y\n", "body_stalled"),
        (head("POST", "/absent", "Content-Length: 100") + b"{", None),
        (b"", None),
        (posted("/predict", many), None),
    ]
    with ExitStack() as stack:
        slow = stack.enter_context(
            connected(strict, posted("/train/mse", LINE | {"options": ENDLESS | {"time_limit": 1.5}}))
        )
        kept = stack.enter_context(connected(strict, head("GET", "/health")))
        assert reply_on(kept).status == 200
        connections = [stack.enter_context(connected(strict, sent)) for sent, _ in stalls]
        for connection, (_, code) in zip(connections, stalls, strict=True):
            if code:
                response = reply_on(connection)
                assert (response.status, json.loads(response.content)["code"]) == (408, code)
        wait_until(lambda: not any(is_held(strict, connection) for connection in connections), 20, pause=0.1)
        assert reply_on(slow).status == 201
        kept.sendall(head("GET", "/health"))
        assert reply_on(kept).status == 200
    assert jobs(strict, "general", "admitted") == 0


@pytest.mark.parametrize("sent", [b"", head("GET", "/health")], ids=["silent", "kept alive"])
def test_2000_idle_connections_keep_nobody_out(strict, sent):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 8192), hard))
    with ExitStack() as stack:
        for _ in range(2000):
            with suppress(ConnectionError):
                stack.enter_context(connected(strict, sent))
        with connected(strict, head("GET", "/health")) as probe:
            assert reply_on(probe).status == 200
        assert psutil.Process(strict.process.pid).num_fds() < 700
        strict.upload("crowded", b"x,y\n1,a\n5,b\n")
        assert strict.train(dataset="crowded", label="y")["status"] == "ready"
    assert metric(strict, "lindisc_request_duration_seconds_count", status="500") == 0


def test_a_slow_upload_that_keeps_the_pace_is_served(strict):
    def pieces():
        yield b"x,y\n"
        for _ in range(8):
            time.sleep(0.2)
            yield b"1,a\n" * 20_000

    assert succeeded(strict.put("/datasets/slow", content=pieces()))["rows"] == 160_000


def test_when_every_connection_is_at_work_a_new_one_is_told_to_retry(tmp_path):
    with Server(tmp_path, "--max-connections", 1) as server:
        with connected(server, posted("/train/mse", LINE | {"options": ENDLESS})):
            wait_until(lambda: job_processes(server))
            with connected(server) as late:
                response = reply_on(late)
        assert (response.status, response.headers["Retry-After"]) == (503, "2")


def test_hanging_up_cancels_a_training_whether_it_runs_or_waits(strict):
    unwanted = FLIPPED | {"alias": "live", "options": ENDLESS | {"time_limit": 2}}
    before = metric(strict, "lindisc_models")
    with connected(strict, posted("/train/mse", unwanted) + head("GET", "/health")):
        wait_until(lambda: jobs(strict, "training"))
    wait_until(lambda: not jobs(strict, "training", "admitted"))
    with slots_taken(strict, 1):
        with connected(strict, posted("/train/mse", unwanted)):
            wait_until(lambda: jobs(strict, "training", "admitted") == 2 and not jobs(strict, "general"))
        wait_until(lambda: jobs(strict, "training", "admitted") == 1)
    wait_until(lambda: not jobs(strict, "training", "admitted"))
    refused(strict.get("/aliases/live"), 404)
    assert metric(strict, "lindisc_models") == before
    assert metric(strict, "lindisc_request_duration_seconds_count", operation="trainMse", status="499") == 2


def test_hanging_up_cancels_an_upload_that_was_sent_whole(strict):
    kept, table = strict.upload("wanted", b"x,y\n1,a\n5,b\n"), b"x,y\n" + b"1.5,a\n" * 3_000_000
    before = metric(strict, "lindisc_request_duration_seconds_count", operation="uploadDataset")
    with connected(strict, head("PUT", "/datasets/wanted", f"Content-Length: {len(table)}") + table):
        pass
    wait_until(lambda: metric(strict, "lindisc_request_duration_seconds_count", operation="uploadDataset") > before)
    wait_until(lambda: not jobs(strict, "general", "admitted"))
    assert succeeded(strict.get("/datasets/wanted")) == kept
