"""Finding names and levels that are spelt another way, when only one could be meant."""

import re
import unicodedata
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from functools import cached_property

from lindisc.errors import Fault, InvalidInput, listed, quoted
from lindisc.tables.cells import number_text, parse_number
from lindisc.tables.dates import parse_date

UNSEEN = -1
MISSING = -2

_BOOLEANS = {"true": 1.0, "false": 0.0}
_DECIMAL_COMMA = re.compile(",(?![0-9]{3}$)")
_ISO_DATE = re.compile("[0-9]{4}-[0-9]{2}-[0-9]{2}")


def _fold(name: str) -> str:
    return name.strip().casefold()


def _fold_level(level: str) -> str:
    """Without what is as easily overlooked as letter case: wide letters, the kind of space, a final full stop."""
    folded = " ".join(unicodedata.normalize("NFKC", level).casefold().replace("’", "'").split())
    return folded.removesuffix(".") or folded


def grouped(texts: Iterable[str], key: Callable[[str], Hashable]) -> dict[Hashable, list[str]]:
    groups: dict[Hashable, list[str]] = {}
    for text in texts:
        groups.setdefault(key(text), []).append(text)
    return groups


def renamings(wanted: Sequence[str], present: Collection[str]) -> dict[str, str]:
    """For the wanted names that `present` spells another way, that way."""
    absent = set(wanted).difference(present)
    if not absent:
        return {}
    candidates, rivals = grouped(present, _fold), grouped(wanted, _fold)
    return {
        name: candidates[key][0]
        for name in absent
        if len(candidates.get(key := _fold(name), ())) == 1 and len(set(rivals[key])) == 1
    }


def match_names(
    wanted: Sequence[str], present: Collection[str], pointer: str | None = None, row: int | None = None
) -> tuple[str, ...]:
    """The name in `present` of each wanted column."""
    absent = set(wanted).difference(present)
    if not absent:
        return tuple(wanted)
    found = renamings(wanted, present)
    if lacking := [name for name in wanted if name in absent and name not in found]:
        place = "The table" if row is None else f"Record {row}"
        message = f"{place} has no column {listed(lacking)}. It has {listed(list(present)) or 'none'}."
        faults = [Fault(f"Expected a column {quoted(name)}", pointer, row, name) for name in lacking[:20]]
        raise InvalidInput("unknown_column", message, faults)
    return tuple(found.get(name, name) for name in wanted)


class Lookup(dict[str | None, int]):
    """The position of each level. Another letter case, or another spelling of a number or a boolean, finds it too."""

    def __init__(self, positions: Mapping[str, int], missing: int = MISSING, ignore_case: bool | None = None) -> None:
        super().__init__(positions.items())
        self[None] = missing
        self._levels = list(positions)
        self._ignore_case = ignore_case

    def _key(self, text: str) -> Hashable:
        number = _BOOLEANS.get(text.lower(), parse_number(_DECIMAL_COMMA.sub(".", text)))
        # Past 2**53, different ids would be one float.
        if number is not None and abs(number) < 2**53:
            return number_text(number)
        if _ISO_DATE.match(text) and (moment := parse_date(text, None)) is not None:
            return moment
        return text.strip() if self._ignore_case is False else _fold_level(text)

    @cached_property
    def _alike(self) -> dict[Hashable, list[str]]:
        return grouped(self._levels, self._key)

    def __missing__(self, text: str) -> int:
        alike = self._alike.get(self._key(text), ())
        return self[alike[0]] if len(alike) == 1 else UNSEEN


def _fold_unless_padded(text: str) -> str:
    """Only a label in a request keeps the spaces around it, and it comes back with them."""
    return _fold_level(text) if text == text.strip() else text.casefold()


def merge_cases(totals: Mapping[str, float], ignore_case: bool | None, column: str) -> dict[str, float]:
    """Settle values that differ only in letter case or the like. Merged, they take the weightiest spelling."""
    if ignore_case is False:
        return dict(totals)
    merged = {}
    for spellings in grouped(sorted(totals), _fold_unless_padded).values():
        if len(spellings) > 1 and ignore_case is None:
            message = (
                f"Column {quoted(column)} has values that differ only in letter case, width, spaces or a final "
                f"full stop: {listed(spellings)}. "
                "Set the option ignore_case to true if they are one value, or to false if they are not."
            )
            raise InvalidInput("ambiguous_case", message, [Fault(message, "/options/ignore_case", column=column)])
        merged[max(spellings, key=totals.__getitem__)] = sum(totals[spelling] for spelling in spellings)
    return merged
