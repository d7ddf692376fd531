"""Measuring a model on labelled samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from lindisc.datasets.sample_sets import labelling, opened_source
from lindisc.encoders.encoding import Encoding
from lindisc.encoders.oddities import Oddities
from lindisc.execution.context import Context
from lindisc.execution.memory import PassCost
from lindisc.matrix.rows import add
from lindisc.matrix.runner import Runner, Threads
from lindisc.model.classifier import Classifier
from lindisc.model.metrics import Measures
from lindisc.schemas.decoding import Body, decode_samples
from lindisc.schemas.requests import EvaluateRequest
from lindisc.tables.labels import class_lookup
from lindisc.tables.samples import SamplePiece, dropped_notices, no_samples
from lindisc.tables.sources import Source
from lindisc.tables.table import Input


@dataclass(frozen=True)
class Measurement:
    """What one pass of scoring found. `measures` is None until a row counts."""

    measures: Measures | None
    oddities: Oddities
    dropped: int

    def __add__(self, other: "Measurement") -> "Measurement":
        both = self.measures + other.measures if self.measures and other.measures else self.measures or other.measures
        return Measurement(both, self.oddities + other.oddities, self.dropped + other.dropped)


def evaluate(context: Context, name: str, body: Body) -> bytes:
    classifier = context.classifiers.get(name)
    request, matrix = decode_samples(EvaluateRequest, body, context.memory)
    with opened_source(context, request, matrix, classifier) as source:
        encoding, pieces, threads = labelled_pieces(context, classifier, request, source)
        found = measure(Threads(threads), pieces, classifier, encoding)
    if found.measures is None:
        raise no_samples()
    notices = [*found.oddities.notices(), *dropped_notices(found.dropped)]
    return found.measures.evaluation(classifier, notices).model_dump_json().encode()


def labelled_pieces(
    context: Context, classifier: Classifier, request: EvaluateRequest, source: Source
) -> tuple[Encoding, list[SamplePiece], int]:
    """The classifier's encoding for a source, its samples, and the threads that have room to score them."""
    encoding, label = classifier.encoding.for_source(source), classifier.label_input
    rows = labelling(request, source, label.name if label else None)
    inputs = [Input(name, kind) for name, kind in encoding.kinds.items()]
    pieces = rows.pieces(inputs, request.missing or classifier.missing, request.unlabelled or "reject")
    cost = PassCost.of(pieces, encoding, len(classifier.classes), source.count)
    return encoding, pieces, cost.threads(context.settings.threads, context.memory)


def measure(runner: Runner, pieces: Sequence[SamplePiece], classifier: Classifier, encoding: Encoding) -> Measurement:
    """`encoding` is the classifier's, with the names that the pieces have."""
    found: Measurement = runner.reduce(pieces, partial(_measure_piece, classifier, encoding), add)
    return found


def _measure_piece(classifier: Classifier, encoding: Encoding, piece: SamplePiece) -> Measurement:
    samples, oddities, measures = piece.open(), Oddities(), None
    classes = samples.classes(class_lookup(classifier.classes, encoding.ignore_case))
    for rows, _, scores in classifier.scored(samples.frame, encoding, oddities) if len(samples) else ():
        found = Measures.of(
            classifier, scores, classes[rows], None if samples.weights is None else samples.weights[rows]
        )
        measures = measures + found if measures else found
    return Measurement(measures, oddities, samples.dropped)
