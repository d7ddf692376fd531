"""Decides where and when heavy work runs, and sees background trainings through."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Concatenate, ParamSpec, TypeVar

from lindisc.errors import Crashed, LindiscError
from lindisc.jobs.lanes import Lane
from lindisc.jobs.pool import Pool
from lindisc.operations.context import Context
from lindisc.operations.progress import interrupted, mark_failed
from lindisc.operations.train import Trained, train
from lindisc.schemas.decoding import Body

P = ParamSpec("P")
T = TypeVar("T")

_SECONDS_BETWEEN_CHECKS = 0.2


class Jobs:
    def __init__(
        self, context: Context, on_change: Callable[[Lane], None], on_crash: Callable[[Crashed], LindiscError]
    ) -> None:
        """`on_crash` records a fault of ours, and gives the error to show for it."""
        settings = context.settings
        self._context, self._pool, self._on_crash = context, Pool(context), on_crash
        self.training = Lane("training", settings.training_slots, settings.queue_limit, on_change)
        self.general = Lane("general", max(2, settings.training_slots), settings.queue_limit, on_change)
        self._background: set[asyncio.Task[None]] = set()

    async def run(self, operation: Callable[Concatenate[Context, P], T], *arguments: P.args, **named: P.kwargs) -> T:
        async with self.general.slot():
            return await self._pool.run(operation, *arguments, **named)

    async def train(self, criterion: str, body: Body, held: ExitStack) -> Trained:
        """`held` has the request's place in the queue and its body. A background training takes them over."""
        trained = None
        if not self.training.has_free_slot:
            # Refuse bad input, accept background work and do quick work without waiting for the long trainings.
            trained = await self.run(train, criterion, body, False)
        if trained is None:
            trained = await self._train_in_slot(criterion, body, None)
        if trained.outcome == "queued":
            task = asyncio.create_task(self._see_through(criterion, body, trained.id, held.pop_all()))
            self._background.add(task)
            task.add_done_callback(self._background.discard)
        return trained

    async def _train_in_slot(self, criterion: str, body: Body, queued_id: str | None) -> Trained:
        async with self.training.slot():
            trained = await self._pool.run(train, criterion, body, True, queued_id)
        assert trained is not None
        return trained

    async def _see_through(self, criterion: str, body: Body, model_id: str, held: ExitStack) -> None:
        work = asyncio.create_task(self._train_in_slot(criterion, body, model_id))
        failure = None
        try:
            # Another worker may get the delete, so the database is the only place to learn of it.
            while not work.done() and self._context.models.exists(model_id):
                await asyncio.wait([work], timeout=_SECONDS_BETWEEN_CHECKS)
            if work.done():
                work.result()
        except LindiscError as error:
            failure = self._on_crash(error) if isinstance(error, Crashed) else error
        except (asyncio.CancelledError, OSError):
            failure = interrupted()
        finally:
            work.cancel()
            await asyncio.wait([work])
            held.close()
        while failure:
            with suppress(LindiscError):
                await asyncio.to_thread(mark_failed, self._context, model_id, failure)
                return
            await asyncio.sleep(1)  # The disk is full. The failure is recorded when there is room again.

    async def close(self, drain_seconds: float) -> None:
        if self._background:
            await asyncio.wait(self._background, timeout=max(drain_seconds, 0))
        while self._background:
            for task in self._background:
                task.cancel()
            await asyncio.wait(self._background, timeout=1)
        await self._pool.close()
