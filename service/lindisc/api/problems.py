"""The one place where errors become status codes, as RFC 9457 bodies of bounded size."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus
from typing import Any

import orjson
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from lindisc import errors
from lindisc.api.logs import log, log_crash
from lindisc.errors import Crashed, LindiscError
from lindisc.schemas.decoding import MAX_FAULTS

MEDIA_TYPE = "application/problem+json"
_MAX_BYTES = 9_500
_FITS_SOCKET_BUFFERS = 2**16
_LINGER_SECONDS = 30
_SILENT_SECONDS = 2

_STATUS: dict[type[LindiscError], int] = {
    errors.BadRequest: 400,
    errors.Unauthorized: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.PreconditionFailed: 412,
    errors.TooLarge: 413,
    errors.UnsupportedEncoding: 415,
    errors.InvalidInput: 422,
    errors.Busy: 429,
    errors.Unavailable: 503,
    errors.StorageFull: 507,
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    415: {"Accept-Encoding": "gzip, deflate"},
    **{status: {"Retry-After": "2"} for status in (429, 503)},
}


class Refusal(Response):
    """Reaches a client that is still sending. Closing a socket with unread data resets it, and the reply is lost."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        length = headers.get(b"content-length", b"")
        large = b"transfer-encoding" in headers or (length.isdigit() and int(length) > _FITS_SOCKET_BUFFERS)
        # A client that waits for `100 Continue` may send no body now, so its connection cannot be used again.
        waits = b"expect" in headers
        if waits:
            self.headers["Connection"] = "close"
        closes = waits or scope["http_version"] == "1.0" or b"close" in headers.get(b"connection", b"").lower()
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        await send({"type": "http.response.body", "body": self.body, "more_body": True})
        if large and closes:  # On a connection that stays open, uvicorn discards the rest.
            with suppress(TimeoutError):
                async with asyncio.timeout(_LINGER_SECONDS):
                    while (await asyncio.wait_for(receive(), _SILENT_SECONDS)).get("more_body"):
                        pass
        await send({"type": "http.response.body"})


def _shortened(text: str, limit: int) -> str:
    """Cut by the bytes of its JSON, in which one character can take six."""
    text = text[: limit + 1].encode(errors="replace").decode()
    while len(orjson.dumps(text)) > limit:
        text = text[: len(text) * 3 // 4] + "…"
    return text


def problem(
    path: str, status: int, code: str, detail: str, places: list[dict[str, Any]], headers: dict[str, str] | None = None
) -> Response:
    headers = headers or _HEADERS.get(status)
    detail = _shortened(detail, 3000)
    if path == "/v2" or path.startswith("/v2/"):
        # The Open Inference Protocol has an error body of its own, and 400 for bad input.
        return Refusal(orjson.dumps({"error": detail}), 400 if status == 422 else status, headers, "application/json")
    shown = [
        {
            key: _shortened(value, 1000) if isinstance(value, str) else value
            for key, value in place.items()
            if value is not None
        }
        for place in places[:MAX_FAULTS]
    ]
    fields = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "code": code}
    while len(body := orjson.dumps(fields | {"detail": detail, "errors": shown})) > _MAX_BYTES:
        shown.pop()
    return Refusal(body, status, headers, MEDIA_TYPE)


def _shown(error: LindiscError) -> LindiscError:
    if not isinstance(error, Crashed):
        return error
    log_crash(error.message)
    return LindiscError(error.code, "lindisc has a fault. Its log has the details.")


def record_failure(model_id: str, error: LindiscError) -> LindiscError:
    """Log that a training in the background failed, and give the error to store with its model."""
    log("training_failed", logging.WARNING, model=model_id, code=error.code)
    error = _shown(error)
    return LindiscError(error.code, _shortened(error.message, 3000), error.faults[:MAX_FAULTS])


def from_error(path: str, error: LindiscError) -> Response:
    error = _shown(error)
    places = [vars(fault) for fault in error.faults[:MAX_FAULTS]]
    return problem(path, _STATUS.get(type(error), 500), error.code, error.message, places)


async def on_error(routes: Sequence[Route], request: Request, error: Exception) -> Response:
    """The errors that the framework raises: a bad parameter, or no such route."""
    path = request.scope["own_path"]
    if isinstance(error, RequestValidationError):
        places = [{"message": item["msg"], "parameter": str(item["loc"][:2][-1])} for item in error.errors()]
        return problem(path, 422, "invalid_parameter", f"{places[0]['parameter']}: {places[0]['message']}", places)
    assert isinstance(error, HTTPException)
    status, headers = HTTPStatus(error.status_code), dict(error.headers or {})
    # Each of our routes has one method, and the framework would name only the first.
    if methods := {method for route in routes if route.path_regex.fullmatch(path) for method in route.methods or ()}:
        status = HTTPStatus.METHOD_NOT_ALLOWED
        headers["Allow"] = ", ".join(sorted(methods | ({"HEAD"} if "GET" in methods else set())))
    detail = f"{status.phrase}: {request.method} {errors.quoted(path)}. /docs lists the routes."
    return problem(path, status, status.name.lower(), detail, [], headers)
