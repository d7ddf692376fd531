"""The three forms of a sample set, as named columns in pieces."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import Any

from lindisc.errors import TooLarge, invalid_at, listed
from lindisc.matrix.arrays import Floats
from lindisc.matrix.rows import block_rows
from lindisc.tables.frames import MatrixFrame, Names, RecordFrame
from lindisc.tables.matching import grouped, match_names
from lindisc.tables.table import Column, ModelInputs, Piece, Table


class Source:
    count: int
    pieces: Sequence[Piece]

    @property
    def names(self) -> Names:
        raise NotImplementedError

    def columns(self, names: Names) -> list[Column]:
        """The types of some columns. Only training asks, since a model knows what it needs."""
        raise NotImplementedError

    def find(self, names: Names, pointer: str | None = None) -> Names:
        """What this source calls the named columns."""
        return match_names(names, self.names, pointer)


class FileSource(Source):
    def __init__(self, table: Table, model: ModelInputs | None = None) -> None:
        self.count, self.pieces = table.rows, table.pieces
        self._columns = {column.name: column for column in table.columns}

    @cached_property
    def names(self) -> Names:
        return tuple(self._columns)

    def columns(self, names: Names) -> list[Column]:
        return [self._columns[name] for name in names]


class MatrixSource(Source):
    def __init__(self, values: Floats, names: Sequence[str] | None) -> None:
        self.count, width = values.shape
        self._names = tuple(names or (f"column_{number}" for number in range(1, width + 1)))
        if len(self._names) != width:
            message = f"There are {len(self._names)} feature names for rows of {width} values."
            raise invalid_at("/feature_names", "length_mismatch", message)
        size = block_rows(width)
        self.pieces = [MatrixFrame(low, values[low : low + size], self._names) for low in range(0, self.count, size)]

    @property
    def names(self) -> Names:
        return self._names

    def columns(self, names: Names) -> list[Column]:
        return [Column(name, "number") for name in names]

    def find(self, names: Names, pointer: str | None = None) -> Names:
        return names if names == self._names else super().find(names, pointer or "/feature_names")


def refuse_repeats(names: Sequence[str], pointer: str) -> None:
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise invalid_at(pointer, "duplicate_name", f"The name {listed(repeated)} stands more than once.")


class RecordSource(Source):
    """In training an absent key is a missing cell. Afterwards it is an error, as it is most likely a misspelling."""

    def __init__(self, records: list[dict[str, Any]], training: bool) -> None:
        self.count = len(records)
        self._records, self._training = records, training
        self.pieces: list[RecordFrame] = [RecordFrame(0, records, training)]

    @cached_property
    def names(self) -> Names:
        names = tuple(dict.fromkeys(chain.from_iterable(self._records)))
        cells = sum(map(len, self._records))
        if len(names) * self.count > 20 * cells + 10**6:
            message = f"The records have {len(names):,} different keys, and over 95% of their cells are absent."
            raise TooLarge("too_sparse", message)
        for spellings in grouped(names).values():
            if len(spellings) > 1 and not any(record.keys() >= set(spellings) for record in self._records):
                message = f"The records spell one key in several ways: {listed(spellings)}. Use one spelling."
                raise invalid_at("/records", "ambiguous_case", message)
        return names

    def columns(self, names: Names) -> list[Column]:
        from lindisc.tables.readers.records import judge_records

        return judge_records(self._records, names)

    def find(self, names: Names, pointer: str | None = None) -> Names:
        # Outside training each record is matched by itself, as it is read.
        return super().find(names, pointer) if self._training else names
