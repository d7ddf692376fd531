"""Dual coordinate descent: Σ loss + Σ ridge·w², one row's multiplier at a time, for all classes in one pass.

With z = x − mean and reach = 1 / (2·ridge), the weights are w = reach·Σ α·sign·z. Centring changes only the bias, and
takes away the one direction that all rows share, which would slow the descent. It is never applied to the cells.

The free bias asks that the imbalance Σ α·sign be 0. That is the method of multipliers: within a sweep the bias follows
the imbalance like a spring of some stiffness, and after each sweep the spring is anchored anew.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from lindisc.matrix.arrays import Floats, Integers, Mask, Reals
from lindisc.matrix.compressed import CompressedMatrix
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.rows import Block
from lindisc.matrix.runner import Threads, shares
from lindisc.solvers.compiled import arrays_of
from lindisc.solvers.coordinate.conflicts import Conflicts
from lindisc.solvers.coordinate.dual_kernel import CLASS, CURVATURE, MARGIN, NOTES, OVERLAP, WEIGHT, measure_rows, sweep
from lindisc.solvers.coordinate.windows import windows_of
from lindisc.solvers.duality.gap import Objective, Point, Search, aim_of
from lindisc.solvers.duality.operator import Operator
from lindisc.solvers.losses import OneSided

_STIFFNESS = 0.02
"""As a share of a typical row's curvature."""
_PASSES_PER_CHECK = 10
_SETTLED = 0.3
"""A multiplier at its bound is left alone while its slope exceeds this share of the last sweep's steepest."""
_TRIAL_GAIN = 0.002
"""Scores are good enough to calibrate on once a sweep adds only this share to the dual."""
_MANY_ROWS, _RUN = 2**15, 8
_FAIR_CHECKS, _HOPELESS_CHECKS = 4, 30


class DualDescent:
    """The losses are of one kind. Each feature that varies needs a ridge above 0."""

    _settled_beyond: float
    _risen: float
    """What the sweeps have added to the dual."""

    def __init__(
        self, operator: Operator, losses: Sequence[OneSided], ridge: Floats, seed: int, precision: type = np.float64
    ) -> None:
        targets, (count, width), outputs = operator.targets, (operator.rows.count, operator.rows.width), len(losses)
        operator.require(outputs, per_row=7, per_feature=5)
        self._operator, self._losses, self._ridge, self._conjugate = operator, losses, ridge, losses[0].conjugate
        self._own_classes = np.array([loss.own for loss in losses], np.float64)
        self._random = np.random.default_rng(seed)
        self._windows = windows_of(operator, self._random)

        features, mean = np.zeros((width, 2)), operator.scaling.mean - operator.origin
        np.divide(0.5, ridge, out=features[:, 0], where=operator.scaling.varies)
        self._reach, self._drift = features[:, 0], np.multiply(features[:, 0], mean, out=features[:, 1])
        self._mean_length = float(mean @ self._drift)
        self._notes = notes = np.empty((count, NOTES))
        for window in self._windows:
            notes[window.members] = _measured(features, window.read(), operator.budget.threads)
        lengths = np.maximum(notes[:, CURVATURE] - 2 * notes[:, OVERLAP] + self._mean_length, 0)
        # Under a strong penalty the rows are short, and the spring alone must carry the bias to its place.
        self._stiffness = float(max(_STIFFNESS * np.median(lengths), 1 / targets.total(np.ones(count))))
        notes[:, CURVATURE], notes[:, CLASS] = lengths + self._stiffness, targets.classes
        notes[:, WEIGHT], notes[:, MARGIN] = (
            1 if each is None else each for each in (targets.weights, targets.margins)
        )

        self._multipliers = np.zeros((count, outputs))
        self._table: Reals = np.zeros((width, outputs + 1), precision)
        self._table[:, -1] = self._reach
        self._imbalance, self._offset, self._risen = np.zeros(outputs), np.zeros(outputs), 0.0
        self._unsettle_all()

    @property
    def window_count(self) -> int:
        return len(self._windows)

    @property
    def weights(self) -> Reals:
        """(d, k), in the precision that was asked for."""
        weights = np.multiply.outer(self._drift, -self._imbalance, dtype=self._table.dtype)
        weights += self._table[:, :-1]
        return weights

    @property
    def bias(self) -> Floats:
        """(k,), for the operator's shifted features."""
        return self._offset - self._imbalance * (self._mean_length + self._stiffness)

    @property
    def _coefficients(self) -> Floats:
        return np.hstack([self.bias[:, None], self.weights.T])

    def sweep(self) -> float:
        """Visits the unsettled rows once, in random order. Gives the dual's gain."""
        form, gain, steepest = self._conjugate, 0.0, 0.0
        for index in self._random.permutation(len(self._windows)):
            window, order = self._windows[index], self._orders[index]
            _shuffle(order, self._random)
            multipliers = self._multipliers[window.members]
            gained, slope, kept = sweep(
                *arrays_of(window.read()),
                self._notes[window.members],
                order,
                self._own_classes,
                multipliers,
                self._table,
                self._imbalance,
                self._offset,
                self._stiffness + self._mean_length,
                form.softness,
                form.lower,
                form.upper,
                form.entropic,
                self._settled_beyond,
            )
            self._multipliers[window.members], self._orders[index] = multipliers, order[:kept]
            gain, steepest = gain + gained, max(steepest, slope)
        self._offset += self._stiffness * self._imbalance
        self._settled_beyond, self._risen = _SETTLED * steepest, self._risen + gain
        return gain

    def held_out_scores(self, rows: Mask) -> Block | None:
        """Learns the other rows first, and scores these. None if that does not settle soon. Call it before `search`."""
        self._unsettle(~rows)
        if (gain := self._sweep_until(_TRIAL_GAIN, _PASSES_PER_CHECK)) > _TRIAL_GAIN:
            self._settle_conflicts()
            gain = self._sweep_until(_TRIAL_GAIN, 2 * _PASSES_PER_CHECK)
        self._unsettle_all()
        if gain > _TRIAL_GAIN or not rows.any():
            return None
        targets, scores = self._operator.targets.take(rows), self._operator.scores(self._coefficients)
        return Block(DenseMatrix(scores.T[rows]), targets.classes, targets.weighted(np.ones(len(targets))))

    def search(self, tolerance: float, patient: bool) -> Search:
        """Checks the gap when the gains suggest that it has closed. Unless `patient`, it ends if that is far off."""
        weights, margins, multipliers = self._notes[:, WEIGHT], self._notes[:, MARGIN], self._multipliers.T
        gaps: list[float] = []
        gap_per_gain, earlier = 3.0, None
        while True:
            enough = aim_of(tolerance) / gap_per_gain
            gain = self._sweep_until(enough, _PASSES_PER_CHECK)
            point, reached = self._check()
            yield point
            gaps.append(max(point.gap / point.objective, 1e-16))
            if not patient and _hopeless(gaps, tolerance):
                return
            gap_per_gain, slow = 1.5 * gaps[-1] / max(gain, 1e-300), gain > enough
            if (slow or gaps[-1] > 0.01) and len(gaps) < _FAIR_CHECKS:
                self._settle_conflicts()
            if self._conjugate.entropic:
                continue
            slopes = self._conjugate.slope(multipliers, weights, margins) - reached
            self._unsettle(self._free_rows(slopes))
            if slow:
                now = multipliers.copy()
                if earlier is not None:
                    self._leap(now - earlier, slopes)
                earlier = now

    def _sweep_until(self, enough: float, most_passes: int) -> float:
        """Until a sweep adds only this share to the dual. Gives the last one's share."""
        passes = 0.0
        while True:
            # A sweep of few rows still costs its call, and a window on file is read whole.
            passes += sum(map(len, self._orders)) / len(self._notes) + (0.01 if len(self._windows) == 1 else 0.2)
            share = self.sweep() / (self._risen or 1.0)
            if share <= enough or passes >= most_passes or self._operator.budget.expired:
                return share

    def _check(self) -> tuple[Point, Floats]:
        """The point with its bound, measured on the rows themselves, and the (k, n) margins that the rows reach."""
        operator, a = self._operator, self._coefficients
        scores, slopes = operator.scores(a), -self._signs * self._multipliers.T
        gradient, reached = operator.sums(slopes), scores * self._signs
        value = bound = 0.0
        for k, loss in enumerate(self._losses):
            objective, own = Objective(operator, loss, self._ridge, np.zeros(1)), slice(k, k + 1)
            bound += objective.lower_bound(slopes[own], gradient[own], a[own])
            least, stretch = _stretched(objective, scores[own], objective.penalty(a[own]))
            value += least
            a[own] *= stretch
        return Point(a, float(value), bound, bool(reached.min() > 0)), reached

    @cached_property
    def _signs(self) -> Floats:
        return np.array([loss.signs(self._operator.targets) for loss in self._losses])

    @cached_property
    def _conflicts(self) -> Conflicts:
        return Conflicts(self._operator, self._random)

    def _settle_conflicts(self) -> None:
        for multipliers, signs in zip(self._multipliers.T, self._signs, strict=True):
            self._conflicts.settle(self._conjugate, multipliers, signs, self._notes[:, WEIGHT], self._notes[:, MARGIN])

    def _bounds(self) -> tuple[Floats, Floats]:
        return self._conjugate.lower * self._notes[:, WEIGHT], self._conjugate.upper * self._notes[:, WEIGHT]

    def _unsettle(self, rows: Mask) -> None:
        self._orders: list[Integers] = [np.flatnonzero(rows[window.members]) for window in self._windows]

    def _unsettle_all(self) -> None:
        self._settled_beyond = math.inf
        self._unsettle(np.ones(len(self._notes), bool))

    def _free_rows(self, slopes: Floats) -> Mask:
        """Those with a multiplier that its slope, of (k, n), does not hold firmly at a bound."""
        (lower, upper), multipliers, beyond = self._bounds(), self._multipliers.T, self._settled_beyond
        held = ((multipliers <= lower) & (slopes < -beyond)) | ((multipliers >= upper) & (slopes > beyond))
        return np.asarray(~held.all(axis=0))

    def _leap(self, course: Floats, slopes: Floats) -> None:
        """Goes on along the (k, n) course of the last sweeps, as far as the dual rises.

        Where a few rows contradict each other, their multipliers only creep towards their bounds.
        """
        (lower, upper), multipliers = self._bounds(), self._multipliers.T

        def best_length(step: Floats) -> tuple[Floats, Floats]:
            sums = self._operator.sums(step * self._signs)
            imbalance, moved = sums[:, 0], sums[:, 1:] * self._reach
            centred = moved - np.outer(imbalance, self._drift)
            curvature = 2 * centred**2 @ self._ridge + self._stiffness * imbalance**2
            curvature += self._conjugate.softness * step**2 @ (1 / self._notes[:, WEIGHT])
            rise = (slopes * step).sum(axis=1) - self._stiffness * self._imbalance * imbalance
            return np.maximum(rise, 0) / np.maximum(curvature, 1e-100), sums

        course[((multipliers <= lower) & (course < 0)) | ((multipliers >= upper) & (course > 0))] = 0
        lengths = best_length(course)[0]
        for _ in range(4):
            step = np.clip(multipliers + lengths[:, None] * course, lower, upper) - multipliers
            taken, sums = best_length(step)
            if (taken[lengths > 0] > 0.5).all():
                break
            lengths[taken <= 0.5] /= 4
        taken = np.minimum(taken, 1)[:, None]
        np.clip(multipliers + taken * step, lower, upper, out=multipliers)
        sums *= taken
        self._table[:, :-1] += (sums[:, 1:] * self._reach).T
        self._imbalance += sums[:, 0]
        self._offset += sums[:, 0] * (self._stiffness + self._mean_length) - sums[:, 1:] @ self._drift
        self._unsettle_all()


def _measured(features: Floats, matrix: CompressedMatrix, threads: int) -> Floats:
    (indptr, indices, values), notes = arrays_of(matrix), np.empty((matrix.shape[0], NOTES))

    def measure(rows: Sequence[int]) -> None:
        measure_rows(indptr[rows[0] :], indices, values, features, notes[rows[0] : rows[-1] + 1])

    Threads(threads).reduce(shares(range(len(notes)), threads), measure, lambda left, right: None)
    return notes


def _shuffle(order: Integers, random: np.random.Generator) -> None:
    """In place. Among very many rows a few neighbours stay together, as memory gives those far sooner."""
    run = _RUN if len(order) > _MANY_ROWS else 1
    runs = order[: len(order) // run * run].reshape(-1, run)
    runs[:] = runs[random.permutation(len(runs))]


def _stretched(objective: Objective, scores: Floats, penalty: float) -> tuple[float, float]:
    """The least objective among a few multiples of the coefficients, and that multiple.

    Under a faint penalty, rows that fall a hair short of their margin cost far more than slightly longer weights.
    """

    def at(stretch: float) -> tuple[float, float]:
        return objective.loss.value(stretch * scores, objective.operator.targets) + stretch**2 * penalty, stretch

    best = at(1.0)
    if objective.loss.reaches_zero:
        for stretch in 1 + np.logspace(-12, -1, 23) if best[0] - penalty > 1e-12 * penalty else ():
            if (tried := at(stretch))[0] > best[0] * (1 + 1e-14):
                break
            best = tried
    return best


def _hopeless(gaps: Sequence[float], tolerance: float) -> bool:
    """Whether the gap, falling as it lately has, would need too many checks."""
    if len(gaps) < _FAIR_CHECKS:
        return False
    rate = min(gaps) / min(gaps[: 1 - _FAIR_CHECKS])
    return bool(min(gaps) * rate ** (_HOPELESS_CHECKS / (_FAIR_CHECKS - 1)) > tolerance)
