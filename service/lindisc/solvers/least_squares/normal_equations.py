"""The least-squares problem of a table, measured once and then solved for any penalty."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from lindisc.errors import InvalidInput, Notice
from lindisc.matrix.arrays import Floats
from lindisc.matrix.moments import Moments, Targets, measure_moments, signed_margins
from lindisc.matrix.rows import Block, Rows, join
from lindisc.matrix.scaling import EPSILON, Scaling
from lindisc.solvers.least_squares.spectrum import Spectrum, spectrum_of_moments, spectrum_of_samples
from lindisc.solvers.problem import Problem

DIRECT_CONDITION = 1e9
"""Past this the equations may be singular, which only their spectrum can tell."""
REFINED_CONDITION = 1e5
"""Past this, a pass over the residuals wins back digits that matter."""
SMALL_TABLE = 2**13
"""Up to this many cells, that pass costs next to nothing and is always made."""
NOISE = 16 * EPSILON

Inverse = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Ridge:
    weights: Floats
    """(m, d) in standard units."""
    objective: float
    redundant: int
    notices: tuple[Notice, ...]


def is_wide(rows: Rows) -> bool:
    return rows.width > rows.count


def require_memory(problem: Problem, wide: bool, groups: int = 1) -> None:
    count, width, budget = problem.rows.count, problem.rows.width, problem.budget
    products = problem.coding.discriminants * width * (4 * budget.threads + 4)
    cells = 4 * count * (width + count) if wide else width**2 * max(budget.threads * (2 * groups + 2), 8)
    work = f"A direct solve of {count:,} samples of {width:,} features"
    budget.require(8 * (cells + products), work, "Use fewer features, or mse with solver lms.")


class NormalEquations:
    """With only a diagonal in `moments` it works in sample space. Without `rows` it has the moments alone."""

    def __init__(self, moments: Moments, targets: Targets, rows: Rows | None) -> None:
        self.moments, self.targets, self.rows = moments, targets, rows
        self.scaling = Scaling.of(moments)
        self.cross = moments.cross * self.scaling.factor
        self.sum_of_squares = moments.target_squares + moments.total * moments.target_mean**2
        """(m,) Σb², the objective at a = 0."""
        if not all(1e-150 < size < 1e150 for size in (moments.total, *self.sum_of_squares)):
            raise InvalidInput("numeric_range", "The margins or sample weights are too large or small. Rescale them.")

    @staticmethod
    def of(problem: Problem, moments: Moments | None = None) -> "NormalEquations":
        targets, wide = partial(signed_margins, problem.coding), is_wide(problem.rows)
        require_memory(problem, wide)
        if wide or moments is None:
            moments = measure_moments(problem.rows, targets, diagonal=wide)
        return NormalEquations(moments, targets, problem.rows)

    @cached_property
    def samples(self) -> tuple[Floats, Floats]:
        """Z and t themselves, for wide data."""
        return self._samples_in(self.scaling)

    def _samples_in(self, units: Scaling) -> tuple[Floats, Floats]:
        assert self.rows is not None
        block = join(list(self.rows.blocks()))
        z = self.moments.centred(block.x.to_array())
        z *= units.factor
        return block.rooted(z), block.rooted(self.targets(block) - self.moments.target_mean)

    @cached_property
    def gram(self) -> Floats:
        """ZᵀZ, for tall data."""
        gram = self.moments.scatter * self.scaling.factor
        gram *= self.scaling.factor[:, None]
        return gram

    @cached_property
    def spectrum(self) -> Spectrum:
        if self.moments.scatter.ndim == 1:
            return spectrum_of_samples(*self.samples, self.scaling, self.moments.total)
        return spectrum_of_moments(self.moments, self.scaling, self.rows, self.targets)

    @cached_property
    def unscaled_spectrum(self) -> Spectrum:
        """Of the centred samples in the caller's units. Going by way of standard units is safe, but slow if wide."""
        scale, units = self.scaling.scale[self.scaling.varies], self.scaling.centring()
        if self.moments.scatter.ndim == 1 and len(scale) and (scale > scale.max() / 1e3).sum() >= len(scale) / 2:
            return spectrum_of_samples(*self._samples_in(units), units, self.moments.total)
        return self.spectrum.rescaled(self.scaling.scale)

    @property
    def moments_suffice(self) -> bool:
        """Whether the solves so far could have done without the samples."""
        return "spectrum" not in vars(self) or self.spectrum.squared

    @property
    def bias(self) -> Floats:
        """(m,) in standard units, where it does not depend on the weights."""
        mean = self.moments.target_mean
        return np.where(np.abs(mean) > NOISE * np.sqrt(self.sum_of_squares / self.moments.total), mean, 0.0)

    def times_gram(self, weights: Floats) -> Floats:
        if self.moments.scatter.ndim == 2:
            return weights @ self.gram
        z = self.samples[0]
        return (weights @ z.T) @ z

    def solve(self, l2: float, standardize: bool) -> Ridge:
        """Of several minimisers, the one of least norm in standard units."""
        penalty = np.minimum(self.scaling.penalty(l2, standardize), 1e300)
        notices: list[Notice] = []
        redundant, varying = 0, int(self.scaling.varies.sum())
        inverse: Inverse | None
        if direct := self._solve_directly(penalty):
            weights, inverse, condition = direct
        else:
            weights, inverse, condition = self._solve_by_spectrum(l2, standardize)
            if l2 == 0 and (redundant := varying - len(self.spectrum.values)):
                notices.append(_rank_notice(varying - redundant, varying))

        squares = self.moments.target_squares.sum() - np.vdot(weights, self.cross + penalty * weights)
        if self.rows is None:
            if condition > DIRECT_CONDITION:
                notices.append(_UPDATE_NOTICE)
        elif condition > REFINED_CONDITION or self.rows.count * self.rows.width <= SMALL_TABLE:
            for _ in range(2 if condition > DIRECT_CONDITION and inverse else 1):
                residuals = partial(_residual_sums, self.moments, self.targets, weights * self.scaling.factor)
                squares, products = self.rows.summarise(residuals)
                if inverse:
                    weights = weights + inverse(products * self.scaling.factor - penalty * weights)

        # Where the features say nothing, as in XOR, rounding must not decide the labels.
        informative = np.abs(self.cross).max(axis=1, initial=0) > NOISE * np.sqrt(self.moments.total) * np.sqrt(
            self.sum_of_squares
        )
        weights = weights * informative[:, None]
        objective = max(float(squares + np.vdot(weights, penalty * weights)), 0.0)
        return Ridge(weights, objective, redundant, tuple(notices))

    def _solve_directly(self, penalty: Floats) -> tuple[Floats, Inverse, float] | None:
        """The weights, a solver for further right-hand sides and the condition; None if that is too high."""
        if self.moments.scatter.ndim == 1:
            return None
        unit = 1 / np.sqrt(self.moments.total + penalty)
        matrix = self.gram * unit
        matrix *= unit[:, None]
        np.fill_diagonal(matrix, 1.0)

        def inverse(right: Floats) -> Floats:
            solved: Floats = np.linalg.solve(matrix, (right * unit).T).T * unit
            return solved

        # The inverse stretches an arbitrary vector by roughly 1 / λmin, and the trace bounds λmax.
        probes = arbitrary_vectors(3, len(unit))
        try:
            solved = inverse(np.vstack([self.cross, probes / unit]))
        except np.linalg.LinAlgError:
            return None
        condition = float(np.linalg.norm(solved[-3:] / unit) * np.sqrt(len(unit)))
        return (solved[:-3], inverse, condition) if condition < DIRECT_CONDITION else None

    def _solve_by_spectrum(self, l2: float, standardize: bool) -> tuple[Floats, Inverse | None, float]:
        scaled = standardize or l2 == 0
        spectrum = self.spectrum if scaled else self.unscaled_spectrum
        unit = 1.0 if scaled else self.scaling.scale * self.scaling.varies

        def inverse(right: Floats) -> Floats:
            return spectrum.expand(spectrum.project(right * unit) / (spectrum.values**2 + l2)) * unit

        # Refinement squares the condition, and would spoil what was computed without doing so.
        return spectrum.expand(spectrum.ridge(l2)) * unit, inverse if spectrum.squared else None, spectrum.condition(l2)


def arbitrary_vectors(count: int, width: int) -> Floats:
    """Fixed numbers in (−1, 1) that line up with no direction that data is likely to have."""
    return np.sin(np.arange(1.0, count * width + 1) ** 2).reshape(count, width)


def _residual_sums(moments: Moments, targets: Targets, weights: Floats, block: Block) -> tuple[float, Floats]:
    """Σr² and Σr·(x − mean)."""
    x = block.x.to_array() - moments.origin
    residuals = targets(block) - x @ weights.T - (moments.target_mean - weights @ moments.offset)
    weighted = residuals if block.weights is None else residuals * block.weights[:, None]
    products = weighted.T @ x - block.total(residuals)[:, None] * moments.offset
    return float(np.vdot(weighted, residuals)), products


def _rank_notice(rank: int, varying: int) -> Notice:
    return Notice(
        "rank_deficient",
        f"The {varying:,} features that vary have rank {rank:,}, so many weights fit equally well. "
        "These are the smallest of them in standardised units.",
    )


_UPDATE_NOTICE = Notice(
    "ill_conditioned",
    "The features are so nearly collinear that stored moments give fewer digits than training on all samples would.",
)
