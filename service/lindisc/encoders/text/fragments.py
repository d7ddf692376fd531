"""Many short strings held as spans of one array, so that they are compared and merged with no object for each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lindisc.matrix.arrays import Integers, Mask
from lindisc.matrix.compressed import runs

Codes = NDArray[np.uint32]
"""Unicode code points."""
Keys = NDArray[np.uint64]

SPACE = ord(" ")
_LINE_END = ord("\n")
_BASE = 0x9E3779B97F4A7C15
_BASE_AND_INVERSE = np.array([[_BASE], [pow(_BASE, -1, 2**64)]], np.uint64)


def codes_of(text: str) -> Codes:
    return np.frombuffer(text.encode("utf-32-le", "replace"), "<u4")


class HashedText:
    """Gives any span's key in constant time: Σ codeᵢ·baseⁱ modulo 2⁶⁴, with i counted from the span's start."""

    def __init__(self, codes: Codes) -> None:
        self.codes = codes
        powers, self._inverse_powers = _BASE_AND_INVERSE.repeat(len(codes), axis=1).cumprod(axis=1)
        self._sums = np.zeros(len(codes) + 1, np.uint64)
        (powers * codes).cumsum(out=self._sums[1:])

    def spans(self, starts: Integers, ends: Integers) -> "Fragments":
        keys = (self._sums.take(ends) - self._sums.take(starts)) * self._inverse_powers.take(starts)
        return Fragments(self.codes, starts, ends, keys)


@dataclass(slots=True)
class Fragments:
    codes: Codes
    starts: Integers
    ends: Integers
    keys: Keys
    """Equal for equal strings. They are never stored, so the hash may change."""

    @staticmethod
    def of_lines(lines: str) -> "Fragments":
        codes = codes_of(lines)
        (ends,) = (codes == _LINE_END).nonzero()
        return HashedText(codes).spans(np.append(0, ends + 1)[:-1], ends)

    @staticmethod
    def union(parts: Sequence["Fragments"]) -> tuple["Fragments", Integers]:
        """The distinct fragments of all parts, and the place among them of each part's, part after part."""
        offsets = np.cumsum([0, *(len(part.codes) for part in parts[:-1])]).repeat(list(map(len, parts)))
        arrays = [(part.codes, part.starts, part.ends, part.keys) for part in parts]
        codes, starts, ends, keys = map(np.concatenate, zip(*arrays, strict=True))
        return Fragments(codes, starts + offsets, ends + offsets, keys).distinct()

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, index: int) -> str:
        return _text_of(self.codes[self.starts[index] : self.ends[index]])

    def take(self, chosen: Integers) -> "Fragments":
        return Fragments(self.codes, self.starts.take(chosen), self.ends.take(chosen), self.keys.take(chosen))

    def distinct(self) -> tuple["Fragments", Integers]:
        """One of each, in order of their keys, and the place of every fragment among those."""
        order = self.keys.argsort()
        bounds = run_bounds(self.keys.take(order))
        places = np.empty(len(order), np.int32)
        places[order] = np.arange(len(bounds) - 1, dtype=np.int32).repeat(bounds[1:] - bounds[:-1])
        return self.take(order.take(bounds[:-1])), places

    def are_words(self) -> Mask:
        """Whole words and pairs have a space at both ends. A gram has at most one."""
        words: Mask = (self.codes.take(self.starts) == SPACE) & (self.codes.take(self.ends - 1) == SPACE)
        return words

    def compact(self) -> "Fragments":
        """The same fragments, one a line, without the rest of the text that they came from."""
        lengths = self.ends - self.starts
        codes, ends = self.codes.take(runs(self.starts, lengths + 1), mode="clip"), (lengths + 1).cumsum() - 1
        codes[ends] = _LINE_END
        return Fragments(codes, ends - lengths, ends, self.keys)

    def lines(self) -> str:
        return _text_of(self.compact().codes)


def run_bounds(ordered: Integers) -> Integers:
    """Where each run of equal values starts, and where the last one ends."""
    bounds = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=bounds[1:-1])
    return bounds.nonzero()[0]


def _text_of(codes: Codes) -> str:
    return codes.tobytes().decode("utf-32-le")
