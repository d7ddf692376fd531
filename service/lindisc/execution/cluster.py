"""A `Runner` on a Dask cluster: each worker reads its own share of the pieces, and sends back one summary a pass."""

import logging
import pickle
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate, pairwise
from typing import Any, TypeVar

import numpy as np

from lindisc import __version__
from lindisc.errors import LindiscError, Unavailable
from lindisc.execution.worker_cache import WorkerCache
from lindisc.matrix.runner import Threads
from lindisc.tables.frames import Piece

try:
    import cloudpickle
    from distributed import Client, Future, KilledWorker, get_worker
    from distributed.client import FutureCancelledError
    from threadpoolctl import threadpool_limits
except ImportError:
    raise Unavailable(
        "dask_missing",
        "--dask-scheduler needs the dask extra. Install lindisc[dask] from a clone: pip install '.[dask]'.",
    ) from None

P = TypeVar("P")
S = TypeVar("S")

PATIENCE_SECONDS = 10
"""How long the scheduler may be silent, or without workers."""
_SECONDS_BETWEEN_CHECKS = 1
_CACHE_SHARE = 0.4
"""Of a worker's memory limit. Dask begins to spill at 0.6."""


@dataclass(frozen=True)
class _Share:
    """One worker's part of every pass. If the worker is lost, another takes it over as it is, so sums repeat."""

    address: str
    threads: int
    cache: Future
    """Dask drops it when the client leaves, however that happens."""


class Cluster:
    def __init__(self, client: Client, waiter: ThreadPoolExecutor, probe: Piece) -> None:
        self._client, self._waiter = client, waiter
        self._shares = [
            _Share(address, threads, self._submit(address, _new_cache, __version__, pickle.dumps(probe)))
            for address, threads in sorted(self._workers().items())
        ]

    def reduce(self, parts: Sequence[P], summarise: Callable[[P], S], merge: Callable[[S, S], S]) -> S:
        ends = list(accumulate((share.threads for share in self._shares), initial=0))
        bounds = pairwise(len(parts) * end // ends[-1] for end in ends)
        futures = []
        for share, (low, high) in zip(self._shares, bounds, strict=True):
            if low < high:
                # As bytes, which neither the scheduler nor Dask's search for futures has to look into.
                work = cloudpickle.dumps((parts[low:high], summarise, merge, share.threads, np.geterr()))
                futures.append(self._submit(share.address, _reduce_share, share.cache, work))
        summary: S = reduce(merge, map(self._summary, futures))
        return summary

    def _submit(self, address: str, function: Callable[..., Any], *arguments: Any) -> Future:
        if self._client.status != "running":
            raise _scheduler_lost()
        key = f"lindisc{function.__name__}-{secrets.token_hex(16)}"
        with _dask_errors():
            return self._client.submit(function, *arguments, key=key, workers=[address], allow_other_workers=True)

    def _summary(self, future: Future) -> Any:
        # Dask itself would wait for ever for a scheduler that hangs, or for a worker to come.
        result = self._waiter.submit(future.result)
        while not wait([result], _SECONDS_BETWEEN_CHECKS).done:
            self._workers()
        with _dask_errors():
            outcome = pickle.loads(result.result())
        if isinstance(outcome, LindiscError):
            raise outcome
        return outcome

    def _workers(self) -> dict[str, int]:
        """The threads of each worker, by its address."""
        for _ in range(PATIENCE_SECONDS):
            if self._client.status != "running":
                raise _scheduler_lost()
            with _dask_errors():
                if workers := self._client.nthreads(callback_timeout=PATIENCE_SECONDS):
                    return dict(workers)
            time.sleep(1)
        raise Unavailable("cluster_unavailable", f"The Dask scheduler has had no workers for {PATIENCE_SECONDS} s.")


@contextmanager
def connected(address: str, probe: Piece) -> Iterator[Cluster]:
    """The workers that are there now. Each shows that it sees the files, by opening `probe`."""
    # Failures reach the caller as errors, and the service's log has a format of its own.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        # Without direct_to_workers, the scheduler is the only address that this process connects to.
        client = Client(address, timeout=PATIENCE_SECONDS, set_as_default=False, direct_to_workers=False)
    except OSError:
        message = f"No Dask scheduler answered at --dask-scheduler within {PATIENCE_SECONDS} s."
        raise Unavailable("cluster_unavailable", message) from None
    except (ValueError, TypeError, ImportError, RuntimeError):
        message = "Dask cannot use --dask-scheduler. Check the address, Dask's TLS settings and its version."
        raise Unavailable("cluster_unavailable", message) from None
    waiter = ThreadPoolExecutor(1)
    try:
        yield Cluster(client, waiter, probe)
    finally:
        waiter.shutdown(wait=False)
        with suppress(OSError):
            client.close(timeout=_SECONDS_BETWEEN_CHECKS)


@contextmanager
def _dask_errors() -> Iterator[None]:
    try:
        yield
    except KilledWorker:
        message = "Every Dask worker that took this training died. They may need more memory."
        raise Unavailable("cluster_unavailable", message) from None
    except ImportError:
        raise _mismatch() from None
    except (OSError, FutureCancelledError):
        raise _scheduler_lost() from None


def _scheduler_lost() -> Unavailable:
    return Unavailable("cluster_unavailable", "The Dask scheduler was lost. Send the request again when it is back.")


def _mismatch() -> Unavailable:
    message = f"The Dask scheduler and every worker need lindisc[dask] {__version__}, as this server has."
    return Unavailable("cluster_mismatch", message)


def _new_cache(version: str, probe: bytes) -> WorkerCache:
    """Runs on a worker, before its first pass."""
    if version != __version__:
        raise _mismatch()
    try:
        pickle.loads(probe).open()
    except (LindiscError, OSError):
        message = "A Dask worker cannot read the dataset. Workers must see the same files at the same paths as here."
        raise Unavailable("cluster_mismatch", message) from None
    import scipy.linalg  # noqa: F401  SciPy brings a second BLAS, which must be loaded to be limited.

    threadpool_limits(1, "blas")
    return WorkerCache(_CACHE_SHARE * (get_worker().memory_manager.memory_limit or 0))


def _reduce_share(cache: WorkerCache, work: bytes) -> bytes:
    """Runs on a worker. Our errors are returned, since Dask would log them and they may quote a cell."""
    # Dask has no public way for a task to learn that it is cancelled, which is why pyproject.toml bounds its version.
    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    def unless_cancelled(part: Any) -> Any:
        if task.state == "cancelled":
            raise _scheduler_lost()
        return summarise(part)

    try:
        parts, summarise, merge, threads, error_state = cache.unpack(work)
        with np.errstate(**error_state):
            outcome = Threads(threads).reduce(parts, unless_cancelled, merge)
    except LindiscError as error:
        outcome = error
    return pickle.dumps(outcome, pickle.HIGHEST_PROTOCOL)
