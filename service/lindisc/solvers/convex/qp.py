"""The squared hinge as a quadratic programme: minimise 4·Σ weight·ξ² + l2·‖w‖² subject to Ya + ξ ≥ b."""

from collections.abc import Sequence
from dataclasses import replace

import clarabel
import numpy as np
from scipy import sparse

from lindisc.matrix.arrays import Floats
from lindisc.matrix.rows import Block, join
from lindisc.solvers.convex.descent import Descent, require_finite
from lindisc.solvers.convex.fit import Settings, plan
from lindisc.solvers.convex.frame import build_frame
from lindisc.solvers.convex.ladder import Ladder, Outcome, ridge_at
from lindisc.solvers.convex.losses import SquaredHinge
from lindisc.solvers.convex.passes import block_sums, run_together
from lindisc.solvers.convex.report import report
from lindisc.solvers.problem import Problem, Solution, StopReason

_INTERRUPTIONS: dict[str, StopReason] = {"MaxIterations": "max_iterations", "MaxTime": "time_limit"}
_FAINT_RUNG = 8
_POLISHING_STEPS = 200


def fit_qp(problem: Problem, losses: Sequence[SquaredHinge], l2: float, settings: Settings) -> Solution:
    """An interior point is never on a constraint, so Newton steps take Clarabel's answer the last of the way."""
    budget, total = problem.budget, float(problem.class_totals.sum())
    count, width = problem.rows.count, min(problem.rows.count, problem.rows.width)
    budget.require(160 * count * (width + 8), "Solver qp", "Solver newton reads the rows block by block.")
    frame = build_frame(problem, settings.standardize or l2 == 0)
    block, penalty = join(list(frame.rows.blocks())), l2 * frame.unit_penalty
    method, _ = plan(problem, frame, losses, replace(settings, max_iterations=_POLISHING_STEPS))
    # Among many minimisers an interior-point method would drift to huge weights.
    definite = np.maximum(penalty, ridge_at(_FAINT_RUNG, total, frame.variance))
    programme = _Programme(block, frame.variance, definite)
    outcomes: list[Outcome] = []
    for loss in losses:
        seconds = budget.seconds_left / (len(losses) - len(outcomes))
        a, interruption = programme.solve(loss, settings, seconds, budget.threads)
        if interruption:
            sums = block_sums(loss, a, None, block)
            objective = sums.value + float(np.vdot(penalty * a, a))
            outcome = Outcome(a, objective, interruption, sums.least_margin > 0)
        else:
            descent, ladder = Descent(loss, method, len(block), a), Ladder(_FAINT_RUNG)
            run_together(frame.rows, [descent.follow(definite, 0)])
            run_together(frame.rows, [ladder.solve(descent, penalty, total, settings.tolerance, "confirmed")])
            outcome = ladder.outcome
            if outcome.stop_reason in ("gradient", "objective"):
                outcome.stop_reason = "optimal"
        outcomes.append(replace(outcome, history=[outcome.objective]))
        budget.progress(len(outcomes), sum(outcome.objective for outcome in outcomes))
    solution = report(frame, outcomes, losses[0], "qp", l2, proves_minimum=True)
    return replace(solution, iterations=programme.iterations)


class _Programme:
    """With whitened features, and weights and margins of mean 1."""

    def __init__(self, block: Block, variance: Floats, penalty: Floats) -> None:
        self.block, self.iterations = block, 1
        count = len(block)
        weights = np.ones(count) if block.weights is None else block.weights
        margins = np.ones(count) if block.margins is None else block.margins
        self.unit, self.margins = margins.mean(), margins / margins.mean()
        penalty, weights = penalty / weights.mean(), weights / weights.mean()

        mean, scale = weights @ block.x.to_array() / count, np.sqrt(variance[1:] + penalty[1:] / count)
        z = (block.x.to_array() - mean) / scale
        gram = ((z.T * weights) @ z + np.diag(penalty[1:] / scale**2)) / count
        require_finite(float(gram.sum() + penalty.sum() + self.unit))
        squares, vectors = np.linalg.eigh(gram)
        whitening = vectors / np.sqrt(squares)
        self.y = np.hstack([np.ones((count, 1)), z @ whitening])
        self.basis = np.zeros((len(variance), len(variance)))
        self.basis[1:, 1:] = whitening / scale[:, None]
        self.basis[0] = np.append(1, -mean @ self.basis[1:, 1:])
        parts = [(self.basis.T * penalty) @ self.basis, sparse.diags_array(4 * weights)]
        self.hessian = sparse.triu(2 * sparse.block_diag(parts), format="csc")

    def solve(
        self, loss: SquaredHinge, settings: Settings, seconds: float, threads: int
    ) -> tuple[Floats, StopReason | None]:
        count = len(self.block)
        y = sparse.csc_array(self.y * loss.signs(self.block)[:, None])
        chosen = clarabel.DefaultSettings()
        chosen.verbose, chosen.max_threads = False, threads
        chosen.max_iter, chosen.time_limit = settings.max_iterations, max(seconds, 1e-3)
        chosen.tol_gap_abs = chosen.tol_gap_rel = chosen.tol_feas = settings.tolerance
        constraints = -sparse.hstack([y, sparse.eye_array(count)], format="csc")
        linear, cones = np.zeros(constraints.shape[1]), [clarabel.NonnegativeConeT(count)]
        result = clarabel.DefaultSolver(self.hessian, linear, constraints, -self.margins, cones, chosen).solve()
        self.iterations = max(self.iterations, result.iterations)
        whitened = np.nan_to_num(result.x[: len(self.basis)])
        # Where the answer is 0, as for XOR, rounding errors must not decide the labels.
        a = self.basis @ np.where(np.abs(whitened) > 1e-9, whitened, 0) * self.unit
        return a[None], _INTERRUPTIONS.get(str(result.status))
