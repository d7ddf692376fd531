"""Hashes of cells that are the same in every process and on every machine, as Python's own are not."""

import zlib
from collections.abc import Iterable
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]


def mixed(bits: Hashes) -> Hashes:
    """SplitMix64's finaliser, which spreads any set of values evenly."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = bits ^ (bits >> np.uint64(shift))
        bits *= np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))


def hashed(texts: Iterable[str]) -> Hashes:
    return mixed(np.fromiter(map(zlib.crc32, map(str.encode, texts, repeat("utf-8"), repeat("replace"))), np.uint64))
