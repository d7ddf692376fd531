"""Scoring a sample set."""

from typing import Any

import numpy as np
import orjson

from lindisc.datasets.sample_sets import inline_source, opened_source
from lindisc.encoders.oddities import Oddities
from lindisc.errors import Forbidden, TooLarge
from lindisc.execution.context import Context
from lindisc.matrix.arrays import Floats
from lindisc.matrix.compressed import LIGHT_PRODUCTS
from lindisc.model.classifier import Classifier, check_finite
from lindisc.schemas.decoding import Body, decode_samples
from lindisc.schemas.requests import PredictRequest
from lindisc.settings import MAX_REPLY_NUMBERS
from lindisc.tables.sources import Source

_LIGHT_REPLY = 200_000
_LIGHT_PRODUCT = 5_000_000
_LIGHT_EXPLAINED_WORDS = 20
"""Rows: their words are explained one row at a time."""


def predict_if_light(context: Context, body: bytes) -> bytes | None:
    """The Prediction as JSON, or None if making it would hold up the other requests of this process."""
    request, matrix = decode_samples(PredictRequest, body, context.memory)
    classifier = context.classifiers.get(request.model)
    source = inline_source(request, matrix, classifier)
    if source is None or not is_light(classifier, source.count, len(body), request.explain):
        return None
    return _as_json(prediction(classifier, source, request.probabilities, request.explain))


def predict(context: Context, body: Body, may_read_datasets: bool) -> bytes:
    request, matrix = decode_samples(PredictRequest, body, context.memory)
    if request.dataset is not None and not may_read_datasets:
        raise Forbidden("scoring_key", "A key that only scores cannot read datasets. Send the samples themselves.")
    classifier = context.classifiers.get(request.model)
    with opened_source(context, request, matrix, classifier) as source:
        check_reply_size(context, classifier, source.count, request.explain)
        return _as_json(prediction(classifier, source, request.probabilities, request.explain))


def _reply_numbers(classifier: Classifier, rows: int, explain: bool) -> int:
    return rows * (len(classifier.classes) + explain * len(classifier.bias) * len(classifier.encoding.terms))


def is_light(classifier: Classifier, rows: int, size: int, explain: bool) -> bool:
    """`size` is that of the request's body."""
    if explain and rows > _LIGHT_EXPLAINED_WORDS and not classifier.encoding.listed:
        return False
    return _reply_numbers(classifier, rows, explain) <= _LIGHT_REPLY and _is_light_product(classifier, rows, size)


def _is_light_product(classifier: Classifier, rows: int, size: int) -> bool:
    """Beyond `LIGHT_PRODUCTS`, a compressed matrix would load SciPy."""
    encoding = classifier.encoding
    products = max(rows * encoding.cells, size * encoding.cells_per_byte) * len(classifier.bias)
    return products <= (_LIGHT_PRODUCT if encoding.cells >= encoding.width else LIGHT_PRODUCTS)


def check_reply_size(context: Context, classifier: Classifier, rows: int, explain: bool) -> None:
    numbers, limit = _reply_numbers(classifier, rows, explain), min(MAX_REPLY_NUMBERS, context.memory // 120)
    if numbers > limit:
        message = (
            f"The reply would hold about {numbers:,} numbers, and the limit is {limit:,}. "
            "Send fewer rows, or use /predict/file."
        )
        raise TooLarge("reply_too_large", message)


def prediction(classifier: Classifier, source: Source, with_probabilities: bool, explain: bool) -> dict[str, Any]:
    """The fields of a Prediction, with its numbers as arrays."""
    encoding, oddities = classifier.encoding.for_source(source), Oddities()
    blocks, contributions, words = [], [], []
    for piece in source.pieces:
        frame = piece.open()
        classifier.refuse_holes(frame, encoding)
        for rows, parts, scores in classifier.scored(frame, encoding, oddities, explain):
            blocks.append(scores)
            if explain:
                contributions.append(check_finite(classifier.contributions(parts), frame, rows.start))
                words += classifier.words(frame, encoding, rows.start, scores)
    scores = _joined(blocks)
    fields: dict[str, Any] = {
        "model": classifier.id,
        "classes": classifier.classes,
        "labels": classifier.labels(scores),
        "scores": scores,
        "warnings": oddities.notices(),
    }
    if with_probabilities:
        fields["probabilities"] = classifier.probabilities(scores)
    if explain:
        fields["contributions"] = _joined(contributions)
        fields["columns"], fields["baseline"] = classifier.encoding.names, classifier.baseline
    if words:
        fields["words"] = words
    return fields


def _joined(parts: list[Floats]) -> Floats:
    return np.ascontiguousarray(parts[0] if len(parts) == 1 else np.concatenate(parts))


def _as_json(fields: dict[str, Any]) -> bytes:
    return orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY)
