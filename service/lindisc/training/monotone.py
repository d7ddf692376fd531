"""Holding any criterion to `increasing` and `decreasing`: knots that are out of order share a weight, and it refits."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from lindisc.encoders.curve import DIRECTIONS
from lindisc.encoders.encoding import Encoding
from lindisc.matrix.arrays import Integers
from lindisc.matrix.compressed import CompressedMatrix
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.rows import Block
from lindisc.solvers.problem import Problem, Solution


def has_direction(encoding: Encoding) -> bool:
    return any(term["type"] in DIRECTIONS for term in encoding.terms)


def orderings(encoding: Encoding) -> Integers:
    """(2, m): features, of which the first's weight may not exceed the second's."""
    if not has_direction(encoding):
        return np.empty((2, 0), np.intp)
    return np.hstack([first + axis.orderings() for axes in encoding.axes for first, axis in axes])


def solve_in_order(solve: Callable[[Problem], Solution], problem: Problem, ordered: Integers) -> Solution:
    """For two classes. Each round pools more features, so it ends."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    assert problem.prior is not None
    width, solution, pooled = problem.rows.width, solve(problem), np.zeros(ordered.shape[1], bool)
    while (wrong := np.greater(*solution.coefficients[0, 1 + ordered])).any():
        pooled |= wrong
        links = coo_array((np.ones(pooled.sum()), tuple(ordered[:, pooled])), (width, width))
        pools = connected_components(links, directed=False)[1]
        leaders = np.unique(pools, return_index=True)[1][pools]
        # A pool's other features are left empty, and keep their ridge so that their weights are still determined.
        ridge = np.maximum(np.bincount(leaders, problem.prior.ridge, width), problem.prior.ridge)
        rows = problem.rows.map(partial(_pooled, leaders))
        solution = solve(replace(problem, rows=rows, prior=replace(problem.prior, ridge=ridge)))
        solution = replace(solution, coefficients=solution.coefficients[:, np.append(0, 1 + leaders)])
    # What a solver proves of the pooled features does not hold for all, and an update would not keep the order.
    return replace(solution, state={}, separable=solution.separable or None, lower_bound=None, weight_bound=None)


def _pooled(leaders: Integers, block: Block) -> Block:
    from scipy.sparse import csr_array

    x = block.x.to_compressed()
    sums = csr_array((x.values.copy(), leaders[x.indices], x.indptr.copy()), x.shape)
    sums.sum_duplicates()
    pooled = CompressedMatrix(sums.indptr, sums.indices, np.asarray(sums.data, np.float64), x.width)
    return replace(block, x=DenseMatrix(pooled.to_array()) if isinstance(block.x, DenseMatrix) else pooled)
