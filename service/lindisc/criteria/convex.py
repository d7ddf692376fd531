"""What the criteria share that minimise a convex loss plus l2·‖w‖²."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from lindisc.criteria.base import Curve, Folds
from lindisc.criteria.tuning import SampleLoss, tune_by_folds
from lindisc.matrix.arrays import Floats
from lindisc.matrix.scaling import measure_scaling
from lindisc.solvers.losses import Loss
from lindisc.solvers.newton.fit import newton_path
from lindisc.solvers.penalty import Penalty
from lindisc.solvers.problem import Problem, Stopping


def tune_l2(
    problem: Problem,
    folds: Folds,
    losses: Sequence[Loss],
    penalty: Penalty,
    stopping: Stopping,
    held_out: SampleLoss,
    name: str,
    conjugate: bool = False,
) -> Curve:
    """Two values a decade, from a penalty that flattens every weight to one that hardly acts."""
    low, high = -6.0, 1.0
    if not penalty.standardize:
        scaling = measure_scaling(problem.rows)
        variances = 2 * np.log10(scaling.scale[scaling.varies]) if scaling.varies.any() else np.zeros(1)
        low, high = low + variances.min(), high + variances.max()
    exponents = np.linspace(high, low, min(round(2 * (high - low)) + 1, 29)) + np.log10(problem.class_totals.sum())
    grid = list(dict.fromkeys(float(f"{10**exponent:.2g}") for exponent in exponents.clip(-300, 100)))

    def path(fold: Problem, values: Sequence[float]) -> Iterator[Floats]:
        return newton_path(fold, losses, [replace(penalty, l2=l2) for l2 in values], stopping, conjugate)

    return tune_by_folds(folds, "l2", grid, path, held_out, name)
