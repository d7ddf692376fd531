"""The Ho-Kashyap procedure: a = Y⁺b, e = Ya − b, b ← b + η·(e + |e|), until Ya > 0 or b comes to rest."""

from dataclasses import replace

import numpy as np

from lindisc.errors import Notice
from lindisc.matrix.arrays import Floats, Integers
from lindisc.matrix.coding import Coding, score
from lindisc.matrix.rows import Block
from lindisc.solvers.iteration import History, affordable_iterations, stopped_early
from lindisc.solvers.least_squares.normal_equations import NOISE, NormalEquations
from lindisc.solvers.penalty import Penalty
from lindisc.solvers.problem import Problem, Solution, StopReason

PROOF_SAMPLES_PER_FEATURE = 20
NEAR_MINIMUM = 1e-2


def train_ho_kashyap(problem: Problem, step: float, max_iterations: int | None, tolerance: float) -> Solution:
    """Each discriminant stops once it separates its two sides, or its objective falls by under `tolerance` of it."""
    equations = NormalEquations.of(replace(problem, prior=None))
    cells = problem.rows.count * (2 * problem.rows.width + 10 * problem.coding.discriminants)
    problem.budget.require(8 * cells, "ho-kashyap, which holds all samples,", "Choose min-misclassification.")
    samples, spectrum, scaling = problem.gather(), equations.spectrum, equations.scaling
    count, total = len(samples), equations.moments.total
    # Orthonormal under the sample weights, so that Y⁺b is one product. Rows run along the samples, for speed.
    basis = np.empty((1 + len(spectrum.values), count))
    basis[0] = 1 / np.sqrt(total)
    axes = spectrum.expand(np.diag(1 / spectrum.values)).T
    for block in problem.rows.blocks():
        basis[1:, block.start : block.start + len(block)] = scaling.times(block.x, axes).T
    weights = np.ones(count) if samples.weights is None else samples.weights
    basis[1:] -= (basis[1:] @ weights / total)[:, None]  # The mean's last digits.
    signs = np.ascontiguousarray(problem.coding.signs(samples.classes).T)
    max_iterations = max_iterations or affordable_iterations((len(basis) + 20) * signs.size, 2e9, 20, 10_000)

    def in_caller_units(coordinates: Floats) -> Floats:
        standard = spectrum.expand(coordinates[:, 1:] / spectrum.values)
        return scaling.to_caller(np.column_stack([coordinates[:, 0] * basis[0, 0], standard]))

    b = np.ones_like(signs) if samples.margins is None else np.tile(samples.margins, (len(signs), 1))
    coordinates, shortfalls = np.zeros((len(signs), len(basis))), np.zeros_like(signs)
    objectives, separated = np.full(len(signs), np.inf), np.zeros(len(signs), dtype=bool)
    running, sides, errors = np.arange(len(signs)), signs, np.zeros_like(signs)
    history = History(problem.budget)
    reason: StopReason | None = None
    while reason is None:
        # Y⁺ is applied to the residual, so that rounding in the basis corrects itself.
        b += 2 * step * np.maximum(errors, 0)
        target = sides * (b if history.iterations == 0 else 2 * step * np.maximum(errors, 0) - errors)
        change = (target * weights) @ basis.T
        coordinates[running] += change * (np.abs(change) > NOISE * np.sqrt(equations.sum_of_squares)[running, None])
        margins = sides * (coordinates[running] @ basis)
        errors = margins - b
        previous, objectives[running] = objectives[running], errors**2 @ weights
        history.record(float(objectives.sum()))
        for index in running[margins.min(axis=1) > 0]:
            a = in_caller_units(coordinates[[index]])
            separated[index] = (signs[index] * score(samples.x, a[:, 1:], a[:, 0])[:, 0] > 0).all()
        goes_on = ~separated[running] & (previous - objectives[running] > tolerance * objectives[running])
        reason = history.limit_reached(max_iterations) if goes_on.any() else "objective"
        if reason or not goes_on.all():
            shortfalls[running] = np.maximum(-errors, 0)
            running, sides, b, errors = running[goes_on], sides[goes_on], b[goes_on], errors[goes_on]

    separable: bool | None = None
    open_questions = [(signs[index], shortfalls[index]) for index in np.flatnonzero(~separated)]
    if separated.all():
        separable, reason = True, "separated"
    elif any(_overlap_shown(problem, samples, *each) for each in open_questions if not problem.budget.expired):
        separable = False
    if reason == "objective":
        # Beside a far row b grows so slowly that it seems to have come to rest.
        gains = [_gain_left(problem, samples, *each) for each in open_questions if not problem.budget.expired]
        if len(gains) < len(open_questions):
            reason = "time_limit"
        elif sum(gains) > max(NEAR_MINIMUM, tolerance) * objectives.sum():
            reason = "stalled"
    converged = reason in ("separated", "objective")
    notices = [] if converged else [stopped_early("ho-kashyap", reason, history.iterations, _FASTER)]
    return Solution(
        in_caller_units(coordinates),
        "ho-kashyap",
        float(objectives.sum()),
        converged,
        reason,
        history.iterations,
        history.values,
        separable,
        notices=(*notices, _UNDECIDED) if separable is None else tuple(notices),
        resolved={"max_iterations": max_iterations},
    )


def _short_rows(samples: Block, shortfall: Floats) -> list[Integers]:
    """The samples that fall short of their margins: first a few of them, if they are many."""
    short = np.flatnonzero(shortfall > 1e-9 * shortfall.max())
    stride = len(short) // (PROOF_SAMPLES_PER_FEATURE * (1 + samples.x.shape[1]))
    return [short[::stride], short] if stride > 1 else [short]


def _gain_left(problem: Problem, samples: Block, signs: Floats, shortfall: Floats) -> float:
    """By how much least squares on the samples that fall short would lower the objective."""
    rows = _short_rows(samples, shortfall)[-1]
    if not len(rows):
        return 0.0
    short = samples.take(rows)
    short = replace(short, classes=(signs[rows] > 0).astype(np.intp), margins=shortfall[rows])
    equations = NormalEquations.of(Problem.of(short, Coding(2), problem.budget))
    return float(equations.sum_of_squares.sum() - equations.least_objective(Penalty(), 0))


def _overlap_shown(problem: Problem, samples: Block, signs: Floats, shortfall: Floats) -> bool:
    """Whether the samples that fall short can be shown inseparable, in units that no far row outside them has set."""
    for rows in _short_rows(samples, shortfall):
        some = samples.take(rows)
        x = some.x.to_array()
        x = x - np.median(x, axis=0) if len(x) else x
        y = np.column_stack([np.ones(len(x)), x[:, x.any(axis=0)]]) * signs[rows, None]
        if _cancel(problem, y, some.weighted(shortfall[rows])):
            return True
    return False


def _cancel(problem: Problem, y: Floats, multipliers: Floats) -> bool:
    """Looks for λ > 0 with Σλᵢyᵢ = 0 among some of the rows, which rules out aᵀyᵢ > 0 for them all (Gordan).

    The procedure's −e is such a λ only in the limit. It is corrected to the nearest vector that cancels exactly;
    rows that this would not leave clearly positive are dropped, and the rest are tried again.
    """
    for _ in range(30):
        if len(y) < 2 or problem.budget.expired:
            break
        roots = np.sqrt(multipliers)
        sizes = multipliers @ np.abs(y)
        y = y[:, sizes > 0] / sizes[sizes > 0]
        remaining = 1 - y @ np.linalg.lstsq(y * roots[:, None], roots, rcond=1e-13)[0]
        kept = remaining > 1e-3
        if kept.all():
            proof = multipliers * remaining
            return bool((np.abs(proof @ y) <= 1e-12 * (proof @ np.abs(y))).all())
        y, multipliers = y[kept], multipliers[kept]
    return False


_FASTER = "or choose min-misclassification, which reaches a like model in a few steps"
_UNDECIDED = Notice(
    "separability_undecided",
    "The run neither separated the classes nor proved that impossible. Raise max_iterations and lower tolerance.",
)
