"""A date: a trend, plus the time of year, the weekday and the hour where the data has them. Each part is a curve.

The trend is flat beyond its ends, and holds the value of a missing cell as a curve does. The other parts come round.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from lindisc.criteria.base import Strict
from lindisc.encoders.base import Encoder, Term, TermFields
from lindisc.encoders.curve import KnotList, Shares, check_axis, curve_points, knot_names, knots_and_shares, usual_knots
from lindisc.encoders.date_parts import PERIODS, date_part, date_part_sql, place_label
from lindisc.encoders.forecast import forecast
from lindisc.encoders.knots import Distribution, Hats, filled_cells
from lindisc.encoders.oddities import Oddities
from lindisc.encoders.sql import Sql, interpolated
from lindisc.matrix.arrays import Floats
from lindisc.matrix.matrix import Matrix
from lindisc.solvers.additive.axis import Axis
from lindisc.tables.frames import Frame
from lindisc.tables.samples import Samples
from lindisc.tables.table import Column

_DAY = 86_400
_LEAST_DAYS = {"season": 330, "weekday": 6, "hour": 0.9}
"""That the dates must span for a part to have come round. Over less, the trend says the same."""
_SHORTEST_MONTH = 27 * _DAY
_LEAST_SPREAD = 1e-3
"""A circular variance: about two days of a year, or ten minutes of a day."""
_SEASON_KNOTS = 12, 52
_TITLES = {"trend": "trend", "season": "time of year", "weekday": "weekday", "hour": "hour"}
_MOST_STEADY_KNOTS = 20

Summary = list[dict[str, Distribution]]
"""Of each term's parts."""


class PartFields(Strict):
    part: Literal["trend", "season", "weekday", "hour"]
    knots: KnotList
    shares: Shares

    @model_validator(mode="after")
    def _check(self) -> Self:
        knots, period = self.knots, PERIODS.get(self.part)
        check_axis(knots, self.shares)
        if period and not (len(self.shares) == len(knots) > 1 and knots[0] == 0 and knots[-1] < period):
            raise ValueError(f"expected several knots, from 0 to below {period}, and a share for each")
        if self.part == "weekday" and knots != list(range(7)):
            raise ValueError("expected a knot for each weekday")
        return self


class DateFields(TermFields):
    parts: Annotated[list[PartFields], Field(min_length=1, max_length=4)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.parts[0].part != "trend" or len({each.part for each in self.parts}) < len(self.parts):
            raise ValueError("expected the trend first, and no part twice")
        return self


class Part(NamedTuple):
    term: int
    name: str
    knots: Floats
    features: slice


class Dates(Encoder):
    types = ("date",)
    reads = "date"
    fields = DateFields
    precision = 1.0
    """Of a knot's value in log odds. It settles the knots that few samples are near, such as the hours of the night."""

    def __init__(self, terms: Sequence[Term], ignore_case: bool | None) -> None:
        super().__init__(terms, ignore_case)
        stored = [(index, part) for index, term in enumerate(terms) for part in term["parts"]]
        bounds = [0, *accumulate(len(part["shares"]) for _, part in stored)]
        self._parts = [
            Part(index, part["part"], np.array(part["knots"], np.float64), features)
            for (index, part), features in zip(stored, map(slice, bounds, bounds[1:]), strict=True)
        ]
        self.widths = np.array([sum(len(part["shares"]) for part in term["parts"]) for term in terms])
        self.means = np.concatenate([part["shares"] for _, part in stored], dtype=np.float64)
        self._hats = Hats([axis for axes in self.axes() for axis in axes], bounds[:-1])

    @classmethod
    def claims(cls, column: Column, rows: int, automatic: bool) -> bool:
        return automatic and column.type == "date"

    @classmethod
    def summarise(cls, terms: Sequence[Term], samples: Samples) -> Summary:
        columns = (samples.frame.dates(term["name"]) for term in terms)
        return [{part: Distribution.of(date_part(x, part), samples.weights) for part in _TITLES} for x in columns]

    @classmethod
    def merge(cls, left: Summary, right: Summary) -> Summary:
        return [{part: one[part] + other[part] for part in one} for one, other in zip(left, right, strict=True)]

    @classmethod
    def fitted(cls, terms: Sequence[Term], summary: Summary, ignore_case: bool | None) -> list[Term]:
        """A term may ask for `most_knots` on its trend."""
        return [_fitted(dict(term), found) for term, found in zip(terms, summary, strict=True)]

    def encode(self, frame: Frame, oddities: Oddities) -> Matrix:
        moments = np.array([frame.dates(column) for column in self.columns])
        x = np.array([date_part(moments[part.term], part.name) for part in self._parts]).T
        if not (complete := not np.count_nonzero(np.isnan(moments))):
            oddities.count("missing_values", self.columns, np.isnan(moments).T)
        return filled_cells(*self._hats.of(x, complete), len(self.means))

    def axes(self) -> list[list[Axis]]:
        axes: list[list[Axis]] = [[] for _ in self.terms]
        for term, name, knots, features in self._parts:
            # Neighbouring weekdays need not be alike.
            along, period = (None, None) if name == "weekday" else (knots, PERIODS.get(name))
            axes[term].append(Axis(self.means[features], along, period, name))
        return axes

    @property
    def cells(self) -> float:
        return 2 * len(self._parts)

    @property
    def limited_width(self) -> int:
        return len(self.terms)

    @property
    def redundant(self) -> int:
        return len(self._parts)

    def centre(self, weights: Floats) -> Floats:
        """A missing cell has no share in the parts that come round, so their averages go to the trend's knots."""
        trends = [part for part in self._parts if part.name == "trend"]
        for trend in trends:
            values = weights[trend.features][: len(trend.knots)]
            if len(values) > 1 and self.means[trend.features][len(values) - 1] == 0:
                values[-1] = forecast(values[:-1])
        for part in self._parts:
            if part.name != "trend":
                trend = trends[part.term]
                weights[trend.features][: len(trend.knots)] += self.centre_terms(weights, [part.features])
        return self.centre_terms(weights, [trend.features for trend in trends])

    def feature_names(self) -> list[str]:
        return [
            name
            for term, part, knots, features in self._parts
            for name in knot_names(f"{self.terms[term]['name']}:{part}", knots.tolist(), features.stop - features.start)
        ]

    def sql(self, weights: Floats, sql: Sql) -> list[str]:
        return [
            interpolated(
                date_part_sql(self.columns[term], name, sql),
                knots.tolist(),
                weights[features].tolist(),
                PERIODS.get(name),
            )
            for term, name, knots, features in self._parts
        ]

    def shapes(self, weights: Floats, errors: Floats | None) -> list[dict[str, Any]]:
        shapes: list[dict[str, Any]] = [{"curves": []} for _ in self.terms]
        for term, name, knots, features in self._parts:
            places = [{"at": knot, "label": place_label(knot, name)} for knot in knots.tolist()]
            spreads = None if errors is None else errors[features]
            points = curve_points(places, self.means[features], weights[features], spreads)
            axis = "time" if name == "trend" else "number"
            shapes[term]["curves"].append({"name": _TITLES[name], "axis": axis, "points": points})
        return shapes


def _fitted(term: Term, found: dict[str, Distribution]) -> Term:
    trend = found["trend"]
    most = term.pop("most_knots", usual_knots(trend.total))
    knots = trend.knots(most)
    # The last of many knots has its own day's luck, so later dates get a knot of their own, with no share.
    knots = np.append(knots, knots[-1] + 1) if len(knots) > _MOST_STEADY_KNOTS else knots
    parts: list[Term] = [{"part": "trend", **knots_and_shares(term["name"], trend, knots)}]
    for part, period in PERIODS.items():
        if _comes_round(part, found[part], trend):
            count = int(np.clip(most, *_SEASON_KNOTS) if part == "season" else period)
            knots = np.linspace(0, period, count, endpoint=False)
            parts.append({"part": part, "knots": knots, "shares": found[part].shares(knots, period)})
    return term | {"parts": [part | {key: part[key].tolist() for key in ("knots", "shares")} for part in parts]}


def _comes_round(part: str, places: Distribution, trend: Distribution) -> bool:
    if len(trend.lows) < 2 or trend.maximum - trend.lows[0] < _LEAST_DAYS[part] * _DAY:
        return False
    # A date that stands for its month or year falls on some weekday, which means nothing.
    if part == "weekday" and np.diff(trend.lows).min() >= _SHORTEST_MONTH:
        return False
    resultant = np.average(np.exp(2j * np.pi * places.means / PERIODS[part]), weights=places.totals)
    return bool(1 - abs(resultant) > _LEAST_SPREAD)
