"""All rows as one linear map, for solvers that keep a few numbers for each row. The cells may stay on disk."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from lindisc.matrix.arrays import Floats
from lindisc.matrix.compressed import CompressedMatrix
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.rows import Block, Rows, add, join
from lindisc.matrix.runner import Threads
from lindisc.matrix.scaling import Scaling, measure_scaling
from lindisc.solvers.newton.hessian import WIDEST_MATRIX
from lindisc.solvers.penalty import Penalty
from lindisc.solvers.problem import Budget, Prior, Problem

S = TypeVar("S")

CELL_BYTES = 12
_WORTH_COMPILING = 2**22


@dataclass(frozen=True)
class Operator:
    """[1, X − origin]. Coefficients are (k, 1 + d), bias first, and values for the rows are (k, n)."""

    rows: Rows
    targets: Block
    """The classes, weights and margins of all rows, with no features."""
    scaling: Scaling
    """Of X."""
    origin: Floats
    prior: Prior | None
    budget: Budget
    joined: CompressedMatrix | None = None
    """All rows in one piece, if the blocks are views of it."""

    @staticmethod
    def of(problem: Problem) -> "Operator":
        rows, budget = problem.rows, problem.budget
        targets, joined = join(rows.summarise(_without_features)), _joined(rows, budget) if is_wide(rows) else None
        if joined is not None:
            # Each block costs a pass over all features, so there are only as many as threads.
            rows = Rows.of(replace(targets, x=joined), rows.runner, -(-rows.count // budget.threads))
        scaling = _scaling_of(rows)
        origin = np.where(scaling.varies, scaling.shift, scaling.mean)
        if origin.any():
            rows, joined = rows.map(partial(_shifted, origin)), None
        return Operator(rows, targets, scaling, origin, problem.prior, budget, joined)

    def whole(self) -> CompressedMatrix | None:
        """X − origin in one piece, if memory has room."""
        return self.joined or _joined(self.rows, self.budget)

    def scores(self, a: Floats) -> Floats:
        weights = np.ascontiguousarray(a[:, 1:].T)
        scores = np.hstack(self.rows.summarise(lambda block: [block.x.times(weights).T]))
        scores += a[:, :1]
        return scores

    def sums(self, values: Floats) -> Floats:
        """Σ value·[1, x] over the rows. It is exactly 0 for a constant feature."""
        products = self.summarise(lambda block, own: block.x.transposed_times(own.T), values)
        return np.hstack([values.sum(axis=1, keepdims=True), products.T * self.scaling.varies])

    def summarise(self, of_block: Callable[[Block, Floats], S], values: Floats, merge: Callable[[S, S], S] = add) -> S:
        """One pass, in which each block comes with its own part of `values`."""
        return self.rows.summarise(
            lambda block: of_block(block, values[..., block.start : block.start + len(block)]), merge
        )

    def penalties(self, penalty: Penalty, ridge_factor: float) -> tuple[Floats, Floats]:
        """(d,) each: p and q, for which the penalty is Σ p·w² + q·|w|."""
        scaling = self.scaling
        ridge = penalty.quadratic(scaling, self.prior, ridge_factor) * scaling.scale**2
        return ridge, penalty.absolute(scaling, self.prior) * scaling.scale

    def require(self, outputs: int, per_row: int, per_feature: int) -> None:
        """Refuses unless each output has room for so many numbers."""
        count, width = self.rows.count, self.rows.width
        work = f"Fitting {outputs:,} discriminant(s) to {count:,} rows of {width:,} features"
        self.budget.require(8 * (outputs + 1) * (per_row * count + per_feature * width), work, "Raise the limit.")

    def from_caller(self, coefficients: Floats) -> Floats:
        a = coefficients.copy()
        a[:, 0] += a[:, 1:] @ self.origin
        return a

    def to_caller(self, a: Floats) -> Floats:
        # Adding zero turns −0.0 into 0.0.
        coefficients = a + 0.0
        coefficients[:, 0] -= a[:, 1:] @ self.origin
        return coefficients


def is_wide(rows: Rows) -> bool:
    """Whether the rows are compressed, and too wide for a matrix of their features."""
    return rows.compressed and rows.width > WIDEST_MATRIX


def _scaling_of(rows: Rows) -> Scaling:
    if is_wide(rows) and rows.cells > _WORTH_COMPILING:
        from lindisc.solvers.duality.power_sums import quick_scaling

        return quick_scaling(rows) or measure_scaling(rows)
    return measure_scaling(rows)


def _joined(rows: Rows, budget: Budget) -> CompressedMatrix | None:
    if 4 * CELL_BYTES * rows.cells > budget.memory or not rows.local:
        return None
    return stacked(rows.summarise(lambda block: [block.x.to_compressed()]), budget.threads)


def stacked(parts: Sequence[CompressedMatrix], threads: int = 1) -> CompressedMatrix:
    if len(parts) == 1:
        return parts[0]
    arrays: list[list[Any]] = [[part.indices for part in parts], [part.values for part in parts]]
    indices, values = Threads(threads).reduce(arrays, lambda each: [np.concatenate(each)], add)
    return CompressedMatrix.of_counts(np.concatenate([part.counts for part in parts]), indices, values, parts[0].width)


def _without_features(block: Block) -> list[Block]:
    return [replace(block, x=DenseMatrix(np.empty((len(block), 0))))]


def _shifted(origin: Floats, block: Block) -> Block:
    return replace(block, x=block.x.shifted(origin))
