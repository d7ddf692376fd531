"""A column of sparse rows: one feature for each index that training saw. Any other index adds nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from lindisc.encoders.base import Encoder, Term, TermFields
from lindisc.encoders.oddities import Oddities
from lindisc.encoders.strongest import strongest_words
from lindisc.errors import Fault, InvalidInput, quoted
from lindisc.matrix.arrays import Floats, Integers
from lindisc.matrix.compressed import CompressedMatrix
from lindisc.matrix.matrix import Matrix
from lindisc.settings import MAX_SPARSE_INDEX
from lindisc.tables.frames import Frame
from lindisc.tables.samples import Samples
from lindisc.tables.table import Column

_TABLE_PAYS = 16
"""A table with a place for every index is worth making for this many places per cell, or fewer."""


@dataclass(frozen=True)
class Occurrences:
    """How often each index stands in some rows. A few are kept as they came, as a table could be far larger."""

    rows: int
    table: Integers
    loose: Integers

    @staticmethod
    def of(rows: int, table: Integers, loose: Integers) -> "Occurrences":
        if not len(loose) or _TABLE_PAYS * len(loose) < max(loose.max(), len(table)):
            return Occurrences(rows, table, loose)
        return Occurrences(rows, _added(table, np.bincount(loose)), np.empty(0, np.int32))

    def __add__(self, other: "Occurrences") -> "Occurrences":
        return self.of(self.rows + other.rows, _added(self.table, other.table), np.append(self.loose, other.loose))

    def counted(self) -> tuple[Integers, Integers]:
        """The indices in ascending order, and their counts."""
        if not len(self.table):
            return np.unique(self.loose, return_counts=True)
        table = _added(self.table, np.bincount(self.loose))
        indices = np.flatnonzero(table)
        return indices, table[indices]


def _added(left: Integers, right: Integers) -> Integers:
    short, long = sorted((left, right), key=len)
    if len(short):
        long = long.copy()
        long[: len(short)] += short
    return long


class SparseFields(TermFields):
    indices: Annotated[list[Annotated[int, Field(ge=0, le=MAX_SPARSE_INDEX)]], Field(min_length=1)]
    frequencies: list[Annotated[float, Field(ge=0, le=1)]]
    """For each index, the share of the training rows that have it."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.frequencies) != len(self.indices) or (np.diff(self.indices) <= 0).any():
            raise ValueError("expected ascending indices, each with a frequency")
        return self


class SparseFeatures(Encoder):
    """A table has at most one such column."""

    types = ("sparse",)
    reads = "sparse"
    fields = SparseFields
    listed = False
    offered = False

    def __init__(self, terms: Sequence[Term], ignore_case: bool | None) -> None:
        super().__init__(terms, ignore_case)
        if len(terms) > 1:
            raise InvalidInput("invalid_model", "A model has at most one column of sparse rows.")
        self._indices = np.asarray(terms[0]["indices"], np.int32)
        self._frequencies = np.asarray(terms[0]["frequencies"], np.float32)
        self._cells = float(self._frequencies.sum(dtype=np.float64))
        self.widths = np.array([len(self._indices)])
        self.means = np.zeros(len(self._indices))
        """Rows are explained against an empty one."""

    @classmethod
    def claims(cls, column: Column, rows: int, automatic: bool) -> bool:
        return column.type == "sparse"

    @classmethod
    def summarise(cls, terms: Sequence[Term], samples: Samples) -> Occurrences:
        return Occurrences.of(len(samples), np.empty(0, np.intp), samples.frame.sparse(terms[0]["name"]).indices)

    @classmethod
    def fitted(cls, terms: Sequence[Term], summary: Occurrences, ignore_case: bool | None) -> list[Term]:
        indices, counts = summary.counted()
        if not len(indices):
            message = f"Every row of column {quoted(terms[0]['name'])} is empty, so there is nothing to learn from."
            raise InvalidInput("no_features", message, [Fault(message, column=terms[0]["name"])])
        frequencies = (counts / summary.rows).astype(np.float32)
        return [{**terms[0], "indices": indices.astype(np.int32), "frequencies": frequencies}]

    @property
    def cells(self) -> float:
        return self._cells

    def encode(self, frame: Frame, oddities: Oddities) -> Matrix:
        rows = frame.sparse(self.columns[0])
        positions = self._positions(rows.indices)
        matrix = CompressedMatrix(rows.indptr, positions, rows.values, len(self._indices))
        return matrix if positions.min(initial=0) >= 0 else matrix.keeping(positions >= 0)

    def _positions(self, indices: Integers) -> Integers:
        """Of each index among the features, or −1."""
        if _TABLE_PAYS * len(indices) >= self._indices[-1]:
            return self._table.take(indices, mode="clip")
        places = self._indices.searchsorted(indices.astype(np.int32, copy=False))
        return np.where(self._indices.take(places, mode="clip") == indices, places, -1).astype(np.int32)

    @cached_property
    def _table(self) -> Integers:
        table = np.full(self._indices[-1] + 2, -1, np.int32)
        table[self._indices] = np.arange(len(self._indices))
        return table

    def feature_names(self) -> list[str]:
        return list(map(self._name, self._indices.tolist()))

    def _name(self, index: int) -> str:
        return f"{self.terms[0]['name']}[{index}]"

    def shapes(self, weights: Floats, errors: Floats | None) -> list[dict[str, Any]]:
        """By weight alone, the features of a single row would lead."""
        return [strongest_words(weights, np.sqrt(self._frequencies), lambda at: self._name(self._indices[at]))]
