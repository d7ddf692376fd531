"""Answering a request that makes a model: truthfully, and once for each `Idempotency-Key`."""

import asyncio
import hashlib
import secrets
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response

from lindisc.api.bodies import Incoming
from lindisc.api.routing import json_reply
from lindisc.api.service import service_of
from lindisc.errors import BadRequest, LindiscError
from lindisc.execution.context import Context
from lindisc.jobs.queues import Queue
from lindisc.schemas.decoding import Body
from lindisc.store.receipts import RequestKey, Trained

_KEY_SECONDS = 24 * 3600
_UNKEYED_SECONDS = 60
_LONGEST_KEY = 255


async def make_model(
    request: Request, queue: Queue, make: Callable[[Context, Body, ExitStack], Awaitable[Trained]]
) -> Response:
    """`make` gets a context of this request's own, the body, and what holds the body and its place in `queue`."""
    given = request.headers.get("idempotency-key")
    if given is not None and not 0 < len(given) <= _LONGEST_KEY:
        raise BadRequest("invalid_idempotency_key", f"Idempotency-Key must have 1 to {_LONGEST_KEY} characters.")
    context = service_of(request).context
    async with Incoming(request).queued(queue) as (body, held):
        if given is None:
            key = RequestKey(secrets.token_hex(16), b"", _UNKEYED_SECONDS)
        else:
            key = RequestKey(given, await asyncio.to_thread(_digest, request.scope["own_path"], body), _KEY_SECONDS)
            if earlier := await asyncio.to_thread(context.receipts.find, key):
                return _reply(earlier)
        try:
            return _reply(await make(context.for_request(key), body, held))
        except (LindiscError, asyncio.CancelledError):
            # The job may have ended between its commit and its answer, or a twin of this request may have come first.
            if made := await asyncio.to_thread(context.receipts.find, key):
                return _reply(made)
            raise


def _digest(path: str, body: Body) -> bytes:
    digest = hashlib.sha256(f"{path}\n".encode())
    if isinstance(body, Path):
        with body.open("rb") as file:
            return hashlib.file_digest(file, lambda: digest).digest()
    digest.update(body)
    return digest.digest()


def _reply(trained: Trained) -> Response:
    if trained.outcome == "unstored":
        return json_reply(trained.document)
    return json_reply(trained.document, 201 if trained.outcome == "stored" else 202, f"/models/{trained.id}")
