"""The two inner loops of the search, compiled. They draw no random numbers and allocate next to nothing."""

import math

import numpy as np

from lindisc.matrix.arrays import Floats, Integers, Reals
from lindisc.solvers.compiled import compiled

REACH = 6
"""How many crossings on each side a pivot chooses among."""
STRIDE = 20.0
"""The longest step, for a solution of length 1. An edge that moves no sample would otherwise run off on rounding."""
STAY = 0.3
"""The odds of staying put, against a crossing that costs nothing."""
TIGHT = 1e200
"""Stands in for the slack of an inequality that holds with equality, so that no edge crosses it."""


@compiled
def descend(rows: Reals, classes: Integers, a: Reals, step: float, passes: int) -> None:
    """Stochastic descent, in place, on Σ sigmoid(−lead). Of two classes only the second's row is read or moved."""
    count, width = a.shape
    for visit in range(passes * len(rows)):
        i = visit % len(rows)
        own = classes[i]
        own_score = np.float32(0)
        rival, rival_score = 0, np.float32(0 if count == 2 and own == 1 else -np.inf)
        for k in range(1 if count == 2 else 0, count):
            total = np.float32(0)
            for j in range(width):
                total += a[k, j] * rows[i, j]
            if k == own:
                own_score = total
            elif total > rival_score:
                rival, rival_score = k, total
        lead = own_score - rival_score
        # A bell like the sigmoid's slope, without the cost of an exponential.
        bell = np.float32(1) / (np.float32(1) + np.float32(0.125) * lead * lead)
        push = np.float32(step) * bell * bell * bell
        if count == 2:
            push = push if own == 1 else -push
            for j in range(width):
                a[1, j] += push * rows[i, j]
        else:
            for j in range(width):
                a[own, j] += push * rows[i, j]
            for j in range(width):
                a[rival, j] -= push * rows[i, j]


@compiled
def pivot(
    columns: Floats, slack: Floats, weights: Floats, edges: Floats, chances: Floats, heat: float, ends: Floats
) -> None:
    """Walk among the vertices of the inequalities slack + u·columns ≥ 0, favouring those that violate less weight.

    `edges` starts as the identity. Its row j moves u off the j-th tight inequality and keeps the others tight. Each
    step follows one edge to a nearby crossing, drawn with odds exp(−violated weight / heat). `ends` starts at zero and
    receives the last u and the best.
    """
    width, count = columns.shape
    tight = np.empty(width, np.int64)
    rates, nearness, normal = np.empty(count), np.empty(count), np.empty(width)
    near, crossed, costs = np.empty((2, REACH)), np.empty((2, REACH), np.int64), np.empty((2, REACH))
    odds = np.empty((2, REACH))
    for j in range(width):
        tight[j] = -1
    level, lowest = 0.0, 0.0
    for step in range(len(chances)):
        edge = step % width
        leaving = tight[edge]
        length = 0.0
        for i in range(count):
            rates[i] = 0.0
        for j in range(width):
            part = edges[edge, j]
            length += part * part
            for i in range(count):
                rates[i] += part * columns[j, i]
        for i in range(count):
            nearness[i] = -rates[i] / slack[i]

        # The nearest crossings each way, within one stride.
        ahead = behind = math.sqrt(length) / STRIDE
        for side in range(2):
            for place in range(REACH):
                near[side, place], crossed[side, place] = ahead, -1
        for i in range(count):
            if nearness[i] > ahead or -nearness[i] > behind:
                side, place, value = int(nearness[i] < 0), REACH - 1, abs(nearness[i])
                while place > 0 and near[side, place - 1] < value:
                    near[side, place], crossed[side, place] = near[side, place - 1], crossed[side, place - 1]
                    place -= 1
                near[side, place], crossed[side, place] = value, i
                ahead, behind = near[0, REACH - 1], near[1, REACH - 1]

        cheapest = np.inf
        for side in range(2):
            cost = weights[leaving] if side == 1 and leaving >= 0 else 0.0
            for place in range(REACH):
                i = crossed[side, place]
                if i < 0:
                    costs[side, place] = np.inf
                elif slack[i] < 0:
                    cost -= weights[i]
                    costs[side, place] = cost
                else:
                    costs[side, place] = cost
                    cost += weights[i]
                if costs[side, place] < cheapest:
                    cheapest = costs[side, place]
        if cheapest > 30 * heat:
            continue
        total = STAY * math.exp(cheapest / heat)
        for side in range(2):
            for place in range(REACH):
                odds[side, place] = math.exp((cheapest - costs[side, place]) / heat)
                total += odds[side, place]
        total *= chances[step]
        entering, change = -1, 0.0
        for side in range(2):
            for place in range(REACH):
                if entering < 0 and total < odds[side, place]:
                    entering, change = crossed[side, place], costs[side, place]
                total -= odds[side, place]
        if entering < 0:
            continue

        distance = -slack[entering] / rates[entering]
        for i in range(count):
            slack[i] += distance * rates[i]
        if leaving >= 0:
            slack[leaving] = distance
        slack[entering], tight[edge] = TIGHT, entering
        for j in range(width):
            ends[0, j] += distance * edges[edge, j]
            edges[edge, j] /= rates[entering]
            normal[j] = columns[j, entering]
        for k in range(width):
            if k != edge:
                overlap = 0.0
                for j in range(width):
                    overlap += edges[k, j] * normal[j]
                for j in range(width):
                    edges[k, j] -= overlap * edges[edge, j]
        level += change
        if level <= lowest:
            lowest = level
            for j in range(width):
                ends[1, j] = ends[0, j]
