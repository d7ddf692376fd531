"""Labelled samples: which rows count, with what label and weight, and their blocks for a solver."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from lindisc.encoders.encoding import Gaps, Reader
from lindisc.errors import Fault, InvalidInput, Notice, listed, quoted
from lindisc.matrix.arrays import Floats, Integers
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.rows import Block
from lindisc.tables.frames import Frame, Names, frame_of, look_up
from lindisc.tables.matching import Lookup
from lindisc.tables.table import Input, Piece, Texts


@dataclass(frozen=True)
class Kept:
    """The rows of a frame that count. Labels, weights and margins are of those rows only."""

    frame: Frame
    rows: Integers | None
    """None when all count."""
    labels: Texts
    weights: Floats | None
    margins: Floats | None
    dropped: int
    """Rows that a missing cell removed."""


@dataclass(frozen=True)
class SamplePiece:
    piece: Piece
    label: str | None
    """The label column. None in the matrix form."""
    labels: Texts | None
    """The labels of this piece, when they came in the request."""
    weights: str | Floats | None
    margins: Floats | None
    missing: str
    numbers: Names
    categories: Names

    @property
    def inputs(self) -> list[Input]:
        return [*(Input(name, "number") for name in self.numbers), *(Input(n, "category") for n in self.categories)]

    def open(self) -> Kept:
        frame = frame_of(self.piece)
        labels = self.labels or frame.texts(str(self.label))
        weights = self._read_weights(frame, self.weights) if isinstance(self.weights, str) else self.weights
        keep = np.ones(frame.count, dtype=bool) if weights is None else weights > 0
        wanted = np.count_nonzero(keep)
        unlabelled = labels.codes < 0
        if self.missing == "drop":
            keep &= ~unlabelled
            for _, absent in frame.holes(self.inputs):
                keep &= ~absent
        elif (unlabelled & keep).any():
            message = "The label is missing. Supply it, or set missing to drop."
            raise self.refuse_label(frame, int((unlabelled & keep).argmax()), "missing_label", message)
        elif self.missing == "reject":
            frame.refuse_holes(self.inputs, keep)
        if keep.all():
            return Kept(frame, None, labels, weights, self.margins, 0)
        rows = np.flatnonzero(keep)
        weights, margins = (None if values is None else values[rows] for values in (weights, self.margins))
        return Kept(frame, rows, Texts(labels.codes[rows], labels.levels), weights, margins, int(wanted) - len(rows))

    def refuse_label(self, frame: Frame, row: int, code: str, message: str) -> InvalidInput:
        if self.label is not None:
            return frame.refuse(row, self.label, code, message)
        row += frame.start
        return InvalidInput(code, f"Row {row + 1}: {message}", [Fault(message, f"/labels/{row}", row + 1)])

    def classes(self, kept: Kept, lookup: Lookup) -> Integers:
        classes = look_up(kept.labels, lookup)
        if (classes < 0).any():
            index = int((classes < 0).argmax())
            known = listed([label for label in lookup if label is not None])
            message = f"Unknown label {quoted(kept.labels.levels[kept.labels.codes[index]])}. The model knows {known}."
            row = index if kept.rows is None else int(kept.rows[index])
            raise self.refuse_label(kept.frame, row, "unknown_label", message)
        return classes

    @staticmethod
    def _read_weights(frame: Frame, name: str) -> Floats:
        weights = frame.numbers(name)
        if not (valid := weights >= 0).all():
            raise frame.refuse(int(valid.argmin()), name, "invalid_weight", "Expected a weight of 0 or more.")
        return weights


@dataclass
class EncodedPiece:
    """The solvers' `Partition`. With `hold`, it keeps its blocks from the first pass on."""

    samples: SamplePiece
    reader: Reader
    classes: Lookup
    start: int = 0
    hold: bool = False
    _held: list[Block] | None = field(default=None, repr=False)

    def blocks(self) -> Iterator[Block]:
        if not self.hold:
            return self.encode(self.samples.open(), None)
        if self._held is None:
            self._held = list(self.encode(self.samples.open(), None))
        return iter(self._held)

    def encode(self, kept: Kept, gaps: Gaps | None) -> Iterator[Block]:
        classes = self.samples.classes(kept, self.classes)
        low = 0
        for x in self.reader.blocks(kept.frame, gaps, kept.rows, len(self.classes) - 1):
            part = slice(low, low + len(x))
            weights, margins = (None if values is None else values[part] for values in (kept.weights, kept.margins))
            yield Block(DenseMatrix(x), classes[part], weights, margins, self.start + low)
            low = part.stop


def dropped_notices(dropped: int) -> list[Notice]:
    return [Notice("rows_dropped", f"Rows dropped for a missing cell or label: {dropped:,}.")] if dropped else []


def held_open(pieces: Sequence[SamplePiece]) -> list[SamplePiece]:
    """Pieces that map and convert their rows once, for a table that fits in memory."""
    return [replace(samples, piece=frame_of(samples.piece)) for samples in pieces]
