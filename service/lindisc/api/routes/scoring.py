"""`/predict` and `/predict/file`."""

import json
from pathlib import Path
from typing import Annotated

from fastapi import Query
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.types import Receive, Scope, Send

from lindisc.api.access import Access
from lindisc.api.bodies import Incoming
from lindisc.api.routing import Operation, Routes, json_reply
from lindisc.api.service import service_of
from lindisc.schemas.datasets import ScoreFileParameters
from lindisc.schemas.requests import PredictRequest
from lindisc.schemas.results import Prediction
from lindisc.scoring.predict import predict, predict_if_light
from lindisc.scoring.predict_file import predict_file

routes = Routes("scoring")

_EXAMPLES = {
    "A matrix": {"model": "example", "samples": [[1, 1], [3, 3]], "probabilities": True},
    "Records": {"model": "example-records", "records": [{"grams": 160, "skin": "rough"}], "explain": True},
}


@routes.add(
    Operation(
        "POST",
        "/predict",
        "predict",
        Access.SCORE,
        {200: ("The decisions.", Prediction)},
        PredictRequest,
        (404, 409),
        _EXAMPLES,
    )
)
async def score_samples(request: Request) -> Response:
    """Score samples."""
    service, incoming = service_of(request), Incoming(request)
    small = await incoming.small()
    reply = (
        None if small is None else await service.context.classifiers.loaded(predict_if_light, service.context, small)
    )
    if reply is None:
        async with incoming.queued(service.jobs.scoring) as (body, _):
            reply = await service.jobs.score(predict, body, request.scope["granted"] > Access.SCORE)
    return json_reply(reply)


class _TemporaryFileResponse(FileResponse):
    chunk_size = 2**20

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            Path(self.path).unlink()


@routes.add(
    Operation(
        "POST",
        "/predict/file",
        "predictFile",
        Access.SCORE,
        {200: ("A row per input row, in order.", "text/csv")},
        "application/octet-stream",
        (404, 409),
        reply_headers=["Lindisc-Model", "Lindisc-Warnings"],
    )
)
async def score_file(request: Request, parameters: Annotated[ScoreFileParameters, Query()]) -> Response:
    """Score a file.

    The answer has the columns of `keep`, then `label`, the scores and the probabilities. The header `Lindisc-Model`
    names the model that scored, and `Lindisc-Warnings` holds the warnings as a JSON array.
    """
    service = service_of(request)
    service.context.classifiers.ready_id(parameters.model)  # A wrong name is refused before the upload.
    target = service.context.temporary_path()
    try:
        async with Incoming(request, is_file=True).queued(service.jobs.scoring) as (body, _):
            scored = await service.jobs.score(predict_file, body, parameters, target)
    except BaseException:
        target.unlink(missing_ok=True)
        raise
    # `json` escapes all but printable ASCII, so no user's text can break out of the header.
    warnings = json.dumps([{"code": notice.code, "message": notice.message[:250]} for notice in scored.notices[:4]])
    headers = {"Lindisc-Model": scored.model, "Lindisc-Warnings": warnings}
    return _TemporaryFileResponse(target, headers=headers, media_type="text/csv")
