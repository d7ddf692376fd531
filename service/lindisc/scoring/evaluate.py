"""Measuring a model on labelled samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from lindisc.datasets.sample_sets import labelling, opened_source
from lindisc.encoders.encoding import Gaps
from lindisc.errors import InvalidInput, Notice, invalid_at
from lindisc.execution.context import Context
from lindisc.execution.memory import PassCost
from lindisc.matrix.arrays import Floats
from lindisc.matrix.coding import Coding, score
from lindisc.matrix.rows import add
from lindisc.matrix.runner import Runner, Threads
from lindisc.model.metrics import Measures
from lindisc.schemas.common import Caution
from lindisc.schemas.decoding import Body, decode_samples
from lindisc.schemas.requests import EvaluateRequest
from lindisc.schemas.results import ClassMetrics, Evaluation
from lindisc.store.cache import Scorer, check_finite
from lindisc.tables.labels import class_lookup
from lindisc.tables.samples import EncodedPiece, dropped_notices
from lindisc.tables.sources import Source


@dataclass(frozen=True)
class Discriminant:
    weights: Floats
    bias: Floats
    coding: Coding
    scale: float


@dataclass(frozen=True)
class Measured:
    """What one pass of scoring found. `measures` is None until a row counts."""

    measures: Measures | None
    gaps: Gaps
    dropped: int

    def __add__(self, other: "Measured") -> "Measured":
        both = self.measures + other.measures if self.measures and other.measures else self.measures or other.measures
        return Measured(both, self.gaps + other.gaps, self.dropped + other.dropped)


def evaluate(context: Context, name: str, body: Body) -> bytes:
    scorer = context.scorers.get(name)
    request, matrix = decode_samples(EvaluateRequest, body, context.memory)
    with opened_source(context, request, matrix, scorer.encoding) as source:
        discriminant = Discriminant(scorer.weights, scorer.bias, scorer.coding, scorer.scale)
        pieces = encoded_for(scorer, request, source)
        samples = [piece.samples for piece in pieces]
        cost = PassCost.of(samples, scorer.encoding.width, len(scorer.classes), source.count)
        measured = measure(Threads(cost.threads(context.settings.threads, context.memory)), pieces, discriminant)
    notices = [*measured.gaps.notices(), *dropped_notices(measured.dropped)]
    return evaluation(measured.measures, scorer.classes, notices).model_dump_json().encode()


def encoded_for(scorer: Scorer, request: EvaluateRequest, source: Source) -> list[EncodedPiece]:
    """Labelled samples, encoded with a model's own columns and classes."""
    reader, classes = scorer.encoding.reader(source), class_lookup(scorer.classes, scorer.ignore_case)
    rows = labelling(request, source, scorer.label)
    pieces = rows.pieces(reader.numbers, reader.categories, request.missing or scorer.missing)
    return [EncodedPiece(piece, reader, classes) for piece in pieces]


def measure(runner: Runner, pieces: Sequence[EncodedPiece], discriminant: Discriminant) -> Measured:
    measured: Measured = runner.reduce(pieces, partial(_measure_piece, discriminant), add)
    return measured


def _measure_piece(model: Discriminant, piece: EncodedPiece) -> Measured:
    kept, gaps = piece.samples.open(), Gaps()
    measures = None
    for block in piece.encode(kept, gaps):
        scores = check_finite(score(block.x, model.weights, model.bias), kept.frame.start + block.start - piece.start)
        found = Measures.of(scores, block, model.coding, model.scale)
        measures = measures + found if measures else found
    return Measured(measures, gaps, kept.dropped)


def no_samples() -> InvalidInput:
    return invalid_at("", "no_samples", "No sample is left: every row has a weight of 0 or was dropped.")


def evaluation(measures: Measures | None, classes: list[Any], notices: Sequence[Notice]) -> Evaluation:
    if measures is None:
        raise no_samples()
    table = measures.confusion
    right, support, predicted, total = table.diagonal(), table.sum(axis=1), table.sum(axis=0), table.sum()
    if not np.isfinite([2 * total, measures.log_loss]).all():
        raise invalid_at("/sample_weights", "overflow", "The weights are too large to add up. Rescale them.")

    def share(part: Floats, whole: Floats) -> Floats:
        return np.divide(part, whole, out=np.zeros_like(whole), where=whole > 0)

    precision, recall, f1 = share(right, predicted), share(right, support), share(2 * right, support + predicted)
    return Evaluation(
        classes=classes,
        samples=total,
        accuracy=right.sum() / total,
        balanced_accuracy=recall[support > 0].mean(),
        confusion_matrix=table.tolist(),
        per_class=[
            ClassMetrics(label=label, precision=precision[row], recall=recall[row], f1=f1[row], support=support[row])
            for row, label in enumerate(classes)
        ],
        log_loss=measures.log_loss / total,
        roc_auc=measures.ranking.area() if measures.ranking else None,
        warnings=list(map(Caution.of, notices)),
    )
