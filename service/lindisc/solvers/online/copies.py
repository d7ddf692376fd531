"""For rules that take one sample at a time, where a step three times as long is not three steps."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import accumulate

import numpy as np

from lindisc.matrix.arrays import Floats, Integers
from lindisc.matrix.rows import Block
from lindisc.solvers.problem import Problem

MOST_COPIES = 10
"""Bounds the work that a weight can ask for."""


def with_copies(problem: Problem) -> Problem:
    """Rows whose sample weight is a whole number up to `MOST_COPIES`, repeated that often."""
    rows, factors = problem.rows, problem.class_factors
    if next(rows.blocks()).weights is None:
        return problem
    starts, counts = rows.summarise(partial(_start_and_count, factors))
    if sum(counts) == rows.count:
        return problem
    moved = dict(zip(starts, accumulate(counts, initial=0), strict=False))
    return replace(problem, rows=replace(rows.map(partial(_repeated, factors, moved)), count=sum(counts)))


def _copies(factors: Floats | None, block: Block) -> Integers:
    assert block.weights is not None
    weights = block.weights if factors is None else block.weights / factors[block.classes]
    whole = np.rint(weights)
    return np.where((np.abs(weights - whole) < 1e-12 * whole) & (whole <= MOST_COPIES), whole, 1).astype(np.intp)


def _start_and_count(factors: Floats | None, block: Block) -> tuple[list[int], list[int]]:
    return [block.start], [int(_copies(factors, block).sum())]


def _repeated(factors: Floats | None, starts: Mapping[int, int], block: Block) -> Block:
    assert block.weights is not None
    copies = _copies(factors, block)
    shared = replace(block, weights=block.weights / copies)
    return shared.take(np.arange(len(block)).repeat(copies), starts[block.start])
