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
from lindisc.schemas.common import Problem
from lindisc.schemas.inference import InferenceError, InferenceResponse
from lindisc.schemas.names import NAME_PATTERN

_REFERENCE = "#/components/schemas/{model}"
_ERRORS = {
    401: "The key is absent or wrong.",
    403: "The key may only score, the server is read-only, or the request came from another site.",
    404: "The model, alias or dataset does not exist.",
    409: "What is stored does not allow this now.",
    413: "The input is past a limit of size or memory.",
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
    "schedule": ("Schedule", "How the size of the step changes."),
    "class_weight": ("ClassWeight", "How the classes are weighted."),
}


def _resolved(content: Content) -> type[BaseModel] | str | None:
    return content if content is None or isinstance(content, (str, type)) else content()


def _content(content: Content) -> dict[str, Any]:
    kind = _resolved(content)
    if isinstance(kind, type):
        binary = _content(_BYTES) if kind is InferenceResponse else {}
        return {"application/json": {"schema": {"$ref": _REFERENCE.format(model=kind.__name__)}}} | binary
    if kind is None:
        return {}
    return {
        kind: {"schema": {"type": "string"} if kind.startswith("text/") else {"type": "string", "format": "binary"}}
    }


def _error_statuses(operation: Operation, has_parameters: bool) -> list[int]:
    statuses = set(operation.errors)
    if operation.access > Access.OPEN:
        statuses |= {401, 403}
    if operation.access is Access.WRITE:
        statuses |= {429, 507}
    if operation.body:
        statuses |= {413, 422, 429, 503, 507}
    if has_parameters:
        statuses |= {404, 422} if "{" in operation.path else {422}
    return sorted(statuses)


def _errors(operation: Operation, has_parameters: bool) -> dict[str, dict[str, Any]]:
    statuses = _error_statuses(operation, has_parameters)
    if not operation.path.startswith("/v2"):
        problem = {MEDIA_TYPE: _content(Problem)["application/json"]}
        return {str(status): {"description": _ERRORS[status], "content": problem} for status in statuses}
    reasons = {400: "The input is wrong."} if operation.body else {}
    reasons |= {status: _ERRORS[status] for status in statuses if status != 422}
    return {str(status): {"description": text, "content": _content(InferenceError)} for status, text in reasons.items()}


def _describe(entry: dict[str, Any], operation: Operation) -> None:
    responses: dict[str, dict[str, Any]] = {}
    for status, (description, content) in operation.replies.items():
        responses[str(status)] = {"description": description} | ({"content": _content(content)} if content else {})
        if status in (201, 202):
            responses[str(status)]["headers"] = {
                "Location": {"description": "Where it is.", "schema": {"type": "string"}}
            }
    if "parameters" not in entry and (names := re.findall(r"{(\w+)}", operation.path)):
        common = {"in": "path", "required": True, "schema": {"type": "string", "pattern": NAME_PATTERN}}
        entry["parameters"] = [{"name": name, "description": _INFERENCE_PARAMETERS[name], **common} for name in names]
    entry["responses"] = responses | _errors(operation, "parameters" in entry)
    entry["security"] = [] if operation.access is Access.OPEN else [{"key": []}, {}]
    if operation.body:
        body = _content(operation.body)
        if operation.examples:
            body["application/json"]["examples"] = {
                title: {"summary": title, "value": value} for title, value in operation.examples.items()
            }
        entry["requestBody"] = {"required": True, "content": body}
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


def document(routes: Sequence[Route]) -> dict[str, Any]:
    description = "Send a table, get a small linear model that you can read, and score with it at once."
    spec = get_openapi(title="lindisc", version=__version__, description=description, routes=routes)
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
    key = {"type": "http", "scheme": "bearer", "description": "Needed unless the server listens on loopback only."}
    spec["components"] = {"schemas": dict(sorted(schemas.items())), "securitySchemes": {"key": key}}
    return spec


def as_text(routes: Sequence[Route]) -> str:
    return json.dumps(document(routes), indent=2, ensure_ascii=False) + "\n"
