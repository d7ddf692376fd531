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

from lindisc.matrix.arrays import Floats, Integers
from lindisc.solvers.problem import Budget
from lindisc.solvers.zero_one.distinct import Distinct, Found
from lindisc.solvers.zero_one.inequalities import free_unknowns, lead_matrix
from lindisc.solvers.zero_one.units import bounded_scaling, scaled_rows

TOLERANCE = 1e-6
"""Of the objective, in units of the lightest sample."""
SETTINGS = {"mip_rel_gap": 0.0, "mip_abs_gap": TOLERANCE, "mip_feasibility_tolerance": 1e-8}
CUT_ROUNDS, CUT_TRIES = 60, 30
LARGEST_VALUE = 1e8
"""Beside a larger standardised value, the others would vanish in the solver's tolerances."""


@dataclass(frozen=True)
class Proof:
    found: Found
    """The programme's best solution, recounted in the caller's units."""
    lower_bound: float
    slack: float
    """Counts closer than this to the bound cannot be told from it."""
    timed_out: bool


def prove(samples: Distinct, start: Found, weight_bound: float, seed: int, budget: Budget) -> Proof:
    units = bounded_scaling(samples.x, samples.weights, most=np.inf)
    rows, class_count = scaled_rows(units, samples.x), len(samples.numbers)
    if np.abs(rows).max() > LARGEST_VALUE:
        return Proof(start, samples.unavoidable, 0.0, timed_out=False)
    which, rivals = np.nonzero(samples.classes[:, None] != np.arange(class_count))
    span = free_unknowns(class_count, rows.shape[1])
    # The unknowns are a / W, so that the matrix holds numbers near 1.
    leads, least = lead_matrix(rows[which], samples.classes[which], rivals, class_count) @ span, 1 / weight_bound
    excuses = sparse.coo_array((least + abs(leads).sum(axis=1), (np.arange(len(which)), which)))
    unit = max(samples.weights.min(), 1e-6 * samples.weights.max())
    costs = samples.weights / unit

    highs = _relaxation(sparse.hstack([excuses, leads], format="csr"), least, costs)
    relaxed = _tighten(highs, samples, Conflicts(leads, which, least, seed), budget)
    # A second solver object, since a linear run and an integer run do not read the clock alike.
    model, highs = highs.getModel(), _new_highs()
    highs.passModel(model)
    count = len(costs)
    highs.changeColsIntegrality(count, np.arange(count, dtype=np.int32), np.ones(count, np.uint8))
    for name, value in (SETTINGS | {"random_seed": seed % 2**31}).items():
        highs.setOptionValue(name, value)
    a = units.to_varying(start.a)
    unknowns = span.T @ (a - (a[0] if class_count == 2 else (a.min(axis=0) + a.max(axis=0)) / 2)).ravel()
    unknowns /= np.abs(unknowns).max()
    warm = highspy.HighsSolution()
    warm.col_value = np.r_[np.bincount(which, leads @ unknowns < least) > 0, unknowns]
    highs.setSolution(warm)
    status, solution = _run(highs, budget), highs.getSolution()
    timed_out = status == highspy.HighsModelStatus.kTimeLimit
    bound = highs.getInfo().mip_dual_bound if timed_out or status == highspy.HighsModelStatus.kOptimal else 0.0
    bound = max(relaxed, bound if math.isfinite(bound) else 0.0)
    if (costs == np.rint(costs)).all():
        bound = math.ceil(bound - 1e-4)
    found = start
    if solution.value_valid:
        a = (span @ np.array(solution.col_value[count:])).reshape(a.shape)
        found = samples.judge(units.from_varying(a))
    return Proof(found, max(bound * unit, samples.unavoidable), 2 * TOLERANCE * unit, timed_out)


def _relaxation(matrix: sparse.csr_array, least: float, costs: Floats) -> "highspy.Highs":
    """The columns are one z for each sample, and then the coefficients."""
    count, size = matrix.shape
    highs = _new_highs()
    highs.addVars(size, np.r_[np.zeros(len(costs)), -np.ones(size - len(costs))], np.ones(size))
    highs.changeColsCost(len(costs), np.arange(len(costs), dtype=np.int32), costs)
    _add_rows(highs, matrix, np.full(count, least))
    return highs


def _tighten(highs: "highspy.Highs", samples: Distinct, conflicts: "Conflicts", budget: Budget) -> float:
    """Adds conflicts while the relaxation overlooks some, for up to a third of the time. Returns its minimum."""
    for group in np.split(np.arange(len(samples.x)), np.flatnonzero(np.diff(samples.points)) + 1):
        if len(group) > 1:
            # Of rows with equal features, all but one are wrong.
            _require_errors(highs, group, len(group) - 1)
    bound, reserve = 0.0, budget.seconds_left * 2 / 3
    for _ in range(CUT_ROUNDS):
        if budget.seconds_left < reserve or _run(highs, budget) != highspy.HighsModelStatus.kOptimal:
            break
        bound = highs.getInfo().objective_function_value
        found = conflicts.overlooked(np.array(highs.getSolution().col_value[: len(samples.x)]), CUT_TRIES, budget)
        if not found:
            break
        for members in found:
            _require_errors(highs, np.array(members), 1)
    return bound


def _require_errors(highs: "highspy.Highs", members: Integers, errors: int) -> None:
    highs.addRow(errors, np.inf, len(members), members.astype(np.int32), np.ones(len(members)))


def _run(highs: "highspy.Highs", budget: Budget) -> "highspy.HighsModelStatus":
    highs.setOptionValue("time_limit", highs.getRunTime() + max(budget.seconds_left, 0.0))
    highs.run()
    status: highspy.HighsModelStatus = highs.getModelStatus()
    return status


def _new_highs() -> "highspy.Highs":
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("threads", 1)
    return highs


def _add_rows(highs: "highspy.Highs", matrix: sparse.csr_array, least: Floats, most: Floats | None = None) -> None:
    most = np.full(len(least), np.inf) if most is None else most
    highs.addRows(len(least), least, most, matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data)


class Conflicts:
    """Sets of samples that cannot all be right. Each gives the programme an inequality that its relaxation lacks.

    If some weighted mean of leads is zero for every solution, not all those leads are positive (Gordan's theorem). A
    linear programme finds such means, and its vertices involve few samples.
    """

    def __init__(self, leads: sparse.csr_array, which: Integers, least: float, seed: int) -> None:
        """Row j of `leads` belongs to sample `which[j]`, and must reach `least` with unknowns within ±1."""
        self.means, self.which, self.least = sparse.csr_array(leads.T), which, least
        self.random = np.random.default_rng(seed)
        self.highs = _new_highs()
        self.highs.addVars(len(which), np.zeros(len(which)), np.full(len(which), np.inf))
        sums = np.r_[np.zeros(leads.shape[1]), 1.0]
        _add_rows(self.highs, sparse.csr_array(np.vstack([self.means.toarray(), np.ones(len(which))])), sums, sums)

    def overlooked(self, wrongness: Floats, tries: int, budget: Budget) -> list[tuple[int, ...]]:
        """Conflicts in which the relaxation's `wrongness` adds up to less than one error."""
        found = set()
        prices = wrongness + 0.02
        columns = np.arange(len(self.which), dtype=np.int32)
        for _ in range(tries):
            self.highs.changeColsCost(
                len(columns), columns, prices[self.which] * self.random.uniform(1, 2, len(columns))
            )
            self.highs.run()
            if budget.expired or self.highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
                break
            shares = np.array(self.highs.getSolution().col_value)
            shares[shares < 1e-12] = 0
            members = np.unique(self.which[shares > 0])
            prices[members] += 1 / max(len(members), 1)
            # Checked here, so that the proof does not rest on the solver's tolerances.
            if np.abs(self.means @ shares).sum() < self.least * shares.sum() / 2 and wrongness[members].sum() < 0.95:
                found.add(tuple(members.tolist()))
        return sorted(found)
