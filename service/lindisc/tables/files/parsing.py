"""Reads many cells of text at once."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lindisc.solvers.arrays import Floats
from lindisc.tables.files.kinds import (
    BOOLEAN,
    DIGITS,
    GROUP_MARKS,
    LARGEST_EXACT,
    MISSING,
    NUMBER,
    SPOILT,
    WORD,
    patterns,
)


@dataclass(frozen=True)
class Cells:
    kinds: NDArray[np.uint8]
    values: Floats
    """Numbers, and booleans as 0 and 1. NaN for every other kind."""
    texts: pl.Series
    """As `cell_text` spells them."""
    thousands: str | None = None


def read_cells(cells: pl.Series, decimal: str | None) -> Cells:
    texts = cells.str.strip_chars()
    plain = texts
    if decimal == ",":
        plain = texts.str.replace(".", "_", literal=True).str.replace(",", ".", literal=True)
    values = plain.cast(pl.Float64, strict=False).to_numpy(writable=True)
    kinds = np.full(len(texts), NUMBER, np.uint8)
    zero_first = (texts.str.starts_with("0") & (texts.str.len_bytes() > 1)).fill_null(False).to_numpy()
    others = np.flatnonzero(~(np.abs(values) < LARGEST_EXACT) | (zero_first & (np.floor(values) == values)))
    if not len(others):
        return Cells(kinds, values, texts)

    # Whatever is not plainly a number is looked at once per distinct value.
    encoded = (
        (texts if len(others) == len(texts) else texts.gather(others)).fill_null("").to_arrow().dictionary_encode()
    )
    levels, codes = pl.Series("cell", encoded.dictionary), encoded.indices.to_numpy()
    level_kinds = levels.to_frame().select(_kind(decimal)).to_series().to_numpy(writable=True)
    level_values, thousands = _values(levels, level_kinds, decimal)
    level_kinds[np.isinf(level_values)] = SPOILT
    level_values[np.isinf(level_values)] = np.nan
    kinds[others], values[others] = level_kinds[codes], level_values[codes]
    if (levels.str.len_bytes() != levels.str.len_chars()).any():
        texts = texts.str.normalize("NFC")
    if (level_kinds == MISSING).any():
        texts = texts.set(pl.Series(kinds == MISSING), None)
    return Cells(kinds, values, texts, thousands)


def matches(pattern: str) -> pl.Expr:
    return pl.first().str.contains(f"^(?:{pattern})$")


@cache
def _kind(decimal: str | None) -> pl.Expr:
    kind = pl.lit(WORD, pl.UInt8)
    for candidate, pattern in reversed(patterns(decimal).items()):
        kind = pl.when(matches(pattern)).then(pl.lit(candidate, pl.UInt8)).otherwise(kind)
    return kind


def _values(levels: pl.Series, kinds: NDArray[np.uint8], decimal: str | None) -> tuple[Floats, str | None]:
    values, thousands = np.full(len(levels), np.nan), None
    if len(booleans := np.flatnonzero(kinds == BOOLEAN)):
        values[booleans] = [level.lower() == "true" for level in levels.gather(booleans)]
    if len(numbers := np.flatnonzero((kinds == NUMBER) | (kinds == DIGITS))):
        marks = f"[{'.' if decimal == ',' else ','}{GROUP_MARKS}]"
        spelt = levels.gather(numbers)
        bare = spelt.str.replace_all(marks, "")
        values[numbers] = bare.str.replace(",", ".", literal=True).cast(pl.Float64).to_numpy()
        thousands = spelt.filter(spelt != bare).head(1).str.extract(marks, 0).first()
    return values, None if thousands is None else str(thousands)
