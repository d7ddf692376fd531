"""kill -9 during concurrent writes loses nothing that was acknowledged."""

import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import apsw
import httpx
import psutil
import pytest

from tests.api.running import ENDLESS, IN_OWN_GROUP, LINE, all_gone, is_listening, job_processes, with_status
from tests.server import Server, succeeded, wait_until

ROUNDS = 50
MOST_WRITES = 5_000


class JobLost(Exception):
    pass


def acknowledged(response):
    if response.status_code == 503:
        raise JobLost
    return succeeded(response)


class Ledger:
    """What the clients were told. A write that got no answer may or may not have happened."""

    def __init__(self, server):
        self.server = server
        self.weights, self.queued = {}, []
        self.targets = [server.train(**LINE)["id"] for _ in range(7)]
        self.pointed = self.pointing = succeeded(server.put("/aliases/live", json={"model": self.targets[0]}))["model"]
        self.learnt = server.train(**LINE, alias="stream")["class_totals"][0]
        self.unanswered = None

    def train(self, number):
        samples = {**LINE, "samples": [[1], [2], [4], [5 + number]]}
        model = acknowledged(self.server.post("/train/mse", json=samples | {"background": number % 4 == 3}))
        if model["status"] == "ready":
            self.weights[model["id"]] = model["weights"]
        else:
            self.queued.append(model["id"])

    def update(self, number):
        self.unanswered = self.unanswered or f"update {self.learnt}"
        sample = {"samples": [[1]], "labels": ["a"], "replace": True}
        acknowledged(
            self.server.post("/models/stream/update", json=sample, headers={"Idempotency-Key": self.unanswered})
        )
        self.learnt, self.unanswered = self.learnt + 1, None

    def move(self, number):
        self.pointing = self.targets[(self.targets.index(self.pointed) + 1) % len(self.targets)]
        self.pointed = acknowledged(self.server.put("/aliases/live", json={"model": self.pointing}))["model"]
        time.sleep(0.005)

    def check(self, since):
        for model_id in list(self.weights)[since:]:
            assert succeeded(self.server.get(f"/models/{model_id}"))["weights"] == self.weights[model_id]
        while self.queued:
            assert succeeded(self.server.get(f"/models/{self.queued.pop()}"))["status"] in ("ready", "failed")
        pointed = self.server.predict("live", samples=[[1]])["model"]
        assert pointed in (self.pointed, self.pointing)
        if self.unanswered:  # Sent again with its key, it counts once whether or not it had been stored.
            self.update(0)
        stream = succeeded(self.server.get("/models/stream"))
        assert stream["class_totals"][0] == self.learnt
        assert stream["parent"] is None or self.server.get(f"/models/{stream['parent']}").status_code == 404
        self.pointed = pointed


def write_until_killed(write, counts):
    with suppress(httpx.TransportError, JobLost):
        for number in range(MOST_WRITES):
            write(number)
            counts[write] += 1


def kill(server, way):
    """Every process at once, or the server alone, or its jobs and then it."""
    processes = server.processes()
    if way == 0:
        os.killpg(server.process.pid, signal.SIGKILL)
    for process in job_processes(server) if way == 2 else ():
        with suppress(psutil.NoSuchProcess):
            process.kill()
    server.process.kill()
    server.process.wait()
    wait_until(lambda: all_gone(processes), seconds=20)


def run_round(server, ledger, way, pause):
    counts = dict.fromkeys((ledger.train, ledger.update, ledger.move), 0)
    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write_until_killed, write, counts) for write in counts]
        try:
            wait_until(lambda: all(counts.values()) or any(writer.done() for writer in writers))
            time.sleep(pause)
        finally:
            kill(server, way)
    for writer in writers:
        writer.result()
    assert all(counts.values())


def check_database(server):
    with closing(apsw.Connection(str(server.data_dir / "lindisc.db"), apsw.SQLITE_OPEN_READONLY)) as database:
        assert database.pragma("integrity_check") == "ok"
        assert not database.execute("PRAGMA foreign_key_check").fetchall()
        assert not database.execute("SELECT id FROM models WHERE status IN ('queued', 'training')").fetchall()
        with_state = "SELECT model FROM model_arrays WHERE path ->> 0 = 'state'"
        stateless = f"SELECT id FROM models WHERE status = 'ready' AND id NOT IN ({with_state})"
        assert not database.execute(stateless).fetchall()


def test_every_acknowledged_write_survives_kill_9(tmp_path):
    chance = random.Random(0)
    with Server(tmp_path, "--training-slots", 1, command=IN_OWN_GROUP) as server:
        ledger = Ledger(server)
        for number in range(ROUNDS):
            since = len(ledger.weights)
            run_round(server, ledger, number % 3, chance.uniform(0, 0.1))
            server.start()
            check_database(server)
            ledger.check(since)
        ledger.check(0)
        assert len(list((server.data_dir / "tmp").iterdir())) == 1
    assert '"crash"' not in server.log
    print(f"{len(ledger.weights)} trainings and {ledger.learnt - 2} updates survived {ROUNDS} kills")


@pytest.mark.parametrize(
    ("workers", "send", "number"),
    [(1, os.killpg, signal.SIGTERM), (2, os.kill, signal.SIGTERM), (2, os.kill, signal.SIGKILL)],
    ids=["SIGTERM to the group", "SIGTERM to the supervisor", "SIGKILL to the supervisor"],
)
def test_no_process_outlives_the_server(tmp_path, workers, send, number):
    flags, env = ("--workers", workers, "--drain-seconds", 0.2), {"TMPDIR": str(tmp_path)}
    with Server(tmp_path, *flags, command=IN_OWN_GROUP, env=env) as server:
        with_status(server, server.train(**LINE, options=ENDLESS, background=True), "training")
        processes = server.processes()
        send(server.process.pid, number)
        assert server.process.wait(30) == (0 if number == signal.SIGTERM else -number)
        wait_until(lambda: all_gone(processes), seconds=30)
    assert not is_listening(server)
    assert '"code":"interrupted"' in server.log
    check_database(server)
