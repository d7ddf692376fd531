"""A category: a feature of 0 or 1 per level. A value that training never saw scores as the training average.

A `shrunk` term may have any number of levels, and its prior draws the rare ones towards the average.
"""

import heapq
from collections.abc import Sequence
from itertools import compress
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from lindisc.encoders.base import Encoder, Term, TermFields, rows_or_none
from lindisc.encoders.oddities import Oddities
from lindisc.encoders.sql import Sql, chosen
from lindisc.errors import Fault, InvalidInput, quoted
from lindisc.matrix.arrays import Floats, Integers
from lindisc.matrix.compressed import CompressedMatrix, runs
from lindisc.matrix.matrix import Matrix
from lindisc.schemas.names import ColumnName
from lindisc.settings import MAX_LEVELS, MAX_NAME_LENGTH
from lindisc.solvers.additive.axis import Axis
from lindisc.solvers.problem import Prior
from lindisc.tables.frames import Frame
from lindisc.tables.matching import MISSING, UNSEEN, Lookup, merge_cases
from lindisc.tables.samples import Samples
from lindisc.tables.table import Column

MISSING_LEVEL = "NA"
MOST_SHRUNK_LEVELS = 100_000
"""Rarer ones than these score as the average. A term's `most_levels` may ask for fewer."""
_PRECISION = 1.0
"""Of a shrunk level's weight in log odds: worth about four samples at the average."""
_LEVELS_SHOWN = 1000

Totals = dict[str, float]
"""The weight of each level, and of missing cells under the empty text."""


class CategoryFields(TermFields):
    levels: Annotated[list[ColumnName], Field(min_length=1)]
    shares: list[Annotated[float, Field(ge=0, le=1)]]
    shrunk: bool | None = None
    missing_level: Literal[""] | None = None
    """The level of missing cells, where NA is a real one."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        most = MOST_SHRUNK_LEVELS if self.shrunk else MAX_LEVELS + 1
        if not len(set(self.levels)) == len(self.levels) == len(self.shares) <= most:
            raise ValueError(f"expected at most {most:,} different levels, each with a share")
        return self


class Categories(Encoder):
    types = ("category",)
    reads = "category"
    fields = CategoryFields

    def __init__(self, terms: Sequence[Term], ignore_case: bool | None) -> None:
        super().__init__(terms, ignore_case)
        self.widths = np.array([len(term["levels"]) for term in terms])
        self.means = np.concatenate([term["shares"] for term in terms], dtype=np.float64)
        self._shrunk = np.array([bool(term.get("shrunk")) for term in terms])
        self._lookups = []
        for term, span in zip(terms, self.spans(), strict=True):
            positions = {level: position for position, level in enumerate(term["levels"], span.start)}
            missing = positions.pop(term.get("missing_level", MISSING_LEVEL), MISSING)
            self._lookups.append(Lookup(positions, missing, ignore_case))

    @classmethod
    def claims(cls, column: Column, rows: int, automatic: bool) -> bool:
        is_usable = column.role in (None, "group") and (automatic or (column.distinct or 0) <= MAX_LEVELS)
        return column.type == "boolean" or (column.type == "text" and is_usable)

    @classmethod
    def term(cls, column: str, encoding: str, rich: bool) -> Term:
        return super().term(column, encoding, rich) | ({"shrunk": True} if rich else {})

    @classmethod
    def summarise(cls, terms: Sequence[Term], samples: Samples) -> list[tuple[Term, Totals]]:
        return [_bounded(term, samples.totals(samples.frame.texts(term["name"]))) for term in terms]

    @classmethod
    def merge(cls, left: list[tuple[Term, Totals]], right: list[tuple[Term, Totals]]) -> list[tuple[Term, Totals]]:
        for (_, totals), (_, more) in zip(left, right, strict=True):
            totals.update({level: totals.get(level, 0.0) + total for level, total in more.items()})
        return [_bounded(*each) for each in left]

    @classmethod
    def fitted(cls, terms: Sequence[Term], summary: list[tuple[Term, Totals]], ignore_case: bool | None) -> list[Term]:
        return [_fitted(term, merge_cases(totals, ignore_case, term["name"])) for term, totals in summary]

    def encode(self, frame: Frame, oddities: Oddities) -> Matrix:
        positions = frame.positions(self.columns, self._lookups)
        if np.count_nonzero(positions < 0):
            oddities.count("missing_values", self.columns, positions == MISSING)
            oddities.count("unseen_category", self.columns, positions == UNSEEN)
            return self._with_averages(positions)
        indptr = np.arange(0, positions.size + 1, len(self.columns))
        return CompressedMatrix(indptr, positions.ravel(), np.ones(positions.size), len(self.means))

    def _with_averages(self, positions: Integers) -> Matrix:
        """An unknown cell holds every level's share. A shrunk term is centred, so there it can stay empty."""
        known = positions >= 0
        counts = np.where(known, 1, self.widths * ~self._shrunk).ravel()
        firsts = np.where(known, positions, self.widths.cumsum() - self.widths).ravel()
        indices = runs(firsts, counts).astype(np.int32)
        values = np.where(known.ravel().repeat(counts), 1.0, self.means[indices])
        return CompressedMatrix.of_counts(counts.reshape(known.shape).sum(axis=1), indices, values, len(self.means))

    def centre(self, weights: Floats) -> Floats:
        return self.centre_terms(weights, compress(self.spans(), self._shrunk))

    def axes(self) -> list[list[Axis]]:
        return [
            [Axis(self.means[span], levels=_with_empty_missing(term))]
            for term, span in zip(self.terms, self.spans(), strict=True)
        ]

    @property
    def cells(self) -> float:
        return len(self.terms)

    @property
    def limited_width(self) -> int:
        return int(self.widths[~self._shrunk].sum())

    @property
    def redundant(self) -> int:
        return len(self.terms)

    def prior(self) -> Prior | None:
        shrunk = self._shrunk.repeat(self.widths)
        return Prior(shrunk, _PRECISION * shrunk) if shrunk.any() else None

    def feature_names(self) -> list[str]:
        return [f"{term['name']}={level}" for term in self.terms for level in term["levels"]]

    def sql(self, weights: Floats, sql: Sql) -> list[str]:
        terms = []
        for term, lookup, span in zip(self.terms, self._lookups, self.spans(), strict=True):
            average = 0.0 if term.get("shrunk") else float(self.means[span] @ weights[span])
            position = sql.position(term["name"], term["levels"], lookup, span.start)
            terms.append(chosen(position, weights[span].tolist(), average))
        return terms

    def _effects(self, weights: Floats, span: slice) -> Floats:
        effects: Floats = weights[span] - self.means[span] @ weights[span]
        return effects

    def influence(self, weights: Floats) -> Floats:
        return np.sqrt([self.means[span] @ self._effects(weights, span) ** 2 for span in self.spans()])

    def shapes(self, weights: Floats, errors: Floats | None) -> list[dict[str, Any]]:
        shapes = []
        for term, span in zip(self.terms, self.spans(), strict=True):
            shown = np.sort(np.argsort(-self.means[span], kind="stable")[:_LEVELS_SHOWN])
            effects = self._effects(weights, span)[shown].tolist()
            spreads = rows_or_none(None if errors is None else errors[span][shown], len(shown))
            levels = [
                {"label": term["levels"][index], "share": term["shares"][index], "values": values, "errors": spread}
                for index, values, spread in zip(shown.tolist(), effects, spreads, strict=True)
            ]
            shapes.append({"levels": levels})
        return shapes


def _with_empty_missing(term: Term) -> list[str]:
    missing = term.get("missing_level", MISSING_LEVEL)
    return ["" if level == missing else level for level in term["levels"]]


def _bounded(term: Term, totals: Totals) -> tuple[Term, Totals]:
    """Act as soon as a limit is passed, rather than after collecting millions of levels."""
    if term.get("shrunk"):
        return term, _commonest(totals, 5 * MOST_SHRUNK_LEVELS) if len(totals) > 10 * MOST_SHRUNK_LEVELS else totals
    if len(totals) - ("" in totals) > MAX_LEVELS:
        message = (
            f"Column {quoted(term['name'])} has more than {MAX_LEVELS:,} levels. Exclude it, or name it in encode as "
            "a category, which takes any number."
        )
        raise InvalidInput("too_many_levels", message, [Fault(message, column=term["name"])])
    return term, totals


def _commonest(totals: Totals, count: int) -> Totals:
    if len(totals) <= count:
        return totals
    return {level: total for total, level in heapq.nlargest(count, zip(totals.values(), totals, strict=True))}


def _fitted(term: Term, totals: Totals) -> Term:
    term, whole = dict(term), sum(totals.values())
    if MISSING_LEVEL in totals:
        term["missing_level"] = ""
    elif "" in totals:
        totals[MISSING_LEVEL] = totals.pop("")
    levels = sorted(_commonest(totals, term.pop("most_levels", MOST_SHRUNK_LEVELS)))
    if max(map(len, levels)) > MAX_NAME_LENGTH:
        message = (
            f"Column {quoted(term['name'])} has values of over {MAX_NAME_LENGTH} characters. Exclude or shorten it."
        )
        raise InvalidInput("unusable_column", message, [Fault(message, column=term["name"])])
    return term | {"levels": levels, "shares": np.array([totals[level] for level in levels]) / whole}
