"""Minimum misclassification: ‖(Ya − b) − |Ya − b|‖², to which only the inequalities that fail contribute."""

from dataclasses import asdict, replace
from typing import Literal

import numpy as np

from lindisc.criteria.base import Capabilities, Criterion, Curve, Folds, Options
from lindisc.criteria.convex import tune_l2
from lindisc.criteria.fields import L2, MaxIterations, Tolerance, refuse_tuned_value
from lindisc.matrix.arrays import Floats
from lindisc.matrix.coding import Coding
from lindisc.matrix.rows import Block
from lindisc.solvers.losses import SquaredHinge
from lindisc.solvers.newton.fit import fit_newton
from lindisc.solvers.penalty import Penalty
from lindisc.solvers.problem import Problem, Solution, Stopping

_MAX_ITERATIONS = {"newton": 1000, "cg": 10_000, "qp": 200}
_TOLERANCE = {"newton": 1e-8, "cg": 1e-12, "qp": 1e-8}


class MinMisclassificationOptions(Options):
    """Options of minimum misclassification."""

    solver: Literal["newton", "cg", "qp"] = "newton"
    """`newton` is the quickest. `cg` is conjugate gradient. `qp` is an interior-point method that holds all rows."""
    l2: L2 = 0.0
    """l2·‖w‖² is added to the objective. The bias is never penalised."""
    tune: bool = False
    """Choose `l2` by the criterion's value on held-out folds."""
    max_iterations: MaxIterations | None = None
    """The most steps for each discriminant. By default 1,000 for `newton`, 10,000 for `cg` and 200 for `qp`."""
    tolerance: Tolerance | None = None
    """Stop when the objective is within this share of its minimum. By default 1e-12 for `cg`, else 1e-8."""

    def check(self) -> None:
        super().check()
        refuse_tuned_value("l2", self.tune, self.l2 != 0)

    def penalty(self) -> Penalty:
        return Penalty(self.l2, standardize=self.standardize)

    def stopping(self) -> Stopping:
        tolerance = _TOLERANCE[self.solver] if self.tolerance is None else self.tolerance
        return Stopping(self.max_iterations or _MAX_ITERATIONS[self.solver], tolerance)


class MinMisclassification(Criterion[MinMisclassificationOptions]):
    name = "min-misclassification"
    summary = "Minimum misclassification: least squares on only those inequalities of Ya ≥ b that fail."
    options = MinMisclassificationOptions

    def capabilities(self, options: MinMisclassificationOptions) -> Capabilities:
        return Capabilities(
            margins=True,
            copies_held=6 if options.solver == "qp" else 0,
            tunes=options.tune,
            open_ended=options.changes("tune", "max_iterations", "tolerance"),
        )

    def fit(self, problem: Problem, options: MinMisclassificationOptions) -> Solution:
        stopping, losses = options.stopping(), _losses(problem.coding)
        if options.solver == "qp":
            from lindisc.solvers.newton.qp import fit_qp

            solution = fit_qp(problem, losses, options.penalty(), stopping)
        else:
            solution = fit_newton(problem, losses, options.penalty(), stopping, options.solver == "cg")
        return replace(solution, resolved=asdict(stopping))

    def tune(self, problem: Problem, options: MinMisclassificationOptions, folds: Folds) -> Curve:
        # An interior-point method has no warm start, and with a penalty all solvers have one minimiser.
        stopping = (MinMisclassificationOptions() if options.solver == "qp" else options).stopping()
        losses, conjugate = _losses(problem.coding), options.solver == "cg"
        return tune_l2(
            problem, folds, losses, options.penalty(), stopping, _held_out_loss, "squared shortfall", conjugate
        )


def _losses(coding: Coding) -> list[SquaredHinge]:
    return [SquaredHinge(own) for own in ([coding.positive] if coding.class_count == 2 else range(coding.class_count))]


def _held_out_loss(scores: Floats, block: Block, coding: Coding) -> Floats:
    margins = 1.0 if block.margins is None else block.margins[:, None]
    shortfall = np.maximum(margins - scores * coding.signs(block.classes), 0)
    losses: Floats = 4 * np.einsum("nk,nk->n", shortfall, shortfall)
    return losses
