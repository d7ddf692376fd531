"""`/models`: listing, showing, deleting, evaluating, updating, exporting and importing."""

import asyncio
from contextlib import suppress
from typing import Annotated

import orjson
from fastapi import Query
from starlette.requests import Request
from starlette.responses import Response

from lindisc.api.access import Access
from lindisc.api.bodies import Incoming
from lindisc.api.making import make_model
from lindisc.api.routing import ModelName, Operation, Routes, json_reply
from lindisc.api.service import service_of
from lindisc.errors import StorageFull
from lindisc.execution.context import Context
from lindisc.exports.json import export_model, import_model
from lindisc.exports.sql import export_sql
from lindisc.model.terms import term_list
from lindisc.schemas.models import Model, ModelExport, ModelPage
from lindisc.schemas.requests import DecisionRequest, EvaluateRequest, ExportParameters, ModelFilter, UpdateRequest
from lindisc.schemas.results import Evaluation
from lindisc.schemas.terms import TermList
from lindisc.scoring.evaluate import evaluate
from lindisc.training.progress import fail_abandoned
from lindisc.training.redecide import redecide

routes = Routes("models")

_EXAMPLES = {"For the model named example": {"samples": [[1, 1], [3, 3]], "labels": ["w1", "w2"]}}
_STORED = {201: ("The new model, which is on disk.", Model)}


def _up_to_date(request: Request) -> Context:
    context = service_of(request).context
    with suppress(StorageFull):
        fail_abandoned(context)
    return context


@routes.add(Operation("GET", "/models", "listModels", Access.READ, {200: ("A page of models.", ModelPage)}))
def list_models(request: Request, wanted: Annotated[ModelFilter, Query()]) -> Response:
    """List models, newest first."""
    items, position = _up_to_date(request).models.page(wanted)
    following = None if position is None else str(position)
    return json_reply(orjson.dumps({"items": list(map(orjson.Fragment, items)), "next": following}))


@routes.add(
    Operation(
        "POST",
        "/models/import",
        "importModel",
        Access.WRITE,
        _STORED,
        ModelExport,
        (409,),
        request_headers=["Idempotency-Key"],
    )
)
async def import_document(request: Request) -> Response:
    """Import a model.

    The copy scores bit for bit as the original does. It gets an id of its own, and no alias.
    """
    jobs = service_of(request).jobs
    return await make_model(request, jobs.general, lambda context, body, _: jobs.make(context, import_model, body))


@routes.add(Operation("GET", "/models/{id}", "getModel", Access.READ, {200: ("The model.", Model)}))
def get_model(request: Request, name: ModelName) -> Response:
    """Show a model."""
    return json_reply(_up_to_date(request).models.show(name))


@routes.add(
    Operation("GET", "/models/{id}/terms", "getModelTerms", Access.READ, {200: ("Its terms.", TermList)}, errors=(409,))
)
async def get_terms(request: Request, name: ModelName) -> Response:
    """Show what a model has learnt, term by term."""
    classifiers = service_of(request).context.classifiers
    classifier = await classifiers.loaded(classifiers.get, name)
    return await asyncio.to_thread(lambda: json_reply(term_list(classifier)))


@routes.add(
    Operation(
        "POST",
        "/models/{id}/decision",
        "decideModel",
        Access.WRITE,
        _STORED,
        DecisionRequest,
        (409,),
        {"For the model named example": {"threshold": 0.2}},
        request_headers=["Idempotency-Key"],
    )
)
async def set_decision(request: Request, name: ModelName) -> Response:
    """Set a threshold or costs.

    The result is a new model with the same weights and probabilities.
    """
    jobs = service_of(request).jobs
    return await make_model(request, jobs.general, lambda context, body, _: jobs.make(context, redecide, name, body))


@routes.add(
    Operation("DELETE", "/models/{id}", "deleteModel", Access.WRITE, {204: ("It is gone.", None)}, errors=(409,))
)
def delete_model(request: Request, name: ModelName) -> Response:
    """Delete a model.

    It takes an id, not an alias. If the model is still training, the work stops.
    """
    service_of(request).context.models.delete(name)
    return Response(status_code=204)


@routes.add(
    Operation(
        "POST",
        "/models/{id}/evaluate",
        "evaluateModel",
        Access.READ,
        {200: ("The metrics.", Evaluation)},
        EvaluateRequest,
        (409,),
        _EXAMPLES,
    )
)
async def evaluate_model(request: Request, name: ModelName) -> Response:
    """Measure a model on labelled samples."""
    jobs = service_of(request).jobs
    async with Incoming(request).queued(jobs.general) as (body, _):
        return json_reply(await jobs.run(evaluate, name, body))


@routes.add(
    Operation(
        "POST",
        "/models/{id}/update",
        "updateModel",
        Access.WRITE,
        _STORED,
        UpdateRequest,
        (409,),
        _EXAMPLES,
        request_headers=["Idempotency-Key"],
    )
)
async def update_model(request: Request, name: ModelName) -> Response:
    """Learn from more samples.

    The result is a new model. An update through an alias moves the alias to it.
    """
    jobs = service_of(request).jobs
    return await make_model(request, jobs.general, lambda context, body, _: jobs.update(context, name, body))


@routes.add(
    Operation(
        "GET",
        "/models/{id}/export",
        "exportModel",
        Access.READ,
        {200: ("The document or, as plain text, the query.", ModelExport)},
        errors=(409, 429, 503),
    )
)
async def export_document(
    request: Request, name: ModelName, parameters: Annotated[ExportParameters, Query()]
) -> Response:
    """Export a model as one self-contained document, or as SQL."""
    parameters.check()
    jobs = service_of(request).jobs
    async with Incoming(request).queued(jobs.general):
        if parameters.format == "sql":
            return Response(await jobs.run(export_sql, name, parameters), media_type="text/plain")
        return json_reply(await jobs.run(export_model, name))
