"""Minimum squared error: ‖Ya − b‖²."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import ClassVar, Literal

from lindisc.criteria.base import Capabilities, Criterion, Curve, Folds
from lindisc.criteria.convex import l2_grid, tune_penalty
from lindisc.criteria.fields import L1, L2, Tolerance, refuse_tuned_value
from lindisc.criteria.stepping import SteppingOptions
from lindisc.criteria.tuning import shortfalls, tune_by_folds
from lindisc.matrix.arrays import Floats
from lindisc.matrix.coding import Coding
from lindisc.matrix.rows import Block
from lindisc.solvers.convex import Convex, default_tolerance
from lindisc.solvers.duality.operator import is_wide
from lindisc.solvers.least_squares.gradient_descent import descend
from lindisc.solvers.least_squares.normal_equations import NormalEquations
from lindisc.solvers.least_squares.pseudo_inverse import leave_one_out, solve_least_squares
from lindisc.solvers.least_squares.stored_moments import accumulate, moment_shapes
from lindisc.solvers.losses import SquaredError
from lindisc.solvers.online.learner import online_shapes
from lindisc.solvers.online.lms import train_lms, update_lms
from lindisc.solvers.penalty import Penalty
from lindisc.solvers.problem import Problem, Solution, Stopping

_ITERATIVE = ("gradient", "lms")


class MseOptions(SteppingOptions):
    """Options of minimum squared error."""

    solver_options: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "l1": ("pinv",),
        "step": _ITERATIVE,
        "schedule": _ITERATIVE,
        "initial_weights": _ITERATIVE,
        "max_iterations": _ITERATIVE,
        "tolerance": _ITERATIVE,
        "stop_on": ("gradient",),
        "shuffle": ("lms",),
    }

    solver: Literal["pinv", "gradient", "lms"] = "pinv"
    """`pinv` solves directly, `gradient` descends on all samples at once, and `lms` on one at a time (Widrow-Hoff)."""
    l2: L2 = 0.0
    """l2·‖w‖² is added to the objective. The bias is never penalised."""
    l1: L1 = 0.0
    """l1·‖w‖₁ is added to the objective, which sets weights to exactly 0. It acts in the same units as `l2`."""
    tune: bool = False
    """Choose `l2` by leave-one-out error, or in folds if rows belong together.
    With `l1` above 0, choose `l1` instead."""
    tolerance: Tolerance | None = None
    """`gradient` stops when what `stop_on` names is this small (by default 1e-11), and `lms` when the objective has
    settled to this share of itself (by default 1e-3). With `l1`, it is the share above the minimum (1e-10)."""
    stop_on: Literal["gradient", "step"] = "gradient"
    """What `gradient` compares with the tolerance: the relative length of the gradient, or the length of a step."""

    def check(self) -> None:
        # With l1 the default solver iterates too.
        without_limits = self.model_copy(update={"max_iterations": None, "tolerance": None})
        SteppingOptions.check(without_limits if self.l1 else self)
        refuse_tuned_value("l2", self.tune and not self.l1, self.l2 != 0)

    def penalty(self) -> Penalty:
        return Penalty(self.l2, self.l1, self.standardize)


class Mse(Criterion[MseOptions]):
    name = "mse"
    summary = "Minimum squared error: the least-squares solution of Ya = b."
    options = MseOptions

    def capabilities(self, options: MseOptions) -> Capabilities:
        return Capabilities(
            margins=True,
            sequential=options.solver == "lms" or options.l1 > 0,
            sparse=options.solver == "pinv",
            tunes=options.tune,
            open_ended=options.changes("tune", "l1", "max_iterations", "tolerance"),
        )

    def fit(self, problem: Problem, options: MseOptions) -> Solution:
        limits = options.max_iterations, options.tolerance
        if options.solver == "gradient":
            return descend(problem, options.penalty(), options.steps(), *limits, options.stop_on)
        if options.solver == "lms":
            return train_lms(problem, options.penalty(), options.steps(), *limits, options.shuffle, options.seed)
        if method := _in_place_of_pinv(problem, options):
            return replace(method.fit(problem, options.penalty()), separable=None)
        return _pinv(problem, options, None)

    def tune(self, problem: Problem, options: MseOptions, folds: Folds) -> Curve:
        if method := _in_place_of_pinv(problem, options):
            return tune_penalty(problem, folds, method, options.penalty(), _held_out_loss, "squared_error")
        if not problem.independent:
            return _tuned_in_folds(problem, options, folds)
        values, losses = leave_one_out(problem, options.standardize)
        return Curve("l2", "leave-one-out", "squared_error", values, losses, values[losses.index(min(losses))])

    def update(self, problem: Problem, options: MseOptions, state: Mapping[str, Floats]) -> Solution:
        if options.solver == "lms":
            return update_lms(problem, options.penalty(), options.steps(), options.shuffle, options.seed, state)
        return _pinv(problem, options, state)

    def state_shapes(self, options: MseOptions, width: int, coding: Coding) -> Mapping[str, tuple[int, ...]]:
        if options.solver == "pinv" and not options.l1:
            return moment_shapes(width, coding, options.class_weight == "balanced")
        return online_shapes(width, coding) if options.solver == "lms" else {}


def _in_place_of_pinv(problem: Problem, options: MseOptions) -> Convex | None:
    """With l1 there is no closed form, and on wide compressed rows no room for it."""
    if not (options.l1 or is_wide(problem.rows)):
        return None
    tolerance = default_tolerance(problem.rows, 1e-10) if options.tolerance is None else options.tolerance
    # Without l1 no option could raise the limit, so only time ends the run.
    stopping = Stopping(options.max_iterations or (1000 if options.l1 else 10**9), tolerance)
    return Convex(SquaredError.for_each(problem.coding), stopping, options.seed)


def _tuned_in_folds(problem: Problem, options: MseOptions, folds: Folds) -> Curve:
    """Leaving out a single row would leave its group, its period or its copies in."""

    def path(fold: Problem, values: Sequence[float]) -> Iterator[Floats]:
        equations = NormalEquations.of(fold)
        return (solve_least_squares(equations, replace(options.penalty(), l2=l2)).coefficients for l2 in values)

    return tune_by_folds(folds, "l2", l2_grid(problem, options.penalty()), path, _held_out_loss, "squared_error")


def _held_out_loss(scores: Floats, block: Block, coding: Coding) -> Floats:
    losses: Floats = (shortfalls(scores, block, coding) ** 2).sum(axis=1)
    return losses


def _pinv(problem: Problem, options: MseOptions, parent: Mapping[str, Floats] | None) -> Solution:
    moments = accumulate(problem, options.class_weight == "balanced", parent)
    return moments.kept_with(solve_least_squares(moments.equations, options.penalty()))
