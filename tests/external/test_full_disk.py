"""A full disk gives a clear error and harms nothing stored.

The disk is a small tmpfs where one can be mounted, and otherwise a limit on the size of files.
The id of each test says which.
"""

import resource
import subprocess
import tempfile
from contextlib import closing, contextmanager, suppress

import apsw
import pytest

from tests.api.running import LINE, slots_taken, with_status
from tests.api.tables import blobs, matrix
from tests.server import Server, refused, succeeded, wait_until

TABLE = b"column_1,y\n" + b"1,a\n5,b\n" * 50


def mount(folder):
    command = ["mount", "-t", "tmpfs", "-o", "size=12m", "tmpfs", folder]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def kind_of_disk():
    with tempfile.TemporaryDirectory() as folder:
        if not mount(folder):
            return "file-size-limit"
        subprocess.run(["umount", folder], check=True)
        return "tmpfs"


@pytest.fixture(params=[kind_of_disk()])
def server(request, tmp_path):
    disk, is_tmpfs = tmp_path / "disk", request.param == "tmpfs"
    disk.mkdir()
    assert not is_tmpfs or mount(disk)
    try:
        with Server(tmp_path, "--training-slots", 1, data_dir=disk / "data") as running:
            running.filler = disk / "filler" if is_tmpfs else None
            yield running
        assert '"crash"' not in running.log
    finally:
        if is_tmpfs:
            subprocess.run(["umount", disk], check=True)


def fill(path):
    with path.open("ab", buffering=0) as file, suppress(OSError):
        for _ in range(4096):
            file.write(bytes(4096))


def limit_files(server, size):
    for process in server.processes():
        process.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


@contextmanager
def full(server):
    if server.filler:
        fill(server.filler)
    else:
        limit_files(server, 2**15)
    # The write-ahead log has room of its own, which small writes use up.
    for number in range(1000):
        response = server.put(f"/aliases/padding-{number}", json={"model": "kept"})
        if not response.is_success:
            break
    refused(response, 507, "storage_full")
    try:
        yield
    finally:
        if server.filler:
            server.filler.unlink()
        else:
            limit_files(server, resource.RLIM_INFINITY)


def everything(server):
    return [succeeded(server.get(path)) for path in ("/models", "/aliases", "/datasets", "/models/kept/export")]


def test_every_write_is_refused_clearly_and_scoring_goes_on(server):
    server.upload("table", TABLE)
    server.train(**LINE, alias="kept")
    large = matrix(*blobs(10_000, 10))
    with full(server):
        before = everything(server)
        for response in (
            server.post("/train/mse", json=LINE),
            server.post("/train/mse", json=LINE | {"background": True}),
            server.post("/train/mse", json=large),
            server.post("/models/kept/update", json=LINE | {"replace": True}),
            server.post("/models/import", json=before[-1]),
            server.put("/datasets/table", content=TABLE + b"2,a\n"),
            server.put("/datasets/table", content=TABLE + b"2,a\n" * 10**6),
            server.post("/predict/file", params={"model": "kept"}, content=TABLE + b"2,a\n" * 10**5),
        ):
            assert "disk is full" in refused(response, 507, "storage_full")["detail"]
        assert server.predict("kept", samples=[[5]])["labels"] == ["b"]
        assert server.evaluate("kept", dataset="table", label="y")["accuracy"] == 1
        assert everything(server) == before

    assert server.update("kept", dataset="table", label="y")["class_totals"] == [52, 52]
    server.restart()
    assert server.train(**large)["status"] == "ready"
    assert len(list((server.data_dir / "datasets").iterdir())) == 1
    with closing(apsw.Connection(str(server.data_dir / "lindisc.db"))) as database:
        assert database.pragma("integrity_check") == "ok"


def test_a_training_that_cannot_be_stored_does_not_stay_unfinished(server):
    server.train(**LINE, alias="kept")
    with slots_taken(server, 1):
        queued = server.train(**LINE, background=True)
        with full(server):
            for process in server.processes()[1:]:
                process.kill()
            wait_until(lambda: server.log.count("training_failed") == 2)
        assert with_status(server, queued, "failed")["error"]["code"] == "storage_full"


def test_a_full_disk_can_be_served_and_emptied(server):
    model = server.train(**LINE)
    server.train(**LINE, alias="kept")
    server.upload("table", b"x,y\n" + b"".join(b"%d.5,%d\n" % (row, row % 2) for row in range(200_000)))
    with full(server):
        if server.filler:  # A limit on one file's size is not eased by removing another.
            assert server.delete(f"/models/{model['id']}").status_code == 204
            assert server.delete("/datasets/table").status_code == 204
            server.train(**LINE)
    if server.filler:
        server.restart()
        server.stop()
        fill(server.filler)
        server.start()
    assert server.predict("kept", samples=[[5]])["labels"] == ["b"]
