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
from lindisc.errors import Crashed, LindiscError, Unavailable
from lindisc.jobs.process import trace_of

_USABLE_ID = re.compile(rb"[\w.-]{1,64}")
_CLIENT_GONE = 499
_PROBES = frozenset({"/health", "/v2/health/live", "/v2/health/ready"})


class Envelope:
    def __init__(self, app: ASGIApp, services: list[Service], routes: Sequence[Route]) -> None:
        """`services` holds the one service from start-up to shutdown."""
        self._app, self._services = app, services
        # A plain route needs nothing from the layers below, which would take a fifth of a small request's time.
        self._direct = [route for route in routes if route.plain and route.operation.method == "POST"]
        self._prefix, self._numbers = secrets.token_hex(4).encode(), itertools.count(1)

    def _match_directly(self, scope: Scope) -> Route | None:
        if scope["method"] == "POST":
            for route in self._direct:
                if found := route.path_regex.fullmatch(scope["path"]):
                    scope["route"], scope["path_params"] = route, found.groupdict()
                    return route
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began, status = perf_counter(), _CLIENT_GONE
        scope["service"] = service = self._services[0]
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
                    *message["headers"],
                    (b"x-request-id", identity),
                    (b"x-content-type-options", b"nosniff"),
                ]
            await send(message)

        failure: LindiscError | None = None
        try:
            # A probe may use any host name, and learns nothing.
            scope["granted"] = Access.OPEN if scope["path"] in _PROBES else service.gate.grant(headers)
            if direct := self._match_directly(scope):
                await (await direct.respond(Request(scope, receive)))(scope, receive, send_marked)
            else:
                await self._app(scope, receive, send_marked)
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
            response = from_error(scope["path"], failure)
            if status == _CLIENT_GONE:
                await response(scope, receive, send_marked)

        seconds, route = perf_counter() - began, scope.get("route")
        operation = getattr(route, "operation_id", None) or "other"
        service.metrics.observe(operation, status, seconds)
        if status >= 400 or getattr(route, "access", Access.READ) > Access.SCORE or service.settings.log_scoring:
            fields = {"method": scope["method"], "path": scope["path"][:200], "status": status}
            fields |= {"code": failure.code} if failure else {}
            log("request", **fields, operation=operation, milliseconds=round(seconds * 1e3, 2))
