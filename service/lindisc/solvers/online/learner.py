"""The running state of a single-sample rule, LMS or the perceptron, which an update takes up where it stopped."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from lindisc.errors import InvalidInput
from lindisc.matrix.arrays import Floats
from lindisc.matrix.coding import Coding
from lindisc.matrix.rows import Block
from lindisc.matrix.scaling import Scaling, measure_scaling
from lindisc.solvers.iteration import Steps, overflowed, usable_step
from lindisc.solvers.penalty import SQUARED_ERROR_RIDGE
from lindisc.solvers.problem import Budget, Prior, Problem

_WORK_BETWEEN_CLOCKS = 2**24
_DENSE_IS_QUICKER = 10
"""Up to this many times the stored cells."""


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
    prior: Prior | None = None

    @staticmethod
    def starting(problem: Problem, steps: Steps, scaling: Scaling | None = None) -> dict[str, Floats]:
        units = (
            (scaling or measure_scaling(problem.rows)) if steps.standardize else Scaling.identity(problem.rows.width)
        )
        if problem.prior:
            units = replace(units, scale=np.where(problem.prior.own_units, 1, units.scale))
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

    @cached_property
    def penalty(self) -> Floats:
        """(d,) the p of Σ p·w², in the units where steps act."""
        ridge = 0 if self.prior is None else SQUARED_ERROR_RIDGE * self.prior.ridge
        return self.l2 + ridge * self.state["factor"] ** 2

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
    def passes(self, problem: Problem, seed: int | None, step: float) -> Iterator[Callable[[Budget], None]]:
        """Gives a function that makes one pass, or as much of it as a budget's time allows. No seed, no shuffle."""
        rows = problem.rows
        compressed = self.perceptron and rows.compressed and rows.count * rows.width > _DENSE_IS_QUICKER * rows.cells
        with ExitStack() as files:
            yield (self._compressed_pass if compressed else self._dense_pass)(problem, seed, step, files)

    def _dense_pass(
        self, problem: Problem, seed: int | None, step: float, files: ExitStack
    ) -> Callable[[Budget], None]:
        from lindisc.solvers.online.kernel import present
        from lindisc.solvers.online.shuffle import PackedRows

        state, schedule = self.state, self.steps.schedule
        arrays = [state[name] for name in ("bias", "weights", "average_bias", "average_weights", "counts", "sizes")]
        rule = self.perceptron, schedule == "automatic", schedule == "inverse", step, self.penalty / state["total"][0]
        # Among more features than samples, a bias that moves like one of them would be the last to arrive.
        is_free = schedule == "automatic" and not self.perceptron
        bias_gain = max(problem.rows.width / max(state["total"][0], problem.rows.count), 1.0) if is_free else 1.0
        samples = PackedRows(problem.rows, self.units, seed, problem.budget, files)

        def make_pass(budget: Budget) -> None:
            for packed, order in samples.one_pass():
                present(packed, order, self.coding.own_classes, *arrays, *rule, bias_gain)  # type: ignore[call-arg, arg-type]
                if budget.expired:
                    break
            if not math.isfinite(state["sizes"][1]):
                raise overflowed()

        return make_pass

    def _compressed_pass(
        self, problem: Problem, seed: int | None, step: float, files: ExitStack
    ) -> Callable[[Budget], None]:
        from lindisc.solvers.compiled import arrays_of
        from lindisc.solvers.online.kernel import correct_compressed, extras_of, recency_total
        from lindisc.solvers.online.shuffle import compressed_passes

        state, factor, shift = self.state, self.state["factor"], self.units.shift
        mean = state["mean"] - shift
        columns = np.column_stack([factor**2, factor**2 * mean])
        rows = problem.rows.map(lambda block: replace(block, x=block.x.shifted(shift)))
        one_pass = compressed_passes(rows, seed, problem.budget, files)

        def make_pass(budget: Budget) -> None:
            lag = recency_total(state["sizes"][0])
            weights = np.zeros((2, *state["weights"].T.shape))
            weights[0], weights[1] = state["weights"].T, lag * (state["weights"] - state["average_weights"]).T
            weights *= factor[:, None]
            scalars = np.zeros((2, 3, len(state["bias"])))
            scalars[:, 0], scalars[0, 2] = (
                (state["bias"], lag * (state["bias"] - state["average_bias"])),
                mean @ weights[0],
            )
            model = self.coding.own_classes, columns, float(columns[:, 1] @ mean), weights, scalars, state["counts"]
            for block, order in one_pass():
                indptr, indices, values = arrays_of(block.x.to_compressed())
                extras, rule = extras_of(block), (self.steps.schedule == "inverse", step)
                for part in np.array_split(order, 1 + len(values) * len(state["bias"]) // _WORK_BETWEEN_CLOCKS):
                    correct_compressed(indptr, indices, values, extras, part, *model, state["sizes"][0], *rule)
                    state["sizes"][0] += len(part)
                    if expired := budget.expired:
                        break
                if expired:
                    break
            weights -= columns[:, 1:] * scalars[:, 1:2]
            weights *= self.units.scale[:, None]
            lag = recency_total(state["sizes"][0])
            state["weights"][:], state["average_weights"][:] = weights[0].T, (weights[0] - weights[1] / lag).T
            state["bias"][:], state["average_bias"][:] = scalars[0, 0], scalars[0, 0] - scalars[1, 0] / lag

        return make_pass

    def update(self, problem: Problem, seed: int | None, step: float) -> None:
        """One whole pass whatever the time limit, since the caller will be told that every sample was learnt."""
        with self.passes(problem, seed, step) as make_pass:
            make_pass(Budget())

    def safe_step(self, problem: Problem) -> float:
        """The constant step at which no sample overshoots."""
        longest = problem.rows.dense().summarise(partial(_longest, self.units), max)
        return usable_step(longest + self.penalty.max(initial=0) * max(1.0, longest) / float(self.state["total"][0]))


def _longest(units: Scaling, block: Block) -> float:
    z = units.standardise(block.x.to_array())
    lengths = 1 + np.einsum("ij,ij->i", z, z)
    return float((lengths if block.weights is None else lengths * block.weights).max())
