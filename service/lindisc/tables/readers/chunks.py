"""Arrow columns of any type as numbers or as text."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lindisc.errors import Fault, InvalidInput
from lindisc.matrix.arrays import Floats, Integers
from lindisc.tables.cells import cell_text
from lindisc.tables.readers.kinds import BOOLEAN
from lindisc.tables.readers.parsing import read_cells
from lindisc.tables.readers.verdict import Stray, stray_message
from lindisc.tables.table import Column, Texts

_FLOAT = pa.float64()


def family(kind: pa.DataType) -> str:
    """What an Arrow type holds: number, boolean, text, date, empty or unsupported."""
    types = pa.types
    if types.is_floating(kind) or types.is_integer(kind) or types.is_decimal(kind):
        return "number"
    if types.is_dictionary(kind):
        return family(kind.value_type)
    if str(kind).removeprefix("large_").removesuffix("_view") in ("string", "binary"):
        return "text"
    if types.is_temporal(kind) and not types.is_interval(kind):
        return "date"
    return "boolean" if types.is_boolean(kind) else "empty" if types.is_null(kind) else "unsupported"


def as_floats(array: pa.Array) -> Floats:
    """Numbers or booleans, with NaN for null. Doubles without nulls are not copied."""
    if array.type != _FLOAT:
        if pa.types.is_dictionary(array.type):
            return as_floats(array.dictionary_decode())
        # Through text, a decimal becomes the nearest float.
        array = (array.cast(pa.string()) if pa.types.is_decimal(array.type) else array).cast(_FLOAT, safe=False)
    values: Floats = array.to_numpy(zero_copy_only=False)
    return values


def as_strings(array: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(array.type):
        return as_strings(array.dictionary).take(array.indices)
    if pa.types.is_floating(array.type):
        return pa.array(map(cell_text, as_floats(array).tolist()), pa.large_string())
    if pa.types.is_timestamp(array.type) and array.type != pa.timestamp(array.type.unit):
        # Spelt in UTC, since the file's zone may be unknown here.
        array = array.view(pa.timestamp(array.type.unit, "+00:00"))
    return array.cast(pa.large_string())


@dataclass(frozen=True)
class ArrowChunk:
    array: Callable[[str], pa.Array]
    columns: Mapping[str, Column]
    start: int
    decimal: str | None = None
    as_found: bool = False
    """The arrays come from a user's file: text is not yet tidied, and nothing rules out infinities."""

    def numbers(self, name: str) -> Floats:
        array = self._array(name)
        if array.type == _FLOAT or family(array.type) in ("number", "boolean", "empty"):
            values = as_floats(array)
            if self.as_found and (strays := np.isinf(values)).any():
                raise self._stray(name, int(strays.argmax()), str(values[strays][0]))
        else:
            cells = read_cells(pl.Series(as_strings(array)), self.decimal)
            values = cells.values
            if (strays := cells.kinds > BOOLEAN).any():
                raise self._stray(name, row := int(strays.argmax()), cells.texts[row])
        values.flags.writeable = False
        return values

    def matrix(self, names: tuple[str, ...]) -> Floats:
        return np.array(list(map(self.numbers, names))).T

    def texts(self, name: str) -> Texts:
        array = self._array(name)
        if pa.types.is_floating(array.type) or pa.types.is_decimal(array.type):
            codes, values = _encode_numbers(as_floats(array))
            spell = bool if self.columns[name].type == "boolean" else float
            levels = [None if value != value else cell_text(spell(value)) for value in values]
        else:
            encoded = pc.dictionary_encode(as_strings(array) if family(array.type) != "number" else array)
            codes = (encoded.indices.fill_null(-1) if encoded.null_count else encoded.indices).to_numpy()
            levels = encoded.dictionary.to_pylist()
            if not self.as_found:
                return Texts(codes, levels if family(array.type) != "number" else list(map(str, levels)))
            levels = list(map(cell_text, levels))
        return _merged(codes, levels)

    def _array(self, name: str) -> pa.Array:
        column = self.columns[name]
        if column.type == "unsupported":
            message = column.problem or ""
            raise InvalidInput("unsupported_column", message, [Fault(message, row=column.problem_row, column=name)])
        return self.array(name)

    def _stray(self, name: str, offset: int, text: str) -> InvalidInput:
        row, column = self.start + offset + 1, self.columns[name]
        # The column's own message also knows the line.
        message = (column.problem_row == row and column.problem) or stray_message(name, Stray(row, text))
        return InvalidInput("not_a_number", message, [Fault(message, row=row, column=name)])


def _encode_numbers(values: Floats) -> tuple[Integers, list[float]]:
    lowest, highest = values.min(), values.max()
    if abs(lowest) < 2**31 and highest - lowest < 4096:
        # Labels are mostly small whole numbers, which need no hashing.
        offsets = (values - lowest).astype(np.intp)
        if (offsets + lowest == values).all():
            occurs = np.bincount(offsets) > 0
            codes = offsets if occurs.all() else (np.cumsum(occurs) - 1)[offsets]
            return codes, (np.flatnonzero(occurs) + lowest).tolist()
    encoded = pa.array(values).dictionary_encode()
    return encoded.indices.to_numpy(), encoded.dictionary.to_pylist()


def _merged(codes: Integers, levels: list[str | None]) -> Texts:
    """Gives levels that are spelt alike one code, and missing ones −1."""
    positions: dict[str, int] = {}
    moves = [-1 if level is None else positions.setdefault(level, len(positions)) for level in levels]
    if len(positions) < len(levels):
        codes = np.array([*moves, -1], np.int32)[codes]
    codes.flags.writeable = False
    return Texts(codes, list(positions))
