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
    # A shifted copy takes a third of the time, and features that lie around 0 need none.
    if block.weights is None and len(block) >= 16 * _GLANCE:
        glance = block.x.to_array()[:_GLANCE]
        if _around_zero(glance.mean(axis=0), glance.var(axis=0)):
            moments = _moments_about(None, block, targets, diagonal)
            if _around_zero(moments.offset, moments.squares / moments.total):
                return moments
    # Sums about the heaviest sample hardly cancel, and are exactly 0 for a constant feature.
    heaviest = 0 if block.weights is None else block.weights.argmax()
    return _moments_about(block.x.to_array()[heaviest].copy(), block, targets, diagonal)


def _around_zero(mean: Floats, variance: Floats) -> bool:
    """Within four standard deviations, where sums about 0 lose little more than a digit."""
    return bool((mean * mean < 16 * variance).all())


def _moments_about(origin: Floats | None, block: Block, targets: Targets | None, diagonal: bool) -> Moments:
    """None stands for 0, and is for blocks without weights."""
    weights = np.ones(len(block)) if block.weights is None else block.weights
    total = float(weights.sum())
    x = block.x.to_array()
    origin, x = (np.zeros(x.shape[1]), x) if origin is None else (origin, x - origin)

    t = np.empty((len(block), 0)) if targets is None else targets(block)
    target_mean = weights @ t / total
    t = t - target_mean
    if block.weights is not None:
        weights = np.sqrt(weights)
        x *= weights[:, None]
        t *= weights[:, None]
    sums = np.dot(weights, x)
    offset = sums / total
    if diagonal:
        squares = np.einsum("ij,ij->j", x, x)
        scatter = squares - offset * sums
    else:
        scatter = x.T @ x
        squares = scatter.diagonal().copy()
        scatter -= offset[:, None] * sums
    differs = squares != 0
    if not differs.all():
        differs[~differs] = x[:, ~differs].any(axis=0)
    return Moments(total, origin, offset, scatter, differs, target_mean, t.T.dot(x), np.einsum("ij,ij->j", t, t))


def measure_moments(rows: Rows, targets: Targets | None = None, diagonal: bool = False) -> Moments:
    """One pass."""
    return rows.summarise(partial(block_moments, targets=targets, diagonal=diagonal))
