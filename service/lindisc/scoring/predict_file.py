"""Scoring a file into a CSV file, a piece at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lindisc.datasets.storage import read_file
from lindisc.encoders.oddities import Oddities
from lindisc.errors import Notice
from lindisc.execution.context import Context
from lindisc.matrix.arrays import Floats, Integers
from lindisc.matrix.matrix import Matrix
from lindisc.model.classifier import Classifier
from lindisc.schemas.datasets import ScoreFileParameters
from lindisc.schemas.decoding import Body
from lindisc.tables.labels import label_text
from lindisc.tables.table import Texts


@dataclass(frozen=True)
class ScoredFile:
    path: Path
    model: str
    notices: list[Notice]


def predict_file(context: Context, body: Body, parameters: ScoreFileParameters, target: Path) -> ScoredFile:
    from lindisc.tables.readers.output import CsvWriter

    classifier = context.classifiers.get(parameters.model)
    source, notices = read_file(context, body, parameters, classifier, parameters.keep, 3 * len(classifier.classes))
    encoding, oddities = classifier.encoding.for_source(source), Oddities()
    kept = source.find(tuple(dict.fromkeys(parameters.keep)))
    classes = list(map(label_text, classifier.classes))
    reasons = min(parameters.explain, len(encoding.terms))
    ours = ["label", *score_names(classifier, parameters.probabilities)]
    ours += (f"reason_{rank}{part}" for rank in range(1, reasons + 1) for part in ("", "_value"))
    with CsvWriter(target, _header(kept, ours)) as writer:
        for piece in source.pieces:
            frame = piece.open()
            classifier.refuse_holes(frame, encoding)
            blocks = [
                (scores, *(_reasons(classifier, parts, scores, reasons) if reasons else ()))
                for _, parts, scores in classifier.scored(frame, encoding, oddities, explain=reasons > 0)
            ]
            scores, *strongest = map(np.concatenate, zip(*blocks, strict=True))
            columns: list[Any] = [Texts(classifier.decide(scores).astype(np.int32), classes), *scores.T]
            columns += list(classifier.probabilities(scores).T) if parameters.probabilities else []
            for rank in range(reasons):
                columns += [Texts(strongest[0][:, rank], encoding.names), strongest[1][:, rank]]
            writer.write([*map(frame.written, kept), *columns])
    return ScoredFile(target, classifier.id, [*notices, *oddities.notices()])


def _reasons(classifier: Classifier, parts: list[Matrix], scores: Floats, count: int) -> tuple[Integers, Floats]:
    """(n, count) twice: the terms that move the score most, either way, and what they add. Of several, the label's."""
    which = classifier.decide(scores) if scores.shape[1] > 1 else 0
    added = classifier.contributions(parts)[np.arange(len(scores)), which]
    terms = np.argsort(-np.abs(added), axis=1, kind="stable")[:, :count]
    return terms.astype(np.int32), np.take_along_axis(added, terms, axis=1)


def score_names(classifier: Classifier, with_probabilities: bool) -> list[str]:
    classes = list(map(label_text, classifier.classes))
    names = ["score"] if len(classifier.bias) == 1 else [f"score_{label}" for label in classes]
    return names + [f"probability_{label}" for label in classes if with_probabilities]


def _header(kept: Sequence[str], ours: list[str]) -> list[str]:
    # Programs rely on our names, so a carried column gives way.
    names: list[str] = []
    for name in kept:
        renamed = name
        while renamed in ours or renamed in names or (renamed != name and renamed in kept):
            renamed = f"input_{renamed}"
        names.append(renamed)
    return names + ours
