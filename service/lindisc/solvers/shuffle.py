"""Visits samples in random order, with any amount of memory. The order depends on seed, count and width alone.

The samples are dealt out once into windows, like cards: each round gives one sample to every window, starting at a
random one. So each window mirrors the whole table, even one sorted by class. A pass visits the windows in random
order, and the samples of each in random order.
"""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

import numpy as np

from lindisc.solvers.arrays import Floats, Integers
from lindisc.solvers.problem import Budget
from lindisc.solvers.rows import Block, Rows

CACHED_CELLS = 2**17
LARGEST_CELLS = 2**21
MANY_WINDOWS = 256
"""Windows fit the cache until there are this many; then they grow, so that writes to disk stay long."""

CLASS, WEIGHT, MARGIN = -3, -2, -1
"""A card is a sample's features followed by these. One of weight 0 fills a gap."""


def as_cards(block: Block) -> Floats:
    cards = np.empty((len(block), block.x.shape[1] + 3))
    _write(block, cards, slice(None))
    return cards


def _write(block: Block, cards: Floats, places: slice | Integers) -> None:
    cards[places, :CLASS] = block.x
    cards[places, CLASS] = block.classes
    cards[places, WEIGHT] = 1 if block.weights is None else block.weights
    cards[places, MARGIN] = 1 if block.margins is None else block.margins


class Deck:
    """`_held` has all rounds of all windows; or, past memory, a few rounds at a time on their way to a file."""

    def __init__(self, rows: Rows, seed: int, budget: Budget, files: ExitStack) -> None:
        self._random = np.random.default_rng(seed)
        length = rows.width + 3
        cells = rows.count * length
        windows = max(min(-(-cells // CACHED_CELLS), MANY_WINDOWS), -(-cells // LARGEST_CELLS))
        self._windows = min(windows, rows.count)
        self._rounds = -(-rows.count // self._windows)
        room = budget.memory / 2 // (8 * length * self._windows) if budget.memory < np.inf else self._rounds
        self._file: IO[bytes] | None = None
        if room < self._rounds:
            self._file = files.enter_context(tempfile.TemporaryFile(dir=budget.scratch))  # noqa: SIM115
            room = max(min(room, 4 * LARGEST_CELLS // (length * self._windows)), 1)
        self._held = np.zeros((self._windows, int(min(room, self._rounds)), length))
        self._deal(rows)

    def _deal(self, rows: Rows) -> None:
        windows, room, length = self._held.shape
        firsts = self._random.integers(windows, size=self._rounds)
        dealt = 0
        for block in rows.blocks():
            while len(block):
                part = block.take(slice(windows * room - dealt % (windows * room)))
                rounds, seats = np.divmod(np.arange(dealt, dealt + len(part)), windows)
                _write(part, self._held.reshape(-1, length), (seats + firsts[rounds]) % windows * room + rounds % room)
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
        order = self._random.permutation(self._rounds)
        for index in self._random.permutation(self._windows).tolist():
            if self._file is None:
                yield self._held[index], order
            else:
                size = self._rounds * self._held[0, 0].nbytes
                self._file.seek(index * size)
                yield np.frombuffer(self._file.read(size)).reshape(self._rounds, -1), order


class InOrder:
    def __init__(self, rows: Rows) -> None:
        self._rows = rows

    def one_pass(self) -> Iterator[tuple[Floats, Integers]]:
        return ((as_cards(block), np.arange(len(block))) for block in self._rows.blocks())


@contextmanager
def visiting(rows: Rows, shuffle: bool, seed: int, budget: Budget) -> Iterator[Deck | InOrder]:
    with ExitStack() as files:
        yield Deck(rows, seed, budget, files) if shuffle else InOrder(rows)
