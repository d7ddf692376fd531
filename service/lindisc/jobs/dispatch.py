"""Decides where and when heavy work runs, and sees background trainings through."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import ExitStack
from functools import partial
from typing import Any, Concatenate, ParamSpec, TypeVar
from weakref import WeakValueDictionary

from lindisc.errors import Busy, Conflict, Crashed, LindiscError, NotFound, StorageFull, quoted, trace_of
from lindisc.execution.context import Context
from lindisc.jobs.pool import Pool
from lindisc.jobs.process import Work
from lindisc.jobs.queues import Queue
from lindisc.schemas.decoding import Body
from lindisc.store.models import interrupted
from lindisc.store.receipts import Trained
from lindisc.training.train import Training, train, train_if_light
from lindisc.training.update import update

P = ParamSpec("P")
T = TypeVar("T")

_SECONDS_BETWEEN_CHECKS = 0.2
_LIGHT_BODY = 2**18
_LIGHT_IN_A_ROW = 50
"""After so many trainings in this process, one is started for the rest, so that they do not slow scoring."""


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
        self._light_turn, self._light_count = asyncio.Lock(), 0

    async def run(self, operation: Callable[Concatenate[Context, P], T], *arguments: P.args, **named: P.kwargs) -> T:
        return await self._in_slot(self.general, Work(operation, arguments, named))

    async def score(self, operation: Callable[Concatenate[Context, P], T], *arguments: P.args, **named: P.kwargs) -> T:
        return await self._in_slot(self.scoring, Work(operation, arguments, named))

    async def _in_slot(self, queue: Queue, work: Work[T], on_early_answer: Callable[[Any], None] | None = None) -> T:
        async with queue.slot():
            return await self._pool.run(work, on_early_answer)

    async def make(self, context: Context, operation: Callable[..., Trained], *arguments: Any) -> Trained:
        """Run an operation that makes a model. `context` is the request's own."""
        return await self._in_slot(self.general, Work.within(context, operation, *arguments))

    async def update(self, context: Context, name: str, body: Body) -> Trained:
        """Updates of one name run in the order of their arrival, and hold no slot while they wait."""
        async with self._turns.setdefault(name, asyncio.Lock()):
            return await self.make(context, update, name, body)

    async def train(self, context: Context, criterion: str, body: Body, held: ExitStack) -> Trained:
        """`held` has the request's place in the queue and its body. A background training takes them over."""
        if trained := await self._train_here(context, criterion, body):
            return trained
        queued: asyncio.Future[Trained] = asyncio.get_running_loop().create_future()
        training = Training(criterion, body, context.temporary_path())
        work = asyncio.create_task(self._train_in_job(context, training, held, queued.set_result))
        try:
            await asyncio.wait([work, queued], return_when=asyncio.FIRST_COMPLETED)
            if not queued.done():
                return work.result()
        except BaseException:
            await _stopped(work)
            # A model may have been queued, and nobody will train it or hear of it.
            for model_id, owner in context.models.unfinished():
                if owner == context.owner:
                    await asyncio.wait([self._start(_persist(context.models.delete, model_id))], timeout=1)
            raise
        self._start(self._see_through(work, queued.result().id, held.pop_all()))
        return queued.result()

    async def _train_here(self, context: Context, criterion: str, body: Body) -> Trained | None:
        """A small training is over long before a job process would have started."""
        if self._pool.is_warm or self._light_turn.locked() or not isinstance(body, bytes) or len(body) > _LIGHT_BODY:
            return None
        async with self._light_turn:
            # A thread cannot be stopped, so storing is a step of its own, which a cancelled request never takes.
            if not (commit := await asyncio.to_thread(train_if_light, context, criterion, body)):
                return None
            self._light_count += 1
            if self._light_count % _LIGHT_IN_A_ROW == 0:
                self._start(self._pool.warm_up())
            return await asyncio.to_thread(commit)

    async def _train_in_job(
        self, context: Context, training: Training, held: ExitStack, on_queued: Callable[[Trained], None]
    ) -> Trained:
        outcome: Trained | Training = training
        work: Callable[..., Work[Trained | Training]] = partial(Work.within, context, train)
        if not self.training.has_free_slot:
            # Refuse bad input, accept background work and do quick work without waiting for the long trainings.
            held.callback(_in_thread, partial(training.spill.unlink, missing_ok=True))
            outcome = await self._in_slot(self.general, work(training, False))
            if isinstance(outcome, Trained):
                return outcome
            self._keep_datasets(outcome, held)
            if outcome.queued:
                on_queued(outcome.queued)
        outcome = await self._in_slot(self.training, work(outcome, True), on_queued)
        assert isinstance(outcome, Trained)
        return outcome

    def _keep_datasets(self, training: Training, held: ExitStack) -> None:
        for name, (file, _) in training.datasets.items():
            kept = ExitStack()
            held.callback(_in_thread, kept.close)
            try:
                kept.enter_context(self._context.datasets.kept(file))
            except FileNotFoundError:
                message = f"Dataset {quoted(name)} was replaced or deleted while this request was checked."
                raise Conflict("dataset_changed", message) from None

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)
        return task

    async def _see_through(self, work: asyncio.Task[Trained], model_id: str, held: ExitStack) -> None:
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
            await _stopped(work)
            held.close()
        if failure and model_id in dict(models.unfinished()):
            await _persist(models.fail, model_id, self._on_failure(model_id, failure))

    async def close(self, drain_seconds: float) -> None:
        if self._background:
            await asyncio.wait(self._background, timeout=max(drain_seconds, 0))
        while self._background:
            for task in self._background:
                task.cancel()
            await asyncio.wait(self._background, timeout=1)
        await self._pool.close()


async def _stopped(work: asyncio.Task[Any]) -> None:
    work.cancel()
    await asyncio.gather(work, return_exceptions=True)


def _in_thread(removal: Callable[[], object]) -> None:
    """Removing a large file takes long enough to hold up other requests."""
    asyncio.get_running_loop().run_in_executor(None, removal)


async def _persist(write: Callable[P, None], *arguments: P.args, **named: P.kwargs) -> None:
    """Try until the disk has room again, so that no model stays unfinished for ever."""
    while True:
        try:
            return await asyncio.to_thread(write, *arguments, **named)
        except NotFound:
            return None
        except (StorageFull, Busy):
            await asyncio.sleep(1)
