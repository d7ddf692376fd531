"""Whether a point where Newton's method came to rest is the minimum, and if not, the way on.

The method's own estimate, ½·gᵀH⁻¹g, fails in two ways. H can lose a weak direction to rounding, as it does for nearly
equal columns. And a far row that is just on its own side can lend H a huge curvature, though nothing stops it from
moving further out. A row can do that only if its loss is about as small as the estimate. Without the curvature of
such *settled* rows, the estimate is a duality gap.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lindisc.matrix.arrays import Floats, Mask
from lindisc.matrix.rows import Block
from lindisc.matrix.spectrum import triangle
from lindisc.solvers.losses import Loss, Terms
from lindisc.solvers.newton.hessian import NULL_SINGULAR_VALUE, Form, Hessian, Inverse, augmented
from lindisc.solvers.newton.passes import Search, Sums, gradient_of, scores_of, terms_at

_MOST_CONSTRAINTS = 256
"""Of one block."""


@dataclass(frozen=True)
class Verdict:
    sums: Sums
    """At the point, with a Hessian that leaves out the settled rows."""
    gap: float
    """How far the objective may be above its minimum."""
    direction: Floats
    inverse: Inverse


@dataclass(frozen=True)
class Check:
    """Of the point `a`, for loss + Σ penalty·a². The vectors are those of `Hessian.inverse`."""

    loss: Loss
    a: Floats
    penalty: Floats
    variance: Floats
    offset: Floats
    form: Form
    factored: bool
    allowed: float
    """The gap that counts as none."""

    def run(self, blocked: bool) -> Search[Verdict]:
        """One pass, and another if the Hessian is singular. `blocked` says that the last direction led nowhere."""
        sums: Sums = yield self._sums
        assert sums.hessian is not None
        inverse = sums.hessian.inverse(self.penalty, self.variance, self.offset)
        if inverse.null is not None and not self.factored:
            curvature, rounding = yield partial(self._curvature_along, inverse.null)
            if curvature + 2 * np.vdot(self.penalty * inverse.null, inverse.null) > rounding + NULL_SINGULAR_VALUE**2:
                return (yield from replace(self, factored=True).run(blocked))
        gradient = sums.gradient + 2 * self.penalty * self.a
        direction = -inverse.times(gradient)
        verdict = Verdict(sums, -float(np.vdot(gradient, direction)) / 2, direction, inverse)
        if verdict.gap <= self.allowed or self.form != "exact" or not blocked:
            return verdict
        gradient, constraints, multipliers = yield self._constraints
        if not multipliers:
            return verdict
        if not self.factored:
            return (yield from replace(self, factored=True).run(blocked))
        return self._released(
            verdict, gradient + 2 * self.penalty * self.a, np.vstack(constraints), np.array(multipliers)
        )

    def _released(self, verdict: Verdict, gradient: Floats, constraints: Floats, present: Floats) -> Verdict:
        """The Newton step δ if each settled row c resists one way only: gᵀδ + ½·δᵀHδ + ½·Σ min(cᵀδ − μ₀, 0)².

        Its dual is to minimise ½·‖g − Σ μ·c‖² in the metric H⁻¹, plus ½·‖μ − μ₀‖², over μ ≥ 0. μ₀ is `present`.
        """
        from scipy.optimize import nnls

        root, hessian = verdict.inverse.root[0], verdict.sums.hessian
        assert hessian is not None
        columns = constraints @ root
        strongest = np.argsort(-np.linalg.norm(columns, axis=1))[:_MOST_CONSTRAINTS]
        system = np.vstack([columns[strongest].T, np.eye(len(strongest))])
        right = np.append(gradient.ravel() @ root, present[strongest])
        multipliers, distance = nnls(system / np.linalg.norm(system, axis=0), right, maxiter=30 * len(strongest))
        binding = replace(hessian, values=triangle(hessian.values, constraints[None, strongest[multipliers > 0]]))
        direction = -binding.inverse(self.penalty, self.variance, self.offset).times(gradient)
        return replace(
            verdict, gap=float(distance**2 - present[strongest] @ present[strongest]) / 2, direction=direction
        )

    def _terms(self, block: Block) -> tuple[Terms, Floats, Mask]:
        """With the (outputs, n) curvature, and where it is settled. For a softmax, that is rival by rival."""
        terms = terms_at(self.loss, self.a, self.factored, block)
        curvature = terms.curvature()
        settled = (terms.derivative**2 <= 8 * self.allowed * curvature) & (curvature > 0)
        if terms.probabilities is not None:
            settled[block.classes, np.arange(len(block))] = False
        return terms, curvature, settled

    def _unsettled(self, block: Block) -> tuple[Terms, Floats, Floats | None]:
        terms, curvature, settled = self._terms(block)
        if terms.probabilities is None:
            return terms, curvature * ~settled, None
        p = terms.probabilities * ~settled
        return terms, block.weighted(p * (p.sum(axis=0) - p)), p

    def _sums(self, block: Block) -> Sums:
        terms, curvature, p = self._unsettled(block)
        return Sums.of(
            terms, block, Hessian.of(block, curvature, p, self.form, "factored" if self.factored else "double")
        )

    def _curvature_along(self, direction: Floats, block: Block) -> tuple[float, float]:
        """From the scores, which hold twice the digits of a Hessian; and what the features' rounding explains."""
        _, curvature, p = self._unsettled(block)
        change = scores_of(direction, block)
        if p is not None and self.form == "exact":
            change, curvature = change - (p * change).sum(axis=0) / p.sum(axis=0), block.weighted(p)
        rounding = curvature.sum(axis=1) @ ((direction * self.offset) ** 2).sum(axis=1)
        return float(np.vdot(curvature * change, change)), float(rounding)

    def _constraints(self, block: Block) -> tuple[Floats, list[Floats], list[float]]:
        """The gradient of the other rows; and for each settled one c, its margin's gradient × √curvature, and μ₀."""
        terms, curvature, settled = self._terms(block)
        derivative, (outputs, rows) = terms.derivative * ~settled, settled.nonzero()
        sizes = curvature[settled] * block.x.squared().times(1 / self.variance[1:, None])[rows, 0]
        farthest = np.argsort(-sizes)[:_MOST_CONSTRAINTS]
        outputs, rows = outputs[farthest], rows[farthest]
        signs = self.loss.signs(block).reshape(derivative.shape)
        sides = signs[:, rows].T
        if terms.probabilities is not None:
            derivative += (signs > 0) * (terms.derivative * settled).sum(axis=0)
            sides = (sides > 0) - np.eye(len(signs))[outputs]
        roots = np.sqrt(curvature[outputs, rows])
        constraints = sides[:, :, None] * (augmented(block.x.take(rows)) * roots[:, None])[:, None]
        present = np.abs(terms.derivative[outputs, rows]) / roots
        return gradient_of(derivative, block), [constraints.reshape(len(rows), self.a.size)], present.tolist()
