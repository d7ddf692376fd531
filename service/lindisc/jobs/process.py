"""A job process: it takes one operation at a time from its server, and ends when the server does."""

import gc
import os
import pickle
import select
import shutil
import socket
import struct
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO, Generic, TypeVar

import numpy as np

from lindisc.errors import Crashed, LindiscError, TooLarge, trace_of
from lindisc.execution.context import Context
from lindisc.store.database import storage_errors
from lindisc.store.receipts import RequestKey

T = TypeVar("T")

LENGTH = struct.Struct("<Q")
TAKEN = b"."
"""Sent before the work begins. Until then, it is safe to give the work to another process."""
_NICENESS = 5
_IDLE_BEFORE_WARMING = 0.5


@dataclass(frozen=True)
class Work(Generic[T]):
    """An operation, which takes a context before these arguments."""

    operation: Callable[..., T]
    arguments: tuple[Any, ...] = ()
    named: dict[str, Any] = field(default_factory=dict)
    request: tuple[RequestKey, str] | None = None
    """The key and the owner of a request that makes a model."""

    @staticmethod
    def within(context: Context, operation: Callable[..., T], *arguments: Any) -> "Work[T]":
        return Work(operation, arguments, {}, (context.request_key, context.owner) if context.request_key else None)


@dataclass(frozen=True)
class EarlyAnswer:
    value: object


def message(value: object) -> bytes:
    """Pickles pass only between a server and its own children, over a private socket, and are never kept."""
    payload = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(payload)) + payload


def warm_up(context: Context) -> None:
    """Spares a later training the time that a first one takes to load and build what it needs."""
    from lindisc.training.train import rehearse

    rehearse(context)


def prepare_for_numbers() -> None:
    """What every process that scores or trains sets for itself."""
    np.seterr(all="ignore")  # Results are checked for overflow, which gives a clear error.
    # Bodies and blocks come and go by the thousand. Once glibc has freed an area this large, it reuses the pages of
    # smaller ones and does not ask the kernel for each anew: see M_MMAP_THRESHOLD in mallopt(3).
    np.empty(31 * 2**20, np.uint8)


def main() -> None:
    # What a library prints may quote a sample, and must not reach the server's log.
    with Path(os.devnull).open("wb") as nowhere:
        for descriptor in (1, 2):
            os.dup2(nowhere.fileno(), descriptor)
    os.nice(_NICENESS)
    with suppress(OSError):  # When memory runs out, Linux should kill a job and not the server.
        Path("/proc/self/oom_score_adj").write_text("1000")
    _discard_damaged_kernels(Path(os.environ["NUMBA_CACHE_DIR"]))
    prepare_for_numbers()
    for module in sys.argv[2:]:
        import_module(module)
    gc.freeze()
    gc.enable()
    # A wide table makes objects by the hundred thousand, and the collector would walk them again and again.
    gc.set_threshold(200_000)
    threading.Thread(target=_end_with_server, daemon=True).start()
    with socket.socket(fileno=int(sys.argv[1])) as channel, channel.makefile("rb") as incoming:
        context = Context(*_receive(incoming))
        context.answer_early = lambda value: channel.sendall(message(EarlyAnswer(value)))
        is_warm = False
        while True:
            work = _receive(incoming)
            channel.sendall(TAKEN)
            channel.sendall(message(_outcome(context, work)))
            del work
            _clear(context.scratch)
            gc.collect(0)
            if not is_warm and not select.select([channel], [], [], _IDLE_BEFORE_WARMING)[0]:
                warm_up(context)
                is_warm = True


def _discard_damaged_kernels(cache: Path) -> None:
    """Numba does not sync its files, so a power cut can leave them empty or short. It then fails on them for ever."""
    for path in cache.glob("*/*.nb[ci]"):
        with suppress(OSError), path.open("rb") as file:
            file.seek(max(path.stat().st_size - 1, 0))
            if file.read() != pickle.STOP:
                path.unlink()


def _end_with_server() -> None:
    os.read(0, 1)  # The server never writes here, so this returns when it is gone.
    os._exit(0)


def _receive(incoming: BinaryIO) -> Any:
    header = incoming.read(LENGTH.size)
    if not header:
        os._exit(0)
    return pickle.loads(incoming.read(LENGTH.unpack(header)[0]))


def _outcome(context: Context, work: Work[Any]) -> object:
    if work.request:
        context = context.for_request(*work.request)
    try:
        with storage_errors():
            return work.operation(context, *work.arguments, **work.named)
    except LindiscError as error:
        return error.with_traceback(None)
    except MemoryError:
        return TooLarge("memory_limit", "The machine ran out of memory for this work.")
    except BaseException as error:  # A panic in a library written in Rust is no Exception.
        return Crashed("internal_error", trace_of(error))


def _clear(scratch: Path) -> None:
    for path in scratch.iterdir():
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
