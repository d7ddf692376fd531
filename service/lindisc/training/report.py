"""What a finished fit says of itself: its report, its warnings and the influence of its terms."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from lindisc.encoders.encoding import Encoding
from lindisc.errors import Notice
from lindisc.matrix.arrays import Floats
from lindisc.matrix.coding import Coding
from lindisc.matrix.rows import Block, block_rows
from lindisc.model.classifier import Classifier
from lindisc.schemas.common import Caution
from lindisc.schemas.models import Model, Report, ScoreHistogram, Tuning
from lindisc.solvers.problem import Solution
from lindisc.store.models import StoredModel
from lindisc.training.fit import Fit
from lindisc.training.review import Review, even_step, review
from lindisc.training.suspicions import suspicions
from lindisc.training.training_set import TrainingSet

CURVATURE = "probability_curvature"
"""The name of `Calibration.curvature` in a model's state."""
_HISTORY_LENGTH = 200
_BINS = 30
_INFLUENCE_SCORES = 2**16


def finished(facts: Model, fitted: Fit, notices: Sequence[Notice], seconds: float) -> StoredModel:
    """`facts` with what the fit adds to them."""
    samples, solution, curve = fitted.samples, fitted.solution, fitted.curve
    classifier = _with_influence(samples, replace(fitted.classifier, id=facts.id))
    found = fitted.review or review(samples.rows, classifier, samples.class_rows)
    notices = [*notices, *(curve.notices if curve else ()), *solution.notices]
    # The rank that an encoding costs is our doing, and no news to the user.
    ours = sum(encoder.redundant for encoder in samples.encoding.encoders)
    if ours and solution.redundant <= ours:
        notices = [notice for notice in notices if notice.code != "rank_deficient"]
    if facts.parent is None:  # An update sees too few of the samples to tell.
        notices += suspicions(samples, classifier, found)
    changes = {
        "status": "ready",
        "progress": None,
        "options": {**fitted.options.model_dump(), **solution.resolved, "positive_class": facts.positive_class},
        "warnings": list(map(Caution.of, notices)),
        "report": _report(solution, found, classifier.coding, seconds),
        "tuning": curve and Tuning(**{name: getattr(curve, name) for name in Tuning.model_fields}),
        "selection": fitted.selection,
        "cross_validation": fitted.validation,
    }
    curvature, size = classifier.calibration.curvature, 1 + len(classifier.classes)
    state = {**solution.state, CURVATURE: np.zeros((size, size)) if curvature is None else curvature}
    # A model whose moments overflow still scores; it only cannot be updated.
    updatable = solution.state and all(np.isfinite(array).all() for array in state.values())
    return StoredModel(facts.model_copy(update=changes), classifier, state if updatable else {})


def _with_influence(samples: TrainingSet, classifier: Classifier) -> Classifier:
    """With the influence of the terms whose encoders cannot work it out, measured on a sample of the rows."""
    encoding = classifier.encoding
    unknown = np.isnan(encoding.influence(classifier.weights).sum(axis=1)).tolist()
    if not any(unknown):
        return classifier
    step, averages = (
        even_step(samples.count, _INFLUENCE_SCORES // len(classifier.bias) + 1000),
        classifier.term_averages,
    )
    rows = samples.rows.in_blocks_of(step * block_rows(averages.size))
    total, squares = rows.summarise(partial(_squared_contributions, classifier, step))
    measured = zip(encoding.terms, unknown, np.nan_to_num(np.sqrt(squares / total)).T.tolist(), strict=True)
    terms = [term | {"influence": influence} if wanted else term for term, wanted, influence in measured]
    return replace(classifier, encoding=Encoding(terms, encoding.ignore_case))


def _squared_contributions(classifier: Classifier, step: int, block: Block) -> tuple[float, Floats]:
    block = block.every(step)
    values = block.x.times_by_group(classifier.weights, classifier.encoding.widths) - classifier.term_averages
    weights = np.ones(len(block)) if block.weights is None else block.weights
    return float(weights.sum()), np.tensordot(weights, values * values, 1)


def _report(solution: Solution, found: Review, coding: Coding, seconds: float) -> Report:
    history = [point for point in enumerate(solution.history or [solution.objective], 1) if math.isfinite(point[1])]
    if len(history) > _HISTORY_LENGTH:
        history = [history[index] for index in np.linspace(0, len(history) - 1, _HISTORY_LENGTH).round().astype(int)]
    table = found.confusion
    return Report(
        solver=solution.solver,
        converged=solution.converged,
        stop_reason=solution.stop_reason,
        iterations=solution.iterations,
        objective=solution.objective,
        errors=found.errors,
        baseline_errors=found.baseline_errors,
        samples=table.sum(),
        separable=solution.separable,
        lower_bound=solution.lower_bound,
        weight_bound=solution.weight_bound,
        history=[value for _, value in history],
        history_iterations=[index for index, _ in history],
        confusion_matrix=table.tolist(),
        score_histogram=_histogram(found.sample, coding),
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
