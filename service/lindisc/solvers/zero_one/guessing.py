"""The best of many random solutions. In few dimensions one of them lands in the right basin, which no descent finds."""

import numpy as np

from lindisc.matrix.arrays import Floats
from lindisc.solvers.zero_one.frame import Frame, unit_length

JUDGES = 256
"""At most this many samples judge the guesses."""


def guess(frame: Frame, random: np.random.Generator) -> Floats:
    return _best(frame, random.standard_normal((frame.class_count, _tries(frame), frame.rows.shape[1])))


def guess_one_class(frame: Frame, a: Floats, random: np.random.Generator) -> Floats:
    """One class starts afresh, by cutting a piece from another's region."""
    tries = _tries(frame)
    tried = np.repeat(a[:, None], tries, axis=1)
    cuts = random.standard_normal((tries, a.shape[1])) * random.lognormal(-1, 1, (tries, 1))
    moved = random.integers(len(a))
    tried[moved] = np.delete(a, moved, axis=0)[random.integers(len(a) - 1, size=tries)] + cuts
    return _best(frame, tried)


def _tries(frame: Frame) -> int:
    count, width = frame.rows.shape
    return int(np.clip(2**18 // (frame.class_count * (min(count, JUDGES) + 8 * width)), 1, 1000))


def _best(frame: Frame, tried: Floats) -> Floats:
    """Of (classes, tries, width) solutions."""
    some = slice(None, None, 1 + len(frame.rows) // JUDGES)
    classes = frame.classes[some]
    scores = frame.coarse_rows[some] @ tried.astype(np.float32).transpose(0, 2, 1)
    right = scores[classes, np.arange(len(classes))] == scores.max(axis=0)
    return unit_length(tried[:, (frame.weights[some] @ right).argmax()])
