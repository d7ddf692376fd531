"""How solvers see samples: as blocks of rows, whether those lie in memory, on disk or on a cluster."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np

from lindisc.matrix.arrays import Floats, Integers, Mask
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.matrix import Matrix
from lindisc.matrix.runner import Runner, Threads, reduce_share

S = TypeVar("S")


@dataclass(frozen=True, slots=True)
class Block:
    """Consecutive samples, at least one. The arrays may be kept but never written to."""

    x: Matrix
    """(n, d), finite, in the caller's units."""
    classes: Integers
    """(n,) indices into the sorted classes."""
    weights: Floats | None = None
    """(n,) above zero; None means all ones."""
    margins: Floats | None = None
    """(n,) the vector b; None means all ones."""
    start: int = 0
    """How many samples come before this block."""

    def __len__(self) -> int:
        return len(self.classes)

    def take(self, rows: slice | Integers | Mask, start: int = 0) -> "Block":
        weights = None if self.weights is None else self.weights[rows]
        margins = None if self.margins is None else self.margins[rows]
        return Block(self.x.take(rows), self.classes[rows], weights, margins, start)

    def total(self, values: Floats) -> Floats:
        """The sum over the samples of (n, ...) `values`, each with its weight."""
        total: Floats = (np.ones(len(self)) if self.weights is None else self.weights) @ values
        return total

    def weighted(self, values: Floats) -> Floats:
        """(..., n) `values` times the weights."""
        return values if self.weights is None else values * self.weights

    def rooted(self, values: Floats) -> Floats:
        """(n, k) `values` times the roots of the weights, so that their products carry the weights."""
        return values if self.weights is None else values * np.sqrt(self.weights)[:, None]

    def every(self, step: int) -> "Block":
        """A copy of the samples whose position is a multiple of `step`; it may be empty."""
        return self.take(np.arange(-self.start % step, len(self), step), -(-self.start // step))


def join(blocks: Sequence[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]

    def joined(name: str) -> Any:
        arrays = [getattr(block, name) for block in blocks]
        return None if arrays[0] is None else np.concatenate(arrays)

    return Block(
        blocks[0].x.above([block.x for block in blocks[1:]]), joined("classes"), joined("weights"), joined("margins")
    )


def add(left: Any, right: Any) -> Any:
    """The default merge: `+`, taken field by field for tuples. Lists therefore concatenate in row order."""
    if not isinstance(left, tuple):
        return left + right
    sums = map(add, left, right)
    return tuple(sums) if type(left) is tuple else type(left)(*sums)


def block_rows(width: int) -> int:
    """Rows per block: within the last cache, yet enough that the interpreter's share is small."""
    width = max(width, 1)
    return max(2**19 // width, min(2048, 2**22 // width), 1)


class Partition(Protocol):
    """Consecutive blocks that one thread or worker reads by itself."""

    def blocks(self) -> Iterator[Block]: ...


@dataclass(frozen=True)
class HeldBlock:
    block: Block

    def blocks(self) -> Iterator[Block]:
        yield self.block


@dataclass(frozen=True)
class MappedPartition:
    source: Partition
    change: Callable[[Block], Block]

    def blocks(self) -> Iterator[Block]:
        return map(self.change, self.source.blocks())


@dataclass(frozen=True)
class SplitPartition:
    source: Partition
    size: int

    def blocks(self) -> Iterator[Block]:
        for block in self.source.blocks():
            for low in range(0, len(block), self.size):
                yield block.take(slice(low, low + self.size), block.start + low)


@dataclass(frozen=True)
class Rows:
    """`count` samples of `width` features, which can be summarised in parallel or visited in order.

    Functions given to `summarise` and `map` may run on other threads or machines. They must be pure, and must not
    close over a `Rows` or a `Problem`.
    """

    partitions: Sequence[Partition]
    count: int
    width: int
    runner: Runner = field(default_factory=Threads)
    compressed: bool = False
    """Whether the blocks leave out cells that are 0."""
    stored: int | None = None
    """The cells that all blocks hold together. None means count × width."""

    @property
    def cells(self) -> int:
        return self.count * self.width if self.stored is None else self.stored

    @property
    def local(self) -> bool:
        """Whether passes run in this process. Elsewhere, rows stay with the workers that read them."""
        return isinstance(self.runner, Threads)

    @staticmethod
    def of(samples: Block, runner: Runner | None = None, rows_per_block: int | None = None) -> "Rows":
        """Views of arrays that are in memory already."""
        count, width = samples.x.shape
        compressed = not isinstance(samples.x, DenseMatrix)
        # A summary has numbers for every column, so a block holds at least as many cells.
        per_row = max(samples.x.stored // count, 1)
        size = rows_per_block or max(block_rows(per_row), width // per_row)
        held = [HeldBlock(samples.take(slice(low, low + size), low)) for low in range(0, count, size)]
        return Rows(held, count, width, runner or Threads(), compressed, samples.x.stored)

    def summarise(self, of_block: Callable[[Block], S], merge: Callable[[S, S], S] = add) -> S:
        """One pass: summarise every block and merge the summaries in row order."""
        return self.runner.reduce(self.partitions, partial(_summarise_partition, of_block, merge), merge)

    def blocks(self) -> Iterator[Block]:
        """One pass, in order and in this process, for methods that carry state from row to row."""
        for partition in self.partitions:
            yield from partition.blocks()

    def in_blocks_of(self, size: int) -> "Rows":
        """Smaller blocks, for work whose many numbers per row would not stay in the cache."""
        return replace(self, partitions=[SplitPartition(partition, size) for partition in self.partitions])

    def held(self) -> "Rows":
        """The same samples, read once and kept in memory."""
        return replace(self, partitions=self.summarise(lambda block: [HeldBlock(block)]))

    def dense(self) -> "Rows":
        """The same samples in dense blocks, each made as it is read."""
        if not self.compressed:
            return self
        return replace(self.in_blocks_of(block_rows(self.width)).map(_densified), compressed=False, stored=None)

    def map(self, change: Callable[[Block], Block], width: int | None = None) -> "Rows":
        """The same samples, with `change` applied to each block as it is read."""
        partitions = [MappedPartition(partition, change) for partition in self.partitions]
        return replace(self, partitions=partitions, width=self.width if width is None else width)


def _densified(block: Block) -> Block:
    return replace(block, x=DenseMatrix(block.x.to_array()))


def _summarise_partition(of_block: Callable[[Block], S], merge: Callable[[S, S], S], partition: Partition) -> S:
    return reduce_share(of_block, merge, partition.blocks())
