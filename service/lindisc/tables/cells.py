"""What a single cell means, and how a column spells its cells."""

import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

MISSING_WORDS = ("NA", "N/A", "#N/A", "?", "null", "NaN", "-nan")
"""In any letter case. An empty cell is always missing."""
_USUAL_MISSING = frozenset({"", *map(str.lower, MISSING_WORDS)})

NUMBER_PATTERN = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_NUMBER = re.compile(NUMBER_PATTERN)

LARGEST_EXACT = 9e15
"""Just under 2⁵³, where floats begin to skip whole numbers."""

DecimalMark = Literal[".", ","]


@dataclass(frozen=True)
class Spelling:
    """What is None is as usual: plain numbers, the usual missing words, and dates that show their own order."""

    decimal: DecimalMark | None = None
    """Once it is known, the other mark stands between thousands."""
    unit: str | None = None
    missing: tuple[str, ...] | None = None
    day_first: bool | None = None

    @staticmethod
    def of(stored: Mapping[str, Any] | None) -> "Spelling":
        if not stored:
            return PLAIN
        missing = stored.get("missing")
        return Spelling(**{**stored, "missing": None if missing is None else tuple(missing)})

    def as_json(self) -> dict[str, Any] | None:
        missing = None if self.missing is None else list(self.missing)
        fields = {"decimal": self.decimal, "unit": self.unit, "missing": missing, "day_first": self.day_first}
        return {name: value for name, value in fields.items() if value is not None} or None

    @cached_property
    def missing_texts(self) -> frozenset[str]:
        """In lower case."""
        if self.missing is None:
            return _USUAL_MISSING
        return frozenset({"", *(tidied(word).lower() for word in self.missing)})

    @cached_property
    def missing_numbers(self) -> list[float]:
        """A word such as -999 also stands for that number, however a format holds it."""
        return [number for number in map(parse_number, self.missing_texts) if number is not None]


PLAIN = Spelling()


def tidied(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def parse_number(text: str) -> float | None:
    """The finite number that `text` spells plainly, if any."""
    if not _NUMBER.fullmatch(text):
        return None
    number = float(text)
    return number if math.isfinite(number) else None


def cell_text(value: object, spelling: Spelling = PLAIN) -> str | None:
    """A cell as the name of a level, or None if it is missing. 1.0 is "1", and True is "true"."""
    if isinstance(value, str):
        text = tidied(value)
    elif value is None or value != value:
        return None
    elif isinstance(value, bool):
        text = "true" if value else "false"
    else:
        text = number_text(value) if isinstance(value, float) else str(value)
    return None if text.lower() in spelling.missing_texts else text


def number_text(number: float) -> str:
    """A float32 that was widened on its way is the level 0.2, and not 0.20000000298023224."""
    if number.is_integer() and abs(number) < 2**53:
        return str(int(number))
    text = repr(number)
    if len(text) > 14 and abs(number) < 1e38 and float(narrow := np.float32(number)) == number:
        return repr(float(str(narrow)))
    return text
