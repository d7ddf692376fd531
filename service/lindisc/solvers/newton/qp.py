"""The squared hinge as a quadratic programme: minimise 4·Σ weight·ξ² + l2·‖w‖² subject to Ya + ξ ≥ b.

Only a working set of rows near the margin are constraints. Of the others, those that fall short are plain squares in
the objective and the rest are left out. A row that ends on another side than was assumed joins the set.
"""

from collections.abc import Sequence
from dataclasses import replace

import clarabel
import numpy as np
from scipy import sparse

from lindisc.matrix.arrays import Floats, Mask
from lindisc.matrix.rows import Block, join
from lindisc.solvers.losses import SquaredHinge
from lindisc.solvers.newton.descent import require_finite
from lindisc.solvers.newton.fit import FAINT_LEVEL, choose_method, minimise_each, report
from lindisc.solvers.penalty import Penalty
from lindisc.solvers.problem import Budget, Problem, Solution, Stopping

_GUESS_TOLERANCE = 1e-5
_LEAST_WORKING_SET, _ROUNDS = 200, 8


def fit_qp(problem: Problem, losses: Sequence[SquaredHinge], penalty: Penalty, stopping: Stopping) -> Solution:
    """A rough fit chooses the first working set. An interior point is never on a constraint, so Newton steps take
    Clarabel's answer the last of the way."""
    budget, count, width = problem.budget, problem.rows.count, min(problem.rows.count, problem.rows.width)
    budget.require(48 * count * (width + 8), "Solver qp", "Solver newton reads the rows block by block.")
    method = choose_method(problem, losses, penalty, stopping.max_iterations)
    # Among many minimisers an interior-point method would drift to huge weights.
    design, definite = method.design, np.maximum(method.penalty, method.ridge_at(FAINT_LEVEL))
    guesses = minimise_each(replace(method, penalty=definite), losses, _GUESS_TOLERANCE, "rough")
    programme = _Programme(join(list(design.rows.blocks())), design.variance, definite, stopping, budget)
    starts = np.vstack([programme.solve(loss, guess.a[0]) for loss, guess in zip(losses, guesses, strict=True)])
    outcomes = minimise_each(method, losses, stopping.tolerance, "confirmed", starts)
    for outcome in outcomes:
        outcome.history = [outcome.objective]
        if outcome.stop_reason in ("gradient", "objective"):
            outcome.stop_reason = "optimal"
    return replace(report(problem, method, outcomes, losses[0], "qp"), iterations=programme.iterations)


class _Programme:
    """With whitened features, and weights and margins of mean 1."""

    def __init__(self, block: Block, variance: Floats, penalty: Floats, stopping: Stopping, budget: Budget) -> None:
        self.block, self.stopping, self.budget = block, stopping, budget
        self.iterations = 1
        count, x = len(block), block.x.to_array()
        weights = np.ones(count) if block.weights is None else block.weights
        margins = np.ones(count) if block.margins is None else block.margins
        self.unit, self.margins = margins.mean(), margins / margins.mean()
        penalty, self.weights = penalty / weights.mean(), weights / weights.mean()

        mean, scale = self.weights @ x / count, np.sqrt(variance[1:] + penalty[1:] / count)
        z = (x - mean) / scale
        gram = ((z.T * self.weights) @ z + np.diag(penalty[1:] / scale**2)) / count
        require_finite(float(gram.sum() + penalty.sum() + self.unit))
        squares, vectors = np.linalg.eigh(gram)
        whitening = vectors / np.sqrt(squares)
        self.y = np.hstack([np.ones((count, 1)), z @ whitening])
        self.basis = np.zeros((len(variance), len(variance)))
        self.basis[1:, 1:] = whitening / scale[:, None]
        self.basis[0] = np.append(1, -mean @ self.basis[1:, 1:])
        self.penalty = (self.basis.T * penalty) @ self.basis

    def solve(self, loss: SquaredHinge, guess: Floats) -> Floats:
        """(1 + d,) the minimiser, or `guess` if there is no time to find it."""
        signs, x = loss.signs(self.block), self.block.x
        shortfall = self.margins - signs * (x.times(guess[1:, None])[:, 0] + guess[0]) / self.unit
        size = _LEAST_WORKING_SET + len(guess)
        working = np.zeros(len(signs), dtype=bool)
        working[np.argpartition(np.abs(shortfall), min(size, len(signs)) - 1)[:size]] = True
        for _ in range(_ROUNDS):
            if self.budget.expired or (whitened := self._solve_on(working, shortfall > 0, signs)) is None:
                break
            # Where the answer is 0, as for XOR, rounding errors must not decide the labels.
            guess = self.basis @ np.where(np.abs(whitened) > 1e-9, whitened, 0) * self.unit
            assumed, shortfall = shortfall > 0, self.margins - signs * (self.y @ whitened)
            crossed = np.flatnonzero((assumed != (shortfall > 0)) & ~working)
            if not len(crossed):
                break
            working[crossed[np.argsort(-np.abs(shortfall[crossed]))[:size]]] = True
        return guess

    def _solve_on(self, working: Mask, short: Mask, signs: Floats) -> Floats | None:
        squared, count = short & ~working, int(working.sum())
        roots = np.sqrt(4 * self.weights[squared])
        y = self.y[squared] * roots[:, None]
        parts = [self.penalty + y.T @ y, sparse.diags_array(4 * self.weights[working])]
        hessian = sparse.triu(2 * sparse.block_diag(parts), format="csc")
        linear = np.append(-2 * (roots * (signs * self.margins)[squared]) @ y, np.zeros(count))
        rows = sparse.csc_array(self.y[working] * signs[working, None])
        constraints = -sparse.hstack([rows, sparse.eye_array(count)], format="csc")
        chosen = clarabel.DefaultSettings()
        chosen.verbose, chosen.max_threads = False, self.budget.threads
        chosen.max_iter, chosen.time_limit = self.stopping.max_iterations, max(self.budget.seconds_left, 1e-3)
        chosen.tol_gap_abs = chosen.tol_gap_rel = chosen.tol_feas = self.stopping.tolerance
        cones = [clarabel.NonnegativeConeT(count)]
        result = clarabel.DefaultSolver(hessian, linear, constraints, -self.margins[working], cones, chosen).solve()
        self.iterations = max(self.iterations, result.iterations)
        return np.array(result.x[: len(self.basis)]) if str(result.status) in ("Solved", "AlmostSolved") else None
