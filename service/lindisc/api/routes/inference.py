"""`/v2`: the Open Inference Protocol, which KServe's and Triton's clients speak."""

from starlette.requests import Request
from starlette.responses import Response

from lindisc import __version__
from lindisc.api.access import Access
from lindisc.api.bodies import Incoming
from lindisc.api.routing import Operation, Routes, json_reply
from lindisc.api.service import service_of
from lindisc.errors import InvalidInput
from lindisc.schemas.inference import (
    InferenceRequest,
    InferenceResponse,
    ModelMetadata,
    ModelReadiness,
    ServerHealth,
    ServerMetadata,
)
from lindisc.scoring.inference import Target, infer, infer_if_light, metadata, model_id

routes = Routes("inference")

_JSON_LENGTH = "Inference-Header-Content-Length"
_EXAMPLES = {
    "For the model named example": {
        "inputs": [{"name": "samples", "shape": [2, 2], "datatype": "FP64", "data": [[1, 1], [3, 3]]}]
    }
}


def _json_length(request: Request) -> int | None:
    value = request.scope["header_values"].get(_JSON_LENGTH.lower().encode())
    if value is not None and not (value.isdigit() and len(value) < 19):
        raise InvalidInput("invalid_tensor", f"{_JSON_LENGTH} must be a number of bytes.")
    return None if value is None else int(value)


async def score_tensors(request: Request) -> Response:
    """Score tensors.

    With the binary tensor extension, in either direction, the tensors' bytes follow the JSON, and the header
    `Inference-Header-Content-Length` gives the length of the JSON.
    """
    service, incoming = service_of(request), Incoming(request)
    target, json_length = Target(**request.path_params), _json_length(request)
    small = await incoming.small()
    reply = (
        None
        if small is None
        else await service.context.classifiers.loaded(infer_if_light, service.context, target, small, json_length)
    )
    if reply is None:
        async with incoming.queued(service.jobs.scoring) as (body, _):
            reply = await service.jobs.score(infer, target, body, json_length)
    if reply.json_length is None:
        return json_reply(reply.body)
    return Response(reply.body, 200, {_JSON_LENGTH: str(reply.json_length)}, "application/octet-stream")


async def describe_model(request: Request) -> Response:
    """Show the tensors that a model takes and gives."""
    context = service_of(request).context
    return json_reply(await context.classifiers.loaded(metadata, context, Target(**request.path_params)))


async def check_model(request: Request) -> Response:
    """Check that a model can score."""
    target = Target(**request.path_params)
    model_id(service_of(request).context, target)
    return json_reply(ModelReadiness(name=target.name, ready=True))


async def check_server(request: Request) -> Response:
    """Check that the server is up."""
    return json_reply(ServerHealth(live=True, ready=True))


def _add_model_routes(path: str, kind: str) -> None:
    inferred = {200: ("The outputs.", InferenceResponse)}
    described, ready = {200: ("Its tensors.", ModelMetadata)}, {200: ("It is ready.", ModelReadiness)}
    operation = Operation(
        "POST",
        f"{path}/infer",
        f"infer{kind}",
        Access.SCORE,
        inferred,
        InferenceRequest,
        (409,),
        _EXAMPLES,
        request_headers=[_JSON_LENGTH],
        reply_headers=[_JSON_LENGTH],
    )
    routes.add(operation)(score_tensors)
    routes.add(Operation("GET", path, f"get{kind}Metadata", Access.SCORE, described, errors=(409,)))(describe_model)
    routes.add(Operation("GET", f"{path}/ready", f"check{kind}Ready", Access.SCORE, ready, errors=(409,)))(check_model)


_add_model_routes("/v2/models/{name}", "Model")
_add_model_routes("/v2/models/{name}/versions/{version}", "ModelVersion")
for _state in ("live", "ready"):
    _up = {200: ("It is.", ServerHealth)}
    routes.add(Operation("GET", f"/v2/health/{_state}", f"checkServer{_state.title()}", Access.OPEN, _up))(check_server)


@routes.add(Operation("GET", "/v2", "getServerMetadata", Access.OPEN, {200: ("The server.", ServerMetadata)}))
async def describe_server(request: Request) -> Response:
    """Show the server's version and extensions."""
    return json_reply(ServerMetadata(name="lindisc", version=__version__, extensions=["binary_tensor_data"]))
