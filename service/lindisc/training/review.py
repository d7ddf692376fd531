"""The pass after a fit: what the classifier gets wrong, and a sample of its scores."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from lindisc.errors import InvalidInput
from lindisc.matrix.arrays import Floats, Integers
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.rows import Block, Rows, join
from lindisc.model.classifier import Classifier
from lindisc.model.metrics import confusion

_SAMPLE_SCORES = 2**15
_MOST_SCORES = 2**21


@dataclass(frozen=True)
class Review:
    confusion: Floats
    sample: Block
    """An even sample of each class, with scores in place of features. Its weights stand for all rows."""

    @property
    def errors(self) -> float:
        return float((self.confusion - np.diag(self.confusion.diagonal())).sum())

    @property
    def baseline_errors(self) -> float:
        return float(np.sort(self.confusion.sum(axis=1))[:-1].sum())


def review(rows: Rows, classifier: Classifier, class_rows: Floats) -> Review:
    """`class_rows` says about how many rows each class has, so that a rare one is sampled whole."""
    count = len(class_rows)
    room = min(max(_SAMPLE_SCORES // count, 100 * count), max(_MOST_SCORES // count, 2 * count))
    # What the small classes leave of their shares goes to the large ones.
    sizes = np.sort(class_rows)
    wanted = int(((room - sizes.cumsum() + sizes) / np.arange(count, 0, -1)).max())
    steps = np.array([even_step(int(size), wanted) for size in class_rows])
    table, total, samples = rows.summarise(partial(_of_block, classifier, steps))
    if not math.isfinite(total):
        raise overflow()
    return Review(table, join(samples))


def overflow() -> InvalidInput:
    return InvalidInput("overflow", "The numbers are too large or too small to train on. Rescale them.")


def even_step(count: int, wanted: int) -> int:
    """A step with no small factor, so that a sample does not fall in with rows that repeat in a pattern."""
    step = max(-(-count // wanted), 1)
    return next(each for each in range(step, 2 * step + 1) if all(each % factor for factor in range(2, min(each, 30))))


def _of_block(classifier: Classifier, steps: Integers, block: Block) -> tuple[Floats, float, list[Block]]:
    scores = block.x.times(classifier.weights)
    scores += classifier.bias
    table = confusion(classifier.decide(scores), block.classes, block.weights, len(steps))
    chosen = []
    for step in np.unique(steps).tolist():
        rows = np.arange(-block.start % step, len(block), step)
        chosen.append(rows[steps[block.classes[rows]] == step])
    rows = np.concatenate(chosen)
    classes = block.classes[rows]
    weights = steps[classes].astype(np.float64) * (1.0 if block.weights is None else block.weights[rows])
    return table, float(scores.sum()), [Block(DenseMatrix(scores[rows]), classes, weights)]
