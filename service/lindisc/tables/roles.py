"""What a column is for: the one rule, for files, linked data, records and named matrices."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from lindisc.errors import Notice, listed
from lindisc.tables.dates import date_of_number
from lindisc.tables.table import Column, Role

_SAVED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__|level_0|Unnamed: 0(?:\.\d+)?|\.\.\.1")
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|#")
_ENTITY = (
    "(?:account|applicant|case|client|cust|customer|device|employee|household|member|participant|passenger|patient"
    "|person|respondent|session|student|subject|user|visitor)"
)
_THING = f"(?:{_ENTITY}|invoice|item|loan|order|product|record|row|sample|transaction)"
_NUMBERED = "(?:no|nr|nbr|num|number|nummer|key|#)"
_NAMES_AN_ENTITY = re.compile(rf"(?:id|.* id|id .*|.*[ug]uid|.*identifier|{_THING} ?(?:id|{_NUMBERED})|{_ENTITY})")
_NAMES_A_ROW = re.compile(
    rf"(?:.* )?(?:{_NUMBERED}|pk|idx|serial)|index|row(?: ?names?| index)?|seq|obs|[cpstu]id|.*(?:编号|番号)"
)
_NAMES_A_DATE = re.compile(r"(?:.* )?(?:date|datum|fecha|dob|datetime|timestamp|day)(?: .*)?|.* (?:at|on|dt)|.*date")
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
"""Scripts that put no spaces between words: Thai, Lao, Burmese, Khmer, Japanese and Chinese."""

_NEARLY_ALL = 0.9
_FEW_ROWS = 6
"""In fewer, a value per row says nothing about the column."""
_FEW_LEVELS = 20


def _spaced(name: str) -> str:
    """PassengerId and passenger_id are both "passenger id"."""
    return " ".join(_WORDS.findall(name)).lower()


def named_like_ids(names: Sequence[str]) -> list[int]:
    """The columns whose different numbers are worth counting."""
    return [index for index, name in enumerate(names) if _is_id_name(_spaced(name))]


def may_have_role(name: str) -> bool:
    """Whether a column of numbers with this name can be an index, an id or dates."""
    words = _spaced(name)
    return _is_id_name(words) or bool(_SAVED_INDEX.fullmatch(name) or _NAMES_A_DATE.fullmatch(words))


@lru_cache(1024)
def _is_id_name(words: str) -> bool:
    return bool(_NAMES_AN_ENTITY.fullmatch(words) or _NAMES_A_ROW.fullmatch(words))


def role_of(column: Column, rows: int, specimens: Sequence[str], unnamed_first: bool = False) -> Role | None:
    """`unnamed_first` is the place in a header where pandas and R save their row numbers."""
    if column.type == "integer" and not column.missing and (unnamed_first or _SAVED_INDEX.fullmatch(column.name)):
        return "index"
    if column.type not in ("integer", "text") or not column.distinct:
        return None
    distinct, present, words = column.distinct, rows - column.missing, _spaced(column.name)
    if column.type == "integer":
        if present >= _FEW_ROWS and distinct >= _NEARLY_ALL * present and _is_id_name(words):
            return "identifier"
    else:
        scattered = distinct == present >= _FEW_ROWS or distinct > max(present / 2, _FEW_LEVELS)
        length = _sentence_length(specimens)
        # The more its cells repeat, the longer they must be, as a category can have long names too.
        varied = distinct > 1000 or distinct > max(present / 2, _FEW_ROWS)
        if length >= (2 if scattered else 4 if varied else 6 if distinct > 2 * _FEW_LEVELS else math.inf):
            return "prose"
        if scattered:
            return "identifier"
    return "group" if distinct >= _FEW_LEVELS / 2 and _NAMES_AN_ENTITY.fullmatch(words) else None


def _sentence_length(texts: Sequence[str]) -> float:
    """Words per cell, or 0 for names and codes, whose few words nearly all begin with a capital or a digit."""
    words = [word for text in texts for word in _UNSPACED.sub(" ", text).split() if any(map(str.isalpha, word))]
    unspaced = sum(len(_UNSPACED.findall(text)) for text in texts) / 2.5
    length = (len(words) + unspaced) / max(len(texts), 1)
    common = unspaced + sum(word[0].isalpha() and not word[0].isupper() for word in words)
    return length if length >= 6 or 4 * common >= len(words) + unspaced else 0


def dates_as_numbers(columns: Iterable[Column]) -> list[Notice]:
    """A warning of numbers whose pattern or name suggests dates."""
    names = [column.name for column in columns if (column.minimum or 0) > 10_000 and _may_hold_dates(column)]
    message = (
        f"Column {listed(names)} seems to hold dates, which count as plain numbers. "
        "To read them as dates, set `encode` to date for it."
    )
    return [Notice("dates_as_numbers", message)] if names else []


def _may_hold_dates(column: Column) -> bool:
    ends = column.minimum or 0, column.maximum or 0
    if column.role or any(date_of_number(end) is None for end in ends):
        return False
    if column.type == "integer" and all(19000101 <= end <= 21001231 for end in ends):
        return True
    return bool(_NAMES_A_DATE.fullmatch(_spaced(column.name))) and not 80_000 < ends[1] < 150_000
