"""Visits samples in random order, with any amount of memory. The order depends on seed, count and width alone.

The samples are spread once over windows, in rounds: each round gives one sample to every window, starting at a random
one. So each window mirrors the whole table, even one sorted by class. A pass visits the windows in random order, and
in each of them short runs of the shuffled rounds, in random order. Importing this module loads Numba.
"""

import pickle
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import IO

import numpy as np

from lindisc.matrix.arrays import Floats, Integers
from lindisc.matrix.rows import Block, Rows, join
from lindisc.matrix.scaling import Scaling
from lindisc.solvers.online.kernel import EXTRAS, WEIGHT, extras_of, pack
from lindisc.solvers.problem import Budget

CACHED_CELLS = 2**17
LARGEST_CELLS = 2**21
MANY_WINDOWS = 256
"""Windows fit the cache until there are this many; then they grow, so that writes to disk stay long."""
RUN = 8
"""With several windows, this many samples stay together from pass to pass, so that memory is read in long pieces."""


class _Shuffle:
    def __init__(self, rows: Rows, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        cells = rows.count * (rows.width + EXTRAS)
        windows = max(min(-(-cells // CACHED_CELLS), MANY_WINDOWS), -(-cells // LARGEST_CELLS))
        self.windows = min(windows, rows.count)
        self.rounds = -(-rows.count // self.windows)
        self.round_in_slot = self._random.permutation(self.rounds)
        self.first_window = self._random.integers(self.windows, size=self.rounds)

    def next_pass(self) -> tuple[Integers, Integers]:
        """The order of the windows, and that of the slots in each."""
        run = RUN if self.windows > 1 else 1
        slots = (run * self._random.permutation(-(-self.rounds // run))[:, None] + np.arange(run)).ravel()
        return self._random.permutation(self.windows), slots[slots < self.rounds]


class PackedRows:
    """Dense samples in the kernel's form. `_held` has all rounds; or, past memory, a few on their way to a file."""

    def __init__(self, rows: Rows, units: Scaling, seed: int | None, budget: Budget, files: ExitStack) -> None:
        """Without a seed they keep their order."""
        self._rows, self._units = rows.dense(), units
        self._shuffle = None if seed is None else _Shuffle(rows, seed)
        self._file: IO[bytes] | None = None
        if shuffle := self._shuffle:
            length = rows.width + EXTRAS
            room = budget.memory / 2 / (8 * length * shuffle.windows)
            if room < shuffle.rounds:
                self._file = files.enter_context(tempfile.TemporaryFile(dir=budget.scratch))  # noqa: SIM115
                room = max(min(room, 4 * LARGEST_CELLS // (length * shuffle.windows)), 1)
            self._held = np.zeros((shuffle.windows, int(min(room, shuffle.rounds)), length))
            self._spread(shuffle)

    def _spread(self, shuffle: _Shuffle) -> None:
        windows, room, length = self._held.shape
        # Memory takes the rounds in their shuffled order. A file takes them as they come.
        slots = np.arange(shuffle.rounds) % room if self._file else np.argsort(shuffle.round_in_slot)
        done = 0
        for block in self._rows.blocks():
            while len(block):
                part = block.take(slice(windows * room - done % (windows * room)))
                rounds, turns = np.divmod(np.arange(done, done + len(part)), windows)
                places = (turns + shuffle.first_window[rounds]) % windows * room + slots[rounds]
                self._pack(part, self._held.reshape(-1, length), places)
                block, done = block.take(slice(len(part), None)), done + len(part)
                if self._file and (done % (windows * room) == 0 or done == self._rows.count):
                    first = int(rounds[-1]) // room * room
                    for index, packed in enumerate(self._held):
                        self._file.seek((index * shuffle.rounds + first) * packed[0].nbytes)
                        self._file.write(packed[: shuffle.rounds - first].data)
                    self._held[:, :, WEIGHT] = 0

    def _pack(self, block: Block, packed: Floats, places: Integers) -> None:
        # One type of array throughout, since Numba compiles anew for each.
        x = np.ascontiguousarray(block.x.to_array()).view()
        x.flags.writeable = False
        pack(x, extras_of(block), self._units.mean, self._units.factor, packed, places)

    def one_pass(self) -> Iterator[tuple[Floats, Integers]]:
        """Packed samples, and the order to take them in."""
        if not (shuffle := self._shuffle):
            for block in self._rows.blocks():
                packed, order = np.empty((len(block), self._rows.width + EXTRAS)), np.arange(len(block))
                self._pack(block, packed, order)
                yield packed, order
            return
        windows, slots = shuffle.next_pass()
        for index in windows.tolist():
            if self._file is None:
                yield self._held[index], slots
            else:
                self._file.seek(index * shuffle.rounds * self._held[0, 0].nbytes)
                packed = np.fromfile(self._file, count=shuffle.rounds * self._held.shape[2])
                yield packed.reshape(shuffle.rounds, -1), shuffle.round_in_slot[slots]


def compressed_passes(
    rows: Rows, seed: int | None, budget: Budget, files: ExitStack
) -> Callable[[], Iterator[tuple[Block, Integers]]]:
    """Gives passes over compressed blocks, each with an order of its rows: that of `PackedRows` if all fit memory."""
    rows = rows.map(lambda block: replace(block, x=block.x.to_compressed()))
    if seed is None:
        return lambda: ((block, np.arange(len(block))) for block in rows.blocks())
    parts = int(min(64 * (rows.cells + 3 * rows.count) / budget.memory, rows.count)) + 1
    if parts > 1:
        return _spilled_passes(rows, parts, seed, files.enter_context(tempfile.TemporaryFile(dir=budget.scratch)))
    whole, shuffle = join(list(rows.blocks())), _Shuffle(rows, seed)

    def one_pass() -> Iterator[tuple[Block, Integers]]:
        windows, slots = shuffle.next_pass()
        rounds = shuffle.round_in_slot[slots]
        order = (rounds * shuffle.windows + (windows[:, None] - shuffle.first_window[rounds]) % shuffle.windows).ravel()
        yield whole, order[order < rows.count]

    return one_pass


def _spilled_passes(
    rows: Rows, parts: int, seed: int, file: IO[bytes]
) -> Callable[[], Iterator[tuple[Block, Integers]]]:
    """Each of `parts` gets every so-manyth row, and is read back whole."""
    offsets: list[list[int]] = [[] for _ in range(parts)]
    random = np.random.default_rng(seed)
    for block in rows.blocks():
        for index, part in enumerate(random.permutation(parts)[: len(block)].tolist()):
            offsets[part].append(file.tell())
            pickle.dump(block.take(slice(index, None, parts)), file)

    def read(offset: int) -> Block:
        file.seek(offset)
        block: Block = pickle.load(file)
        return block

    def one_pass() -> Iterator[tuple[Block, Integers]]:
        for part in filter(None, (offsets[index] for index in random.permutation(parts))):
            block = join(list(map(read, part)))
            yield block, random.permutation(len(block))

    return one_pass
