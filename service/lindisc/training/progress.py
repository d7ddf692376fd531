"""The stored state of a model that trains in the background."""

import math
import time
from contextlib import suppress

from lindisc.errors import Busy, NotFound, StorageFull
from lindisc.execution.context import Context, temporary_root
from lindisc.schemas.models import Model, Progress
from lindisc.store.models import StoredModel, interrupted
from lindisc.store.scratch import is_alive

_SECONDS_BETWEEN_WRITES = 0.25


def deleted_meanwhile(model_id: str) -> NotFound:
    return NotFound("model_not_found", f"Model {model_id} was deleted while it trained.")


class ProgressWriter:
    """Stores how far a queued model has come. Without one, it does nothing."""

    def __init__(self, context: Context, queued: Model | None) -> None:
        self._context, self._queued = context, queued
        self._stage, self._began, self._written = "", time.monotonic(), -math.inf

    def stage(self, name: str) -> None:
        self._stage = name
        self.step(0, math.nan)

    def step(self, iteration: int, objective: float) -> None:
        if self._queued is None or time.monotonic() - self._written < _SECONDS_BETWEEN_WRITES:
            return
        progress = Progress(
            stage=self._stage,
            iteration=iteration,
            objective=objective if math.isfinite(objective) else None,
            seconds=time.monotonic() - self._began,
        )
        model = self._queued.model_copy(update={"status": "training", "progress": progress})
        with suppress(Busy, StorageFull):  # There may be room again by the time that it matters.
            if not self._context.models.advance(StoredModel(model)):
                raise deleted_meanwhile(model.id)
        self._written = time.monotonic()


def fail_abandoned(context: Context) -> None:
    """Fail the unfinished models whose server process is gone."""
    if context.settings.read_only:
        return
    for model_id, owner in context.models.unfinished():
        if not is_alive(temporary_root(context.settings), owner):
            context.models.fail(model_id, interrupted())
