"""The squared hinge as a quadratic programme: minimise 4·Σ weight·ξ² + l2·‖w‖² subject to Ya + ξ ≥ b."""

import math
from collections.abc import Sequence
from dataclasses import replace

import clarabel
import numpy as np
from scipy import sparse

from lindisc.errors import InvalidInput
from lindisc.solvers.arrays import Floats
from lindisc.solvers.convex.fit import Settings
from lindisc.solvers.convex.frame import build_frame
from lindisc.solvers.convex.ladder import Outcome
from lindisc.solvers.convex.losses import SquaredHinge
from lindisc.solvers.convex.passes import block_sums
from lindisc.solvers.convex.report import report
from lindisc.solvers.problem import Budget, Problem, Solution, StopReason
from lindisc.solvers.rows import Block, join

_REASONS: dict[str, StopReason] = {
    "Solved": "optimal",
    "AlmostSolved": "optimal",
    "MaxIterations": "max_iterations",
    "MaxTime": "time_limit",
}


def fit_qp(problem: Problem, losses: Sequence[SquaredHinge], l2: float, settings: Settings) -> Solution:
    budget = problem.budget
    count, width = problem.rows.count, min(problem.rows.count, problem.rows.width)
    budget.require(160 * count * (width + 8), "Solver qp", "Solver newton reads the rows block by block.")
    frame = build_frame(problem, settings.standardize or l2 == 0)
    block = join(list(frame.rows.blocks()))
    penalty = l2 * frame.unit_penalty
    programme = _Programme(block, frame.variance, penalty, settings.max_iterations, settings.tolerance)
    outcomes = []
    for index, loss in enumerate(losses):
        share = replace(budget, deadline=budget.deadline - budget.seconds_left * (1 - 1 / (len(losses) - index)))
        outcomes.append(programme.solve(loss, share if math.isfinite(budget.deadline) else budget))
        budget.progress(index + 1, sum(outcome.objective for outcome in outcomes))
    return replace(report(frame, outcomes, losses[0], "qp", l2, proves_minimum=True), iterations=programme.iterations)


class _Programme:
    """In coordinates where the objective is well scaled and collinear columns are gone."""

    def __init__(self, block: Block, variance: Floats, penalty: Floats, max_iterations: int, tolerance: float) -> None:
        self.block, self.variance, self.penalty = block, variance, penalty
        self.max_iterations, self.tolerance, self.iterations = max_iterations, tolerance, 1
        weights = np.ones(len(block)) if block.weights is None else block.weights
        self.unit_weight, self.weights = weights.mean(), weights / weights.mean()
        margins = np.ones(len(block)) if block.margins is None else block.margins
        self.unit_margin, self.margins = margins.mean(), margins / margins.mean()

        mean = self.weights @ block.x / len(block)
        scale = np.sqrt(variance[1:] + penalty[1:] / weights.sum())
        z = (block.x - mean) / scale
        gram = (z.T * self.weights) @ z / len(block) + np.diag(penalty[1:] / weights.sum() / scale**2)
        if not np.isfinite(gram).all():
            raise InvalidInput("numeric_range", "The programme overflows. Use smaller features, weights or l2.")
        squares, vectors = np.linalg.eigh(gram)
        kept = squares > 1e-13 * squares.max(initial=0)
        whitening = vectors[:, kept] / np.sqrt(squares[kept])
        self.singular = not kept.all()
        self.y = np.hstack([np.ones((len(block), 1)), z @ whitening])
        self.basis = np.zeros((len(variance), self.y.shape[1]))
        self.basis[1:, 1:] = whitening / scale[:, None]
        self.basis[0] = np.append(1, -mean @ self.basis[1:, 1:])

    def solve(self, loss: SquaredHinge, budget: Budget) -> Outcome:
        y = sparse.csc_array(self.y * loss.signs(self.block)[:, None])
        quadratic = sparse.block_diag([self._norm(self.penalty / self.unit_weight), sparse.diags(4 * self.weights)])
        a, reason = self._run(quadratic, sparse.hstack([y, sparse.eye(len(self.block))]), budget)
        sums = block_sums(loss, a, None, self.block)
        if sums.least_margin > 0 and not self.penalty.any():
            # Every separating a is a minimiser once it is scaled up. The shortest has the widest margin.
            a = a / sums.least_margin
            size = float(np.vdot(self.variance * a, a)) / self.unit_margin**2
            widest, _ = self._run(sparse.csc_array(self._norm(self.variance / math.sqrt(size))), y, budget)
            least = block_sums(loss, widest, None, self.block).least_margin
            return Outcome(widest / least if least > 0.99 else a, 0.0, "separated", True, history=[0.0])
        objective = sums.value + float(np.vdot(self.penalty * a, a))
        return Outcome(a, objective, reason, sums.least_margin > 0, self.singular, [objective])

    def _norm(self, metric: Floats) -> Floats:
        return (self.basis.T * metric) @ self.basis

    def _run(self, quadratic: object, constraints: object, budget: Budget) -> tuple[Floats, StopReason]:
        """Minimise vᵀ·quadratic·v subject to constraints·v ≥ b."""
        settings = clarabel.DefaultSettings()
        settings.verbose, settings.max_threads = False, budget.threads
        settings.max_iter, settings.time_limit = self.max_iterations, max(budget.seconds_left, 1e-3)
        settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = self.tolerance
        settings.reduced_tol_gap_abs = settings.reduced_tol_gap_rel = settings.reduced_tol_feas = 1e-7
        upper, rows = sparse.triu(quadratic, format="csc"), -sparse.csc_array(constraints)  # type: ignore[call-overload]
        cones = [clarabel.NonnegativeConeT(len(self.block))]
        result = clarabel.DefaultSolver(
            2 * upper, np.zeros(upper.shape[0]), rows, -self.margins, cones, settings
        ).solve()
        self.iterations = max(self.iterations, result.iterations)
        a = self.basis @ np.nan_to_num(result.x[: self.basis.shape[1]]) * self.unit_margin
        return a[None], _REASONS.get(str(result.status), "stalled")
