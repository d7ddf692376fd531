"""Scoring a file into a CSV file, a piece at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lindisc.datasets.storage import read_file
from lindisc.encoders.oddities import Oddities
from lindisc.errors import Notice
from lindisc.execution.context import Context
from lindisc.execution.memory import in_small_pieces
from lindisc.model.classifier import Classifier
from lindisc.schemas.datasets import ScoreFileParameters
from lindisc.schemas.decoding import Body
from lindisc.tables.frames import frame_of
from lindisc.tables.labels import label_text
from lindisc.tables.sources import FileSource
from lindisc.tables.table import Texts


@dataclass(frozen=True)
class ScoredFile:
    path: Path
    model: str
    notices: list[Notice]


def predict_file(context: Context, body: Body, parameters: ScoreFileParameters, target: Path) -> ScoredFile:
    from lindisc.tables.readers.output import CsvWriter
    from lindisc.tables.readers.stored import open_stored

    classifier = context.classifiers.get(parameters.model)
    path = context.temporary_path()
    found = read_file(context, body, parameters, path, classifier, parameters.keep)
    table = in_small_pieces(open_stored(path, found.columns), context.memory, added=3 * len(classifier.classes))
    source = FileSource(table, classifier)
    encoding, oddities = classifier.encoding.for_source(source), Oddities()
    kept = source.find(tuple(dict.fromkeys(parameters.keep)))
    classes = list(map(label_text, classifier.classes))
    with CsvWriter(target, _header(classifier, kept, classes, parameters.probabilities)) as writer:
        for piece in source.pieces:
            frame = frame_of(piece)
            classifier.refuse_holes(frame, encoding)
            scores = np.concatenate([part for _, _, part in classifier.scored(frame, encoding, oddities)])
            labels = Texts(classifier.decide(scores).astype(np.int32), classes)
            chances = classifier.probabilities(scores).T if parameters.probabilities else ()
            writer.write([*map(frame.texts, kept), labels, *scores.T, *chances])
    return ScoredFile(target, classifier.id, [*found.notices, *oddities.notices()])


def _header(classifier: Classifier, kept: Sequence[str], classes: list[str], with_probabilities: bool) -> list[str]:
    ours = ["label", *(["score"] if len(classifier.bias) == 1 else (f"score_{label}" for label in classes))]
    if with_probabilities:
        ours += (f"probability_{label}" for label in classes)
    # Programs rely on our names, so a carried column gives way.
    names: list[str] = []
    for name in kept:
        renamed = name
        while renamed in ours or renamed in names or (renamed != name and renamed in kept):
            renamed = f"input_{renamed}"
        names.append(renamed)
    return names + ours
