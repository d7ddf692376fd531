"""Finding names and levels that are spelt another way, when only one could be meant."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from functools import cached_property

from lindisc.errors import Fault, InvalidInput, listed, quoted
from lindisc.tables.cells import parse_number

UNSEEN = -1
MISSING = -2


def _fold(name: str) -> str:
    return name.strip().casefold()


def grouped(texts: Iterable[str], key: Callable[[str], Hashable] = str.casefold) -> dict[Hashable, list[str]]:
    groups: dict[Hashable, list[str]] = {}
    for text in texts:
        groups.setdefault(key(text), []).append(text)
    return groups


def match_names(
    wanted: Sequence[str], present: Collection[str], pointer: str | None = None, row: int | None = None
) -> tuple[str, ...]:
    """The name in `present` of each wanted column."""
    absent = set(wanted).difference(present)
    if not absent:
        return tuple(wanted)
    candidates, rivals = grouped(present, _fold), grouped(wanted, _fold)
    found = {
        name: candidates[key][0]
        for name in absent
        if len(candidates.get(key := _fold(name), ())) == 1 and len(set(rivals[key])) == 1
    }
    if lacking := [name for name in wanted if name in absent and name not in found]:
        place = "The table" if row is None else f"Record {row}"
        message = f"{place} has no column {listed(lacking)}. It has {listed(list(present)) or 'none'}."
        faults = [Fault(f"Expected a column {quoted(name)}", pointer, row, name) for name in lacking[:20]]
        raise InvalidInput("unknown_column", message, faults)
    return tuple(found.get(name, name) for name in wanted)


class Lookup(dict[str | None, int]):
    """The position of each level. Another letter case, or another spelling of a number, finds it too."""

    def __init__(self, positions: Mapping[str, int], missing: int = MISSING, ignore_case: bool | None = None) -> None:
        super().__init__(positions.items())
        self[None] = missing
        self._levels = list(positions)
        self._ignore_case = ignore_case

    def _key(self, text: str) -> Hashable:
        number = parse_number(text)
        # Past 2**53, different ids would be one float.
        if number is not None and abs(number) < 2**53:
            return number
        return text.strip() if self._ignore_case is False else _fold(text)

    @cached_property
    def _alike(self) -> dict[Hashable, list[str]]:
        return grouped(self._levels, self._key)

    def __missing__(self, text: str) -> int:
        alike = self._alike.get(self._key(text), ())
        return self[alike[0]] if len(alike) == 1 else UNSEEN


def merge_cases(totals: Mapping[str, float], ignore_case: bool | None, column: str) -> dict[str, float]:
    """Settle values that differ only in letter case. Merged, they take the spelling that has most weight."""
    if ignore_case is False:
        return dict(totals)
    merged = {}
    for spellings in grouped(sorted(totals)).values():
        if len(spellings) > 1 and ignore_case is None:
            message = (
                f"Column {quoted(column)} has values that differ only in letter case: {listed(spellings)}. "
                "Set the option ignore_case to true if they are one value, or to false if they are not."
            )
            raise InvalidInput("ambiguous_case", message, [Fault(message, "/options/ignore_case", column=column)])
        merged[max(spellings, key=totals.__getitem__)] = sum(totals[spelling] for spelling in spellings)
    return merged
