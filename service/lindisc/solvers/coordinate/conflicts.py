"""Equal rows of different classes. Their multipliers undo each other's steps, and would take millions of sweeps."""

import numpy as np

from lindisc.matrix.arrays import Floats
from lindisc.solvers.conjugates import Conjugate
from lindisc.solvers.duality.operator import Operator


class Conflicts:
    def __init__(self, operator: Operator, random: np.random.Generator) -> None:
        """One pass: equal rows are those with equal scores for random weights."""
        targets, a = operator.targets, np.append(0, random.random(operator.rows.width) * operator.scaling.factor)
        _, firsts, groups = np.unique(operator.scores(a[None])[0], return_index=True, return_inverse=True)
        mixed = np.bincount(groups, targets.classes != targets.classes[firsts][groups]) > 0
        self._rows = np.flatnonzero(mixed[groups])
        self._groups = (np.cumsum(mixed) - 1)[groups[self._rows]]

    def settle(
        self, conjugate: Conjugate, multipliers: Floats, signs: Floats, weights: Floats, margins: Floats
    ) -> None:
        """Raises both sides of each group alike, which moves no weight, to where the dual is highest.

        The arrays are (n,), for one discriminant. `multipliers` changes in place.
        """
        if not len(self._rows):
            return
        rows, count = self._rows, self._groups.max() + 1
        sides = (signs[rows] > 0) * count + self._groups

        def by_side(values: Floats) -> Floats:
            return np.bincount(sides, values, 2 * count).astype(np.float64).reshape(2, count)

        totals, pulls = by_side(weights[rows]), by_side(multipliers[rows])
        opposed = np.tile(totals.all(axis=0), 2)[sides]
        totals[totals == 0] = 1
        margins, pulls = by_side((weights * margins)[rows]) / totals, pulls - pulls.min(axis=0)
        low, high = np.zeros(count), (conjugate.upper * totals - pulls).min(axis=0)
        if conjugate.softness:
            high = totals.min(axis=0) * margins.sum(axis=0) / conjugate.softness
        for _ in range(60):
            middle = (low + high) / 2
            rising = conjugate.slope(pulls + middle, totals, margins).sum(axis=0) > 0
            low, high = np.where(rising, middle, low), np.where(rising, high, middle)
        shares = np.minimum((pulls + low) / totals, conjugate.upper)
        multipliers[rows[opposed]] = (shares.ravel()[sides] * weights[rows])[opposed]
