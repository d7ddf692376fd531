"""A number as it stands: one feature, with the training mean in place of a missing cell."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from lindisc.encoders.base import Encoder, Term, TermFields, rows_or_none
from lindisc.encoders.oddities import Oddities
from lindisc.encoders.sql import Sql, number
from lindisc.errors import Fault, InvalidInput, quoted
from lindisc.matrix.arrays import Floats
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.matrix import Matrix
from lindisc.tables.frames import Frame
from lindisc.tables.samples import SamplePiece, Samples
from lindisc.tables.table import Column

_FAR = 3
"""A number is far when it lies this many training ranges beyond the range."""


@dataclass(frozen=True)
class Spread:
    """Of each column's cells that are not missing."""

    total: Floats
    mean: Floats
    squares: Floats
    """About the mean."""
    minimum: Floats
    maximum: Floats

    @staticmethod
    def of(x: Floats, weights: Floats | None) -> "Spread":
        ones = np.ones(len(x)) if weights is None else weights
        total, figures = np.full(x.shape[1], ones.sum()), np.empty((4, x.shape[1]))
        # A few columns at a time stay in the cache for all four sums, which are quickest along a column.
        for first in range(0, x.shape[1], size := 1 + 2**18 // len(x)):
            part = np.ascontiguousarray(x[:, first : first + size].T)
            sums = part.dot(ones), np.vecdot(part, part if weights is None else part * weights)
            figures[:, first : first + size] = *sums, part.min(axis=1), part.max(axis=1)
        mean, squares, low, high = figures
        mean /= total
        squares -= total * mean**2
        # Columns with holes, or whose sums cancel, are summed again about one of their own values. That also makes
        # a constant column's mean that very number, or filling would make it vary.
        (doubtful,) = np.nonzero(~(squares > 1e-6 * total * mean**2))
        for again in np.array_split(doubtful, 1 + len(x) * len(doubtful) // 2**17) if len(doubtful) else ():
            part = x[:, again]
            low[again], high[again], absent = np.fmin.reduce(part), np.fmax.reduce(part), np.isnan(part)
            origin, total[again] = np.nan_to_num(low[again]), ones @ ~absent
            part = np.where(absent, 0, part - origin)
            offset = ones @ part / np.where(total[again] > 0, total[again], 1)
            mean[again], squares[again] = origin + offset, ones @ np.where(absent, 0, part - offset) ** 2
        return Spread(total, mean, squares, low, high)

    def __add__(self, other: "Spread") -> "Spread":
        total, gap = self.total + other.total, other.mean - self.mean
        share = other.total / np.where(total > 0, total, 1)
        squares = self.squares + other.squares + self.total * share * gap * gap
        low, high = np.fmin(self.minimum, other.minimum), np.fmax(self.maximum, other.maximum)
        return Spread(total, self.mean + share * gap, squares, low, high)


class Ranges:
    """Those of some columns in training."""

    def __init__(self, low: Floats, high: Floats) -> None:
        self._middle = np.nan_to_num(low / 2 + high / 2)
        self._reach = np.where(high > low, (_FAR + 0.5) * (high - low), np.inf)
        self._near = float((self._middle - self._reach).max()), float((self._middle + self._reach).min())
        """A range that is near in every column."""

    def count_far(self, columns: Sequence[str], x: Floats, oddities: Oddities) -> None:
        if oddities.wanted and self._may_be_far(x):
            oddities.count("far_values", columns, np.abs(x - self._middle) > self._reach)

    def _may_be_far(self, x: Floats) -> bool:
        if len(x) <= 100:
            return bool(np.count_nonzero(np.abs(x - self._middle) > self._reach))
        if self._near[0] <= x.min() and x.max() <= self._near[1]:
            return False
        return self._may_be_far(np.array([np.fmin.reduce(x), np.fmax.reduce(x)]))


def too_large(name: str) -> InvalidInput:
    message = f"The numbers in column {quoted(name)}, or the weights, are too large to add up. Rescale them."
    return InvalidInput("overflow", message, [Fault(message, column=name)])


class NumberFields(TermFields):
    mean: float
    deviation: Annotated[float, Field(ge=0)] | None = None
    minimum: float | None = None
    maximum: float | None = None


class Numbers(Encoder):
    types = ("number",)
    reads = "number"
    fields = NumberFields

    def __init__(self, terms: Sequence[Term], ignore_case: bool | None) -> None:
        super().__init__(terms, ignore_case)
        self.widths, self.means = np.ones(len(terms), np.intp), self._field("mean")
        self._ranges = Ranges(self._field("minimum"), self._field("maximum"))
        self._deviations = np.nan_to_num(self._field("deviation"))

    def _field(self, name: str) -> Floats:
        return np.array(list(map(dict.get, self.terms, repeat(name))), np.float64)

    @classmethod
    def claims(cls, column: Column, rows: int, automatic: bool) -> bool:
        return column.type in ("number", "integer")

    @classmethod
    def summarise(cls, terms: Sequence[Term], samples: Samples) -> tuple[Spread, float]:
        columns = tuple(term["name"] for term in terms)
        spread = Spread.of(samples.frame.matrix(columns), samples.weights)
        if samples.weights is None and (spread.total == len(samples)).all():
            samples.frame.mark_complete(columns)
        return spread, samples.total

    @classmethod
    def merge(cls, left: tuple[Spread, float], right: tuple[Spread, float]) -> tuple[Spread, float]:
        return left[0] + right[0], left[1] + right[1]

    @classmethod
    def fitted(cls, terms: Sequence[Term], summary: tuple[Spread, float], ignore_case: bool | None) -> list[Term]:
        spread, total = summary
        if not (finite := np.isfinite(spread.mean)).all():
            raise too_large(terms[int(finite.argmin())]["name"])
        figures = (spread.mean, np.sqrt(spread.squares / total), spread.minimum, spread.maximum)
        rows = zip(terms, *(np.where(np.isfinite(each), each, None).tolist() for each in figures), strict=True)  # type: ignore[call-overload]
        return [
            {**term, "mean": mean, "deviation": deviation, "minimum": low, "maximum": high}
            for term, mean, deviation, low, high in rows
        ]

    def widened(self, pieces: Sequence[SamplePiece]) -> Sequence[Term]:
        low, high = self._field("minimum"), self._field("maximum")
        known = np.isfinite(low + high)
        for samples in filter(len, (piece.open() for piece in pieces)):
            x = samples.frame.matrix(self.columns)
            low, high = np.fmin(low, np.fmin.reduce(x)), np.fmax(high, np.fmax.reduce(x))
        ranges = zip(self.terms, known, low.tolist(), high.tolist(), strict=True)
        return [term | {"minimum": low, "maximum": high} if has else term for term, has, low, high in ranges]

    def encode(self, frame: Frame, oddities: Oddities) -> Matrix:
        x = frame.matrix(self.columns)
        if not frame.is_complete(self.columns):
            absent = np.isnan(x)
            oddities.count("missing_values", self.columns, absent)
            x = np.where(absent, self.means, x)
        self._ranges.count_far(self.columns, x, oddities)
        return DenseMatrix(x)

    def feature_names(self) -> list[str]:
        return [term["name"] for term in self.terms]

    def sql(self, weights: Floats, sql: Sql) -> list[str]:
        each = zip(self.columns, weights, self.means, strict=True)
        return [f"{number(weight)} * coalesce({sql.number_cell(name)}, {number(mean)})" for name, weight, mean in each]

    def influence(self, weights: Floats) -> Floats:
        return np.abs(weights) * self._deviations[:, None]

    def shapes(self, weights: Floats, errors: Floats | None) -> list[dict[str, Any]]:
        rows = zip(self.means.tolist(), weights.tolist(), rows_or_none(errors, len(weights)), strict=True)
        return [{"slope": {"at": mean, "values": slope, "errors": error}} for mean, slope, error in rows]
