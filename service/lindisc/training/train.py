"""Training a model and storing it."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from lindisc.criteria.base import Criterion, Options
from lindisc.criteria.registry import CRITERIA
from lindisc.encoders.encoding import Encoding
from lindisc.errors import Notice
from lindisc.execution.context import Context
from lindisc.matrix.arrays import Floats
from lindisc.schemas.common import Caution
from lindisc.schemas.decoding import Body, decode_samples
from lindisc.schemas.models import Model, Tuning
from lindisc.schemas.names import new_model_id
from lindisc.schemas.requests import TrainRequest, train_request
from lindisc.solvers.problem import Budget
from lindisc.store.database import now
from lindisc.store.models import document_of, with_aliases
from lindisc.training.fit import Fit, cross_validate, fit, share_of
from lindisc.training.prepare import Prepared, checked_options, prepared
from lindisc.training.progress import ProgressWriter, deleted_meanwhile
from lindisc.training.report import report

SCALE_STATE = "probability_curvature"
_QUICK_CELLS = 200_000


@dataclass(frozen=True)
class Trained:
    outcome: Literal["stored", "unstored", "queued"]
    id: str
    document: bytes


def train(context: Context, name: str, body: Body, has_slot: bool, queued_id: str | None = None) -> Trained | None:
    """Train, or queue the model if the request says `background`; then call again with its `queued_id`.

    Without a training slot only quick work is done. None says that the request is valid and must wait for a slot.
    """
    criterion = CRITERIA[name]
    request, matrix = decode_samples(train_request(name), body, context.memory)
    options = checked_options(criterion, request, context.settings.max_seconds)
    began = time.monotonic()
    with prepared(context, criterion, options, request, matrix) as data:
        if queued_id:
            shell = Model.model_validate_json(context.models.show(queued_id))
        else:
            shell = _shell(name, request, options, data)
            if request.background:
                context.models.add(shell, {}, context.owner)
                return Trained("queued", shell.id, with_aliases(document_of(shell), "[]"))
            if not has_slot and not _is_quick(criterion, options, data):
                return None
        progress = ProgressWriter(context, shell if queued_id else None)
        model, state = _trained(context, criterion, options, data, shell, progress, began)
    if not request.store:
        return Trained("unstored", model.id, with_aliases(document_of(model), "[]"))
    with context.database.transaction():
        if not queued_id:
            context.models.add(model, state)
        elif not context.models.advance(model, state):
            raise deleted_meanwhile(model.id)
        if request.alias:
            context.aliases.point(request.alias, model.id)
        return Trained("stored", model.id, context.models.show(model.id))


def _is_quick(criterion: Criterion[Any], options: Options, data: Prepared) -> bool:
    cells = data.samples.size / 8 * data.samples.coding.discriminants
    able = criterion.capabilities(options)
    return cells <= _QUICK_CELLS and not (options.cv or able.open_ended or able.copies_held)


def _shell(criterion: str, request: TrainRequest, options: Options, data: Prepared) -> Model:
    """The model before it has weights."""
    samples = data.samples
    return Model(
        id=new_model_id(),
        criterion=criterion,
        status="queued",
        created_at=now(),
        dataset=request.dataset,
        label=data.label,
        classes=samples.classes,
        positive_class=samples.classes[samples.coding.positive] if len(samples.classes) == 2 else None,
        feature_names=[],
        columns=[],
        weights=[],
        bias=[],
        class_totals=samples.class_totals.tolist(),
        options=options.model_dump(),
        warnings=list(map(Caution.of, data.notices)),
    )


def budget_for(context: Context, options: Options, memory: float, began: float, progress: ProgressWriter) -> Budget:
    settings = context.settings
    deadline = began + min(options.time_limit or settings.max_seconds, settings.max_seconds)
    return Budget(deadline, memory, settings.threads, context.scratch, progress.step)


def _trained(
    context: Context,
    criterion: Criterion[Any],
    options: Options,
    data: Prepared,
    shell: Model,
    progress: ProgressWriter,
    began: float,
) -> tuple[Model, dict[str, Floats]]:
    samples, encoding = data.samples, data.samples.encoding
    budget = budget_for(context, options, data.memory, began, progress)
    fitted = fit(criterion, options, samples, share_of(budget, 1 + (options.cv or 0)), progress.stage)
    model, state = finished(shell, fitted, encoding, data.notices, time.monotonic() - began)
    deviations = fitted.review.deviations[encoding.starts].tolist()
    for column, deviation in zip(samples.columns, deviations, strict=True):
        if column.type == "number" and math.isfinite(deviation):
            column.deviation = deviation
    model.columns, model.feature_names = samples.columns, list(encoding.feature_names)
    if curve := fitted.curve:
        model.tuning = Tuning(**{name: getattr(curve, name) for name in Tuning.model_fields})
    if options.cv:
        model.cross_validation = cross_validate(criterion, options, samples, options.cv, budget, progress.stage)
    return model, state


def finished(
    shell: Model, fitted: Fit, encoding: Encoding, notices: Sequence[Notice], seconds: float
) -> tuple[Model, dict[str, Floats]]:
    """`shell` with the weights and the report of a fit, and the state that an update would continue from."""
    solution = fitted.solution
    notices = [*notices, *(fitted.curve.notices if fitted.curve else ()), *solution.notices]
    # The levels of a category add up to 1. The rank that this costs is our doing, and no news to the user.
    if encoding.spans and solution.redundant <= len(encoding.spans):
        notices = [notice for notice in notices if notice.code != "rank_deficient"]
    changes = {
        "status": "ready",
        "progress": None,
        "weights": fitted.review.weights.tolist(),
        "bias": fitted.review.bias.tolist(),
        "probability_scale": fitted.scale.value,
        "options": {**fitted.options.model_dump(), **solution.resolved, "positive_class": shell.positive_class},
        "warnings": list(map(Caution.of, notices)),
        "report": report(solution, fitted.review, seconds),
    }
    state = dict(solution.state)
    # A model whose moments overflow still scores; it only cannot be updated.
    if state and all(np.isfinite(array).all() for array in state.values()):
        return shell.model_copy(update=changes), state | {SCALE_STATE: np.array(fitted.scale.curvature)}
    return shell.model_copy(update=changes), {}
