"""The stored state of a model that trains in the background."""

import math
import time

from lindisc.errors import LindiscError, NotFound
from lindisc.operations.context import Context, temporary_root
from lindisc.schemas.common import Caution
from lindisc.schemas.models import Model, Progress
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
        if not self._context.models.advance(model, {}):
            raise deleted_meanwhile(model.id)
        self._written = time.monotonic()


def mark_failed(context: Context, model_id: str, error: LindiscError) -> None:
    with context.database.transaction():
        if context.models.exists(model_id):
            model = Model.model_validate_json(context.models.show(model_id))
            reason = Caution(code=error.code, message=error.message)
            context.models.advance(model.model_copy(update={"status": "failed", "progress": None, "error": reason}), {})


def interrupted() -> LindiscError:
    return LindiscError("interrupted", "The server stopped before this training ended. Send the request again.")


def fail_abandoned(context: Context) -> None:
    """Fail the unfinished models whose server process is gone."""
    if context.settings.read_only:
        return
    for model_id, owner in context.models.unfinished():
        if not is_alive(temporary_root(context.settings), owner):
            mark_failed(context, model_id, interrupted())
