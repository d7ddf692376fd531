"""Which columns a training uses, and as what."""

from dataclasses import dataclass

from lindisc.errors import Fault, InvalidInput, Notice, invalid_at, listed, quoted
from lindisc.schemas.requests import SampleSet
from lindisc.settings import MAX_LEVELS, MAX_NAME_LENGTH
from lindisc.tables.frames import Names
from lindisc.tables.sources import Source, refuse_repeats
from lindisc.tables.table import Column


@dataclass(frozen=True)
class Selection:
    names: Names
    """In the table's order, or in that of `features`."""
    numbers: Names
    categories: Names
    forced: set[str]
    """The columns that `categorical` names."""
    notices: tuple[Notice, ...]


def select_columns(source: Source, request: SampleSet, reserved: Names) -> Selection:
    """`reserved` are the label and weight columns."""
    if request.features and request.exclude:
        raise invalid_at("/exclude", "invalid_request", "Give features or exclude, not both.")
    forced = set(source.find(tuple(request.categorical or ()), "/categorical"))
    if request.features:
        names = source.find(tuple(request.features), "/features")
        refuse_repeats(names, "/features")
        if taken := [name for name in names if name in reserved]:
            message = f"Column {listed(taken)} holds the labels or the weights, and cannot also be a feature."
            raise invalid_at("/features", "invalid_request", message)
    else:
        unwanted = {*source.find(tuple(request.exclude or ()), "/exclude"), *reserved}
        names = tuple(name for name in source.names if name not in unwanted)

    columns = source.columns(names)
    _refuse_unusable([column for column in columns if not (column.type == "mixed" and column.name in forced)])
    left_out: dict[str, list[str]] = {}
    used = []
    for column in columns:
        reason = None if column.name in forced and column.type != "empty" else _reason_to_leave(column, source.count)
        if reason:
            left_out.setdefault(reason, []).append(column.name)
        else:
            used.append(column)
    reasons = [f"Left out as {reason}: {listed(names, 50)}." for reason, names in left_out.items()]
    if not used:
        message = " ".join(["No column is left to learn from.", *reasons])
        raise invalid_at("/features", "no_features", message + (" categorical keeps a column." if reasons else ""))
    numbers = tuple(
        column.name for column in used if column.type in ("number", "integer") and column.name not in forced
    )
    categories = {column.name for column in used}.difference(numbers)
    names = tuple(column.name for column in used)
    notices = tuple(Notice("column_left_out", reason) for reason in reasons)
    return Selection(names, numbers, tuple(name for name in names if name in categories), forced, notices)


def _refuse_unusable(columns: list[Column]) -> None:
    faults = [
        Fault(column.problem, row=column.problem_row, column=column.name)
        for column in columns
        if column.problem and column.type in ("mixed", "unsupported")
    ]
    faults += [
        Fault(f"Its name is longer than {MAX_NAME_LENGTH} characters.", column=column.name)
        for column in columns
        if len(column.name) > MAX_NAME_LENGTH
    ]
    if faults:
        message = f"Column {quoted(faults[0].column)} cannot be used as it is. {faults[0].message}"
        raise InvalidInput("unusable_column", message, faults)


def _reason_to_leave(column: Column, rows: int) -> str | None:
    if column.type in ("date", "empty"):
        return "dates" if column.type == "date" else "empty"
    distinct, present = column.distinct or 0, rows - column.missing
    # In a handful of rows, a level per row says nothing about the column.
    scattered = distinct == present >= 6 or distinct > max(present / 2, 20)
    return "free text or identifiers" if column.type == "text" and (scattered or distinct > MAX_LEVELS) else None
