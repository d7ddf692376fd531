"""Convex losses and their derivatives in the scores, which are (outputs, n) throughout."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol, Self

import numpy as np

from lindisc.matrix.arrays import Floats
from lindisc.matrix.coding import Coding
from lindisc.matrix.rows import Block
from lindisc.solvers.conjugates import Conjugate, Entropy, Quadratic
from lindisc.solvers.penalty import LOG_LOSS_RIDGE, SQUARED_ERROR_RIDGE

Line = Callable[[float], tuple[float, float]]
"""A block's first and second derivative at a step along a direction."""


class Terms(NamedTuple):
    """Of one block, with the sample weights applied."""

    value: float
    derivative: Floats
    """(outputs, n) of the loss in each score."""
    least_margin: float
    """Above 0 if every sample is on its own side."""
    curvature: Callable[[], Floats]
    """(outputs, n) second derivatives, worked out only if they are wanted."""
    probabilities: Floats | None = None
    """For a loss that couples its outputs: the derivative in two different scores is −weight·pₖ·pₗ."""


class Loss(Protocol):
    reaches_zero: ClassVar[bool]
    """Whether it is exactly 0 from a margin of 1 on. If not, it is smooth."""
    ridge_factor: ClassVar[float]
    """What multiplies the prior's ridge·w² beside this loss."""

    @property
    def outputs(self) -> int: ...

    def signs(self, block: Block) -> Floats:
        """+1 where a higher score lowers the loss, else −1. (n,) for one output."""

    def value(self, scores: Floats, block: Block) -> float: ...

    def dual_value(self, derivative: Floats, block: Block) -> float:
        """−Σ ℓ*(derivative), where ℓ* is the convex conjugate."""

    def terms(self, scores: Floats, block: Block) -> Terms: ...

    def line(self, scores: Floats, change: Floats, block: Block) -> Line: ...


@dataclass(frozen=True)
class OneSided:
    """A loss of the class `own` against the rest."""

    own: int
    reaches_zero: ClassVar[bool]
    ridge_factor: ClassVar[float]
    conjugate: ClassVar[Conjugate]

    @classmethod
    def for_each(cls, coding: Coding) -> list[Self]:
        """One for each discriminant."""
        return list(map(cls, [coding.positive] if coding.class_count == 2 else range(coding.class_count)))

    @property
    def outputs(self) -> int:
        return 1

    def signs(self, block: Block) -> Floats:
        signs: Floats = (block.classes == self.own).astype(np.float64)
        signs *= 2
        signs -= 1
        return signs

    def value(self, scores: Floats, block: Block) -> float:
        return float(self.terms(scores, block).value)

    def dual_value(self, derivative: Floats, block: Block) -> float:
        return self.conjugate.value(-self.signs(block) * derivative, block)

    def terms(self, scores: Floats, block: Block) -> Terms:
        raise NotImplementedError

    def line(self, scores: Floats, change: Floats, block: Block) -> Line:
        raise NotImplementedError


class Hinge(OneSided):
    """max(b − aᵀy, 0). It has no curvature, so only solvers that work in the dual take it."""

    reaches_zero: ClassVar[bool] = True
    ridge_factor: ClassVar[float] = SQUARED_ERROR_RIDGE / 2
    conjugate: ClassVar[Conjugate] = Quadratic(softness=0.0, upper=1.0)

    def value(self, scores: Floats, block: Block) -> float:
        return float(block.total(np.maximum(_shortfall(scores[0] * self.signs(block), block), 0)))


class SquaredError(OneSided):
    """(aᵀy − b)²."""

    reaches_zero: ClassVar[bool] = False
    ridge_factor: ClassVar[float] = SQUARED_ERROR_RIDGE
    conjugate: ClassVar[Conjugate] = Quadratic(softness=1 / 2, lower=-np.inf)

    def terms(self, scores: Floats, block: Block) -> Terms:
        signs = self.signs(block)
        residual = signs * _shortfall(scores[0] * signs, block)
        weighted = block.weighted(residual)
        curvature = block.weighted(np.full((1, len(block)), 2.0))
        # Separating the classes ends nothing here, so no margin is reported.
        return Terms(weighted.dot(residual), -2 * weighted[None], -np.inf, lambda: curvature)

    def line(self, scores: Floats, change: Floats, block: Block) -> Line:
        slope, bend = np.vdot(self.terms(scores, block).derivative, change), 2 * block.weighted(change[0]) @ change[0]
        return lambda step: (slope + step * bend, bend)


class SquaredHinge(OneSided):
    """((aᵀy − b) − |aᵀy − b|)², which is 4·max(b − aᵀy, 0)²."""

    reaches_zero: ClassVar[bool] = True
    ridge_factor: ClassVar[float] = 4 * SQUARED_ERROR_RIDGE
    conjugate: ClassVar[Conjugate] = Quadratic(softness=1 / 8)

    def terms(self, scores: Floats, block: Block) -> Terms:
        signs = self.signs(block)
        reached = scores[0] * signs
        least = (reached if block.margins is None else reached / block.margins).min()
        shortfall = _shortfall(reached, block)
        # A step can put a row exactly on its margin. Rounding must not decide whether it then has curvature.
        curved = shortfall > -1e-12 * (1 if block.margins is None else block.margins)
        np.maximum(shortfall, 0, out=shortfall)
        weighted = block.weighted(shortfall)
        signs *= -8
        signs *= weighted
        return Terms(
            4 * weighted.dot(shortfall), signs[None], least, lambda: block.weighted(8 * curved[None].astype(np.float64))
        )

    def line(self, scores: Floats, change: Floats, block: Block) -> Line:
        signs = self.signs(block)
        shortfall, gain = _shortfall(scores[0] * signs, block), change[0] * signs
        weighted_gain = block.weighted(gain)

        def at(step: float) -> tuple[float, float]:
            left = shortfall - step * gain
            active = weighted_gain * (left > 0)
            return -8 * active.dot(left), 8 * active.dot(gain)

        return at


class LogLoss(OneSided):
    """log(1 + exp(−aᵀy))."""

    reaches_zero: ClassVar[bool] = False
    ridge_factor: ClassVar[float] = LOG_LOSS_RIDGE
    conjugate: ClassVar[Conjugate] = Entropy()

    def terms(self, scores: Floats, block: Block) -> Terms:
        signs = self.signs(block)
        margins = scores[0] * signs
        wrong, odds = _chance_of_error(margins)
        value = block.weighted(np.log1p(odds) - np.minimum(margins, 0)).sum()
        signs *= block.weighted(wrong)
        return Terms(value, -signs[None], margins.min(), lambda: block.weighted(odds / (1 + odds) ** 2)[None])

    def line(self, scores: Floats, change: Floats, block: Block) -> Line:
        signs = self.signs(block)
        margins, gain = scores[0] * signs, change[0] * signs
        weighted_gain = block.weighted(gain)

        def at(step: float) -> tuple[float, float]:
            wrong, _ = _chance_of_error(margins + step * gain)
            derivative = weighted_gain * wrong
            return -derivative.sum(), (derivative * gain).dot(1 - wrong)

        return at


@dataclass(frozen=True)
class Softmax:
    """−log p(own class), with a score for each class."""

    outputs: int
    reaches_zero: ClassVar[bool] = False
    ridge_factor: ClassVar[float] = LOG_LOSS_RIDGE

    def signs(self, block: Block) -> Floats:
        return Coding(self.outputs).signs(block.classes).T

    def value(self, scores: Floats, block: Block) -> float:
        return float(self.terms(scores, block).value)

    def dual_value(self, derivative: Floats, block: Block) -> float:
        return Entropy().value(np.maximum(derivative, 0), block)

    def terms(self, scores: Floats, block: Block) -> Terms:
        own = block.classes, np.arange(len(block))
        gaps = scores - scores[own]
        gaps[own] = -np.inf
        rival = gaps.max(axis=0)
        top = np.maximum(rival, 0)
        gaps -= top
        p = _exp(gaps)
        p[own] = 0
        # The rivals' share is summed by itself: 1 − p would lose its digits where p is near 1.
        rivals, own_odds = p.sum(axis=0), _exp(-top)
        value = block.weighted(np.log1p(rivals + (own_odds - 1)) + top).sum()
        total = rivals + own_odds
        p *= 1 / total
        derivative = p.copy()
        p[own], derivative[own] = own_odds / total, -rivals / total
        return Terms(value, block.weighted(derivative), -rival.max(), lambda: block.weighted(p * (1 - p)), p)

    def line(self, scores: Floats, change: Floats, block: Block) -> Line:
        change = change - change[block.classes, np.arange(len(block))]

        def at(step: float) -> tuple[float, float]:
            gaps = scores + step * change
            gaps -= gaps.max(axis=0)
            odds = _exp(gaps)
            total = odds.sum(axis=0)
            odds *= change
            mean = odds.sum(axis=0) / total
            variance = np.einsum("kn,kn->n", odds, change) / total - mean * mean
            return block.weighted(mean).sum(), block.weighted(variance).sum()

        return at


def _shortfall(reached: Floats, block: Block) -> Floats:
    return (1.0 if block.margins is None else block.margins) - reached


def _exp(exponents: Floats) -> Floats:
    """In place. The floor keeps subnormal numbers, which are very slow, out of later products."""
    np.maximum(exponents, -200, out=exponents)
    np.exp(exponents, out=exponents)
    return exponents


def _chance_of_error(margins: Floats) -> tuple[Floats, Floats]:
    """1 / (1 + exp(margin)), and the odds of the less likely class."""
    odds = _exp(-np.abs(margins))
    return np.maximum(odds, margins < 0) / (1 + odds), odds
