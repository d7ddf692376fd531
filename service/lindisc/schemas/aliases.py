"""Aliases, and the requests that move them."""

from pydantic import Field

from lindisc.criteria.base import Strict
from lindisc.schemas.common import Caution, Reply
from lindisc.schemas.names import Name


class RollbackRequest(Strict):
    """The condition of a rollback."""

    expected: Name | None = None
    """The id of the model that the alias must point to now. If it does not, nothing moves: 409."""


class AliasRequest(RollbackRequest):
    """Where an alias should point."""

    model: Name
    """The id of a ready model, or another alias, whose present model is taken."""


class AliasMove(Reply):
    """A model that an alias pointed to."""

    model: str
    """The model's id."""
    moved_at: str
    """When the alias was pointed at it, in RFC 3339 form."""


class Alias(AliasMove):
    """A stable name for a model."""

    name: str
    """The alias."""
    history: list[AliasMove]
    """The models before this one that still exist, newest first. A rollback goes to the first."""
    warnings: list[Caution] = Field(default_factory=list)
    """After a move: how the model's columns and classes differ from those of the model before."""


class AliasList(Reply):
    """Every alias."""

    items: list[Alias]
    """Sorted by name."""
