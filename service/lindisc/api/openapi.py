"""The OpenAPI document, shaped so that client generators read it well."""

import json
import re
from collections.abc import Sequence
from typing import Any

from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from lindisc import __version__
from lindisc.api.access import Access
from lindisc.api.problems import MEDIA_TYPE
from lindisc.api.routing import Content, Operation, Route
from lindisc.encoders.registry import ENCODERS
from lindisc.schemas.common import Problem
from lindisc.schemas.inference import InferenceError, InferenceRequest, InferenceResponse
from lindisc.schemas.models import ModelExport
from lindisc.schemas.names import NAME_PATTERN

_REFERENCE = "#/components/schemas/{model}"
REPLY_HEADERS = {
    "X-Request-ID": "Names this request in the log. It is yours, if you sent one.",
    "Location": "Where it is.",
    "Retry-After": "The seconds to wait before trying again.",
    "WWW-Authenticate": "Always `Bearer`.",
    "Lindisc-Model": "The id of the model that scored.",
    "Lindisc-Warnings": "The first warnings, as a JSON array.",
    "Inference-Header-Content-Length": "The length of the JSON, if binary tensors follow it.",
}
_HEADERS_BY_STATUS = {
    "201": ["Location"],
    "202": ["Location"],
    "401": ["WWW-Authenticate"],
    "429": ["Retry-After"],
    "503": ["Retry-After"],
}
_REQUEST_HEADERS = {
    "Idempotency-Key": "Any text of up to 255 characters. A request that is sent again with it makes no second model.",
    "If-None-Match": "`*`: only if nothing has this name yet.",
    "Inference-Header-Content-Length": REPLY_HEADERS["Inference-Header-Content-Length"],
}
_ERRORS = {
    400: "A header does not fit the body, or asks for a part of it to be replaced.",
    401: "The key is absent or wrong.",
    403: "The key may only score, the server is read-only, or the request came from another site.",
    404: "The model, alias or dataset does not exist.",
    409: "What is stored does not allow this now.",
    412: "The condition in `If-None-Match` or `If-Match` does not hold.",
    413: "The input is past a limit of size or memory.",
    414: "The URL is too long.",
    415: "`Content-Encoding` is neither gzip nor deflate.",
    422: "The input is wrong. `errors` names the places.",
    429: "A queue is full. Try again after `Retry-After` seconds.",
    503: "The process or the cluster that did the work was lost, or the server is stopping.",
    507: "The disk is full. Nothing was changed.",
}
# The inference routes read their paths by themselves, for speed, so FastAPI does not know of these.
_INFERENCE_PARAMETERS = {
    "name": "The id of a model, or an alias.",
    "version": "The id of a model that the name stands for, or stood for.",
}
_BYTES = "application/octet-stream"
# Without names of their own, these would be a new type in each request, such as `TrainMseRequestRecordsType0Item`.
_SHARED_TYPES = {
    "records": ("SampleRecord", "One sample: a number, a string, a boolean or null per column."),
    "missing": ("MissingRule", "What a missing cell leads to."),
    "unlabelled": ("UnlabelledRule", "What a row with no label leads to."),
    "schedule": ("Schedule", "How the size of the step changes."),
    "class_weight": ("ClassWeight", "How the classes are weighted."),
}


def _resolved(content: Content) -> type[BaseModel] | str | None:
    return content if content is None or isinstance(content, (str, type)) else content()


def _content(content: Content, is_reply: bool = False) -> dict[str, Any]:
    kind = _resolved(content)
    if isinstance(kind, type):
        other = _content(_BYTES) if kind in (InferenceRequest, InferenceResponse) else {}
        other |= _content("text/plain") if kind is ModelExport and is_reply else {}
        return {"application/json": {"schema": {"$ref": _REFERENCE.format(model=kind.__name__)}}} | other
    if kind is None:
        return {}
    return {
        kind: {"schema": {"type": "string"} if kind.startswith("text/") else {"type": "string", "format": "binary"}}
    }


def _error_statuses(operation: Operation, has_query: bool) -> list[int]:
    statuses = {422, *operation.errors}
    if has_query:
        statuses.add(414)
    if operation.access > Access.OPEN:
        statuses |= {401, 403}
    if operation.access is Access.WRITE:
        statuses |= {429, 507}
    if "If-None-Match" in operation.request_headers:
        statuses.add(412)
    if operation.body:
        statuses |= {400, 413, 415, 429, 503, 507}
    if "{" in operation.path:
        statuses.add(404)
    return sorted(statuses)


def _errors(operation: Operation, has_query: bool) -> dict[str, dict[str, Any]]:
    statuses = _error_statuses(operation, has_query)
    if not operation.path.startswith("/v2"):
        problem = {MEDIA_TYPE: _content(Problem)["application/json"]}
        return {str(status): {"description": _ERRORS[status], "content": problem} for status in statuses}
    reasons = {status: _ERRORS[status] for status in statuses if status != 422} | {400: "The input is wrong."}
    return {str(status): {"description": text, "content": _content(InferenceError)} for status, text in reasons.items()}


def _describe(entry: dict[str, Any], operation: Operation) -> None:
    responses: dict[str, dict[str, Any]] = {}
    for status, (description, content) in operation.replies.items():
        responses[str(status)] = {"description": description} | (
            {"content": _content(content, is_reply=True)} if content else {}
        )
    if "parameters" not in entry and (names := re.findall(r"{(\w+)}", operation.path)):
        common = {"in": "path", "required": True, "schema": {"type": "string", "pattern": NAME_PATTERN}}
        entry["parameters"] = [{"name": name, "description": _INFERENCE_PARAMETERS[name], **common} for name in names]
    has_query = any(parameter["in"] == "query" for parameter in entry.get("parameters", ()))
    entry["responses"] = responses | _errors(operation, has_query)
    for code, response in entry["responses"].items():
        names = ["X-Request-ID", *_HEADERS_BY_STATUS.get(code, ()), *(operation.reply_headers if code < "3" else ())]
        response["headers"] = {name: {"$ref": f"#/components/headers/{name}"} for name in names}
    for name in operation.request_headers:
        header = {"name": name, "in": "header", "description": _REQUEST_HEADERS[name], "schema": {"type": "string"}}
        entry.setdefault("parameters", []).append(header)
    entry["security"] = [] if operation.access is Access.OPEN else [{"key": []}, {}]
    if operation.body:
        body = _content(operation.body)
        if operation.examples:
            body["application/json"]["examples"] = {
                title: {"summary": title, "value": value} for title, value in operation.examples.items()
            }
        entry["requestBody"] = {"required": operation.needs_body, "content": body}
    for parameter in entry.get("parameters", ()):
        # A parameter is left out, never null.
        schema = parameter["schema"]
        schema.update(schema.pop("anyOf", [{}])[0])
        _tidy(schema)


def _tidy(schema: dict[str, Any]) -> None:
    """Give numbers their size, or some generators use 32 bits, and drop the titles that pydantic makes up."""
    schema.pop("title", None)
    if schema.get("default", True) is None:
        del schema["default"]
    if size := {"number": "double", "integer": "int64"}.get(schema.get("type", "")):
        schema["format"] = size
    lists = [choice for choice in schema.get("anyOf", ()) if choice.get("type") == "array"]
    if len(lists) > 1:  # The Java that is generated for a choice of lists does not compile.
        schema["anyOf"] = [{"type": "array", "items": {}}, *(other for other in schema["anyOf"] if other not in lists)]
    for part in (
        *schema.get("properties", {}).values(),
        *schema.get("anyOf", ()),
        schema.get("items"),
        schema.get("additionalProperties"),
    ):
        if isinstance(part, dict):
            _tidy(part)


def _name_encodings(schemas: dict[str, Any]) -> None:
    """Requests lie below the encoders' registry, and so cannot list its names."""
    reads = {name: encoder.reads for name, encoder in ENCODERS.items() if encoder.offered}
    description = "How a column becomes features. `x-reads` says how each reads its cells."
    schemas["Encoding"] = {"type": "string", "enum": list(reads), "x-reads": reads, "description": description}
    for schema in schemas.values():
        if encode := schema.get("properties", {}).get("encode"):
            encode["anyOf"][0]["additionalProperties"] = {"$ref": _REFERENCE.format(model="Encoding")}


def _name_shared_types(schemas: dict[str, Any]) -> None:
    for schema in list(schemas.values()):
        for field, (name, description) in _SHARED_TYPES.items():
            declared = schema.get("properties", {}).get(field, {})
            part = declared.get("anyOf", [declared])[0]
            part = part.get("items", part)
            if "enum" in part or part.get("type") == "object":
                shape = {key: part.pop(key) for key in ("type", "enum", "additionalProperties") if key in part}
                shape["description"] = description
                known = schemas.setdefault(name, shape)
                assert known == shape, f"{field} differs between requests"
                part["$ref"] = _REFERENCE.format(model=name)


def document(routes: Sequence[Route], root_path: str = "") -> dict[str, Any]:
    spec = get_openapi(
        title="lindisc",
        version=__version__,
        description="Send a table, get a small linear model that you can read, and score with it at once. "
        "[The page](./) does the same in a browser.",
        routes=sorted(routes, key=lambda route: route.tags != ["training"]),  # A new server has nothing to score with.
        servers=[{"url": root_path}] if root_path else None,
    )
    contents: list[Content] = [Problem, InferenceError]
    for route in routes:
        operation = route.operation
        _describe(spec["paths"][operation.path][operation.method.lower()], operation)
        contents += [operation.body, *(content for _, content in operation.replies.values())]
    models = dict.fromkeys(kind for kind in map(_resolved, contents) if isinstance(kind, type))
    schemas = models_json_schema([(model, "validation") for model in models], ref_template=_REFERENCE)[1]["$defs"]
    for schema in schemas.values():
        _tidy(schema)
    _name_shared_types(schemas)
    _name_encodings(schemas)
    key = {"type": "http", "scheme": "bearer", "description": "Needed unless the server listens on loopback only."}
    headers = {name: {"description": text, "schema": {"type": "string"}} for name, text in REPLY_HEADERS.items()}
    spec["components"] = {"schemas": dict(sorted(schemas.items())), "headers": headers, "securitySchemes": {"key": key}}
    return spec


def as_text(routes: Sequence[Route]) -> str:
    return json.dumps(document(routes), indent=2, ensure_ascii=False) + "\n"
