"""Weighted means and centred sums of products, which merge without loss however large the features' offsets."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lindisc.matrix.arrays import Floats, Mask
from lindisc.matrix.coding import Coding
from lindisc.matrix.rows import Block, Rows

Targets = Callable[[Block], Floats]
"""Gives (n, m) numbers for a block, whose products with the features are wanted."""
_GLANCE = 64
"""Rows that suggest where a block lies."""


@dataclass(frozen=True, slots=True)
class Moments:
    """Of features x and targets t. Sums carry the sample weights and are taken about the means."""

    total: float
    origin: Floats
    """(d,) a point near the samples. The mean is kept as origin + offset, which holds more digits than their sum."""
    offset: Floats
    scatter: Floats
    """(d, d) Σ xxᵀ, or only its diagonal."""
    differs: Mask
    """(d,) whether the feature takes two values, even if their squares vanish."""
    target_mean: Floats
    cross: Floats
    """(m, d) Σ txᵀ."""
    target_squares: Floats
    """(m,) Σ t²."""

    @property
    def mean(self) -> Floats:
        return self.origin + self.offset

    @property
    def squares(self) -> Floats:
        return self.scatter if self.scatter.ndim == 1 else self.scatter.diagonal()

    def centred(self, x: Floats) -> Floats:
        """x − mean, to the last digit."""
        centred = x - self.origin
        centred -= self.offset
        return centred

    def __add__(self, other: "Moments") -> "Moments":
        total = self.total + other.total
        share = other.total / total
        weight = self.total * share
        gap = (other.origin - self.origin) + (other.offset - self.offset)
        target_gap = other.target_mean - self.target_mean
        weighted_gap = weight * gap
        scatter = (gap if self.scatter.ndim == 1 else gap[:, None]) * weighted_gap
        scatter += self.scatter
        scatter += other.scatter
        return Moments(
            total,
            self.origin,
            self.offset + share * gap,
            scatter,
            self.differs | other.differs | (gap != 0),
            self.target_mean + share * target_gap,
            self.cross + other.cross + target_gap[:, None] * weighted_gap,
            self.target_squares + other.target_squares + weight * target_gap**2,
        )

    def times(self, factor: float) -> "Moments":
        """With every sample weight multiplied by `factor`."""
        return replace(
            self,
            total=self.total * factor,
            scatter=self.scatter * factor,
            cross=self.cross * factor,
            target_squares=self.target_squares * factor,
        )


def signed_margins(coding: Coding, block: Block) -> Floats:
    """(n, discriminants) the targets ±b, for which ‖Ya − b‖² is an ordinary sum of squared residuals."""
    signs = coding.signs(block.classes)
    return signs if block.margins is None else signs * block.margins[:, None]


def block_moments(block: Block, targets: Targets | None = None, diagonal: bool = False) -> Moments:
    x, (count, width) = block.x, block.x.shape
    # A shifted copy takes a third of the time, and features that lie around 0 need none.
    if block.weights is None and count >= 16 * _GLANCE and x.stored == count * width:
        glance = x.take(slice(_GLANCE)).to_array()
        if _around_zero(glance.mean(axis=0), glance.var(axis=0)):
            moments = _moments_about(np.zeros(width), block, targets, diagonal)
            if _around_zero(moments.offset, moments.squares / moments.total):
                return moments
    # Sums about the heaviest sample hardly cancel, and are exactly 0 for a constant feature. A column that leaves out
    # cells has zeros among its values, so 0 serves as well.
    heaviest = 0 if block.weights is None else int(block.weights.argmax())
    origin = x.take(slice(heaviest, heaviest + 1)).to_array()[0] * x.full_columns()
    return _moments_about(origin, block, targets, diagonal)


def _around_zero(mean: Floats, variance: Floats) -> bool:
    """Within four standard deviations, where sums about 0 lose little more than a digit."""
    return bool((mean * mean < 16 * variance).all())


def _moments_about(origin: Floats, block: Block, targets: Targets | None, diagonal: bool) -> Moments:
    weights = np.ones(len(block)) if block.weights is None else block.weights
    total, x = float(weights.sum()), block.x.shifted(origin)
    sums = x.transposed_times(weights[:, None])[:, 0]
    offset = sums / total
    if diagonal:
        squares = x.squared().transposed_times(weights[:, None])[:, 0]
        scatter = squares - offset * sums
    else:
        scatter = x.gram(block.weights)
        squares = scatter.diagonal().copy()
        scatter -= offset[:, None] * sums
    differs = squares != 0
    if not differs.all():
        faint = x.columns(~differs).to_compressed()
        differs[np.flatnonzero(~differs)[faint.indices[faint.values != 0]]] = True
    if targets is None:
        return Moments(total, origin, offset, scatter, differs, np.empty(0), np.empty((0, len(origin))), np.empty(0))
    t = targets(block)
    target_mean = weights @ t / total
    t = t - target_mean
    weighted = block.weighted(t.T).T
    cross, target_squares = x.transposed_times(weighted).T, np.einsum("ij,ij->j", weighted, t)
    return Moments(total, origin, offset, scatter, differs, target_mean, cross, target_squares)


def measure_moments(rows: Rows, targets: Targets | None = None, diagonal: bool = False) -> Moments:
    """One pass."""
    return rows.summarise(partial(block_moments, targets=targets, diagonal=diagonal))
