"""Declaring a route: its handler, who may call it, and what the OpenAPI document says of it.

Handlers read their own bodies and write their own JSON, since large ones are parsed in other processes. So the pydantic
types are declared here, and enter the document only when it is asked for.
"""

import inspect
from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar, get_args

from fastapi import Path, params
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response

from lindisc.api.access import Access, refusal
from lindisc.api.service import service_of
from lindisc.errors import Fault, InvalidInput, PreconditionFailed, listed, quoted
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
    needs_body: bool = True
    request_headers: Sequence[str] = ()
    reply_headers: Sequence[str] = ()
    """Of a good reply, beside those that all have."""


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
        access, parameters = self.access, _query_parameters(self.endpoint)

        async def guarded(request: Request) -> Response:
            if request.scope["granted"] < access:
                raise refusal(request.scope["granted"])
            if access is Access.WRITE:
                service_of(request).context.database.check_writable()
            if request.scope["query_string"] and (unknown := request.query_params.keys() - parameters):
                hint = f"is unknown. This route takes {listed(parameters, 20) or 'none'}."
                faults = [Fault(f"The parameter {quoted(name)} {hint}", parameter=name) for name in sorted(unknown)]
                raise InvalidInput("invalid_parameter", faults[0].message, faults)
            response: Response = await handle(request)
            return response

        return guarded


def _query_parameters(handler: Callable[..., Any]) -> list[str]:
    names: list[str] = []
    for name, parameter in inspect.signature(handler).parameters.items():
        kind, *marks = get_args(parameter.annotation) or [None]
        for query in (mark for mark in marks if isinstance(mark, params.Query)):
            fields = kind.model_fields if isinstance(kind, type) and issubclass(kind, BaseModel) else {name: query}
            names += [declared.alias or name for name, declared in fields.items()]
    return names


class Routes(list[Route]):
    def __init__(self, tag: str) -> None:
        super().__init__()
        self._tag = tag

    def add(self, operation: Operation) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.append(Route(operation, self._tag, handler))
            return handler

        return register


def must_exist(request: Request) -> bool | None:
    """What `If-Match` and `If-None-Match` demand. We give no entity tags, so only `*` can match."""
    taken, free = request.headers.get("if-match"), request.headers.get("if-none-match") == "*"
    if taken is None:
        return False if free else None
    if taken != "*" or free:
        raise PreconditionFailed("precondition_failed", "If-Match can only hold as *, and without If-None-Match.")
    return True


def json_reply(content: bytes | BaseModel, status: int = 200, location: str | None = None) -> Response:
    body = content if isinstance(content, bytes) else content.model_dump_json()
    return Response(body, status, {"Location": location} if location else None, "application/json")
