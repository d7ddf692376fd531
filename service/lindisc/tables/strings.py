"""The few operations on many strings that the cell rule needs, so that it is written once for lists and for Arrow."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from lindisc.matrix.arrays import Floats, Integers, Mask


class Strings(Protocol):
    """Patterns suit both Python's regular expressions and RE2."""

    def __len__(self) -> int: ...

    def to_list(self) -> Sequence[str]: ...

    def take(self, indices: Integers) -> "Strings": ...

    def stripped(self) -> "Strings": ...

    def matches(self, pattern: str) -> Mask:
        """Which strings the pattern matches whole."""

    def replaced(self, pattern: str, replacement: str) -> "Strings": ...

    def to_floats(self) -> Floats:
        """Of strings that are all plain numbers."""


@dataclass(frozen=True)
class ListedStrings:
    items: Sequence[str]

    def __len__(self) -> int:
        return len(self.items)

    def to_list(self) -> Sequence[str]:
        return self.items

    def take(self, indices: Integers) -> Strings:
        return ListedStrings(list(map(self.items.__getitem__, indices.tolist())))

    def stripped(self) -> Strings:
        return ListedStrings(list(map(str.strip, self.items)))

    def matches(self, pattern: str) -> Mask:
        return np.fromiter(map(bool, map(re.compile(pattern).fullmatch, self.items)), bool, len(self))

    def replaced(self, pattern: str, replacement: str) -> Strings:
        substitute = re.compile(pattern).sub
        return ListedStrings([substitute(replacement, item) for item in self.items])

    def to_floats(self) -> Floats:
        return np.fromiter(map(float, self.items), np.float64, len(self))
