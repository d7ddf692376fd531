"""A real `lindisc serve` process, for tests and benchmarks."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import psutil

# Compiled solver loops are shared between servers, which saves seconds per data folder.
NUMBA_CACHE = Path(tempfile.gettempdir(), f"lindisc-tests-{os.getuid()}")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=60, pause=0.01):
    """The first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return value


class Server(httpx.Client):
    """A client that starts and owns the server that it talks to. `folder` gets its data and its output."""

    def __init__(self, folder, *flags, env=None, command=(sys.executable, "-m", "lindisc"), data_dir=None):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        super().__init__(base_url=self.url, timeout=120, trust_env=False)
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.data_dir = Path(data_dir or self.folder / "data")
        self._command = [
            *command,
            "serve",
            "--host",
            "127.0.0.1",
            "--port",
            self.port,
            "--data-dir",
            self.data_dir,
            *flags,
        ]
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("LINDISC_")}
        self._env = {"NUMBA_CACHE_DIR": str(NUMBA_CACHE), **inherited, **(env or {})}
        self.process = None

    def __enter__(self):
        super().__enter__()
        self.start()
        return self

    def __exit__(self, *error):
        super().__exit__(*error)
        self.stop()

    def start(self):
        with (self.folder / "stdout").open("a") as out, (self.folder / "stderr").open("a") as err:
            self.process = subprocess.Popen(list(map(str, self._command)), stdout=out, stderr=err, env=self._env)
        try:
            wait_until(self._is_up)
        except BaseException:
            self.stop()
            raise

    def _is_up(self):
        assert self.process.poll() is None, self.log
        try:
            return self.get("/health").is_success
        except httpx.TransportError:
            return False

    def stop(self):
        """SIGTERM, and the exit code."""
        self.process.terminate()
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()

    def restart(self):
        self.stop()
        self.start()

    def processes(self):
        root = psutil.Process(self.process.pid)
        return [root, *root.children(recursive=True)]

    @property
    def log(self):
        return (self.folder / "stderr").read_text()

    def train(self, criterion="mse", **body):
        return succeeded(self.post(f"/train/{criterion}", json=body))

    def predict(self, model, **body):
        return succeeded(self.post("/predict", json={"model": name_of(model), **body}))

    def evaluate(self, model, **body):
        return succeeded(self.post(f"/models/{name_of(model)}/evaluate", json=body))

    def update(self, model, **body):
        return succeeded(self.post(f"/models/{name_of(model)}/update", json=body))

    def upload(self, name, content, **parameters):
        return succeeded(self.put(f"/datasets/{name}", content=content, params=parameters))


def name_of(model):
    return model if isinstance(model, str) else model["id"]


def succeeded(response):
    assert response.is_success, response.text
    return response.json()


def refused(response, status, code=None):
    """The problem body of a response that must be this error."""
    assert response.status_code == status, response.text[:2000]
    assert response.headers["content-type"] == "application/problem+json"
    assert len(response.content) < 10_000
    problem = response.json()
    assert code in (None, problem["code"]), problem
    return problem
