"""The count as a mixed-integer programme, which HiGHS solves or bounds from below.

On standardised features, with every coefficient within ±W, a sample is right if each of its leads is at least 1:
minimise Σ weightᵢ·zᵢ such that leadᵢₖ(a) + Mᵢₖ·zᵢ ≥ 1 and zᵢ ∈ {0, 1}, where Mᵢₖ covers the worst lead in that box.
The solver's tolerances only loosen these inequalities. So its bound holds, but its solution must be recounted.
"""

import math
from dataclasses import dataclass

import highspy
import numpy as np
from scipy import sparse

from lindisc.solvers.arrays import Floats
from lindisc.solvers.problem import Budget
from lindisc.solvers.zero_one.distinct import Distinct, Found
from lindisc.solvers.zero_one.inequalities import free_unknowns, lead_matrix
from lindisc.solvers.zero_one.units import Units

TOLERANCE = 1e-6
"""Of the objective, in units of the lightest sample."""


@dataclass(frozen=True)
class Proof:
    found: Found
    """The programme's best solution, recounted in the caller's units."""
    lower_bound: float
    slack: float
    """Counts closer than this to the bound cannot be told from it."""
    timed_out: bool


def prove(samples: Distinct, start: Found, weight_bound: float, seed: int, budget: Budget) -> Proof:
    units = Units.standard(samples.x, samples.weights, most=np.inf)
    rows, class_count = units.rows(samples.x), len(samples.numbers)
    which, rivals = np.nonzero(samples.classes[:, None] != np.arange(class_count))
    span = free_unknowns(class_count, rows.shape[1])
    # The unknowns are a / W, so that the matrix holds numbers near 1.
    leads, least = lead_matrix(rows[which], samples.classes[which], rivals, class_count) @ span, 1 / weight_bound
    excuses = sparse.coo_array((least + abs(leads).sum(axis=1), (np.arange(len(which)), which)))
    unit = max(samples.weights.min(), 1e-6 * samples.weights.max())
    costs = samples.weights / unit

    highs = _programme(sparse.hstack([leads, excuses], format="csr"), least, costs, samples)
    a = units.from_caller(start.a)
    unknowns = span.T @ (a - (a[0] if class_count == 2 else (a.min(axis=0) + a.max(axis=0)) / 2)).ravel()
    unknowns /= np.abs(unknowns).max()
    warm = highspy.HighsSolution()
    warm.col_value = np.r_[unknowns, np.bincount(which, leads @ unknowns < least) > 0]
    highs.setSolution(warm)
    highs.setOptionValue("random_seed", seed % 2**31)
    highs.setOptionValue("time_limit", max(budget.seconds_left, 0.0))
    highs.run()

    status, solution = highs.getModelStatus(), highs.getSolution()
    timed_out = status == highspy.HighsModelStatus.kTimeLimit
    bound = highs.getInfo().mip_dual_bound if timed_out or status == highspy.HighsModelStatus.kOptimal else 0.0
    bound = bound if math.isfinite(bound) else 0.0
    if (costs == np.rint(costs)).all():
        bound = math.ceil(bound - 1e-4)
    found = start
    if solution.value_valid:
        a = (span @ np.array(solution.col_value[: span.shape[1]])).reshape(a.shape)
        found = samples.judge(units.to_caller(a))
    return Proof(found, max(bound * unit, samples.unavoidable), 2 * TOLERANCE * unit, timed_out)


def _programme(matrix: sparse.csr_array, least: float, costs: Floats, samples: Distinct) -> "highspy.Highs":
    """The columns are the coefficients and then one z for each sample."""
    count, size = matrix.shape
    free = size - len(costs)
    highs = highspy.Highs()
    settings = {"output_flag": False, "mip_rel_gap": 0.0, "mip_abs_gap": TOLERANCE, "mip_feasibility_tolerance": 1e-8}
    for name, value in (settings | {"threads": 1}).items():
        highs.setOptionValue(name, value)
    highs.addVars(size, np.r_[-np.ones(free), np.zeros(len(costs))], np.ones(size))
    switches = np.arange(free, size, dtype=np.int32)
    highs.changeColsCost(len(costs), switches, costs)
    highs.changeColsIntegrality(len(costs), switches, np.full(len(costs), highspy.HighsVarType.kInteger, np.uint8))
    _add_rows(highs, matrix, np.full(count, least))

    # Of rows with equal features all but one are wrong, which the relaxation would not see by itself.
    _, group, sizes = np.unique(samples.points, return_inverse=True, return_counts=True)
    groups = sparse.csr_array((np.ones(len(costs)), (group, switches)), (len(sizes), size))
    _add_rows(highs, groups[np.flatnonzero(sizes > 1)], sizes[sizes > 1].astype(np.float64) - 1)
    return highs


def _add_rows(highs: "highspy.Highs", matrix: sparse.csr_array, least: Floats) -> None:
    most = np.full(len(least), np.inf)
    highs.addRows(len(least), least, most, matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data)
