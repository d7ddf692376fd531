"""The one rule that gives each column its type and its spelling, from what its cells hold."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from lindisc.errors import quoted
from lindisc.tables.batches import Batch, Unusable
from lindisc.tables.cells import LARGEST_EXACT, PLAIN, DecimalMark, Spelling
from lindisc.tables.kinds import (
    AMOUNT,
    BOOLEAN,
    COMMA,
    COMMA_OR_GROUP,
    DATES,
    DAY_FIRST,
    DIGITS,
    FACTORS,
    MEASURE_PATTERN,
    MONTH_FIRST,
    NUMBER,
    NUMBERS,
    POINT,
    POINT_OR_GROUP,
    SEASON,
    SPOILT,
    WORD,
)
from lindisc.tables.roles import named_like_ids, role_of
from lindisc.tables.table import Column, ColumnType
from lindisc.tables.tally import SPECIMENS, Specimen, Tally, Variety

IF_MISSING = "If it means missing, send the file with it in `missing_values`."
_EXAMPLES = 5
_NO_VARIETY = Variety(1)


class Declared(NamedTuple):
    """What a file states about a column."""

    type: ColumnType | None = None
    """`text` is a category, even if its levels are numbers."""
    is_index: bool = False
    unnamed_first: bool = False
    decimal: DecimalMark | None = None
    """The mark that its numbers were parsed with as the file was read."""


@dataclass
class _Evidence:
    name: str
    counts: list[int]
    with_unit: int
    variety: Variety
    declared: Declared

    def __post_init__(self) -> None:
        self.present, self.numeric = sum(self.counts), sum(self.counts[NUMBERS])
        self.amounts = self.counts[AMOUNT]
        if self.with_unit and self.unit and re.fullmatch(MEASURE_PATTERN, self.unit) and not self._is_measured():
            self.numeric, self.amounts, self.with_unit = self.numeric - self.with_unit, self.amounts + self.with_unit, 0
            self.unit = None
        self.is_plain = self.counts[NUMBER] == self.numeric == self.present and not self.with_unit

    def _is_measured(self) -> bool:
        """A few sizes, such as 16 GB and 32 GB, are levels."""
        units = {cell.unit for cell in self.variety.specimens if cell.kind < BOOLEAN}
        return len(units) == 1 and self.with_unit == self.numeric and self.variety.distinct >= SPECIMENS

    @cached_property
    def unit(self) -> str | None:
        """The first, if the column can keep to it. Among bare numbers, 5% could be 5 or 0.05."""
        unit = next((cell.unit for cell in self.variety.specimens if cell.unit and cell.kind < BOOLEAN), None)
        return None if unit == "%" and 2 * self.with_unit <= self.numeric else unit

    @property
    def shown_mark(self) -> DecimalMark | None:
        """The decimal mark that the column's own cells show."""
        points, commas = self.counts[POINT], self.counts[COMMA]
        if self.declared.decimal or not (points or commas or self.with_unit):
            return self.declared.decimal
        return "," if commas > points else "." if points or self.unit in ("$", "£", "¥") else None


class Verdict:
    """`separator` is that of a text file."""

    def __init__(
        self,
        names: Sequence[str],
        tally: Tally,
        given: Spelling = PLAIN,
        declared: Mapping[int, Declared] | None = None,
        separator: str | None = None,
    ) -> None:
        self._tally, self._given, self._separator = tally, given, separator
        declared, usual = declared or {}, Declared()
        counts, with_unit = tally.counts.tolist(), tally.with_unit.tolist()
        self._evidence = [
            _Evidence(name, counts[at], with_unit[at], tally.varieties.get(at, _NO_VARIETY), declared.get(at, usual))
            for at, name in enumerate(names)
        ]
        self._ranges = {
            decimal: list(zip(*(summary.tolist() for summary in ranges), strict=True))
            for decimal, ranges in tally.ranges.items()
        }
        self._votes = Counter(filter(None, map(self._vote, self._evidence)))
        self.decimal = given.decimal or (next(iter(self._votes)) if len(self._votes) == 1 else None)
        """The mark of the table as a whole, if its columns agree on one."""
        self._has_points = "." in self._votes or (separator == "," and tally.counts[:, POINT_OR_GROUP].any())
        self._day_first = _day_first(tally.counts.sum(axis=0).tolist(), only_if_agreed=True)
        self.doubts: dict[str, Specimen] = {}
        """For each column of numbers whose decimal mark nothing settles, a cell that can be read two ways."""
        self.thousands: str | None = None
        self.columns = [self._judge(index, evidence) for index, evidence in enumerate(self._evidence)]

    def _vote(self, column: _Evidence) -> DecimalMark | None:
        """What a column says of the others' mark. A few cells such as 1,2 may be lists, and say nothing."""
        mark = column.shown_mark
        if column.numeric < 0.9 * column.present or (mark == "," and not self._has_decimal_commas(column)):
            return None
        return mark

    def _has_decimal_commas(self, column: _Evidence) -> bool:
        certain = self._separator == ";" or column.declared.decimal or column.with_unit
        grouped = any(cell.kind == COMMA and "." in cell.text for cell in column.variety.specimens)
        return bool(certain) or grouped or column.variety.distinct >= SPECIMENS

    def _mark(self, column: _Evidence) -> DecimalMark | None:
        """None for plain numbers, and where nothing tells."""
        if self._given.decimal:
            return self._given.decimal
        mark = column.shown_mark or self.decimal
        if mark == "," and column.counts[COMMA] and self._has_points and not self._has_decimal_commas(column):
            return None
        # A point is worth recording only once commas were seen between thousands.
        if mark == "." and not column.is_plain:
            grouped = column.counts[COMMA_OR_GROUP] or any("," in cell.text for cell in column.variety.specimens)
            return mark if grouped or column.with_unit else None
        return mark if mark == "," else None

    def _doubt(self, column: _Evidence) -> Specimen | None:
        if self.decimal or 2 * column.numeric < column.present:
            return None
        # Between commas and in typed formats, 1.234 is what it seems.
        point_is_plain = self._separator in (",", None) and not column.with_unit
        kinds = (COMMA_OR_GROUP,) if point_is_plain else (COMMA_OR_GROUP, POINT_OR_GROUP)
        return None if column.shown_mark else next((c for c in column.variety.specimens if c.kind in kinds), None)

    def _judge(self, index: int, evidence: _Evidence) -> Column:
        if unusable := self._tally.unusable.get(index):
            return _unsupported(evidence.name, unusable)
        column, declared, specimens = self._typed(index, evidence), evidence.declared, evidence.variety.specimens
        if column.type in ("number", "mixed") and specimens and (doubt := self._doubt(evidence)):
            self.doubts[column.name] = doubt
        if declared.is_index:
            column.role = "index"
        elif column.type != "number":
            column.role = role_of(column, self._tally.rows, [cell.text for cell in specimens], declared.unnamed_first)
        return column

    def _typed(self, index: int, evidence: _Evidence) -> Column:
        name, specimens, decimal = evidence.name, evidence.variety.specimens, self._mark(evidence)
        minimum, maximum, total, whole = self._ranges[decimal or "."][index]
        numbers, strays = evidence.present, []
        if not evidence.is_plain:
            numbers = sum(evidence.counts[kind] for kind in FACTORS[decimal] if kind != BOOLEAN)
            strays = self._strays(evidence, decimal)
        found = _type_of(evidence, numbers - len(strays), minimum, maximum, whole)
        is_quoted, missing = index in self._tally.quoted, self._tally.rows - evidence.present
        column = Column(name, evidence.declared.type or found, missing)
        column.spelling = self._spelling(evidence, decimal, found in ("number", "integer", "empty"))
        distinct = min(evidence.variety.distinct, evidence.present) or None
        if column.type in ("number", "integer"):
            column.verbatim = is_quoted or evidence.with_unit > 0 or (whole and evidence.counts[DIGITS] > 0)
            column.minimum, column.maximum = minimum, maximum
            column.mean = total / numbers if math.isfinite(total) else None
            column.distinct = distinct if distinct and column.type == "integer" and named_like_ids([name]) else None
            self.thousands = self.thousands or (_thousands(specimens, decimal) if specimens else None)
        elif column.type == "boolean":
            column.verbatim = is_quoted
        elif column.type == "sparse":
            column.missing = 0
        else:
            column.distinct, column.examples = distinct, tuple(cell.text for cell in specimens[:_EXAMPLES])
            column.coded = found == "integer" and column.type == "text" and not is_quoted
        if column.type == "mixed":
            column.strays, column.problem = tuple(cell.text for cell in strays[:SPECIMENS]), _problem(name, strays)
            column.problem_row = strays[0].row if strays else None
        return column

    def _spelling(self, column: _Evidence, decimal: DecimalMark | None, has_numbers: bool) -> dict[str, Any] | None:
        given = self._given
        if column.is_plain and decimal is None and given is PLAIN:
            return None
        day_first = _day_first(column.counts) if given.day_first is None else given.day_first
        if day_first is None and any(column.counts[DATES]):
            day_first = self._day_first
        unit = column.unit if column.with_unit else None
        return Spelling(
            decimal if has_numbers else None, unit if has_numbers else None, given.missing, day_first
        ).as_json()

    @staticmethod
    def _strays(column: _Evidence, decimal: DecimalMark | None) -> list[Specimen]:
        units = {"%"} if column.unit == "%" else {"", column.unit}
        return [
            cell
            for cell in column.variety.specimens
            if cell.kind == BOOLEAN or cell.kind not in FACTORS[decimal] or cell.unit not in units
        ]


def judge_batch(batch: Batch, names: Sequence[str], declared: Mapping[int, Declared] | None = None) -> list[Column]:
    """The columns of a table that is all in one batch."""
    return Verdict(names, Tally.of(batch, PLAIN, named_like_ids(names))[0], declared=declared).columns


def _day_first(counts: Sequence[int], only_if_agreed: bool = False) -> bool | None:
    days, months = counts[DAY_FIRST], counts[MONTH_FIRST]
    return None if days == months or (only_if_agreed and days and months) else days > months


def _thousands(specimens: Sequence[Specimen], decimal: DecimalMark | None) -> str | None:
    marks = ("." if decimal == "," else ",") + " \u00a0\u202f\u2009'’"
    return next((mark for cell in specimens if not cell.unit for mark in marks if mark in cell.text), None)


def _type_of(column: _Evidence, numbers: int, minimum: float, maximum: float, whole: bool) -> ColumnType:
    counts, present = column.counts, column.present
    if present == 0:
        return "empty"
    if numbers == present:
        return "integer" if whole and (max(-minimum, maximum) < LARGEST_EXACT or counts[DIGITS]) else "number"
    if counts[BOOLEAN] == present:
        return "boolean"
    dates = sum(counts[DATES])
    if 2 * dates > present and (dates > counts[SEASON]):
        return "date"
    return "mixed" if _meant_as_numbers(column, minimum < maximum, whole) else "text"


def _meant_as_numbers(column: _Evidence, varies: bool, whole: bool) -> bool:
    """Tells numbers with stray cells from text in which some values look like numbers."""
    counts, present, numbers = column.counts, column.present, column.numeric
    words = sum(cell.kind >= BOOLEAN for cell in column.variety.specimens)
    if numbers + counts[SPOILT] == 0:
        return False
    # Codes such as ticket numbers: whole, with many different and frequent ones that hold letters.
    if whole and words >= 10 and 10 * counts[WORD] >= present:
        return False
    if 2 * (numbers + counts[SPOILT] + column.amounts) >= present:
        return True
    if not varies:
        return False
    # Measurements can be outnumbered by remarks, or by a few placeholders such as "none".
    if words <= 3 and numbers > words:
        return 20 * numbers >= present or not whole
    return 5 * numbers >= present and numbers > 2 and not whole


def place(row: int, line: int | None) -> str:
    return f"Row {row:,}" + (f" (line {line:,})" if line else "")


def why_no_number(kind: int, has_other_unit: bool) -> tuple[str, str]:
    """A clause to follow the cell, and advice for a file."""
    if kind not in range(NUMBER, BOOLEAN):
        return "", IF_MISSING
    if has_other_unit:
        return ", whose unit is not that of the other numbers", ""
    return ", whose marks do not fit the other numbers", "If the file's marks were misjudged, send it with `decimal`."


def _problem(name: str, strays: Sequence[Specimen]) -> str:
    if not strays:
        return f"Column {quoted(name)} has numbers with both decimal marks. Fix them, or leave it out with `exclude`."
    stray = strays[0]
    why, advice = why_no_number(stray.kind, bool(stray.unit) or stray.kind in (NUMBER, DIGITS))
    return (
        f"{place(stray.row, stray.line)} of column {quoted(name)} holds {quoted(stray.text)}"
        f"{why or ', which is not a finite number'}. Fix the cell, leave the column out with `exclude`, or name it in "
        f"`categorical` if it holds codes. {advice}"
    ).strip()


def _unsupported(name: str, why: Unusable) -> Column:
    problem = f"Column {quoted(name)} holds {why.holds}, which cannot be a feature. Leave it out with `exclude`."
    return Column(name, "unsupported", problem=problem, problem_row=why.row)
