"""What shows only in a process of its own: the local folder, signals, terminals and imports."""

import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.cli.conftest import Command
from tests.cli.test_commands import temporary_datasets
from tests.server import wait_until

ENDLESS = ("--solver", "gradient", "--step", "1e-12", "--tolerance", "0", "--max-iterations", 10**9, "--time-limit", 60)
local = Command("")


def test_the_local_folder_beside_its_running_server(server, fruit):
    arguments = ("train", "-", "--label", "ripeness", "--alias", "cli-local", "--data-dir", server.data_dir, "--json")
    with local.spawn(*arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        out, err = process.communicate(fruit.read_bytes(), timeout=60)
    assert (process.returncode, err) == (0, b"")
    assert server.get("/models/cli-local").json() == json.loads(out)
    assert len(list((server.data_dir / "tmp").iterdir())) == 1


def test_reading_makes_no_data_folder(tmp_path):
    assert "--url" in local("models", "--data-dir", tmp_path / "absent", exit_code=4).stderr
    assert not (tmp_path / "absent").exists()


def test_a_data_dir_flag_beats_the_url_variable(lindisc, model, tmp_path):
    assert lindisc.json("models", "--data-dir", tmp_path)["items"] == []


@pytest.mark.parametrize(("is_local", "number"), [(True, signal.SIGINT), (False, signal.SIGTERM)])
def test_a_signal_cancels_the_training_and_tidies_up(lindisc, server, fruit, is_local, number):
    def training():
        return [item for item in server.get("/models").json()["items"] if item["status"] == "training"]

    before = server.get("/models").json()
    where = ("--data-dir", server.data_dir) if is_local else ()
    arguments = ("train", fruit, "--label", "ripeness", "-c", "mse", *ENDLESS, *where)
    with lindisc.spawn(*arguments, stderr=subprocess.PIPE, process_group=0) as process:
        try:
            wait_until(training)
        finally:
            os.killpg(process.pid, number)
        assert b"Traceback" not in process.communicate(timeout=30)[1]
    assert process.returncode == 128 + number
    assert server.get("/models").json() == before
    assert not temporary_datasets(server)
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)


def test_a_terminal_gets_progress_and_a_table(lindisc, fruit, model, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    ours, theirs = pty.openpty()
    shown = b""
    with lindisc.spawn("predict", model["id"], fruit, "--keep", "id", stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        with suppress(OSError):
            while chunk := os.read(ours, 65536):
                shown += chunk
        os.close(ours)
    assert process.returncode == 0
    assert all(text in shown.decode() for text in ("Sending the file", "score_ripe", "────", "first 40 rows"))


def test_serve_loads_none_of_the_clients_libraries():
    script = (
        "import sys; from lindisc.cli import main; main(['serve', '--help'], standalone_mode=False);"
        "assert not {'httpx', 'rich', 'lindisc.criteria.registry'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
