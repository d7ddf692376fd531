"""Fits that do not depend on each other, side by side. It pays for solvers that keep to one thread."""

import contextvars
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any, TypeVar

from lindisc.solvers.problem import Budget

T = TypeVar("T")


class Overlap(ThreadPoolExecutor):
    """Nothing queues, so no more than `threads` fits hold memory at once."""

    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        self._helpers, self._started = threads - 1, list[Future[Any]]()

    def start(self, work: Callable[[Budget], T], budget: Budget) -> Callable[[], T]:
        """On a free helper thread, or else now, on this one, which alone may report progress. Gives the wait for it."""
        if sum(not each.done() for each in self._started) >= self._helpers:
            result = work(budget)
            return lambda: result
        silent = replace(budget, progress=lambda iteration, objective: None)
        self._started.append(future := self.submit(contextvars.copy_context().run, work, silent))
        return future.result
