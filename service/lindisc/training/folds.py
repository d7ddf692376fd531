"""Folds that each piece works out for itself, so that nothing is kept or sent for each row.

They are the same however the table is cut into pieces.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Protocol

import numpy as np

from lindisc.matrix.arrays import Floats, Integers, Mask
from lindisc.matrix.rows import add
from lindisc.matrix.runner import Runner
from lindisc.tables.frames import Frame
from lindisc.tables.matching import Lookup
from lindisc.tables.samples import SamplePiece, Samples
from lindisc.tables.table import Input
from lindisc.training.groups import Census, row_keys

_SHUFFLED_AT_ONCE = 2**14
"""Rows, over all classes."""
_TIMES_SAMPLED = 2**16


class Folds(Protocol):
    def numbers(self, samples: Samples) -> Integers:
        """Small numbers for each row of one piece, from which every fold follows."""

    def side(self, numbers: Integers, fold: int, held_out: bool) -> Mask:
        """The rows that a fold holds out, or those that it learns from."""
        side: Mask = (numbers == fold) == held_out
        return side


@dataclass(frozen=True)
class StratifiedFolds(Folds):
    """Each class's rows go to the folds in turn, and the turns are shuffled within long runs of them."""

    count: int
    seed: int
    lookup: Lookup
    sizes: Integers
    """The rows of each class."""
    earlier: Integers
    """For each class, the rows of the classes that take their turns before it."""
    before: Integers
    """The rows of each class in the pieces before this one."""

    def numbers(self, samples: Samples) -> Integers:
        return self.of_classes(samples.classes(self.lookup))

    def of_classes(self, classes: Integers) -> Integers:
        run = self.count * -(-_SHUFFLED_AT_ONCE // (self.count * len(self.sizes)))
        turns = [np.empty(0, np.int8)]
        for index, rows in enumerate(np.bincount(classes).tolist()):
            low, earlier = int(self.before[index]), int(self.earlier[index])
            for start in range(low - low % run, low + rows, run) if rows else ():
                size = min(run, self.sizes[index] - start)
                places = np.random.default_rng([self.seed, earlier + start]).permutation(size)
                turns.append((places[max(low - start, 0) : low + rows - start] + earlier) % self.count)
        folds = np.empty(len(classes), np.int8)
        folds[classes.astype(np.int16).argsort(kind="stable")] = np.concatenate(turns)
        # A class of one row is never held out, since every fold must learn it.
        return np.where(self.sizes[classes] > 1, folds, np.int8(-1))


def stratified(
    runner: Runner, pieces: Sequence[SamplePiece], lookup: Lookup, class_count: int, count: int, seed: int
) -> list[Folds]:
    """One pass."""
    found = runner.reduce(pieces, partial(_class_counts, lookup, class_count), add)
    counts = np.array([counts for counts, _ in found])
    sizes = counts.sum(axis=0)
    # In order of first appearance, so that renaming the classes changes no fold.
    order = np.min([firsts for _, firsts in found], axis=0).argsort()
    earlier = np.empty_like(sizes)
    earlier[order] = sizes[order].cumsum() - sizes[order]
    return [StratifiedFolds(count, seed, lookup, sizes, earlier, before) for before in counts.cumsum(axis=0) - counts]


def _class_counts(lookup: Lookup, class_count: int, piece: SamplePiece) -> list[tuple[Integers, Integers]]:
    """Each class's rows in the piece, and a number that rises with the place of its first."""
    classes = piece.open().classes(lookup)
    firsts = np.full(class_count, np.iinfo(np.int64).max)
    np.minimum.at(firsts, classes, piece.piece.start + np.arange(len(classes)))
    return [(np.bincount(classes, minlength=class_count), firsts)]


@dataclass(frozen=True)
class GroupFolds(Folds):
    """Rows that agree in `columns` stay together. Groups beyond the census go where their keys send them."""

    count: int
    seed: int
    columns: Sequence[Input]
    keys: Integers
    folds: Integers

    @staticmethod
    def of(census: Census, columns: Sequence[Input], count: int, seed: int) -> "GroupFolds":
        """The groups of each class go to the folds in turn, the largest first, so that the folds are alike."""
        shuffled = np.random.default_rng(seed).permutation(len(census.keys))
        order = np.lexsort((shuffled, -np.log2(census.sizes).astype(int), census.classes))
        folds = np.empty(len(order), np.int8)
        folds[order] = np.arange(len(order)) % count
        return GroupFolds(count, seed, columns, census.keys, folds)

    def numbers(self, samples: Samples) -> Integers:
        keys = row_keys(samples.frame, self.columns)
        places = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        others = (keys >> np.uint64(self.seed % 24)) % np.uint64(self.count)
        return np.where(self.keys[places] == keys, self.folds[places], others.astype(np.int8))


@dataclass(frozen=True)
class TimeFolds(Folds):
    """The rows fall into consecutive periods. Fold k learns from periods 0 to k, and holds out the next one.

    With `groups` it also holds out only its own groups, and learns only from the others.
    """

    column: Input
    edges: Floats
    groups: GroupFolds | None

    @staticmethod
    def of(
        runner: Runner, pieces: Sequence[SamplePiece], column: Input, count: int, groups: GroupFolds | None
    ) -> "TimeFolds":
        step = 1 + sum(piece.piece.count for piece in pieces) // _TIMES_SAMPLED
        times = np.sort(np.concatenate(runner.reduce(pieces, partial(_some_times, column, step), add)))
        edges = np.unique(times[len(times) * np.arange(1, count + 1) // (count + 1)])
        return TimeFolds(column, edges[edges > times[0]], groups)

    def numbers(self, samples: Samples) -> Integers:
        periods = self.edges.searchsorted(_times(samples.frame, self.column), side="right")
        return np.array([periods, *([self.groups.numbers(samples)] if self.groups else [])], np.int8)

    def side(self, numbers: Integers, fold: int, held_out: bool) -> Mask:
        side: Mask = numbers[0] == fold + 1 if held_out else numbers[0] <= fold
        return side & self.groups.side(numbers[1], fold, held_out) if self.groups else side


def _times(frame: Frame, column: Input) -> Floats:
    times = frame.dates_or_numbers(column)
    if (absent := np.isnan(times)).any():
        raise frame.refuse(
            int(absent.argmax()), column.name, "missing_value", "`time_column` needs a time in each row."
        )
    return times


def _some_times(column: Input, step: int, piece: SamplePiece) -> list[Floats]:
    samples = piece.open()
    return [_times(samples.frame, column)[-piece.piece.start % step :: step].copy() if len(samples) else np.empty(0)]


@dataclass
class FoldedPiece:
    whole: SamplePiece
    folds: Folds
    _numbers: Integers | None = field(default=None, repr=False)

    def samples(self, fold: int, held_out: bool) -> Samples:
        samples = self.whole.open()
        if not len(samples):
            return samples
        numbers = self.folds.numbers(samples) if self._numbers is None else self._numbers
        if isinstance(self.whole.piece, Frame):  # The rows themselves are held.
            self._numbers = numbers
        return replace(samples.take(np.flatnonzero(self.folds.side(numbers, fold, held_out))), dropped=0)

    def side(self, fold: int, held_out: bool) -> SamplePiece:
        shared = {each.name: getattr(self.whole, each.name) for each in fields(SamplePiece)}
        return _Side(**shared, folded=self, fold=fold, held_out=held_out)


@dataclass(frozen=True, kw_only=True)
class _Side(SamplePiece):
    folded: FoldedPiece
    fold: int
    held_out: bool

    def open(self) -> Samples:
        return self.folded.samples(self.fold, self.held_out)
