"""Finding the rows that belong together: those that share a group's value, and those that are copies."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from lindisc.matrix.arrays import Floats, Integers
from lindisc.matrix.compressed import CompressedMatrix
from lindisc.matrix.runner import Runner
from lindisc.tables.frames import Frame
from lindisc.tables.hashes import Hashes, hashed, mixed
from lindisc.tables.matching import Lookup
from lindisc.tables.samples import SamplePiece
from lindisc.tables.table import Input

_MOST_GROUPS = 2**17
_ROWS_JUDGED = 2000
_CHANCE = 0.2
"""Copies are chance if a row could expect this many, were its cells drawn independently."""


@dataclass(frozen=True)
class Census:
    """The groups, or the `_MOST_GROUPS` of least key, which are a fair sample of them."""

    keys: Integers
    """Sorted."""
    sizes: Integers
    classes: Integers
    """Of each group's first row."""

    @staticmethod
    def of(runner: Runner, pieces: Sequence[SamplePiece], columns: Sequence[Input], lookup: Lookup) -> "Census":
        return runner.reduce(pieces, partial(_census_of_piece, columns, lookup), _merged)


def _census_of_piece(columns: Sequence[Input], lookup: Lookup, piece: SamplePiece) -> Census:
    samples = piece.open()
    keys = row_keys(samples.frame, columns) if len(samples) else np.empty(0, np.uint64)
    return _tallied(keys, np.ones(len(keys), np.int64), samples.classes(lookup))


def _merged(left: Census, right: Census) -> Census:
    return _tallied(*(np.append(getattr(left, name), getattr(right, name)) for name in ("keys", "sizes", "classes")))


def _tallied(keys: Integers, sizes: Integers, classes: Integers) -> Census:
    distinct, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    kept = slice(_MOST_GROUPS)
    return Census(distinct[kept], np.bincount(groups, sizes).astype(np.int64)[kept], classes[firsts[kept]])


def copies(runner: Runner, pieces: Sequence[SamplePiece], rows: int, lookup: Lookup) -> Census | None:
    """The census of rows that are alike in every feature, unless there are none or chance explains them."""
    columns = pieces[0].inputs
    # A few columns show of most tables that no two rows are alike.
    if not runner.reduce(pieces, partial(_least_keys, columns[:3]), _least_of_both)[1]:
        return None
    census = Census.of(runner, pieces, columns, lookup)
    if census.sizes.max() == 1:
        return None
    if any(column.kind in ("sparse", "text") for column in columns):
        return census
    first = runner.reduce(
        pieces, partial(_first_cells, columns), lambda left, right: np.vstack([left, right])[:_ROWS_JUDGED]
    )
    distinct = first[np.unique(first.sum(axis=1), return_index=True)[1]]
    shares = (np.unique(cells, return_counts=True)[1] / len(distinct) for cells in distinct.T)
    return census if np.log(rows) + sum(np.log(each @ each) for each in shares) < np.log(_CHANCE) else None


def _least_keys(columns: Sequence[Input], piece: SamplePiece) -> tuple[Integers, bool]:
    """The least keys, and whether any stands twice."""
    samples = piece.open()
    keys = row_keys(samples.frame, columns) if len(samples) else np.empty(0, np.uint64)
    return _least_of_both((keys, False), (keys[:0], False))


def _least_of_both(left: tuple[Integers, bool], right: tuple[Integers, bool]) -> tuple[Integers, bool]:
    keys = np.sort(np.append(left[0], right[0]))
    return keys[:_MOST_GROUPS].copy(), left[1] or right[1] or bool((keys[1:] == keys[:-1]).any())


def _first_cells(columns: Sequence[Input], piece: SamplePiece) -> Integers:
    samples = piece.open()
    first = samples.frame.take(np.arange(min(len(samples), _ROWS_JUDGED)))
    return _cell_keys(first, columns) if len(samples) else np.empty((0, len(columns)), np.uint64)


def row_keys(frame: Frame, columns: Sequence[Input]) -> Integers:
    """Keys that are the same, on any machine, for rows that agree in these columns."""
    keys: Integers = _cell_keys(frame, columns).sum(axis=1)
    return keys


def _cell_keys(frame: Frame, columns: Sequence[Input]) -> Integers:
    numbers = tuple(column.name for column in columns if column.kind == "number")
    parts = [_bits(frame.matrix(numbers))]
    parts += (_column_keys(frame, column)[:, None] for column in columns if column.kind != "number")
    return mixed(np.hstack(parts) + mixed(np.arange(1, len(columns) + 1, dtype=np.uint64)))


def _column_keys(frame: Frame, column: Input) -> Hashes:
    if column.kind == "date":
        return _bits(frame.dates(column.name))
    if column.kind == "sparse":
        return _sparse_keys(frame.sparse(column.name))
    return frame.derived(column.name, _text_keys)


def _text_keys(frame: Frame, name: str) -> Hashes:
    texts = frame.texts(name)
    return np.append(hashed(texts.levels), np.uint64(0)).take(texts.codes)


def _bits(numbers: Floats) -> Hashes:
    return np.where(np.isnan(numbers), np.inf, numbers + 0.0).view(np.uint64)


def _sparse_keys(rows: CompressedMatrix) -> Hashes:
    """A sum over the cells, so that their order does not matter. They are too many to mix thoroughly."""
    cells = np.multiply(rows.indices, np.uint64(0x9E3779B97F4A7C15), dtype=np.uint64, casting="unsafe")
    cells ^= rows.values.view(np.uint64)
    cells *= cells >> np.uint64(29)
    keys, filled = np.zeros(rows.shape[0], np.uint64), rows.counts > 0
    keys[filled] = np.add.reduceat(cells, rows.indptr[:-1][filled])
    return keys
