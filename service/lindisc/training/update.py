"""Learning from more samples, into a new model."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from lindisc.criteria.base import Criterion, Options
from lindisc.criteria.registry import CRITERIA
from lindisc.datasets.sample_sets import opened_source
from lindisc.encoders.encoding import Gaps
from lindisc.errors import InvalidInput
from lindisc.execution.context import Context
from lindisc.execution.memory import HELD_SHARE, PassCost
from lindisc.matrix.arrays import Floats
from lindisc.matrix.rows import add
from lindisc.matrix.runner import Threads
from lindisc.model.calibration import Scale
from lindisc.schemas.decoding import Body, decode_samples
from lindisc.schemas.models import Model
from lindisc.schemas.names import new_model_id
from lindisc.schemas.requests import UpdateRequest
from lindisc.scoring.evaluate import encoded_for, no_samples
from lindisc.store.cache import Scorer
from lindisc.store.database import now
from lindisc.store.locks import in_turn
from lindisc.tables.samples import EncodedPiece, dropped_notices
from lindisc.training.fit import Fit, scale_of
from lindisc.training.prepare import check_margins
from lindisc.training.progress import ProgressWriter
from lindisc.training.report import review
from lindisc.training.train import SCALE_STATE, Trained, budget_for, finished
from lindisc.training.training_set import rows_of, weighted_problem


def update(context: Context, name: str, body: Body) -> Trained:
    request, matrix = decode_samples(UpdateRequest, body, context.memory)
    # Without turns, a stream of short updates through other workers would make a long one begin again for ever.
    with in_turn(context.database.folder / "updates.lock", name):
        return _stored_update(context, name, request, matrix)


def _stored_update(context: Context, name: str, request: UpdateRequest, matrix: Floats | None) -> Trained:
    while True:
        parent, state = context.models.load(name)
        model, state = _updated(context, parent, state, request, matrix)
        with context.database.transaction():
            # If the alias moved meanwhile, committing would undo that move. So begin again.
            if context.models.ready_id(name) != parent.id:
                continue
            context.models.add(model, state)
            if name != parent.id:
                context.aliases.point(name, model.id)
            if request.replace:
                context.models.drop(parent.id)
            return Trained("stored", model.id, context.models.show(model.id))


def _refusal(parent: Model, criterion: Criterion[Any], options: Options, scorer: Scorer) -> InvalidInput:
    solver = f" with solver {parent.options['solver']}" if "solver" in parent.options else ""
    if criterion.state_shapes(options, scorer.encoding.width, scorer.coding):
        reason = "its moments were too large to keep, or too ill-conditioned to stand for its samples"
    else:
        reason = "its weights depend on every sample, which a model does not keep"
    message = (
        f"This {parent.criterion} model{solver} cannot be updated: {reason}. Train again on all the data. "
        "Updates are for mse (pinv, lms), fisher and perceptron."
    )
    return InvalidInput("not_updatable", message)


def _updated(
    context: Context, parent: Model, state: dict[str, Floats], request: UpdateRequest, matrix: Floats | None
) -> tuple[Model, dict[str, Floats]]:
    began = time.monotonic()
    criterion, scorer = CRITERIA[parent.criterion], Scorer(parent)
    options = criterion.options.model_validate(parent.options | {"cv": None})
    if not state:
        raise _refusal(parent, criterion, options, scorer)
    check_margins(criterion, options, request.margins)
    prior = Scale(parent.probability_scale, float(state.pop(SCALE_STATE)))
    with opened_source(context, request, matrix, scorer.encoding) as source:
        pieces = encoded_for(scorer, request, source)
        cost = PassCost.of([piece.samples for piece in pieces], scorer.encoding.width, len(parent.classes))
        threads = cost.threads(context.settings.threads, context.memory)
        runner = Threads(threads)
        counts, totals, gaps, dropped = runner.reduce(pieces, _count, add)
        if not sum(counts):
            raise no_samples()
        # Records are slow to encode, so they are held if there is room.
        size = 8 * sum(counts) * (scorer.encoding.width + 2)
        hold = bool(request.records) and size <= HELD_SHARE * context.memory
        rows = rows_of(pieces, counts, runner, hold)
        all_totals = totals + parent.class_totals
        budget = budget_for(context, options, context.memory - hold * size, began, ProgressWriter(context, None))
        budget = replace(budget, threads=threads)
        problem = weighted_problem(rows, scorer.coding, totals, all_totals, options, budget)
        try:
            solution = criterion.update(problem, options, state)
        except np.linalg.LinAlgError:
            raise _overflow() from None
        found = review(rows, scorer.coding, solution, scorer.encoding.means)
    changes = {
        "id": new_model_id(),
        "parent": parent.id,
        "created_at": now(),
        "dataset": request.dataset,
        "class_totals": all_totals.tolist(),
        "cross_validation": None,
        "tuning": None,
    }
    fitted = Fit(solution, found, scale_of(criterion, options, found, prior), options)
    notices = [*gaps.notices(), *dropped_notices(dropped)]
    model, state = finished(
        parent.model_copy(update=changes), fitted, scorer.encoding, notices, time.monotonic() - began
    )
    if not state:  # One wild sample must not end a stream of updates, least of all with `replace`.
        raise _overflow()
    return model, state


def _overflow() -> InvalidInput:
    return InvalidInput(
        "overflow", "These samples, added to what the model has learnt, give numbers too large to keep."
    )


def _count(piece: EncodedPiece) -> tuple[list[int], Floats, Gaps, int]:
    kept, gaps = piece.samples.open(), Gaps()
    totals = np.zeros(len(piece.classes) - 1)
    for block in piece.encode(kept, gaps):
        totals += np.bincount(block.classes, block.weights, len(totals))
    return [len(kept.labels.codes)], totals, gaps, kept.dropped
