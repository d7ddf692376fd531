"""The direct minimiser of ‖Ya − b‖² + l2·‖w‖²."""

from functools import partial

import numpy as np

from lindisc.solvers.moments import measure_moments, signed_margins
from lindisc.solvers.problem import Problem, Solution
from lindisc.solvers.scaling import Scaling


def solve_least_squares(problem: Problem, l2: float = 0.0, standardize: bool = True) -> Solution:
    """One against the rest. Of several minimisers, the one of least norm in standard units."""
    moments = measure_moments(problem.rows, partial(signed_margins, problem.decision))
    scaling = Scaling.of(moments)
    gram = moments.scatter * scaling.factor * scaling.factor[:, None] + np.diag(scaling.penalty(l2, standardize))
    cross = moments.cross * scaling.factor
    weights = cross @ np.linalg.pinv(gram, 1e-12, hermitian=True)
    objective = max(float(moments.target_squares.sum() - np.vdot(weights, cross)), 0.0)
    coefficients = scaling.to_caller(np.column_stack([moments.target_mean, weights]))
    return Solution(coefficients, "pinv", objective, history=[objective])
