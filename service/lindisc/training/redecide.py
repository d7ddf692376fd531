"""A model's weights under another decision rule, with no refit."""

from dataclasses import replace

import numpy as np

from lindisc.execution.context import Context
from lindisc.model.classifier import Classifier
from lindisc.model.decision import DecisionRule
from lindisc.model.metrics import label_metrics
from lindisc.schemas.decoding import Body, decode
from lindisc.schemas.names import new_model_id
from lindisc.schemas.requests import DecisionRequest
from lindisc.schemas.results import Evaluation
from lindisc.store.aliases import check_alias_name
from lindisc.store.database import now
from lindisc.store.models import StoredModel
from lindisc.store.receipts import Trained
from lindisc.training.train import acknowledged


def redecide(context: Context, name: str, body: Body) -> Trained:
    request = decode(DecisionRequest, body, context.memory)
    if request.alias:
        check_alias_name(request.alias)
    parent, classifier, state = context.models.load(name)
    options = parent.options | {"threshold": request.threshold, "costs": request.costs}
    classifier = replace(classifier, id=new_model_id(), rule=DecisionRule.of(options, parent.classes, pointer=""))
    changes = {
        "id": classifier.id,
        "parent": parent.id,
        "created_at": now(),
        "options": options,
        # These count labels, and the samples are gone.
        "report": None,
        "warnings": [each for each in parent.warnings if each.code != "class_never_predicted"],
        "cross_validation": parent.cross_validation and _under_rule(parent.cross_validation, classifier),
    }
    with context.database.transaction():
        context.models.add(StoredModel(parent.model_copy(update=changes), classifier, state))
        if request.alias:
            context.aliases.point(request.alias, classifier.id)
        return acknowledged(context, classifier.id)


def _under_rule(held_out: Evaluation, classifier: Classifier) -> Evaluation | None:
    """The held-out figures, if the rule comes to one of the thresholds that were measured."""
    rule, positive = classifier.rule, classifier.coding.positive
    threshold = rule.threshold if rule.costs is None else rule.costs[1 - positive] / rule.costs.sum()
    row = next((each for each in held_out.thresholds or () if each.threshold == threshold), None)
    if row is None or len(classifier.classes) > 2:
        return None
    supports = np.sum(held_out.confusion_matrix, axis=1)
    flagged = np.full(2, row.flagged * supports.sum() - row.recall * supports[positive])
    flagged[positive] = row.recall * supports[positive]
    table = np.array([supports - flagged, flagged][:: 1 if positive else -1]).T
    # The counts were kept as shares, and come back with rounding errors.
    table = np.where(np.abs(table - table.round()) < 1e-12 * supports.sum(), table.round(), table).clip(0)
    return Evaluation(**vars(held_out) | label_metrics(table, classifier))
