"""The service in this process, as an httpx transport. httpx's own is async only, and holds whole replies in memory."""

import asyncio
import logging
import threading
from collections.abc import Generator, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any

import httpx
import numpy as np
from fastapi import FastAPI
from starlette.types import Message

from lindisc.api.app import create_app
from lindisc.api.logs import JsonFormatter, logger
from lindisc.settings import Settings


@contextmanager
def local_transport(settings: Settings) -> Iterator[httpx.BaseTransport]:
    app = create_app(settings)
    started: Future[asyncio.AbstractEventLoop] = Future()
    finished: Future[None] = Future()

    async def live() -> None:
        try:
            async with app.router.lifespan_context(app):
                started.set_result(asyncio.get_running_loop())
                await asyncio.wrap_future(finished)
        except Exception as error:
            started.set_exception(error)

    crashes = logging.StreamHandler()
    crashes.setFormatter(JsonFormatter())
    crashes.setLevel(logging.ERROR)
    logger.addHandler(crashes)
    # On a thread of its own, the service goes on with a background training while the command waits.
    thread = threading.Thread(target=asyncio.run, args=[live()], daemon=True)
    thread.start()
    try:
        with np.errstate(all="ignore"):  # Scores are checked for overflow, which gives a clear error.
            yield _Transport(app, started.result())
    finally:
        finished.set_result(None)
        thread.join()
        logger.removeHandler(crashes)


class _Reply(httpx.SyncByteStream):
    def __init__(self, messages: Generator[Message, None, None]) -> None:
        self._messages = messages

    def __iter__(self) -> Iterator[bytes]:
        return (message.get("body", b"") for message in self._messages)

    def close(self) -> None:
        self._messages.close()


class _Transport(httpx.BaseTransport):
    def __init__(self, app: FastAPI, loop: asyncio.AbstractEventLoop) -> None:
        self._app, self._loop = app, loop

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        messages = self._exchange(request)
        head = next(messages)
        return httpx.Response(head["status"], headers=head["headers"], stream=_Reply(messages))

    def _exchange(self, request: httpx.Request) -> Generator[Message, None, None]:
        """Hand the app each chunk that it asks for, and yield what it sends. Leaving early cancels its work."""
        assert isinstance(request.stream, httpx.SyncByteStream)
        chunks, more = iter(request.stream), True
        calls: SimpleQueue[tuple[Message | None, Future[Any]] | None] = SimpleQueue()

        async def call(sent: Message | None = None) -> Any:
            answer: Future[Any] = Future()
            answer.set_running_or_notify_cancel()
            calls.put((sent, answer))
            return await asyncio.wrap_future(answer)

        work = asyncio.run_coroutine_threadsafe(self._app(_scope(request), call, call), self._loop)
        work.add_done_callback(lambda _: calls.put(None))
        try:
            for sent, answer in iter(calls.get, None):
                if sent:
                    yield sent
                    answer.set_result(None)
                elif more:
                    chunk = next(chunks, None)
                    more = chunk is not None
                    answer.set_result({"type": "http.request", "body": chunk or b"", "more_body": more})
            work.result()
        finally:
            work.cancel()


def _scope(request: httpx.Request) -> dict[str, Any]:
    return {
        "type": "http",
        "asgi": {"version": "3.0"},
        "http_version": "1.1",
        "scheme": "http",
        "method": request.method,
        "path": request.url.path,
        "query_string": request.url.query,
        "headers": [(name.lower(), value) for name, value in request.headers.raw],
    }
