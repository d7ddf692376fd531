"""The kinds of text that a cell can hold. The patterns suit both Python's and polars' regular expressions."""

import re
from collections.abc import Callable
from functools import cache

from lindisc.tables.cells import MISSING_WORDS, NUMBER_PATTERN

KINDS = range(8)
MISSING, NUMBER, DIGITS, BOOLEAN, DATE, SPOILT, AMOUNT, WORD = KINDS
"""
DIGITS  a whole number whose spelling a float would lose: 007, or an id of 17 digits
SPOILT  stands for a number but is none: #DIV/0!, inf, 12%, $5, or the other decimal mark
AMOUNT  a number with a remark or a unit: about 1.5, <5, 12 kg
"""

LARGEST_EXACT = 9e15
"""Just under 2⁵³, where floats begin to skip whole numbers."""

GROUP_MARKS = " \u00a0\u202f\u2009'’"
"""Between thousands, whichever the decimal mark is."""

_POINT = (
    rf"{NUMBER_PATTERN}"
    rf"|[+-]?(?:[1-9][0-9]{{0,2}}(?:[,{GROUP_MARKS}][0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}})(?:\.[0-9]*)?"
)
_COMMA = (
    r"[+-]?(?:[0-9]+(?:,[0-9]+)?|,[0-9]+)(?:[eE][+-]?[0-9]+)?"
    rf"|[+-]?[1-9][0-9]{{0,2}}(?:[.{GROUP_MARKS}][0-9]{{3}})+(?:,[0-9]*)?"
)
EITHER = "either"
NUMBER_PATTERNS = {None: NUMBER_PATTERN, ".": _POINT, ",": _COMMA, EITHER: f"{_POINT}|{_COMMA}"}
"""By decimal mark. None is for formats that have numbers of their own, where text must spell one plainly."""

_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY = "(?:[0-2]?[0-9]|3[01])"
_YEAR = "(?:1[5-9]|2[0-2])[0-9]{2}"
_TIME = r"[0-2]?[0-9]:[0-5][0-9](?::[0-6][0-9](?:[.,][0-9]+)?)?(?: ?[ap]m)?(?: ?(?:z|utc|gmt|[+-][0-9:]{2,5}))?"
_CALENDAR = "|".join(
    [
        rf"{_YEAR}[-/.]{_DAY}[-/.]{_DAY}",
        rf"{_DAY}[-/.] ?{_DAY}[-/.] ?{_YEAR}",
        rf"{_DAY}[-/]{_DAY}[-/][0-9]{{2}}",
        r"[0-3][0-9]\.[01][0-9]\.[0-9]{2}",
        rf"{_YEAR}[-/](?:0[1-9]|1[0-2])|(?:0?[1-9]|1[0-2])/{_YEAR}",
        rf"{_DAY}(?:st|nd|rd|th|\.)?[- /]?{_MONTH},?[- /]?(?:{_YEAR}|[0-9]{{2}})",
        rf"{_MONTH}[- ](?:{_DAY}(?:st|nd|rd|th)?,?[- ])?{_YEAR}",
        rf"{_YEAR}[- ]{_MONTH}[- ]{_DAY}",
        rf"{_YEAR}年{_DAY}月{_DAY}日",
    ]
)
_DATE = rf"(?i:(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?:{_CALENDAR})(?:(?:t|,? +){_TIME})?|{_TIME})"
_ANY_NUMBER = f"(?:{NUMBER_PATTERNS[EITHER]})"
_SPOILT = (
    r"#[A-Z/0]+[!?]|#{3,}|Err:[0-9]+|[+-]?(?i:inf|infinity|∞)|[０-９][０-９.．]*"
    rf"|[(−–-]?(?:[$€£¥] ?)?{_ANY_NUMBER}(?:[ \u00a0]?[%$€£])?[)-]?"
)
_AMOUNT = rf"(?:[<>=~≈≤≥]+ ?|[A-Z]?[a-z]+\.? )?{_ANY_NUMBER}(?:[+*?]| ?[a-zµ°][a-zA-Z/.]*| [A-Za-z]+)?"


def patterns(decimal: str | None) -> dict[int, str]:
    """The first that matches a whole stripped cell gives its kind. A cell that matches none is a WORD."""
    return {
        MISSING: f"(?i:{'|'.join(re.escape(word) for word in sorted(MISSING_WORDS))})",
        DIGITS: "0[0-9]+|[+-]?(?:[0-9]{17,40}|9[0-9]{15})",
        NUMBER: NUMBER_PATTERNS[decimal],
        BOOLEAN: "(?i:true|false)",
        DATE: _DATE,
        SPOILT: _SPOILT,
        AMOUNT: _AMOUNT,
    }


@cache
def _matcher(decimal: str | None) -> Callable[[str], re.Match[str] | None]:
    return re.compile("|".join(f"(?P<k{kind}>{pattern})" for kind, pattern in patterns(decimal).items())).fullmatch


def kind_of(text: str, decimal: str | None = None) -> int:
    match = _matcher(decimal)(text.strip())
    return int(match.lastgroup[1:]) if match and match.lastgroup else WORD
