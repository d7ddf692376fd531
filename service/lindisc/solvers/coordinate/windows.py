"""Rows that can be visited in any order: all at once in memory, or else a random part at a time from a file."""

import math
import tempfile
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import IO

import numpy as np

from lindisc.matrix.arrays import Integers
from lindisc.matrix.compressed import CompressedMatrix
from lindisc.solvers.duality.operator import CELL_BYTES, Operator, stacked


@dataclass(frozen=True)
class HeldWindow:
    matrix: CompressedMatrix
    members: slice = field(default_factory=lambda: slice(None))

    def read(self) -> CompressedMatrix:
        return self.matrix


class FiledWindow:
    """Each row goes to a random window, so that a window mirrors the whole table, even one sorted by class."""

    def __init__(self, members: Integers, width: int, file: IO[bytes]) -> None:
        self.members, self._width, self._file = members, width, file
        self._places: list[int] = []

    def append(self, part: CompressedMatrix) -> None:
        self._places.append(self._file.tell())
        for array in (part.indptr, part.indices, part.values):
            np.save(self._file, array)

    def read(self) -> CompressedMatrix:
        return stacked([self._part(place) for place in self._places])

    def _part(self, place: int) -> CompressedMatrix:
        self._file.seek(place)
        return CompressedMatrix(np.load(self._file), np.load(self._file), np.load(self._file), self._width)


Window = HeldWindow | FiledWindow


def windows_of(operator: Operator, random: np.random.Generator) -> Sequence[Window]:
    """One takes at most half of the budget's memory, in parts and joined."""
    rows, budget = operator.rows, operator.budget
    if (whole := operator.whole()) is not None:
        return [HeldWindow(whole)]
    count = math.ceil(4 * CELL_BYTES * rows.cells / budget.memory)
    file = tempfile.TemporaryFile(dir=budget.scratch)  # noqa: SIM115
    seats = random.permutation(rows.count) % count
    windows = [FiledWindow(np.flatnonzero(seats == seat), rows.width, file) for seat in range(min(count, rows.count))]
    weakref.finalize(windows[0], file.close)
    for block in rows.blocks():
        matrix, own_seats = block.x.to_compressed(), seats[block.start : block.start + len(block)]
        for seat, window in enumerate(windows):
            window.append(matrix.take(own_seats == seat))
    return windows
