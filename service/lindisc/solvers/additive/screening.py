"""Which pairs of columns act together: a score test of every pair at once, on a fit's residuals."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from lindisc.matrix.arrays import Floats
from lindisc.matrix.rows import Block
from lindisc.solvers.additive.axis import Axis
from lindisc.solvers.additive.basis import side_basis
from lindisc.solvers.additive.design import block_columns
from lindisc.solvers.additive.likelihood import Likelihood
from lindisc.solvers.additive.posterior import Projection
from lindisc.solvers.problem import Problem

_WAVES, _CONTRASTS = 3, 6
"""The shapes that are tested of a number, and of a category."""
_LEAST_EVIDENCE, _ENOUGH_EVIDENCE = 0.0, 3.5
_DOUBT = 8
"""Pairs that are taken not to act, beside the real ones, so that the only pair of two columns needs evidence too."""
_VARIANCES = (0.003, 0.02, 0.15, 1.0)
"""The sizes of effect that are tested, in squared log odds."""


class CoarseAxis(NamedTuple):
    """One side of a pair, made from the features of a column's own term."""

    axis: Axis
    first: int
    """The position of those features."""
    values: Floats
    """(those features, the side's)."""


def likely_pairs(evidence: Floats) -> list[tuple[int, int]]:
    """From (sides, sides) log Bayes factors, the strongest first.

    The share of all pairs that are at least as strong is a pair's prior odds, so where many act, less is needed.
    """
    first, second = np.triu_indices(len(evidence), 1)
    order = np.argsort(-evidence[first, second], kind="stable")
    ranks = np.arange(1, len(order) + 1)
    needed = np.clip(0.5 + np.log((len(order) + _DOUBT - ranks) / ranks), _LEAST_EVIDENCE, _ENOUGH_EVIDENCE)
    (passed,) = np.nonzero(evidence[first, second][order] > needed)
    kept = order[: passed.max(initial=-1) + 1]
    return list(zip(first[kept].tolist(), second[kept].tolist(), strict=True))


def pair_evidence(problem: Problem, scores: Block, sides: Sequence[CoarseAxis]) -> Floats:
    """(sides, sides): the log Bayes factor of each pair's term, with its products taken as uncorrelated."""
    rows, coding = problem.rows, problem.coding
    shapes, variances = [], []
    for axis, _, from_features in sides:
        side, side_variances = side_basis(axis)
        count = _CONTRASTS if axis.knots is None else _WAVES
        shapes.append(from_features @ side[:, :count])
        variances.append(side_variances[:count])
    projection = Projection(block_columns(shapes, [first for _, first, _ in sides], rows.width))
    owners = np.eye(len(sides)).repeat(list(map(len, variances)), axis=0)
    spectrum = np.outer(*[np.concatenate(variances)] * 2)
    # Halfway between the expected and the observed variance, so that neither confident errors nor a close fit misleads.
    fitted = Likelihood.of(scores.x.to_array(), scores, coding)
    noise = (fitted.curvatures + fitted.residuals**2 / (1 if scores.weights is None else scores.weights[:, None])) / 2
    evidence = np.zeros((len(_VARIANCES), len(sides), len(sides)))
    at_once = max(2**21 // spectrum.size, 1)
    for low in range(0, noise.shape[1], at_once):
        some = slice(low, low + at_once)
        pulls, precisions = rows.summarise(partial(_sums, projection, fitted.residuals[:, some], noise[:, some]))
        for total, variance in zip(evidence, _VARIANCES, strict=True):
            prior = variance * spectrum
            each = pulls**2 * prior / (1 + prior * precisions) - np.log1p(prior * precisions)
            total += owners.T @ each.sum(axis=0) @ owners / 2
    best: Floats = evidence.max(axis=0)
    return best


def _sums(projection: Projection, residuals: Floats, noise: Floats, block: Block) -> Floats:
    """(2, scores, shapes, shapes): Σ residual·zᵢzⱼ and Σ noise·(zᵢzⱼ)²."""
    own = slice(block.start, block.start + len(block))
    factors = np.array([each[own].T for each in (residuals, noise)], np.float32)
    sums = np.zeros((2, residuals.shape[1], projection.width, projection.width))
    for rows, values in projection(block.x):
        for totals, columns, by_score in zip(sums, (values, values**2), factors[:, :, rows], strict=True):
            for total, factor in zip(totals, by_score, strict=True):
                total += columns.T @ (columns * factor[:, None])
    return sums
