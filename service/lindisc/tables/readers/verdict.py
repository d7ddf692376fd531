"""The one rule that gives a column its type, from what its cells hold."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lindisc.errors import quoted
from lindisc.matrix.arrays import Floats, Integers, Mask
from lindisc.tables.readers.kinds import (
    AMOUNT,
    BOOLEAN,
    DATE,
    DIGITS,
    EITHER,
    LARGEST_EXACT,
    MISSING,
    NUMBER,
    SPOILT,
    WORD,
    kind_of,
)
from lindisc.tables.table import Column, ColumnType

EXAMPLES = 5


class Stray(NamedTuple):
    """A cell that is not a number. Its row counts from 1."""

    row: int
    text: str
    line: int | None = None


@dataclass(slots=True)
class Evidence:
    counts: Sequence[int]
    """Cells of each kind."""
    minimum: float
    maximum: float
    total: float
    whole: bool
    quoted: bool = False
    """Some cells are strings in a format that has numbers and booleans of its own."""
    distinct: int = 0
    distinct_words: int = 0
    """Different cells that are neither numbers nor missing."""
    examples: tuple[str, ...] = ()
    stray: Stray | None = None
    """The first one."""


class Ranges(NamedTuple):
    """Of each column's numbers."""

    numbers: Integers
    minimum: Floats
    maximum: Floats
    total: Floats
    whole: Mask


def ranges_of(columns: Floats) -> Ranges:
    """Summarises each row of a matrix, passing over NaN."""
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
    return Ranges(count, minimum, maximum, total, whole)


def judge(name: str, evidence: Evidence) -> Column:
    counts = evidence.counts
    kind, missing = _type_of(evidence), counts[MISSING]
    if kind in ("number", "integer"):
        mean = evidence.total / (counts[NUMBER] + counts[DIGITS])
        verbatim = evidence.quoted or (evidence.whole and counts[DIGITS] > 0)
        return Column(
            name, kind, missing, verbatim, evidence.minimum, evidence.maximum, mean if math.isfinite(mean) else None
        )
    if kind == "boolean":
        return Column(name, kind, missing, evidence.quoted)
    problem, row = None, None
    if kind == "mixed" and evidence.stray:
        problem, row = stray_message(name, evidence.stray), evidence.stray.row
    distinct = min(evidence.distinct, sum(counts) - missing) or None
    present, role = sum(counts) - missing, None
    if kind == "text" and distinct and (distinct == present >= 6 or distinct > max(present / 2, 20)):
        role = "prose" if sum(text.count(" ") for text in evidence.examples) > 10 else "identifier"
    examples = evidence.examples
    return Column(name, kind, missing, False, None, None, None, distinct, examples, problem, row, None, role)  # type: ignore[arg-type]


def _type_of(evidence: Evidence) -> ColumnType:
    counts = evidence.counts
    present, numbers = sum(counts) - counts[MISSING], counts[NUMBER] + counts[DIGITS]
    if present == 0:
        return "empty"
    if numbers == present:
        exact = max(-evidence.minimum, evidence.maximum) < LARGEST_EXACT
        return "integer" if evidence.whole and (exact or counts[DIGITS]) else "number"
    if counts[BOOLEAN] == present:
        return "boolean"
    if 2 * counts[DATE] > present:
        return "date"
    return "mixed" if _meant_as_numbers(evidence, present, numbers) else "text"


def _meant_as_numbers(evidence: Evidence, present: int, numbers: int) -> bool:
    """Tells numbers with stray cells from text in which some values look like numbers."""
    counts = evidence.counts
    if numbers + counts[SPOILT] == 0:
        return False
    # Codes such as ticket numbers: whole, with many different and frequent ones that hold letters.
    if evidence.whole and evidence.distinct_words >= 10 and 10 * counts[WORD] >= present:
        return False
    if 2 * (numbers + counts[SPOILT] + counts[AMOUNT]) >= present:
        return True
    if evidence.minimum >= evidence.maximum:
        return False
    # Measurements can be outnumbered by remarks, or by a few placeholders such as "none".
    if evidence.distinct_words <= 3 and numbers > evidence.distinct_words:
        return 20 * numbers >= present or not evidence.whole
    return 5 * numbers >= present and numbers > 2 and not evidence.whole


def place(row: int, line: int | None) -> str:
    return f"Row {row:,}" + (f" (line {line:,})" if line else "")


def stray_message(name: str, stray: Stray) -> str:
    has_other_marks = kind_of(stray.text, EITHER) == NUMBER and "e" not in stray.text.lower()
    why = (
        "whose marks do not fit the other numbers (see `decimal`)"
        if has_other_marks
        else "which is not a finite number"
    )
    return (
        f"{place(stray.row, stray.line)} of column {quoted(name)} holds {quoted(stray.text)}, {why}. "
        "Fix the cell, leave the column out with `exclude`, or name it in `categorical`."
    )


def unsupported(name: str, holds: str, row: int | None = None) -> Column:
    problem = f"Column {quoted(name)} holds {holds}, which cannot be a feature. Leave it out with `exclude`."
    return Column(name, "unsupported", problem=problem, problem_row=row)
