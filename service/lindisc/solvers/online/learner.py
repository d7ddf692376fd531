"""The running state of a single-sample rule, LMS or the perceptron, which an update takes up where it stopped."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from lindisc.errors import InvalidInput
from lindisc.matrix.arrays import Floats
from lindisc.matrix.coding import Coding
from lindisc.matrix.rows import Block
from lindisc.matrix.scaling import Scaling
from lindisc.solvers.iteration import Steps, overflowed, usable_step
from lindisc.solvers.problem import Budget, Problem


def online_shapes(width: int, coding: Coding) -> dict[str, tuple[int, ...]]:
    m = coding.discriminants
    return {
        "mean": (width,),
        "factor": (width,),
        "bias": (m,),
        "weights": (m, width),
        "average_bias": (m,),
        "average_weights": (m, width),
        "counts": (m,),
        "sizes": (2,),
        "total": (1,),
    }


@dataclass(frozen=True)
class Learner:
    """Weights are in the units where steps act: (x − mean)·factor."""

    state: dict[str, Floats]
    steps: Steps
    coding: Coding
    perceptron: bool
    l2: float = 0.0

    @staticmethod
    def starting(problem: Problem, steps: Steps, units: Scaling) -> dict[str, Floats]:
        a = units.to_standard(steps.start(problem))
        return {
            "mean": units.mean,
            "factor": units.factor,
            "bias": a[:, 0].copy(),
            "weights": a[:, 1:].copy(),
            "average_bias": a[:, 0].copy(),
            "average_weights": a[:, 1:].copy(),
            "counts": np.zeros(len(a)),
            "sizes": np.zeros(2),
            "total": np.array([problem.class_totals.sum()]),
        }

    @staticmethod
    def resuming(problem: Problem, parent: Mapping[str, Floats]) -> dict[str, Floats]:
        if any((parent[name] < 0).any() for name in ("factor", "counts", "sizes", "total")):
            raise InvalidInput("invalid_state", "The model's stored counts are negative. Train it anew.")
        state = {name: np.array(array, dtype=np.float64, order="C") for name, array in parent.items()}
        state["total"] += problem.class_totals.sum()
        return state

    @cached_property
    def units(self) -> Scaling:
        varies = self.state["factor"] != 0
        return Scaling(self.state["mean"], 1 / np.where(varies, self.state["factor"], 1), varies)

    @property
    def current(self) -> Floats:
        return np.column_stack([self.state["bias"], self.state["weights"]])

    @property
    def estimate(self) -> Floats:
        """The automatic schedule answers with a running average, which is far less noisy than the last iterate."""
        if self.steps.schedule != "automatic":
            return self.current
        return np.column_stack([self.state["average_bias"], self.state["average_weights"]])

    def forget_average(self) -> None:
        self.state["average_bias"][:], self.state["average_weights"][:] = self.state["bias"], self.state["weights"]

    @contextmanager
    def passes(self, problem: Problem, shuffle: bool, seed: int, step: float) -> Iterator[Callable[[Budget], None]]:
        """Gives a function that makes one pass, or as much of it as a budget's time allows."""
        from lindisc.solvers.online.kernel import present
        from lindisc.solvers.online.shuffle import visiting

        state, coding, schedule = self.state, self.coding, self.steps.schedule
        own_classes = np.array([coding.positive]) if coding.class_count == 2 else np.arange(coding.class_count)
        arrays = [state[name] for name in ("bias", "weights", "average_bias", "average_weights", "counts", "sizes")]
        rule = (self.perceptron, schedule == "automatic", schedule == "inverse", step, self.l2 / state["total"][0])

        with visiting(problem.rows, self.units, shuffle, seed, problem.budget) as samples:

            def make_pass(budget: Budget) -> None:
                for cards, order in samples.one_pass():
                    present(cards, order, own_classes, *arrays, *rule)
                    if budget.expired:
                        break
                if not math.isfinite(state["sizes"][1]):
                    raise overflowed()

            yield make_pass

    def update(self, problem: Problem, shuffle: bool, seed: int, step: float) -> None:
        """One whole pass whatever the time limit, since the caller will be told that every sample was learnt."""
        with self.passes(problem, shuffle, seed, step) as make_pass:
            make_pass(Budget())

    def safe_step(self, problem: Problem) -> float:
        """The constant step at which no sample overshoots."""
        longest = problem.rows.summarise(partial(_longest, self.units), max)
        return usable_step(longest + self.l2 * max(1.0, longest) / float(self.state["total"][0]))


def _longest(units: Scaling, block: Block) -> float:
    z = units.standardise(block.x.to_array())
    lengths = 1 + np.einsum("ij,ij->i", z, z)
    return float((lengths if block.weights is None else lengths * block.weights).max())
