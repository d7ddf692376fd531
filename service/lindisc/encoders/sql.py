"""The SQL that encoders write their terms in. Names and levels pass through `name` and `text`, and so stay text.

A cell that `/predict` would refuse, or that SQL cannot read as it does, stops the query with an error.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from lindisc.errors import InvalidInput
from lindisc.tables.cells import Spelling
from lindisc.tables.matching import Lookup
from lindisc.tables.table import Input

Dialect = Literal["duckdb", "sqlite", "postgresql"]
Value = str | float
"""An expression, or a constant."""

_WHITESPACE = " \t\r\n\u00a0"
_WITH_ZONE = r"[0-9]:[0-9]{2}(:[0-9.]+)? ?(Z|UTC|[+-][0-9]{2}(:?[0-9]{2})?)$"


def inexpressible(reason: str) -> InvalidInput:
    return InvalidInput("not_expressible", f"SQL cannot express this model: {reason}.")


def number(value: Value) -> str:
    """With an exponent, or DuckDB would take it for a decimal."""
    if isinstance(value, str):
        return value
    text = repr(float(value))
    text += "" if "e" in text else "e0"
    return f"({text})" if text.startswith("-") else text


def balanced(pattern: str, parts: Sequence[str]) -> str:
    """The parts joined two at a time, since databases limit the depth of an expression."""
    if len(parts) == 1:
        return parts[0]
    return pattern.format(balanced(pattern, parts[: len(parts) // 2]), balanced(pattern, parts[len(parts) // 2 :]))


def stepped(x: str, edges: Sequence[float], values: Sequence[Value]) -> str:
    """By bisection, the value of the interval that x lies in. There is one value more than edges."""
    if len(values) == 1:
        return number(values[0])
    middle = len(edges) // 2
    below, above = (
        stepped(x, edges[:middle], values[: middle + 1]),
        stepped(x, edges[middle + 1 :], values[middle + 1 :]),
    )
    return below if below == above else f"CASE WHEN {x} < {number(edges[middle])} THEN {below} ELSE {above} END"


def chosen(position: str, values: Sequence[Value], otherwise: Value) -> str:
    """The value at a position from 0, which may be NULL."""
    return unless_null(position, stepped(position, range(1, len(values)), values), otherwise)


def interpolated(x: str, knots: Sequence[float], values: Sequence[Value], period: float | None = None) -> str:
    """Straight between the knots, and flat beyond them unless they come round. A further value is for NULL."""
    otherwise, values = values[-1] if len(values) > len(knots) else 0.0, values[: len(knots)]
    if period:
        knots, values = [*knots, period], [*values, values[0]]
    lines = []
    for left, right, low, high in zip(knots, knots[1:], values, values[1:], strict=False):
        way = f"(({x} - {number(left)}) / {number(right - left)})"
        if isinstance(low, str) or isinstance(high, str):
            lines.append(f"(1 - {way}) * {number(low)} + {way} * {number(high)}")
        else:
            lines.append(f"{number(low)} + {way} * {number(high - low)}")
    return unless_null(x, stepped(x, knots, [values[0], *lines, values[-1]]), otherwise)


def remainder(x: str, period: float) -> str:
    """From 0 up to the period, also of a negative number."""
    return f"({x} - {number(period)} * floor({x} / {number(period)}))"


def unless_null(cell: str, value: str, otherwise: Value) -> str:
    return f"CASE WHEN {cell} IS NULL THEN {number(otherwise)} ELSE {value} END"


class Sql:
    """Reads the cells of a table called `input`. Each is read once, and then stands under a name of its own."""

    def __init__(self, dialect: Dialect, inputs: Mapping[str, Input], ignore_case: bool | None, rejects: bool) -> None:
        self.dialect, self._inputs, self.ignore_case, self._rejects = dialect, inputs, ignore_case, rejects
        self.cells: dict[str, str] = {}
        """The name of each expression."""

    def name(self, name: str) -> str:
        too_long = self.dialect == "postgresql" and len(name.encode()) > 63
        if "\0" in name or not name or too_long:
            raise inexpressible(f"{self.dialect} has no name such as {name[:80]!r}")
        return '"' + name.replace('"', '""') + '"'

    def text(self, text: str) -> str:
        if "\0" in text:
            raise inexpressible("a level or a class holds the character NUL")
        quoted = "'" + text.replace("'", "''") + "'"
        # With E, backslashes mean the same whatever standard_conforming_strings says.
        return "E" + quoted.replace("\\", "\\\\") if self.dialect == "postgresql" and "\\" in text else quoted

    def greatest(self, values: Sequence[str]) -> str:
        return balanced("max({}, {})" if self.dialect == "sqlite" else "greatest({}, {})", values)

    def named(self, expression: str) -> str:
        return self.cells.setdefault(expression, f"lindisc_cell_{len(self.cells) + 1}")

    def number_cell(self, column: str) -> str:
        """NULL if it is missing."""
        cell, text = self._column(column), f"lower({self._trimmed(column)})"
        value = f"CAST({cell} AS DOUBLE PRECISION)"
        if self.dialect == "sqlite":  # It would cast any text to some number.
            value = (
                f"CASE WHEN CAST({cell} AS NUMERIC) = {cell} THEN {value} ELSE {self._error(column, 'a number')} END"
            )
        elif self.dialect == "postgresql":  # It would widen a real to other digits, and not cast a boolean.
            value = f"CAST({text} AS DOUBLE PRECISION)"
        if (spelling := self._spelling(column)).decimal == ",":  # The text 3.150 is then not what a cast makes of it.
            kind = "pg_typeof" if self.dialect == "postgresql" else "typeof"
            is_text = f"lower(CAST({kind}({cell}) AS TEXT)) IN ('text', 'varchar', 'character varying')"
            value = f"CASE WHEN {is_text} THEN {self._error(column, 'a number type')} ELSE {value} END"
        for missing in spelling.missing_numbers:
            value = f"NULLIF({value}, {number(missing)})"
        cases = "WHEN 'true' THEN 1e0 WHEN 'false' THEN 0e0"
        return self.named(self._unless_missing(column, f"CASE {text} {cases} ELSE {value} END"))

    def date_cell(self, column: str) -> str:
        """Seconds since 1970, of a date or timestamp type or of ISO 8601 text. NULL if it is missing."""
        text = self._trimmed(column)
        if self.dialect == "sqlite":
            is_iso = f"{text} GLOB '[0-9][0-9][0-9][0-9]-*' AND julianday({text}) IS NOT NULL"
            seconds = f"round((julianday({text}) - 2440587.5) * 86400000) / 1000"
        else:
            is_iso = f"{text} ~ '^[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}.*'"
            zoned, plain = (f"extract(epoch FROM CAST({text} AS {kind}))" for kind in ("TIMESTAMPTZ", "TIMESTAMP"))
            seconds = f"CAST(CASE WHEN {text} ~ '^.*{_WITH_ZONE}' THEN {zoned} ELSE {plain} END AS DOUBLE PRECISION)"
        value = f"CASE WHEN {is_iso} THEN {seconds} ELSE {self._error(column, 'an ISO 8601 date')} END"
        return self.named(self._unless_missing(column, value))

    def position(self, column: str, levels: Sequence[str], lookup: Lookup, first: int = 0) -> str:
        """What `lookup` gives for the cell, less `first`. NULL where it gives none."""
        text = self._trimmed(column)

        def cases(subject: str, spellings: Iterable[str], otherwise: str) -> str:
            found = ((each, lookup[each]) for each in dict.fromkeys(spellings) if each)
            whens = " ".join(f"WHEN {self.text(each)} THEN {place - first}" for each, place in found if place >= 0)
            return f"CASE {subject} {whens} ELSE {otherwise} END" if whens else otherwise

        # A database writes numbers and booleans in its own way.
        exact = [
            *levels,
            *(f"{level}.0" for level in levels if level.lstrip("-").isdecimal()),
            "0",
            "1",
            "true",
            "false",
        ]
        loose = ["true", "false"]
        if self.ignore_case is not False:
            # SQLite lowers only ASCII letters.
            lowered = (each for level in levels for each in (level.lower(), level.encode().lower().decode()))
            loose += (each + stop for each in lowered for stop in ("", "."))
        value = cases(text, exact, cases(f"lower({text})", loose, "NULL"))
        return self.named(self._unless_missing(column, value, lookup[None] - first if lookup[None] >= 0 else "NULL"))

    def _unless_missing(self, column: str, value: str, missing: Any = "NULL") -> str:
        words = ", ".join(map(self.text, sorted(self._spelling(column).missing_texts)))
        missing = self._error(column, "a value") if self._rejects else missing
        return f"CASE WHEN lower(coalesce({self._trimmed(column)}, '')) IN ({words}) THEN {missing} ELSE {value} END"

    def _error(self, column: str, expected: str) -> str:
        opening = self.text(f"lindisc expected {expected} in {column}, and found: ")
        message = f"{opening} || coalesce({self._trimmed(column)}, '')"
        if self.dialect == "postgresql":
            return f"CAST({message} AS DOUBLE PRECISION)"
        return f"error({message})" if self.dialect == "duckdb" else f"json_extract('{{}}', {message})"

    def _spelling(self, column: str) -> Spelling:
        return Spelling.of(self._inputs[column].spelling)

    def _column(self, column: str) -> str:
        return f"input.{self.name(column)}"

    def _trimmed(self, column: str) -> str:
        trim = "btrim" if self.dialect == "postgresql" else "trim"
        character = "char" if self.dialect == "sqlite" else "chr"
        spaces = " || ".join(f"{character}({ord(each)})" for each in _WHITESPACE)
        return f"{trim}(CAST({self._column(column)} AS TEXT), {spaces})"
