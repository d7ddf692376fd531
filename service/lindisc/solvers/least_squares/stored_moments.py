"""The moments that a model keeps, so that an update equals a refit on all the samples."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add

import numpy as np

from lindisc.errors import InvalidInput
from lindisc.matrix.arrays import Floats
from lindisc.matrix.coding import Coding
from lindisc.matrix.moments import Moments, Targets, block_moments, measure_moments, signed_margins
from lindisc.matrix.rows import Block
from lindisc.solvers.least_squares.normal_equations import NormalEquations, require_memory
from lindisc.solvers.problem import Problem, Solution

ALWAYS_KEPT = 2**17
NEVER_KEPT = 2**22
"""Between these many numbers, the moments are kept if the samples have more."""

Groups = dict[int, Moments]


@dataclass(frozen=True)
class Accumulated:
    equations: NormalEquations
    class_totals: Floats
    """With the class factors, over all samples so far."""
    state: Mapping[str, Floats]

    def kept_with(self, solution: Solution) -> Solution:
        """Without the state, if solving needed digits that moments do not hold: an update would silently lose them."""
        return (
            replace(solution, state=self.state) if self.equations.wide or self.equations.moments_suffice else solution
        )


def moment_shapes(width: int, coding: Coding, by_class: bool) -> dict[str, tuple[int, ...]]:
    """Balancing weighs the classes anew at each update, so then each class has moments of its own."""
    groups, m = coding.class_count if by_class else 1, coding.discriminants
    return {
        "class_totals": (coding.class_count,),
        "mean": (groups, width),
        "mean_remainder": (groups, width),
        "scatter": (groups, width * (width + 1) // 2),
        "target_mean": (groups, m),
        "cross": (groups, m, width),
        "target_squares": (groups, m),
    }


def accumulate(problem: Problem, by_class: bool, parent: Mapping[str, Floats] | None = None) -> Accumulated:
    """The equations of these rows together with the parent's, and the state to keep, in one pass."""
    rows, coding = problem.rows, problem.coding
    size = sum(map(math.prod, moment_shapes(rows.width, coding, by_class).values()))
    if parent is None and size > min(max(ALWAYS_KEPT, rows.count * rows.width), NEVER_KEPT):
        return Accumulated(NormalEquations.of(problem), problem.class_totals, {})

    require_memory(problem, wide=False, groups=coding.class_count if by_class else 1)
    targets = partial(signed_margins, coding)
    factors = problem.class_factors if by_class and problem.class_factors is not None else np.ones(coding.class_count)
    totals = problem.class_totals / factors
    measured = rows.summarise(partial(_by_class, targets), _merged) if by_class else {0: measure_moments(rows, targets)}
    groups = {index: moments.times(1 / factors[index]) for index, moments in measured.items()}
    if parent is not None:
        groups, totals = _merged(_unpacked(parent), groups), totals + parent["class_totals"]
    moments = reduce(add, (groups[index].times(factors[index]) for index in sorted(groups)))
    equations = (
        NormalEquations.of(problem, moments)
        if parent is None
        else NormalEquations(moments, targets, None, problem.prior)
    )
    return Accumulated(equations, totals * factors, _packed(groups, totals))


def _by_class(targets: Targets, block: Block) -> Groups:
    present = np.flatnonzero(np.bincount(block.classes)).tolist()
    return {index: block_moments(block.take(np.flatnonzero(block.classes == index)), targets) for index in present}


def _merged(left: Groups, right: Groups) -> Groups:
    return left | {index: left[index] + moments if index in left else moments for index, moments in right.items()}


def _packed(groups: Groups, totals: Floats) -> dict[str, Floats]:
    parts = [groups[index] for index in sorted(groups)]
    lower = np.tri(len(parts[0].origin), dtype=bool)
    return {
        "class_totals": totals,
        # The origin is a sample, so it is not what is stored.
        "mean": np.array([part.mean for part in parts]),
        "mean_remainder": np.array([part.offset - (part.mean - part.origin) for part in parts]),
        "scatter": np.array([part.scatter[lower] for part in parts]),
        "target_mean": np.array([part.target_mean for part in parts]),
        "cross": np.array([part.cross for part in parts]),
        "target_squares": np.array([part.target_squares for part in parts]),
    }


def _unpacked(state: Mapping[str, Floats]) -> Groups:
    count, width = state["mean"].shape
    totals = state["class_totals"]
    if (totals <= 0).any() or (state["target_squares"] < 0).any():
        raise InvalidInput("invalid_state", "The model's stored moments are not those of any samples. Train it anew.")
    lower = np.tri(width, dtype=bool)
    groups = {}
    for index in range(count):
        scatter = np.empty((width, width))
        scatter[lower] = scatter.T[lower] = state["scatter"][index]
        groups[index] = Moments(
            float(totals[index] if count > 1 else totals.sum()),
            state["mean"][index],
            state["mean_remainder"][index],
            scatter,
            scatter.diagonal() != 0,
            state["target_mean"][index],
            state["cross"][index],
            state["target_squares"][index],
        )
    return groups
