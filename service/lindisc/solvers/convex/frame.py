"""The rows as the search sees them: no constant columns, no large offsets, and no more columns than rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lindisc.solvers.arrays import Floats, Mask
from lindisc.solvers.convex.curvature import WIDEST_MATRIX
from lindisc.solvers.moments import Moments, block_moments
from lindisc.solvers.problem import Budget, Problem
from lindisc.solvers.rows import Block, HeldBlock, Rows, join
from lindisc.solvers.runner import Threads
from lindisc.solvers.scaling import Scaling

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
    representative: bool = False
    """Whether the largest sample shows every column as it is, so that its Hessian can stand for the whole."""

    @property
    def large(self) -> bool:
        return self.rows.count * self.rows.width > HELD_CELLS


def is_local(rows: Rows) -> bool:
    """Elsewhere, rows stay with the workers that read them."""
    return isinstance(rows.runner, Threads)


def build_frame(problem: Problem, standardize: bool) -> Frame:
    """One pass, or two for a table that is wider than it is tall."""
    rows, budget = problem.rows, problem.budget
    cells = rows.count * rows.width
    hold = is_local(rows) and cells <= HELD_CELLS and 32 * cells < budget.memory
    if hold:
        rows = _held(rows)
    stride = _stride(rows.count, rows.width, problem.decision.discriminants)
    if stride:
        budget.require(24 * cells / stride, "The sample that starts the search", "Raise the limit.")
    moments, pieces = rows.summarise(partial(_survey, stride))
    scaling = Scaling.of(moments)
    if rows.count < scaling.varies.sum() and rows.count <= WIDEST_MATRIX and 32 * cells < budget.memory:
        return _row_space(join(list(rows.blocks())), scaling, standardize, budget)

    varies = scaling.varies
    shift = np.where(np.abs(scaling.mean) > _LARGE_OFFSET * scaling.scale, scaling.mean, 0)[varies]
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
    samples = _nested_samples(change(join(pieces)), problem) if stride else ()
    if not samples:
        return frame
    seen = block_moments(samples[-1].every(1 + len(samples[-1]) // 8192), diagonal=True)
    ratios = seen.squares / seen.total / variance[1:]
    return replace(frame, samples=samples, representative=bool(((ratios > 0.5) & (ratios < 2)).all()))


def _held(rows: Rows) -> Rows:
    return replace(rows, partitions=rows.summarise(lambda block: [HeldBlock(block)]))


def _stride(count: int, width: int, outputs: int) -> int:
    """0 if a sample would not pay. Strides avoid small factors, which classes that take turns would share."""
    stride = max(_LEAST_STRIDE, -(-count * width // HELD_CELLS))
    while math.gcd(stride, 210) > 1:
        stride += 1
    return stride if count * width * outputs >= 2**19 and count >= 20 * stride * (width + 1) else 0


def _survey(stride: int, block: Block) -> tuple[Moments, list[Block]]:
    return block_moments(block, diagonal=True), [block.every(stride)] if stride else []


def _nested_samples(sample: Block, problem: Problem) -> tuple[Block, ...]:
    if np.bincount(sample.classes, minlength=problem.decision.class_count).min() < 10:
        return ()
    stride = _stride(*sample.x.shape, problem.decision.discriminants)
    return (*_nested_samples(sample.every(stride), problem), sample) if stride else (sample,)


def _select_and_shift(columns: Mask, shift: Floats, block: Block) -> Block:
    x = block.x
    if not columns.all():
        x = x.compress(columns, axis=1) if x.flags.c_contiguous else x[:, columns]
    return replace(block, x=x - shift if shift.any() else x)


def _row_space(block: Block, scaling: Scaling, standardize: bool, budget: Budget) -> Frame:
    """Weights outside the span of the rows add to the penalty and change no score, so a basis of the span will do."""
    scaling = scaling if standardize else scaling.centring()
    z = scaling.standardise(block.x)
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
    return Frame(Rows.of(replace(block, x=np.ascontiguousarray(x)), Threads(budget.threads)), variance, unit, to_caller)
