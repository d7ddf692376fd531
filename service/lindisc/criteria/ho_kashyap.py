"""Ho-Kashyap: ‖Ya − b‖² over both a and b > 0."""

from typing import Annotated

from pydantic import Field

from lindisc.criteria.base import Capabilities, Criterion, Options
from lindisc.criteria.fields import MaxIterations, Tolerance
from lindisc.solvers.least_squares.ho_kashyap import train_ho_kashyap
from lindisc.solvers.problem import Problem, Solution


class HoKashyapOptions(Options):
    """Options of the Ho-Kashyap procedure."""

    step: Annotated[float, Field(gt=0, lt=1)] = 0.9
    """η in b ← b + η·(e + |e|)."""
    max_iterations: MaxIterations | None = None
    """The most iterations. By default it suits the table's size."""
    tolerance: Tolerance = 1e-6
    """Stop when an iteration lowers the objective by less than this share of it."""


class HoKashyap(Criterion[HoKashyapOptions]):
    name = "ho-kashyap"
    summary = "Ho-Kashyap: least squares with margins that grow, which tells whether the classes can be separated."
    options = HoKashyapOptions

    def capabilities(self, options: HoKashyapOptions) -> Capabilities:
        return Capabilities(margins=True, copies_held=3, open_ended=True)

    def fit(self, problem: Problem, options: HoKashyapOptions) -> Solution:
        return train_ho_kashyap(problem, options.step, options.max_iterations, options.tolerance)
