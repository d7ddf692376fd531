"""`/aliases`: stable names for models."""

import asyncio
from typing import Annotated

from fastapi import Path
from starlette.requests import Request
from starlette.responses import Response

from lindisc.api.access import Access
from lindisc.api.bodies import Incoming
from lindisc.api.routing import Operation, Routes, json_reply, must_exist
from lindisc.api.service import service_of
from lindisc.schemas.aliases import Alias, AliasList, AliasRequest, RollbackRequest
from lindisc.schemas.decoding import decode
from lindisc.schemas.names import NAME_PATTERN

routes = Routes("aliases")

AliasName = Annotated[str, Path(pattern=NAME_PATTERN, description="The alias.")]
_SHOWN = {200: ("The alias.", Alias)}


@routes.add(Operation("GET", "/aliases", "listAliases", Access.READ, {200: ("Every alias.", AliasList)}))
def list_aliases(request: Request) -> Response:
    """List aliases."""
    return json_reply(AliasList(items=service_of(request).context.aliases.all()))


@routes.add(
    Operation(
        "PUT",
        "/aliases/{name}",
        "setAlias",
        Access.WRITE,
        _SHOWN,
        AliasRequest,
        (409,),
        {"A model": {"model": "example"}},
        request_headers=["If-None-Match"],
    )
)
async def set_alias(request: Request, name: AliasName) -> Response:
    """Point an alias at a model.

    Once this is acknowledged, every worker scores the alias with that model.
    """
    context = service_of(request).context
    target = decode(AliasRequest, await Incoming(request).required_small(), context.memory)
    return json_reply(
        await asyncio.to_thread(context.aliases.move, name, target.model, target.expected, must_exist(request))
    )


@routes.add(Operation("GET", "/aliases/{name}", "getAlias", Access.READ, _SHOWN))
def get_alias(request: Request, name: AliasName) -> Response:
    """Show an alias and its history."""
    return json_reply(service_of(request).context.aliases.show(name))


@routes.add(Operation("DELETE", "/aliases/{name}", "deleteAlias", Access.WRITE, {204: ("It is gone.", None)}))
def delete_alias(request: Request, name: AliasName) -> Response:
    """Delete an alias, and keep its models."""
    service_of(request).context.aliases.delete(name)
    return Response(status_code=204)


@routes.add(
    Operation(
        "POST",
        "/aliases/{name}/rollback",
        "rollBackAlias",
        Access.WRITE,
        _SHOWN,
        RollbackRequest,
        (409,),
        {"Whatever it points to": {}},
        needs_body=False,
    )
)
async def roll_back_alias(request: Request, name: AliasName) -> Response:
    """Point an alias at the model that it had before."""
    context = service_of(request).context
    wanted = decode(RollbackRequest, await Incoming(request).required_small() or b"{}", context.memory)
    return json_reply(await asyncio.to_thread(context.aliases.roll_back, name, wanted.expected))
