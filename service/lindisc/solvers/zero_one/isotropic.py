"""Coordinates in which every direction matters about equally, whatever the units and the outliers.

An error depends only on the signs of scores, so each row [1, x] may be scaled to length 1. Doing that and whitening
in turn approaches Forster's radial isotropic position, where no far-away sample and no correlation hides the rest.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lindisc.matrix.arrays import Floats, Integers
from lindisc.matrix.scaling import Scaling
from lindisc.matrix.spectrum import principal_axes
from lindisc.solvers.zero_one.distinct import Distinct, Found, leads, rounded
from lindisc.solvers.zero_one.units import resolution, robust_scaling, scaled_rows

WHITENINGS = 3


@dataclass(frozen=True)
class IsotropicRows:
    """The distinct samples as unit rows. A solution `a` has a row of the same width for every class."""

    rows: Floats
    classes: Integers
    weights: Floats
    """Scaled to a mean of 1."""
    unavoidable: float
    """Errors at or below this cannot be improved on."""
    class_count: int
    units: Scaling
    basis: Floats
    """Turns rows in `units` into rows here, up to their length."""
    inverse: Floats
    sparse_axes: Sequence[tuple[Floats, Integers, Floats]]
    """For each feature that is mostly one value: its direction, the samples that differ, and how fast they move."""

    @staticmethod
    def of(samples: Distinct) -> "IsotropicRows":
        units = robust_scaling(samples.x)
        rows = scaled_rows(units, samples.x)
        for part in _parts(rows):
            part[:] = rounded(part, 32)
        differs = rows != 0
        sparse = np.flatnonzero(differs.sum(axis=0) < len(rows) / 2)
        touched = [np.flatnonzero(differs[:, feature]) for feature in sparse]
        _normalise(rows)
        bases, inverses = [], []
        for _ in range(WHITENINGS):
            turn, lengths = principal_axes(rows, max(3e-7, resolution(units)))
            bases.append(turn / lengths)
            inverses.append((turn * lengths).T)
            rows = _normalise(rows @ bases[-1])
        weights = (samples.weights / samples.weights.max()).clip(1e-100)
        weights /= weights.mean()
        unavoidable = float(weights[samples.outweighed].sum()) * (1 + 1e-12)
        basis, inverse = np.linalg.multi_dot(bases), np.linalg.multi_dot(inverses[::-1])
        axes = [(axis, some, rows[some] @ axis) for axis, some in zip(inverse.T[sparse], touched, strict=True)]
        return IsotropicRows(
            rows, samples.classes, weights, unavoidable, len(samples.numbers), units, basis, inverse, axes
        )

    @cached_property
    def coarse_rows(self) -> Floats:
        """In single precision, for the steps that need no more."""
        return self.rows.astype(np.float32)

    @cached_property
    def clearance(self) -> float:
        """The least lead, under a solution of length 1, that is more than rounding."""
        return max(2e-8, 2 * resolution(self.units))

    def from_caller(self, per_class: Floats) -> Floats:
        a = unit_length(self.units.to_varying(per_class) @ self.inverse.T)
        return np.asarray(np.rint(a * 2.0**16) / 2.0**16)

    def to_caller(self, a: Floats) -> Floats:
        return self.units.from_varying(a @ self.basis.T)

    @property
    def pass_work(self) -> float:
        """The work of scoring every sample once."""
        count, width = self.rows.shape
        return float(30_000 + count * (6 + 0.35 * width + self.class_count * (1.5 + 0.04 * width)))

    def judge(self, a: Floats) -> Found:
        return Found(self.errors(leads(a @ self.rows.T, self.classes)), a)

    def stakes(self, scores: Floats, classes: Integers, moved: int) -> tuple[Floats, Floats]:
        """The sign with which a rise in the score of `moved` adds to each sample's lead, and that lead.

        The lead is −∞ for a sample that loses to a third class, and so stays wrong whatever `moved` does.
        """
        signs = 2.0 * (classes == moved) - 1
        if len(scores) == 2:
            return signs, signs * (scores[moved] - scores[1 - moved])
        others = scores.copy()
        others[moved] = -np.inf
        lead = signs * (scores[moved] - others.max(axis=0))
        lead[(signs < 0) & (leads(others, classes) <= self.clearance)] = -np.inf
        return signs, lead

    def errors(self, leads: Floats) -> float:
        return float(self.weights @ ~(leads > self.clearance))


def unit_length(a: Floats) -> Floats:
    """The same decisions, with rows that sum to zero and lie about 1 apart."""
    centred: Floats = a - a.sum(axis=0) / len(a)
    length = math.sqrt(2 * np.vdot(centred, centred) / (len(a) - 1))
    return centred / length if 0 < length < np.inf else np.zeros_like(a)


def _parts(rows: Floats) -> list[Floats]:
    return np.array_split(rows, 1 + rows.size // 2**15)


def _normalise(rows: Floats) -> Floats:
    rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows)).clip(1e-300)[:, None]
    return rows
