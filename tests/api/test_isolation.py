import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from lindisc.store.locks import in_turn
from tests.api.running import (
    ENDLESS,
    LINE,
    all_gone,
    is_listening,
    job_processes,
    jobs,
    post_then_read,
    slots_taken,
    with_status,
)
from tests.api.tables import blobs, matrix
from tests.server import Server, refused, succeeded, wait_until

FLAGS = (
    "--training-slots",
    1,
    "--queue-limit",
    1,
    "--max-body",
    "8MB",
    "--memory-limit",
    "300MB",
    "--drain-seconds",
    2,
)


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tight")
    for name in ("tmp/notes/keep.txt", "datasets/keep.arrow"):
        (folder / "data" / name).parent.mkdir(parents=True)
        (folder / "data" / name).touch()
    with Server(folder, *FLAGS) as server:
        server.train(**LINE, alias="line")
        yield server
        assert '"crash"' not in server.log


@pytest.fixture(autouse=True)
def idle(tight):
    wait_until(lambda: jobs(tight, "training", "admitted") == 0)


def test_other_files_in_the_data_folder_are_left_alone(tight):
    assert len(list(tight.data_dir.rglob("keep.*"))) == 2


def test_large_bodies_and_training_stay_out_of_the_process_that_scores(tight):
    x, labels = blobs(10_000, 10)
    model = tight.train(**matrix(x, labels))
    assert len(tight.predict(model, samples=x.tolist())["labels"]) == 10_000
    assert tight.predict("line", samples=[[5]])["scores"][0] == pytest.approx([1.2])
    loaded = {Path(each.path).parent.name for each in psutil.Process(tight.process.pid).memory_maps()}
    assert not [name for name in loaded if name.startswith(("scipy", "numba", "pyarrow"))]


def test_a_full_queue_answers_429_and_small_trainings_do_not_wait(tight):
    with slots_taken(tight, 1):
        assert tight.train(**LINE)["status"] == "ready"
        refused(tight.post("/train/mse", json={"samples": [[1]], "options": ENDLESS}), 422)
        waiting = tight.train(**LINE, background=True)
        response = tight.post("/train/mse", json=LINE)
        refused(response, 429, "queue_full")
        assert int(response.headers["retry-after"]) > 0
        for connection in ("close", "keep-alive"):
            assert post_then_read(tight, "/train/mse", 7, connection).status == 429
        assert tight.predict("line", samples=[[5]])["labels"] == ["b"]
    with_status(tight, waiting, "ready")


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("connection", ["close", "keep-alive"])
def test_413_reaches_a_client_that_is_still_sending(tight, connection, chunked):
    assert post_then_read(tight, "/train/mse", 30, connection, chunked).status == 413


def test_a_client_that_waits_for_leave_to_send_is_told_to_hang_up(tight):
    with socket.create_connection(("127.0.0.1", tight.port), timeout=30) as client:
        client.sendall(b"POST /predict HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n")
        client.sendall(b"Content-Length: 9000000\r\n\r\n")
        head = client.recv(4096).lower()
    assert head.startswith(b"http/1.1 413") and b"connection: close" in head


def test_what_the_http_parser_refuses_is_a_problem_too(tight):
    refused(tight.post("/predict/file", params={"model": "line", "keep": ["x" * 256] * 100}), 414, "url_too_long")
    with socket.create_connection(("127.0.0.1", tight.port), timeout=30) as client, client.makefile("rb") as reply:
        client.sendall(b"not HTTP\r\n\r\n")
        assert b'"code":"invalid_http"' in reply.read()


def test_work_that_would_not_fit_in_memory_is_refused_beforehand(tight):
    records = [{f"c{column}": f"v{row % 900}" for column in range(8)} | {"y": row % 2} for row in range(9000)]
    body = {"records": records, "label": "y", "categorical": [f"c{column}" for column in range(8)]}
    assert "--memory-limit" in refused(tight.post("/train/zero-one", json=body), 413, "memory_limit")["detail"]


def test_long_updates_do_not_starve_scoring(tight):
    names = [tight.train(**LINE)["id"] for _ in range(2)]
    with ThreadPoolExecutor() as pool:
        # Holding their turns makes these updates last as long as the test wants.
        with in_turn(tight.data_dir / "updates.lock", names[0]), in_turn(tight.data_dir / "updates.lock", names[1]):
            updates = [pool.submit(tight.update, name, **LINE) for name in (*names, names[0])]
            wait_until(lambda: (jobs(tight, "general"), jobs(tight, "general", "admitted")) == (2, 3))
            scored = tight.post("/predict/file", params={"model": "line"}, content=b"column_1\n1\n5\n")
            assert [line[0] for line in scored.text.splitlines()[1:]] == ["a", "b"], scored.text
            assert not any(update.done() for update in updates)
        assert [update.result()["class_totals"] for update in updates] == [[4, 4]] * 3


def by_activity(processes):
    """Once one of them is plainly working, that one comes last."""
    before = {process: process.cpu_times().user for process in processes}
    wait_until(lambda: any(process.cpu_times().user > before[process] + 0.1 for process in processes))
    return sorted(processes, key=lambda process: process.cpu_times().user - before[process])


def test_a_killed_training_process_fails_its_own_request_only(tight):
    with ThreadPoolExecutor() as pool:
        doomed = pool.submit(tight.post, "/train/mse", json=LINE | {"options": ENDLESS})
        wait_until(lambda: jobs(tight, "training"))
        waiting = tight.train(**LINE, background=True)
        # Idle ones are killed too, and first: the next request must not be handed to a dead one.
        *idle, busy = by_activity(job_processes(tight))
        for process in idle:
            process.kill()
        busy.kill()
        refused(doomed.result(), 503, "job_lost")
    with_status(tight, waiting, "ready")
    assert tight.predict("line", samples=[[5]])["labels"] == ["b"]


def test_sigterm_drains_then_answers_503_and_leaves_nothing(tight):
    with ThreadPoolExecutor() as pool:
        with in_turn(tight.data_dir / "updates.lock", "line"):
            short = pool.submit(tight.update, "line", **LINE)
            wait_until(lambda: jobs(tight, "general"))
            long = pool.submit(tight.post, "/train/mse", json=LINE | {"options": ENDLESS})
            wait_until(lambda: jobs(tight, "training"))
            queued = tight.train(**LINE, options=ENDLESS, background=True)
            processes = tight.processes()
            tight.process.terminate()
            wait_until(lambda: not is_listening(tight))
        refused(long.result(), 503, "shutting_down")
        assert tight.process.wait(20) == 0
        assert all_gone(processes)
        assert [path.name for path in (tight.data_dir / "tmp").iterdir()] == ["notes"]
        tight.start()
        assert succeeded(tight.get("/models/line"))["id"] == short.result()["id"]
    assert succeeded(tight.get(f"/models/{queued['id']}"))["error"]["code"] == "interrupted"
