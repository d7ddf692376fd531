"""Fitting an additive model: Σ log loss + ½·Σ βⱼ² / priorⱼ over β, in turn with the prior's variances."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from lindisc.matrix.arrays import Floats, Integers
from lindisc.matrix.coding import Coding
from lindisc.matrix.compressed import CompressedMatrix
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.rows import Block, join
from lindisc.solvers.additive.basis import Basis
from lindisc.solvers.additive.design import Design
from lindisc.solvers.additive.likelihood import Likelihood, derivatives, log_odds, scored, scores_of
from lindisc.solvers.additive.posterior import Curvature, Posterior
from lindisc.solvers.iteration import History
from lindisc.solvers.newton.directions import QuasiNewton
from lindisc.solvers.newton.hessian import Inverse
from lindisc.solvers.problem import Problem

_HELD_VARIANCE = 1e-12
"""The prior of a coefficient that is held at 0."""
_STEPS, _LAST_STEPS = 5, 40
_TOLERANCE, _LAST_TOLERANCE = 2e-3, 2e-5
"""How far above its minimum the objective may stay, as a share of it."""
_LAST_ROUNDS, _SETTLED = 3, 0.01
"""The Hessian is measured again while a round still gains that share of the objective."""
_MOST_WEIGHT = 20
"""Of a left-out sample, so that no single one decides."""
_EVIDENCE = 2.0
"""The log Bayes factor above which a term stays, however little it does."""
_NEGLIGIBLE = 1e-3
"""The share of the objective that a dropped term may cost."""


class AdditiveFit:
    def __init__(self, problem: Problem, design: Design, history: History, start: "AdditiveFit | None" = None) -> None:
        """Bases that `start` has too begin where it ended."""
        self.problem, self.design, self._history = problem, design, history
        self.coefficients = np.zeros((design.shapes.shape[1], problem.coding.discriminants))
        self.variances = design.first_variances.copy()
        self.free = np.ones(len(self.coefficients), bool)
        self.converged = False
        if start is None:
            self.coefficients[0] = log_odds(problem.class_totals, problem.coding)
        else:
            for basis in design.coefficients.keys() & start.design.coefficients.keys():
                self.coefficients[design.coefficients[basis]] = start.coefficients[start.design.coefficients[basis]]
                self.variances[design.components[basis]] = start.variances[start.design.components[basis]]
            self.coefficients[0] = start.weights_for(problem.class_totals)[0]
        self._move_to(self.coefficients)

    @property
    def weights(self) -> Floats:
        """(1 + d, scores), with the bias first."""
        return np.asarray(self.design.shapes @ self.coefficients)

    def weights_for(self, class_totals: Floats) -> Floats:
        """With the bias that suits samples in which the classes have other shares."""
        weights, coding = self.weights, self.problem.coding
        weights[0] += log_odds(class_totals, coding) - log_odds(self.problem.class_totals, coding)
        return weights

    @property
    def objective(self) -> float:
        return self._loss + float((self.coefficients**2 / self._prior[:, None]).sum()) / 2

    @property
    def _prior(self) -> Floats:
        return np.where(self.free, self.design.spectra @ self.variances, 0) + _HELD_VARIANCE

    def learn(self, rounds: int) -> None:
        """Improve the variances `rounds` times, then find the minimum under them. It stops early at the deadline."""
        for _ in range(rounds):
            self._measure()
            self._descend(_STEPS, _TOLERANCE)
            if self.problem.budget.expired:
                self._hold_monotone()
                return
            precisions = np.maximum(1 / self.posterior.variances - 1 / self._prior[:, None], 0)
            pulls = self.coefficients / self.posterior.variances
            self.variances = self.design.improved(self.variances, precisions, pulls, self.free)
        for _ in range(_LAST_ROUNDS):
            self._measure()
            before = self.objective
            self._descend(_LAST_STEPS, _LAST_TOLERANCE)
            if before - self.objective < _SETTLED * before or self.problem.budget.expired:
                break
        self._hold_monotone()

    def drop(self, bases: Sequence[Basis]) -> None:
        """Hold their coefficients at 0, and fit the others again."""
        self._hold(self._positions(bases))
        self._hold_monotone()

    def useless(self, terms: Sequence[Sequence[Basis]]) -> list[int]:
        """The terms for which the samples give little evidence, and which would not be missed, even all together."""
        if not terms:
            return []
        positions = list(map(self._positions, terms))
        costs, evidence = np.transpose([self.posterior.against_zero(self.coefficients, each) for each in positions])
        allowed = _NEGLIGIBLE * self.objective
        doubtful = [int(index) for index in costs.argsort() if evidence[index] < _EVIDENCE and costs[index] < allowed]
        # Of two columns that say the same, each alone would not be missed. Halving finds such a case in few tries.
        found, cost, pending = list[int](), 0.0, [doubtful] if doubtful else []
        while pending:
            batch = pending.pop()
            together = np.concatenate([positions[index] for index in found + batch])
            new_cost = self.posterior.against_zero(self.coefficients, together)[0]
            if new_cost - cost < allowed + costs[batch].sum():
                found, cost = found + batch, new_cost
            elif len(batch) > 1:
                pending += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
        return found

    def left_out(self, step: int, copies: bool) -> Block:
        """For every `step`th sample, the scores that it would get if it were left out, by one Newton step.

        With `copies` a weight counts equal samples, of which only one is left out.
        """
        of_block = partial(_left_out, self.weights, self.problem.coding, self.posterior, step, copies)
        return join(self.problem.rows.summarise(of_block))

    def scores(self) -> Block:
        """Those of the samples, which must be few enough to hold."""
        return join(self.problem.rows.summarise(partial(scored, self.weights)))

    def standard_errors(self) -> Floats:
        """(d, scores): of each weight, against its term's average."""
        width = self.problem.rows.width
        identity = CompressedMatrix(np.arange(width + 1), np.arange(width), np.ones(width), width)
        errors: Floats = np.sqrt(np.add(*self.posterior.score_variances(identity, with_bias=False)))
        return errors

    def _positions(self, bases: Sequence[Basis]) -> Integers:
        spans = [self.design.coefficients[basis] for basis in bases]
        return np.concatenate([np.arange(span.start, span.stop) for span in spans])

    def _move_to(self, coefficients: Floats) -> None:
        self.coefficients = coefficients
        of_block = partial(derivatives, self.weights, self.problem.coding)
        self._loss, self._gradient, self._by_feature = self.problem.rows.summarise(of_block)

    def _measure(self) -> None:
        self._curvature = Curvature.measure(self.problem, self.design, self.weights, self._by_feature, self._prior)
        self.posterior = Posterior(self.design, self._curvature, self._prior)

    def _descend(self, steps: int, tolerance: float) -> None:
        directions = QuasiNewton()
        for step in range(steps):
            start, before = self.coefficients, self.objective
            gradient = (start / self._prior[:, None] - self.design.shapes.T @ self._gradient) * self.free[:, None]
            direction, gap = directions.choose(start, gradient, Inverse(self.posterior.times))
            self.converged = gap <= tolerance * before
            if (self.converged and step) or gap <= 0 or (self.problem.budget.expired and self._history.iterations):
                return
            length = 1.0
            while True:
                self._move_to(start + length * direction * self.free[:, None])
                if (rise := self.objective - before) <= 1e-12 * before or length < 1e-9:
                    break
                # The minimum of the parabola through what is known.
                length *= max(0.1, gap * length / (rise + 2 * gap * length))
            self._history.record(self.objective)

    def _hold(self, positions: Integers) -> None:
        self.free[positions] = False
        self.posterior = Posterior(self.design, self._curvature, self._prior)
        self._move_to(self.coefficients * self.free[:, None])
        self._descend(_LAST_STEPS, _LAST_TOLERANCE)

    def _hold_monotone(self) -> None:
        while len(wrong := np.flatnonzero(self.design.nonnegative & (self.coefficients[:, 0] < 0))):
            self._hold(wrong)


def _left_out(
    weights: Floats, coding: Coding, posterior: Posterior, step: int, copies: bool, block: Block
) -> list[Block]:
    if step > 1 and not len(block := block.every(step)):
        return []
    scores = scores_of(block, weights)
    found, (joint, others) = Likelihood.of(scores, block, coding), posterior.score_variances(block.x, with_bias=True)
    copies_each = block.weights[:, None] if copies and block.weights is not None else 1
    # Without the sample the joint part is less certain. The other part is overstated already.
    spread = joint / np.maximum(1 - found.curvatures / copies_each * joint, 0.02) + others
    scores -= found.residuals / copies_each * spread
    heard = block.weights if copies or block.weights is None else np.minimum(block.weights, _MOST_WEIGHT)
    return [Block(DenseMatrix(scores), block.classes, heard)]
