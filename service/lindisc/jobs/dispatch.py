"""Decides where and when heavy work runs, and sees background trainings through."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import ExitStack
from typing import Any, Concatenate, ParamSpec, TypeVar
from weakref import WeakValueDictionary

from lindisc.errors import Busy, Conflict, Crashed, LindiscError, NotFound, StorageFull, quoted, trace_of
from lindisc.execution.context import Context
from lindisc.jobs.pool import Pool
from lindisc.jobs.queues import Queue
from lindisc.jobs.tickets import Ticket, run_ticket
from lindisc.schemas.decoding import Body
from lindisc.store.datasets import Version
from lindisc.store.models import interrupted
from lindisc.training.train import Trained
from lindisc.training.update import update

P = ParamSpec("P")
T = TypeVar("T")

_SECONDS_BETWEEN_CHECKS = 0.2


class Jobs:
    def __init__(
        self,
        context: Context,
        on_change: Callable[[Queue], None],
        on_failure: Callable[[str, LindiscError], LindiscError],
    ) -> None:
        """`on_failure` records why a model in the background failed, and gives the error to show for it."""
        settings = context.settings
        self._context, self._pool, self._on_failure = context, Pool(context), on_failure
        self.training = Queue("training", settings.training_slots, settings.queue_limit, on_change)
        self.general = Queue("general", max(2, settings.training_slots), settings.queue_limit, on_change)
        self.scoring = Queue("scoring", 2, settings.queue_limit, on_change)
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._background: set[asyncio.Task[None]] = set()

    async def run(self, operation: Callable[Concatenate[Context, P], T], *arguments: P.args, **named: P.kwargs) -> T:
        async with self.general.slot():
            return await self._pool.run(operation, *arguments, **named)

    async def score(self, operation: Callable[Concatenate[Context, P], T], *arguments: P.args, **named: P.kwargs) -> T:
        async with self.scoring.slot():
            return await self._pool.run(operation, *arguments, **named)

    async def update(self, name: str, body: Body) -> Trained:
        """Updates of one name run in the order of their arrival, and hold no slot while they wait."""
        async with self._turns.setdefault(name, asyncio.Lock()):
            return await self.run(update, name, body)

    async def train(self, criterion: str, body: Body, held: ExitStack) -> Trained:
        """`held` has the request's place in the queue and its body. A background training takes them over."""
        ticket, trained = Ticket.issue(self._context, criterion, body), None
        try:
            if not self.training.has_free_slot:
                # Refuse bad input, accept background work and do quick work without waiting for the long trainings.
                trained, datasets = await self.run(run_ticket, ticket, False)
            if trained is None:
                trained, datasets = await self._train_in_slot(ticket)
            if trained.outcome == "queued":
                ticket.queued_id, ticket.datasets = trained.id, datasets
                self._keep_datasets(ticket, held)
                self._start(self._see_through(ticket, trained.id, held.pop_all()))
            return trained
        except BaseException:
            # A model may have been queued, and nobody will train it or hear of it.
            for model_id, owner in self._context.models.unfinished():
                if owner == ticket.owner:
                    self._start(_persist(self._context.models.delete, model_id))
            raise

    async def _train_in_slot(self, ticket: Ticket) -> tuple[Trained, dict[str, Version]]:
        async with self.training.slot():
            trained, datasets = await self._pool.run(run_ticket, ticket, True)
        assert trained is not None
        return trained, datasets

    def _keep_datasets(self, ticket: Ticket, held: ExitStack) -> None:
        for name, (file, _) in ticket.datasets.items():
            kept = ExitStack()
            # Letting go may remove a large file, which takes long enough to hold up other requests.
            held.callback(asyncio.get_running_loop().run_in_executor, None, kept.close)
            try:
                kept.enter_context(self._context.datasets.kept(file))
            except FileNotFoundError:
                message = f"Dataset {quoted(name)} was replaced or deleted while this request was checked."
                raise Conflict("dataset_changed", message) from None

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)

    async def _see_through(self, ticket: Ticket, model_id: str, held: ExitStack) -> None:
        work = asyncio.create_task(self._train_in_slot(ticket))
        models, failure = self._context.models, None
        try:
            # Another worker may get the delete, so the database is the only place to learn of it.
            while not work.done() and models.exists(model_id):
                await asyncio.wait([work], timeout=_SECONDS_BETWEEN_CHECKS)
            if work.done():
                work.result()
        except LindiscError as error:
            failure = error
        except asyncio.CancelledError:
            failure = interrupted()
        except Exception as error:
            failure = Crashed("internal_error", trace_of(error))
        finally:
            work.cancel()
            await asyncio.wait([work])
            held.close()
        if failure and models.exists(model_id):
            await _persist(models.fail, model_id, self._on_failure(model_id, failure))

    async def close(self, drain_seconds: float) -> None:
        if self._background:
            await asyncio.wait(self._background, timeout=max(drain_seconds, 0))
        while self._background:
            for task in self._background:
                task.cancel()
            await asyncio.wait(self._background, timeout=1)
        await self._pool.close()


async def _persist(write: Callable[P, None], *arguments: P.args, **named: P.kwargs) -> None:
    """Try until the disk has room again, so that no model stays unfinished for ever."""
    while True:
        try:
            return await asyncio.to_thread(write, *arguments, **named)
        except NotFound:
            return None
        except (StorageFull, Busy):
            await asyncio.sleep(1)
