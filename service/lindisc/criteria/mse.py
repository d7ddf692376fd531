"""Minimum squared error: ‖Ya − b‖²."""

from typing import Literal

from lindisc.criteria.base import Criterion, Options
from lindisc.criteria.fields import L2
from lindisc.solvers.least_squares import solve_least_squares
from lindisc.solvers.problem import Problem, Solution


class MseOptions(Options):
    """Options of minimum squared error."""

    solver: Literal["pinv"] = "pinv"
    """`pinv` solves directly."""
    l2: L2 = 0.0
    """l2·‖w‖² is added to the objective. The bias is never penalised."""


class Mse(Criterion[MseOptions]):
    name = "mse"
    summary = "Minimum squared error: the least-squares solution of Ya = b."
    options = MseOptions
    uses_margins = True

    def fit(self, problem: Problem, options: MseOptions) -> Solution:
        return solve_least_squares(problem, options.l2, options.standardize)
