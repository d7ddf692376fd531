"""Reading a request's body within a limit: a small one into memory, a large one to disk."""

import asyncio
import hashlib
import zlib
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager

from starlette.requests import ClientDisconnect, Request
from starlette.types import Message, Receive

from lindisc.api.service import service_of
from lindisc.errors import BadRequest, TooLarge, UnsupportedEncoding, quoted
from lindisc.jobs.queues import Queue
from lindisc.schemas.decoding import Body
from lindisc.settings import SMALL_BODY
from lindisc.store.database import storage_errors

_WRITE_SIZE = 4 * 2**20
_INFLATED_AT_ONCE = 2**18
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


class Incoming:
    def __init__(self, request: Request, is_file: bool = False, hashed: bool = False) -> None:
        self._request, settings = request, service_of(request).settings
        self._limit, self._flag = (
            (settings.max_upload, "--max-upload") if is_file else (settings.max_body, "--max-body")
        )
        self._chunks: list[bytes] = []
        self._size, self._more = 0, True
        self._hash = hashlib.sha256() if hashed else None
        headers = request.scope["header_values"]
        if b"content-range" in headers:
            raise BadRequest("partial_body", "An upload cannot be resumed. Send all of it, without Content-Range.")
        encoding = headers.get(b"content-encoding")
        self._receive = _decoding(request.receive, encoding) if encoding else request.receive
        declared = headers.get(b"content-length", b"")
        self._declared = int(declared) if declared.isdigit() else 0
        self._check(self._declared)

    def _check(self, size: int) -> None:
        if size > self._limit:
            raise TooLarge("body_too_large", f"The body is over the limit of {self._limit:,} bytes ({self._flag}).")

    async def _read_until(self, size: int) -> None:
        while self._more and self._size <= size:
            message = await self._receive()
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
    async def queued(self, queue: Queue) -> AsyncIterator[tuple[Body, ExitStack]]:
        """The body, for a job. The stack holds its place in the queue and its file. A hang-up cancels the block."""
        with ExitStack() as held:
            small = await self.small()
            held.enter_context(queue.place())
            body = await self._spool(held) if small is None else small
            async with _while_connected(self._request):
                yield body, held

    async def _spool(self, held: ExitStack) -> Body:
        path = service_of(self._request).context.temporary_path()
        # Removing a large file takes long enough to hold up other requests.
        held.callback(asyncio.get_running_loop().run_in_executor, None, path.unlink, True)
        with storage_errors(), path.open("wb") as file, ThreadPoolExecutor(2) as beside:
            # Each block is written and hashed while the next one arrives.
            uses: list[Callable[[bytes], int | None]] = [file.write, self._hash.update] if self._hash else [file.write]
            pending: list[asyncio.Future[int | None]] = []
            try:
                while self._more or self._chunks:
                    await self._read_until(self._size + _WRITE_SIZE)
                    block, self._chunks = b"".join(self._chunks), []
                    await asyncio.gather(*pending)
                    pending = [asyncio.wrap_future(beside.submit(use, block)) for use in uses]
            finally:
                await asyncio.gather(*pending)
        return path

    def digest(self, body: Body) -> str:
        """The SHA-256 of a body that was received with `hashed`."""
        assert self._hash
        return (hashlib.sha256(body) if isinstance(body, bytes) else self._hash).hexdigest()


@asynccontextmanager
async def _while_connected(request: Request) -> AsyncIterator[None]:
    """Once the body has been read, the only message left to come is that the client is gone."""

    async def watch() -> None:
        await request.receive()
        limit.reschedule(0)

    try:
        async with asyncio.timeout(None) as limit:
            watching = asyncio.create_task(watch())
            try:
                yield
            finally:
                watching.cancel()
    except TimeoutError:
        if limit.expired():
            raise ClientDisconnect from None
        raise


def _decoding(receive: Receive, encoding: bytes) -> Receive:
    if encoding.lower() in (b"gzip", b"x-gzip", b"deflate"):
        return _Inflating(receive)
    if encoding.lower() == b"identity":
        return receive
    message = f"Content-Encoding {quoted(encoding.decode('latin-1'))} is not supported. Use gzip, deflate or none."
    raise UnsupportedEncoding("unsupported_encoding", message)


class _Inflating:
    """Gives a compressed body a little at a time, so that the limits act before it has grown."""

    def __init__(self, receive: Receive) -> None:
        self._receive, self._stream = receive, zlib.decompressobj(_GZIP_OR_ZLIB)
        self._pending, self._more = b"", True

    async def __call__(self) -> Message:
        await asyncio.sleep(0)  # Other requests have their turn between the pieces.
        if not self._pending and self._more:
            message = await self._receive()
            if message["type"] == "http.disconnect":
                return message
            self._pending, self._more = message.get("body", b""), message.get("more_body", False)
        if self._stream.eof and self._pending:  # gzip allows several streams in a row.
            self._stream = zlib.decompressobj(_GZIP_OR_ZLIB)
        try:
            piece = self._stream.decompress(self._pending, _INFLATED_AT_ONCE)
            self._pending = self._stream.unused_data or self._stream.unconsumed_tail
            more = self._more or bool(self._pending or piece)
            if not more and not self._stream.eof:
                raise zlib.error
        except zlib.error:
            reason = "The body is cut short, or not compressed as Content-Encoding says."
            raise BadRequest("invalid_encoding", reason) from None
        return {"type": "http.request", "body": piece, "more_body": more}
