"""Reading a request's body within a limit: a small one into memory, a large one to disk."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager

from starlette.requests import ClientDisconnect, Request

from lindisc.api.service import service_of
from lindisc.errors import InvalidInput, TooLarge
from lindisc.jobs.lanes import Lane
from lindisc.schemas.decoding import Body
from lindisc.settings import SMALL_BODY
from lindisc.store.database import storage_errors

_WRITE_SIZE = 4 * 2**20
_STALL_SECONDS = 60


class Incoming:
    def __init__(self, request: Request, is_file: bool = False) -> None:
        self._request, settings = request, service_of(request).settings
        self._limit, self._flag = (
            (settings.max_upload, "--max-upload") if is_file else (settings.max_body, "--max-body")
        )
        self._chunks: list[bytes] = []
        self._size, self._more = 0, True
        declared = request.scope["header_values"].get(b"content-length", b"")
        self._declared = int(declared) if declared.isdigit() else 0
        self._check(self._declared)

    def _check(self, size: int) -> None:
        if size > self._limit:
            raise TooLarge("body_too_large", f"The body is over the limit of {self._limit:,} bytes ({self._flag}).")

    async def _read_until(self, size: int) -> None:
        while self._more and self._size <= size:
            message = await self._request.receive()
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            self._chunks.append(message.get("body", b""))
            self._size += len(self._chunks[-1])
            self._more = message.get("more_body", False)
            self._check(self._size)

    async def small(self) -> bytes | None:
        """The body, or None if it is too large to handle in the process that scores."""
        if self._declared > SMALL_BODY:
            return None
        await self._read_until(SMALL_BODY)
        return b"".join(self._chunks) if self._size <= SMALL_BODY else None

    async def required_small(self) -> bytes:
        if (body := await self.small()) is None:
            raise TooLarge("body_too_large", f"This route takes a body of at most {SMALL_BODY:,} bytes.")
        return body

    @asynccontextmanager
    async def queued(self, lane: Lane) -> AsyncIterator[tuple[Body, ExitStack]]:
        """The body, for a job. The stack holds its place in the queue and its file."""
        with ExitStack() as held:
            small = await self.small()
            held.enter_context(lane.place())
            yield await self._spool(held) if small is None else small, held

    async def _spool(self, held: ExitStack) -> Body:
        path = service_of(self._request).context.temporary_path()
        # Removing a large file takes long enough to hold up other requests.
        held.callback(asyncio.get_running_loop().run_in_executor, None, path.unlink, True)
        with storage_errors(), path.open("wb") as file:
            while self._more or self._chunks:
                try:
                    async with asyncio.timeout(_STALL_SECONDS):
                        await self._read_until(self._size + _WRITE_SIZE)
                except TimeoutError:
                    raise InvalidInput("body_stalled", "The body came too slowly: under 4 MiB a minute.") from None
                chunks, self._chunks = self._chunks, []
                await asyncio.to_thread(file.writelines, chunks)
        return path
