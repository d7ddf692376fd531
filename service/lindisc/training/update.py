"""Learning from more samples, into a new model."""

import time
from collections import deque
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from lindisc.criteria.base import Criterion, Options
from lindisc.criteria.registry import CRITERIA
from lindisc.datasets.sample_sets import opened_source
from lindisc.encoders.encoding import Encoding
from lindisc.encoders.oddities import Oddities
from lindisc.errors import InvalidInput
from lindisc.execution.context import Context
from lindisc.execution.memory import HELD_SHARE
from lindisc.matrix.arrays import Floats
from lindisc.matrix.rows import add
from lindisc.matrix.runner import Threads
from lindisc.model.calibration import recalibrate
from lindisc.model.classifier import Classifier
from lindisc.model.decision import DecisionRule
from lindisc.schemas.decoding import Body, decode_samples
from lindisc.schemas.models import Model
from lindisc.schemas.names import new_model_id
from lindisc.schemas.requests import UpdateRequest
from lindisc.scoring.evaluate import labelled_pieces
from lindisc.store.database import now
from lindisc.store.locks import in_turn
from lindisc.store.models import StoredModel
from lindisc.store.receipts import Trained
from lindisc.tables.labels import class_lookup
from lindisc.tables.samples import SamplePiece, dropped_notices
from lindisc.training.columns import ColumnChoice
from lindisc.training.fit import Fit, finite, keeps_probabilities
from lindisc.training.learn import budget_for
from lindisc.training.monotone import has_direction
from lindisc.training.prepare import check_margins
from lindisc.training.report import CURVATURE, finished
from lindisc.training.review import review
from lindisc.training.survey import Surveyor
from lindisc.training.train import acknowledged
from lindisc.training.training_set import Plan, TrainingSet


def update(context: Context, name: str, body: Body) -> Trained:
    request, matrix = decode_samples(UpdateRequest, body, context.memory)
    # Without turns, a stream of short updates through other workers would make a long one begin again for ever.
    with in_turn(context.database.folder / "updates.lock", name):
        return _stored_update(context, name, request, matrix)


def _stored_update(context: Context, name: str, request: UpdateRequest, matrix: Floats | None) -> Trained:
    while True:
        parent, classifier, state = context.models.load(name)
        stored = _updated(context, parent, classifier, state, request, matrix)
        model = stored.facts
        with context.database.transaction():
            # If the alias moved meanwhile, committing would undo that move. So begin again.
            if context.models.ready_id(name) != parent.id:
                continue
            context.models.add(stored)
            if name != parent.id:
                context.aliases.point(name, model.id)
            if request.replace:
                context.models.drop(parent.id)
            return acknowledged(context, model.id)


def _refusal(parent: Model, criterion: Criterion[Any], options: Options, classifier: Classifier) -> InvalidInput:
    solver = f" with solver {parent.options['solver']}" if "solver" in parent.options else ""
    if has_direction(classifier.encoding):
        reason = "an update would not keep a curve increasing or decreasing"
    elif criterion.state_shapes(options, classifier.encoding.width, classifier.coding):
        reason = "its moments were too large to keep, or too ill-conditioned to stand for its samples"
    else:
        reason = "its weights depend on every sample, which a model does not keep"
    message = (
        f"This {parent.criterion} model{solver} cannot be updated: {reason}. Train again on all the data. "
        "Updates are for mse (pinv, lms), fisher and perceptron."
    )
    return InvalidInput("not_updatable", message)


def _updated(
    context: Context,
    parent: Model,
    old: Classifier,
    state: dict[str, Floats],
    request: UpdateRequest,
    matrix: Floats | None,
) -> StoredModel:
    began, criterion = time.monotonic(), CRITERIA[parent.criterion]
    options = criterion.options.model_validate(parent.options | {"cv": None})
    if not state:
        raise _refusal(parent, criterion, options, old)
    check_margins(criterion, options, request.margins)
    calibration = replace(old.calibration, curvature=state.pop(CURVATURE))

    with opened_source(context, request, matrix, old) as source:
        encoding, pieces, threads = labelled_pieces(context, old, request, source)
        runner = Threads(threads)
        survey = Surveyor(()).survey(runner, pieces)
        oddities = runner.reduce(pieces, partial(_oddities, old, encoding), add)
        # Records are slow to encode, so they are held if there is room.
        spare = HELD_SHARE * context.memory if request.records else 0
        columns = ColumnChoice([], set(), list(old.inputs.values()), [])
        plan = Plan(columns, old.classes, old.coding, options, runner, threads, spare, old.label_input)
        samples = TrainingSet(plan, pieces, survey, encoding)
        budget = budget_for(context, options, context.memory - samples.held * samples.size, began)
        try:
            solution = finite(criterion.update(samples.problem(budget, np.array(parent.class_totals)), options, state))
            classifier = samples.classifier(solution.coefficients)
            if not keeps_probabilities(criterion, options):
                scores = review(samples.rows, replace(classifier, rule=DecisionRule()), samples.class_rows).sample
                assert scores.weights is not None
                calibration = recalibrate(scores.x.to_array(), scores.classes, scores.weights, old.coding, calibration)
        except np.linalg.LinAlgError:
            raise _overflow() from None
        classifier = replace(
            classifier, calibration=calibration, encoding=_widened(encoding, pieces), matrix_columns=old.matrix_columns
        )
        changes = {
            "id": new_model_id(),
            "parent": parent.id,
            "created_at": now(),
            "class_totals": (samples.class_totals + parent.class_totals).tolist(),
            "dataset": request.dataset,
            **source.origin,
        }
        facts, fitted = parent.model_copy(update=changes), Fit(samples, classifier, solution, options)
        notices = [*oddities.notices(), *dropped_notices(survey.dropped)]
        model = finished(facts, fitted, notices, time.monotonic() - began)
    if not model.state:  # One wild sample must not end a stream of updates, least of all with `replace`.
        raise _overflow()
    return model


def _oddities(classifier: Classifier, encoding: Encoding, piece: SamplePiece) -> Oddities:
    """This pass also refuses a label or a cell that the model cannot read."""
    samples, oddities = piece.open(), Oddities()
    if len(samples):
        samples.classes(class_lookup(classifier.classes, encoding.ignore_case))
        deque(classifier.scored(samples.frame, encoding, oddities), maxlen=0)
    return oddities


def _widened(encoding: Encoding, pieces: list[SamplePiece]) -> Encoding:
    """With the new samples counted as seen."""
    if encoding.encoded_already:
        return Encoding(encoding.terms, encoding.ignore_case)
    return Encoding(encoding.by_term([each.widened(pieces) for each in encoding.encoders]), encoding.ignore_case)


def _overflow() -> InvalidInput:
    return InvalidInput(
        "overflow", "These samples, added to what the model has learnt, give numbers too large to keep."
    )
