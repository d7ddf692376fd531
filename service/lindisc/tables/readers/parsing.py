"""Reads many cells of text at once."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lindisc.matrix.arrays import Floats
from lindisc.tables.readers.kinds import (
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

_SAMPLE = 2000
"""Cells that tell whether values repeat enough to be read once each."""


@dataclass(frozen=True)
class Cells:
    kinds: NDArray[np.uint8]
    values: Floats
    """Numbers, and booleans as 0 and 1. NaN for every other kind."""
    texts: pl.Series
    """As `cell_text` spells them."""
    hashes: NDArray[np.uint64]
    """Of `texts`."""
    thousands: str | None = None


def read_cells(cells: pl.Series, decimal: str | None) -> Cells:
    sample = cells.gather_every(len(cells) // _SAMPLE + 1)
    if len(cells) < _SAMPLE or 3 * sample.n_unique() > 2 * len(sample):
        return _read_each(cells, decimal)
    encoded = cells.to_arrow(compat_level=pl.CompatLevel.newest()).dictionary_encode(null_encoding="encode")
    levels, codes = _read_each(pl.Series(encoded.dictionary), decimal), encoded.indices.to_numpy().astype(np.intp)
    texts = levels.texts.gather(pl.Series(encoded.indices))
    return Cells(
        levels.kinds.take(codes), levels.values.take(codes), texts, levels.hashes.take(codes), levels.thousands
    )


def _read_each(cells: pl.Series, decimal: str | None) -> Cells:
    texts = plain = cells.str.strip_chars()
    if decimal == ",":
        plain = texts.str.replace(".", "_", literal=True).str.replace(",", ".", literal=True)
    values = plain.cast(pl.Float64, strict=False).to_numpy(writable=True)
    kinds, thousands = np.full(len(texts), NUMBER, np.uint8), None
    # Patterns are slow, so they see only what is not plainly a number.
    zero_first = (texts.str.starts_with("0") & (texts.str.len_bytes() > 1)).fill_null(False).to_numpy()
    others = np.flatnonzero(~(np.abs(values) < LARGEST_EXACT) | (zero_first & (np.floor(values) == values)))
    if len(others):
        rest = texts.gather(others).fill_null("")
        kinds[others] = rest.to_frame().select(_kind(decimal)).to_series().to_numpy()
        values[others], thousands = _values(rest, kinds[others], decimal)
        infinite = np.isinf(values)
        kinds[infinite], values[infinite] = SPOILT, np.nan
        if (rest.str.len_bytes() != rest.str.len_chars()).any():
            texts = texts.str.normalize("NFC")
        if (missing := kinds == MISSING).any():
            texts = texts.set(pl.Series(missing), None)
    return Cells(kinds, values, texts, texts.hash().to_numpy(), thousands)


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
        values[booleans] = (levels.gather(booleans).str.to_lowercase() == "true").to_numpy()
    if len(numbers := np.flatnonzero((kinds == NUMBER) | (kinds == DIGITS))):
        marks = f"[{'.' if decimal == ',' else ','}{GROUP_MARKS}]"
        spelt = levels.gather(numbers)
        bare = spelt.str.replace_all(marks, "")
        values[numbers] = bare.str.replace(",", ".", literal=True).cast(pl.Float64).to_numpy()
        thousands = spelt.filter(spelt != bare).head(1).str.extract(marks, 0).first()
    return values, None if thousands is None else str(thousands)
