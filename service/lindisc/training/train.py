"""A training request, from its body to its stored model."""

import pickle
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from lindisc.criteria.registry import CRITERIA
from lindisc.errors import LindiscError
from lindisc.execution.context import Context
from lindisc.matrix.arrays import Floats
from lindisc.schemas.decoding import Body, decode_samples
from lindisc.schemas.models import Model, ModelSummary
from lindisc.schemas.requests import TrainRequest, train_request
from lindisc.store.datasets import Datasets, Version
from lindisc.store.models import StoredModel, with_aliases
from lindisc.store.receipts import Trained
from lindisc.training.learn import is_quick, learn, queued_model
from lindisc.training.prepare import prepared
from lindisc.training.progress import ProgressWriter, deleted_meanwhile

_FOUR_POINTS = b'{"samples": [[0], [2], [1], [3]], "labels": [0, 0, 1, 1]}'


@dataclass(frozen=True)
class Training:
    """A request, with what checking it found if it has had to wait for a slot."""

    criterion: str
    body: Body
    spill: Path
    """Where the decoded request waits."""
    datasets: dict[str, Version] = field(default_factory=dict)
    """The dataset as it was when it was checked. That is the one to train on, whatever has its name later."""
    queued: Trained | None = None


def train(context: Context, training: Training, has_slot: bool) -> Trained | Training:
    """Without a slot only quick work is done. Other work is checked, and comes back to be tried again with one."""
    request, matrix = _decoded(context, training)
    began, queued = time.monotonic(), training.queued
    context.datasets = Datasets(context.database, training.datasets)
    with prepared(context, CRITERIA[training.criterion], request, matrix) as data:
        facts = Model.model_validate_json(queued.document) if queued else queued_model(context, data)
        if request.background and not queued:
            with context.database.transaction():
                context.models.add(StoredModel(facts), context.owner)
                queued = acknowledged(context, facts.id, "queued")
            if has_slot:
                context.answer_early(queued)
        if not has_slot and (queued or not is_quick(data)):
            with training.spill.open("wb") as file:
                pickle.dump((dict(request), matrix), file, pickle.HIGHEST_PROTOCOL)
            return replace(training, body=b"", queued=queued)
        model = learn(context, data, facts, ProgressWriter(context, facts if queued else None), began)
    return _commit(context, request, model)


def train_if_light(context: Context, name: str, body: bytes) -> Callable[[], Trained] | None:
    """For the process that scores: what stores the model, or None unless the work is quick and needs only NumPy."""
    criterion, (request, matrix) = CRITERIA[name], decode_samples(train_request(name), body, context.memory)
    able = criterion.capabilities(request.options or criterion.options())
    if request.dataset is not None or request.background or able.sequential or able.selects:
        return None
    began = time.monotonic()
    with np.errstate(all="ignore"), prepared(context, criterion, request, matrix) as data:
        if not is_quick(data) or not data.samples.encoding.listed:
            return None
        model = learn(context, data, queued_model(context, data), ProgressWriter(context, None), began)
    return partial(_commit, context, request, model)


def rehearse(context: Context) -> None:
    """Build the validators and load the modules that a first training would otherwise wait for."""
    for name in ("mse", "logistic"):
        with suppress(LindiscError):  # A limit may be too tight even for this.
            train_if_light(context, name, _FOUR_POINTS)
    for kind in (Model, ModelSummary):
        kind.model_rebuild()


def _decoded(context: Context, training: Training) -> tuple[TrainRequest, Floats | None]:
    kind = train_request(training.criterion)
    if not training.spill.exists():
        return decode_samples(kind, training.body, context.memory)
    with training.spill.open("rb") as file:  # Written by this server's own job, in a folder that no one else may enter.
        fields, matrix = pickle.load(file)
    return kind.model_construct(**fields), matrix


def _commit(context: Context, request: TrainRequest, model: StoredModel) -> Trained:
    model_id = model.facts.id
    if not request.store:
        return Trained("unstored", model_id, with_aliases(model.document(), "[]"))
    with context.database.transaction():
        if request.alias and model.classifier:
            model.facts.warnings += context.aliases.changes(request.alias, model.classifier)
        if not request.background:
            context.models.add(model)
        elif not context.models.advance(model):
            raise deleted_meanwhile(model_id)
        if request.alias:
            context.aliases.point(request.alias, model_id)
        if request.background:  # It was acknowledged when it was queued.
            return Trained("stored", model_id, b"")
        return acknowledged(context, model_id)


def acknowledged(context: Context, model_id: str, outcome: Literal["stored", "queued"] = "stored") -> Trained:
    """The answer for a new model. Whatever makes one calls this last, within the transaction that stores it."""
    trained = Trained(outcome, model_id, context.models.show(model_id))
    if context.request_key:
        context.receipts.add(context.request_key, trained)
    return trained
