"""Visits samples in random order, with any amount of memory. The order depends on seed, count and width alone.

The samples are dealt out once into windows, like cards: each round gives one sample to every window, starting at a
random one. So each window mirrors the whole table, even one sorted by class. A pass visits the windows in random
order, and in each of them short runs of the shuffled rounds, in random order. Importing this module loads Numba.
"""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

import numpy as np

from lindisc.matrix.arrays import Floats, Integers
from lindisc.matrix.rows import Block, Rows
from lindisc.matrix.scaling import Scaling
from lindisc.solvers.online.kernel import NOTES, WEIGHT, write_cards
from lindisc.solvers.problem import Budget

CACHED_CELLS = 2**17
LARGEST_CELLS = 2**21
MANY_WINDOWS = 256
"""Windows fit the cache until there are this many; then they grow, so that writes to disk stay long."""
RUN = 8
"""With several windows, this many cards stay together from pass to pass, so that memory is read in long pieces."""


class Deck:
    """`_held` has all rounds of all windows; or, past memory, a few rounds at a time on their way to a file."""

    def __init__(self, rows: Rows, units: Scaling, seed: int, budget: Budget, files: ExitStack) -> None:
        self._random = np.random.default_rng(seed)
        length = rows.width + NOTES
        cells = rows.count * length
        windows = max(min(-(-cells // CACHED_CELLS), MANY_WINDOWS), -(-cells // LARGEST_CELLS))
        self._windows = min(windows, rows.count)
        self._rounds = -(-rows.count // self._windows)
        self._shuffled = self._random.permutation(self._rounds)
        room = budget.memory / 2 / (8 * length * self._windows)
        self._file: IO[bytes] | None = None
        if room < self._rounds:
            self._file = files.enter_context(tempfile.TemporaryFile(dir=budget.scratch))  # noqa: SIM115
            room = max(min(room, 4 * LARGEST_CELLS // (length * self._windows)), 1)
        self._held = np.zeros((self._windows, int(min(room, self._rounds)), length))
        self._deal(rows, units)

    def _deal(self, rows: Rows, units: Scaling) -> None:
        windows, room, length = self._held.shape
        firsts = self._random.integers(windows, size=self._rounds)
        # Memory takes the rounds in their shuffled order. A file takes them as they come.
        slots = np.arange(self._rounds) % room if self._file else np.argsort(self._shuffled)
        dealt = 0
        for block in rows.blocks():
            while len(block):
                part = block.take(slice(windows * room - dealt % (windows * room)))
                rounds, seats = np.divmod(np.arange(dealt, dealt + len(part)), windows)
                places = (seats + firsts[rounds]) % windows * room + slots[rounds]
                _write(part, units, self._held.reshape(-1, length), places)
                block, dealt = block.take(slice(len(part), None)), dealt + len(part)
                if self._file and (dealt % (windows * room) == 0 or dealt == rows.count):
                    self._flush(self._file, int(rounds[-1]) // room * room)

    def _flush(self, file: IO[bytes], first_round: int) -> None:
        for index, cards in enumerate(self._held):
            file.seek((index * self._rounds + first_round) * cards[0].nbytes)
            file.write(cards[: self._rounds - first_round].data)
        self._held[:, :, WEIGHT] = 0

    def one_pass(self) -> Iterator[tuple[Floats, Integers]]:
        """Each window's cards, and the order to take them in."""
        run = RUN if self._windows > 1 else 1
        order = (run * self._random.permutation(-(-self._rounds // run))[:, None] + np.arange(run)).ravel()
        order = order[order < self._rounds]
        for index in self._random.permutation(self._windows).tolist():
            if self._file is None:
                yield self._held[index], order
            else:
                self._file.seek(index * self._rounds * self._held[0, 0].nbytes)
                cards = np.fromfile(self._file, count=self._rounds * self._held.shape[2])
                yield cards.reshape(self._rounds, -1), self._shuffled[order]


class InOrder:
    def __init__(self, rows: Rows, units: Scaling) -> None:
        self._rows, self._units = rows, units

    def one_pass(self) -> Iterator[tuple[Floats, Integers]]:
        for block in self._rows.blocks():
            cards, order = np.empty((len(block), self._rows.width + NOTES)), np.arange(len(block))
            _write(block, self._units, cards, order)
            yield cards, order


@contextmanager
def visiting(rows: Rows, units: Scaling, shuffle: bool, seed: int, budget: Budget) -> Iterator[Deck | InOrder]:
    with ExitStack() as files:
        yield Deck(rows, units, seed, budget, files) if shuffle else InOrder(rows, units)


def _write(block: Block, units: Scaling, cards: Floats, places: Integers) -> None:
    # One type of array throughout, since Numba compiles anew for each.
    x = np.ascontiguousarray(block.x.to_array()).view()
    x.flags.writeable = False
    notes = np.empty((3, len(block)))
    notes[0], notes[1], notes[2] = block.classes, *(1 if row is None else row for row in (block.weights, block.margins))
    write_cards(x, notes, units.mean, units.factor, cards, places)
