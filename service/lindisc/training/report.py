"""The last pass of a training: what the model gets wrong, its probability scale, and its report."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from lindisc.errors import InvalidInput
from lindisc.matrix.arrays import Floats
from lindisc.matrix.coding import Coding, score
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.rows import Block, Rows, join
from lindisc.model.calibration import Scale, fit_scale
from lindisc.model.metrics import confusion
from lindisc.schemas.models import Report, ScoreHistogram
from lindisc.solvers.problem import Solution

HISTORY_LENGTH = 200
_BINS = 30
_SAMPLE_SCORES = 2**15
_MOST_SCORES = 2**21
_SAMPLE_ROWS = 2**13


@dataclass(frozen=True)
class Review:
    """A solution as `/predict` will apply it."""

    weights: Floats
    bias: Floats
    coding: Coding
    confusion: Floats
    scores: Block
    """An even sample of the rows, with scores in place of features."""
    scores_step: int
    deviations: Floats
    """Of each feature, in a sample of the rows. Infinite where the squares overflow."""

    def scale(self, prior: Scale | None = None) -> Scale:
        sample = self.scores
        weights = self.scores_step * (np.ones(len(sample)) if sample.weights is None else sample.weights)
        return fit_scale(sample.x.to_array(), sample.classes, weights, self.coding, prior)


def review(rows: Rows, coding: Coding, solution: Solution, means: Floats) -> Review:
    weights, bias = np.ascontiguousarray(solution.coefficients[:, 1:]), solution.coefficients[:, 0].copy()
    classes = coding.class_count
    scores_step = _step(rows.count, min(max(_SAMPLE_SCORES // classes, 100 * classes), _MOST_SCORES // classes))
    steps = scores_step, _step(rows.count, _SAMPLE_ROWS)
    table, total, scores, squares, seen = rows.summarise(partial(_of_block, weights, bias, coding, means, *steps))
    if not math.isfinite(total + solution.objective + solution.coefficients.sum()):
        raise InvalidInput("overflow", "The numbers are too large or too small to train on. Rescale them.")
    return Review(weights, bias, coding, table, join(scores), scores_step, np.sqrt(squares / seen))


def _step(count: int, wanted: int) -> int:
    """A step with no small factor, so that a sample does not fall in with rows that repeat in a pattern."""
    step = -(-count // wanted)
    return next(
        prime for prime in range(step, 2 * step + 1) if all(prime % factor for factor in range(2, min(prime, 30)))
    )


def _of_block(
    weights: Floats, bias: Floats, coding: Coding, means: Floats, scores_step: int, features_step: int, block: Block
) -> tuple[Floats, float, list[Block], Floats, float]:
    scores = score(block.x, weights, bias)
    scored = Block(DenseMatrix(scores), block.classes, block.weights, None, block.start)
    sample = block.take(slice(-block.start % features_step, None, features_step))
    shares = np.ones(len(sample)) if sample.weights is None else sample.weights
    distances = sample.x.to_array() - means
    spread = shares @ np.square(distances, out=distances), float(shares.sum())
    return confusion(scores, block, coding), float(scores.sum()), [scored.every(scores_step)], *spread


def report(solution: Solution, found: Review, seconds: float) -> Report:
    history = [point for point in enumerate(solution.history or [solution.objective], 1) if math.isfinite(point[1])]
    if len(history) > HISTORY_LENGTH:
        history = [history[index] for index in np.linspace(0, len(history) - 1, HISTORY_LENGTH).round().astype(int)]
    table = found.confusion
    return Report(
        solver=solution.solver,
        converged=solution.converged,
        stop_reason=solution.stop_reason,
        iterations=solution.iterations,
        objective=solution.objective,
        errors=(table - np.diag(table.diagonal())).sum(),
        samples=table.sum(),
        separable=solution.separable,
        lower_bound=solution.lower_bound,
        weight_bound=solution.weight_bound,
        history=[value for _, value in history],
        history_iterations=[index for index, _ in history],
        confusion_matrix=table.tolist(),
        score_histogram=_histogram(found.scores, found.coding),
        seconds=seconds,
    )


def _histogram(sample: Block, coding: Coding) -> ScoreHistogram:
    values = sample.x.to_array()[:, 0]
    if coding.class_count > 2:
        own = np.arange(len(sample)), sample.classes
        rivals = sample.x.to_array().copy()
        rivals[own] = -np.inf
        values = sample.x.to_array()[own] - rivals.max(axis=1)
    ordered = np.sort(values)
    outliers = len(values) // 200
    low, high = np.clip([min(ordered[outliers], 0), max(ordered[-1 - outliers], 0)], -1e300, 1e300)
    size = max((high - low) / (_BINS - 1), 1e-300) if high > low else 1.0
    # Bins end at 0, so that none straddles the boundary.
    first = math.ceil(low / size) - 1
    bins = np.clip(np.ceil(values / size) - 1 - first, 0, _BINS - 1).astype(np.intp)
    counts = np.bincount(sample.classes * np.intp(_BINS) + bins, sample.weights, coding.class_count * _BINS)
    table = counts.reshape(-1, _BINS)
    shares = table / np.maximum(table.sum(axis=1, keepdims=True), np.finfo(np.float64).tiny)
    return ScoreHistogram(edges=(size * np.arange(first, first + _BINS + 1)).tolist(), shares=shares.round(4).tolist())
