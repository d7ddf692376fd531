"""The compiled loops of dual coordinate descent. Importing this module loads Numba."""

import math

import numpy as np

from lindisc.matrix.arrays import Floats, Integers, Reals
from lindisc.solvers.compiled import compiled, prefetch

NOTES = 5
CURVATURE, OVERLAP, CLASS, WEIGHT, MARGIN = range(NOTES)
"""What is noted of each row. With z = x − mean, the first two are Σ reach·z² + stiffness and Σ reach·mean·x."""
_SMALLEST_SHARE = 1e-200


@compiled
def measure_rows(indptr: Integers, indices: Integers, values: Reals, features: Floats, notes: Floats) -> None:
    """Notes Σ reach·x² and Σ reach·mean·x. `features` is (d, 2): reach, and reach·mean."""
    ahead, last = np.uint64(64), np.uint64(len(indices) - 1)
    for row in range(len(notes)):
        length, overlap = 0.0, 0.0
        for cell in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            prefetch(features.ctypes.data + np.uint32(indices[min(cell + ahead, last)]) * features.strides[0])
            j, value = np.uint32(indices[cell]), np.float64(values[cell])
            length += value * value * features[j, 0]
            overlap += value * features[j, 1]
        notes[row, CURVATURE], notes[row, OVERLAP] = length, overlap


@compiled
def sweep(
    indptr: Integers,
    indices: Integers,
    values: Reals,
    notes: Floats,
    order: Integers,
    own_classes: Floats,
    multipliers: Floats,
    table: Reals,
    imbalance: Floats,
    offset: Floats,
    offset_rate: float,
    softness: float,
    lower: float,
    upper: float,
    entropic: bool,
    settled_beyond: float,
) -> tuple[float, float, int]:
    """Maximises the dual in each multiplier α of each row of `order` in turn, for all k discriminants at once.

    `multipliers` is (n, k). `table` is (d, k + 1): v = reach·Σ α·sign·x for each discriminant, then reach. A row scores
    v·x − imbalance·overlap + offset, where imbalance is Σ α·sign. All four change in place.

    Gives the dual's gain, the steepest slope met, and how many rows are still unsettled. Those now lead `order`.
    """
    count, last = len(own_classes), len(order) - 1
    products = np.zeros(count, table.dtype)
    gain, steepest, kept = 0.0, 0.0, 0
    for position in range(len(order)):
        ahead = order[min(position + 8, last)]
        prefetch(indptr.ctypes.data + ahead * indptr.itemsize)
        prefetch(notes.ctypes.data + ahead * notes.strides[0])
        prefetch(multipliers.ctypes.data + ahead * multipliers.strides[0])
        ahead = order[min(position + 3, last)]
        for cell in range(indptr[ahead], min(indptr[ahead + 1] + 7, indptr[ahead] + 128), 8):
            prefetch(values.ctypes.data + cell * values.itemsize)
            prefetch(indices.ctypes.data + cell * indices.itemsize)
        ahead = order[min(position + 1, last)]
        for cell in range(np.uint64(indptr[ahead]), np.uint64(indptr[ahead + 1])):
            prefetch(table.ctypes.data + np.uint32(indices[cell]) * table.strides[0])

        row = order[position]
        low, high = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
        if count == 1:
            product = 0.0
            for cell in range(low, high):
                product += values[cell] * table[np.uint32(indices[cell]), 0]
            products[0] = product
        else:
            for k in range(count):
                products[k] = 0
            # Four cells at a time, so that four rows of the table are on their way from memory at once.
            rest = high - (high - low) % np.uint64(4)
            for cell in range(np.int64(low), np.int64(rest), 4):
                a, b, c, d = indices[cell], indices[cell + 1], indices[cell + 2], indices[cell + 3]
                u, v, w, x = values[cell], values[cell + 1], values[cell + 2], values[cell + 3]
                for k in range(count):
                    products[k] += u * table[a, k] + v * table[b, k] + w * table[c, k] + x * table[d, k]
            for cell in range(rest, high):
                j, value = np.uint32(indices[cell]), values[cell]
                for k in range(count):
                    products[k] += value * table[j, k]

        overlap, weight, unsettled = notes[row, OVERLAP], notes[row, WEIGHT], False
        give = softness / weight
        for k in range(count):
            sign = 1.0 if notes[row, CLASS] == own_classes[k] else -1.0
            reached = sign * (products[k] - imbalance[k] * overlap + offset[k])
            old, curvature = multipliers[row, k], notes[row, CURVATURE] + give
            if entropic:
                new = weight * _logistic_share(reached - curvature * old, curvature * weight, old / weight)
                curvature += weight / max(max(new, old) * (weight - min(new, old)), _SMALLEST_SHARE)
                unsettled = True
            else:
                slope = notes[row, MARGIN] - reached - give * old
                if old == 0 and lower == 0 and slope < 0:  # As most classes of most rows are.
                    unsettled |= -slope < settled_beyond
                    continue
                new = min(max(old + slope / curvature, lower * weight), upper * weight)
                unsettled |= new != old or abs(slope) < settled_beyond
            if new != old:
                multipliers[row, k], change = new, sign * (new - old)
                gain += change * change * curvature / 2
                steepest = max(steepest, abs(change) * curvature)
                imbalance[k] += change
                offset[k] += change * (offset_rate - overlap)
                for cell in range(low, high):
                    j = np.uint32(indices[cell])
                    table[j, k] += change * values[cell] * table[j, count]
        order[kept] = row
        kept += unsettled
    return gain, steepest, kept


@compiled
def _logistic_share(margin: float, curvature: float, share: float) -> float:
    """The u for which log(u / (1 − u)) + margin + curvature·u = 0, by Newton's method from `share`."""
    # By symmetry only the half below ½ is searched, where small numbers keep their digits.
    mirrored = margin + curvature / 2 < 0
    if mirrored:
        margin, share = -margin - curvature, 1 - share
    if not 0 < share <= 0.5:
        # Roughly Lambert's W, which solves it for a small share.
        level = math.log(curvature) - margin
        guess = level - math.log(level) if level > 1 else 1 / (1 + math.exp(-level))
        share = min(max(guess / curvature, _SMALLEST_SHARE), 0.5)
    for _ in range(100):
        rest = 1 - share
        fall = (math.log(share / rest) + margin + curvature * share) * rest / (1 + curvature * share * rest)
        share = max(share * (1 - fall if fall < 0.5 else math.exp(-fall)), _SMALLEST_SHARE)
        if abs(fall) < 0.05 or share == _SMALLEST_SHARE:
            break
    return 1 - share if mirrored else share
