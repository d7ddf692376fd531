"""The design matrix of the search: no constant columns, no large offsets, and no more columns than rows."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lindisc.matrix.arrays import Floats, Mask
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.moments import Moments, block_moments
from lindisc.matrix.rows import Block, Rows, join
from lindisc.matrix.runner import Threads
from lindisc.matrix.scaling import EPSILON, Scaling
from lindisc.matrix.spectrum import Spectrum
from lindisc.solvers.newton.hessian import WIDEST_MATRIX
from lindisc.solvers.penalty import Penalty
from lindisc.solvers.problem import Problem

HELD_CELLS = 2**22
"""The most numbers in a dense table that is kept between passes, and in a sample."""
_LEAST_STRIDE = 11


@dataclass(frozen=True)
class Design:
    """The vectors are (1 + width,), with 0 for the bias."""

    rows: Rows
    scaling: Scaling
    """Of the caller's features."""
    variance: Floats
    """Σ variance·a² is ‖w‖² in standard units."""
    l2_metric: Floats
    """Likewise, for the ‖w‖² that l2 multiplies."""
    ridge: Floats
    """The prior's."""
    offset: Floats
    """The rounding error that a feature's values had before they were shifted."""
    to_caller: Callable[[Floats], Floats]
    from_caller: Callable[[Floats], Floats]
    samples: tuple[Block, ...] = ()
    """Ever larger strided samples, whose solutions lead up to that of all rows."""
    even: bool = False
    """Whether a sample has shown every column as it is: none is ruled by a few rare values or outliers."""

    @property
    def large(self) -> bool:
        return self.rows.cells > HELD_CELLS

    def penalty(self, l2: float, ridge_factor: float) -> Floats:
        """p, for which the whole penalty is Σ p·a²."""
        return l2 * self.l2_metric + ridge_factor * self.ridge


def build_design(problem: Problem, penalty: Penalty) -> Design:
    """One pass, or two for a table that is wider than it is tall."""
    rows, budget, prior = problem.rows, problem.budget, problem.prior
    hold = rows.local and (rows.cells <= HELD_CELLS or rows.compressed) and 32 * rows.cells < budget.memory
    if hold:
        rows = rows.held()
    stride = _stride(rows.count, rows.cells, rows.width, problem.coding.discriminants)
    if stride:
        budget.require(24 * rows.cells / stride, "The sample that starts the search", "Raise the limit.")
    moments, pieces = rows.summarise(partial(_survey, stride))
    scaling = Scaling.of(moments)
    varies, ridge = scaling.varies, np.zeros(rows.width) if prior is None else prior.ridge
    # Without l2, the standardised norm chooses among equal fits.
    units = penalty.units(scaling, prior) * scaling.scale if penalty.l2 else scaling.scale
    dense_cells = rows.count * rows.width
    reducible = dense_cells <= max(HELD_CELLS, 4 * rows.cells) and 32 * dense_cells < budget.memory and not ridge.any()
    if rows.count < varies.sum() and rows.count <= WIDEST_MATRIX and reducible:
        return _in_row_space(join(list(rows.blocks())), scaling, units, budget.threads)

    shifted = Scaling(scaling.shift, np.ones(rows.width), varies)
    change = partial(_select_and_shift, varies, shifted.mean[varies])
    if shifted.mean.any() or not varies.all():
        rows = rows.map(change, int(varies.sum()))
        rows = rows.held() if hold else rows

    vectors = scaling.scale**2, units**2, ridge, 2 * EPSILON * np.abs(shifted.mean)
    variance, metric, ridge, offset = (np.append(0, vector[varies]) for vector in vectors)
    design = Design(rows, scaling, variance, metric, ridge, offset, shifted.from_varying, shifted.to_varying)
    if not stride:
        return design
    sample = change(join(pieces))
    shown = _shown_fairly(sample, (scaling.mean - shifted.mean)[varies], scaling.scale[varies])
    # Weights fitted to a handful of rare values would be a worse start than 0.
    sample = sample if shown.all() else replace(sample, x=sample.x.scaled(shown.astype(np.float64)))
    return replace(design, samples=_nested_samples(sample, problem), even=bool(shown.all()))


def _shown_fairly(sample: Block, mean: Floats, scale: Floats) -> Mask:
    """For each column, whether the sample has about its variance, and from more than a few rows."""
    sample = sample.every(_stride_of_at_least(len(sample) // 4096))
    origin = mean * sample.x.full_columns()
    squares = sample.x.shifted(origin).scaled(1 / scale).squared()
    shares = (np.ones(len(sample)) if sample.weights is None else sample.weights)[:, None]
    shares = shares / shares.sum()
    ratios = squares.transposed_times(shares)[:, 0] / (1 + ((mean - origin) / scale) ** 2)
    shown: Mask = (ratios > 0.5) & (ratios < 2) & (squares.squared().transposed_times(shares**2)[:, 0] < 0.1)
    return shown


def _stride(count: int, cells: int, width: int, outputs: int) -> int:
    """0 if a sample would not pay."""
    stride = _stride_of_at_least(max(_LEAST_STRIDE, -(-cells // HELD_CELLS)))
    return stride if cells * outputs >= 2**19 and count >= 20 * stride * min(width + 1, 50) else 0


def _stride_of_at_least(least: int) -> int:
    """Without small factors, which classes that take turns would share."""
    return next(stride for stride in itertools.count(least) if math.gcd(stride, 30) == 1)


def _survey(stride: int, block: Block) -> tuple[Moments, list[Block]]:
    return block_moments(block, diagonal=True), [block.every(stride)] if stride else []


def _nested_samples(sample: Block, problem: Problem) -> tuple[Block, ...]:
    rarest = np.bincount(sample.classes, minlength=problem.coding.class_count).min()
    if rarest < 10 or len(sample) < 20 * (sample.x.shape[1] + 1):
        return ()
    stride = _stride(len(sample), sample.x.stored, sample.x.shape[1], problem.coding.discriminants)
    return (*_nested_samples(sample.every(stride), problem), sample) if stride else (sample,)


def _select_and_shift(columns: Mask, shift: Floats, block: Block) -> Block:
    return replace(block, x=(block.x if columns.all() else block.x.columns(columns)).shifted(shift))


def _in_row_space(block: Block, scaling: Scaling, units: Floats, threads: int) -> Design:
    """Weights outside the span of the rows add to the penalty and change no score, so a basis of the span will do."""
    standard = (units == scaling.scale).all()
    penalised = Scaling(scaling.mean if standard else scaling.shift, units, scaling.varies)
    z = penalised.standardise(block.x.to_array())
    spectrum = Spectrum.of_wide(z, scaling.noise(len(z)) * scaling.scale / units, weak=1e-8)
    x = np.ascontiguousarray(spectrum.left * spectrum.values) if spectrum.squared else spectrum.project(z)

    def to_caller(a: Floats) -> Floats:
        return penalised.to_caller(np.hstack([a[:, :1], spectrum.expand(a[:, 1:])]))

    def from_caller(coefficients: Floats) -> Floats:
        a = penalised.to_standard(coefficients)
        return np.hstack([a[:, :1], spectrum.project(a[:, 1:])])

    metric, zeros = np.append(0, np.ones(x.shape[1])), np.zeros(1 + x.shape[1])
    variance = metric if standard else np.append(0, (x * x).mean(axis=0))
    rows = Rows.of(replace(block, x=DenseMatrix(x)), Threads(threads))
    return Design(rows, scaling, variance, metric, zeros, zeros, to_caller, from_caller)
