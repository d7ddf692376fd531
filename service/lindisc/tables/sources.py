"""The forms of a sample set, as named columns in pieces."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, pairwise
from typing import Any, Protocol

from lindisc.errors import TooLarge, invalid_at, listed
from lindisc.matrix.arrays import Floats
from lindisc.matrix.rows import block_rows
from lindisc.tables.batches import Batch, batch_of_values, cells_by_name
from lindisc.tables.cells import PLAIN, Spelling
from lindisc.tables.conversions import Spellings
from lindisc.tables.frames import AS_THEY_ARE, Frame, LoadedFrame, MatrixFrame, Names, Piece, RecordFrame
from lindisc.tables.matching import grouped, match_names, renamings
from lindisc.tables.roles import may_have_role
from lindisc.tables.table import Column, ModelInputs
from lindisc.tables.verdict import judge_batch


class Source:
    count: int
    is_training: bool
    pieces: Sequence[Piece]
    origin: Mapping[str, str | None] = {"file_name": None, "digest": None}
    """Of a dataset, the file that it was read from."""

    @property
    def names(self) -> Names:
        raise NotImplementedError

    def columns(self, names: Names) -> list[Column]:
        """The types of some columns. Only training asks, since a model knows what it needs."""
        raise NotImplementedError

    def find(self, names: Names, pointer: str | None = None) -> Names:
        """What this source calls the named columns."""
        return match_names(names, self.names, pointer)


def learnt_spellings(model: ModelInputs, names: Collection[str] | None = None) -> Mapping[str, Mapping[str, Any]]:
    """Of the model's inputs and label, by what a table with these names calls them."""
    learnt, label = model.spellings, model.label_input
    if label and label.spelling:
        learnt = {**learnt, label.name: label.spelling}
    if not learnt or names is None:
        return learnt
    renamed = renamings(tuple(learnt), names)
    return {renamed.get(name, name): spelling for name, spelling in learnt.items()}


class Extent(Protocol):
    """Consecutive rows of a file."""

    @property
    def count(self) -> int: ...

    def open(self) -> Callable[[slice, Names], Batch]:
        """What reads some rows of the named columns."""


@dataclass(frozen=True)
class FilePiece:
    extent: Extent
    rows: slice
    start: int
    count: int
    spellings: Spellings

    def open(self) -> Frame:
        return LoadedFrame(self.start, self.count, self.spellings, partial(self.extent.open(), self.rows))


class FileSource(Source):
    pieces: list[FilePiece]

    def __init__(
        self,
        columns: Sequence[Column],
        extents: Sequence[Extent],
        given: Spelling = PLAIN,
        model: ModelInputs | None = None,
        most_rows: float = math.inf,
    ) -> None:
        """An extent of over `most_rows` makes several pieces, each of which reads all of it, a column at a time."""
        self._columns = {column.name: column for column in columns}
        spellings = Spellings(self._columns, learnt_spellings(model, self._columns) if model else None, given)
        self.count, self.pieces, self.is_training = 0, [], model is None
        for extent in extents:
            parts = max(math.ceil(extent.count / most_rows), 1)
            for low, high in pairwise(extent.count * index // parts for index in range(parts + 1)):
                self.pieces.append(FilePiece(extent, slice(low, high), self.count + low, high - low, spellings))
            self.count += extent.count

    @cached_property
    def names(self) -> Names:
        return tuple(self._columns)

    def columns(self, names: Names) -> list[Column]:
        return [self._columns[name] for name in names]


class MatrixSource(Source):
    def __init__(self, values: Floats, names: Sequence[str] | None, model: ModelInputs | None = None) -> None:
        self.count, width = values.shape
        self._values, self.is_training = values, model is None
        self._names = tuple(names or (f"column_{number}" for number in range(1, width + 1)))
        if len(self._names) != width:
            message = f"There are {len(self._names)} feature names for rows of {width} values."
            raise invalid_at("/feature_names", "length_mismatch", message)
        size, learnt = block_rows(width), model and learnt_spellings(model, self._names)
        spellings = Spellings(learnt=learnt) if learnt else AS_THEY_ARE
        starts = range(0, self.count, size)
        self.pieces = [MatrixFrame(low, values[low : low + size], self._names, spellings) for low in starts]

    @property
    def names(self) -> Names:
        return self._names

    def columns(self, names: Names) -> list[Column]:
        """Only those with a telling name are looked at."""
        telling = [index for index, name in enumerate(self._names) if may_have_role(name)]
        batch = Batch.of_matrix(self._values.T[telling])
        judged = {column.name: column for column in judge_batch(batch, [self._names[index] for index in telling])}
        return [judged.get(name) or Column(name, "number") for name in names]

    def find(self, names: Names, pointer: str | None = None) -> Names:
        return names if names == self._names else super().find(names, pointer or "/feature_names")


def refuse_repeats(names: Sequence[str], pointer: str) -> None:
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise invalid_at(pointer, "duplicate_name", f"The name {listed(repeated)} stands more than once.")


class RecordSource(Source):
    """In training an absent key is a missing cell. Afterwards it is an error, as it is most likely a misspelling."""

    def __init__(self, records: list[dict[str, Any]], model: ModelInputs | None) -> None:
        self.count = len(records)
        self._records, self.is_training = records, model is None
        self._judged: dict[str, Column] = {}
        spellings = Spellings(self._judged, None if model is None else learnt_spellings(model))
        self.pieces: list[RecordFrame] = [RecordFrame(0, records, self.is_training, spellings)]

    @cached_property
    def names(self) -> Names:
        names = tuple(dict.fromkeys(chain.from_iterable(self._records)))
        cells = sum(map(len, self._records))
        if len(names) * self.count > 20 * cells + 10**6:
            message = f"The records have {len(names):,} different keys, and over 95% of their cells are absent."
            raise TooLarge("too_sparse", message)
        for spellings in grouped(names, str.casefold).values():
            if len(spellings) > 1 and not any(record.keys() >= set(spellings) for record in self._records):
                message = f"The records spell one key in several ways: {listed(spellings)}. Use one spelling."
                raise invalid_at("/records", "ambiguous_case", message)
        return names

    def columns(self, names: Names) -> list[Column]:
        if fresh := [name for name in names if name not in self._judged]:
            batch = batch_of_values(cells_by_name(self._records, fresh), self.count)
            self._judged.update(zip(fresh, judge_batch(batch, fresh), strict=True))
        return [self._judged[name] for name in names]

    def find(self, names: Names, pointer: str | None = None) -> Names:
        # Outside training each record is matched by itself, as it is read.
        return super().find(names, pointer) if self.is_training else names
