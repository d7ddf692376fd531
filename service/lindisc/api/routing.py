"""Declaring a route: its handler, who may call it, and what the OpenAPI document says of it.

Handlers read their own bodies and write their own JSON, since large ones are parsed in other processes. So the pydantic
types are declared here, and enter the document only when it is asked for.
"""

import inspect
from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar

from fastapi import Path
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response

from lindisc.api.access import Access, refusal
from lindisc.api.service import service_of
from lindisc.schemas.names import NAME_PATTERN

Handler = TypeVar("Handler", bound=Callable[..., Any])
Content = type[BaseModel] | Callable[[], type[BaseModel]] | str | None
"""A JSON type, a function that builds one, the media type of raw bytes, or no body."""

ModelName = Annotated[str, Path(alias="id", pattern=NAME_PATTERN, description="The id of a model, or an alias.")]


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    name: str
    access: Access
    replies: Mapping[int, tuple[str, Content]]
    body: Content = None
    errors: Sequence[int] = ()
    """Beside those that follow from `access` and from having a body."""
    examples: Mapping[str, Any] = field(default_factory=dict)
    """Request bodies, by title."""


class Route(APIRoute):
    def __init__(self, operation: Operation, tag: str, handler: Callable[..., Any]) -> None:
        self.operation, self.access = operation, operation.access
        self.plain = inspect.iscoroutinefunction(handler) and [*inspect.signature(handler).parameters] == ["request"]
        """FastAPI's handling of parameters costs more than scoring a row, so a handler without any skips it."""
        summary, _, description = inspect.cleandoc(handler.__doc__ or "").partition("\n\n")
        super().__init__(
            operation.path,
            handler,
            methods=[operation.method],
            operation_id=operation.name,
            summary=summary.removesuffix("."),
            description=description or summary,
            tags=[tag],
            response_model=None,
        )
        self.respond = self.get_route_handler()

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = self.endpoint if self.plain else super().get_route_handler()
        access = self.access

        async def guarded(request: Request) -> Response:
            if request.scope["granted"] < access:
                raise refusal(request.scope["granted"])
            if access is Access.WRITE:
                service_of(request).context.database.check_writable()
            response: Response = await handle(request)
            return response

        return guarded


class Routes(list[Route]):
    def __init__(self, tag: str) -> None:
        super().__init__()
        self._tag = tag

    def add(self, operation: Operation) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.append(Route(operation, self._tag, handler))
            return handler

        return register


class _JsonReply(Response):
    """Starlette's constructor weighs many cases, which shows in a request that scores one row."""

    def __init__(self, body: bytes, status: int) -> None:
        self.body, self.status_code, self.background = body, status, None
        self.raw_headers = [(b"content-length", b"%d" % len(body)), (b"content-type", b"application/json")]


def json_reply(content: bytes | BaseModel, status: int = 200, location: str | None = None) -> Response:
    reply = _JsonReply(content if isinstance(content, bytes) else content.model_dump_json().encode(), status)
    if location:
        reply.headers["Location"] = location
    return reply
