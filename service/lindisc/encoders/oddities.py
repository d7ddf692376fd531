"""Counting the cells that a model could not take as they were."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal

from lindisc.errors import Notice, quoted
from lindisc.matrix.arrays import Mask

Oddity = Literal["missing_values", "unseen_category", "unseen_words", "far_values"]
_MESSAGES: dict[Oddity, str] = {
    "missing_values": "Missing cells were scored as in training, or else as the training average",
    "unseen_category": "Categories not seen in training were scored as the training average",
    "unseen_words": "Texts that share nothing with those of training were scored as if they were empty",
    "far_values": "Numbers lie far outside those of training, so their scores may mean little. Check their unit",
}


class Oddities(dict[Oddity, Counter[str]]):
    """For each kind, the cells of each column."""

    wanted = True
    """False where nobody will hear of them, so that an encoder need not look."""

    def count(self, kind: Oddity, columns: Sequence[str], cells: Mask) -> None:
        """`cells` is (rows, columns)."""
        counts = zip(columns, cells.sum(axis=0).tolist(), strict=True)
        if found := {column: count for column, count in counts if count}:
            self.setdefault(kind, Counter()).update(found)

    def __add__(self, other: "Oddities") -> "Oddities":
        return Oddities({kind: self.get(kind, Counter()) + other.get(kind, Counter()) for kind in self | other})

    def notices(self) -> list[Notice]:
        return [Notice(kind, f"{_MESSAGES[kind]}: {counted(self[kind])}.") for kind in _MESSAGES if kind in self]


class Ignored(Oddities):
    wanted = False

    def count(self, kind: Oddity, columns: Sequence[str], cells: Mask) -> None:
        pass


def counted(cells: Mapping[str, int], limit: int = 20) -> str:
    more = f" and more in {len(cells) - limit:,} other columns" if len(cells) > limit else ""
    return ", ".join(f"{count:,} in {quoted(name)}" for name, count in Counter(cells).most_common(limit)) + more
