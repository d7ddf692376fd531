"""Samples that come as compressed rows in the request, and what any such rows must keep to."""

from dataclasses import replace

import numpy as np

from lindisc.errors import Fault, InvalidInput, TooLarge, invalid_at
from lindisc.matrix.compressed import CompressedMatrix
from lindisc.schemas.requests import SparseRows
from lindisc.tables.batches import Batch
from lindisc.tables.frames import AS_THEY_ARE, LoadedFrame, Names
from lindisc.tables.sources import MatrixSource, Source
from lindisc.tables.table import Column, ModelInputs

FEATURES = "features"
"""The name of the column of sparse rows."""
_MOST_FILLED_CELLS = 2**23


def sparse_source(rows: SparseRows, model: ModelInputs | None) -> Source:
    """A model that learnt from dense rows gets these as dense ones."""
    matrix = _checked(rows)
    if model is None or (FEATURES in model.inputs and model.inputs[FEATURES].kind == "sparse"):
        return SparseSource(matrix, is_training=model is None)
    if (cells := matrix.shape[0] * matrix.width) > _MOST_FILLED_CELLS:
        message = f"For a model of dense rows these are {cells:,} cells, and the limit is {_MOST_FILLED_CELLS:,}."
        raise TooLarge("too_many_cells", f"{message} Send fewer rows.")
    try:
        return MatrixSource(matrix.to_array(), model.names_of_matrix(matrix.width), model)
    except InvalidInput as error:
        raise invalid_at("/sparse/width", error.code, error.message) from None


class SparseSource(Source):
    def __init__(self, matrix: CompressedMatrix, is_training: bool) -> None:
        self.count, self.is_training = matrix.shape[0], is_training
        batch = replace(Batch.of(self.count, 1, {}), sparse={0: matrix})
        self.pieces = [LoadedFrame(0, self.count, AS_THEY_ARE, lambda names: batch)]

    @property
    def names(self) -> Names:
        return (FEATURES,)

    def columns(self, names: Names) -> list[Column]:
        return [Column(name, "sparse") for name in names]


def _checked(rows: SparseRows) -> CompressedMatrix:
    indptr, indices = np.array(rows.indptr), np.array(rows.indices, np.int32)
    if len(rows.values) != len(indices):
        message = f"There are {len(rows.values):,} values for {len(indices):,} indices."
        raise invalid_at("/sparse/values", "length_mismatch", message)
    if indptr[0] != 0 or indptr[-1] != len(indices) or (indptr[1:] < indptr[:-1]).any():
        message = f"indptr must run from 0 to {len(indices):,}, the number of indices, and never fall."
        raise invalid_at("/sparse/indptr", "invalid_request", message)
    matrix = CompressedMatrix(indptr, indices, np.array(rows.values, np.float64), rows.width)
    if (beyond := indices >= rows.width).any():
        raise _bad_index(matrix, int(beyond.argmax()), f"is not below the width, {rows.width:,}. Indices start at 0")
    if (cell := repeated_cell(matrix)) is not None:
        raise _bad_index(matrix, cell, "stands more than once")
    return matrix


def _bad_index(matrix: CompressedMatrix, cell: int, complaint: str) -> InvalidInput:
    row = matrix.row_of(cell) + 1
    message = f"In row {row:,}, the index {matrix.indices[cell]} {complaint}."
    return InvalidInput("invalid_index", message, [Fault(message, f"/sparse/indices/{cell}", row)])


def repeated_cell(matrix: CompressedMatrix) -> int | None:
    """A cell whose index stands earlier in its row too."""
    keys = (np.arange(matrix.shape[0]) * matrix.width).repeat(matrix.counts) + matrix.indices
    if (keys[1:] > keys[:-1]).all():
        return None
    ordered = np.sort(keys)
    repeats = ordered[1:][ordered[1:] == ordered[:-1]]
    return int(np.flatnonzero(keys == repeats[0])[1]) if len(repeats) else None
