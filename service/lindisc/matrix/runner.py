"""Where a pass over partitions runs. Threads are the default; a cluster is another `Runner`."""

import contextvars
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial, reduce
from itertools import pairwise
from typing import Protocol, TypeVar

P = TypeVar("P")
S = TypeVar("S")


class Runner(Protocol):
    def reduce(self, parts: Sequence[P], summarise: Callable[[P], S], merge: Callable[[S, S], S]) -> S:
        """Summarise every part and merge the summaries in the order of the parts."""


def shares(parts: Sequence[P], count: int) -> list[Sequence[P]]:
    """At most `count` consecutive runs of near-equal length, so that merging keeps the order."""
    count = min(count, len(parts))
    return [parts[low:high] for low, high in pairwise(len(parts) * index // count for index in range(count + 1))]


def reduce_share(summarise: Callable[[P], S], merge: Callable[[S, S], S], share: Iterable[P]) -> S:
    return reduce(merge, map(summarise, share))


@dataclass(frozen=True)
class Threads:
    """NumPy releases the GIL, so threads scale as long as BLAS itself keeps to one."""

    count: int = 1

    def reduce(self, parts: Sequence[P], summarise: Callable[[P], S], merge: Callable[[S, S], S]) -> S:
        first, *others = shares(parts, self.count)
        work = partial(reduce_share, summarise, merge)
        if not others:
            return work(first)
        with ThreadPoolExecutor(len(others)) as pool:
            # NumPy's error state lives in the context, which a new thread does not inherit.
            pending = [pool.submit(contextvars.copy_context().run, work, share) for share in others]
            return reduce(merge, (future.result() for future in pending), work(first))
