"""What can go wrong, in words for the user and with no transport in it."""

import traceback
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Fault:
    """One wrong place: a JSON pointer into the request, or a row (from 1) and a column of a table."""

    message: str
    pointer: str | None = None
    row: int | None = None
    column: str | None = None
    parameter: str | None = None
    """The query parameter that settles it."""
    choices: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Notice:
    """Something that the user should know about a result that is still right."""

    code: str
    message: str


class LindiscError(Exception):
    """A failure with a stable `code` for programs and a `message` for people."""

    def __init__(self, code: str, message: str, faults: Sequence[Fault] = ()) -> None:
        super().__init__(code, message, tuple(faults))
        self.code, self.message, self.faults = code, message, tuple(faults)

    def __str__(self) -> str:
        return self.message


class InvalidInput(LindiscError):
    """The request cannot be carried out as it stands."""


class BadRequest(LindiscError):
    """The request's headers ask for what cannot be done, or do not fit its body."""


class UnsupportedEncoding(LindiscError):
    """The body is compressed in a way that is not known here."""


class TooLarge(LindiscError):
    """The input is past a limit of size or memory."""


class NotFound(LindiscError):
    """The model, alias or dataset does not exist."""


class Conflict(LindiscError):
    """What is stored does not allow this now."""


class PreconditionFailed(LindiscError):
    """The request was to be carried out only under a condition, which does not hold."""


class Unauthorized(LindiscError):
    """The key is absent or wrong."""


class Forbidden(LindiscError):
    """The caller, or this server, may not do this."""


class Busy(LindiscError):
    """A queue is full; the same request can succeed later."""


class Unavailable(LindiscError):
    """Something that the work depends on was lost."""


class StorageFull(LindiscError):
    """The disk has no room."""


class Crashed(LindiscError):
    """A fault of ours. Its message is a stack trace for the log, and is never shown."""


def trace_of(error: BaseException) -> str:
    """Where an error arose, without its message, which may quote a sample."""
    return "".join(traceback.format_tb(error.__traceback__)) + type(error).__name__


def invalid_at(pointer: str, code: str, message: str) -> InvalidInput:
    """An error about one place in the request."""
    return InvalidInput(code, message, [Fault(message, pointer=pointer)])


def invalid_option(option: str, code: str, message: str) -> InvalidInput:
    """An error about one training option, for code that knows nothing of requests."""
    return invalid_at(f"/options/{option}", code, message)


def quoted(value: object, limit: int = 60) -> str:
    """A user's value, short enough for a message."""
    text = repr(value[: limit + 1] if isinstance(value, str) else value)
    return text if len(text) <= limit else text[: limit - 1] + "…"


def listed(values: Sequence[object], limit: int = 8) -> str:
    """The first few of a user's values, for a message."""
    more = f" and {len(values) - limit:,} more" if len(values) > limit else ""
    return ", ".join(quoted(value) for value in values[:limit]) + more
