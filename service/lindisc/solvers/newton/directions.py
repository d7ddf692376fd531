"""Which way to go, given the gradient and a Hessian that may have been measured some steps ago."""

import math
from collections import deque

import numpy as np

from lindisc.matrix.arrays import Floats
from lindisc.solvers.newton.hessian import Inverse

MEMORY = 20
"""Steps that L-BFGS remembers."""


class QuasiNewton:
    """Newton's direction. While the Hessian ages, L-BFGS corrects it from the steps taken since."""

    takes_unit_steps = True

    def __init__(self) -> None:
        self._pairs: deque[tuple[Floats, Floats, Floats, float]] = deque(maxlen=MEMORY)
        self._last: tuple[Floats, Floats, Floats] | None = None
        self._scale = 1.0

    def choose(self, a: Floats, gradient: Floats, inverse: Inverse) -> tuple[Floats, float]:
        """A direction, and an estimate of how far the objective is above its minimum."""
        solved = inverse.times(gradient)
        if self._last is not None:
            step, change, solved_change = a - self._last[0], gradient - self._last[1], solved - self._last[2]
            curvature, expected = float(np.vdot(step, change)), float(np.vdot(change, solved_change))
            if curvature > 0 and expected > 0:
                self._pairs.append((step, change, solved_change, curvature))
                self._scale = curvature / expected
        self._last = a, gradient, solved
        rest, direction, shares = -gradient, -solved, []
        for step, change, solved_change, curvature in reversed(self._pairs):
            shares.append(np.vdot(step, rest) / curvature)
            rest -= shares[-1] * change
            direction -= shares[-1] * solved_change
        direction *= self._scale
        for (step, change, _, curvature), share in zip(self._pairs, reversed(shares), strict=True):
            direction += (share - np.vdot(change, direction) / curvature) * step
        gap = -float(np.vdot(gradient, direction)) / 2
        return (direction, gap) if gap > 0 else (-solved, float(np.vdot(gradient, solved)) / 2)

    @staticmethod
    def wants_hessian(age: int, cost: float, rate: float, remaining: float) -> bool:
        """Whether a Hessian that costs `cost` passes saves more, if the gap shrinks by `rate` a step at present."""
        steps_left = math.log(remaining) / math.log(rate) if 0 < rate < 1 else math.inf if rate else 0
        return cost <= 1 or (age >= cost / 2 and steps_left > cost + 2)


class ConjugateGradient:
    """Polak and Ribière's directions, preconditioned by the Hessian at the last restart."""

    takes_unit_steps = False

    def __init__(self) -> None:
        self._last: tuple[Floats, Floats, float] | None = None

    def choose(self, a: Floats, gradient: Floats, inverse: Inverse) -> tuple[Floats, float]:
        downhill = -inverse.times(gradient)
        direction, norm = downhill, -float(np.vdot(gradient, downhill))
        if self._last is not None:
            last_direction, last_gradient, last_norm = self._last
            conjugate = downhill + max((norm + np.vdot(last_gradient, downhill)) / last_norm, 0) * last_direction
            if np.vdot(conjugate, gradient) < 0:
                direction = conjugate
        self._last = direction, gradient, norm
        return direction, norm / 2

    @staticmethod
    def wants_hessian(age: int, cost: float, rate: float, remaining: float) -> bool:
        return age >= max(5, cost) and rate > 0.01


Directions = type[QuasiNewton] | type[ConjugateGradient]
