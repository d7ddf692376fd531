"""Laplace's approximation of the coefficients' posterior.

The coefficients of which the data says most have a joint covariance for each score. The others are taken as
independent, so the cost is bounded however wide the table is.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.sparse import csc_array, csr_array

from lindisc.matrix.arrays import Floats, Integers
from lindisc.matrix.coding import Coding
from lindisc.matrix.matrix import Matrix
from lindisc.matrix.rows import Block
from lindisc.solvers.additive.design import Design
from lindisc.solvers.additive.likelihood import Likelihood, scores_of
from lindisc.solvers.problem import Problem

Singles = NDArray[np.float32]

_MOST_JOINT, _JOINT_WORK = (300, 500), 3e9
"""Within that range, as many as make rows × coefficients² that much work."""
_MOST_JOINT_CELLS = 2**23
"""In the covariances of all scores together."""
_LEAST_INFORMATION = 0.02
"""The data's precision as a share of the prior's, below which a coefficient hardly affects the others."""
_BAND = 64
_ROWS_AT_ONCE = 4096


class Projection:
    """Some shapes' values on the samples, X·B, in single precision. B is cut into bands that touch few features."""

    def __init__(self, shapes: "csc_array[np.float64]") -> None:
        """`shapes` is (features, columns)."""
        self.width = shapes.shape[1]
        self._bands = []
        columns = np.arange(self.width).repeat(np.diff(shapes.indptr))
        for low in range(0, self.width, _BAND):
            high = min(low + _BAND, self.width)
            cells = slice(shapes.indptr[low], shapes.indptr[high])
            features, rows = np.unique(shapes.indices[cells], return_inverse=True)
            band = np.zeros((len(features), high - low), np.float32)
            band[rows, columns[cells] - low] = shapes.data[cells]
            self._bands.append((slice(low, high), features, band))

    def __call__(self, x: Matrix) -> Iterator[tuple[slice, Singles]]:
        """A few thousand rows at a time."""
        for low in range(0, x.shape[0], _ROWS_AT_ONCE):
            rows = slice(low, low + _ROWS_AT_ONCE)
            part = x.take(rows).to_compressed()
            by_feature = csr_array((part.values.astype(np.float32), part.indices, part.indptr), part.shape).tocsc()
            values = np.empty((part.shape[0], self.width), np.float32)
            for columns, features, band in self._bands:
                values[:, columns] = np.asarray(by_feature[:, features] @ band)
            yield rows, values


@dataclass(frozen=True)
class Curvature:
    """The log loss's Hessian in the coefficients."""

    diagonal: Floats
    """(coefficients, scores), and approximate."""
    joint: Integers
    """The coefficients that `hessians` cover. The first is the bias."""
    hessians: Floats
    """(scores, joint, joint)."""
    projection: Projection
    """Onto the joint coefficients, with 0 for the bias."""

    @staticmethod
    def measure(problem: Problem, design: Design, weights: Floats, by_feature: Floats, prior: Floats) -> "Curvature":
        """One pass. `by_feature` is the curvature on each weight, and `prior` each coefficient's variance."""
        diagonal = np.asarray(design.squared_shapes.T @ by_feature)
        information = prior * diagonal.mean(axis=1) * ~design.independent
        information[0] = np.inf
        cells = min(_MOST_JOINT_CELLS, problem.budget.memory / (8 * 3 * (1 + problem.budget.threads)))
        most = min(np.clip(np.sqrt(_JOINT_WORK / problem.rows.count), *_MOST_JOINT), np.sqrt(cells / diagonal.shape[1]))
        best = np.argsort(-information)[: max(int(most), 1)]
        joint = np.sort(best[information[best] > _LEAST_INFORMATION])
        projection = Projection(design.shapes[:, joint][1:])
        hessians = problem.rows.summarise(partial(_hessians, weights, problem.coding, projection, len(joint)))
        return Curvature(diagonal, joint, hessians, projection)


def _hessians(weights: Floats, coding: Coding, projection: Projection, size: int, block: Block) -> Floats:
    curvatures = Likelihood.of(scores_of(block, weights), block, coding).curvatures.T
    doubts = curvatures if block.weights is None else curvatures / block.weights
    roots, felt = np.sqrt(curvatures, dtype=np.float32), doubts > 0.01 * doubts.mean(axis=1, keepdims=True)
    hessians = np.zeros((len(curvatures), size, size))
    for rows, values in projection(block.x):
        values[:, 0] = 1
        # Of many classes, each is in doubt for only a few samples.
        for hessian, root, chosen in zip(hessians, roots[:, rows], felt[:, rows], strict=True):
            scaled = values[chosen]
            scaled *= root[chosen, None]
            hessian += scaled.T @ scaled
    return hessians


class Posterior:
    """Σ = (H + diag(1 / prior))⁻¹."""

    def __init__(self, design: Design, curvature: Curvature, prior: Floats) -> None:
        self.prior, self._joint, self._projection = prior, curvature.joint, curvature.projection
        self.variances = 1 / (1 / prior[:, None] + curvature.diagonal)
        """(coefficients, scores)."""
        self._roots = [_inverse_root(hessian, prior[self._joint]) for hessian in curvature.hessians]
        """R for each score, where Σ = RᵀR among the joint coefficients."""
        self.variances[self._joint] = 0
        self._by_feature = np.asarray(design.squared_shapes @ self.variances)[1:]
        self.variances[self._joint] = np.transpose([np.einsum("ij,ij->j", root, root) for root in self._roots])

    def times(self, gradient: Floats) -> Floats:
        """Σ·gradient, which is Newton's step. That of several classes adds up to 0 over them, as the optimum does."""
        product = gradient * self.variances
        for score, root in enumerate(self._roots):
            product[self._joint, score] = root @ gradient[self._joint, score] @ root
        return product - product.mean(axis=1, keepdims=True) if len(self._roots) > 1 else product

    def score_variances(self, x: Matrix, with_bias: bool) -> tuple[Floats, Floats]:
        """(n, scores) each: the joint coefficients' part of xᵀΣx, and that of the others."""
        variances = np.zeros((x.shape[0], len(self._roots)))
        for rows, values in self._projection(x):
            values[:, 0] = with_bias
            for score, root in enumerate(self._roots):
                whitened = values @ root.T.astype(np.float32)
                variances[rows, score] = np.vecdot(whitened, whitened)
        return variances, x.squared().times(self._by_feature)

    def against_zero(self, coefficients: Floats, chosen: Integers) -> tuple[float, float]:
        """What setting the chosen coefficients to 0 would add to the objective, and their log Bayes factor.

        The first is ½·βᵀΣ⁻¹β, and the second is Savage and Dickey's ratio of the prior to the posterior at 0.
        """
        is_joint = np.isin(chosen, self._joint, kind="table")
        alone, together = chosen[~is_joint], chosen[is_joint]
        squares = (coefficients[alone] ** 2 / self.variances[alone]).sum()
        volume = np.log(self.variances[alone]).sum() - len(self._roots) * np.log(self.prior[chosen]).sum()
        columns = np.array([root[:, self._joint.searchsorted(together)] for root in self._roots])
        covariances, values = columns.mT @ columns, coefficients[together].T[..., None]
        squares += (values * np.linalg.solve(covariances, values)).sum()
        volume += np.linalg.slogdet(covariances)[1].sum()
        return squares / 2, (squares + volume * max(len(self._roots) - 1, 1) / len(self._roots)) / 2


def _inverse_root(hessian: Floats, prior: Floats) -> Floats:
    """L⁻¹, where LLᵀ = hessian + diag(1 / prior). The diagonal is raised to outweigh single precision's rounding."""
    for margin in (1e-5, 1e-3, 1.0):
        precision = hessian.copy()
        np.fill_diagonal(precision, hessian.diagonal() * (1 + margin) + 1 / prior)
        factor, failed = dpotrf(precision.T, lower=True, overwrite_a=True)
        if not failed:
            break
    root: Floats = dtrtri(factor, lower=True, overwrite_c=True)[0]
    return root
