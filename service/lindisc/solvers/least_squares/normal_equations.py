"""The least-squares problem of a table, measured once and then solved for any penalty."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from lindisc.errors import InvalidInput, Notice
from lindisc.matrix.arrays import Floats
from lindisc.matrix.moments import Moments, Targets, measure_moments, signed_margins
from lindisc.matrix.rows import Block, Rows, join
from lindisc.matrix.scaling import EPSILON, Scaling, outliers_hide_rank
from lindisc.matrix.spectrum import WEAK_EIGENVALUE, Spectrum, is_null, triangle
from lindisc.solvers.penalty import SQUARED_ERROR_RIDGE, Penalty
from lindisc.solvers.problem import UNRESOLVED, Prior, Problem, Solution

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

    def solution(self, coefficients: Floats, solver: str, objective: float) -> Solution:
        solved = UNRESOLVED not in self.notices
        found = Solution(
            coefficients, solver, objective, solved, "direct" if solved else "stalled", history=[objective]
        )
        return replace(found, redundant=self.redundant, notices=self.notices)


def is_wide(problem: Problem) -> bool:
    """Whether to work in the span of the samples. A prior's ridge acts outside it."""
    return problem.rows.width > problem.rows.count and (problem.prior is None or not problem.prior.ridge.any())


def require_memory(problem: Problem, wide: bool, groups: int = 1) -> None:
    count, width, budget = problem.rows.count, problem.rows.width, problem.budget
    products = problem.coding.discriminants * width * (4 * budget.threads + 4)
    cells = 4 * count * (width + count) if wide else width**2 * max(budget.threads * (2 * groups + 2), 8)
    work = f"A direct solve of {count:,} samples of {width:,} features"
    budget.require(8 * (cells + products), work, "Use fewer features, or mse with solver lms.")


class NormalEquations:
    """(ZᵀZ + ridge + penalty)·v = Zᵀt, for the standardised samples Z and centred targets t, both weighted.

    With only a diagonal in `moments` it works in sample space. Without `rows` it has the moments alone.
    """

    def __init__(self, moments: Moments, targets: Targets, rows: Rows | None, prior: Prior | None) -> None:
        self.moments, self.targets, self.rows, self.prior = moments, targets, rows, prior
        self.scaling = Scaling.of(moments)
        self.ridge = self.diagonal(Penalty())
        self.cross = moments.cross * self.scaling.factor
        self.sum_of_squares = moments.target_squares + moments.total * moments.target_mean**2
        """(m,) Σb², the objective at a = 0."""
        if not all(1e-150 < size < 1e150 for size in (moments.total, *self.sum_of_squares)):
            raise InvalidInput("numeric_range", "The margins or sample weights are too large or small. Rescale them.")

    @staticmethod
    def of(problem: Problem, moments: Moments | None = None) -> "NormalEquations":
        targets, wide = partial(signed_margins, problem.coding), is_wide(problem)
        require_memory(problem, wide)
        if wide or moments is None:
            moments = measure_moments(problem.rows, targets, diagonal=wide)
        return NormalEquations(moments, targets, problem.rows, problem.prior)

    @property
    def wide(self) -> bool:
        return self.moments.scatter.ndim == 1

    def diagonal(self, penalty: Penalty) -> Floats:
        """(d,) what the penalty and the prior add to ZᵀZ."""
        return np.minimum(penalty.quadratic(self.scaling, self.prior, SQUARED_ERROR_RIDGE), 1e300)

    @cached_property
    def samples(self) -> tuple[Floats, Floats]:
        """Z and t themselves, for wide data."""
        assert self.rows is not None
        block = join(list(self.rows.blocks()))
        z = self.moments.centred(block.x.to_array())
        z *= self.scaling.factor
        return block.rooted(z), block.rooted(self.targets(block) - self.moments.target_mean)

    @cached_property
    def gram(self) -> Floats:
        """ZᵀZ, for tall data."""
        gram = self.moments.scatter * self.scaling.factor
        gram *= self.scaling.factor[:, None]
        return gram

    @cached_property
    def spectrum(self) -> Spectrum:
        """Of Z above diag(√ridge). Without `rows`, weak directions are taken to be null."""
        scaling, varies, noise = self.scaling, self.scaling.varies, self.scaling.noise(self.moments.total)
        if self.wide:
            return Spectrum.of_wide(self.samples[0], noise, self.samples[1])
        squares, vectors = np.linalg.eigh(self.gram[np.ix_(varies, varies)] + np.diag(self.ridge[varies]))
        basis, strong = np.zeros((len(squares), len(varies))), squares > WEAK_EIGENVALUE * squares.max(initial=0)
        basis[:, varies] = vectors.T
        if self.rows is not None and len(weak := basis[~strong]):
            lengths = np.sqrt(self.rows.summarise(partial(_squared_lengths, scaling, weak)) + weak**2 @ self.ridge)
            if not is_null(lengths, weak, noise).all():
                # Leaving out the first row and column, which belong to the bias, centres the rest.
                factor = self.rows.dense().summarise(partial(_triangle, scaling, self.targets), triangle)[1:, 1:]
                factor = np.vstack(
                    [factor, np.sqrt(self.ridge * varies)[:, None] * np.eye(len(varies), factor.shape[1])]
                )
                return Spectrum.of(factor[:, : len(varies)], noise, factor[:, len(varies) :])
        values, basis = np.sqrt(squares[strong]), basis[strong]
        return Spectrum(values, None, basis, self.cross @ basis.T / values, squared=True)

    def spectrum_in(self, penalty: Penalty) -> tuple[Spectrum, Floats]:
        """In the units where l2 acts; and the (d,) factors that turn Z into those, and weights back."""
        factors = self.scaling.varies / penalty.units(self.scaling, self.prior)
        sizes = factors[self.scaling.varies]
        if (sizes == 1).all():
            return self.spectrum, factors
        if self.wide and (sizes > sizes.max() / 1e3).sum() >= len(sizes) / 2:
            noise = self.scaling.noise(self.moments.total) * factors
            return Spectrum.of_wide(self.samples[0] * factors, noise, self.samples[1]), factors
        # Going by way of standard units is safe, but slow if wide.
        root = self.spectrum.expand(np.diag(self.spectrum.values)) * factors
        return Spectrum.of(root, np.zeros(len(factors)), self.spectrum.left.T), factors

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
        if not self.wide:
            return weights @ self.gram
        z = self.samples[0]
        return (weights @ z.T) @ z

    def solve(self, asked: Penalty) -> Ridge:
        """Of several minimisers, the one of least norm in standard units."""
        penalty = self.diagonal(asked)
        notices: list[Notice] = []
        redundant, varying = 0, int(self.scaling.varies.sum())
        inverse: Inverse | None
        if direct := self._solve_directly(penalty):
            weights, inverse, condition = direct
        else:
            weights, inverse, condition = self._solve_by_spectrum(asked)
            rank = len(self.spectrum.values) if "spectrum" in vars(self) else varying
            redundant = 0 if asked.l2 else varying - rank
            if self.rows and rank < min(varying, self.rows.count - 1) and outliers_hide_rank(self.rows, self.scaling):
                notices.append(UNRESOLVED)
            elif redundant:
                notices.append(_rank_notice(rank, varying))

        squares = self.moments.target_squares.sum() - np.vdot(weights, self.cross + penalty * weights)
        if self.rows is None:
            if condition > DIRECT_CONDITION:
                notices.append(_UPDATE_NOTICE)
        elif condition > REFINED_CONDITION or self.rows.cells <= SMALL_TABLE:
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

    def least_objective(self, penalty: Penalty, slack: float) -> float:
        """The minimum, raised by the share `slack` and by rounding; −∞ if it cannot be confirmed."""
        ridge, rounding = self.solve(penalty), 1e-9 * float(self.sum_of_squares.sum())
        return -np.inf if UNRESOLVED in ridge.notices else ridge.objective * (1 + slack) + rounding

    def _solve_directly(self, penalty: Floats) -> tuple[Floats, Inverse, float] | None:
        """The weights, a solver for further right-hand sides and the condition; None if that is too high."""
        if self.wide:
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

    def _solve_by_spectrum(self, penalty: Penalty) -> tuple[Floats, Inverse | None, float]:
        spectrum, factors = self.spectrum_in(penalty) if penalty.l2 else (self.spectrum, np.ones(1))
        values, squares = spectrum.values, spectrum.values**2 + penalty.l2

        def inverse(right: Floats) -> Floats:
            return spectrum.expand(spectrum.project(right * factors) / squares) * factors

        weights = spectrum.expand(spectrum.left / (values + penalty.l2 / values)) * factors
        # Refinement squares the condition, and would spoil what was computed without doing so.
        return weights, inverse if spectrum.squared else None, squares.max() / squares.min() if len(values) else 1.0


def arbitrary_vectors(count: int, width: int) -> Floats:
    """Fixed numbers in (−1, 1) that line up with no direction that data is likely to have."""
    return np.sin(np.arange(1.0, count * width + 1) ** 2).reshape(count, width)


def _residual_sums(moments: Moments, targets: Targets, weights: Floats, block: Block) -> tuple[float, Floats]:
    """Σr² and Σr·(x − mean)."""
    x = block.x.shifted(moments.origin)
    residuals = targets(block) - x.times(weights.T) - (moments.target_mean - weights @ moments.offset)
    weighted = block.weighted(residuals.T).T
    products = x.transposed_times(weighted).T - block.total(residuals)[:, None] * moments.offset
    return float(np.vdot(weighted, residuals)), products


def _squared_lengths(scaling: Scaling, directions: Floats, block: Block) -> Floats:
    return block.total(scaling.times(block.x, directions.T) ** 2)


def _triangle(scaling: Scaling, targets: Targets, block: Block) -> Floats:
    columns = [np.ones(len(block)), scaling.standardise(block.x.to_array()), targets(block)]
    return triangle(block.rooted(np.column_stack(columns)))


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
