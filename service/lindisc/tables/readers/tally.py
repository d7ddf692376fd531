"""Counts what each column holds, block by block, in bounded memory."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from lindisc.matrix.arrays import Floats, Integers
from lindisc.tables.readers.kinds import BOOLEAN, DIGITS, KINDS, LARGEST_EXACT, MISSING, NUMBER, SPOILT
from lindisc.tables.readers.parsing import Cells
from lindisc.tables.readers.source import Block
from lindisc.tables.readers.verdict import EXAMPLES, Evidence, Stray, ranges_of

Sketch = NDArray[np.uint64]
"""The smallest distinct hashes of a column's cells. How densely they lie tells how many there are in all."""

_NO_HASHES: Sketch = np.empty(0, np.uint64)


class Tally:
    def __init__(self, width: int) -> None:
        self.rows = 0
        self.counts = np.zeros((width, len(KINDS)), np.int64)
        self.minimum, self.maximum = np.full(width, np.inf), np.full(width, -np.inf)
        self.total, self.whole = np.zeros(width), np.ones(width, bool)
        self.levels: dict[int, Sketch] = {}
        self.words: dict[int, Sketch] = {}
        self.examples: dict[int, tuple[str, ...]] = {}
        self.strays: dict[int, Stray] = {}
        self.thousands: str | None = None
        self._sketch_size = min(1 << 16, max(256, (1 << 22) // max(width, 1)))

    @classmethod
    def of(cls, block: Block, cells: Cells | None, as_text: Collection[int]) -> "Tally":
        tally = cls(block.width)
        tally.rows = block.rows
        if len(block.number_columns):
            tally._count_numbers(np.asarray(block.number_columns), block.numbers)
        if cells is not None:
            tally._count_cells(np.asarray(block.text_columns), cells, as_text)
        for index, array in block.others.items():
            tally.counts[index, NUMBER] = block.rows - array.null_count
        if block.lines is not None:
            for index, stray in tally.strays.items():
                tally.strays[index] = stray._replace(line=block.lines[stray.row - 1])
        return tally

    def _count_numbers(self, columns: Integers, numbers: Floats) -> None:
        ranges = ranges_of(numbers)
        self.counts[columns, NUMBER], self.minimum[columns], self.maximum[columns] = ranges[:3]
        self.total[columns], self.whole[columns] = ranges[3:]
        for position in np.flatnonzero((ranges.minimum == -np.inf) | (ranges.maximum == np.inf)):
            values, index = numbers[position], int(columns[position])
            infinite = np.isinf(values)
            self._count_numbers(columns[[position]], np.where(infinite, np.nan, values)[None])
            self.counts[index, SPOILT] = infinite.sum()
            self.strays[index] = Stray(int(infinite.argmax()) + 1, str(values[infinite][0]))

    def _count_cells(self, columns: Integers, cells: Cells, as_text: Collection[int]) -> None:
        kinds, values = cells.kinds.reshape(len(columns), -1), cells.values.reshape(len(columns), -1)
        self.thousands = cells.thousands
        is_word = kinds > DIGITS
        numeric = ((kinds == NUMBER) | (kinds == DIGITS)).any(axis=1)
        self._count_numbers(columns[numeric], np.where(is_word[numeric], np.nan, values[numeric]))
        for kind in KINDS[NUMBER:]:
            found = kinds == kind
            self.counts[columns, kind] = found.sum(axis=1, dtype=np.int32) if found.any() else 0
        textual = np.isin(columns, list(as_text)) | is_word.any(axis=1) | (self.counts[columns, DIGITS] > 0)
        if not textual.any():
            return
        hashes = cells.hashes.reshape(kinds.shape)
        for position in np.flatnonzero(textual).tolist():
            index, start, words = int(columns[position]), position * self.rows, is_word[position]
            self.levels[index] = self._sketch(hashes[position][kinds[position] != MISSING])
            only_words = not self.counts[index, NUMBER:BOOLEAN].any()
            self.words[index] = self.levels[index] if only_words else self._sketch(hashes[position][words])
            first = dict.fromkeys(cells.texts.slice(start, min(self.rows, 200)).to_list())
            self.examples[index] = tuple(text for text in first if text is not None)[:EXAMPLES]
            if words[row := int(words.argmax())]:
                self.strays[index] = Stray(row + 1, cells.texts[start + row])

    def _sketch(self, hashes: Sketch) -> Sketch:
        ordered = np.sort(hashes)
        fresh = np.ones(len(ordered), bool)
        fresh[1:] = ordered[1:] != ordered[:-1]
        return ordered[np.flatnonzero(fresh)[: self._sketch_size]]

    def _distinct(self, sketch: Sketch) -> int:
        if len(sketch) < self._sketch_size:
            return len(sketch)
        return round((self._sketch_size - 1) * 2.0**64 / float(sketch[self._sketch_size - 1]))

    def after(self, earlier: "Tally") -> "Tally":
        """Takes in the rows before its own, which may have had fewer columns."""
        shared = slice(len(earlier.total))
        self.counts[shared] += earlier.counts
        self.minimum[shared] = np.minimum(self.minimum[shared], earlier.minimum)
        self.maximum[shared] = np.maximum(self.maximum[shared], earlier.maximum)
        with np.errstate(over="ignore", invalid="ignore"):
            self.total[shared] += earlier.total
        self.whole[shared] &= earlier.whole
        for sketches, earlier_sketches in ((self.levels, earlier.levels), (self.words, earlier.words)):
            for index, sketch in earlier_sketches.items():
                sketches[index] = self._sketch(np.concatenate([sketch, sketches.get(index, _NO_HASHES)]))
        for index, examples in earlier.examples.items():
            self.examples[index] = tuple(dict.fromkeys(examples + self.examples.get(index, ())))[:EXAMPLES]
        moved = {index: stray._replace(row=stray.row + earlier.rows) for index, stray in self.strays.items()}
        self.strays = moved | earlier.strays
        self.thousands = earlier.thousands or self.thousands
        self.rows += earlier.rows
        return self

    def needing_text(self) -> set[int]:
        """Columns that floats cannot stand for. Booleans alone can be 0 and 1."""
        others = self.counts[:, BOOLEAN:].any(axis=1) & (self.counts[:, BOOLEAN] < self.counts.sum(axis=1))
        size = np.maximum(-self.minimum, self.maximum)
        digits = self.whole & ((self.counts[:, DIGITS] > 0) | ((size >= LARGEST_EXACT) & (size < 1e40)))
        return set(np.flatnonzero(others | digits).tolist())

    def evidence(self) -> list[Evidence]:
        counts = self.counts.copy()
        counts[:, MISSING] = self.rows - counts.sum(axis=1)
        summaries = (counts, self.minimum, self.maximum, self.total, self.whole)
        columns = [Evidence(*column) for column in zip(*(summary.tolist() for summary in summaries), strict=True)]
        for index, sketch in self.levels.items():
            column = columns[index]
            column.distinct, column.distinct_words = self._distinct(sketch), self._distinct(self.words[index])
            column.examples = self.examples[index]
        for index, stray in self.strays.items():
            columns[index].stray = stray
        return columns
