"""The compiled loop of the single-sample rules. Importing this module loads Numba."""

import math
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from lindisc.solvers.arrays import Floats, Integers
from lindisc.solvers.shuffle import CLASS, MARGIN, WEIGHT

MOST_COPIES = 64
"""A row of weight 3 is presented three times running; a heavier one than this, in this many equal parts."""
COOLING = 1000.0
"""The automatic step of LMS holds for about this many samples, and then falls as 1/√k."""
RECENCY = 8.0
"""The average weighs the k-th iterate in proportion to k to this power."""
LOOK_AHEAD = 6


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(typing_context: Any, address: Any) -> Any:
    """Starts to load an address. The processor cannot foresee a shuffled order by itself."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        int32 = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
        prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(prefetch, [builder.inttoptr(arguments[0], cgutils.voidptr_t), int32(0), int32(3), int32(1)])

    return numba.void(numba.uintp), generate


@numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})  # type: ignore[untyped-decorator]
def present(
    cards: Floats,
    order: Integers,
    mean: Floats,
    factor: Floats,
    own_classes: Integers,
    bias: Floats,
    weights: Floats,
    average: Floats,
    counts: Floats,
    sizes: Floats,
    perceptron: bool,
    automatic: bool,
    inverse: bool,
    step: float,
    decay: float,
) -> None:
    """Presents the cards in `order` to each discriminant, changing the arrays from `bias` to `sizes` in place.

    `counts` holds each discriminant's k. `sizes` holds the number of presentations and the sum of their ‖y‖².
    """
    width = len(mean)
    z = np.empty(width)
    for position in range(len(order)):
        ahead = cards.ctypes.data + order[min(position + LOOK_AHEAD, len(order) - 1)] * cards.strides[0]
        for offset in range(0, min(cards.strides[0], 1024), 64):
            _prefetch(np.uintp(ahead + offset))
        card = cards[order[position]]
        weight = card[WEIGHT]
        if weight == 0:
            continue
        length = 0.0
        for j in range(width):
            z[j] = (card[j] - mean[j]) * factor[j]
            length += z[j] * z[j]
        copies = math.ceil(min(weight, MOST_COPIES))
        share = weight / copies
        sizes[0] += copies
        sizes[1] += weight * (1 + length)
        if automatic and not perceptron:
            usual = sizes[0] / (sizes[1] * math.sqrt(1 + sizes[0] / COOLING))
            # The cap keeps an outlier from overshooting. It ceases to bind as the step falls.
            step = min(usual, 1 / (share * (1 + length + decay)))
        blend = min(1.0, copies * (RECENCY + 1) / (sizes[0] + RECENCY))

        for index in range(len(bias)):
            w = weights[index]
            product = 0.0
            for j in range(width):
                product += w[j] * z[j]
            sign = 1.0 if card[CLASS] == own_classes[index] else -1.0
            # All copies together make w ← keep·w + gain·z, which takes only scalars to work out.
            keep, gain = 1.0, 0.0
            for _ in range(copies):
                score = bias[index] + keep * product + gain * length
                if perceptron and sign * score > 0:
                    break
                counts[index] += 1
                rate = share * (step / counts[index] if inverse else step)
                push = rate * (sign if perceptron else sign * card[MARGIN] - score)
                bias[index] += push
                keep *= 1 - rate * decay
                gain = gain * (1 - rate * decay) + push
            if gain != 0 or keep != 1:
                for j in range(width):
                    w[j] = keep * w[j] + gain * z[j]
            if automatic:
                average[index, 0] += blend * (bias[index] - average[index, 0])
                mean_w = average[index, 1:]
                for j in range(width):
                    mean_w[j] += blend * (w[j] - mean_w[j])
