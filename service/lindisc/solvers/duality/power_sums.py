"""The scaling of very many compressed cells, in one compiled pass. Importing this module loads Numba."""

import numpy as np

from lindisc.matrix.arrays import Floats, Integers, Reals
from lindisc.matrix.rows import Block, Rows
from lindisc.matrix.scaling import Scaling
from lindisc.solvers.compiled import arrays_of, compiled, prefetch


def quick_scaling(rows: Rows) -> Scaling | None:
    """None if sums about 0 would lose digits: for a column that is far from 0, or of extreme size."""
    total, sums = rows.summarise(_power_sums)
    mean, squares = sums.T / total
    variance, varies = squares - mean * mean, (squares != 0) | (mean != 0)
    if not (~varies | ((16 * variance > squares) & (variance > 1e-200) & (squares < 1e200))).all():
        return None
    return Scaling(mean, np.sqrt(variance + ~varies), varies)


def _power_sums(block: Block) -> tuple[float, Floats]:
    weights, sums = block.weighted(np.ones(len(block))), np.zeros((block.x.shape[1], 2))
    _add_powers(*arrays_of(block.x.to_compressed()), weights, sums)
    return float(weights.sum()), sums


@compiled
def _add_powers(indptr: Integers, indices: Integers, values: Reals, weights: Floats, sums: Floats) -> None:
    ahead, last = np.uint64(64), np.uint64(len(indices) - 1)
    for row in range(len(weights)):
        for cell in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            prefetch(sums.ctypes.data + np.uint32(indices[min(cell + ahead, last)]) * sums.strides[0])
            j, weighted = np.uint32(indices[cell]), weights[row] * values[cell]
            sums[j, 0] += weighted
            sums[j, 1] += weighted * values[cell]
