"""Labelled samples: which rows count, and with what label, weight and margin."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lindisc.errors import Fault, InvalidInput, Notice, invalid_at, listed, quoted
from lindisc.matrix.arrays import Floats, Integers
from lindisc.tables.frames import Frame, Piece, look_up
from lindisc.tables.matching import Lookup
from lindisc.tables.table import Input, Texts


@dataclass(frozen=True)
class Samples:
    """The rows of one piece that count. There may be none."""

    frame: Frame
    label: str | None
    """The label column. None in the matrix form."""
    labels: Texts
    weights: Floats | None
    margins: Floats | None
    dropped: int = 0
    """Rows that a missing cell removed."""

    def __len__(self) -> int:
        return len(self.labels.codes)

    @property
    def total(self) -> float:
        return len(self) if self.weights is None else float(self.weights.sum())

    def take(self, rows: Integers) -> "Samples":
        weights, margins = (None if values is None else values[rows] for values in (self.weights, self.margins))
        labels = Texts(self.labels.codes[rows], self.labels.levels)
        return replace(self, frame=self.frame.take(rows), labels=labels, weights=weights, margins=margins)

    def totals(self, texts: Texts) -> dict[str, float]:
        """The weight of each level that occurs in a column, with that of its missing cells under ""."""
        totals = np.bincount(texts.codes + 1, self.weights, len(texts.levels) + 1).tolist()
        found: dict[str, float] = {}
        for level, total in zip(("", *texts.levels), totals, strict=True):
            if total:
                found[level] = found.get(level, 0.0) + total
        return found

    def classes(self, lookup: Lookup) -> Integers:
        classes = look_up(self.labels, lookup)
        if (classes < 0).any():
            index = int((classes < 0).argmax())
            known = listed([label for label in lookup if label is not None])
            message = f"Unknown label {quoted(self.labels.levels[self.labels.codes[index]])}. The model knows {known}."
            raise self.refuse_label(index, "unknown_label", message)
        return classes

    def refuse_label(self, index: int, code: str, message: str) -> InvalidInput:
        if self.label is not None:
            return self.frame.refuse(index, self.label, code, message)
        row = self.frame.row_number(index)
        return InvalidInput(code, f"Row {row}: {message}", [Fault(message, f"/labels/{row - 1}", row)])


@dataclass(frozen=True)
class SamplePiece:
    """Where some samples are. It is opened for each pass, here or on another machine."""

    piece: Piece
    label: str | None
    labels: Texts | None
    """The labels of this piece, when they came in the request."""
    weights: str | Floats | None
    margins: Floats | None
    inputs: Sequence[Input]
    missing: str
    unlabelled: str

    def open(self) -> Samples:
        frame = self.piece.open()
        labels = self.labels or frame.texts(str(self.label))
        weights = _read_weights(frame, self.weights) if isinstance(self.weights, str) else self.weights
        samples = Samples(frame, self.label, labels, weights, self.margins)
        keep = np.ones(frame.count, dtype=bool) if weights is None else weights > 0
        wanted, unlabelled = int(np.count_nonzero(keep)), labels.codes < 0
        if "drop" in (self.missing, self.unlabelled):
            keep &= ~unlabelled
        elif (unlabelled & keep).any():
            message = (
                "The label is missing. Supply it, or set `unlabelled` to drop. If a word such as NA is a class, upload "
                "the file with `missing_values` set to the words that do mean missing."
            )
            raise samples.refuse_label(int((unlabelled & keep).argmax()), "missing_label", message)
        if self.missing == "drop":
            for _, absent in frame.holes(self.inputs):
                keep &= ~absent
        elif self.missing == "reject":
            frame.refuse_holes(self.inputs, keep)
        if keep.all():
            return samples
        rows = np.flatnonzero(keep)
        return replace(samples.take(rows), dropped=wanted - len(rows))

    def held(self) -> "SamplePiece":
        """A piece that maps and converts its rows once, for a table that fits in memory."""
        return replace(self, piece=self.piece.open())


def _read_weights(frame: Frame, name: str) -> Floats:
    weights = frame.numbers(name)
    if not (valid := weights >= 0).all():
        raise frame.refuse(int(valid.argmin()), name, "invalid_weight", "Expected a weight of 0 or more.")
    return weights


def no_samples() -> InvalidInput:
    return invalid_at("", "no_samples", "No sample is left: every row has a weight of 0 or was dropped.")


def dropped_notices(dropped: int) -> list[Notice]:
    return [Notice("rows_dropped", f"Rows dropped for a missing cell or label: {dropped:,}.")] if dropped else []
