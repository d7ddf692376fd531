"""Which columns a training uses, and with what encoding."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from lindisc.encoders.base import Term
from lindisc.encoders.curve import DIRECTIONS
from lindisc.encoders.pair import asked_side, pair_term
from lindisc.encoders.registry import ENCODERS, claimed_by
from lindisc.errors import Fault, InvalidInput, Notice, invalid_at, listed, quoted
from lindisc.schemas.requests import TrainRequest
from lindisc.settings import MAX_NAME_LENGTH
from lindisc.tables.frames import Names
from lindisc.tables.roles import dates_as_numbers
from lindisc.tables.sources import Source, refuse_repeats
from lindisc.tables.table import Column, Input

_REASONS = {
    "index": "a saved index, which `features` keeps",
    "identifier": "identifiers, which `features` or `categorical` keeps",
    "empty": "empty",
    "date": "dates, which `encode` or the criterion auto uses",
}
_FREE_TEXT = "free text or identifiers, which `encode` keeps"


@dataclass(frozen=True)
class ColumnChoice:
    terms: list[Term]
    """One for each column, in the table's order or in that of `features`. Then the pairs. None is fitted yet."""
    fixed: set[str]
    """The columns whose encoding the request names."""
    inputs: list[Input]
    notices: list[Notice]

    @cached_property
    def spellings(self) -> dict[str, Mapping[str, Any]]:
        return {each.name: each.spelling for each in self.inputs if each.spelling}


def choose_columns(source: Source, request: TrainRequest, reserved: Names, automatic: bool) -> ColumnChoice:
    """`reserved` are the label and weight columns. `automatic` asks for the richer encodings of `auto`."""
    asked = _asked_encodings(source, request, reserved)
    categorical = set(source.find(tuple(request.categorical or ()), "/categorical"))
    columns = source.columns(_candidates(source, request, reserved, asked))
    fixed = categorical | set(asked)
    _refuse_unusable([column for column in columns if not (column.type == "mixed" and column.name in fixed)])
    terms, inputs, left_out = [], [], dict[str, list[str]]()
    defaults: dict[Any, str | None] = {}  # A wide table has few sorts of column.
    for column in columns:
        name = column.name
        if column.type == "empty" or name not in fixed:
            unwanted = column.role in ("index", "identifier") and not (request.features and column.type != "text")
            if (sort := (column.type, column.role, column.distinct, column.missing)) not in defaults:
                defaults[sort] = claimed_by(column, source.count, automatic)
            encoding = None if unwanted else defaults[sort]
        else:
            encoding = asked.get(name, "category")
        if encoding:
            terms.append(ENCODERS[encoding].term(name, encoding, rich=automatic or name in asked))
            inputs.append(Input(name, ENCODERS[encoding].reads, column.spelling))
        else:
            reason = _REASONS.get(column.type) or _REASONS.get(column.role or "", _FREE_TEXT)
            left_out.setdefault(_FREE_TEXT if column.type == "text" else reason, []).append(name)
    reasons = [f"Left out as {reason}: {listed(names, 50)}." for reason, names in left_out.items()]
    if not terms:
        raise invalid_at("/features", "no_features", " ".join(["No column is left to learn from.", *reasons]))
    used = {each.name for each in inputs}
    if unused := [name for name in asked if name not in used]:
        raise invalid_at("/encode", "invalid_request", f"encode names {listed(unused)}, which is excluded or empty.")
    notices = [Notice("column_left_out", reason) for reason in reasons]
    open_to_choice = used - fixed
    notices += dates_as_numbers(column for column in columns if column.name in open_to_choice)
    for pair in _pairs(source, request, used):
        kinds = {each.name: each.kind for each in inputs if each.name in pair}
        terms.append(
            pair_term(*(asked_side(name, kinds[name], DIRECTIONS.get(asked.get(name, ""), 0)) for name in pair))
        )
    return ColumnChoice(terms, fixed, inputs, notices)


def _asked_encodings(source: Source, request: TrainRequest, reserved: Names) -> dict[str, str]:
    given = request.encode or {}
    asked = dict(zip(source.find(tuple(given), "/encode"), given.values(), strict=True))
    _refuse_reserved(tuple(asked), reserved, "/encode")
    offered = [name for name, encoder in ENCODERS.items() if encoder.offered]
    for name, encoding in asked.items():
        if encoding not in offered:
            message = (
                f"Column {quoted(name)} has the encoding {quoted(encoding)}. Expected one of {listed(offered, 20)}."
            )
            raise invalid_at("/encode", "invalid_request", message)
    return asked


def _candidates(source: Source, request: TrainRequest, reserved: Names, asked: Mapping[str, str]) -> Names:
    if request.features and request.exclude:
        raise invalid_at("/exclude", "invalid_request", "Give features or exclude, not both.")
    group, time = (
        source.find((name,), f"/{field}") if name is not None else ()
        for field, name in (("group_column", request.group_column), ("time_column", request.time_column))
    )
    for_folds = {*group, *(name for name in time if name not in asked)}
    if request.features:
        names = source.find(tuple(request.features), "/features")
        refuse_repeats(names, "/features")
        _refuse_reserved(names, reserved, "/features")
        return tuple(name for name in names if name not in for_folds)
    unwanted = {*source.find(tuple(request.exclude or ()), "/exclude"), *reserved, *for_folds}
    return tuple(name for name in source.names if name not in unwanted)


def _pairs(source: Source, request: TrainRequest, used: set[str]) -> list[Names]:
    pairs: dict[frozenset[str], Names] = {}
    for index, given in enumerate(request.pairs or ()):
        pair = source.find(tuple(given), f"/pairs/{index}")
        if len(used.intersection(pair)) < 2:
            message = f"A pair needs two different columns that the model uses, and {listed(pair)} are not that."
            raise invalid_at(f"/pairs/{index}", "invalid_request", message)
        pairs.setdefault(frozenset(pair), pair)
    return list(pairs.values())


def _refuse_reserved(names: Names, reserved: Names, pointer: str) -> None:
    if taken := [name for name in names if name in reserved]:
        message = f"Column {listed(taken)} holds the labels or the weights, and cannot also be a feature."
        raise invalid_at(pointer, "invalid_request", message)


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
