"""The compiled loops of the single-sample rules. Importing this module loads Numba."""

import math

import numpy as np

from lindisc.matrix.arrays import Floats, Integers, Reals
from lindisc.matrix.rows import Block
from lindisc.solvers.compiled import compiled, prefetch

EXTRAS = 4
LENGTH, CLASS, WEIGHT, MARGIN = range(-EXTRAS, 0)
"""A packed sample is z, in the units where steps act, followed by ‖z‖² and these. One of weight 0 fills a gap."""
COOLING = 1000.0
"""The automatic step of LMS holds for about this many samples, and then falls as 1/√k."""
RECENCY = 8
"""The average weighs the k-th iterate in proportion to k to this power."""
LOOK_AHEAD = 12


def extras_of(block: Block) -> Floats:
    """(3, n) the classes, weights and margins."""
    extras = np.empty((3, len(block)))
    extras[0], extras[1], extras[2] = (
        block.classes,
        *(1 if row is None else row for row in (block.weights, block.margins)),
    )
    return extras


@compiled
def pack(x: Floats, extras: Floats, mean: Floats, factor: Floats, packed: Floats, places: Integers) -> None:
    for row, place in enumerate(places):
        length = 0.0
        for j in range(len(mean)):
            value = (x[row, j] - mean[j]) * factor[j]
            packed[place, j] = value
            length += value * value
        packed[place, LENGTH], packed[place, CLASS] = length, extras[0, row]
        packed[place, WEIGHT], packed[place, MARGIN] = extras[1, row], extras[2, row]


@compiled
def present(
    packed: Floats,
    order: Integers,
    own_classes: Integers,
    bias: Floats,
    weights: Floats,
    average_bias: Floats,
    average_weights: Floats,
    counts: Floats,
    sizes: Floats,
    perceptron: bool,
    automatic: bool,
    inverse: bool,
    step: float,
    decay: Floats,
    bias_gain: float,
) -> None:
    """Presents the samples in `order` to each discriminant, changing the arrays from `bias` to `sizes` in place.

    `counts` holds each discriminant's k. `sizes` holds the number of presentations and the sum of their ‖y‖². `decay`
    is each feature's penalty for one sample of weight 1. `bias_gain` is the square of y's first cell.
    """
    width = weights.shape[1]
    presented, total_length, penalised = sizes[0], sizes[1], False
    for j in range(width):
        penalised |= decay[j] > 0
    # While w stands still, the average's approach to it is one factor, which is applied only when w moves.
    lag = np.ones(len(bias))
    for position in range(len(order)):
        ahead = packed.ctypes.data + order[min(position + LOOK_AHEAD, len(order) - 1)] * packed.strides[0]
        for offset in range(0, min(packed.strides[0] + 63, 1024), 64):
            prefetch(np.uintp(ahead + offset))
        row = order[position]
        weight, length = packed[row, WEIGHT], bias_gain + packed[row, LENGTH]
        if weight == 0:
            continue
        presented += 1
        total_length += weight * length
        if automatic and not perceptron:
            # The cap keeps an outlier from overshooting. It ceases to bind as the step falls.
            step = min(presented / (total_length * math.sqrt(1 + presented / COOLING)), 1 / (weight * length))
        blend = (RECENCY + 1) / (presented + RECENCY)

        for index in range(len(bias)):
            score = bias[index]
            for j in range(width):
                score += weights[index, j] * packed[row, j]
            sign = 2.0 * (packed[row, CLASS] == own_classes[index]) - 1.0
            if not (perceptron and sign * score > 0):
                counts[index] += 1
                rate = weight * (step / counts[index] if inverse else step)
                push = rate * (sign if perceptron else sign * packed[row, MARGIN] - score)
                bias[index] += bias_gain * push
                held, lag[index] = lag[index], 1.0
                for j in range(width):
                    w = weights[index, j]
                    average_weights[index, j] = w + held * (average_weights[index, j] - w)
                    weights[index, j] = w + push * packed[row, j]
                    if penalised:
                        # Dividing has the same fixed point as the textbook's factor, and is stable for any penalty.
                        shrink = rate * decay[j]
                        weights[index, j] -= shrink * (weights[index, j] / (1 + shrink) if automatic else w)
            lag[index] *= 1 - blend
            average_bias[index] += blend * (bias[index] - average_bias[index])

    for index in range(len(bias)):
        for j in range(width):
            w = weights[index, j]
            average_weights[index, j] = w + lag[index] * (average_weights[index, j] - w)
    sizes[0], sizes[1] = presented, total_length


@compiled
def recency_total(presented: float) -> float:
    """The sum of the weights that the average gives to the iterates so far, up to a constant factor."""
    total = 1.0
    for step in range(RECENCY + 1):
        total *= presented + step
    return total


@compiled
def correct_compressed(
    indptr: Integers,
    indices: Integers,
    values: Reals,
    extras: Floats,
    order: Integers,
    own_classes: Integers,
    columns: Floats,
    centre_length: float,
    weights: Floats,
    scalars: Floats,
    counts: Floats,
    presented: float,
    inverse: bool,
    step: float,
) -> None:
    """The perceptron's part of `present`, in time that follows the stored cells.

    `columns` is (d, 2): factor², and g = factor²·mean. `centre_length` is g·mean. The weights on x − mean are s − c·g,
    so that centring touches no empty cell. `weights` is (2, d, k) and holds s; `scalars` is (2, 3, k) and holds the
    bias, c and s·mean. The second half of each sums the changes times `recency_total`, which gives the average.
    """
    scores = np.empty(len(counts))
    for row in order:
        low, high, along = np.uint64(indptr[row]), np.uint64(indptr[row + 1]), 0.0
        first = 0.0  # The only score of two classes stays in a register.
        for index in range(len(scores)):
            scores[index] = scalars[0, 0, index] - scalars[0, 2, index]
        for cell in range(low, high):
            column = np.uint32(indices[cell])
            along += values[cell] * columns[column, 1]
            first += values[cell] * weights[0, column, 0]
            for index in range(1, len(scores)):
                scores[index] += values[cell] * weights[0, column, index]
        scores[0] += first
        for index in range(len(scores)):
            sign = 2.0 * (extras[0, row] == own_classes[index]) - 1.0
            if not sign * (scores[index] + scalars[0, 1, index] * (centre_length - along)) > 0:
                counts[index] += 1
                push = sign * extras[1, row] * (step / counts[index] if inverse else step)
                for half in range(2):
                    scalars[half, 0, index] += push
                    scalars[half, 1, index] += push
                    scalars[half, 2, index] += push * along
                    for cell in range(low, high):
                        weights[half, indices[cell], index] += push * values[cell] * columns[indices[cell], 0]
                    push *= recency_total(presented)
        presented += 1
