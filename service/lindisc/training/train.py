"""A training request, from its body to its stored model."""

import time
from dataclasses import dataclass
from typing import Literal

from lindisc.criteria.registry import CRITERIA
from lindisc.execution.context import Context
from lindisc.schemas.decoding import Body, decode_samples
from lindisc.schemas.models import Model
from lindisc.schemas.requests import train_request
from lindisc.store.models import StoredModel, with_aliases
from lindisc.training.learn import is_quick, learn, queued_model
from lindisc.training.prepare import prepared
from lindisc.training.progress import ProgressWriter, deleted_meanwhile


@dataclass(frozen=True)
class Trained:
    outcome: Literal["stored", "unstored", "queued"]
    id: str
    document: bytes


def train(context: Context, name: str, body: Body, has_slot: bool, queued_id: str | None = None) -> Trained | None:
    """Train, or queue the model if the request says `background`; then call again with its `queued_id`.

    Without a training slot only quick work is done. None says that the request is valid and must wait for a slot.
    """
    request, matrix = decode_samples(train_request(name), body, context.memory)
    began = time.monotonic()
    with prepared(context, CRITERIA[name], request, matrix) as data:
        if queued_id:
            queued = Model.model_validate_json(context.models.show(queued_id))
        else:
            queued = queued_model(context, data)
            if request.background:
                context.models.add(StoredModel(queued), context.owner)
                return Trained("queued", queued.id, with_aliases(StoredModel(queued).document(), "[]"))
            if not has_slot and not is_quick(data):
                return None
        model = learn(context, data, queued, ProgressWriter(context, queued if queued_id else None), began)
    if not request.store:
        return Trained("unstored", queued.id, with_aliases(model.document(), "[]"))
    with context.database.transaction():
        if not queued_id:
            context.models.add(model)
        elif not context.models.advance(model):
            raise deleted_meanwhile(queued.id)
        if request.alias:
            context.aliases.point(request.alias, queued.id)
        return Trained("stored", queued.id, context.models.show(queued.id))
