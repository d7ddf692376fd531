"""The compiled loops of the single-sample rules. Importing this module loads Numba."""

import math
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from lindisc.matrix.arrays import Floats, Integers

NOTES = 4
LENGTH, CLASS, WEIGHT, MARGIN = range(-NOTES, 0)
"""A card is a sample z in the units where steps act, followed by ‖z‖² and these. One of weight 0 fills a gap."""
COOLING = 1000.0
"""The automatic step of LMS holds for about this many samples, and then falls as 1/√k."""
RECENCY = 8.0
"""The average weighs the k-th iterate in proportion to k to this power."""
LOOK_AHEAD = 12


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(typing_context: Any, address: Any) -> Any:
    """Starts to load an address. The processor cannot foresee a shuffled order by itself."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        int32 = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
        prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(prefetch, [builder.inttoptr(arguments[0], cgutils.voidptr_t), int32(0), int32(3), int32(1)])

    return numba.void(numba.uintp), generate


_compiled = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})


@_compiled  # type: ignore[untyped-decorator]
def write_cards(x: Floats, notes: Floats, mean: Floats, factor: Floats, cards: Floats, places: Integers) -> None:
    """`notes` has three rows: the classes, weights and margins."""
    for row, place in enumerate(places):
        length = 0.0
        for j in range(len(mean)):
            value = (x[row, j] - mean[j]) * factor[j]
            cards[place, j] = value
            length += value * value
        cards[place, LENGTH], cards[place, CLASS] = length, notes[0, row]
        cards[place, WEIGHT], cards[place, MARGIN] = notes[1, row], notes[2, row]


@_compiled  # type: ignore[untyped-decorator]
def present(
    cards: Floats,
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
    decay: float,
) -> None:
    """Presents the samples in `order` to each discriminant, changing the arrays from `bias` to `sizes` in place.

    `counts` holds each discriminant's k. `sizes` holds the number of presentations and the sum of their ‖y‖².
    """
    width = weights.shape[1]
    presented, total_length = sizes[0], sizes[1]
    # While w stands still, the average's approach to it is one factor, which is applied only when w moves.
    lag = np.ones(len(bias))
    for position in range(len(order)):
        ahead = cards.ctypes.data + order[min(position + LOOK_AHEAD, len(order) - 1)] * cards.strides[0]
        for offset in range(0, min(cards.strides[0] + 63, 1024), 64):
            _prefetch(np.uintp(ahead + offset))
        row = order[position]
        weight, length = cards[row, WEIGHT], 1 + cards[row, LENGTH]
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
                score += weights[index, j] * cards[row, j]
            sign = 2.0 * (cards[row, CLASS] == own_classes[index]) - 1.0
            if not (perceptron and sign * score > 0):
                counts[index] += 1
                rate = weight * (step / counts[index] if inverse else step)
                push = rate * (sign if perceptron else sign * cards[row, MARGIN] - score)
                # Dividing has the same fixed point as the textbook's factor, and is stable for any penalty.
                keep = 1 / (1 + rate * decay) if automatic else 1 - rate * decay
                gain = push * keep if automatic else push
                bias[index] += push
                held, lag[index] = lag[index], 1.0
                for j in range(width):
                    w = weights[index, j]
                    average_weights[index, j] = w + held * (average_weights[index, j] - w)
                    weights[index, j] = keep * w + gain * cards[row, j]
            lag[index] *= 1 - blend
            average_bias[index] += blend * (bias[index] - average_bias[index])

    for index in range(len(bias)):
        for j in range(width):
            w = weights[index, j]
            average_weights[index, j] = w + lag[index] * (average_weights[index, j] - w)
    sizes[0], sizes[1] = presented, total_length
