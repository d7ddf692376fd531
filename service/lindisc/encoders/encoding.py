"""How input columns become features: one rule for training and scoring, and for every form of input."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lindisc.errors import Notice, invalid_at, quoted
from lindisc.matrix.arrays import Floats, Integers, Mask
from lindisc.matrix.rows import block_rows
from lindisc.schemas.models import ModelColumn
from lindisc.tables.frames import Frame, Names
from lindisc.tables.matching import MISSING, UNSEEN, Lookup
from lindisc.tables.sources import MatrixSource, Source
from lindisc.tables.table import Input

MISSING_LEVEL = "NA"
"""No real level has this name, because a cell that says NA is missing."""


class Gaps:
    """Per column, the cells that were missing and those that held an unseen level."""

    # Shared until there is a gap, since most requests have none. So they are replaced, never changed in place.
    missing: Counter[str] = Counter()  # noqa: RUF012
    unseen: Counter[str] = Counter()  # noqa: RUF012

    def count(self, missing: Mapping[str, int], unseen: Mapping[str, int]) -> None:
        self.missing, self.unseen = self.missing + Counter(missing), self.unseen + Counter(unseen)

    def __add__(self, other: "Gaps") -> "Gaps":
        both = Gaps()
        both.count(self.missing + other.missing, self.unseen + other.unseen)
        return both

    def notices(self) -> list[Notice]:
        notices = []
        if self.missing:
            message = f"Missing cells were given the training average: {counted(self.missing)}."
            notices.append(Notice("missing_values", message))
        if self.unseen:
            message = f"Categories not seen in training were scored as the training average: {counted(self.unseen)}."
            notices.append(Notice("unseen_category", message))
        return notices


def counted(cells: Counter[str], limit: int = 20) -> str:
    more = f" and more in {len(cells) - limit:,} other columns" if len(cells) > limit else ""
    return ", ".join(f"{count:,} in {quoted(name)}" for name, count in cells.most_common(limit)) + more


class Encoding:
    """A number is one feature, filled with its mean. A category is a feature per level, filled with their shares."""

    def __init__(self, columns: Sequence[ModelColumn], ignore_case: bool | None = None) -> None:
        self.levels = tuple(column.levels for column in columns)
        """None for a number. The columns themselves are not kept, as they would be most of a cached model."""
        self.names = tuple(column.name for column in columns)
        self.inputs = {c.name: Input(c.name, "number" if c.levels is None else "category") for c in columns}
        self.label_input: Input | None = None
        means: list[float] = []
        starts, number_positions = [], []
        self.lookups: list[Lookup] = []
        self.spans: list[slice] = []
        for column in columns:
            starts.append(len(means))
            if column.levels is None:
                number_positions.append(len(means))
                means.append(column.mean or 0.0)
                continue
            positions = {level: position for position, level in enumerate(column.levels, len(means))}
            missing = positions.pop(MISSING_LEVEL, MISSING)
            self.lookups.append(Lookup(positions, missing, ignore_case))
            self.spans.append(slice(len(means), len(means) + len(column.levels)))
            means += column.shares or ()
        self.width = len(means)
        self.means = np.array(means)
        """The average training sample."""
        self.starts = np.array(starts)
        """The position of each column's first feature."""
        self.number_positions = np.array(number_positions, dtype=np.intp)
        self._as_trained = self._reader(self.names)

    @cached_property
    def feature_names(self) -> Names:
        names: list[str] = []
        for name, levels in zip(self.names, self.levels, strict=True):
            names += [name] if levels is None else [f"{name}={level}" for level in levels]
        return tuple(names)

    @cached_property
    def of_features(self) -> "Encoding":
        """The encoding of input that has been encoded already."""
        pairs = zip(self.feature_names, self.means.tolist(), strict=True)
        return Encoding([ModelColumn(name=name, type="number", mean=mean) for name, mean in pairs])

    def names_of_matrix(self, width: int) -> Names:
        """What the columns of a matrix without names are: the features, or else the input columns."""
        if width == self.width:
            return self.feature_names
        if width == len(self.names):
            return self.names
        message = f"The rows have {width} values, and the model has {self.width} features."
        raise invalid_at("/samples/0", "length_mismatch", message)

    def reader(self, source: Source) -> "Reader":
        if self.lookups and isinstance(source, MatrixSource) and set(source.names).issuperset(self.feature_names):
            return self.of_features.reader(source)
        names = source.find(self.names)
        return self._as_trained if names == self.names else self._reader(names)

    def _reader(self, names: Names) -> "Reader":
        kinds = list(zip(names, self.levels, strict=True))
        numbers = tuple(name for name, levels in kinds if levels is None)
        return Reader(self, numbers, tuple(name for name, levels in kinds if levels is not None))


@dataclass(frozen=True)
class Reader:
    """An encoding, with the names that one source has for its columns."""

    encoding: Encoding
    numbers: Names
    categories: Names

    @property
    def inputs(self) -> list[Input]:
        return [*(Input(name, "number") for name in self.numbers), *(Input(n, "category") for n in self.categories)]

    def blocks(
        self, frame: Frame, gaps: Gaps | None, rows: Integers | None = None, outputs: int = 0
    ) -> Iterator[Floats]:
        """The features of the frame, or of some of its rows, a block at a time. Each row will get `outputs` scores."""
        numbers = frame.matrix(self.numbers)
        positions = frame.positions(self.categories, self.encoding.lookups) if self.categories else None
        size = block_rows(max(self.encoding.width, outputs))
        if positions is None and frame.count <= 3 * size:
            size = frame.count  # Part of a file's piece is not contiguous, and products would copy it.
        for low in range(0, frame.count if rows is None else len(rows), size):
            part = slice(low, low + size) if rows is None else rows[low : low + size]
            filled = numbers[part] if frame.is_complete(self.numbers) else self._fill(numbers[part], gaps)
            yield filled if positions is None else self._expand(filled, positions[part], gaps)

    def _fill(self, numbers: Floats, gaps: Gaps | None) -> Floats:
        absent = np.isnan(numbers)
        if gaps is not None:
            gaps.count(_per_column(self.numbers, absent), {})
        return np.where(absent, self.encoding.means[self.encoding.number_positions], numbers)

    def _expand(self, numbers: Floats, positions: Integers, gaps: Gaps | None) -> Floats:
        encoding = self.encoding
        x = np.zeros((len(numbers), encoding.width))
        x[:, encoding.number_positions] = numbers
        unknown = positions < 0
        if not np.count_nonzero(unknown):
            x[np.arange(len(x))[:, None], positions] = 1
            return x
        x[np.nonzero(~unknown)[0], positions[~unknown]] = 1
        for index in np.flatnonzero(unknown.any(axis=0)):
            span = encoding.spans[index]
            x[unknown[:, index], span] = encoding.means[span]
        if gaps is not None:
            gaps.count(
                _per_column(self.categories, positions == MISSING), _per_column(self.categories, positions == UNSEEN)
            )
        return x


def _per_column(names: Names, cells: Mask) -> dict[str, int]:
    return {name: count for name, count in zip(names, cells.sum(axis=0).tolist(), strict=True) if count}
