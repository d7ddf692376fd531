"""A pair: a value at each point of a grid, for how two columns act together.

A side of the grid is a number's knots, a category's commonest levels, or the knots of one part of a date. If training
saw other cells, missing or rare, they share one more place. If not, the term adds nothing for them.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from lindisc.criteria.base import Strict
from lindisc.encoders.base import Encoder, Term, TermFields
from lindisc.encoders.category import MISSING_LEVEL, Categories
from lindisc.encoders.curve import KnotList, Shares, check_axis, knot_names, knots_and_shares
from lindisc.encoders.date_parts import PERIODS, date_part, date_part_sql, place_label
from lindisc.encoders.knots import Distribution, Hats, filled_cells, hats
from lindisc.encoders.oddities import Oddities
from lindisc.encoders.sql import Sql, Value, chosen, interpolated
from lindisc.errors import invalid_at, quoted
from lindisc.matrix.arrays import Floats
from lindisc.matrix.matrix import Matrix
from lindisc.schemas.names import ColumnName
from lindisc.solvers.additive.axis import Axis
from lindisc.tables.frames import Frame
from lindisc.tables.matching import MISSING, Lookup
from lindisc.tables.samples import Samples
from lindisc.tables.table import CellKind, Input

Side = dict[str, Any]
"""As `SideFields`. One that is only asked for lacks the knots or levels, and the shares."""

KNOTS = 6
"""The most of a side that a request names. A category may have twice as many levels."""
_KINDS: tuple[CellKind, ...] = ("number", "category", "date")
_OTHER_LEVELS = "(other)"


def pair_term(first: Side, second: Side) -> Term:
    for side in (first, second):
        if side["kind"] not in _KINDS:
            message = f"A pair is of numbers, categories and dates, and {quoted(side['column'])} is {side['kind']}."
            raise invalid_at("/pairs", "invalid_request", message)
    inputs = list(dict.fromkeys([first["column"], second["column"]]))
    return {"name": f"{title(first)} × {title(second)}", "type": "pair", "inputs": inputs, "sides": [first, second]}


def asked_side(column: str, kind: CellKind, direction: int) -> Side:
    return {"column": column, "kind": kind} | ({"direction": direction} if direction else {})


def coarse_side(asked: Side, axis: Axis, most: int) -> tuple[Side, Floats]:
    """A side with some of the knots or levels of a column's own axis, and its features' values on that axis's."""
    if axis.levels is not None:
        kept = sorted(np.argsort(-axis.shares.round(12), kind="stable")[: 2 * most], key=axis.levels.__getitem__)
        places: Side = {"levels": [axis.levels[index] for index in kept]}
        values = (np.arange(len(axis))[:, None] == kept) * 1.0
    else:
        knots = np.arange(len(axis), dtype=np.float64) if axis.knots is None else axis.knots
        fine = Distribution(knots, knots, axis.shares[: len(knots)] + 1e-9, knots[-1], 0)
        coarse = knots if axis.knots is None else fine.knots(most)
        values = np.zeros((len(axis), len(coarse)))
        indices, shares = hats(knots, coarse, axis.period)
        np.add.at(values, (np.arange(len(knots))[:, None], indices), shares)
        places = {"knots": coarse.tolist(), **({"part": axis.part} if axis.part else {})}
    shares = axis.shares @ values
    if (others := 1 - shares.sum()) > 1e-9:
        shares, values = np.append(shares, others), np.column_stack([values, 1 - values.sum(axis=1)])
    return asked | places | {"shares": shares.tolist()}, values


def axis_of(side: Side) -> Axis:
    knots, part = np.array(side["knots"], np.float64) if side.get("knots") else None, side.get("part")
    direction = side.get("direction") or 0
    return Axis(np.array(side["shares"]), knots, PERIODS.get(part or ""), part, side.get("levels"), direction)


class SideFields(Strict):
    column: ColumnName
    kind: Literal["number", "category", "date"]
    part: Literal["trend", "season", "weekday", "hour"] | None = None
    direction: Literal[-1, 1] | None = None
    knots: KnotList | None = None
    levels: Annotated[list[ColumnName], Field(min_length=1, max_length=1000)] | None = None
    """The empty text is a missing cell."""
    shares: Shares

    @model_validator(mode="after")
    def _check(self) -> Self:
        is_category = self.kind == "category"
        if (self.levels is None, self.knots is None, self.part is None) != (
            not is_category,
            is_category,
            self.kind != "date",
        ):
            raise ValueError("expected levels for a category, knots for a number, and knots and a part for a date")
        check_axis(self.knots or self.levels or (), self.shares)
        period = PERIODS.get(self.part or "")
        if period and self.knots and not (len(self.knots) > 1 and self.knots[0] == 0 and self.knots[-1] < period):
            raise ValueError(f"expected several knots, from 0 to below {period}")
        return self


class PairFields(TermFields):
    sides: Annotated[list[SideFields], Field(min_length=2, max_length=2)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.inputs != list(dict.fromkeys(side.column for side in self.sides)):
            raise ValueError("expected the sides' columns as inputs")
        return self


class Pairs(Encoder):
    types = ("pair",)
    fields = PairFields
    precision = 1.0
    """Of a point's value in log odds, so that the columns' own terms explain what they can."""
    offered = False

    def __init__(self, terms: Sequence[Term], ignore_case: bool | None) -> None:
        super().__init__(terms, ignore_case)
        self._axes = [replace(axis_of(term["sides"][0]), across=axis_of(term["sides"][1])) for term in terms]
        self.widths = np.array(list(map(len, self._axes)))
        # As if the columns were independent. Effects are told against that average.
        self.means = np.concatenate([np.outer(*(side["shares"] for side in term["sides"])).ravel() for term in terms])
        # A side that several pairs share is read once.
        used = [side for term in terms for side in term["sides"]]
        distinct = {repr(side): side for side in sorted(used, key=lambda side: _KINDS.index(side["kind"]))}
        self._sides, positions = list(distinct.values()), {key: index for index, key in enumerate(distinct)}
        first, second = np.array([positions[repr(side)] for side in used]).reshape(-1, 2).T
        self.columns = tuple(side["column"] for side in self._sides)
        self._numbers, self._categories = self.kinds.count("number"), self.kinds.count("category")
        self._lookups = [_lookup(side["levels"], ignore_case) for side in self._sides if side["kind"] == "category"]
        self._hats = Hats(list(map(axis_of, self._sides)))
        # For each pair's four corners, where their factors lie among the two features of every side.
        self._rows, self._columns = (
            (2 * first[:, None] + [0, 0, 1, 1]).ravel(),
            (2 * second[:, None] + [0, 1, 0, 1]).ravel(),
        )
        self._starts = (self.widths.cumsum() - self.widths).astype(np.int32).repeat(4)
        self._strides = np.array([len(term["sides"][1]["shares"]) for term in terms], np.int32).repeat(4)

    @property
    def kinds(self) -> Sequence[CellKind]:
        return [side["kind"] for side in self._sides]

    @classmethod
    def summarise(cls, terms: Sequence[Term], samples: Samples) -> dict[str, Any]:
        sides = {side["column"]: side["kind"] for term in terms for side in term["sides"]}
        return {column: _summary(column, kind, samples) for column, kind in sides.items()}

    @classmethod
    def merge(cls, left: dict[str, Any], right: dict[str, Any]) -> dict[str, Any]:
        return {
            column: each + right[column] if isinstance(each, Distribution) else Categories.merge(each, right[column])
            for column, each in left.items()
        }

    @classmethod
    def fitted(cls, terms: Sequence[Term], summary: dict[str, Any], ignore_case: bool | None) -> list[Term]:
        return [
            pair_term(*(_fitted_side(side, summary[side["column"]], ignore_case) for side in term["sides"]))
            for term in terms
        ]

    def encode(self, frame: Frame, oddities: Oddities) -> Matrix:
        x = self._read(frame)
        places, shares = self._hats.of(x, not np.count_nonzero(np.isnan(x)))
        places, shares = places.reshape(len(x), -1), shares.reshape(len(x), -1)
        features = places.take(self._rows, 1) * self._strides + self._starts + places.take(self._columns, 1)
        return filled_cells(features, shares.take(self._rows, 1) * shares.take(self._columns, 1), len(self.means))

    def _read(self, frame: Frame) -> Floats:
        """(n, sides): numbers, and the positions of levels. NaN is any other cell."""
        numbers, dates = self._numbers, self._numbers + self._categories
        if numbers == len(self._sides):
            return frame.matrix(self.columns)
        x = np.empty((frame.count, len(self._sides)))
        if numbers:
            x[:, :numbers] = frame.matrix(self.columns[:numbers])
        if self._categories:
            positions = frame.positions(self.columns[numbers:dates], self._lookups)
            x[:, numbers:dates] = np.where(positions < 0, np.nan, positions)
        for index in range(dates, len(self._sides)):
            x[:, index] = date_part(frame.dates(self.columns[index]), self._sides[index]["part"])
        return x

    def axes(self) -> list[list[Axis]]:
        return [[axis] for axis in self._axes]

    @property
    def cells(self) -> float:
        return 4 * len(self.terms)

    @property
    def limited_width(self) -> int:
        return len(self.terms)

    @property
    def redundant(self) -> int:
        return sum(len(side["shares"]) for term in self.terms for side in term["sides"])

    def centre(self, weights: Floats) -> Floats:
        return self.centre_terms(weights, self.spans())

    def feature_names(self) -> list[str]:
        sides = (list(map(_feature_names, term["sides"])) for term in self.terms)
        return [f"{row} × {column}" for rows, columns in sides for row in rows for column in columns]

    def sql(self, weights: Floats, sql: Sql) -> list[str]:
        terms = []
        for term, span in zip(self.terms, self.spans(), strict=True):
            first, second = term["sides"]
            rows = weights[span].reshape(len(first["shares"]), -1).tolist()
            terms.append(_along(first, [_along(second, row, sql) for row in rows], sql))
        return terms

    def shapes(self, weights: Floats, errors: Floats | None) -> list[dict[str, Any]]:
        shapes = []
        for term, span in zip(self.terms, self.spans(), strict=True):
            rows, columns = map(_grid_axis, term["sides"])
            shape = *(len(side["shares"]) for side in term["sides"]), -1
            values = (weights[span] - self.means[span] @ weights[span]).reshape(shape).tolist()
            spreads = None if errors is None else errors[span].reshape(shape).tolist()
            shapes.append({"grid": {"rows": rows, "columns": columns, "values": values, "errors": spreads}})
        return shapes


def _along(side: Side, values: Sequence[Value], sql: Sql) -> str:
    """In SQL, the value at a cell's place on this side."""
    column, levels = side["column"], side.get("levels")
    if levels:
        position = sql.position(column, levels, _lookup(levels, sql.ignore_case))
        return chosen(position, values[: len(levels)], values[-1] if len(values) > len(levels) else 0.0)
    if part := side.get("part"):
        return interpolated(date_part_sql(column, part, sql), side["knots"], values, PERIODS.get(part))
    return interpolated(sql.number_cell(column), side["knots"], values)


def _summary(column: str, kind: CellKind, samples: Samples) -> Any:
    if kind == "category":
        return Categories.summarise([Categories.term(column, "category", rich=True)], samples)
    return Distribution.of(samples.frame.dates_or_numbers(Input(column, kind)), samples.weights)


def _fitted_side(asked: Side, summary: Any, ignore_case: bool | None) -> Side:
    if asked["kind"] == "category":
        ((axis,),) = Categories(Categories.fitted([], summary, ignore_case), ignore_case).axes()
    else:
        knots = summary.knots(round(np.clip(np.sqrt(summary.total) / 2, 2, KNOTS)))
        fitted = knots_and_shares(asked["column"], summary, knots)
        axis = Axis(fitted["shares"], fitted["knots"], part="trend" if asked["kind"] == "date" else None)
    return coarse_side(asked, axis, KNOTS)[0]


def _lookup(levels: Sequence[str], ignore_case: bool | None) -> Lookup:
    positions = {level: position for position, level in enumerate(levels)}
    return Lookup(positions, positions.pop("", MISSING), ignore_case)


def title(side: Side) -> str:
    return f"{side['column']} ({side['part']})" if side.get("part") else str(side["column"])


def _feature_names(side: Side) -> list[str]:
    if side.get("knots"):
        return knot_names(title(side), side["knots"], len(side["shares"]))
    return [*(f"{side['column']}={level}" for level in side["levels"]), f"{side['column']} {_OTHER_LEVELS}"][
        : len(side["shares"])
    ]


def _grid_axis(side: Side) -> dict[str, Any]:
    labels, knots = _labels(side), side.get("knots") or []
    return {"name": title(side), "labels": labels, "at": [*knots, *[None] * (len(labels) - len(knots))]}


def _labels(side: Side) -> list[str]:
    if side.get("levels"):
        missing = "" if MISSING_LEVEL in side["levels"] else MISSING_LEVEL
        return [*(level or missing for level in side["levels"]), _OTHER_LEVELS][: len(side["shares"])]
    labels = [place_label(knot, side["part"]) if side.get("part") else f"{knot:.6g}" for knot in side["knots"]]
    return [*labels, MISSING_LEVEL][: len(side["shares"])]
