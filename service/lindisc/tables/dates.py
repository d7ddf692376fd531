"""The one rule for dates and times. They become seconds since 1970, in UTC where a cell names its zone."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import cache

import numpy as np

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH_NUMBERS = {"sept": 9} | {name[:end]: number for number, name in enumerate(_MONTHS, 1) for end in (3, None)}
_DAY_SECONDS = 86_400
_EPOCH = date(1970, 1, 1).toordinal()
_SPREADSHEET_EPOCH = date(1899, 12, 30).toordinal()

_YEAR = "(?:1[5-9]|2[0-2])[0-9]{2}"
_PART = "[0-3]?[0-9]"
_NAME = rf"(?P<month>{'|'.join(sorted(_MONTH_NUMBERS, key=len, reverse=True))})\.?"
_ORDINAL = rf"(?P<day>{_PART})(?:st|nd|rd|th|\.)?"
_CALENDARS = (
    rf"(?P<year>{_YEAR})[-/.] ?(?P<month>{_PART})[-/.] ?(?P<day>{_PART})",
    rf"(?P<first>{_PART})(?P<mark>[-/.]) ?(?P<second>{_PART})[-/.] ?(?P<year>{_YEAR})",
    rf"(?P<first>{_PART})(?P<mark>[-/])(?P<second>{_PART})[-/](?P<year>[0-9]{{2}})",
    r"(?P<first>[0-3][0-9])(?P<mark>\.)(?P<second>[01][0-9])\.(?P<year>[0-9]{2})",
    rf"(?P<year>{_YEAR})[-/](?P<month>0[1-9]|1[0-2])",
    rf"(?P<month>0?[1-9]|1[0-2])/(?P<year>{_YEAR})",
    rf"{_ORDINAL}[- /]?{_NAME},?[- /]?(?P<year>{_YEAR}|[0-9]{{2}})",
    rf"{_NAME}[- ](?:{_ORDINAL},?[- ])?(?P<year>{_YEAR})",
    rf"(?P<year>{_YEAR})[- ]{_NAME}[- ](?P<day>{_PART})",
    rf"(?P<year>{_YEAR})年(?P<month>{_PART})月(?P<day>{_PART})日",
)
_TIME = (
    r"(?P<hour>[0-2]?[0-9]):(?P<minute>[0-5][0-9])(?::(?P<seconds>[0-6][0-9](?:[.,][0-9]+)?))?"
    "(?:[ \u00a0\u202f]?(?P<half>[ap])m)?"
    r" ?(?:z|utc|gmt)?(?:(?P<sign>[+-])(?P<zone_hour>[0-9]{1,2}):?(?P<zone_minute>[0-9]{2})?)?"
)
_WEEKDAY = "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_FORMS = (*(rf"{_WEEKDAY}{calendar}(?:(?:t|,? +){_TIME})?" for calendar in _CALENDARS), _TIME)

DATE_PATTERN = "(?i:" + re.sub(r"\?P<\w+>", "?:", "|".join(_FORMS)) + ")"
DAY_FIRST_PATTERN = r"(?:[A-Za-z]+,? )?(?:1[3-9]|2[0-9]|3[01])[-/.] ?[01]?[0-9][-/.].*"
MONTH_FIRST_PATTERN = r"(?:[A-Za-z]+,? )?[01]?[0-9][-/.] ?(?:1[3-9]|2[0-9]|3[01])[-/.].*"
"""Of dates, those that show the order of their column."""


class AmbiguousDate(ValueError):
    """Day and month could stand in either order."""


@cache
def _matchers() -> list[Callable[[str], re.Match[str] | None]]:
    return [re.compile(form, re.IGNORECASE).fullmatch for form in _FORMS]


def parse_date(text: str, day_first: bool | None) -> float | None:
    """The moment that `text` spells, if any. A time alone counts from midnight."""
    if text[4:5] == text[7:8] == "-":
        with suppress(ValueError):  # The commonest form, many times quicker.
            moment = datetime.fromisoformat(text)
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    match = next(filter(None, (matcher(text) for matcher in _matchers())), None)
    if match is None:
        return None
    parts = match.groupdict()
    days = _days(parts, day_first) if "year" in parts else 0
    return None if days is None else days * _DAY_SECONDS + (_seconds(parts) if parts["hour"] else 0.0)


def date_of_number(number: float) -> float | None:
    """The moment that a number stands for. The ranges of the forms do not overlap, so no other cell has a say."""
    whole = int(number) if math.isfinite(number) and number == int(number) else 0
    if 1500 <= whole < 2300:
        return parse_date(f"{whole}-01-01", None)
    if re.fullmatch(rf"{_YEAR}(?:[0-9]{{2}}|[0-9]{{4}}|[0-9]{{10}})", digits := str(whole)):
        time = f" {digits[8:10]}:{digits[10:12]}:{digits[12:]}" if digits[8:] else ""
        return parse_date(f"{digits[:4]}-{digits[4:6]}-{digits[6:8] or 1}{time}", None)
    if 0 <= number < 150_000:
        return round((number + _SPREADSHEET_EPOCH - _EPOCH) * _DAY_SECONDS, 3)
    if 1e8 <= number < 1e13:  # Unix time, in seconds or milliseconds.
        return number if number < 1e11 else number / 1000
    return None


def date_text(seconds: float) -> str:
    """A typed date as the name of a level."""
    moment = np.datetime64(round(min(max(seconds, -1e15), 1e15) * 1000), "ms")
    return str(moment).replace("T", " ").removesuffix(".000").removesuffix(" 00:00:00")


def _days(parts: dict[str, str], day_first: bool | None) -> int | None:
    year = int(parts["year"])
    if year < 100:
        year += 1900 if year >= 69 else 2000  # As POSIX has it.
    if "first" in parts:
        first, second = int(parts["first"]), int(parts["second"])
        if day_first is None and first != second and 0 < first <= 12 and 0 < second <= 12 and parts["mark"] != ".":
            raise AmbiguousDate
        day, month = (first, second) if (second <= 12 if day_first is None else day_first) else (second, first)
    else:
        day, month = int(parts.get("day") or 1), _MONTH_NUMBERS.get(parts["month"].casefold()) or int(parts["month"])
    try:
        return date(year, month, day).toordinal() - _EPOCH
    except ValueError:
        return None


def _seconds(parts: dict[str, str]) -> float:
    hour = int(parts["hour"])
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].lower() == "p")
    zone = 60 * int(parts["zone_hour"] or 0) + int(parts["zone_minute"] or 0)
    minutes = 60 * hour + int(parts["minute"]) + (zone if parts["sign"] == "-" else -zone)
    return 60 * minutes + float((parts["seconds"] or "0").replace(",", "."))
