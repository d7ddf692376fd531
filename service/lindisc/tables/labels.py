"""Labels: all strings, all integers or all booleans, and given back as they came."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from lindisc.errors import Fault, InvalidInput, quoted
from lindisc.settings import MAX_NAME_LENGTH
from lindisc.tables.cells import PLAIN
from lindisc.tables.frames import texts_of
from lindisc.tables.kinds import DIGITS, read_cells
from lindisc.tables.matching import Lookup
from lindisc.tables.strings import ListedStrings
from lindisc.tables.table import Column, Texts

Label = str | int | bool
LabelType = type[str] | type[int] | type[bool]
_FEW_CLASSES = 20
_TYPE_NAMES = {str: "a string", int: "an integer", bool: "a boolean"}


def label_text(label: Label) -> str:
    return str(label).lower() if isinstance(label, bool) else str(label)


def label_of(text: str, kind: LabelType, column: str) -> Label:
    """The label that a level of a label column stands for."""
    if kind is bool:
        return text.lower() == "true"
    label = text if kind is str else int(text) if text.lstrip("-").isdecimal() else None
    if label is None or not _type_of(label):
        raise _not_a_label(f"Column {quoted(column)} holds {quoted(text)}. {_EXPECTED}", column)
    return label


def class_lookup(classes: Sequence[Label], ignore_case: bool | None) -> Lookup:
    return Lookup({label_text(label): index for index, label in enumerate(classes)}, ignore_case=ignore_case)


def _type_of(label: Any) -> LabelType | None:
    if isinstance(label, str):
        return str if len(label) <= MAX_NAME_LENGTH else None
    if isinstance(label, bool):
        return bool
    if isinstance(label, int):
        return int if -(2**63) <= label < 2**63 else None
    return int if isinstance(label, float) and label.is_integer() and abs(label) < 2**53 else None


_EXPECTED = (
    f"A label is a string of up to {MAX_NAME_LENGTH} characters, a 64-bit integer or a boolean. "
    'Send a class such as 0.5 as the string "0.5".'
)


def _not_a_label(message: str, column: str | None, pointer: str | None = None, row: int | None = None) -> InvalidInput:
    return InvalidInput("invalid_label", message, [Fault(message, pointer, row, column)])


def inline_labels(labels: list[Any], pointer: Callable[[int], str | None]) -> tuple[Texts, LabelType]:
    """Labels from JSON, in which null is a missing one."""
    types = set(map(type, labels)) - {type(None)}
    # Only within these types do equal values mean one label: 1 equals True, and a list cannot be a key.
    if types in ({str}, {bool}) or types <= {int, float}:
        found = texts_of(labels)
        kinds = set(map(_type_of, found.levels))
        if None not in kinds:
            kind = next(iter(kinds), None) or str
            return Texts(found.codes, [label_text(kind(level)) for level in found.levels]), kind
    first = _type_of(next(label for label in labels if label is not None))
    row = next(row for row, label in enumerate(labels) if label is not None and (not first or _type_of(label) != first))
    expected = (
        f"The first is {_TYPE_NAMES[first]}, and all must be of one type. Send mixed codes as strings."
        if first
        else _EXPECTED
    )
    message = f"Label {row + 1} is {quoted(labels[row])}. {expected if _type_of(labels[row]) else _EXPECTED}"
    raise _not_a_label(message, None, pointer(row), row + 1)


def label_type(column: Column, categorical: bool) -> LabelType:
    """What a file's label column gives back. Fractions, such as half stars, are classes by their text."""
    if column.type in ("unsupported", "sparse") or (column.type == "mixed" and not categorical):
        problem = column.problem or "It holds sparse features."
        raise _not_a_label(f"The label column cannot be used. {problem}", column.name, row=column.problem_row)
    if column.coded or (column.type == "integer" and not column.verbatim):
        return int
    return bool if column.type == "boolean" and not column.verbatim else str


def refuse_measurement(labels: Collection[str], rows: int, column: str | None) -> None:
    """Numbers that are many and seldom repeated are amounts, and no classes. `labels` are the different ones."""
    if len(labels) <= _FEW_CLASSES:
        return
    cells = read_cells(ListedStrings(list(labels)), PLAIN)
    values = np.sort(cells.values)
    if np.isnan(values).any() or (cells.kinds == DIGITS).any():
        return
    whole = (values == values.round()).all() and cells.units is None
    if whole and column is None and values[0] in (0, 1) and values[-1] - values[0] == len(values) - 1:
        return  # A program has numbered its classes.
    # Classes that are numbered leave few gaps, and each has at least a few rows.
    least_rows = 1.9 if whole and values[-1] - values[0] < 1.2 * len(values) else 5 if whole else 20
    if rows < least_rows * len(labels):
        message = (
            f"The label has {len(labels):,} different numbers in {rows:,} rows, so it is a measurement and no class. "
            "Choose another label, or group its values into a few classes. If each number is a class, name the column "
            "in `categorical`, or send the labels as strings."
        )
        raise InvalidInput(
            "continuous_label", message, [Fault(message, "/label" if column else "/labels", None, column)]
        )


def slice_of(labels: Texts, rows: slice) -> Texts:
    return Texts(labels.codes[rows], labels.levels)
