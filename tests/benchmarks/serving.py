"""Peer servers, load from wrk, and the memory of process trees."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

import psutil

from tests.server import free_port, wait_until


def call(port, method, path, body=None, headers=None):
    """The reply's bytes, through the plainest client, so that the client's own time hardly counts."""
    connection = HTTPConnection("127.0.0.1", port, timeout=600, blocksize=2**20)
    try:
        connection.request(method, path, body, headers or {"Content-Type": "application/json"})
        response = connection.getresponse()
        reply = response.read()
        assert response.status < 300, reply[:500]
        return reply
    finally:
        connection.close()


@dataclass
class Started:
    port: int
    pid: int
    seconds: float
    """From the start of the process to its first good answer."""


@contextmanager
def started(command, port, first_call, env=None, cwd=None):
    def answers():
        assert process.poll() is None, f"{command} ended"
        try:
            return call(port, *first_call) is not None
        except (OSError, AssertionError):
            return False

    began = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(list(map(str, command)), env=os.environ | (env or {}), cwd=cwd, **quiet)
    try:
        wait_until(answers, pause=0.005)
        yield Started(port, process.pid, time.perf_counter() - began)
    finally:
        process.terminate()
        process.wait(60)


def lindisc(data_dir, first_call=("GET", "/health"), flags=()):
    port = free_port()
    command = [sys.executable, "-m", "lindisc", "serve", "--host", "127.0.0.1", "--port", port, "--data-dir", data_dir]
    return started([*command, *flags], port, first_call)


def handwritten(model=None):
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", "tests.benchmarks.handwritten:app", "--host", "127.0.0.1"]
    flags = ["--port", port, "--no-access-log", "--loop", "uvloop", "--http", "httptools"]
    return started([*command, *flags], port, ("GET", "/health"), {"MODEL": str(model)} if model else {})


def mlserver(environment, model, first_call):
    """At its best: no worker pool, no access log, no metrics and no compression."""
    port, folder = free_port(), model.parent
    settings = {"host": "127.0.0.1", "http_port": port, "grpc_port": free_port(), "metrics_port": free_port()}
    settings |= {"parallel_workers": 0, "debug": False, "metrics_endpoint": None, "gzip_enabled": False}
    (folder / "settings.json").write_text(json.dumps(settings))
    described = {"name": "peer", "implementation": "mlserver_sklearn.SKLearnModel", "parameters": {"uri": model.name}}
    (folder / "model-settings.json").write_text(json.dumps(described))
    command = [Path(environment).resolve() / "bin/mlserver", "start", folder]
    return started(command, port, first_call, {"OTEL_SDK_DISABLED": "true"}, folder)


_WRK_SCRIPT = """
wrk.method = "POST"
wrk.body = io.open("%s", "rb"):read("*a")
%s
done = function(summary, latency)
  local failed = summary.errors.status + summary.errors.read + summary.errors.write + summary.errors.timeout
  print("RESULT", summary.requests, summary.duration, latency:percentile(99), latency.max, failed)
end
"""


@dataclass
class Load:
    requests: int
    rate: float
    p99: float
    worst: float


def load(port, path, body, connections, seconds, headers=None, lua=""):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "body").write_bytes(body)
        Path(folder, "script.lua").write_text(_WRK_SCRIPT % (f"{folder}/body", lua))
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "30s", "-s", f"{folder}/script.lua"]
        for name, value in (headers or {"Content-Type": "application/json"}).items():
            command += ["-H", f"{name}: {value}"]
        output = subprocess.run(
            [*command, f"http://127.0.0.1:{port}{path}"], capture_output=True, text=True, check=True
        )
    requests, duration, p99, worst, failed = map(float, re.search(r"RESULT(.*)", output.stdout)[1].split())
    assert not failed, output.stdout
    return Load(int(requests), requests / duration * 1e6, p99 / 1e6, worst / 1e6)


def _tree(pid):
    root = psutil.Process(pid)
    return [root, *root.children(recursive=True)]


def resident(pid):
    return sum(process.memory_info().rss for process in _tree(pid))


def peak_resident(pid):
    """The sum of each process's own peak, which is never less than the peak of their sum."""
    statuses = (Path(f"/proc/{process.pid}/status").read_text() for process in _tree(pid))
    return sum(int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 for status in statuses)
