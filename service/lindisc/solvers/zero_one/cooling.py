"""Descent on a blurred count of errors, while the blur shrinks. It moves far, and its cost is linear in the data."""

import numpy as np

from lindisc.matrix.arrays import Floats, Integers
from lindisc.solvers.problem import Budget
from lindisc.solvers.zero_one import kernels
from lindisc.solvers.zero_one.distinct import Found, better, leads
from lindisc.solvers.zero_one.isotropic import IsotropicRows, unit_length

BAND = 6
"""Samples further than this many blurs from the boundary pull too little to be visited."""
GATHERED_CELLS = 2**20


def cool(
    space: IsotropicRows,
    a: Floats,
    blurs: tuple[float, float],
    step: float,
    work: float,
    random: np.random.Generator,
    budget: Budget,
) -> Found:
    """The best solution met. The first and last blur are shares of the median distance from the boundary."""
    count, width = a.shape
    stages = int(np.clip(work / (4 * space.pass_work), 3, 16))
    visit_work = 25 + (0.3 * width if count == 2 else count * (5 + 0.15 * width))
    visits = int(max(work / stages - space.pass_work, space.pass_work / 2) / visit_work)
    best = Found(np.inf, a)
    for blur in np.geomspace(*blurs, stages):
        single = (a - a[0] if count == 2 else a).astype(np.float32)
        lead = leads(single @ space.coarse_rows.T, space.classes)
        best = better(best, Found(space.errors(lead), a))
        distance = np.abs(lead)
        some = distance[:: 1 + len(distance) // 1024]
        unit = blur * max(float(np.partition(some, len(some) // 2)[len(some) // 2]), 1e-6)
        band = np.flatnonzero(distance < BAND * unit)
        if not len(band) or budget.expired:
            break
        single /= np.float32(unit)
        passes = 1 + visits // (3 * len(band))
        order = _visits(band, space.weights[band], max(visits // passes, 16), random)
        # Gathering rows first is several times quicker than reading them in random order.
        for part in np.array_split(order, 1 + len(order) * width // GATHERED_CELLS):
            kernels.descend(space.coarse_rows.take(part, axis=0), space.classes[part], single, step, passes)
        a = unit_length(single.astype(np.float64))
    return better(space.judge(best.a), space.judge(a))


def _visits(band: Integers, weights: Floats, count: int, random: np.random.Generator) -> Integers:
    """About `count` samples of the band in random order, each as often as its weight asks."""
    totals = np.cumsum(weights)
    marks = np.zeros(len(band) + 1, np.int64)
    marks[1:] = totals / totals[-1] * count + random.random()
    visits = np.repeat(band, marks[1:] - marks[:-1])
    random.shuffle(visits)
    return visits
