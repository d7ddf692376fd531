"""Types that several replies share."""

from typing import Annotated

from pydantic import Field, PlainSerializer, WithJsonSchema

from lindisc.criteria.base import Wire
from lindisc.errors import Notice

Tally = Annotated[
    float,
    Field(ge=0),
    PlainSerializer(lambda count: int(count) if count % 1 == 0 and count < 2**53 else count),
    WithJsonSchema({"type": "number"}),
]
"""A count in which each sample counts by its weight. A whole one is written without a decimal point."""


class Reply(Wire):
    pass


class Caution(Reply):
    """Something to know about a result."""

    code: str
    """A stable name for programs."""
    message: str
    """What happened, and what to do about it."""

    @staticmethod
    def of(notice: Notice) -> "Caution":
        return Caution(code=notice.code, message=notice.message)


class Place(Reply):
    """One wrong place in the input."""

    message: str
    """What was expected there."""
    pointer: str | None = None
    """A JSON pointer into the request body."""
    parameter: str | None = None
    """The name of a query or path parameter."""
    row: int | None = None
    """The row of the table, counted from 1 without the header."""
    column: str | None = None
    """The name of the table's column."""
    choices: list[str] | None = None
    """The values that the parameter can take here, where they are a list."""


class Problem(Reply):
    """An error, as RFC 9457 describes it."""

    type: str
    """Always `about:blank`; `code` tells errors apart."""
    title: str
    """The status code's phrase."""
    status: int
    """The HTTP status code."""
    code: str
    """A stable name for programs."""
    detail: str
    """What went wrong, and what to do about it."""
    errors: list[Place]
    """The wrong places, at most 20."""


class Health(Reply):
    """The service is up."""

    status: str
    """Always `ok`."""
    version: str
    """The version of lindisc."""
