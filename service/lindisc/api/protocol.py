"""One connection: uvicorn's protocol, with limits of size and time, and the mends that it needs.

This is the only module that relies on the inside of uvicorn, which is why pyproject.toml bounds its version.
"""

import asyncio
from contextlib import suppress
from time import monotonic
from typing import Any, cast

import httptools
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol, RequestResponseCycle

from lindisc.api.problems import problem

KEEP_ALIVE_SECONDS = 75
"""Longer than the minute for which proxies keep an idle connection, so that they close it and we do not."""
_MAX_LINE = 16 * 2**10
_MAX_HEAD = 64 * 2**10
_MAX_PIPELINED = 100
_PROGRESS = 64 * 2**10
"""The bytes that a body must bring within each `client_seconds`."""
_SPARED_SECONDS = 1
"""A request that has moved this lately is not dropped to make room for a new connection."""

_Refusal = tuple[int, str, str]
_INVALID = 400, "invalid_http", "The request is not valid HTTP/1.1."
_LONG_URL = 414, "url_too_long", "The URL is too long. It may have 16 KiB."
_LONG_HEAD = 431, "head_too_large", "The headers are too long. Each may have 16 KiB, and all together 64 KiB."
_HEAD_STALLED = 408, "head_stalled", "The headers did not arrive in time (--client-seconds)."
_BODY_STALLED = 408, "body_stalled", "The body came too slowly: under 64 KiB within --client-seconds."
_CROWDED = 503, "too_many_connections", "Every connection is in use (--max-connections). Try again in a few seconds."


class Connection(HttpToolsProtocol):
    def __init__(self, *, client_seconds: float, max_connections: int, **of_uvicorn: Any) -> None:
        super().__init__(**of_uvicorn)
        self._client_seconds, self._max_connections = client_seconds, max_connections
        self._since = monotonic()
        """When the client last made progress, or we began to wait for it."""
        self._in_head = self._in_body = self._ignores_input = False
        self.url, self.headers = b"", []
        self._framing = 0
        """Bytes in a row that were neither a whole head nor a part of a body."""
        self._received = self._unsent = 0
        self._answering: RequestResponseCycle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._timer = self.loop.call_later(self._client_seconds / 10, self._check_pace)
        if len(self.connections) > self._max_connections:
            self._make_room()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        self.cycle = self._answering or self.cycle  # uvicorn tells only one request, and those behind it never start.
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        self._framing += len(data)
        while data and not self._ignores_input:
            try:
                self.parser.feed_data(data)
                data = b""
            except httptools.HttpParserUpgrade as offer:
                data = self._without_upgrade() + data[offer.args[0] :]
            except httptools.HttpParserError:
                self._refuse(_INVALID)
        if self._framing > _MAX_LINE + _MAX_HEAD:
            self._refuse(self._oversize() or _LONG_HEAD)

    def _without_upgrade(self) -> bytes:
        """The parser skips the body of a request that offers `Upgrade: h2c`, as Java's do. A new one starts over."""
        method, version = self.parser.get_method(), self.parser.get_http_version().encode()
        fields = [b"%b: %b\r\n" % field for field in self.headers if field[0] != b"upgrade"]
        if method == b"CONNECT":  # This counts as an offer whatever its headers are.
            self._refuse(_INVALID)
        self.parser = httptools.HttpRequestParser(self)
        return b"%b %b HTTP/%b\r\n%b\r\n" % (method, self.url, version, b"".join(fields))

    def on_message_begin(self) -> None:
        self._in_head, self._since = True, monotonic()
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._in_head, arrived, self._framing = False, self._framing, 0
        if arrived > _MAX_LINE and (refusal := self._oversize()):
            self._refuse(refusal)
        elif len(self.pipeline) >= _MAX_PIPELINED:  # HTTP has the client send the rest again.
            self.cycle.keep_alive, self._ignores_input = False, True
        if not self._ignores_input and not self.parser.should_upgrade():
            if self.url.startswith(b"http") and self.url.count(b"/") == 2:  # An absolute target may have no path.
                self.url = b"/"
            super().on_headers_complete()
            self._in_body = True
            self.headers = []  # Trailers must not pass for headers.

    def _oversize(self) -> _Refusal | None:
        if len(self.url) > _MAX_LINE:
            return _LONG_URL
        sizes = [len(name) + len(value) for name, value in self.headers]
        return _LONG_HEAD if sum(sizes) > _MAX_HEAD or max(sizes, default=0) > _MAX_LINE else None

    def on_body(self, body: bytes) -> None:
        if self._in_body:
            self._framing = 0
            self._received += len(body)
            if self._received >= _PROGRESS:
                self._received, self._since = 0, monotonic()
            super().on_body(body)

    def on_message_complete(self) -> None:
        if self._in_body:
            self._in_body = False
            super().on_message_complete()

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        self._answering = cycle
        super()._start_asgi_task(cycle, app)

    def on_response_complete(self) -> None:
        self._since = monotonic()
        if self.pipeline or self.flow.read_paused:  # Else it would only start a timer, and ours is running.
            super().on_response_complete()

    def resume_writing(self) -> None:
        self._since = monotonic()
        super().resume_writing()

    @property
    def _has_request(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    @property
    def _waits_for_client(self) -> bool:
        if self.transport.get_write_buffer_size() or not self._has_request:
            return True
        return self._in_body and not self.flow.read_paused and not self.cycle.waiting_for_100_continue

    def _check_pace(self) -> None:
        self._timer = self.loop.call_later(self._client_seconds / 10, self._check_pace)
        unsent = self.transport.get_write_buffer_size()
        if unsent != self._unsent or not self._waits_for_client:
            self._unsent, self._since = unsent, monotonic()
        between_requests = self.cycle and not (self._in_head or self._in_body or self._ignores_input or unsent)
        if monotonic() - self._since > (KEEP_ALIVE_SECONDS if between_requests else self._client_seconds):
            self._drop(_BODY_STALLED if self._in_body else _HEAD_STALLED if self._in_head else None)

    def _make_room(self) -> None:
        """Drop the connection whose client has kept us waiting longest, or this one if all others are at work."""
        spared = monotonic() - _SPARED_SECONDS
        idle = (
            other
            for other in cast(set[Connection], self.connections)
            if other is not self and other._waits_for_client and not (other._has_request and other._since > spared)
        )
        longest = min(idle, key=lambda other: other._since, default=self)
        longest._drop(_CROWDED if longest is self else None)

    def _drop(self, refusal: _Refusal | None) -> None:
        if refusal:
            self._refuse(refusal)
        self.connections.discard(self)
        self.transport.abort()

    def _refuse(self, refusal: _Refusal) -> None:
        """What never reaches the application is still refused in the API's own form."""
        if self._ignores_input or self.transport.is_closing():
            return
        self._ignores_input = True
        if self._has_request and not self._in_body:  # An earlier request is still to be answered.
            self.cycle.keep_alive = False
            return
        if not (self._in_body and (self.cycle.response_started or self.pipeline)):
            reply = problem("", *refusal, [])
            fields = b"".join(b"%b: %b\r\n" % field for field in reply.raw_headers)
            self.transport.write(
                b"%b%bconnection: close\r\n\r\n%b" % (STATUS_LINE[refusal[0]], fields, bytes(reply.body))
            )
        if self._in_body:
            self.transport.close()
        else:
            # Closing with unread data would reset the connection and lose the reply, so the client closes first.
            with suppress(OSError):
                self.transport.write_eof()
