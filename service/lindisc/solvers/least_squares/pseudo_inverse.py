"""The direct minimiser of ‖Ya − b‖² + l2·‖w‖², and its leave-one-out error in closed form."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from lindisc.matrix.arrays import Floats
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.moments import Targets
from lindisc.matrix.rows import Block, Rows
from lindisc.matrix.scaling import Scaling
from lindisc.matrix.spectrum import Spectrum
from lindisc.solvers.least_squares.normal_equations import NormalEquations
from lindisc.solvers.penalty import Penalty
from lindisc.solvers.problem import Problem, Solution

PENALTIES_TRIED = 20
_CACHED_ROWS = 2048


def solve_least_squares(equations: NormalEquations, penalty: Penalty) -> Solution:
    """a = Y⁺b, one class against the rest. Of several minimisers, the one of least norm in standard units."""
    ridge = equations.solve(penalty)
    coefficients = equations.scaling.to_caller(np.column_stack([equations.bias, ridge.weights]))
    return ridge.solution(coefficients, "pinv", ridge.objective)


def leave_one_out(
    problem: Problem, standardize: bool, penalties: Sequence[float] | None = None
) -> tuple[list[float], list[float]]:
    """Penalties, by default from the largest down, and the mean squared residual of a sample left out under each.

    A row of weight 3 stands for three samples, of which one is left out. A row of weight 1 or less is left out whole.
    """
    equations = NormalEquations.of(problem)
    spectrum, units = equations.spectrum_in(Penalty(standardize=standardize))
    l2 = np.array(_penalties(spectrum) if penalties is None else penalties)
    moments, factors = equations.moments, problem.class_factors
    errors = partial(
        _left_out_errors,
        spectrum.values,
        spectrum.left,
        l2,
        equations.targets,
        moments.target_mean,
        moments.total,
        np.ones(problem.coding.class_count) if factors is None else factors,
    )
    rows = _along(spectrum, problem, equations.scaling, units)
    return l2.tolist(), (rows.summarise(errors) / moments.total).tolist()


def _along(spectrum: Spectrum, problem: Problem, scaling: Scaling, units: Floats) -> Rows:
    """The samples, with their coordinates along V as features."""
    if spectrum.mix is None:
        return problem.rows.in_blocks_of(_CACHED_ROWS).map(partial(_projected, scaling, (spectrum.basis * units).T))
    # In sample space they are known already: ZV = U·diag(values), and `mix` is (U / values)ᵀ.
    samples = problem.gather()
    return Rows.of(
        replace(
            samples, x=DenseMatrix(spectrum.mix.T * spectrum.values**2 / samples.rooted(np.ones((len(samples), 1))))
        )
    )


def _projected(scaling: Scaling, axes: Floats, block: Block) -> Block:
    return replace(block, x=DenseMatrix(scaling.times(block.x, axes)))


def _penalties(spectrum: Spectrum) -> list[float]:
    """From one that flattens the strongest direction to one that hardly touches the weakest."""
    squares = spectrum.values**2 if len(spectrum.values) else np.ones(1)
    highest = min(100 * squares.max(), 1e100)
    lowest = np.clip(1e-3 * squares.min(), 1e-20 * highest, 1e-5 * highest)
    return [float(f"{value:.2g}") for value in np.geomspace(highest, lowest, PENALTIES_TRIED)]


def _left_out_errors(
    values: Floats,
    projected_targets: Floats,
    l2: Floats,
    targets: Targets,
    target_mean: Floats,
    total: float,
    sample_weight: Floats,
    block: Block,
) -> Floats:
    """For each penalty Σ(r / (1 − h))², where h is the share that a sample has in its own fitted value."""
    coordinates = block.x.to_array().T
    inverse = 1 / (values**2 + l2[:, None])
    squares = np.zeros((len(l2), len(block)))
    for projected, target in zip(projected_targets, (targets(block) - target_mean).T, strict=True):
        residuals = (inverse * (values * projected)) @ coordinates
        residuals -= target
        squares += np.square(residuals, out=residuals)
    leverage = inverse @ coordinates**2
    leverage += 1 / total
    if block.weights is not None:
        leverage *= np.minimum(block.weights, sample_weight[block.classes])
    leverage -= 1
    squares /= np.maximum(np.square(leverage, out=leverage), 1e-32, out=leverage)
    return block.total(squares.T)
