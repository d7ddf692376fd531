"""Which method minimises Σ loss + penalty.

| Problem | Method |
|---|---|
| With l1 | Proximal Newton |
| Wide compressed rows | Dual coordinate descent, and Newton's method from there if that is slow |
| The hinge loss | An interior-point method, or dual coordinate descent where its steps would be too dear |
| Any other | Newton's method |
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lindisc.errors import Notice
from lindisc.matrix.arrays import Floats
from lindisc.matrix.rows import Rows
from lindisc.solvers.duality.gap import Objective, close_gaps
from lindisc.solvers.duality.operator import Operator, is_wide
from lindisc.solvers.iteration import stopped_early
from lindisc.solvers.lasso.columns import Columns
from lindisc.solvers.lasso.proximal import proximal_newton
from lindisc.solvers.losses import Hinge, Loss, OneSided
from lindisc.solvers.newton.design import build_design
from lindisc.solvers.newton.fit import fit_newton, newton_path
from lindisc.solvers.newton.hessian import WIDEST_MATRIX
from lindisc.solvers.penalty import Penalty
from lindisc.solvers.problem import Problem, Solution, Stopping

_MANY_CELLS = 2**21
_LOOSE_TOLERANCE, _PATH_TOLERANCE = 5e-5, 1e-3
_PATH_ITERATIONS = 30
_DEAR_STEP = 2e10
"""Products in one interior-point step, where one of compressed cells counts as 30."""
_FAINT_L2 = 1e-7
"""Times the mean sample weight. It picks the shortest of the weights that fit exactly."""
_EXACT_FIT = Notice(
    "rank_deficient",
    "There are so many features that other weights fit equally well. These are the shortest in standardised units. "
    "Set l2 above 0 for a model that does not fit the noise.",
)


def default_tolerance(rows: Rows, usual: float) -> float:
    """On large sparse data, further digits would take longer than all the rest."""
    return _LOOSE_TOLERANCE if is_wide(rows) and rows.cells > _MANY_CELLS else usual


@dataclass(frozen=True)
class Convex:
    """The losses are of one kind, and together give one score for each discriminant."""

    losses: Sequence[Loss]
    stopping: Stopping
    seed: int
    conjugate_gradient: bool = False
    """In place of Newton's method."""

    def fit(self, problem: Problem, penalty: Penalty) -> Solution:
        if penalty.l1:
            operator = Operator.of(problem)
            return self._with_l1(operator, Columns(operator), penalty, None)
        if isinstance(self.losses[0], Hinge):
            return self._with_hinge(problem, penalty)
        found = self._wide(problem, penalty) if self._suits_dual(problem) else None
        if found and found.stop_reason != "stalled":
            return found
        start = None if found is None else found.coefficients
        return fit_newton(problem, self.losses, penalty, self.stopping, self.conjugate_gradient, start)

    def path(self, problem: Problem, penalties: Sequence[Penalty]) -> Iterator[Floats]:
        """The coefficients for each penalty in turn, as exactly as comparing them needs."""
        most, tolerance = self.stopping.max_iterations, self.stopping.tolerance
        rough = replace(self, stopping=Stopping(min(most, _PATH_ITERATIONS), max(tolerance, _PATH_TOLERANCE)))
        if penalties[0].l1:
            operator, start = Operator.of(problem), None
            columns = Columns(operator)
            for penalty in penalties:
                yield (start := rough._with_l1(operator, columns, penalty, start).coefficients)
        elif isinstance(self.losses[0], Hinge) or self._suits_dual(problem):
            yield from (rough.fit(problem, penalty).coefficients for penalty in penalties)
        else:
            yield from newton_path(problem, self.losses, penalties, self.stopping, self.conjugate_gradient)

    def _with_l1(self, operator: Operator, columns: Columns, penalty: Penalty, start: Floats | None) -> Solution:
        outputs = sum(loss.outputs for loss in self.losses)
        operator.require(outputs, per_row=5, per_feature=5)
        vectors = operator.penalties(penalty, self.losses[0].ridge_factor)
        a = np.zeros((outputs, 1 + operator.rows.width)) if start is None else operator.from_caller(start)
        pairs = zip(self.losses, np.split(a, len(self.losses)), strict=True)
        searches = [proximal_newton(Objective(operator, loss, *vectors), columns, own) for loss, own in pairs]
        return close_gaps(operator, searches, "proximal-newton", self.stopping)

    def _with_hinge(self, problem: Problem, penalty: Penalty) -> Solution:
        from lindisc.solvers.duality.interior_point import interior_point

        rows, size = problem.rows, min(problem.rows.count, problem.rows.width)
        too_large = is_wide(rows) or size > WIDEST_MATRIX or 64 * size * rows.width > problem.budget.memory
        products = (30 if rows.compressed else 1) * rows.cells * min(rows.cells / rows.count, size) + size**3
        if too_large or products * len(self.losses) > _DEAR_STEP:
            operator = Operator.of(problem)
            ridge = operator.penalties(penalty, Hinge.ridge_factor)[0]
            found = self._in_dual(problem, operator, ridge, patient=too_large)
            if too_large or found.stop_reason != "stalled":
                return found
        design = build_design(problem, penalty)
        operator = Operator.of(replace(problem, rows=design.rows))
        operator.require(len(self.losses), per_row=12, per_feature=5)
        vectors = design.penalty(penalty.l2, Hinge.ridge_factor)[1:], np.zeros(1)
        searches = [
            interior_point(Objective(operator, loss, *vectors), loss.signs(operator.targets)) for loss in self.losses
        ]
        found = close_gaps(operator, searches, "interior-point", self.stopping)
        return replace(found, coefficients=design.to_caller(found.coefficients))

    def _suits_dual(self, problem: Problem) -> bool:
        rows, one_sided = problem.rows, isinstance(self.losses[0], OneSided)
        return is_wide(rows) and one_sided and rows.local and not self.conjugate_gradient

    def _wide(self, problem: Problem, penalty: Penalty) -> Solution | None:
        """None if the dual has no solution to offer, and stalled if Newton's method should go on from it."""
        operator, loss = Operator.of(problem), self.losses[0]
        ridge, varies = operator.penalties(penalty, loss.ridge_factor)[0], operator.scaling.varies
        if (ridge[varies] > 0).all():
            return self._in_dual(problem, operator, ridge, patient=False)
        if ridge.any() or not isinstance(loss, OneSided) or loss.conjugate.entropic:
            return None
        faint = _FAINT_L2 * problem.class_totals.sum() / problem.rows.count * operator.scaling.scale**2
        return _without_penalty(self._in_dual(problem, operator, faint, patient=False), operator, self.losses)

    def _in_dual(self, problem: Problem, operator: Operator, ridge: Floats, patient: bool) -> Solution:
        from lindisc.solvers.coordinate.dual import DualDescent

        losses = [loss for loss in self.losses if isinstance(loss, OneSided)]
        descent = DualDescent(operator, losses, ridge, self.seed)
        held_out = descent.held_out_scores(problem.set_aside()) if problem.set_aside else None
        search = descent.search(self.stopping.tolerance, patient)
        return replace(close_gaps(operator, [search], "dual-coordinate", self.stopping), held_out=held_out)


def _without_penalty(found: Solution, operator: Operator, losses: Sequence[Loss]) -> Solution:
    """What a solution under a faint penalty shows of the loss alone: it is the minimum only if it fits exactly."""
    targets, a = operator.targets, operator.from_caller(found.coefficients)
    scores = operator.scores(a)
    if losses[0].reaches_zero and found.separable:
        least = [[loss.terms(own[None], targets).least_margin] for loss, own in zip(losses, scores, strict=True)]
        found = replace(found, coefficients=operator.to_caller(a / least), objective=0.0, history=[0.0])
        return replace(found, converged=True, stop_reason="separated", notices=())
    value, at_zero = (
        sum(loss.value(own[None], targets) for loss, own in zip(losses, each, strict=True))
        for each in (scores, np.zeros_like(scores))
    )
    found = replace(found, objective=value, history=[value])
    if value <= 1e-12 * at_zero:
        return replace(found, converged=True, stop_reason="objective", notices=(_EXACT_FIT,))
    if found.stop_reason in ("optimal", "stalled"):
        return replace(found, converged=False, stop_reason="stalled")
    return replace(found, notices=(stopped_early(found.solver, found.stop_reason, found.iterations, "or l2"),))
