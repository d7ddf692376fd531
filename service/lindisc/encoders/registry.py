"""Every encoder, by the types of term that it stands for."""

from collections.abc import Sequence

from lindisc.encoders.base import Encoder, Term
from lindisc.encoders.category import Categories
from lindisc.encoders.curve import Curves
from lindisc.encoders.date import Dates
from lindisc.encoders.number import Numbers
from lindisc.encoders.pair import Pairs
from lindisc.encoders.sparse import SparseFeatures
from lindisc.encoders.text.encoder import Prose
from lindisc.tables.table import Column

_ALL: list[type[Encoder]] = [
    Numbers,
    Categories,
    Curves,
    Dates,
    Pairs,
    Prose,
    SparseFeatures,
]
ENCODERS = {name: encoder for encoder in _ALL for name in encoder.types}


def claimed_by(column: Column, rows: int, automatic: bool) -> str | None:
    """The encoding that a column gets by default, if any. Later encoders in the list have the first say."""
    return next((each.types[0] for each in reversed(_ALL) if each.claims(column, rows, automatic)), None)


def by_encoder(terms: Sequence[Term]) -> dict[type[Encoder], list[int]]:
    """The positions of each encoder's terms."""
    groups: dict[type[Encoder], list[int]] = {}
    for position, term in enumerate(terms):
        groups.setdefault(ENCODERS[term["type"]], []).append(position)
    return groups
