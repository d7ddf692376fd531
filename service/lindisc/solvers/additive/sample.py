"""The rows on which terms are chosen: a bounded number in memory, with weights that say how much evidence each is."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lindisc.matrix.arrays import Floats, Integers
from lindisc.matrix.coding import Coding
from lindisc.matrix.rows import Block, Rows, join
from lindisc.matrix.runner import Threads
from lindisc.solvers.problem import Budget, Problem

_GOLDEN = (5**0.5 - 1) / 2
_BLOCK_ROWS = 2048
_CHANCE = 0.2
"""Equal rows are chance if a row could expect this many, were its cells drawn independently."""


@dataclass(frozen=True)
class Thinning:
    """Keeps a share of each class. That changes the log odds by a constant, and so only the bias."""

    rates: Floats
    seed: int

    @staticmethod
    def to(most: int, class_rows: Floats, seed: int) -> "Thinning":
        """At most about `most` rows. Rare classes keep all of theirs."""
        ordered = np.sort(class_rows)
        cap = ((most - ordered.cumsum() + ordered) / np.arange(len(ordered), 0, -1)).max()
        return Thinning(np.minimum(max(cap, 1) / np.maximum(class_rows, 1), 1), seed)

    @property
    def keeps_all(self) -> bool:
        return bool((self.rates == 1).all())

    def gather(self, rows: Rows) -> Block:
        return join(rows.summarise(self._kept))

    def _kept(self, block: Block) -> list[Block]:
        if self.keeps_all:
            return [block]
        turns = (np.arange(len(block)) + (block.start + self.seed)) * _GOLDEN % 1
        return [block.take(turns < self.rates[block.classes])]


@dataclass(frozen=True)
class Evidence:
    """How many independent samples the rows amount to. Equal rows become one, with the sum of their weights.

    Where few columns take few values, equal rows are separate samples, and so are the units of a table of counts.
    Elsewhere a copy or a weight says that a row matters more, and not that it is more certain.
    """

    rows: Integers
    """The first of each set of equal rows."""
    weights: Floats
    unit: float
    """The weight of one independent sample, by which `weights` have been divided."""
    counts: bool
    """Whether a row's weight counts separate samples."""

    @staticmethod
    def of(samples: Block, widths: Integers) -> "Evidence":
        """`widths` are the features of each column."""
        mix = np.random.default_rng(0).random((samples.x.shape[1], 1))
        keys = samples.x.times(mix)[:, 0] + 1j * samples.classes
        _, firsts, sets = np.unique(keys, return_index=True, return_inverse=True)
        given, order = np.ones(len(samples)) if samples.weights is None else samples.weights, firsts.argsort()
        rows, weights = firsts[order], np.bincount(sets, given).astype(np.float64)[order]
        if (weights == 1).all():
            return Evidence(rows, weights, 1.0, False)
        some = rows[:: 1 + len(rows) // _BLOCK_ROWS]
        cells = samples.x.take(some).times_by_group(mix, widths)[:, 0].T
        shares = (np.unique(column, return_counts=True)[1] / len(some) for column in cells)
        counts = bool(np.log(len(rows)) + sum(np.log(each @ each) for each in shares) > np.log(_CHANCE))
        is_table_of_counts = counts and len(rows) > 0.9 * len(samples) and not (given % 1).any()
        unit = 1.0 if is_table_of_counts else _typical(given if counts else weights)
        return Evidence(rows, weights / unit, unit, counts)

    def problem(self, samples: Block, coding: Coding, budget: Budget) -> Problem:
        """Of the same samples in any encoding. Its blocks do not depend on the threads, so its results do not."""
        count = len(self.rows)
        distinct = samples if count == len(samples) else samples.take(self.rows)
        distinct = replace(distinct, weights=None if (self.weights == 1).all() else self.weights)
        blocks = 1 if count <= _BLOCK_ROWS else 2 * -(-count // (4 * _BLOCK_ROWS))
        rows = Rows.of(distinct, Threads(budget.threads), -(-count // blocks))
        return replace(Problem.of(distinct, coding, budget), rows=rows)

    def in_units(self, rows: Rows) -> Rows:
        return rows if self.unit == 1 else rows.map(partial(_divided, self.unit))


def _typical(weights: Floats) -> float:
    """That of the rows which carry most of the weight, unless they are only a handful."""
    ordered = np.sort(weights)
    heavy = ordered.cumsum().searchsorted(ordered.sum() * 2 / 3)
    return float(ordered[min(heavy, len(ordered) - 1 - min(10, len(ordered) // 4))])


def _divided(unit: float, block: Block) -> Block:
    return replace(block, weights=(np.ones(len(block)) if block.weights is None else block.weights) / unit)
