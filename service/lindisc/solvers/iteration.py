"""What the iterative members of the least-squares family share: steps, starting weights, history and notices."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from lindisc.errors import InvalidInput, Notice, invalid_option
from lindisc.matrix.arrays import Floats
from lindisc.solvers.problem import Budget, Problem, StopReason

Schedule = Literal["automatic", "constant", "inverse"]
InitialWeights = list[float] | list[list[float]]

HISTORY_LENGTH = 4096


@dataclass(frozen=True)
class Steps:
    schedule: Schedule
    size: float | None
    """η(1). None lets the solver choose; the automatic schedule always does."""
    standardize: bool
    initial_weights: InitialWeights | None = None
    """a, in the caller's units."""

    def start(self, problem: Problem) -> Floats:
        count, length = problem.coding.discriminants, 1 + problem.rows.width
        if self.initial_weights is None:
            return np.zeros((count, length))
        given = self.initial_weights
        rows = given if given and isinstance(given[0], list) else [given]
        if [np.shape(row) for row in rows] != [(length,)] * count:
            each = f"{count} lists, one for each class, of " if count > 1 else ""
            message = f"Expected {each}{length:,} numbers: the bias, then a weight for each feature."
            raise invalid_option("initial_weights", "wrong_shape", message)
        return np.array(rows, dtype=np.float64)

    def diverged(self, advice: str) -> InvalidInput:
        if self.size is not None:
            return invalid_option("step", "diverged", f"The run diverged with step {self.size:g}. {advice}")
        return overflowed()


def overflowed() -> InvalidInput:
    return InvalidInput("overflow", "The run overflowed. Rescale the features, margins, sample or initial weights.")


def usable_step(curvature: float) -> float:
    if not 1e-300 < curvature < 1e300:
        raise overflowed()
    return 1 / curvature


class History:
    """Counts iterations and keeps the objective of each; in a long run, of every second, fourth, ... one."""

    def __init__(self, budget: Budget) -> None:
        self.iterations = 0
        self._budget = budget
        self._kept: list[float] = []
        self._stride = 1
        self._last = 0.0

    def record(self, objective: float) -> None:
        if self.iterations % self._stride == 0:
            self._kept.append(objective)
            self._budget.progress(self.iterations + 1, objective)
            if len(self._kept) > HISTORY_LENGTH:
                self._kept, self._stride = self._kept[::2], 2 * self._stride
        self.iterations += 1
        self._last = objective

    @property
    def values(self) -> list[float]:
        return self._kept + ([self._last] if (self.iterations - 1) % self._stride else [])

    @property
    def halfway(self) -> float:
        """The objective after half of the iterations so far, of which there must be two or more."""
        return self._kept[len(self._kept) // 2 - 1]

    def limit_reached(self, max_iterations: int) -> StopReason | None:
        if self.iterations >= max_iterations:
            return "max_iterations"
        return "time_limit" if self._budget.expired else None


def affordable_iterations(work_of_one: float, work: float, fewest: int, most: int) -> int:
    """A default limit that counts work and not time, so that results repeat."""
    return int(np.clip(work / work_of_one, fewest, most))


def stopped_early(solver: str, reason: StopReason, iterations: int, advice: str) -> Notice:
    change = {"max_iterations": "Raise max_iterations", "time_limit": "Raise time_limit"}.get(reason, "Lower tolerance")
    return Notice("not_converged", f"{solver} had not converged after {iterations:,} iteration(s). {change}, {advice}.")
