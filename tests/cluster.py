"""A real Dask scheduler and its workers on 127.0.0.1, for tests and benchmarks."""

import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from tests.server import free_port, wait_until

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class LocalCluster(ExitStack):
    """Workers have no nanny, so one that is killed stays dead."""

    def __init__(self, folder, python=sys.executable):
        super().__init__()
        self.folder, self._python, self._port = Path(folder), python, free_port()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.address = f"tcp://127.0.0.1:{self._port}"
        self.scheduler, self.workers, self._started = None, [], 0

    def start_scheduler(self):
        self.scheduler, log = self._start("scheduler", "--port", self._port)
        self._wait_for(self.scheduler, log, "Scheduler at")

    def start_workers(self, count, threads=1, memory="2GB"):
        flags = [self.address, "--no-nanny", "--nthreads", threads, "--memory-limit", memory]
        started = [self._start("worker", *flags, "--local-directory", self.folder) for _ in range(count)]
        for process, log in started:
            self._wait_for(process, log, "Registered to")
            self.workers.append(process)

    def kill_workers(self):
        while self.workers:
            end(self.workers.pop())

    def _start(self, *arguments):
        self._started += 1
        log = self.folder / f"{arguments[0]}-{self._started}.log"
        command = [self._python, "-m", "dask", *map(str, arguments), *LOOPBACK]
        with log.open("w") as output:
            process = subprocess.Popen(command, stdout=output, stderr=output, cwd=self.folder)
        self.callback(end, process)
        return process, log

    @staticmethod
    def _wait_for(process, log, text):
        wait_until(lambda: text in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()


def end(process):
    process.kill()
    process.wait()
