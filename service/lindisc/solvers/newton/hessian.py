"""Hessians of a loss, in three sizes, and the solution of linear systems with them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

import numpy as np

from lindisc.matrix.arrays import Floats
from lindisc.matrix.matrix import Matrix
from lindisc.matrix.rows import Block
from lindisc.matrix.spectrum import is_null, triangle

Form = Literal["exact", "per_class", "diagonal"]
"""`per_class` leaves out the coupling of classes; `diagonal` also that of features, but not of each with the bias."""
Precision = Literal["single", "double", "factored"]
"""Each resolves twice the digits of the last, in twice the time or more. `factored` holds R of RᵀR."""

WIDEST_MATRIX = 2500
NULL_SINGULAR_VALUE = 1e-13
_LARGEST_COUPLED = 500
_SINGLE_PIVOT, _SINGULAR_PIVOT, _NULL_EIGENVALUE = 1e-3, 1e-11, 1e-13
_LARGEST_INVERTED = 256
"""Up to this size an explicit inverse costs less than loading SciPy."""
_DENSE_ROWS, _WIDEST_PRODUCTS = 1024, 64


def choose_form(outputs: int, width: int) -> Form:
    if width > WIDEST_MATRIX or outputs * width**2 > 2**24:
        return "diagonal"
    return "exact" if outputs == 1 or outputs * (width + 1) <= _LARGEST_COUPLED else "per_class"


def hessian_cells(form: Form, outputs: int, width: int) -> int:
    size = outputs * (width + 1)
    return size * {"exact": size, "per_class": width + 1, "diagonal": 2}[form]


@dataclass(frozen=True)
class Inverse:
    times: Callable[[Floats], Floats]
    """H⁻¹·g, for a gradient of shape (outputs, 1 + d)."""
    null: Floats | None = None
    """If H is singular, a mix of the directions that were left out, each of length 1 at a unit diagonal."""
    root: Floats = field(default_factory=lambda: np.empty(0))
    """From a factored Hessian, (matrices, size, size): B with H⁻¹ = B·Bᵀ."""


@dataclass(frozen=True)
class Hessian:
    """Σ curvature·y·yᵀ over the rows y = [1, x]."""

    form: Form
    values: Floats
    """(matrices, size, size). For `diagonal`, (2, outputs, 1 + d): the bias's row and the diagonal."""
    precision: Precision

    @staticmethod
    def of(block: Block, curvature: Floats, p: Floats | None, form: Form, precision: Precision) -> "Hessian":
        """From a loss's (outputs, n) curvature, and its probabilities `p` if it couples the outputs."""
        x, factored = block.x, precision == "factored"
        if form == "diagonal":
            totals = curvature.sum(axis=1, keepdims=True)
            sums = [np.hstack([totals, part.transposed_times(curvature.T).T]) for part in (x, x.squared())]
            return Hessian(form, np.array(sums), "double")
        if form == "exact" and p is not None:
            return Hessian(form, (_coupled_factor if factored else _coupled)(p, block)[None], precision)
        if form == "per_class" and not factored:
            # This form only guides the search, so it can leave out the many samples that are sure of a class.
            curvature = curvature * (curvature >= 5e-4 * (1 if block.weights is None else block.weights))
            if x.shape[1] <= min(2 * len(curvature), _WIDEST_PRODUCTS):
                return Hessian(form, _grams_at_once(x, curvature), precision)
        # At the start, all classes are alike.
        alike = len(curvature) > 1 and (curvature == curvature[0]).all()
        matrix_of = _factor if factored else partial(_gram, single=precision == "single")
        matrices = [matrix_of(x, row) for row in (curvature[:1] if alike else curvature)]
        return Hessian(form, np.array(matrices * len(curvature) if alike else matrices), precision)

    @property
    def too_coarse(self) -> bool:
        """Whether single precision cannot resolve it."""
        return self.precision == "single" and _cholesky(self.values, _SINGLE_PIVOT) is None

    def __add__(self, other: "Hessian") -> "Hessian":
        return replace(self, values=(triangle if self.precision == "factored" else np.add)(self.values, other.values))

    def times(self, factor: float) -> "Hessian":
        return replace(self, values=self.values * (np.sqrt(factor) if self.precision == "factored" else factor))

    def inverse(self, penalty: Floats, variance: Floats, offset: Floats) -> Inverse:
        """Of the Hessian of loss + Σ penalty·a². If that is singular, solutions have the least Σ variance·a².

        All three are (1 + d,). `offset` is the rounding error of each feature's values.
        """
        if self.form == "diagonal":
            return Inverse(_diagonal_solver(self.values, penalty))
        count, size, _ = self.values.shape
        outputs = size // len(penalty)
        added, metric, offset = (np.tile(vector, outputs) for vector in (2 * penalty, variance, offset))
        squares = (
            (self.values**2).sum(axis=1) if self.precision == "factored" else self.values.diagonal(axis1=1, axis2=2)
        )
        # A softmax ignores what is added to every class alike. Curvature in those directions makes it invertible.
        common = np.diag(squares[0].reshape(outputs, -1).mean(axis=0) / outputs) if outputs > 1 else None
        if self.precision == "factored":
            rows = np.diag(np.sqrt(added))
            rows = rows if common is None else np.vstack([rows, np.tile(np.sqrt(common), outputs)])
            noises = offset * np.sqrt(squares[:, :: len(penalty)]).repeat(len(penalty), axis=1)
            parts = [_by_svd(np.vstack([r, rows]), metric, noise) for r, noise in zip(self.values, noises, strict=True)]
        else:
            matrices = self.values.copy() if common is None else self.values + np.tile(common, (outputs, outputs))
            matrices.reshape(count, -1)[:, :: size + 1] += added
            if (upper := _cholesky(matrices, _SINGULAR_PIVOT)) is not None:
                return Inverse(partial(_solution, _by_cholesky(upper), count))
            parts = [_by_eigenvalues(matrix, metric) for matrix in matrices]
        root, null = map(np.array, zip(*parts, strict=True))
        solution = partial(_solution, partial(_times_square, root), count)
        return Inverse(solution, null.reshape(-1, len(penalty)) if null.any() else None, root)


def augmented(x: Matrix) -> Floats:
    """(n, 1 + d): the rows [1, x]."""
    return np.column_stack([np.ones(x.shape[0]), x.to_array()])


def _gram(x: Matrix, weights: Floats, single: bool) -> Floats:
    """Σ weight·y·yᵀ, at the cost of the rows whose weight is not 0."""
    (rows,) = (weights != 0).nonzero()
    if len(rows) < len(weights):
        x, weights = x.take(rows), weights[rows]
    gram = np.empty((x.shape[1] + 1,) * 2)
    gram[0, 0] = weights.sum()
    gram[0, 1:] = gram[1:, 0] = x.transposed_times(weights[:, None])[:, 0]
    if single:
        rooted = np.multiply(x.to_array(), np.sqrt(weights)[:, None], dtype=np.float32)
        gram[1:, 1:] = rooted.T.dot(rooted)
    else:
        gram[1:, 1:] = weights[0] * x.gram() if len(rows) and weights.min() == weights.max() else x.gram(weights)
    return gram


def _grams_at_once(x: Matrix, weights: Floats) -> Floats:
    """`_gram` for each of the (k, n) weights. With many classes and few features, they best share the products y·yᵀ."""
    size = x.shape[1] + 1
    firsts, seconds = np.triu_indices(size)
    sums, grams = np.zeros((len(weights), len(firsts))), np.empty((len(weights), size, size))
    for rows in _runs(x.shape[0], _DENSE_ROWS // 2):
        y = augmented(x.take(rows)).T.copy()
        sums += weights[:, rows] @ np.concatenate([y[first] * y[first:] for first in range(size)]).T
    grams[:, firsts, seconds] = grams[:, seconds, firsts] = sums
    return grams


def _factor(x: Matrix, weights: Floats) -> Floats:
    factor = np.zeros((x.shape[1] + 1,) * 2)
    for rows in _runs(len(weights), max(_DENSE_ROWS, 4 * len(factor))):
        factor = triangle(factor, augmented(x.take(rows)) * np.sqrt(weights[rows])[:, None])
    return factor


def _coupled(p: Floats, block: Block) -> Floats:
    """Σ weight·(diag(p) − ppᵀ) ⊗ y·yᵀ."""
    outputs, size = len(p), block.x.shape[1] + 1
    hessian = np.zeros((outputs * size, outputs * size))
    for rows in _runs(len(block), _DENSE_ROWS):
        part = block.take(rows)
        products = (p[:, None, rows] * part.rooted(augmented(part.x)).T.copy()).reshape(outputs * size, -1)
        hessian -= products.dot(products.T)
    # Each row of blocks sums to zero, which gives the diagonal blocks without cancellation.
    blocks, own = hessian.reshape(outputs, size, outputs, size), np.arange(outputs)
    blocks[own, :, own] = 0
    blocks[own, :, own] = -blocks.sum(axis=2)
    return hessian


def _coupled_factor(p: Floats, block: Block) -> Floats:
    """The same, as a sum over pairs of classes: diag(p) − ppᵀ = Σ pₖ·pₗ·(eₖ − eₗ)(eₖ − eₗ)ᵀ."""
    unit, weights = np.eye(len(p)), 1 if block.weights is None else block.weights
    factor = np.zeros((len(p) * (block.x.shape[1] + 1),) * 2)
    for k in range(1, len(p)):
        pairs = (np.kron(unit[k] - unit[other], _factor(block.x, weights * p[k] * p[other])) for other in range(k))
        factor = triangle(factor, *pairs)
    return factor


def _runs(count: int, length: int) -> Iterator[slice]:
    return (slice(low, low + length) for low in range(0, count, length))


def _solution(solve: Callable[[Floats], Floats], matrices: int, gradient: Floats) -> Floats:
    return _centred(solve(gradient.reshape(matrices, -1)).reshape(gradient.shape))


def _centred(direction: Floats) -> Floats:
    return direction if len(direction) == 1 else direction - direction.sum(axis=0) / len(direction)


def _times_square(root: Floats, right: Floats) -> Floats:
    return np.asarray(np.matvec(root, np.vecmat(right, root)))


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


def _cholesky(matrices: Floats, least_pivot: float) -> Floats | None:
    """The upper triangles, unless a pivot is below that share of its diagonal."""
    try:
        upper = np.asarray(np.linalg.cholesky(matrices.mT).mT, np.float64)
    except np.linalg.LinAlgError:
        return None
    pivots = upper.diagonal(axis1=1, axis2=2) ** 2
    return upper if (pivots > least_pivot * matrices.diagonal(axis1=1, axis2=2)).all() else None


def _by_cholesky(upper: Floats) -> Callable[[Floats], Floats]:
    if upper.shape[1] <= _LARGEST_INVERTED:
        # Elimination swaps no rows of an upper triangle, whatever their scales.
        return partial(_times_square, np.asarray(np.linalg.inv(upper), np.float64))
    from scipy.linalg import cho_solve

    def solve(right: Floats) -> Floats:
        return np.array([cho_solve((u, False), part, check_finite=False) for u, part in zip(upper, right, strict=True)])

    return solve


def _by_eigenvalues(matrix: Floats, metric: Floats) -> tuple[Floats, Floats]:
    scale = _unit_scale(matrix.diagonal(), metric)
    values, vectors = np.linalg.eigh(matrix * scale * scale[:, None])
    lengths = np.sqrt(values * (values > _NULL_EIGENVALUE * values[-1]))
    return _root(vectors * scale[:, None], lengths, metric)


def _by_svd(factor: Floats, metric: Floats, noise: Floats) -> tuple[Floats, Floats]:
    scale = _unit_scale((factor**2).sum(axis=0), metric)
    _, lengths, vectors = np.linalg.svd(factor * scale, full_matrices=False)
    real = ~is_null(lengths, vectors, NULL_SINGULAR_VALUE * lengths[0] + noise * scale)
    return _root(vectors.T * scale[:, None], lengths * real, metric)


def _unit_scale(diagonal: Floats, metric: Floats) -> Floats:
    """Rank is judged at a unit diagonal, so that no column's scale or outlier hides another."""
    return 1 / np.sqrt(np.where(diagonal > 0, diagonal, np.where(metric > 0, metric, 1)))


def _root(vectors: Floats, lengths: Floats, metric: Floats) -> tuple[Floats, Floats]:
    """`Inverse.root` and `Inverse.null` of one matrix, from its directions and the root of the curvature in each."""
    root, null = vectors / np.where(lengths > 0, lengths, np.inf), vectors[:, lengths == 0]
    weights = np.sqrt(metric)[:, None]
    root -= null @ np.linalg.lstsq(null * weights, root * weights)[0]
    return root, null @ (1.5 + np.sin(np.arange(null.shape[1]) ** 2))
