"""A replica: `--read-only` on a backup, in a folder that cannot be written."""

import os
import shutil
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import apsw
import pytest

from lindisc.store.backup import back_up
from tests.server import Server, refused, succeeded

SAMPLES = {"samples": [[1], [2], [4], [5]], "labels": ["a", "a", "b", "b"]}
# Permissions bind root only once it gives up the right to override them.
UNPRIVILEGED = ("setpriv", "--bounding-set", "-dac_override") if os.geteuid() == 0 else ()


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def model(server):
    server.upload("replicated", b"x,y\n1,a\n2,a\n4,b\n5,b\n")
    return server.train("mse", dataset="replicated", label="y", alias="replicated")


@contextmanager
def served_read_only(backup):
    before = contents(backup)
    for path in (*before, backup):
        path.chmod(0o500 if path.is_dir() else 0o400)
    command = (*UNPRIVILEGED, sys.executable, "-m", "lindisc")
    with Server(backup.parent, "--read-only", data_dir=backup, command=command) as running:
        yield running
    assert contents(backup) == before
    for path in (*before, backup):
        path.chmod(0o700)


@pytest.fixture(scope="module")
def replica(server, model, tmp_path_factory):
    backup = tmp_path_factory.mktemp("replica") / "backup"
    back_up(server.data_dir, backup)
    with served_read_only(backup) as running:
        yield running


@pytest.mark.parametrize("journal", ["delete", "wal"], ids=["as made", "once opened for writing"])
def test_a_backup_in_the_first_format_is_served_and_backed_up_as_it_is(tmp_path, journal):
    backup = shutil.copytree(Path(__file__).parents[1] / "formats/v1/data", tmp_path / "backup")
    with closing(apsw.Connection(str(backup / "lindisc.db"))) as connection:
        connection.pragma("journal_mode", journal)
    with served_read_only(backup) as running:
        stored = succeeded(running.get("/models/mse"))["report"]["confusion_matrix"]
        assert running.evaluate("mse", dataset="orchard")["confusion_matrix"] == stored
        subprocess.run(
            [*UNPRIVILEGED, sys.executable, "-m", "lindisc", "backup", "--data-dir", backup, tmp_path / "again"],
            check=True,
        )
    with closing(apsw.Connection(str(tmp_path / "again/lindisc.db"))) as connection:
        assert connection.pragma("user_version") == 1


def test_a_replica_scores_as_its_source_does(server, replica, model):
    request = {"samples": SAMPLES["samples"], "probabilities": True}
    assert replica.predict("replicated", **request) == server.predict(model, **request)
    assert succeeded(replica.get(f"/models/{model['id']}")) == model
    assert replica.get("/models/replicated/export").content == server.get("/models/replicated/export").content


def test_a_replica_scores_files_and_evaluates(replica):
    scored = replica.post("/predict/file?model=replicated", content=b"x\n1\n5\n")
    assert [line.partition(",")[0] for line in scored.text.splitlines()] == ["label", "a", "b"]
    assert replica.evaluate("replicated", dataset="replicated")["accuracy"] == 1


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("POST", "/train/mse"),
        ("POST", "/models/replicated/update"),
        ("POST", "/models/import"),
        ("DELETE", "/models/replicated"),
        ("PUT", "/aliases/other"),
        ("POST", "/aliases/replicated/rollback"),
        ("DELETE", "/aliases/replicated"),
        ("PUT", "/datasets/other"),
        ("POST", "/datasets/other/link"),
        ("DELETE", "/datasets/replicated"),
    ],
)
def test_a_replica_changes_nothing(replica, method, path):
    refused(replica.request(method, path, json=SAMPLES), 403, "read_only")
