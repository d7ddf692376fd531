"""What a finely knotted trend is taken to be after its last sample."""

import numpy as np

from lindisc.matrix.arrays import Floats


def forecast(values: Floats) -> Floats:
    """From (knots, scores), the mean of the last few: as many as would have foretold the trend's own past best.

    That is the last value of a steady rise, and a long mean where each day has its own luck.
    """
    count = len(values)
    sums, ends = np.vstack([0 * values[:1], values.cumsum(axis=0)]), np.arange(1, count + 1)

    def means(starts: np.ndarray, stops: np.ndarray) -> Floats:
        return np.asarray((sums[stops] - sums[starts]) / (stops - starts)[:, None])

    ahead = means(ends[:-1], np.minimum(ends[:-1] + max(count // 4, 1), count))
    behind = [means(np.maximum(ends - 2**power, 0), ends) for power in range(count.bit_length() + 1)]
    best: Floats = min(behind, key=lambda each: float(((each[:-1] - ahead) ** 2).sum()))[-1]
    return best
