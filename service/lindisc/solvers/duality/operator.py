"""All rows as one linear map, for solvers that keep a few numbers for each row. The cells may stay on disk."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from lindisc.matrix.arrays import Floats
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.rows import Block, Rows, add, join
from lindisc.matrix.scaling import Scaling, measure_scaling
from lindisc.solvers.penalty import Penalty
from lindisc.solvers.problem import Budget, Prior, Problem

S = TypeVar("S")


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

    @staticmethod
    def of(problem: Problem) -> "Operator":
        rows, scaling = problem.rows, measure_scaling(problem.rows)
        targets = join(rows.summarise(_without_features))
        origin = np.where(scaling.varies, scaling.shift, scaling.mean)
        if origin.any():
            rows = rows.map(partial(_shifted, origin))
        return Operator(rows, targets, scaling, origin, problem.prior, problem.budget)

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


def _without_features(block: Block) -> list[Block]:
    return [replace(block, x=DenseMatrix(np.empty((len(block), 0))))]


def _shifted(origin: Floats, block: Block) -> Block:
    return replace(block, x=block.x.shifted(origin))
