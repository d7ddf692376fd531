"""A trained model as it scores: its encoding, weights, calibration and decision rule."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from lindisc.encoders.encoding import Encoding
from lindisc.encoders.oddities import Oddities
from lindisc.errors import Fault, InvalidInput, invalid_at
from lindisc.matrix.arrays import Floats, Integers
from lindisc.matrix.coding import Coding
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.matrix import Matrix
from lindisc.model.calibration import Calibration
from lindisc.model.decision import DecisionRule
from lindisc.tables.frames import Frame, Names
from lindisc.tables.table import Input


@dataclass(frozen=True)
class Classifier:
    classes: list[Any]
    coding: Coding
    encoding: Encoding
    weights: Floats
    """(features, scores)."""
    bias: Floats
    calibration: Calibration = field(default_factory=Calibration)
    rule: DecisionRule = field(default_factory=DecisionRule)
    standard_errors: Floats | None = None
    """Of the weights."""
    missing: str = "fill"
    """What a missing cell leads to."""
    spellings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """How training's cells were written, for the input columns that were not plain."""
    label_input: Input | None = None
    id: str = ""
    matrix_columns: Names | None = None
    """The columns that training tried, if it dropped some."""

    @cached_property
    def inputs(self) -> dict[str, Input]:
        return {name: Input(name, kind, self.spellings.get(name)) for name, kind in self.encoding.kinds.items()}

    def names_of_matrix(self, width: int) -> Names:
        """What the columns of a matrix without names are: the features, or else the input columns."""
        if self.matrix_columns and width == len(self.matrix_columns):
            return self.matrix_columns
        if width == self.encoding.width:
            return self.encoding.feature_names
        if width == len(self.encoding.kinds):
            return tuple(self.encoding.kinds)
        message = f"The rows have {width} values, and the model has {self.encoding.width} features."
        raise invalid_at("/samples/0", "length_mismatch", message)

    @cached_property
    def weights_by_encoder(self) -> list[Floats]:
        return self.encoding.split(self.weights)

    def scored(
        self, frame: Frame, encoding: Encoding, oddities: Oddities, explain: bool = False
    ) -> Iterator[tuple[slice, list[Matrix], Floats]]:
        """For each block of rows, each encoder's features and the scores. `encoding` has the frame's names."""
        # An unseen value fills a cell for each level.
        outputs = max(len(self.classes), encoding.limited_width)
        if explain:
            outputs = len(self.bias) * max(len(encoding.terms), outputs)
        for rows, parts in encoding.blocks(frame, oddities, outputs):
            yield rows, parts, check_finite(self.scores(parts), frame, rows.start)

    def refuse_holes(self, frame: Frame, encoding: Encoding) -> None:
        if self.missing == "reject":
            frame.refuse_holes([Input(name, kind) for name, kind in encoding.kinds.items()])

    def scores(self, parts: Sequence[Matrix]) -> Floats:
        """(n, discriminants)."""
        scores = self.bias
        for part, weights in zip(parts, self.weights_by_encoder, strict=True):
            scores = scores + part.times(weights)
        return scores

    def decide(self, scores: Floats) -> Integers:
        return self.rule.decide(scores, self.coding, self.calibration)

    def labels(self, scores: Floats) -> list[Any]:
        labels: list[Any] = self._labels.take(self.decide(scores)).tolist()
        return labels

    @cached_property
    def _labels(self) -> Any:
        return np.array(self.classes, dtype=object)

    def probabilities(self, scores: Floats) -> Floats:
        return self.calibration.probabilities(scores, self.coding)

    @cached_property
    def term_averages(self) -> Floats:
        """(discriminants, terms): what each term adds for the average training sample."""
        averages: Floats = self._by_term([DenseMatrix(each.means[None]) for each in self.encoding.encoders])[0]
        return averages

    @property
    def baseline(self) -> Floats:
        """The scores of the average training sample."""
        baseline: Floats = self.bias + self.term_averages.sum(axis=1)
        return baseline

    def contributions(self, parts: Sequence[Matrix]) -> Floats:
        """(n, discriminants, terms): they add up to a score less the baseline."""
        return self._by_term(parts) - self.term_averages

    def words(self, frame: Frame, encoding: Encoding, first: int, scores: Floats) -> list[list[dict[str, Any]]]:
        """For the frame's rows from `first` on, the words behind each label. Nothing for a model that has none."""
        if encoding.listed:
            return []
        encoders = list(zip(encoding.encoders, self.weights_by_encoder, strict=True))
        deciding = np.minimum(self.decide(scores), scores.shape[1] - 1).tolist()
        return [
            [word for encoder, weights in encoders for word in encoder.words(frame, row, weights[:, score])]
            for row, score in enumerate(deciding, first)
        ]

    def _by_term(self, parts: Sequence[Matrix]) -> Floats:
        encoding = self.encoding
        sums = np.empty((parts[0].shape[0], len(self.bias), len(encoding.terms)))
        each = zip(parts, self.weights_by_encoder, encoding.encoders, encoding.term_positions, strict=True)
        for part, weights, encoder, positions in each:
            sums[:, :, positions] = part.times_by_group(weights, encoder.widths)
        return sums


def check_finite(values: Floats, frame: Frame, first: int = 0) -> Floats:
    """`values` belong to the frame's rows from `first` on."""
    # One product is the quickest look at a few numbers. Only if it overflows are they looked at one by one.
    if not math.isfinite(np.vdot(values, values)) and not (finite := np.isfinite(values)).all():
        row = frame.row_number(first + int(np.argwhere(~finite)[0, 0]))
        message = f"The numbers in row {row} are so large that its score overflows."
        raise InvalidInput("overflow", message, [Fault(message, row=row)])
    return values
