"""What the criteria share that minimise a convex loss plus l2·‖w‖²."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from lindisc.criteria.base import Curve, Folds
from lindisc.criteria.tuning import SampleLoss, tune_by_folds
from lindisc.matrix.scaling import measure_scaling
from lindisc.solvers.convex.fit import Settings, convex_path
from lindisc.solvers.convex.losses import Loss
from lindisc.solvers.problem import Problem


def tune_l2(
    problem: Problem, folds: Folds, losses: Sequence[Loss], settings: Settings, held_out: SampleLoss, name: str
) -> Curve:
    """Two values a decade, from a penalty that flattens every weight to one that hardly acts."""
    low, high = -6.0, 1.0
    if not settings.standardize:
        scaling = measure_scaling(problem.rows)
        variances = 2 * np.log10(scaling.scale[scaling.varies]) if scaling.varies.any() else np.zeros(1)
        low, high = low + variances.min(), high + variances.max()
    exponents = np.linspace(high, low, min(round(2 * (high - low)) + 1, 29)) + np.log10(problem.class_totals.sum())
    grid = list(dict.fromkeys(float(f"{10**exponent:.2g}") for exponent in exponents.clip(-300, 100)))
    return tune_by_folds(folds, "l2", grid, partial(convex_path, losses, settings), held_out, name)
