"""The singular value decomposition of samples Z, by the cheapest route that is accurate. It also reduces wide data.

Eigenvalues of ZᵀZ or ZZᵀ are known only to about 1e-16 of the largest, too coarsely to tell a redundant feature from a
nearly redundant one. So the samples themselves are asked about the weakest directions, and if those turn out to be
real, Z is decomposed without squaring it.
"""

from dataclasses import dataclass

import numpy as np

from lindisc.matrix.arrays import Floats, Mask

WEAK_EIGENVALUE = 1e-12
"""Relative to the largest."""


@dataclass(frozen=True)
class Spectrum:
    """Z = U·diag(values)·Vᵀ without its null directions. Vᵀ is kept as `mix @ basis`, which wide data never forms."""

    values: Floats
    mix: Floats | None
    basis: Floats
    left: Floats
    """(m, rank) TᵀU for the targets T that were given, or else U."""
    squared: bool
    """Whether it came from products of Z with itself."""

    @staticmethod
    def of_wide(
        z: Floats, noise: Floats | None, targets: Floats | None = None, weak: float = WEAK_EIGENVALUE
    ) -> "Spectrum":
        """From ZZᵀ, unless an eigenvalue below the share `weak` of the largest is real.

        `noise` is as in `is_null`. With None, every such eigenvalue counts as null.
        """
        squares, vectors = np.linalg.eigh(z @ z.T)
        strong = squares > weak * squares.max()
        if noise is not None:
            images = vectors[:, ~strong].T @ z
            lengths = np.linalg.norm(images, axis=1)
            if not is_null(lengths, images / np.where(lengths > 0, lengths, 1)[:, None], noise).all():
                return Spectrum.of(z, noise, targets)
        values, vectors = np.sqrt(squares[strong]), vectors[:, strong]
        return Spectrum(values, (vectors / values).T, z, vectors if targets is None else targets.T @ vectors, True)

    @staticmethod
    def of(z: Floats, noise: Floats, targets: Floats | None = None) -> "Spectrum":
        """Without squaring. A column of zeros is exactly 0 in V."""
        sizes = np.abs(z).max(axis=0, initial=0)
        # With the largest columns first, the small singular values keep their digits.
        order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        right, values, left = np.linalg.svd(z[:, order].T, full_matrices=False)
        basis = np.zeros((len(values), len(sizes)))
        basis[:, order] = right.T
        kept = ~is_null(values, basis, noise)
        return Spectrum(values[kept], None, basis[kept], (left if targets is None else left @ targets)[kept].T, False)

    def project(self, vectors: Floats) -> Floats:
        """(k, d) to (k, rank): the coordinates along V."""
        projected = vectors @ self.basis.T
        return projected if self.mix is None else projected @ self.mix.T

    def expand(self, coordinates: Floats) -> Floats:
        """(k, rank) to (k, d)."""
        return (coordinates if self.mix is None else coordinates @ self.mix) @ self.basis


def principal_axes(z: Floats, cutoff: float) -> tuple[Floats, Floats]:
    """V, of shape (d, rank), and the singular values, down to `cutoff` times the largest."""
    wide = len(z) < z.shape[1]
    spectrum = Spectrum.of_wide(z if wide else z.T, None, weak=cutoff**2)
    return spectrum.expand(np.eye(len(spectrum.values))).T if wide else spectrum.left, spectrum.values


def is_null(lengths: Floats, directions: Floats, noise: Floats) -> Mask:
    """Whether each ‖Zv‖ in `lengths` is mere rounding, for the (k, d) v and the (d,) length of each column's errors."""
    null: Mask = lengths <= np.linalg.norm(directions * noise, axis=1)
    return null


def triangle(*parts: Floats) -> Floats:
    """R with RᵀR = Σ partᵀ·part, found without squaring. It merges summaries; leading axes are kept."""
    return np.asarray(np.linalg.qr(np.concatenate(parts, axis=-2), mode="r"))
