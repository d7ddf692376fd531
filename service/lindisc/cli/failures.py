"""What a command says and returns when it fails or is interrupted."""

import json
import signal
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import IntEnum
from types import FrameType
from typing import Any

import click

from lindisc.cli.output import note


class Exit(IntEnum):
    FAILED = 1
    USAGE = 2
    REFUSED = 3
    NOT_FOUND = 4
    CONFLICT = 5
    DENIED = 6
    UNAVAILABLE = 7


_BY_STATUS = {
    **dict.fromkeys((413, 422), Exit.REFUSED),
    404: Exit.NOT_FOUND,
    409: Exit.CONFLICT,
    **dict.fromkeys((401, 403), Exit.DENIED),
    **dict.fromkeys((429, 502, 503, 504, 507), Exit.UNAVAILABLE),
}
_BY_CODE = {
    "internal_error": Exit.FAILED,
    **dict.fromkeys(("interrupted", "job_lost", "storage_full", "database_busy"), Exit.UNAVAILABLE),
}


class Failure(Exception):
    def __init__(self, exit_code: Exit, code: str, detail: str, places: Sequence[Mapping[str, Any]] = ()) -> None:
        super().__init__(detail)
        self.exit_code, self.code, self.message, self.places = exit_code, code, detail, places

    @classmethod
    def of_problem(cls, status: int, problem: Mapping[str, Any]) -> "Failure":
        hint = " Give it with --key or LINDISC_KEY." if status == 401 else ""
        return cls(_BY_STATUS.get(status, Exit.FAILED), problem["code"], problem["detail"] + hint, problem["errors"])

    @classmethod
    def of_training(cls, error: Mapping[str, str]) -> "Failure":
        return cls(_BY_CODE.get(error["code"], Exit.REFUSED), error["code"], error["message"])

    def show(self, as_json: bool) -> None:
        if as_json:
            note(json.dumps({"code": self.code, "detail": self.message, "errors": self.places}))
            return
        note(f"Error: {self.message} [{self.code}]")
        for place in self.places:
            if where := _where(place):
                note(f"  at {where}" + ("" if place["message"] in self.message else f": {place['message']}"))


def _where(place: Mapping[str, Any]) -> str:
    """A place in the request, in the words of the command line."""
    parts = [f"{key} {place[key]}" for key in ("row", "column") if place.get(key) is not None]
    field = place.get("parameter") or (place.get("pointer") or "").removeprefix("/options").lstrip("/").split("/")[0]
    known = click.get_current_context().command.params
    flags = [option.opts[-1] for option in known if option.name == field and isinstance(option, click.Option)]
    return ", ".join(parts or flags) or place.get("pointer") or ""


class Interruption:
    """Turns Ctrl-C, SIGTERM and SIGHUP into an orderly exit, so that a command can undo what it began."""

    def __init__(self) -> None:
        self._signal = 0
        self._postponed = False

    @contextmanager
    def watching(self) -> Iterator[None]:
        numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        # `nohup` and the like ignore a signal on purpose.
        before = {n: signal.signal(n, self._hear) for n in numbers if signal.getsignal(n) is not signal.SIG_IGN}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def _hear(self, number: int, frame: FrameType | None) -> None:
        repeated, self._signal = bool(self._signal), number
        if repeated or not self._postponed:
            self.check()
        note("Stopping once the server has answered. Press Ctrl-C again to leave without tidying up.")

    def check(self) -> None:
        if self._signal:
            raise SystemExit(128 + self._signal)

    @contextmanager
    def postponed(self, postponed: bool = True) -> Iterator[None]:
        """For a request that makes something: only its answer tells what there is to undo."""
        before, self._postponed = self._postponed, postponed
        try:
            if not postponed:
                self.check()
            yield
        finally:
            self._postponed = before
        self.check()
