"""Classification metrics as summaries that merge, so that any number of rows is measured in bounded memory."""

from dataclasses import dataclass

import numpy as np

from lindisc.matrix.arrays import Floats
from lindisc.matrix.coding import Coding
from lindisc.matrix.rows import Block
from lindisc.model.calibration import log_probabilities

MAX_DISTINCT_SCORES = 2**20
"""Past this, scores that agree in their first digits count as tied in the ROC curve."""


def confusion(scores: Floats, block: Block, coding: Coding) -> Floats:
    """(classes, classes): the weight of each true class (row) by predicted class (column)."""
    size = coding.class_count
    cells = block.classes * np.intp(size) + coding.decide(scores)
    return np.bincount(cells, block.weights, size * size).reshape(size, size).astype(np.float64, copy=False)


@dataclass(frozen=True)
class Ranking:
    """Scores with the positive and the negative weight at each, in runs that are sorted only when they grow."""

    runs: list[Floats]
    dropped_bits: int = 0

    def __add__(self, other: "Ranking") -> "Ranking":
        merged = Ranking(self.runs + other.runs, max(self.dropped_bits, other.dropped_bits))
        return merged.sorted() if sum(run.shape[1] for run in merged.runs) > 2 * MAX_DISTINCT_SCORES else merged

    def sorted(self) -> "Ranking":
        """A field at a time, which halves the memory."""
        order = self._field(0).argsort()
        scores, bits = self._field(0).take(order), self.dropped_bits
        while True:
            scores.view(np.int64)[:] &= -1 << bits
            is_new = np.concatenate([[True], scores[1:] != scores[:-1]])
            if np.count_nonzero(is_new) <= MAX_DISTINCT_SCORES:
                break
            bits = max(bits + 2, 24)
        starts = np.flatnonzero(is_new)
        scores = scores[starts]
        sums = [np.add.reduceat(self._field(index).take(order), starts) for index in (1, 2)]
        return Ranking([np.array([scores, *sums])], bits)

    def _field(self, index: int) -> Floats:
        return np.concatenate([run[index] for run in self.runs])

    def area(self) -> float | None:
        """The chance that a positive sample outscores a negative one, with ties counting half."""
        _, positive, negative = self.sorted().runs[0]
        if not (positive.any() and negative.any()):
            return None
        negative = negative / negative.sum()
        return min(float(positive @ (negative.cumsum() - negative / 2) / positive.sum()), 1.0)


@dataclass(frozen=True)
class Measures:
    confusion: Floats
    log_loss: float
    """Summed, not averaged."""
    ranking: Ranking | None

    @staticmethod
    def of(scores: Floats, block: Block, coding: Coding, scale: float) -> "Measures":
        weights = np.ones(len(block)) if block.weights is None else block.weights
        losses = -log_probabilities(scores, coding, scale)[np.arange(len(block)), block.classes]
        ranking = None
        if coding.class_count == 2:
            positive = weights * (block.classes == coding.positive)
            ranking = Ranking([np.array([scores[:, 0], positive, weights - positive])])
        return Measures(confusion(scores, block, coding), float(losses @ weights), ranking)

    def __add__(self, other: "Measures") -> "Measures":
        ranking = self.ranking + other.ranking if self.ranking and other.ranking else None
        return Measures(self.confusion + other.confusion, self.log_loss + other.log_loss, ranking)
