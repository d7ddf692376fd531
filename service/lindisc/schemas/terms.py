"""A model's terms, in shapes that can be drawn without knowing their encodings."""

from typing import Any, Literal

from lindisc.schemas.common import Reply


class Effect(Reply):
    """What a term adds at one place, against the average training sample."""

    at: float | None = None
    """The place on an axis of numbers."""
    label: str | None = None
    """The place in words: a level, a weekday, a word, or `NA` for a missing cell."""
    share: float | None = None
    """The share of the training samples at this place, or near it."""
    values: list[float]
    """A number per score."""
    errors: list[float] | None = None
    """Their standard errors, where the fit gives them."""


class TermCurve(Reply):
    """Points joined by straight lines, and flat beyond the ends. A point without `at` stands apart."""

    name: str
    """What runs along the axis."""
    axis: Literal["number", "time"] = "number"
    """A time is in seconds since 1970."""
    points: list[Effect]
    """From left to right."""


class GridAxis(Reply):
    """One side of a grid."""

    name: str
    """What runs along it."""
    labels: list[str]
    """Each place, in words."""
    at: list[float | None]
    """The number at each place, between which the values are interpolated. Null for a level or a missing cell."""


class Grid(Reply):
    """How two columns act together, beyond what each does alone."""

    rows: GridAxis
    """The first column."""
    columns: GridAxis
    """The second column."""
    values: list[list[list[float]]]
    """By row, column and score."""
    errors: list[list[list[float]]] | None = None
    """Their standard errors, where the fit gives them."""


class StrongestWords(Reply):
    """The words, or the sparse features, that speak most for one class."""

    label: Any
    """The class."""
    words: list[str]
    """The strongest first."""
    weights: list[float]
    """How strongly each speaks for the class."""


class Term(Reply):
    """One addend of the score. It has one of `slope`, `levels`, `curves`, `grid` and `words`."""

    name: str
    """As `columns` names it in an explanation."""
    columns: list[str]
    """The input columns that it reads."""
    encoding: str
    """How they become features."""
    influence: float
    """The standard deviation, in training, of what it adds to the score; of several scores, their root mean square."""
    influences: list[float]
    """That of each score."""
    slope: Effect | None = None
    """What one unit more adds. `at` is the training mean."""
    levels: list[Effect] | None = None
    """At most the 1,000 commonest."""
    curves: list[TermCurve] | None = None
    """They add up to the term."""
    grid: Grid | None = None
    """Of a pair."""
    words: list[StrongestWords] | None = None
    """For each class."""


class TermList(Reply):
    """What a model has learnt."""

    items: list[Term]
    """The most influential first."""
    baseline: list[float]
    """The scores of the average training sample, which the terms' values add to."""
