"""The support vector machine: Σ max(0, 1 − aᵀy) + l2·‖w‖²."""

from typing import Annotated

import numpy as np
from pydantic import Field

from lindisc.criteria.base import Capabilities, Criterion, Curve, Folds, Options
from lindisc.criteria.convex import fit_resolved, tune_penalty
from lindisc.criteria.fields import MaxIterations, Tolerance, refuse_tuned_value
from lindisc.criteria.tuning import shortfalls
from lindisc.matrix.arrays import Floats
from lindisc.matrix.coding import Coding
from lindisc.matrix.rows import Block
from lindisc.solvers.convex import Convex, default_tolerance
from lindisc.solvers.losses import Hinge
from lindisc.solvers.penalty import Penalty
from lindisc.solvers.problem import Problem, Solution, Stopping


class SvmOptions(Options):
    """Options of the support vector machine."""

    l2: Annotated[float, Field(gt=0, le=1e100)] = 0.5
    """l2·‖w‖² is added to the objective. The bias is never penalised. LIBSVM's C is 1 / (2·l2)."""
    tune: bool = False
    """Choose `l2` by the hinge loss on held-out folds."""
    max_iterations: MaxIterations = 300
    """The most steps. On sparse rows a step is up to ten passes."""
    tolerance: Tolerance | None = None
    """Stop when the objective is within this share of its minimum. By default 1e-8, and 5e-5 on large sparse data."""

    def check(self) -> None:
        super().check()
        refuse_tuned_value("l2", self.tune, self.changes("l2"))

    def penalty(self) -> Penalty:
        return Penalty(self.l2, standardize=self.standardize)


class Svm(Criterion[SvmOptions]):
    name = "svm"
    summary = "The support vector machine: the widest margin, at a cost for each sample that falls short of it."
    options = SvmOptions

    def capabilities(self, options: SvmOptions) -> Capabilities:
        open_ended = options.changes("tune", "max_iterations", "tolerance")
        return Capabilities(margins=True, sequential=True, sparse=True, tunes=options.tune, open_ended=open_ended)

    def fit(self, problem: Problem, options: SvmOptions) -> Solution:
        return fit_resolved(problem, _method(problem, options), options.penalty())

    def tune(self, problem: Problem, options: SvmOptions, folds: Folds) -> Curve:
        return tune_penalty(problem, folds, _method(problem, options), options.penalty(), _held_out_loss, "hinge loss")


def _method(problem: Problem, options: SvmOptions) -> Convex:
    tolerance = default_tolerance(problem.rows, 1e-8) if options.tolerance is None else options.tolerance
    return Convex(Hinge.for_each(problem.coding), Stopping(options.max_iterations, tolerance), options.seed)


def _held_out_loss(scores: Floats, block: Block, coding: Coding) -> Floats:
    losses: Floats = np.maximum(shortfalls(scores, block, coding), 0).sum(axis=1)
    return losses
