"""`auto`: the readable model of least held-out log loss. It chooses its own terms, so training/select.py fits it."""

from typing import Annotated

from pydantic import Field

from lindisc.criteria.base import Capabilities, Criterion, Options
from lindisc.errors import invalid_at


class AutoOptions(Options):
    """Options of `auto`."""

    max_pairs: Annotated[int, Field(ge=0, le=500)] | None = None
    """The most pairs to add to those that the request names. 0 gives one term per column. By default, automatic."""

    def check(self) -> None:
        super().check()
        if self.changes("standardize"):
            message = "auto would ignore standardize, since it learns each term's penalty. Leave it out."
            raise invalid_at("/options/standardize", "ignored_option", message)


class Auto(Criterion[AutoOptions]):
    name = "auto"
    summary = "The readable model of least held-out log loss: it chooses curves, pairs and penalties by itself."
    options = AutoOptions

    def capabilities(self, options: AutoOptions) -> Capabilities:
        return Capabilities(log_odds=True, sparse=True, selects=True)
