"""The rows as the search sees them: no constant columns, no large offsets, and no more columns than rows."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lindisc.matrix.arrays import Floats, Mask
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.moments import Moments, block_moments
from lindisc.matrix.rows import Block, HeldBlock, Rows, join
from lindisc.matrix.runner import Threads
from lindisc.matrix.scaling import Scaling
from lindisc.solvers.convex.curvature import WIDEST_MATRIX
from lindisc.solvers.problem import Budget, Problem

HELD_CELLS = 2**22
"""The most numbers in a table that is kept between passes, and in a sample."""
_LEAST_STRIDE = 11
_LARGE_OFFSET = 16
"""In standard deviations. A smaller mean costs under three digits, and is not worth a subtraction in every pass."""


@dataclass(frozen=True)
class Frame:
    rows: Rows
    variance: Floats
    """(1 + width,) with 0 for the bias: Σ variance·a² is ‖w‖² in standard units."""
    unit_penalty: Floats
    """Likewise, for the ‖w‖² that l2 multiplies."""
    to_caller: Callable[[Floats], Floats]
    samples: tuple[Block, ...] = ()
    """Ever larger strided samples, whose solutions lead up to that of all rows."""
    even: bool = False
    """Whether a sample has shown every column as it is: none is ruled by a few rare values or outliers."""

    @property
    def large(self) -> bool:
        return self.rows.count * self.rows.width > HELD_CELLS


def is_local(rows: Rows) -> bool:
    """Elsewhere, rows stay with the workers that read them."""
    return isinstance(rows.runner, Threads)


def build_frame(problem: Problem, standardize: bool) -> Frame:
    """One pass, or two for a table that is wider than it is tall."""
    rows, budget = problem.rows.dense(), problem.budget
    cells = rows.count * rows.width
    hold = is_local(rows) and cells <= HELD_CELLS and 32 * cells < budget.memory
    if hold:
        rows = _held(rows)
    stride = _stride(rows.count, rows.width, problem.coding.discriminants)
    if stride:
        budget.require(24 * cells / stride, "The sample that starts the search", "Raise the limit.")
    moments, pieces = rows.summarise(partial(_survey, stride))
    scaling = Scaling.of(moments)
    varies = scaling.varies
    shift = np.where(np.abs(scaling.mean) > _LARGE_OFFSET * scaling.scale, scaling.mean, 0)
    if rows.count < varies.sum() and rows.count <= WIDEST_MATRIX and 32 * cells < budget.memory:
        units = scaling if standardize else replace(scaling.centring(), mean=shift)
        return _row_space(join(list(rows.blocks())), units, standardize, budget)

    shift = shift[varies]
    variance = np.append(0, scaling.scale[varies] ** 2)
    change = partial(_select_and_shift, varies, shift)
    if shift.any() or not varies.all():
        rows = rows.map(change, len(shift))
        rows = _held(rows) if hold else rows

    def to_caller(a: Floats) -> Floats:
        coefficients = np.zeros((len(a), 1 + len(varies)))
        coefficients[:, 0], coefficients[:, 1:][:, varies] = a[:, 0] - a[:, 1:] @ shift, a[:, 1:]
        return coefficients + 0.0

    frame = Frame(rows, variance, variance if standardize else np.sign(variance), to_caller)
    if not stride:
        return frame
    sample = change(join(pieces))
    shown = _shown_fairly(sample, scaling.mean[varies] - shift, variance[1:])
    # Weights fitted to a handful of rare values would be a worse start than 0.
    sample = replace(sample, x=DenseMatrix(np.multiply(sample.x.to_array(), shown, order="C")))
    return replace(frame, samples=_nested_samples(sample, problem), even=bool(shown.all()))


def _shown_fairly(sample: Block, mean: Floats, variance: Floats) -> Mask:
    """For each column, whether the sample has about its variance, and from more than a few rows."""
    sample = sample.every(_stride_of_at_least(len(sample) // 4096))
    squares = (sample.x.to_array() - mean) ** 2 / variance
    if sample.weights is not None:
        squares *= (sample.weights / sample.weights.mean())[:, None]
    ratios = squares.mean(axis=0)
    shown: Mask = (ratios > 0.5) & (ratios < 2) & (np.einsum("ij,ij->j", squares, squares) < len(sample) ** 2 / 10)
    return shown


def _held(rows: Rows) -> Rows:
    return replace(rows, partitions=rows.summarise(lambda block: [HeldBlock(block)]))


def _stride(count: int, width: int, outputs: int) -> int:
    """0 if a sample would not pay."""
    stride = _stride_of_at_least(max(_LEAST_STRIDE, -(-count * width // HELD_CELLS)))
    return stride if count * width * outputs >= 2**19 and count >= 20 * stride * min(width + 1, 50) else 0


def _stride_of_at_least(least: int) -> int:
    """Without small factors, which classes that take turns would share."""
    return next(stride for stride in itertools.count(least) if math.gcd(stride, 30) == 1)


def _survey(stride: int, block: Block) -> tuple[Moments, list[Block]]:
    return block_moments(block, diagonal=True), [block.every(stride)] if stride else []


def _nested_samples(sample: Block, problem: Problem) -> tuple[Block, ...]:
    rarest = np.bincount(sample.classes, minlength=problem.coding.class_count).min()
    if rarest < 10 or len(sample) < 20 * (sample.x.shape[1] + 1):
        return ()
    stride = _stride(len(sample), sample.x.shape[1], problem.coding.discriminants)
    return (*_nested_samples(sample.every(stride), problem), sample) if stride else (sample,)


def _select_and_shift(columns: Mask, shift: Floats, block: Block) -> Block:
    return replace(block, x=(block.x if columns.all() else block.x.columns(columns)).shifted(shift))


def _row_space(block: Block, scaling: Scaling, standardize: bool, budget: Budget) -> Frame:
    """Weights outside the span of the rows add to the penalty and change no score, so a basis of the span will do."""
    z = scaling.standardise(block.x.to_array())
    if standardize:
        squares, vectors = np.linalg.eigh(z @ z.T)
        kept = squares > 1e-13 * squares[-1]
        lengths = np.sqrt(squares[kept])
        x, factors = vectors[:, kept] * lengths, [(vectors[:, kept] / lengths).T, z]
    else:
        # Products of rows would lose the columns of small scale.
        vectors, lengths, basis = np.linalg.svd(z, full_matrices=False)
        kept = lengths > 1e-15 * lengths[0]
        x, factors = vectors[:, kept] * lengths[kept], [basis[kept]]

    def to_caller(a: Floats) -> Floats:
        weights = a[:, 1:]
        for factor in factors:
            weights = weights @ factor
        return scaling.to_caller(np.hstack([a[:, :1], weights]))

    unit = np.append(0, np.ones(x.shape[1]))
    variance = unit if standardize else np.append(0, (x * x).mean(axis=0))
    return Frame(
        Rows.of(replace(block, x=DenseMatrix(np.ascontiguousarray(x))), Threads(budget.threads)),
        variance,
        unit,
        to_caller,
    )
