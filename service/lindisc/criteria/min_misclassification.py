"""Minimum misclassification: ‖(Ya − b) − |Ya − b|‖², to which only the inequalities that fail contribute."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import ClassVar, Literal

import numpy as np

from lindisc.criteria.base import Capabilities, Criterion, Curve, Folds, Options
from lindisc.criteria.convex import fit_resolved, tune_penalty
from lindisc.criteria.fields import L1, L2, MaxIterations, Tolerance, refuse_tuned_value
from lindisc.criteria.tuning import shortfalls
from lindisc.matrix.arrays import Floats
from lindisc.matrix.coding import Coding
from lindisc.matrix.rows import Block
from lindisc.solvers.convex import Convex, default_tolerance
from lindisc.solvers.losses import SquaredHinge
from lindisc.solvers.penalty import Penalty
from lindisc.solvers.problem import Problem, Solution, Stopping

_MAX_ITERATIONS = {"newton": 1000, "cg": 10_000, "qp": 200}
_TOLERANCE = {"newton": 1e-8, "cg": 1e-12, "qp": 1e-8}


class MinMisclassificationOptions(Options):
    """Options of minimum misclassification."""

    solver_options: ClassVar[Mapping[str, tuple[str, ...]]] = {"l1": ("newton",)}

    solver: Literal["newton", "cg", "qp"] = "newton"
    """`newton` is the quickest. `cg` is conjugate gradient. `qp` is an interior-point method that holds all rows."""
    l2: L2 = 0.0
    """l2·‖w‖² is added to the objective. The bias is never penalised."""
    l1: L1 = 0.0
    """l1·‖w‖₁ is added to the objective, which sets weights to exactly 0. It acts in the same units as `l2`."""
    tune: bool = False
    """Choose `l2` by the criterion's value on held-out folds. With `l1` above 0, choose `l1` instead."""
    max_iterations: MaxIterations | None = None
    """The most steps for each discriminant. By default 1,000 for `newton`, 10,000 for `cg` and 200 for `qp`."""
    tolerance: Tolerance | None = None
    """Stop when the objective is within this share of its minimum. By default 1e-8; 1e-12 for `cg`, and 5e-5 on
    large sparse data."""

    def check(self) -> None:
        super().check()
        refuse_tuned_value("l2", self.tune and not self.l1, self.l2 != 0)

    def penalty(self) -> Penalty:
        return Penalty(self.l2, self.l1, self.standardize)


class MinMisclassification(Criterion[MinMisclassificationOptions]):
    name = "min-misclassification"
    summary = "Minimum misclassification: least squares on only those inequalities of Ya ≥ b that fail."
    options = MinMisclassificationOptions

    def capabilities(self, options: MinMisclassificationOptions) -> Capabilities:
        return Capabilities(
            margins=True,
            copies_held=6 if options.solver == "qp" else 0,
            sequential=options.l1 > 0,
            sparse=options.solver != "qp",
            tunes=options.tune,
            open_ended=options.changes("tune", "l1", "max_iterations", "tolerance"),
        )

    def fit(self, problem: Problem, options: MinMisclassificationOptions) -> Solution:
        method = _method(problem, options)
        if options.solver != "qp":
            return fit_resolved(problem, method, options.penalty())
        from lindisc.solvers.newton.qp import fit_qp

        solution = fit_qp(problem, SquaredHinge.for_each(problem.coding), options.penalty(), method.stopping)
        return replace(solution, resolved=asdict(method.stopping))

    def tune(self, problem: Problem, options: MinMisclassificationOptions, folds: Folds) -> Curve:
        # An interior-point method has no warm start, and with a penalty all solvers have one minimiser.
        method = _method(problem, MinMisclassificationOptions() if options.solver == "qp" else options)
        return tune_penalty(problem, folds, method, options.penalty(), _held_out_loss, "squared shortfall")


def _method(problem: Problem, options: MinMisclassificationOptions) -> Convex:
    solver, tolerance = options.solver, options.tolerance
    tolerance = default_tolerance(problem.rows, _TOLERANCE[solver]) if tolerance is None else tolerance
    stopping = Stopping(options.max_iterations or _MAX_ITERATIONS[solver], tolerance)
    return Convex(SquaredHinge.for_each(problem.coding), stopping, options.seed, conjugate_gradient=solver == "cg")


def _held_out_loss(scores: Floats, block: Block, coding: Coding) -> Floats:
    losses: Floats = 4 * (np.maximum(shortfalls(scores, block, coding), 0) ** 2).sum(axis=1)
    return losses
