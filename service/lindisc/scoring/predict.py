"""Scoring a sample set."""

from typing import Any

import numpy as np
import orjson

from lindisc.datasets.sample_sets import inline_source, opened_source
from lindisc.encoders.encoding import Gaps
from lindisc.errors import Forbidden, TooLarge
from lindisc.execution.context import Context
from lindisc.matrix.arrays import Floats
from lindisc.model.calibration import probabilities
from lindisc.schemas.decoding import Body, decode_samples
from lindisc.schemas.requests import PredictRequest
from lindisc.settings import MAX_REPLY_NUMBERS
from lindisc.store.cache import Scorer, check_finite
from lindisc.tables.frames import frame_of
from lindisc.tables.sources import Source

_LIGHT_REPLY = 200_000
_LIGHT_PRODUCT = 5_000_000


def predict_if_light(context: Context, body: bytes) -> bytes | None:
    """The Prediction as JSON, or None if making it would hold up the other requests of this process."""
    request, matrix = decode_samples(PredictRequest, body, context.memory)
    scorer = context.scorers.get(request.model)
    source = inline_source(request, matrix, scorer.encoding)
    if source is None or not is_light(scorer, source.count, request.explain):
        return None
    return _as_json(prediction(scorer, source, request.probabilities, request.explain))


def predict(context: Context, body: Body, may_read_datasets: bool) -> bytes:
    request, matrix = decode_samples(PredictRequest, body, context.memory)
    if request.dataset is not None and not may_read_datasets:
        raise Forbidden("scoring_key", "A key that only scores cannot read datasets. Send the samples themselves.")
    scorer = context.scorers.get(request.model)
    with opened_source(context, request, matrix, scorer.encoding) as source:
        check_reply_size(context, scorer, source.count, request.explain)
        return _as_json(prediction(scorer, source, request.probabilities, request.explain))


def _reply_numbers(scorer: Scorer, rows: int, explain: bool) -> int:
    return rows * (len(scorer.classes) + explain * len(scorer.bias) * len(scorer.encoding.names))


def is_light(scorer: Scorer, rows: int, explain: bool) -> bool:
    return _reply_numbers(scorer, rows, explain) <= _LIGHT_REPLY and rows * scorer.weights.size <= _LIGHT_PRODUCT


def check_reply_size(context: Context, scorer: Scorer, rows: int, explain: bool) -> None:
    numbers, limit = _reply_numbers(scorer, rows, explain), min(MAX_REPLY_NUMBERS, context.memory // 120)
    if numbers > limit:
        message = (
            f"The reply would hold about {numbers:,} numbers, and the limit is {limit:,}. "
            "Send fewer rows, or use /predict/file."
        )
        raise TooLarge("reply_too_large", message)


def prediction(scorer: Scorer, source: Source, with_probabilities: bool, explain: bool) -> dict[str, Any]:
    """The fields of a Prediction, with its numbers as arrays."""
    reader, gaps = scorer.encoding.reader(source), Gaps()
    parts, contributions = [], []
    for piece in source.pieces:
        for x, part in scorer.scored(frame_of(piece), reader, gaps):
            parts.append(part)
            if explain:
                contributions.append(scorer.contributions(x))
    scores = _joined(parts)
    fields: dict[str, Any] = {
        "model": scorer.id,
        "classes": scorer.classes,
        "labels": scorer.labels(scores),
        "scores": scores,
        "warnings": gaps.notices(),
    }
    if with_probabilities:
        fields["probabilities"] = probabilities(scores, scorer.coding, scorer.scale)
    if explain:
        fields["contributions"] = check_finite(_joined(contributions), 0)
        fields["columns"], fields["baseline"] = scorer.encoding.names, scorer.baseline
    return fields


def _joined(parts: list[Floats]) -> Floats:
    return np.ascontiguousarray(parts[0] if len(parts) == 1 else np.concatenate(parts))


def _as_json(fields: dict[str, Any]) -> bytes:
    return orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY)
