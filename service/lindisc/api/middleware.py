"""What happens around every request: its id, its access, its metric and its log line."""

import asyncio
import itertools
import re
import secrets
from collections.abc import Sequence
from time import perf_counter

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lindisc.api.access import Access
from lindisc.api.logs import log, request_id
from lindisc.api.problems import from_error
from lindisc.api.routing import Route
from lindisc.api.service import Service
from lindisc.errors import Crashed, LindiscError, Unavailable, trace_of

_USABLE_ID = re.compile(rb"[\w.-]{1,64}")
_CLIENT_GONE = 499
_PROBES = frozenset({"/health", "/v2/health/live", "/v2/health/ready"})


class Envelope:
    def __init__(self, app: ASGIApp, services: list[Service], routes: Sequence[Route]) -> None:
        """`services` holds the one service from start-up to shutdown."""
        self._app, self._services = app, services
        # A plain route needs nothing from the layers below, which would take a fifth of a small request's time.
        self._direct = [route for route in routes if route.plain and route.operation.method == "POST"]
        self._first_steps = {route.path.split("/")[1] for route in routes}
        self._prefix, self._numbers = secrets.token_hex(4).encode(), itertools.count(1)

    def _own_path(self, path: str, root: str) -> str:
        """A proxy may strip the root path or pass it on, unless it could be taken for one of our routes."""
        if root and f"{path}/".startswith(f"{root}/") and root.split("/")[1] not in self._first_steps:
            path = path.removeprefix(root) or "/"
        return "/v2" if path == "/v2/" else path  # The inference protocol's own document has both.

    async def _dispatch(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] == "POST":
            for route in self._direct:
                if found := route.path_regex.fullmatch(scope["own_path"]):
                    scope["route"], scope["path_params"] = route, found.groupdict()
                    return await (await route.respond(Request(scope, receive)))(scope, receive, send)
        return await self._app(scope, receive, _with_length(send) if scope["http_version"] == "1.0" else send)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began, status, method, service = perf_counter(), _CLIENT_GONE, scope["method"], self._services[0]
        if method == "HEAD":  # The server leaves the body out, since its own scope still says HEAD.
            scope = {**scope, "method": "GET"}
        root = service.settings.root_path
        scope["own_path"] = path = self._own_path(scope["path"], root)
        scope["service"], scope["root_path"], scope["path"] = service, root, root + path
        scope["header_values"] = headers = dict(scope["headers"])
        identity = headers.get(b"x-request-id")
        if identity is None or not _USABLE_ID.fullmatch(identity):
            identity = b"%b-%x" % (self._prefix, next(self._numbers))
        request_id.set(identity.decode())

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [
                    *(_under(root, message["headers"]) if status in (201, 202) else message["headers"]),
                    (b"x-request-id", identity),
                    (b"x-content-type-options", b"nosniff"),
                ]
            await send(message)

        failure: LindiscError | None = None
        try:
            # A probe may use any host name, and learns nothing.
            scope["granted"] = Access.OPEN if path in _PROBES else service.gate.grant(headers)
            await self._dispatch(scope, receive, send_marked)
        except ClientDisconnect:
            pass
        except LindiscError as error:
            failure = error
        except asyncio.CancelledError:
            if service.stopping_since is None:
                raise
            failure = Unavailable("shutting_down", "The server stopped before this work ended. Send it again.")
        except Exception as error:
            failure = Crashed("internal_error", trace_of(error))
        if failure:
            response = from_error(path, failure)
            if status == _CLIENT_GONE:
                await response(scope, receive, send_marked)

        seconds, route = perf_counter() - began, scope.get("route")
        operation = getattr(route, "operation_id", None) or "other"
        service.metrics.observe(operation, status, seconds)
        if status >= 400 or getattr(route, "access", Access.READ) > Access.SCORE or service.settings.log_scoring:
            fields = {"method": method, "path": path[:200], "status": status}
            fields |= {"code": failure.code} if failure else {}
            log("request", **fields, operation=operation, milliseconds=round(seconds * 1e3, 2))


def _under(root: str, headers: Sequence[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
    return [(name, root.encode() + value if name == b"location" else value) for name, value in headers]


def _with_length(send: Send) -> Send:
    """HTTP/1.0 knows no chunks, so a reply of unknown length, such as a compressed one, is gathered first."""
    held: list[Message] = []

    async def send_whole(message: Message) -> None:
        if not held and (message.get("status") != 200 or b"content-length" in dict(message["headers"])):
            return await send(message)
        held.append(message)
        if len(held) > 1 and not message.get("more_body"):
            body = b"".join(part.get("body", b"") for part in held)
            await send({**held[0], "headers": [*held[0]["headers"], (b"content-length", b"%d" % len(body))]})
            await send({"type": "http.response.body", "body": body})
        return None

    return send_whole
