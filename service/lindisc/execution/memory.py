"""Dividing a job's memory between rows that it holds, the threads that read, and the solver."""

from collections.abc import Sequence
from dataclasses import dataclass

from lindisc.encoders.encoding import Encoding
from lindisc.matrix.rows import block_rows
from lindisc.model.metrics import MAX_DISTINCT_SCORES
from lindisc.tables.samples import SamplePiece

HELD_SHARE = 0.4
"""Of a job's memory, what may hold rows between passes. A larger table is read from disk on each pass."""
_THREADS_SHARE = 0.4
_PIECE_COPIES = 2.5
"""The matrix, the columns that it is made of or a fold of it, and what is worked out for each row."""
_BLOCK_COPIES = 6
_TOKENISING_BYTES = 100
"""For each character of prose."""
_WIDEST_GRAM = 25_000
_RANKED_BYTES_PER_ROW = 80


def open_size(samples: SamplePiece) -> int:
    """Bytes of a piece's columns as numbers, with its labels and weights."""
    cells = sum(samples.piece.open().sparse(each.name).stored for each in samples.inputs if each.kind == "sparse")
    # Once tokenised, a text holds about a cell for each character.
    return 8 * samples.piece.count * (len(samples.inputs) + 2) + 12 * (cells + _characters(samples))


def _characters(samples: SamplePiece) -> int:
    return sum(samples.piece.open().characters(each.name) for each in samples.inputs if each.kind == "text")


@dataclass(frozen=True)
class PassCost:
    """What one thread holds during a pass, in bytes."""

    reading: float
    summaries: float = 0
    """These come out of the solver's memory."""
    ranked_rows: int = 0
    """Of all threads together: the rows whose scores are sorted for an ROC curve."""

    @staticmethod
    def of(
        pieces: Sequence[SamplePiece], encoding: Encoding | None = None, classes: int = 0, ranked_rows: int = 0
    ) -> "PassCost":
        largest = max(pieces, key=open_size)
        width, cells = (encoding.width, int(encoding.cells)) if encoding else (0, 0)
        block = 8 * min(largest.piece.count, block_rows(max(cells, classes))) * (cells + classes)
        rows = sum(samples.piece.count for samples in pieces)
        summaries = 8 * (4 * width * (classes + (width if width <= min(rows, _WIDEST_GRAM) else 0)) + 3 * classes**2)
        reading = _PIECE_COPIES * max(open_size(largest), 8 * largest.piece.count * cells) + _BLOCK_COPIES * block
        reading += _TOKENISING_BYTES * _characters(largest)
        return PassCost(reading, summaries, ranked_rows if classes == 2 else 0)

    def threads(self, most: int, memory: float) -> int:
        """As many as have room, and at least one."""
        fitting = (count for count in range(most, 1, -1) if self._total(count) <= _THREADS_SHARE * memory)
        return next(fitting, 1)

    def reserved(self, threads: int, memory: float) -> float:
        """What reading takes from the solver's memory."""
        return min(threads * self.reading, _THREADS_SHARE * memory)

    def _total(self, threads: int) -> float:
        ranking = _RANKED_BYTES_PER_ROW * min(self.ranked_rows, 2 * MAX_DISTINCT_SCORES * threads)
        return threads * self.reading + max(threads * self.summaries, ranking)


def piece_rows(memory: float, numbers_per_row: int, characters_per_row: float = 0) -> float:
    """The most rows that one thread has room for."""
    row_size = _PIECE_COPIES * 8 * numbers_per_row + _TOKENISING_BYTES * characters_per_row
    return max(_THREADS_SHARE * memory / row_size, 1)
