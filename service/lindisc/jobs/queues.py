"""Bounded queues. Training and scoring each have their own, so that no other work holds them up."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager

from lindisc.errors import Busy


class Queue:
    def __init__(self, name: str, slots: int, queue_limit: int, on_change: Callable[["Queue"], None]) -> None:
        self.name, self.admitted, self.running = name, 0, 0
        self._capacity, self._on_change = slots + queue_limit, on_change
        self._slots = asyncio.Semaphore(slots)
        on_change(self)

    @property
    def has_free_slot(self) -> bool:
        return not self._slots.locked()

    @contextmanager
    def place(self) -> Iterator[None]:
        """A place in the queue. It is taken before a large body is read, so the queue bounds the disk too."""
        if self.admitted >= self._capacity:
            raise Busy("queue_full", f"The {self.name} queue is full (--queue-limit). Try again in a few seconds.")
        self._count(admitted=1)
        try:
            yield
        finally:
            self._count(admitted=-1)

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        async with self._slots:
            self._count(running=1)
            try:
                yield
            finally:
                self._count(running=-1)

    def _count(self, admitted: int = 0, running: int = 0) -> None:
        self.admitted += admitted
        self.running += running
        self._on_change(self)
