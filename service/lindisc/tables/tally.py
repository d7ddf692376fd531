"""Counts what each column holds, batch by batch, in bounded memory."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from lindisc.matrix.arrays import Floats, Integers, Mask
from lindisc.tables.batches import Batch, Unusable, first_rows
from lindisc.tables.cells import DecimalMark, Spelling, number_text, tidied
from lindisc.tables.hashes import Hashes, hashed, mixed
from lindisc.tables.kinds import (
    BOOLEAN,
    COMMA,
    DIGITS,
    KINDS,
    MISSING,
    NUMBER,
    NUMBERS,
    POINT,
    POINT_OR_GROUP,
    SPOILT,
    Cells,
    read_cells,
)

SPECIMENS = 20
"""Of each kind and unit."""
_SPECIMEN_LENGTH = 1000


class Specimen(NamedTuple):
    """The first cell with some text. Its row counts from 1."""

    row: int
    line: int | None
    text: str
    kind: int
    unit: str = ""


@dataclass
class Variety:
    """Some of a column's cells, and how many different ones it has."""

    limit: int
    specimens: list[Specimen] = field(default_factory=list)
    sketch: Hashes = field(default_factory=lambda: np.empty(0, np.uint64))
    """The `limit` smallest hashes. How densely they lie tells how many there are in all."""

    def add(self, specimens: Iterable[Specimen], hashes: Hashes) -> None:
        known, taken = {cell.text for cell in self.specimens}, Counter((c.kind, c.unit) for c in self.specimens)
        for cell in specimens:
            if cell.text not in known and taken[cell.kind, cell.unit] < SPECIMENS:
                self.specimens.append(cell)
                known.add(cell.text)
                taken[cell.kind, cell.unit] += 1
        ordered = np.sort(np.concatenate([self.sketch, hashes]))
        self.sketch = np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])[: self.limit]

    @property
    def distinct(self) -> int:
        count = len(self.sketch)
        return count if count < self.limit else round((count - 1) * 2.0**64 / float(self.sketch[-1]))


class Ranges(NamedTuple):
    """Of each column's numbers."""

    minimum: Floats
    maximum: Floats
    total: Floats
    whole: Mask

    @staticmethod
    def empty(width: int) -> "Ranges":
        return Ranges(np.full(width, np.inf), np.full(width, -np.inf), np.zeros(width), np.ones(width, bool))

    def add(self, columns: Integers | slice, other: "Ranges") -> None:
        self.minimum[columns] = np.minimum(self.minimum[columns], other.minimum)
        self.maximum[columns] = np.maximum(self.maximum[columns], other.maximum)
        with np.errstate(over="ignore", invalid="ignore"):
            self.total[columns] += other.total
        self.whole[columns] &= other.whole


def _ranges_of(columns: Floats) -> tuple[Ranges, Integers]:
    """Summarises and counts each row of a matrix, passing over NaN."""
    with np.errstate(over="ignore", invalid="ignore"):
        total = columns.sum(axis=1)
        count = np.full(len(columns), columns.shape[1])
        if (holed := np.isnan(total)).any():
            present = ~np.isnan(columns[holed])
            count[holed], total[holed] = present.sum(axis=1), np.where(present, columns[holed], 0).sum(axis=1)
    # The first few cells rule out most columns of fractions.
    whole: Mask = np.count_nonzero(np.floor(columns[:, :8]) < columns[:, :8], axis=1) == 0
    candidates = columns if whole.all() else columns[whole]
    whole[whole] = ~(np.floor(candidates) < candidates).any(axis=1)
    minimum, maximum = np.fmin.reduce(columns, axis=1, initial=np.inf), np.fmax.reduce(columns, axis=1, initial=-np.inf)
    return Ranges(minimum, maximum, total, whole), count


class Tally:
    def __init__(self, width: int = 0, rows: int = 0) -> None:
        self.rows = rows
        self.counts = np.zeros((width, len(KINDS)), np.int64)
        """Cells of each kind but the missing ones."""
        self.with_unit = np.zeros(width, np.int64)
        self.ranges: dict[DecimalMark, Ranges] = {".": Ranges.empty(width), ",": Ranges.empty(width)}
        self.varieties: dict[int, Variety] = {}
        """Not kept for plain numbers."""
        self.quoted: set[int] = set()
        self.unusable: dict[int, Unusable] = {}

    @staticmethod
    def of(batch: Batch, spelling: Spelling, named_like_ids: Collection[int]) -> tuple["Tally", Cells]:
        """Also gives what the batch's levels hold."""
        tally, cells = Tally(batch.width, batch.rows), read_cells(batch.levels, spelling)
        tally.quoted, tally.unusable = set(batch.quoted), dict(batch.unusable)
        if len(batch.numbers):
            tally._count_numbers(batch, spelling, named_like_ids)
        if len(batch.codes):
            tally._count_texts(batch, cells, named_like_ids)
        return tally, cells

    def _variety(self, column: int) -> Variety:
        return self.varieties.setdefault(column, Variety(min(1 << 16, max(256, (1 << 22) // len(self.counts)))))

    def _count_numbers(self, batch: Batch, spelling: Spelling, named_like_ids: Collection[int]) -> None:
        columns, numbers = _in_slot_order(batch.number_slots), batch.numbers
        if spelling.missing_numbers:
            numbers = np.where(np.isin(numbers, spelling.missing_numbers), np.nan, numbers)
        ranges, counts = _ranges_of(numbers)
        if len(spoilt := np.flatnonzero((ranges.minimum == -np.inf) | (ranges.maximum == np.inf))):
            infinite = np.isinf(numbers)
            self.counts[columns, SPOILT] += infinite.sum(axis=1)
            for slot, row in zip(spoilt.tolist(), infinite[spoilt].argmax(axis=1).tolist(), strict=True):
                cell = Specimen(row + 1, batch.line(row), str(numbers[slot, row]), SPOILT)
                self._variety(int(columns[slot])).add([cell], hashed([cell.text]))
            ranges, counts = _ranges_of(np.where(infinite, np.nan, numbers))
        self.counts[columns, NUMBER] += counts
        for summary in self.ranges.values():
            summary.add(columns, ranges)
        for column in {*named_like_ids, *np.flatnonzero(batch.code_slots >= 0).tolist()}:
            if column < batch.width and (slot := batch.number_slots[column]) >= 0:
                present = numbers[slot][np.isfinite(numbers[slot])]
                # Beside text, numbers are hashed as text too, since 7 and "7" are one level.
                as_text = batch.code_slots[column] >= 0
                hashes = hashed(map(number_text, set(present.tolist()))) if as_text else mixed(present.view(np.uint64))
                self._variety(column).add([], hashes)

    def _count_texts(self, batch: Batch, cells: Cells, named_like_ids: Collection[int]) -> None:
        columns = _in_slot_order(batch.code_slots)
        kinds = np.append(cells.kinds, np.uint8(MISSING))[batch.codes]
        counts = np.zeros((len(columns), len(KINDS)), np.int64)
        for kind in np.flatnonzero(np.bincount(cells.kinds)[NUMBER:]) + NUMBER:
            counts[:, kind] = (kinds == kind).sum(axis=1, dtype=np.int32)
        self.counts[columns] += counts
        if (numeric := counts[:, NUMBERS].any(axis=1)).any():
            codes, has_marks = batch.codes[numeric], counts[:, POINT_OR_GROUP:BOOLEAN].any()
            for decimal, summary in self.ranges.items():
                if decimal == "." or has_marks:
                    values = np.where(cells.kinds == BOOLEAN, np.nan, cells.numbers(decimal))
                    ranges = _ranges_of(np.append(values, np.nan)[codes])[0]
                summary.add(columns[numeric], ranges)
            if cells.units is not None:
                priced = (cells.units != "") & ~np.isnan(cells.values)
                self.with_unit[columns[numeric]] += np.append(priced, False)[codes].sum(axis=1)
        has_words = counts[:, DIGITS] + counts[:, BOOLEAN:].sum(axis=1) > 0
        doubtful = counts[:, POINT_OR_GROUP] > 20 * counts[:, POINT]
        counted = has_words | np.isin(columns, [*named_like_ids, *batch.quoted])
        telling = counted | doubtful | counts[:, COMMA:BOOLEAN].any(axis=1) | (self.with_unit[columns] > 0)
        for slot in np.flatnonzero(telling | (len(columns) < 1000)).tolist():
            self._sample(batch, cells, int(columns[slot]), batch.codes[slot], counted[slot])

    def _sample(self, batch: Batch, cells: Cells, column: int, codes: Integers, count_all: bool) -> None:
        rows = first_rows(codes, len(batch.levels))
        rows = rows[cells.kinds[codes[rows]] != MISSING]
        sorts = cells.kinds[codes[rows]].astype(np.intp)
        if cells.units is not None:
            sorts += len(KINDS) * np.unique(cells.units[codes[rows]].astype(str), return_inverse=True)[1]
        few = (rows[sorts == sort][:SPECIMENS] for sort in np.flatnonzero(np.bincount(sorts)))
        chosen = np.sort(np.concatenate([*few, rows[:0]]))
        texts = list(map(tidied, batch.levels.take(codes[chosen]).to_list()))
        units = [""] * len(chosen) if cells.units is None else cells.units[codes[chosen]].tolist()
        specimens = [
            Specimen(row + 1, batch.line(row), text[:_SPECIMEN_LENGTH], kind, unit)
            for row, text, kind, unit in zip(
                chosen.tolist(), texts, cells.kinds[codes[chosen]].tolist(), units, strict=True
            )
        ]
        if count_all and len(chosen) < len(rows):
            texts = list(batch.levels.take(codes[rows]).stripped().to_list())
        self._variety(column).add(specimens, hashed(texts))

    def after(self, earlier: "Tally") -> "Tally":
        """Takes in the rows before its own, which may have had fewer columns."""
        shared = slice(len(earlier.counts))
        self.counts[shared] += earlier.counts
        self.with_unit[shared] += earlier.with_unit
        for decimal, ranges in self.ranges.items():
            ranges.add(shared, earlier.ranges[decimal])
        for column, variety in self.varieties.items():
            moved = (cell._replace(row=cell.row + earlier.rows) for cell in variety.specimens)
            earlier.varieties.setdefault(column, Variety(variety.limit)).add(moved, variety.sketch)
        unusable = {at: Unusable(holds, row and row + earlier.rows) for at, (holds, row) in self.unusable.items()}
        self.varieties, self.unusable = earlier.varieties, unusable | earlier.unusable
        self.quoted |= earlier.quoted
        self.rows += earlier.rows
        return self


def _in_slot_order(slots: Integers) -> Integers:
    columns = np.flatnonzero(slots >= 0)
    return columns[np.argsort(slots[columns])]
