"""Job processes, started when first needed and kept warm for a while."""

import asyncio
import mmap
import pickle
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar, cast

from lindisc.errors import InvalidInput, LindiscError, Unavailable
from lindisc.execution.context import Context
from lindisc.jobs.process import LENGTH, TAKEN, EarlyAnswer, Work, message, warm_up
from lindisc.jobs.spawning import spawn
from lindisc.store.database import storage_errors

T = TypeVar("T")

_IDLE_SECONDS = 300
_GRACE_SECONDS = 10
"""Solvers stop by themselves at the time limit. This is for them to report, before their process is killed."""
_LOST = (asyncio.IncompleteReadError, ConnectionError)


class _DiedIdle(Exception):
    """The process was killed before it took the work."""


class JobProcess:
    def __init__(self, context: Context) -> None:
        self._scratch = context.temporary_path()
        with storage_errors():
            self._scratch.mkdir()
        try:
            self._process, self._socket = spawn(context.settings)
        except OSError as error:
            self._scratch.rmdir()
            raise Unavailable("job_lost", f"No process could be started for this work: {error.strerror}.") from None
        settings = replace(context.settings, api_key=None, scoring_key=None)
        self._greeting = message((settings, self._scratch, context.owner))
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None
        self.retirement: asyncio.TimerHandle | None = None

    @property
    def resident(self) -> int:
        """Bytes in memory, where the system tells."""
        with suppress(OSError):
            return int(Path(f"/proc/{self._process.pid}/statm").read_text().split()[1]) * mmap.PAGESIZE
        return 0

    async def call(self, work: Work[Any], on_early_answer: Callable[[Any], None] | None) -> object:
        was_idle = self._streams is not None
        if self._streams is None:
            self._streams = await asyncio.open_connection(sock=self._socket, limit=2**22)
            self._streams[1].write(self._greeting)
        reader, writer = self._streams
        try:
            if writer.is_closing():
                raise ConnectionResetError
            writer.write(message(work))
            await reader.readexactly(len(TAKEN))
        except _LOST:
            if was_idle:
                raise _DiedIdle from None
            raise
        while True:
            (length,) = LENGTH.unpack(await reader.readexactly(LENGTH.size))
            answer = pickle.loads(await reader.readexactly(length))
            if not isinstance(answer, EarlyAnswer):
                return answer
            if on_early_answer:
                on_early_answer(answer.value)

    def kill(self) -> asyncio.Future[None]:
        self._process.kill()
        (self._streams[1] if self._streams else self._socket).close()
        return asyncio.get_running_loop().run_in_executor(None, self._clean_up)

    def _clean_up(self) -> None:
        self._process.communicate()
        shutil.rmtree(self._scratch, ignore_errors=True)


class Pool:
    """Runs operations in job processes. The queues bound how many run at once."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._idle: list[JobProcess] = []
        self._ending: set[asyncio.Future[None]] = set()

    @property
    def is_warm(self) -> bool:
        return bool(self._idle)

    async def warm_up(self) -> None:
        with suppress(LindiscError):
            await self.run(Work(warm_up))

    async def run(self, work: Work[T], on_early_answer: Callable[[Any], None] | None = None) -> T:
        """Cancelling the caller kills the process. Once this raises, the work can change nothing more."""
        process, limit = self._take(), self._context.settings.max_seconds
        try:
            async with asyncio.timeout(limit + _GRACE_SECONDS):
                outcome = await process.call(work, on_early_answer)
        except BaseException as error:
            await asyncio.shield(self._end(process))
            if isinstance(error, _DiedIdle):
                return await self.run(work, on_early_answer)
            if isinstance(error, TimeoutError):
                raise InvalidInput(
                    "time_limit", f"The work took more than {limit:g} seconds (--max-seconds)."
                ) from None
            if isinstance(error, _LOST):
                text = "The process that did this work was killed, perhaps for lack of memory."
                raise Unavailable("job_lost", text) from None
            raise
        process.retirement = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._retire, process)
        self._idle.append(process)
        if isinstance(outcome, LindiscError):
            raise outcome
        return cast(T, outcome)

    def _take(self) -> JobProcess:
        # Allocators keep much of what a large job freed, which would count against the next.
        while self._idle and self._idle[-1].resident > self._context.idle_memory:
            self._retire(self._idle[-1])
        if not self._idle:
            return JobProcess(self._context)
        process = self._idle.pop()  # The last one used has the most libraries loaded.
        if process.retirement:
            process.retirement.cancel()
        return process

    def _retire(self, process: JobProcess) -> None:
        if process in self._idle:
            self._idle.remove(process)
            self._end(process)

    def _end(self, process: JobProcess) -> asyncio.Future[None]:
        ending = process.kill()
        self._ending.add(ending)
        ending.add_done_callback(self._ending.discard)
        return ending

    async def close(self) -> None:
        while self._idle:
            self._end(self._idle.pop())
        await asyncio.gather(*self._ending)
