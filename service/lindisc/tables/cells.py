"""What a single cell means, the same in files and in records."""

import math
import re
import unicodedata

MISSING_WORDS = frozenset({"", "na", "n/a", "#n/a", "?", "null", "nan", "-nan"})
"""In any letter case."""

NUMBER_PATTERN = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_NUMBER = re.compile(NUMBER_PATTERN)


def parse_number(text: str) -> float | None:
    """The finite number that `text` spells plainly, if any."""
    if not _NUMBER.fullmatch(text):
        return None
    number = float(text)
    return number if math.isfinite(number) else None


def cell_text(value: object) -> str | None:
    """A cell as the name of a level, or None if it is missing. 1.0 is "1", and True is "true"."""
    if isinstance(value, str):
        text = unicodedata.normalize("NFC", value.strip())
        return None if text.lower() in MISSING_WORDS else text
    if value is None or value != value:
        return None
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    return str(value)
