"""What a classifier has learnt, term by term."""

from typing import Any

import numpy as np

from lindisc.encoders.base import columns_of
from lindisc.model.classifier import Classifier
from lindisc.schemas.terms import Term, TermList


def term_list(classifier: Classifier) -> TermList:
    encoding, errors = classifier.encoding, classifier.standard_errors
    spreads = [None] * len(encoding.encoders) if errors is None else encoding.split(errors)
    each = zip(encoding.encoders, classifier.weights_by_encoder, spreads, strict=True)
    shapes = encoding.by_term([encoder.shapes(weights, spread) for encoder, weights, spread in each])
    influences = np.nan_to_num(encoding.influence(classifier.weights))
    overall = np.hypot.reduce(influences / np.sqrt(influences.shape[1]), axis=1)
    items = [
        Term(
            name=encoding.names[index],
            columns=list(columns_of(encoding.terms[index])),
            encoding=encoding.terms[index]["type"],
            influence=overall[index],
            influences=influences[index].tolist(),
            **_with_classes(shapes[index], classifier),
        )
        for index in np.argsort(-overall, kind="stable").tolist()
    ]
    return TermList(items=items, baseline=classifier.baseline.tolist())


def _with_classes(shape: dict[str, Any], classifier: Classifier) -> dict[str, Any]:
    """An encoder labels words with the index of their score or, of one score, with 0 for below and 1 for above."""
    if "words" not in shape:
        return shape
    classes = classifier.classes[:: 1 if classifier.coding.positive else -1]
    return shape | {"words": [each | {"label": classes[each["label"]]} for each in shape["words"]]}
