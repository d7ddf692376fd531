import json
import threading

import apsw
import pytest
from click.testing import CliRunner

from lindisc.cli import main
from tests.api.running import LINE, slots_taken, together
from tests.server import succeeded


def lindisc(*arguments, exit_code=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def stored(folder, *arguments):
    return json.loads(lindisc(*arguments, "--data-dir", folder, "--json").stdout)


def test_a_backup_taken_during_writes_is_one_moment(server, tmp_path):
    server.upload("backed-up", b"column_1,y\n1,a\n5,b\n")
    server.train(**LINE, alias="backed-up")
    written, copied = threading.Semaphore(0), threading.Event()

    def write():
        for rows in range(2, 500):
            server.upload("backed-up", b"column_1,y\n" + b"1,a\n" * rows)
            server.update("backed-up", **LINE, replace=True)
            written.release()
            if copied.is_set():
                break

    def back_up():
        try:
            for number in range(4):
                assert written.acquire(timeout=60)
                lindisc("backup", tmp_path / str(number), "--data-dir", server.data_dir)
        finally:
            copied.set()

    together(write, back_up)
    for number in range(4):
        folder = tmp_path / str(number)
        database = apsw.Connection(str(folder / "lindisc.db"))
        assert database.pragma("integrity_check") == "ok"
        assert not database.execute("PRAGMA foreign_key_check").fetchall()
        named = {file for (file,) in database.execute("SELECT file FROM datasets WHERE file IS NOT NULL")}
        assert named == {path.name for path in (folder / "datasets").iterdir()}
        assert stored(folder, "models", "show", "backed-up")["class_totals"][0] >= 4 + 2 * number
    rows = stored(folder, "datasets", "show", "backed-up")["rows"]
    assert stored(folder, "predict", "backed-up", "--dataset", "backed-up")["labels"] == ["a"] * rows


def test_no_model_trains_for_ever_in_a_backup(server, tmp_path, monkeypatch):
    with slots_taken(server, 1) as (model,):
        lindisc("backup", tmp_path / "copy", "--data-dir", server.data_dir, "--no-datasets")
        assert succeeded(server.get(f"/models/{model['id']}"))["status"] == "training"
    monkeypatch.setenv("LINDISC_READ_ONLY", "1")
    assert stored(tmp_path / "copy", "models", "show", model["id"])["status"] == "failed"
    assert stored(tmp_path / "copy", "datasets")["items"] == []


def test_a_backup_never_overwrites_and_needs_a_source(server, tmp_path):
    (tmp_path / "precious").touch()
    assert "not empty" in lindisc("backup", tmp_path, "--data-dir", server.data_dir, exit_code=1).stderr
    assert "no lindisc database" in lindisc("backup", tmp_path / "new", "--data-dir", tmp_path, exit_code=1).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["precious"]


@pytest.mark.parametrize(("version", "said"), [(999, "Upgrade"), (None, "cannot be opened")])
def test_a_folder_of_a_later_version_or_a_broken_one_is_not_touched(tmp_path, version, said):
    path = tmp_path / "lindisc.db"
    if version:
        apsw.Connection(str(path)).pragma("user_version", version)
    else:
        path.write_text("not a database" * 100)
    before = path.read_bytes()
    assert said in lindisc("models", "--data-dir", tmp_path, exit_code=1).stderr
    assert path.read_bytes() == before
