"""Hessians of a loss, in three sizes, and the solution of linear systems with them."""

from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from lindisc.matrix.arrays import Floats
from lindisc.matrix.rows import Block
from lindisc.solvers.convex.losses import Terms

Form = Literal["exact", "per_class", "diagonal"]
"""`per_class` leaves out the coupling of classes; `diagonal` also that of features, but not of each with the bias."""

WIDEST_MATRIX = 2500
_LARGEST_COUPLED = 500
_SINGULAR_PIVOT, _NULL_EIGENVALUE = 1e-11, 1e-13
_PANEL = 64


class Inverse(NamedTuple):
    times: Callable[[Floats], Floats]
    singular: bool = False


def choose_form(outputs: int, width: int) -> Form:
    if width > WIDEST_MATRIX or outputs * width**2 > 2**24:
        return "diagonal"
    return "exact" if outputs == 1 or outputs * (width + 1) <= _LARGEST_COUPLED else "per_class"


def hessian_cells(form: Form, outputs: int, width: int) -> int:
    size = outputs * (width + 1)
    return size * {"exact": size, "per_class": width + 1, "diagonal": 2}[form]


def block_hessian(form: Form, terms: Terms, block: Block) -> Floats:
    if form == "exact" and terms.probabilities is not None:
        return _coupled(terms.probabilities, block)
    bends = np.atleast_2d(terms.bends())
    if form == "diagonal":
        totals = bends.sum(axis=1, keepdims=True)
        return np.array([np.hstack([totals, bends @ x]) for x in (block.x.to_array(), block.x.squared().to_array())])
    if form == "per_class":
        # This form only guides the search, so it can leave out the many samples that are sure of a class.
        bends[bends < 5e-4 * (1 if block.weights is None else block.weights)] = 0
    hessian = np.empty((len(bends), block.x.shape[1] + 1, block.x.shape[1] + 1))
    # At the start, all classes are alike.
    distinct = 1 if len(bends) == 1 or (bends == bends[0]).all() else len(bends)
    for index in range(distinct):
        _fill_gram(hessian[index], block.x.to_array(), bends[index])
    hessian[distinct:] = hessian[0]
    return hessian


def invert(form: Form, hessian: Floats, penalty: Floats, variance: Floats) -> Inverse:
    """Of the Hessian of loss + Σ penalty·a². If that is singular, solutions have the least Σ variance·a²."""
    if form == "diagonal":
        return Inverse(_diagonal_solver(hessian, penalty))
    outputs = hessian.shape[1] // len(penalty)
    added, metric = np.tile(2 * penalty, outputs), np.tile(variance, outputs)
    matrices = hessian.copy() if outputs == 1 else hessian + _against_common_shift(hessian[0], outputs)
    inverses = [_matrix_inverse(matrix, added, metric) for matrix in matrices]

    def times(gradient: Floats) -> Floats:
        parts = zip(inverses, gradient.reshape(len(inverses), -1), strict=True)
        return _centred(np.array([inverse.times(part) for inverse, part in parts]).reshape(gradient.shape))

    return Inverse(times, any(inverse.singular for inverse in inverses))


def _fill_gram(gram: Floats, x: Floats, weights: Floats) -> None:
    """Σ weight·[1, x]·[1, x]ᵀ, at the cost of the rows whose weight is not 0."""
    (rows,) = (weights != 0).nonzero()
    if len(rows) == len(x):
        roots = np.sqrt(weights)
        x = x * roots[:, None]
    else:
        roots = np.sqrt(weights[rows])
        x = x.take(rows, axis=0) if x.flags.c_contiguous else x.T.take(rows, axis=1).T
        x *= roots[:, None]
    gram[0, 0] = roots.dot(roots)
    gram[0, 1:] = gram[1:, 0] = roots.dot(x)
    gram[1:, 1:] = x.T.dot(x)


def _coupled(p: Floats, block: Block) -> Floats:
    """Σ weight·(diag(p) − ppᵀ) ⊗ [1, x]·[1, x]ᵀ."""
    outputs, size = len(p), block.x.shape[1] + 1
    y = np.ones((size, len(block)))
    y[1:] = block.x.to_array().T
    if block.weights is not None:
        y *= np.sqrt(block.weights)
    hessian = np.zeros((outputs * size, outputs * size))
    for low in range(0, len(block), 1024):
        products = (p[:, None, low : low + 1024] * y[:, low : low + 1024]).reshape(outputs * size, -1)
        hessian -= products.dot(products.T)
    # Each row of blocks sums to zero, which gives the diagonal blocks without cancellation.
    blocks, own = hessian.reshape(outputs, size, outputs, size), np.arange(outputs)
    blocks[own, :, own] = 0
    blocks[own, :, own] = -blocks.sum(axis=2)
    return hessian[None]


def _against_common_shift(matrix: Floats, outputs: int) -> Floats:
    """A softmax ignores what is added to every class alike. Curvature in those directions makes it invertible."""
    typical = np.diag(matrix.diagonal().reshape(outputs, -1).mean(axis=0) / outputs)
    return np.tile(typical, (outputs, outputs))


def _centred(direction: Floats) -> Floats:
    return direction if len(direction) == 1 else direction - direction.sum(axis=0) / len(direction)


def _diagonal_solver(hessian: Floats, penalty: Floats) -> Callable[[Floats], Floats]:
    sums, squares = hessian
    mean = sums / np.maximum(sums[:, :1], 1e-300)
    mean[:, 0] = 0
    diagonal = np.maximum(squares - mean * sums, _SINGULAR_PIVOT * squares) + 2 * penalty
    diagonal[diagonal == 0] = np.inf

    def times(gradient: Floats) -> Floats:
        solution = (gradient - mean * gradient[:, :1]) / diagonal
        solution[:, 0] -= (mean * solution).sum(axis=1)
        return _centred(solution)

    return times


def _matrix_inverse(matrix: Floats, added: Floats, metric: Floats) -> Inverse:
    """Overwrites `matrix`. Rank is judged at a unit diagonal, so that no column's scale or outlier hides another."""
    matrix.flat[:: len(matrix) + 1] += added
    diagonal = matrix.diagonal().copy()
    try:
        lower: Floats = np.linalg.cholesky(matrix.T).astype(np.float64, copy=False)
        if (lower.diagonal() ** 2 > _SINGULAR_PIVOT * diagonal).all():
            panels = [(low, low + _PANEL) for low in range(0, len(lower), _PANEL)]
            inverses = [(low, high, _lower_inverse(lower[low:high, low:high])) for low, high in panels]
            return Inverse(partial(_substitute, lower, inverses))
    except np.linalg.LinAlgError:
        pass
    scale = 1 / np.sqrt(np.where(diagonal > 0, diagonal, np.where(metric > 0, metric, 1)))
    values, vectors = np.linalg.eigh(matrix * scale * scale[:, None])
    vectors *= scale[:, None]
    kept = values > _NULL_EIGENVALUE * values[-1]
    half, null = vectors[:, kept] / np.sqrt(values[kept]), vectors[:, ~kept]
    roots = np.sqrt(metric)[:, None]
    half -= null @ np.linalg.lstsq(null * roots, half * roots)[0]
    return Inverse(lambda gradient: half @ (gradient @ half), not kept.all())


def _lower_inverse(lower: Floats) -> Floats:
    # The transpose is upper triangular, so that elimination swaps no rows, whatever their scales.
    return np.linalg.inv(lower.T).T.astype(np.float64, copy=False)


def _substitute(lower: Floats, panels: list[tuple[int, int, Floats]], gradient: Floats) -> Floats:
    """Solve L·Lᵀ·x = gradient. NumPy has no triangular solver, and importing SciPy's takes longer than most fits."""
    x = gradient.copy()
    for low, high, inverse in panels:
        x[low:high] = inverse @ (x[low:high] - lower[low:high, :low] @ x[:low])
    for low, high, inverse in reversed(panels):
        x[low:high] = (x[low:high] - x[high:] @ lower[high:, low:high]) @ inverse
    return x
