"""Stratified folds that each piece works out for itself, so that nothing is kept or sent for each row.

A row's fold follows from the seed, its class and how many rows of that class come before it. So the folds are the
same however the table is cut into pieces.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial

import numpy as np

from lindisc.matrix.arrays import Integers
from lindisc.matrix.rows import add
from lindisc.matrix.runner import Runner
from lindisc.tables.frames import Frame
from lindisc.tables.matching import Lookup
from lindisc.tables.samples import Kept, SamplePiece
from lindisc.tables.table import Texts

_SHUFFLED_AT_ONCE = 2**14
"""Rows, over all classes."""


@dataclass(frozen=True)
class Deal:
    """Each class's rows go to the folds in turn, and the turns are shuffled within long runs of them."""

    count: int
    seed: int
    lookup: Lookup
    sizes: Integers
    """The rows of each class."""
    dealt: Integers
    """For each class, the rows of the classes that are dealt before it."""

    def folds(self, classes: Integers, before: Integers) -> Integers:
        """Of consecutive rows, which follow `before` rows of each class."""
        run = self.count * -(-_SHUFFLED_AT_ONCE // (self.count * len(self.sizes)))
        turns = [np.empty(0, np.int8)]
        for index, rows in enumerate(np.bincount(classes).tolist()):
            low, dealt = int(before[index]), int(self.dealt[index])
            for start in range(low - low % run, low + rows, run) if rows else ():
                places = np.random.default_rng([self.seed, dealt + start]).permutation(
                    min(run, self.sizes[index] - start)
                )
                turns.append((places[max(low - start, 0) : low + rows - start] + dealt) % self.count)
        folds = np.empty(len(classes), np.int8)
        folds[classes.astype(np.int16).argsort(kind="stable")] = np.concatenate(turns)
        return folds


@dataclass
class Hand:
    """One piece's part of a deal."""

    deal: Deal
    before: Integers
    _held: Integers | None = field(default=None, repr=False)

    def folds(self, samples: SamplePiece, kept: Kept) -> Integers:
        if self._held is not None:
            return self._held
        folds = self.deal.folds(samples.classes(kept, self.deal.lookup), self.before)
        if isinstance(samples.piece, Frame):  # The rows themselves are held.
            self._held = folds
        return folds

    def side(self, samples: SamplePiece, fold: int, held_out: bool) -> "FoldPiece":
        shared = {each.name: getattr(samples, each.name) for each in fields(SamplePiece)}
        return FoldPiece(**shared, whole=samples, hand=self, fold=fold, held_out=held_out)


@dataclass(frozen=True, kw_only=True)
class FoldPiece(SamplePiece):
    """The rows of `whole` that are in a fold, or those that are not."""

    whole: SamplePiece
    hand: Hand
    fold: int
    held_out: bool

    def open(self) -> Kept:
        kept = self.whole.open()
        chosen = np.flatnonzero((self.hand.folds(self.whole, kept) == self.fold) == self.held_out)
        weights, margins = (None if values is None else values[chosen] for values in (kept.weights, kept.margins))
        rows, labels = chosen if kept.rows is None else kept.rows[chosen], kept.labels
        return replace(
            kept, rows=rows, labels=Texts(labels.codes[chosen], labels.levels), weights=weights, margins=margins
        )


def deal_out(
    runner: Runner, pieces: Sequence[SamplePiece], lookup: Lookup, class_count: int, count: int, seed: int
) -> list[Hand]:
    """One pass, for a hand for each piece."""
    found = runner.reduce(pieces, partial(_census, lookup, class_count), add)
    counts = np.array([counts for counts, _ in found])
    sizes = counts.sum(axis=0)
    # In order of first appearance, so that renaming the classes changes no fold.
    order = np.min([firsts for _, firsts in found], axis=0).argsort()
    dealt = np.empty_like(sizes)
    dealt[order] = sizes[order].cumsum() - sizes[order]
    deal = Deal(count, seed, lookup, sizes, dealt)
    return [Hand(deal, before) for before in counts.cumsum(axis=0) - counts]


def _census(lookup: Lookup, class_count: int, samples: SamplePiece) -> list[tuple[Integers, Integers]]:
    """Each class's rows in the piece, and a number that rises with the place of its first."""
    classes = samples.classes(samples.open(), lookup)
    firsts = np.full(class_count, np.iinfo(np.int64).max)
    np.minimum.at(firsts, classes, samples.piece.start + np.arange(len(classes)))
    return [(np.bincount(classes, minlength=class_count), firsts)]
