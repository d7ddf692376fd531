"""The HTTP parser. uvicorn's default drops the body of a request that offers `Upgrade: h2c`, as curl and Java do."""

import asyncio
import sys
from typing import Any, cast

from uvicorn.protocols.http.zttp_impl import ZttpProtocol

from lindisc.api.problems import problem


class _OnePacket:
    """A transport that sends a good reply's head with its body. Apart, they wake the client twice."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self._head = transport, b""
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        # uvicorn writes once more at the end of every reply, so a head never stays here.
        if self._head:
            self._transport.writelines((self._head, data))
            self._head = b""
        elif data.startswith(b"HTTP/1.1 200 "):
            self._head = data
        elif data:
            self._transport.write(data)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)


class Protocol(ZttpProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.transport = cast(asyncio.Transport, _OnePacket(transport))

    def send_400_response(self, msg: str) -> None:
        """What never reaches the application is still refused in the API's own form."""
        if "size limit" in str(sys.exception()):
            reply = problem(
                "", 413, "head_too_large", "The URL or the headers are too long. A line may have 16 KB.", []
            )
        else:
            reply = problem("", 400, "invalid_http", "The request is not valid HTTP/1.1.", [])
        # A reply that has begun cannot be followed by another.
        if self.cycle is None or not self.cycle.response_started or not self.cycle.more_body:
            self.conn.send_response(reply.status_code, [*reply.raw_headers, (b"connection", b"close")])
            self.conn.send_data(bytes(reply.body))
            self.conn.end_message()
            self.transport.write(self.conn.data_to_send())
        self.transport.close()
