"""The one rule for what a cell of text holds, in files, records and tensors."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lindisc.matrix.arrays import Floats, Integers, Mask
from lindisc.tables.cells import NUMBER_PATTERN, DecimalMark, Spelling
from lindisc.tables.dates import DATE_PATTERN, DAY_FIRST_PATTERN, MONTH_FIRST_PATTERN
from lindisc.tables.strings import ListedStrings, Strings

KINDS = range(15)
MISSING, NUMBER, DIGITS, POINT, POINT_OR_GROUP, COMMA, COMMA_OR_GROUP, BOOLEAN = KINDS[:8]
DATE, DAY_FIRST, MONTH_FIRST, SEASON, SPOILT, AMOUNT, WORD = KINDS[8:]
"""
NUMBER          the same whichever the decimal mark is: 12, 1 200, or a number of a typed format
DIGITS          a whole number whose spelling a float would lose: 007, or an id of 17 digits
POINT, COMMA    a number with that decimal mark only: 1.5 and 1,234,567; 1,5 and 1.234,5
…_OR_GROUP      its one mark may stand before decimals or between thousands: 1.234; 1,234
…_FIRST         a date that shows its order: 31/01/2024; 01/31/2024
SEASON          two years in a row, or a year and a month: 2010-11
SPOILT          stands for a number but is none: #DIV/0!, inf
AMOUNT          a number with a remark or an unknown unit: about 1.5, <5, 12 apples
"""
NUMBERS = slice(NUMBER, BOOLEAN)
DATES = slice(DATE, SPOILT)

_EITHER = {NUMBER: 1, DIGITS: 1, BOOLEAN: 1}
FACTORS: dict[DecimalMark | None, dict[int, int]] = {
    None: _EITHER | {POINT: 1, POINT_OR_GROUP: 1},
    ".": _EITHER | {POINT: 1, POINT_OR_GROUP: 1, COMMA_OR_GROUP: 1000},
    ",": _EITHER | {COMMA: 1, COMMA_OR_GROUP: 1, POINT_OR_GROUP: 1000},
}
"""By decimal mark: the kinds that are numbers, and what their `Cells.values` are multiplied by."""

_SPACES = " \u00a0\u202f\u2009"
_GROUP = f"{_SPACES}'’"
_LEAD = "[+-]?[1-9][0-9]{0,2}"
_EXPONENT = "(?:[eE][+-]?[0-9]+)?"
_INDIAN = r"[+-]?[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"
_BARE_NUMBERS = (
    # The first pattern that matches gives the kind. Then come the marks to remove, and whether a comma is the point.
    (POINT_OR_GROUP, rf"{_LEAD}\.[0-9]{{3}}", "", False),
    (POINT, rf"[+-]?(?:[0-9]+\.[0-9]*|\.[0-9]+){_EXPONENT}", "", False),
    (DIGITS, "0[0-9]+|[+-]?(?:[0-9]{17,40}|9[0-9]{15})", "", False),
    (NUMBER, NUMBER_PATTERN, "", False),
    (COMMA_OR_GROUP, f"{_LEAD},[0-9]{{3}}", "", True),
    (COMMA, f"[+-]?[0-9]*,[0-9]+{_EXPONENT}", "", True),
    (NUMBER, f"{_LEAD}(?:[{_GROUP}][0-9]{{3}})+", _GROUP, False),
    (POINT, rf"(?:{_LEAD}(?:[,{_GROUP}][0-9]{{3}})+|{_INDIAN})(?:\.[0-9]*)?", f",{_GROUP}", False),
    (COMMA, f"{_LEAD}(?:[.{_GROUP}][0-9]{{3}})+(?:,[0-9]*)?", f".{_GROUP}", True),
)

_MONEY = r"(?:(?:US|R|A|AU|C|CA|NZ|HK)?\$|[€£¥￥₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|kr|zł|Kč)"
MEASURE_PATTERN = "(?:[mck]?m|m²|[mk]?g|lbs?|m?[lL]|ms|s|min|h|°[CF]?|kWh?|km/h|mph|[kMG]B|years|months|days)"
UNIT_PATTERN = f"(?:%|{_MONEY}|{MEASURE_PATTERN})"
_GAP, _SIGN, _BODY = f"[{_SPACES}]*", "[-+−–]", f"(?:[0-9.,][0-9.,{_GROUP}]*)?[0-9]"
_BEFORE, _AFTER = f"{_MONEY}{_GAP}", f"{_GAP}{UNIT_PATTERN}"
_PRICED = f"(?:{_BEFORE})?{_BODY}(?:{_AFTER})?"
_DRESSED = "|".join(
    [
        rf"{_SIGN}{_PRICED}|{_BEFORE}{_SIGN}?{_BODY}(?:{_AFTER})?|{_BODY}{_AFTER}|{_BODY}[.,][0-9]+-",
        rf"\({_PRICED}\)|{_BEFORE}\({_BODY}\)|\({_BODY}\){_AFTER}",  # Accountants put a loss in brackets,
        rf"{_BEFORE}-|-{_AFTER}",  # and write a dash for nothing.
    ]
)
_ANY_NUMBER = f"[+-]?{_BODY}{_EXPONENT}"
_WORDS = (
    (BOOLEAN, "(?i:true|false)"),
    (SPOILT, r"#[A-Z/0_]+[!?]|#{3,}|Err:[0-9]+|[+-]?(?i:inf|infinity|∞)"),
)
_WITH_DIGITS = (
    (SEASON, "|".join(f"20{year:02}[-/]{year + 1:02}" for year in range(12))),
    (DATE, DATE_PATTERN),
    (AMOUNT, rf"(?:[<>=~≈≤≥]+ ?|[A-Z]?[a-z]+\.? ){_ANY_NUMBER}|{_ANY_NUMBER}(?:[+*?]| ?[a-zµ°][a-zA-Z/.]*| [A-Za-z]+)"),
)


@dataclass(frozen=True)
class Cells:
    kinds: NDArray[np.uint8]
    values: Floats
    """Numbers, and booleans as 0 and 1. A doubtful mark counts as the decimal one. NaN for every other kind."""
    units: NDArray[np.object_] | None
    """Such as $ or %, and "" for a cell with none. None if no cell has one."""

    def numbers(self, decimal: DecimalMark | None) -> Floats:
        """NaN for what is no number under this mark."""
        factors = np.array([FACTORS[decimal].get(kind, np.nan) for kind in KINDS]).take(self.kinds)
        numbers: Floats = self.values * factors
        numbers[factors > 1] = numbers[factors > 1].round(2)
        return numbers

    def has_other_unit(self, unit: str | None) -> Mask:
        return np.zeros(len(self.kinds), bool) if self.units is None else (self.units != "") & (self.units != unit)


class _Unsorted:
    """The strings that no pattern has claimed yet."""

    def __init__(self, positions: Integers, strings: Strings) -> None:
        self.positions, self.strings = positions, strings

    def claim(self, pattern: str) -> "_Unsorted":
        positions, strings = self.positions, self.strings
        if not len(positions) or not (found := strings.matches(pattern)).any():
            return _Unsorted(positions[:0], strings)
        chosen, rest = np.flatnonzero(found), np.flatnonzero(~found)
        self.positions, self.strings = positions[rest], strings.take(rest)
        return _Unsorted(positions[chosen], strings.take(chosen))

    def __bool__(self) -> bool:
        return len(self.positions) > 0


def read_cells(texts: Strings, spelling: Spelling) -> Cells:
    """Of the spelling, only the missing words count here."""
    kinds, values = np.full(len(texts), WORD, np.uint8), np.full(len(texts), np.nan)
    rest = _Unsorted(np.arange(len(texts)), stripped := texts.stripped())
    kinds[rest.claim(f"(?i:{'|'.join(map(re.escape, sorted(spelling.missing_texts)))})").positions] = MISSING
    _read_bare(bare := rest.claim(f"[-+0-9.,eE{_GROUP}]+"), kinds, values)
    if bare:  # Such as 2024-01-31.
        rest = _Unsorted(left := np.append(bare.positions, rest.positions), stripped.take(left))
    if wide := rest.claim("[－＋]?[０-９][０-９.．,，]*"):
        narrow = ListedStrings([unicodedata.normalize("NFKC", text) for text in wide.strings.to_list()])
        _read_bare(_Unsorted(wide.positions, narrow), kinds, values)
    units = _read_dressed(dressed, kinds, values) if (dressed := rest.claim(_DRESSED)) else None
    for kind, pattern in _WORDS:
        kinds[rest.claim(pattern).positions] = kind
    rest = rest.claim("[^0-9]{0,24}[0-9].{1,60}|.{1,12}[0-9]")  # The patterns that follow are slow to compile.
    for kind, pattern in _WITH_DIGITS:
        kinds[(found := rest.claim(pattern)).positions] = kind
        if kind == DATE:
            kinds[found.claim(DAY_FIRST_PATTERN).positions] = DAY_FIRST
            kinds[found.claim(MONTH_FIRST_PATTERN).positions] = MONTH_FIRST
    if len(booleans := np.flatnonzero(kinds == BOOLEAN)):
        values[booleans] = stripped.take(booleans).matches("(?i:true)")
    kinds[np.isinf(values)] = SPOILT
    if spelling.missing_numbers:
        kinds[np.isin(values, spelling.missing_numbers) & (kinds != BOOLEAN)] = MISSING
    values[(kinds == SPOILT) | (kinds == MISSING)] = np.nan
    return Cells(kinds, values, units)


def _read_bare(rest: _Unsorted, kinds: NDArray[np.uint8], values: Floats) -> None:
    for kind, pattern, marks, has_comma in _BARE_NUMBERS:
        if found := rest.claim(pattern):
            plain = found.strings.replaced(f"[{marks}]", "") if marks else found.strings
            kinds[found.positions] = kind
            values[found.positions] = (plain.replaced(",", ".") if has_comma else plain).to_floats()


def _read_dressed(dressed: _Unsorted, kinds: NDArray[np.uint8], values: Floats) -> NDArray[np.object_]:
    """Numbers with a unit or another sign. Gives the units."""
    at, strings = dressed.positions, dressed.strings
    bodies = strings.replaced(f"[^0-9.,{_GROUP}]", "").stripped().replaced("^$", "0")
    _read_bare(_Unsorted(at, bodies), kinds, values)
    units = np.full(len(kinds), "", object)
    units[at] = strings.replaced(f"[-+−–()0-9.,{_GROUP}]", "").to_list()
    values[at[strings.matches(".*[-−–(].*")]] *= -1
    percentages = at[units[at] == "%"]
    values[percentages] = (values[percentages] / 100).round(14)  # So 8.9% is the very float 0.089.
    return units
