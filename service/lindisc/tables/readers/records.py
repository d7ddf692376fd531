"""Types for JSON records, by the rule for files. Loads neither polars nor pyarrow."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from lindisc.matrix.arrays import Floats
from lindisc.tables.cells import cell_text
from lindisc.tables.readers.kinds import DIGITS, KINDS, MISSING, NUMBER, SPOILT, kind_of
from lindisc.tables.readers.verdict import EXAMPLES, Evidence, Stray, judge, ranges_of, unsupported
from lindisc.tables.table import Column

NESTED = "lists or objects"
_NUMERIC = {int, float, type(None)}
_SCALAR = _NUMERIC | {str, bool}


def judge_records(records: Sequence[Mapping[str, Any]], names: Sequence[str]) -> list[Column]:
    """An absent key is a missing cell."""
    return [_judge_cells(name, cells) for name, cells in zip(names, cells_by_name(records, names), strict=True)]


def cells_by_name(records: Sequence[Mapping[str, Any]], names: Sequence[str]) -> list[list[Any]]:
    columns: list[list[Any]] = [[] for _ in names]
    # A few records at a time, so that they stay in the processor's cache while each name is looked up.
    for start in range(0, len(records), 256):
        some = records[start : start + 256]
        for name, cells in zip(names, columns, strict=True):
            cells += [record.get(name) for record in some]
    return columns


def as_floats(cells: Sequence[Any], types: set[type]) -> Floats | None:
    """The cells with NaN for null, if they are all numbers that a float can hold."""
    if types <= _NUMERIC:
        with suppress(OverflowError):
            values = np.array(cells, dtype=np.float64)
            return None if np.isinf(values).any() else values
    return None


def first_nested(cells: Sequence[Any], types: set[type]) -> int | None:
    return None if types <= _SCALAR else next(row for row, cell in enumerate(cells) if type(cell) not in _SCALAR)


def _judge_cells(name: str, cells: list[Any]) -> Column:
    types = set(map(type, cells))
    if (nested := first_nested(cells, types)) is not None:
        return unsupported(name, NESTED, nested + 1)
    values = as_floats(cells, types)
    if values is None:
        # Strings are spelt after they are counted, but True and 1 would be counted as one.
        return judge(name, _text_evidence(cells if types <= {str} else list(map(cell_text, cells)), str in types))
    ranges, counts = ranges_of(values[None]), [0] * len(KINDS)
    counts[NUMBER], counts[MISSING] = ranges.numbers.item(), len(cells) - ranges.numbers.item()
    summary = ranges.minimum.item(), ranges.maximum.item(), ranges.total.item(), ranges.whole.item()
    return judge(name, Evidence(counts, *summary))


def _text_evidence(cells: list[str | None], quoted: bool) -> Evidence:
    evidence = Evidence(counts := [0] * len(KINDS), math.inf, -math.inf, 0.0, True, quoted)
    levels: dict[str, bool] = {}
    for cell, count in Counter(cells).items():
        text = cell_text(cell)
        if text is None:
            counts[MISSING] += count
            continue
        kind = kind_of(text)
        if kind == NUMBER and math.isinf(float(text)):
            kind = SPOILT
        counts[kind] += count
        levels[text] = kind in (NUMBER, DIGITS)
        if levels[text]:
            value = float(text)
            evidence.minimum, evidence.maximum = min(evidence.minimum, value), max(evidence.maximum, value)
            evidence.total += value * count
            evidence.whole &= value.is_integer()
        elif evidence.stray is None:
            evidence.stray = Stray(cells.index(cell) + 1, text)
    evidence.distinct, evidence.distinct_words = len(levels), len(levels) - sum(levels.values())
    evidence.examples = tuple(islice(levels, EXAMPLES))
    return evidence
