"""Exact line searches on the weights of sparse features, such as the levels of a category.

The few samples that such a weight moves often lie too far from the boundary for the other moves to notice them.
"""

import numpy as np

from lindisc.matrix.arrays import Floats
from lindisc.solvers.zero_one.distinct import Found, better
from lindisc.solvers.zero_one.isotropic import IsotropicRows, unit_length


def sweep(space: IsotropicRows, start: Found, work: float, random: np.random.Generator) -> Found:
    """Each weight once, in random order, as far as the work goes."""
    a = start.a.copy()
    scores = a @ space.rows.T
    first = 1 if space.class_count == 2 else 0
    for choice in random.permutation(len(space.sparse_axes) * (space.class_count - first)):
        moved, index = divmod(int(choice), len(space.sparse_axes))
        moved += first
        direction, touched, rates = space.sparse_axes[index]
        work -= 50_000 + len(touched) * (60 + 6 * space.class_count)
        if work < 0:
            break
        signs, lead = space.stakes(scores[:, touched], space.classes[touched], moved)
        open_to_change = np.isfinite(lead)
        step = _best_step(lead[open_to_change], (signs * rates)[open_to_change], space.weights[touched][open_to_change])
        a[moved] += step * direction
        scores[moved, touched] += step * rates
    return better(start, space.judge(unit_length(a)))


def _best_step(lead: Floats, rates: Floats, weights: Floats) -> float:
    """The t that makes most weight of lead + t·rates positive: midway between two crossings, and the nearest such."""
    if not len(lead):
        return 0.0
    crossings = -lead / rates
    order = np.argsort(crossings)
    beyond = 0.1 * np.abs(crossings).mean()
    marks = np.r_[crossings[order[0]] - beyond, crossings[order], crossings[order[-1]] + beyond]
    gains = np.r_[0.0, np.cumsum(np.copysign(weights, rates)[order])]
    gains[np.diff(marks) <= 1e-5 * beyond] = -np.inf
    steps = ((marks[1:] + marks[:-1]) / 2)[gains >= gains.max() - 1e-9]
    return float(steps[np.abs(steps).argmin()])
