"""One pass over labelled samples, which finds what an encoding needs: means, levels and classes."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from lindisc.encoders.encoding import MISSING_LEVEL
from lindisc.errors import Fault, InvalidInput, TooLarge, quoted
from lindisc.matrix.arrays import Floats, Integers
from lindisc.schemas.models import ModelColumn
from lindisc.settings import MAX_LEVELS, MAX_NAME_LENGTH
from lindisc.tables.frames import Names
from lindisc.tables.matching import merge_cases
from lindisc.tables.samples import Kept, SamplePiece
from lindisc.tables.table import Texts

Totals = dict[str, float]
"""The weight of each level."""


@dataclass(frozen=True)
class Survey:
    counts: list[int]
    """The rows that count, per piece."""
    dropped: int
    labels: Totals
    means: Floats
    present: Floats
    """Per column of numbers, the weight behind its mean."""
    levels: dict[str, Totals]
    missing: Counter[str]


@dataclass(frozen=True)
class Surveyor:
    max_classes: int
    max_features: int

    def of_piece(self, samples: SamplePiece) -> Survey:
        kept = samples.open()
        means, present, missing = _means(kept, samples.numbers)
        levels = {}
        for name in samples.categories:
            texts = kept.frame.texts(name)
            codes = texts.codes if kept.rows is None else texts.codes[kept.rows]
            levels[name] = _totals(Texts(codes, texts.levels), kept.weights)
            missing += Counter({name: int(np.count_nonzero(codes < 0))})
        labels = _totals(kept.labels, kept.weights)
        return self._bounded(Survey([len(kept.labels.codes)], kept.dropped, labels, means, present, levels, missing))

    def merge(self, left: Survey, right: Survey) -> Survey:
        present = left.present + right.present
        share = np.divide(right.present, present, out=np.zeros_like(present), where=present > 0)
        return self._bounded(
            Survey(
                left.counts + right.counts,
                left.dropped + right.dropped,
                _added(left.labels, right.labels),
                left.means + (right.means - left.means) * share,
                present,
                {name: _added(totals, right.levels[name]) for name, totals in left.levels.items()},
                left.missing + right.missing,
            )
        )

    def _bounded(self, survey: Survey) -> Survey:
        """Refuse as soon as a limit is passed, rather than after collecting millions of levels."""
        if len(survey.labels) > self.max_classes:
            message = f"The labels have more than {self.max_classes:,} classes (--max-classes). Is the column right?"
            raise InvalidInput("too_many_classes", message, [Fault(message, "/label")])
        for name, totals in survey.levels.items():
            if len(totals) - (MISSING_LEVEL in totals) > MAX_LEVELS:
                message = f"Column {quoted(name)} has more than {MAX_LEVELS:,} levels. Exclude it, or group its values."
                raise InvalidInput("too_many_levels", message, [Fault(message, column=name)])
        check_width(len(survey.means) + sum(map(len, survey.levels.values())), self.max_features)
        return survey


def check_width(width: int, limit: int) -> None:
    if width > limit:
        message = f"There are {width:,} features or more, and the limit is {limit:,} (--max-features)."
        raise TooLarge("too_many_features", message)


def _totals(texts: Texts, weights: Floats | None) -> Totals:
    totals = np.bincount(texts.codes + 1, weights, len(texts.levels) + 1).tolist()
    found: Totals = {}
    for level, total in zip((MISSING_LEVEL, *texts.levels), totals, strict=True):
        if total:
            found[level] = found.get(level, 0.0) + total
    return found


def _added(left: Totals, right: Totals) -> Totals:
    return left | {level: left.get(level, 0.0) + total for level, total in right.items()}


def _means(kept: Kept, names: Names) -> tuple[Floats, Floats, Counter[str]]:
    numbers = kept.frame.matrix(names)
    weights = np.ones(len(kept.labels.codes)) if kept.weights is None else kept.weights
    present = np.full(len(names), weights.sum())
    if not len(weights):
        return np.zeros(len(names)), present, Counter()
    if kept.rows is not None:
        numbers = numbers[kept.rows]
    means = np.dot(weights, numbers) / present
    if kept.rows is None and not np.isnan(means).any():
        kept.frame.mark_complete(names)
    # A constant column's mean must be that very number, or filling would make the column vary. So a column that may
    # be constant, or that has holes, is averaged again around one of its own values.
    suspects: Integers = np.flatnonzero(~(np.abs(means - numbers[0]) > 1e-9 * np.abs(means)))
    holes, at_once = np.zeros(len(names), np.intp), 1 + 2**17 // len(numbers)
    for low in range(0, len(suspects), at_once):
        again = suspects[low : low + at_once]
        doubtful = numbers[:, again]
        absent = np.isnan(doubtful)
        origin = np.nan_to_num(doubtful[absent.argmin(axis=0), np.arange(len(again))])
        present[again], holes[again] = weights @ ~absent, absent.sum(axis=0)
        sums = weights @ np.where(absent, 0, doubtful - origin)
        means[again] = origin + np.divide(sums, present[again], out=np.zeros_like(sums), where=present[again] > 0)
    return means, present, Counter({names[index]: int(holes[index]) for index in np.flatnonzero(holes)})


def fitted_columns(survey: Survey, names: Names, numbers: Names, ignore_case: bool | None) -> list[ModelColumn]:
    means = dict(zip(numbers, survey.means.tolist(), strict=True))
    columns = []
    for name in names:
        if name in means:
            if not abs(means[name]) < np.inf:
                message = (
                    f"The numbers in column {quoted(name)}, or the weights, are too large to add up. Rescale them."
                )
                raise InvalidInput("overflow", message, [Fault(message, column=name)])
            columns.append(ModelColumn(name=name, type="number", mean=means[name]))
            continue
        totals = merge_cases(survey.levels[name], ignore_case, name)
        levels = sorted(totals)
        if max(map(len, levels)) > MAX_NAME_LENGTH:
            message = f"Column {quoted(name)} has values of over {MAX_NAME_LENGTH} characters. Exclude or shorten it."
            raise InvalidInput("unusable_column", message, [Fault(message, column=name)])
        total = sum(totals.values())
        shares = [totals[level] / total for level in levels]
        columns.append(ModelColumn(name=name, type="category", levels=levels, shares=shares))
    return columns
