"""Starting a job process. This module is light, so that it can be used before the rest is imported."""

import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from lindisc.settings import Settings

Spawned = tuple["subprocess.Popen[bytes]", socket.socket]

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_early: list[Spawned] = []


def _environment(settings: Settings) -> dict[str, str]:
    defaults = {
        "NUMBA_CACHE_DIR": str(settings.data_dir / "cache"),
        "OMP_NUM_THREADS": str(settings.threads),  # The size of pyarrow's pool.
    }
    # Our own threads run over blocks, and a BLAS pool would fight them.
    single = dict.fromkeys(("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1")
    private = ("LINDISC_API_KEY", "LINDISC_SCORING_KEY")
    return defaults | {name: value for name, value in os.environ.items() if name not in private} | single


def spawn(settings: Settings, *modules: str) -> Spawned:
    """The process imports `modules` before it waits for work."""
    if _early:
        return _early.pop()
    environment = _environment(settings)
    with ExitStack() as undo:
        ours, theirs = socket.socketpair()
        undo.enter_context(ours)
        # A signal to the whole process group must leave the draining to the server. A child inherits the mask, so it
        # is deaf from its first instruction.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
        try:
            # -P: a file in the working folder must not shadow a library.
            command = [sys.executable, "-P", "-m", "lindisc.jobs", str(theirs.fileno()), *modules]
            process = subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[theirs.fileno()], env=environment)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            theirs.close()
        undo.pop_all()
    return process, ours


@contextmanager
def head_start(settings: Settings) -> Iterator[None]:
    """Start the first job's process now, so that it loads its libraries while this one does."""
    _early.append(spawn(settings, "lindisc.tables.readers.ingest", "lindisc.training.train"))
    try:
        yield
    finally:
        while _early:
            process, channel = _early.pop()
            with process, channel:
                process.kill()
