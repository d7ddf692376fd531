"""Running the application under uvicorn, with one worker or several."""

import gc
import multiprocessing
import os
import resource
import signal
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from types import FrameType

import uvicorn
from fastapi import FastAPI
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from lindisc.api import logs
from lindisc.api.access import needs_generated_key
from lindisc.api.app import create_app
from lindisc.api.metrics import SHARED_FOLDER
from lindisc.api.protocol import KEEP_ALIVE_SECONDS, Connection
from lindisc.api.service import prepared_folder
from lindisc.errors import InvalidInput
from lindisc.execution.context import Context, temporary_root
from lindisc.jobs.process import prepare_for_numbers
from lindisc.settings import Settings
from lindisc.store.database import Database
from lindisc.store.keys import generate_key, stored_digests
from lindisc.store.scratch import own_scratch
from lindisc.training.train import rehearse

MIN_KEY_LENGTH = 16
_WANTED_DESCRIPTORS = 2**16


def serve(settings: Settings) -> None:
    """Returns after SIGTERM or SIGINT, once running work has ended or `drain_seconds` have passed."""
    check_keys(settings)
    with prepared_folder(settings) as prepared:
        _run(prepared)


def _run(settings: Settings) -> None:
    most = min(settings.max_connections, _raise_descriptor_limit() // 2)
    config = uvicorn.Config(
        partial(_worker_app, settings),
        factory=True,
        host=settings.host,
        port=settings.port,
        workers=settings.workers,
        loop="uvloop",
        http=partial(Connection, client_seconds=settings.client_seconds, max_connections=most),  # type: ignore[arg-type]
        ws="none",
        lifespan="on",
        log_config=logs.CONFIG,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=settings.drain_seconds,  # type: ignore[arg-type]
        timeout_worker_healthcheck=30,
    )
    with ExitStack() as stack:
        listener = stack.enter_context(config.bind_socket())
        _provide_key(settings, Database(settings.data_dir, settings.read_only))
        if settings.workers > 1:
            # Not in the data folder: a write to a mapped file on a full disk kills the writer.
            os.environ[SHARED_FOLDER] = str(stack.enter_context(own_scratch(Path(tempfile.gettempdir()))))
            gc.enable()
            _Supervisor(config, [listener]).run()
            return
        server = uvicorn.Server(config)
        # uvicorn raises the signal again after draining, which by default would turn a clean stop into a failure.
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda number, frame: setattr(server, "should_exit", True))
        server.run([listener])


def _raise_descriptor_limit() -> int:
    """Most systems start a program with 1,024 file descriptors, and let it ask for more."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _WANTED_DESCRIPTORS)), hard))
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]


class _Supervisor(Multiprocess):
    def terminate_all(self) -> None:
        # While the workers drain, a new connection must be refused, and not wait for an answer that never comes.
        for listener in self.sockets:
            listener.close()
        super().terminate_all()

    def run(self) -> None:
        super().run()
        if any(process.exitcode == STARTUP_FAILURE for process in self.processes):
            sys.exit(STARTUP_FAILURE)


def check_keys(settings: Settings) -> None:
    keys = [key for key in (settings.api_key, settings.scoring_key) if key is not None]
    if keys and settings.no_auth:
        raise InvalidInput("invalid_settings", "--no-auth cannot go with a key.")
    if any(len(key) < MIN_KEY_LENGTH or not key.isascii() or key != key.strip() for key in keys):
        raise InvalidInput("invalid_settings", f"A key must have at least {MIN_KEY_LENGTH} ASCII characters.")
    if len(set(keys)) < len(keys):
        raise InvalidInput("invalid_settings", "--scoring-key must differ from --api-key.")
    if "*" in settings.cors_origin and not keys and not needs_generated_key(settings):
        raise InvalidInput("invalid_settings", "--cors-origin '*' lets every site in, so it needs a key.")


def _provide_key(settings: Settings, database: Database) -> None:
    if not needs_generated_key(settings) or stored_digests(database):
        return
    if settings.read_only:
        if settings.scoring_key is None:
            raise InvalidInput("invalid_settings", "This backup holds no key. Set --scoring-key or --api-key.")
    elif key := generate_key(database):
        # To standard output, since the log goes to standard error.
        print(f"Your key, shown only this once: {key}", flush=True)


def _worker_app(settings: Settings) -> FastAPI:
    """Called in each worker, after uvicorn has set its signal handlers."""
    prepare_for_numbers()
    # A request waits this long for a thread that loads a model, after each of its system calls. The default is 5 ms.
    sys.setswitchinterval(0.0005)
    app = create_app(settings)
    if not settings.read_only:
        rehearse(Context(settings, temporary_root(settings), owner=""))
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, partial(_note_stop, app, signal.getsignal(number)))
    if supervisor := multiprocessing.parent_process():
        threading.Thread(target=_stop_after, args=[supervisor], daemon=True).start()
    # The collector then never walks the libraries' objects again, which shortens its pauses.
    gc.freeze()
    gc.enable()
    return app


def _note_stop(app: FastAPI, uvicorn_handler: object, number: int, frame: FrameType | None) -> None:
    for service in app.state.services:
        service.stopping_since = service.stopping_since or time.monotonic()
    assert callable(uvicorn_handler)
    uvicorn_handler(number, frame)


def _stop_after(supervisor: multiprocessing.process.BaseProcess) -> None:
    """A worker whose supervisor was killed must not keep the port."""
    supervisor.join()
    os.kill(os.getpid(), signal.SIGTERM)
