"""Input tensors as a source of rows: one matrix, or a tensor per column."""

from collections.abc import Mapping, Sequence

import numpy as np

from lindisc.matrix.arrays import Floats
from lindisc.schemas.inference import Tensor
from lindisc.schemas.tensors import Array, refuse
from lindisc.tables.cells import cell_text
from lindisc.tables.frames import Frame, Names, RecordFrame, texts_of
from lindisc.tables.sources import MatrixSource, Source, refuse_repeats
from lindisc.tables.table import ModelInputs, Texts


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
    return ColumnSource({tensor.name: array.ravel() for tensor, array in zip(tensors, arrays, strict=True)})


def _matrix_source(tensor: Tensor, array: Array, model: ModelInputs) -> Source:
    names = model.names_of_matrix(array.shape[1])
    matrix = np.require(array, np.float64, "A")
    finite = np.isfinite(matrix)
    if np.count_nonzero(finite) < finite.size:
        row, column = np.argwhere(~finite)[0] + 1
        message = f"Row {row}, column {column} is not a finite number. To send missing cells, use an input per column."
        raise refuse(tensor, message)
    return MatrixSource(matrix, names)


class ColumnSource(Source):
    def __init__(self, columns: Mapping[str, Array]) -> None:
        self._names = tuple(columns)
        self.count = len(columns[self._names[0]])
        self.pieces = [ColumnFrame(self.count, columns)]

    @property
    def names(self) -> Names:
        return self._names


class ColumnFrame(Frame):
    """Cells mean what they do in records, with NaN for null."""

    def __init__(self, count: int, columns: Mapping[str, Array]) -> None:
        super().__init__(0, count)
        self._columns = columns

    def _read_matrix(self, names: Names) -> Floats:
        matrix = np.array([self._as_numbers(name) for name in names], np.float64).T
        if (infinite := np.isinf(matrix)).any():
            row, column = np.argwhere(infinite)[0].tolist()
            raise self.refuse(row, names[column], "not_a_number", "Expected a finite number, or NaN for none.")
        return matrix

    def _as_numbers(self, name: str) -> Array:
        cells = self._columns[name]
        if cells.dtype == object:
            return RecordFrame(0, [{name: cell} for cell in cells], absent_is_missing=False).numbers(name)
        return cells

    def _read_texts(self, name: str) -> Texts:
        cells = self._columns[name]
        if cells.dtype == np.float32 or cells.dtype == np.float16:
            cells = cells.astype(str).astype(np.float64)  # The level 0.1, and not 0.10000000149.
        return texts_of(list(map(cell_text, cells.tolist())))
