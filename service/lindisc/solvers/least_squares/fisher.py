"""Linear discriminant analysis, from the least-squares fit to the classes' indicators.

The total scatter is the within-class scatter plus a term of rank K − 1. So Woodbury's identity turns the
least-squares weights into Σ⁻¹μ with one K × K eigenproblem, and everything that makes those weights accurate, for
collinear or wide data too, carries over.
"""

from dataclasses import replace

import numpy as np

from lindisc.errors import Notice
from lindisc.matrix.arrays import Floats
from lindisc.matrix.coding import Coding
from lindisc.solvers.least_squares.normal_equations import NormalEquations
from lindisc.solvers.penalty import Penalty
from lindisc.solvers.problem import Solution

LEAST_WITHIN_SHARE = 1e-9
"""In no direction is less of the variance than this taken to lie within the classes, so weights stay finite."""


def solve_fisher(
    equations: NormalEquations,
    coding: Coding,
    class_totals: Floats,
    shrinkage: float,
    standardize: bool,
    priors: list[float] | None,
) -> Solution:
    """Scores are log posterior odds for Gaussians that share (1 − s)·Σ + s·(tr Σ / d)·I."""
    total, roots = equations.moments.total, np.sqrt(class_totals)[:, None]
    # Row k is √nₖ·(μₖ − μ) in standard units, so the between-class scatter is betweenᵀ·between.
    between = _per_class(equations.cross, coding) / roots
    kept = max(1 - shrinkage, 1e-12)
    units = Penalty(standardize=standardize).units(equations.scaling, equations.prior)
    l2 = shrinkage / kept * _mean_within(equations, between, units) if shrinkage else 0.0
    ridge = equations.solve(Penalty(l2, standardize=standardize))
    fitted = _per_class(ridge.weights, coding) / roots

    shares, axes = np.linalg.eigh(between @ fitted.T)
    within = np.maximum(1 - shares, LEAST_WITHIN_SHARE)
    weights = (axes / within) @ (axes.T @ fitted) * (total / kept / roots)
    chances = class_totals if priors is None else np.array(priors)
    bias = np.log(chances) - np.log(chances.sum()) - 0.5 * np.einsum("kj,kj->k", weights, between / roots)
    standard = np.column_stack([bias, weights])
    if coding.class_count == 2:
        standard = standard[[coding.positive]] - standard[[1 - coding.positive]]

    ratio = max(float((shares / within).sum() / kept), 0.0)
    notices = ridge.notices + ((_SINGULAR_NOTICE,) if ratio > 0.5 / LEAST_WITHIN_SHARE else ())
    return replace(ridge, notices=notices).solution(equations.scaling.to_caller(standard), "lda", ratio)


def _per_class(signed: Floats, coding: Coding) -> Floats:
    """From what is linear in the centred targets ±1 to the same for each class's indicator."""
    return signed / 2 if coding.class_count > 2 else coding.signs(np.arange(2)) * signed / 2


def _mean_within(equations: NormalEquations, between: Floats, units: Floats) -> float:
    """The mean diagonal of the within-class scatter, in the penalty's units, over the features that vary."""
    varies, total = equations.scaling.varies, equations.moments.total
    within = np.maximum(total - (between**2).sum(axis=0), LEAST_WITHIN_SHARE * total)
    return float((within / units**2)[varies].mean()) if varies.any() else 0.0


_SINGULAR_NOTICE = Notice(
    "singular_covariance",
    "In some direction the classes differ but do not vary, so the probabilities are 0 and 1 and should not be "
    "trusted. Set shrinkage or tune, or look for a feature that gives the label away.",
)
