"""What every encoding declares. An encoder handles all the terms of its kind at once, which keeps one row quick."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, ClassVar

import numpy as np

from lindisc.criteria.base import Strict
from lindisc.encoders.oddities import Oddities
from lindisc.encoders.sql import Sql, inexpressible
from lindisc.errors import quoted
from lindisc.matrix.arrays import Floats, Integers
from lindisc.matrix.matrix import Matrix
from lindisc.schemas.names import ColumnName
from lindisc.solvers.additive.axis import Axis
from lindisc.solvers.problem import Prior
from lindisc.tables.frames import Frame, Names
from lindisc.tables.samples import SamplePiece, Samples
from lindisc.tables.table import CellKind, Column

Term = dict[str, Any]
"""One addend of the score, as it is shown, stored and exported: JSON values and arrays.

It has a `name` and a `type`, which is its encoding. Unless it reads just the column of its name, it has `inputs` too.
A term that is only asked for has these and whatever settings its encoder reads; fitting adds the rest.
"""


class TermFields(Strict):
    """A subclass says what an imported term may hold."""

    name: str
    type: str
    inputs: list[ColumnName] | None = None
    influence: list[float] | None = None
    """Per score, as measured in training. Absent where `Encoder.influence` works it out."""


def columns_of(term: Term) -> Sequence[str]:
    return term.get("inputs") or (term["name"],)


def rows_or_none(errors: Floats | None, count: int) -> list[list[float] | None]:
    return [None] * count if errors is None else list(errors.tolist())


class Encoder:
    """Weights are (features, scores) throughout, and hold this encoder's features only, term after term."""

    types: ClassVar[tuple[str, ...]]
    """The values of `type` that it stands for."""
    reads: ClassVar[CellKind]
    fields: ClassVar[type[TermFields]]
    precision: ClassVar[float] = 0.0
    """Of a Gaussian prior on each weight in its own units, or 0 for no prior."""
    listed: ClassVar[bool] = True
    """False if its features are too many for a reply. Their weights and its terms' arrays are then left out."""
    cells_per_byte: ClassVar[float] = 0
    """Of a request, at the most, where a row's cells grow with its length."""
    offered: ClassVar[bool] = True
    """Whether `encode` may name it."""

    widths: Integers
    """The features of each term."""
    means: Floats
    """Of each feature in training."""

    def __init__(self, terms: Sequence[Term], ignore_case: bool | None) -> None:
        """From fitted terms, whose arrays may have come back as lists. It never runs on the event loop."""
        self.terms = terms
        self.columns: Names = tuple(chain.from_iterable(map(columns_of, terms)))
        """The only names to ask a frame for, as a source may spell them in its own way."""

    @classmethod
    def claims(cls, column: Column, rows: int, automatic: bool) -> bool:
        """Whether a column gets the first of `types` when the request does not say. `automatic` is for `auto`."""
        return False

    @classmethod
    def term(cls, column: str, encoding: str, rich: bool) -> Term:
        """The term to ask for. It is `rich` for `auto`, and when `encode` names the column."""
        return {"name": column, "type": encoding}

    @classmethod
    def summarise(cls, terms: Sequence[Term], samples: Samples) -> Any:
        """What fitting needs to know of one piece, which has at least one row. It may run on another machine."""
        raise NotImplementedError

    @classmethod
    def merge(cls, left: Any, right: Any) -> Any:
        return left + right

    @classmethod
    def fitted(cls, terms: Sequence[Term], summary: Any, ignore_case: bool | None) -> list[Term]:
        raise NotImplementedError

    def encode(self, frame: Frame, oddities: Oddities) -> Matrix:
        raise NotImplementedError

    def feature_names(self) -> list[str]:
        raise NotImplementedError

    def shapes(self, weights: Floats, errors: Floats | None) -> list[dict[str, Any]]:
        """For each term, the fields of `schemas.terms.Term` that draw it. `errors` are the weights' standard errors."""
        raise NotImplementedError

    def sql(self, weights: Floats, sql: Sql) -> list[str]:
        """What its terms add to the one score that has these (features,) weights."""
        raise inexpressible(f"column {quoted(self.columns[0])} has the encoding {self.types[0]}")

    @property
    def kinds(self) -> Sequence[CellKind]:
        """How each of `columns` is read."""
        return (self.reads,) * len(self.columns)

    @property
    def cells(self) -> float:
        """About how many numbers an encoded row holds."""
        return len(self.means)

    @property
    def limited_width(self) -> int:
        """The features that count towards --max-features even for a solver that takes sparse rows."""
        return len(self.means) * self.listed

    @property
    def redundant(self) -> int:
        """The rank that the encoding itself costs, as features that add up to 1 do."""
        return 0

    def prior(self) -> Prior | None:
        width = len(self.means)
        return Prior(np.ones(width, bool), np.full(width, self.precision)) if self.precision else None

    def centre(self, weights: Floats) -> Floats | float:
        """May move a constant out of newly fitted weights, in place. Gives what the bias gains."""
        return 0.0

    def influence(self, weights: Floats) -> Floats:
        """(terms, scores): the standard deviation of what each term adds. NaN has it measured on the samples."""
        return np.array([term.get("influence") or [np.nan] * weights.shape[1] for term in self.terms], np.float64)

    def words(self, frame: Frame, row: int, weights: Floats) -> list[dict[str, Any]]:
        """What adds most to one score of one row, as `schemas.results.Word`. The weights are (features,)."""
        return []

    def widened(self, pieces: Sequence[SamplePiece]) -> Sequence[Term]:
        """The terms after an update with these samples. Their features must not change."""
        return self.terms

    def axes(self) -> list[list[Axis]]:
        """For each term, the runs of its features that lie along knots or levels. They cover all of them, or none."""
        return [[] for _ in self.terms]

    def centre_terms(self, weights: Floats, spans: Iterable[slice]) -> Floats:
        """`centre`, for runs of features that add up to 1."""
        moved = np.zeros(weights.shape[1])
        for span in spans:
            average = np.average(weights[span], axis=0, weights=self.means[span])
            weights[span] -= average
            moved += average
        return moved

    def spans(self) -> list[slice]:
        ends = np.cumsum(self.widths).tolist()
        return list(map(slice, [0, *ends], ends))
