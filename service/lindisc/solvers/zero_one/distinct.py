"""The samples in a form that forgets their order, their repetition and the names of their classes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lindisc.matrix.arrays import Floats, Integers, Mask
from lindisc.matrix.coding import Coding, score
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.rows import Block


def rounded(values: Floats, bits: int) -> Floats:
    """Drops the last bits. A search is chaotic, so inputs that differ only by rounding must be made equal."""
    fractions, exponents = np.frexp(values)
    result: Floats = np.ldexp(np.rint(fractions * 2.0**bits), exponents - bits)
    return result


def weighted_errors(coding: Coding, coefficients: Floats, block: Block) -> float:
    """What the service would get wrong. A score that overflows is an error."""
    scores = score(block.x, coefficients[:, 1:], coefficients[:, 0])
    wrong = (coding.decide(scores) != block.classes) | ~np.isfinite(scores).all(axis=1)
    return float(wrong.sum() if block.weights is None else block.weights[wrong].sum())


@dataclass(frozen=True)
class Found:
    errors: float
    a: Floats
    """A row [bias, w] for every class, even of two."""


def better(held: Found, new: Found) -> Found:
    """A tie goes to the new one, so that a search drifts across plateaus."""
    return new if new.errors <= held.errors else held


@dataclass(frozen=True)
class Distinct:
    """Each pair of features and class once, sorted by the features, with classes numbered by where they lie."""

    x: Floats
    classes: Integers
    weights: Floats
    points: Integers
    """Rising numbers, equal for rows that differ only in their class."""
    numbers: Integers
    """The number here of each of the caller's classes."""

    @staticmethod
    def of(samples: Block, class_count: int) -> "Distinct":
        x = samples.x.to_array()
        points = _ranks(x)
        weights = np.ones(len(samples)) if samples.weights is None else samples.weights
        pairs, first, pair_of = np.unique(points * class_count + samples.classes, True, True)
        points, classes = np.divmod(pairs, class_count)
        weights = rounded(np.asarray(np.bincount(pair_of, weights), np.float64), 36)
        places = [np.bincount(classes, key, class_count) for key in (weights * points, weights, points**2.0, points)]
        numbers = np.lexsort(places).argsort()
        classes = numbers[classes]
        order = np.argsort(points * class_count + classes, kind="stable")
        return Distinct(x[first[order]], classes[order], weights[order], points[order], numbers)

    @property
    def coding(self) -> Coding:
        return Coding(len(self.numbers))

    @property
    def block(self) -> Block:
        return Block(DenseMatrix(self.x), self.classes, None if (self.weights == 1).all() else self.weights)

    @cached_property
    def outweighed(self) -> Mask:
        """Of rows with equal features only one can be right, so no classifier does better than to lose these."""
        order = np.lexsort((-self.weights, self.points))
        outweighed = np.zeros(len(order), bool)
        outweighed[order[1:]] = np.diff(self.points) == 0
        return outweighed

    @cached_property
    def unavoidable(self) -> float:
        return float(self.weights[self.outweighed].sum())

    def is_perfect(self, found: Found) -> bool:
        return found.errors <= self.unavoidable * (1 + 1e-14)

    def judge(self, per_class: Floats) -> Found:
        return Found(weighted_errors(self.coding, discriminants(per_class), self.block), per_class)

    def always(self, chosen: int) -> Floats:
        """The solution that answers with one class whatever the features."""
        per_class = np.zeros((len(self.numbers), 1 + self.x.shape[1]))
        per_class[chosen, 0] = 1
        return per_class

    def for_caller(self, per_class: Floats, coding: Coding) -> Floats:
        return discriminants(per_class[self.numbers], coding.positive)


def discriminants(per_class: Floats, positive: int = 1) -> Floats:
    """The search keeps a row for every class, while a model of two classes has only their difference."""
    return per_class[[positive]] - per_class[[1 - positive]] if len(per_class) == 2 else per_class


def row_per_class(coefficients: Floats) -> Floats:
    return np.vstack([np.zeros_like(coefficients), coefficients]) if len(coefficients) == 1 else coefficients


def leads(scores: Floats, classes: Integers) -> Floats:
    """How far each sample's own score is above its best rival's, from (classes, n) scores, which it overwrites."""
    if len(scores) == 2:
        return np.asarray((scores[1] - scores[0]) * (2 * classes - 1).astype(scores.dtype))
    own_places = classes, np.arange(len(classes))
    own = scores[own_places]
    scores[own_places] = -np.inf
    return np.asarray(own - scores.max(axis=0))


def _ranks(x: Floats) -> Integers:
    """Each row's place among the distinct rows in dictionary order, which no change of units disturbs."""
    ranks = np.zeros(len(x), np.int64)
    tied = np.arange(len(x))
    for column in x.T:
        order = np.lexsort((column[tied], ranks[tied]))
        tied = tied[order]
        values, before, places = column[tied], ranks[tied], np.arange(len(tied))
        opens_old = np.r_[True, before[1:] != before[:-1]]
        opens_new = opens_old | np.r_[True, values[1:] != values[:-1]]
        ranks[tied] += np.maximum.accumulate(places * opens_new) - np.maximum.accumulate(places * opens_old)
        tied = tied[~(opens_new & np.r_[opens_new[1:], True])]
        if not len(tied):
            break
    return ranks
