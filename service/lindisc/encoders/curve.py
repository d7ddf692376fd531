"""A curve: a value at each of a number's knots, straight between them and flat beyond the ends.

A missing cell has a value of its own if training saw any, and else scores as the training average.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from lindisc.encoders.base import Encoder, Term, TermFields, rows_or_none
from lindisc.encoders.category import MISSING_LEVEL
from lindisc.encoders.knots import Distribution, Hats, filled_cells
from lindisc.encoders.number import Ranges, too_large
from lindisc.encoders.oddities import Oddities
from lindisc.encoders.sql import Sql, interpolated
from lindisc.matrix.arrays import Floats
from lindisc.matrix.matrix import Matrix
from lindisc.solvers.additive.axis import Axis
from lindisc.tables.frames import Frame
from lindisc.tables.samples import Samples

DIRECTIONS = {"increasing": 1, "decreasing": -1}

KnotList = Annotated[list[Annotated[float, Field(gt=-1e300, lt=1e300)]], Field(min_length=1, max_length=1000)]
Shares = list[Annotated[float, Field(ge=0, le=1 + 1e-9)]]


def check_axis(places: Sequence[Any], shares: Sequence[float]) -> None:
    if any(low >= high for low, high in pairwise(places)) or len(shares) - len(places) not in (0, 1):
        raise ValueError("expected rising knots or levels, a share for each, and at most one more for other cells")
    if not sum(shares) > 0:
        raise ValueError("expected a share above 0")


def knots_and_shares(name: str, distribution: Distribution, knots: Floats) -> dict[str, Floats]:
    if not (np.abs(knots).max() < 1e300 and np.isfinite(distribution.means).all()):
        raise too_large(name)
    missing = [distribution.missing / distribution.total] if distribution.missing else []
    return {"knots": knots, "shares": np.append(distribution.shares(knots), missing)}


class CurveFields(TermFields):
    knots: KnotList
    shares: Shares

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_axis(self.knots, self.shares)
        return self


class Curves(Encoder):
    types = ("curve", *DIRECTIONS)
    reads = "number"
    fields = CurveFields
    precision = 0.1
    """Of a knot's value in log odds. It only settles what the samples leave open."""

    def __init__(self, terms: Sequence[Term], ignore_case: bool | None) -> None:
        super().__init__(terms, ignore_case)
        self.widths = np.array([len(term["shares"]) for term in terms])
        self.means = np.concatenate([term["shares"] for term in terms], dtype=np.float64)
        self._hats = Hats([axis for (axis,) in self.axes()], self.widths.cumsum() - self.widths)
        self._ranges = Ranges(*np.array([(term["knots"][0], term["knots"][-1]) for term in terms], np.float64).T)

    @classmethod
    def summarise(cls, terms: Sequence[Term], samples: Samples) -> list[Distribution]:
        x = samples.frame.matrix(tuple(term["name"] for term in terms))
        return [Distribution.of(column, samples.weights) for column in x.T]

    @classmethod
    def merge(cls, left: list[Distribution], right: list[Distribution]) -> list[Distribution]:
        return [one + other for one, other in zip(left, right, strict=True)]

    @classmethod
    def fitted(cls, terms: Sequence[Term], summary: list[Distribution], ignore_case: bool | None) -> list[Term]:
        """A term may ask for `most_knots` quantiles, or else a knot at each of up to `most_values` numbers."""
        fitted = []
        for asked, distribution in zip(terms, summary, strict=True):
            term = dict(asked)
            most = term.pop("most_knots", usual_knots(distribution.total))
            values = term.pop("most_values", 0)
            knots = distribution.knots(max(most, values) if len(distribution.lows) <= values else most)
            fitted.append(term | knots_and_shares(term["name"], distribution, knots))
        return fitted

    def encode(self, frame: Frame, oddities: Oddities) -> Matrix:
        x = frame.matrix(self.columns)
        self._ranges.count_far(self.columns, x, oddities)
        if not (complete := frame.is_complete(self.columns)):
            oddities.count("missing_values", self.columns, np.isnan(x))
        return filled_cells(*self._hats.of(x, complete), len(self.means))

    def axes(self) -> list[list[Axis]]:
        return [
            [Axis(self.means[span], np.asarray(term["knots"], np.float64), direction=DIRECTIONS.get(term["type"], 0))]
            for term, span in zip(self.terms, self.spans(), strict=True)
        ]

    @property
    def cells(self) -> float:
        return 2 * len(self.terms)

    @property
    def limited_width(self) -> int:
        return len(self.terms)

    @property
    def redundant(self) -> int:
        return len(self.terms)

    def centre(self, weights: Floats) -> Floats:
        return self.centre_terms(weights, self.spans())

    def feature_names(self) -> list[str]:
        return [name for term in self.terms for name in knot_names(term["name"], term["knots"], len(term["shares"]))]

    def sql(self, weights: Floats, sql: Sql) -> list[str]:
        each = zip(self.terms, self.spans(), strict=True)
        return [
            interpolated(sql.number_cell(term["name"]), term["knots"], weights[span].tolist()) for term, span in each
        ]

    def shapes(self, weights: Floats, errors: Floats | None) -> list[dict[str, Any]]:
        shapes = []
        for term, span in zip(self.terms, self.spans(), strict=True):
            places = [{"at": float(knot)} for knot in term["knots"]]
            points = curve_points(places, self.means[span], weights[span], None if errors is None else errors[span])
            shapes.append({"curves": [{"name": term["name"], "points": points}]})
        return shapes


def curve_points(places: Sequence[Term], shares: Floats, weights: Floats, errors: Floats | None) -> list[Term]:
    """As `schemas.terms.Effect`. A feature after the places is that of a missing cell."""
    values, spreads = (weights - shares @ weights).tolist(), rows_or_none(errors, len(shares))
    rows = zip([*places, {"label": MISSING_LEVEL}], shares.tolist(), values, spreads, strict=False)
    return [{**place, "share": share, "values": value, "errors": error} for place, share, value, error in rows]


def usual_knots(total: float) -> int:
    """For samples of this weight, when no smoothness is learnt."""
    return round(float(np.clip(np.cbrt(total), 3, 20)))


def knot_names(column: str, knots: Sequence[float], count: int) -> list[str]:
    return [*(f"{column}@{float(knot)}" for knot in knots), f"{column}={MISSING_LEVEL}"][:count]
