"""From a request's sample set to a source of rows, and to labelled pieces of it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from lindisc.datasets.storage import opened_dataset
from lindisc.errors import invalid_at
from lindisc.execution.context import Context
from lindisc.matrix.arrays import Floats
from lindisc.schemas.requests import SampleSet
from lindisc.tables.cells import cell_text
from lindisc.tables.frames import Names
from lindisc.tables.labels import LabelType, inline_labels, slice_of
from lindisc.tables.samples import SamplePiece
from lindisc.tables.sources import MatrixSource, RecordSource, Source, refuse_repeats
from lindisc.tables.sparse_rows import sparse_source
from lindisc.tables.table import Input, ModelInputs, Texts

_FORMS_OF_FIELD = {
    "labels": ("samples", "sparse"),
    "feature_names": ("samples",),
    "label": ("records", "dataset"),
    "weight_column": ("records", "dataset"),
    "sample_weights": ("samples", "sparse", "records"),
    "margins": ("samples", "sparse", "records"),
}


def inline_source(request: SampleSet, matrix: Floats | None, model: ModelInputs | None) -> Source | None:
    """The samples in the request itself, or None if it names a dataset. Without a `model`, they are for training."""
    if (matrix is not None) + bool(request.sparse) + bool(request.records) + (request.dataset is not None) != 1:
        message = "Give exactly one of samples, sparse, records and dataset, with at least one row."
        raise invalid_at("", "sample_form", message)
    if request.sparse:
        return sparse_source(request.sparse, model)
    if request.records:
        return RecordSource(request.records, model)
    if matrix is None:
        return None
    if request.feature_names:
        refuse_repeats(request.feature_names, "/feature_names")
        return MatrixSource(matrix, request.feature_names, model)
    return MatrixSource(matrix, model.names_of_matrix(matrix.shape[1]) if model else None, model)


@contextmanager
def opened_source(
    context: Context, request: SampleSet, matrix: Floats | None, model: ModelInputs | None
) -> Iterator[Source]:
    if source := inline_source(request, matrix, model):
        yield source
    else:
        with opened_dataset(context, str(request.dataset), model) as dataset:
            yield dataset


@dataclass(frozen=True)
class Labelling:
    """Where the labels, weights and margins of a source's rows are."""

    source: Source
    label: str | None
    labels: Texts | None
    label_type: LabelType | None
    """Known already if the labels came in the request."""
    weights: str | Floats | None
    margins: Floats | None

    @property
    def reserved(self) -> Names:
        return tuple(name for name in (self.label, self.weights) if isinstance(name, str))

    def pieces(self, inputs: Sequence[Input], missing: str, unlabelled: str) -> list[SamplePiece]:
        pieces = []
        for piece in self.source.pieces:
            rows = slice(piece.start, piece.start + piece.count)
            labels = self.labels and slice_of(self.labels, rows)
            weights = self.weights[rows] if isinstance(self.weights, np.ndarray) else self.weights
            margins = None if self.margins is None else self.margins[rows]
            pieces.append(SamplePiece(piece, self.label, labels, weights, margins, inputs, missing, unlabelled))
        return pieces


def labelling(request: SampleSet, source: Source, usual_label: str | None = None) -> Labelling:
    form = next((name for name in ("sparse", "records", "dataset") if getattr(request, name)), "samples")
    for name, forms in _FORMS_OF_FIELD.items():
        value = getattr(request, name)
        if value and form not in forms:
            raise invalid_at(f"/{name}", "sample_form", f"{name} goes with {' or '.join(forms)}, not with {form}.")
        if value and name in ("labels", "sample_weights", "margins") and len(value) != source.count:
            raise invalid_at(
                f"/{name}", "length_mismatch", f"There are {len(value):,} {name} for {source.count:,} rows."
            )
    if request.sample_weights and request.weight_column:
        raise invalid_at("/weight_column", "sample_form", "Give sample_weights or weight_column, not both.")

    label, labels, kind = None, None, None
    if form in ("samples", "sparse"):
        if not request.labels:
            raise invalid_at("/labels", "missing_label", f"Give labels: one for each row of {form}.")
        given = request.labels
        if not source.is_training and float in set(map(type, given)):  # A file may have taught it the class 0.5.
            given = [cell_text(label) if isinstance(label, (int, float)) else label for label in given]
        labels, kind = inline_labels(given, lambda row: f"/labels/{row}")
    else:
        wanted = usual_label if request.label is None else request.label
        if wanted is None:
            raise invalid_at("/label", "missing_label", "Give label: the name of the column that holds the labels.")
        (label,) = source.find((wanted,), "/label")
        if isinstance(source, RecordSource) and source.is_training:
            labels, kind = _labels_of_records(source, label)
    weights: str | Floats | None = np.array(request.sample_weights) if request.sample_weights else None
    if request.weight_column is not None:
        (weights,) = source.find((request.weight_column,), "/weight_column")
    return Labelling(source, label, labels, kind, weights, np.array(request.margins) if request.margins else None)


def _labels_of_records(source: RecordSource, name: str) -> tuple[Texts, LabelType]:
    (frame,) = source.pieces
    cells = [None if cell_text(cell) is None else cell for (cell,) in frame.cells((name,))]
    return inline_labels(cells, lambda row: frame.pointer(row, name))
