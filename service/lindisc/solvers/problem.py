"""What a solver is given and what it gives back."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from lindisc.errors import Notice, TooLarge
from lindisc.matrix.arrays import Floats, Mask
from lindisc.matrix.coding import Coding
from lindisc.matrix.rows import Block, Rows, join

StopReason = Literal[
    "direct", "gradient", "step", "objective", "separated", "optimal", "stalled", "max_iterations", "time_limit"
]


UNRESOLVED = Notice(
    "not_converged",
    "Double precision cannot confirm the minimum. Remove extreme values or nearly equal features.",
)


@dataclass(frozen=True)
class Stopping:
    max_iterations: int
    tolerance: float
    """The share by which the objective may be above its minimum."""


@dataclass(frozen=True)
class Budget:
    """The time and memory that a run may use, and who hears of its progress."""

    deadline: float = math.inf
    """On the clock of `time.monotonic`."""
    memory: float = math.inf
    """Bytes that the solver may allocate."""
    threads: int = 1
    scratch: Path | None = None
    """The folder for temporary files."""
    progress: Callable[[int, float], None] = lambda iteration, objective: None
    memory_name: str = "the memory limit"
    """What a refusal calls the limit."""

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    @property
    def expired(self) -> bool:
        return self.seconds_left <= 0

    def require(self, size: float, work: str, way_out: str) -> None:
        """Refuse `work` before it allocates `size` bytes that are not there."""
        if size > self.memory:
            raise TooLarge(
                "memory_limit",
                f"{work} needs about {size / 1e6:,.0f} MB, and {self.memory_name} leaves "
                f"{self.memory / 1e6:,.0f} MB. {way_out}",
            )


@dataclass(frozen=True)
class Prior:
    """What the encoders say of their features. Both arrays are (d,)."""

    own_units: Mask
    """`standardize` does not rescale the feature."""
    ridge: Floats
    """The precision of a Gaussian prior on the weight in own units: ½·ridge·w² beside Σ log loss, even at l2 = 0."""


@dataclass(frozen=True)
class Problem:
    rows: Rows
    """Their weights include the class factors."""
    coding: Coding
    class_totals: Floats
    """The sum of the rows' weights in each class. Only in an update can one be 0."""
    class_factors: Floats | None = None
    """What `class_weight` multiplied each class's sample weights by; None when it is off."""
    budget: Budget = field(default_factory=Budget)
    prior: Prior | None = None
    independent: bool = True
    """For tuning: False if rows belong together, so that leaving out a single one would flatter."""
    set_aside: Callable[[], Mask] | None = None
    """Gives rows whose held-out scores are wanted. A solver may offer them, if it can learn those rows last."""

    @staticmethod
    def of(samples: Block, coding: Coding, budget: Budget | None = None) -> "Problem":
        totals = np.bincount(samples.classes, samples.weights, coding.class_count).astype(np.float64)
        return Problem(Rows.of(samples), coding, totals, budget=budget or Budget())

    def gather(self) -> Block:
        """All rows at once. A criterion that calls this declares it in `Criterion.copies_held`."""
        return join(list(self.rows.blocks()))


@dataclass(frozen=True)
class Solution:
    coefficients: Floats
    """(discriminants, 1 + d): a = [bias, w] for each, in the caller's units."""
    solver: str
    """What really ran."""
    objective: float
    """Summed over the discriminants, with the penalty."""
    converged: bool = True
    stop_reason: StopReason = "direct"
    iterations: int = 1
    history: list[float] = field(default_factory=list)
    """The objective after each iteration."""
    separable: bool | None = None
    """Whether every discriminant's two sides can be separated; None unless the run showed it."""
    lower_bound: float | None = None
    """A proved bound on the objective, for weights within `weight_bound`."""
    weight_bound: float | None = None
    redundant: int = 0
    """By how much the features that vary fall short of full rank, where a `rank_deficient` notice has counted it."""
    notices: tuple[Notice, ...] = ()
    """A run that has not converged says here what to change."""
    resolved: Mapping[str, object] = field(default_factory=dict)
    """The values that the solver chose for options left open."""
    held_out: Block | None = None
    """The rows of `Problem.set_aside`, with their scores from before they were learnt in place of features."""
    state: Mapping[str, Floats] = field(default_factory=dict)
    """What an update continues from. It is stored and exported, and holds no sample."""
