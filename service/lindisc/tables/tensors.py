"""Input tensors as a source of rows: one matrix, or a tensor per column."""

from collections.abc import Mapping, Sequence

import numpy as np

from lindisc.schemas.inference import Tensor
from lindisc.schemas.tensors import Array, refuse
from lindisc.tables.batches import Batch, batch_of_values
from lindisc.tables.cells import LARGEST_EXACT
from lindisc.tables.conversions import Spellings
from lindisc.tables.frames import LoadedFrame, Names
from lindisc.tables.sources import MatrixSource, Source, learnt_spellings, refuse_repeats
from lindisc.tables.table import ModelInputs


def tensor_source(tensors: Sequence[Tensor], arrays: Sequence[Array], model: ModelInputs) -> Source:
    first = tensors[0]
    is_column = first.shape[1:] == [] or (first.shape[1] == 1 and first.name in model.inputs)
    if len(tensors) == 1 and first.datatype != "BYTES" and not is_column:
        return _matrix_source(first, arrays[0], model)
    refuse_repeats([tensor.name for tensor in tensors], "/inputs")
    for tensor in tensors:
        if tensor.shape not in (first.shape[:1], [first.shape[0], 1]):
            rows = first.shape[0]
            raise refuse(tensor, f"A column must have the shape [{rows}] or [{rows}, 1], not {tensor.shape}.")
    return ColumnSource({tensor.name: array.ravel() for tensor, array in zip(tensors, arrays, strict=True)}, model)


def _matrix_source(tensor: Tensor, array: Array, model: ModelInputs) -> Source:
    names = model.names_of_matrix(array.shape[1])
    matrix = np.require(array, np.float64, "A")
    finite = np.isfinite(matrix)
    if np.count_nonzero(finite) < finite.size:
        row, column = np.argwhere(~finite)[0] + 1
        message = f"Row {row}, column {column} is not a finite number. To send missing cells, use an input per column."
        raise refuse(tensor, message)
    return MatrixSource(matrix, names, model)


class ColumnSource(Source):
    """Cells mean what they do in records, with NaN for null."""

    is_training = False

    def __init__(self, columns: Mapping[str, Array], model: ModelInputs) -> None:
        self._columns, self._names = columns, tuple(columns)
        self.count = len(columns[self._names[0]])
        self.pieces = [LoadedFrame(0, self.count, Spellings(learnt=learnt_spellings(model, columns)), self._batch)]

    @property
    def names(self) -> Names:
        return self._names

    def _batch(self, names: Names) -> Batch:
        arrays = [_widened(self._columns[name]) for name in names]
        if all(array.dtype.kind in "fiu" for array in arrays):
            numbers = np.array(arrays, np.float64)
            if not np.count_nonzero(np.abs(numbers) >= LARGEST_EXACT):
                return Batch.of_matrix(numbers)
        return batch_of_values([array.tolist() for array in arrays], self.count)


def _widened(array: Array) -> Array:
    """Through text, a float16 is 0.1 and not 0.09998."""
    return array.astype(str).astype(np.float64) if array.dtype == np.float16 else array
