"""The singular value decomposition of the weighted, standardised samples Z, by the cheapest route that is accurate.

Eigenvalues of ZᵀZ are known only to about 1e-16 of the largest, too coarsely to tell a redundant feature from a
nearly redundant one. So the samples themselves are asked about the weakest directions, and if those turn out to be
real, Z is decomposed without squaring it.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from lindisc.matrix.arrays import Floats, Mask
from lindisc.matrix.moments import Moments, Targets
from lindisc.matrix.rows import Block, Rows
from lindisc.matrix.scaling import EPSILON, Scaling

WEAK_EIGENVALUE = 1e-12
NULL_SINGULAR_VALUE = 1e-12
"""Both relative to the largest."""


@dataclass(frozen=True)
class Spectrum:
    """Z = U·diag(values)·Vᵀ without its null directions. Vᵀ is kept as `mix @ basis`, which wide data never forms."""

    values: Floats
    mix: Floats | None
    basis: Floats
    targets: Floats
    """(m, rank) tᵀU for the weighted, centred targets t."""
    squared: bool
    """Whether it came from products of Z with itself."""

    def condition(self, l2: float) -> float:
        """Of ZᵀZ + l2·I, within the range of Z."""
        return float((self.values.max() ** 2 + l2) / (self.values.min() ** 2 + l2)) if len(self.values) else 1.0

    def project(self, vectors: Floats) -> Floats:
        """(k, d) to (k, rank): the coordinates along V."""
        projected = vectors @ self.basis.T
        return projected if self.mix is None else projected @ self.mix.T

    def expand(self, coordinates: Floats) -> Floats:
        return (coordinates if self.mix is None else coordinates @ self.mix) @ self.basis

    def ridge(self, l2: float) -> Floats:
        """(m, rank) the coordinates of the weights that minimise ‖Zw − t‖² + l2·‖w‖²."""
        return self.targets / (self.values + l2 / self.values)

    def rescaled(self, scale: Floats) -> "Spectrum":
        """The spectrum of Z·diag(scale)."""
        root = self.expand(np.diag(self.values)) * scale
        # With the largest columns first, the small singular values keep their digits.
        order = np.argsort(-scale, kind="stable")
        directions, values, rotation = np.linalg.svd(root[:, order].T, full_matrices=False)
        kept = values > 0
        basis = directions[np.argsort(order)].T
        return Spectrum(values[kept], None, basis[kept], (self.targets @ rotation.T)[:, kept], squared=False)


def spectrum_of_moments(moments: Moments, scaling: Scaling, rows: Rows | None, targets: Targets) -> Spectrum:
    """For more samples than features. Without `rows`, weak directions are taken to be null."""
    factor = scaling.factor[scaling.varies]
    squares, vectors = np.linalg.eigh(
        moments.scatter[np.ix_(scaling.varies, scaling.varies)] * factor * factor[:, None]
    )
    basis = _widened(vectors.T, scaling.varies)
    strong = squares > WEAK_EIGENVALUE * squares.max(initial=0)
    if rows is not None and not strong.all():
        weak = basis[~strong]
        lengths = np.sqrt(rows.summarise(partial(_squared_lengths, scaling.mean, weak * scaling.factor)))
        if not _is_null(lengths, weak, np.sqrt(squares.max()), scaling, moments.total).all():
            triangle = rows.summarise(partial(_triangle, scaling, targets), _stacked_triangle)
            # Leaving out the first row and column, which belong to the bias, centres the rest.
            return _by_svd(triangle[1:, 1 : 1 + len(factor)], triangle[1:, 1 + len(factor) :], scaling, moments.total)
    values, basis = np.sqrt(squares[strong]), basis[strong]
    return Spectrum(values, None, basis, (moments.cross * scaling.factor) @ basis.T / values, squared=True)


def spectrum_of_samples(z: Floats, t: Floats, scaling: Scaling, total: float) -> Spectrum:
    """For more features than samples. The rows of `z` and `t` are centred and carry the roots of their weights."""
    squares, vectors = np.linalg.eigh(z @ z.T)
    strong = squares > WEAK_EIGENVALUE * squares.max()
    weak = vectors[:, ~strong].T @ z
    lengths = np.linalg.norm(weak, axis=1)
    directions = weak / np.where(lengths > 0, lengths, 1)[:, None]
    if not _is_null(lengths, directions, np.sqrt(squares.max()), scaling, total).all():
        return _by_svd(z[:, scaling.varies], t, scaling, total)
    values, vectors = np.sqrt(squares[strong]), vectors[:, strong]
    return Spectrum(values, (vectors / values).T, z, t.T @ vectors, squared=True)


def _by_svd(z: Floats, t: Floats, scaling: Scaling, total: float) -> Spectrum:
    left, values, right = np.linalg.svd(z, full_matrices=False)
    basis = _widened(right, scaling.varies)
    kept = ~_is_null(values, basis, values[0], scaling, total)
    return Spectrum(values[kept], None, basis[kept], t.T @ left[:, kept], squared=False)


def _is_null(lengths: Floats, directions: Floats, largest: float, scaling: Scaling, total: float) -> Mask:
    """Whether ‖Zv‖ is within the rounding of the arithmetic, or of the stored values, which grows with their offset."""
    rounding = EPSILON * np.sqrt(total) * np.linalg.norm(directions * (scaling.mean * scaling.factor), axis=1)
    null: Mask = lengths <= NULL_SINGULAR_VALUE * largest + 2 * rounding
    return null


def _widened(directions: Floats, varies: Mask) -> Floats:
    wide = np.zeros((len(directions), len(varies)))
    wide[:, varies] = directions
    return wide


def _squared_lengths(mean: Floats, directions: Floats, block: Block) -> Floats:
    return block.total(((block.x.to_array() - mean) @ directions.T) ** 2)


def _triangle(scaling: Scaling, targets: Targets, block: Block) -> Floats:
    columns = np.column_stack(
        [np.ones(len(block)), scaling.standardise(block.x.to_array())[:, scaling.varies], targets(block)]
    )
    return _r_factor(block.rooted(columns))


def _stacked_triangle(upper: Floats, lower: Floats) -> Floats:
    return _r_factor(np.vstack([upper, lower]))


def _r_factor(matrix: Floats) -> Floats:
    return np.asarray(np.linalg.qr(matrix, mode="r"))
