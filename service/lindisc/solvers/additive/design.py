"""The bases of all terms side by side, and the rule by which their variances are learnt."""

from collections.abc import Mapping, Sequence
from itertools import accumulate

import numpy as np
from scipy.sparse import csc_array

from lindisc.matrix.arrays import Floats, Mask
from lindisc.solvers.additive.basis import Basis, Kind

_BIAS = Basis(np.ones((1, 1)), {"bias": np.array([100.0])})
_FIRST_VARIANCES: dict[Kind, float] = {"bias": 1.0, "level": 0.2, "rare": 0.02, "pair": 0.015}
"""In squared log odds. The components of curves share a variance of 1 among the terms."""
_POOLING: dict[Kind, float] = {"line": 4.0, "pair": 0.5}
_USUAL_POOLING = 1.5
"""How many well determined coefficients a component needs to count as much as the others of its kind."""
_UPDATES = 8
"""Of the variances between two Newton steps. They cost no pass."""
_FIRST_GUESS_WEIGHT = 0.15
"""In well determined components."""


class Design:
    """[bias, weights] = shapes·β. The bias is the first coefficient, and has the first component."""

    def __init__(self, placed: Mapping[Basis, int], width: int) -> None:
        """`placed` gives the first feature of each basis, among `width` features."""
        bases = [_BIAS, *placed]
        self.coefficients = _spans(bases, [basis.size for basis in bases])
        self.components = _spans(bases, [len(basis.spectra) for basis in bases])
        self.shapes = block_columns(
            [basis.size if basis.shapes is None else basis.shapes for basis in bases],
            [0, *(1 + first for first in placed.values())],
            1 + width,
        )
        self.squared_shapes = self.shapes.power(2)
        self.spectra = block_columns(
            [np.array(list(basis.spectra.values())).reshape(len(basis.spectra), basis.size).T for basis in bases],
            [self.coefficients[basis].start for basis in bases],
            self.shapes.shape[1],
        )
        """(coefficients, components)."""
        self.nonnegative: Mask = np.concatenate([np.broadcast_to(each.nonnegative, each.size) for each in bases])
        self.independent: Mask = np.repeat([each.shapes is None for each in bases], [each.size for each in bases])
        """The coefficients that are too many to have a joint posterior."""
        kinds = [kind for basis in bases for kind in basis.spectra]
        self._kinds = np.unique(kinds, return_inverse=True)[1]
        self._pooling = np.array([_POOLING.get(kind, _USUAL_POOLING) for kind in kinds])
        self.first_variances = np.array([_FIRST_VARIANCES.get(kind, 1 / max(len(bases), 4)) for kind in kinds])

    def improved(self, variances: Floats, precisions: Floats, pulls: Floats, free: Mask) -> Floats:
        """Variances of greater marginal likelihood, by MacKay's fixed point v = ‖β‖² / degrees of freedom.

        The data and the other coefficients give each one the log-likelihood pull·β − ½·precision·β², with both arrays
        (coefficients, scores). Each variance is drawn towards the geometric mean of its kind, which keeps it steady.
        """
        scores, start, transposed = pulls.shape[1], variances, self.spectra.T
        for _ in range(_UPDATES):
            shrinkage = free[:, None] / (1 + np.asarray(self.spectra @ variances)[:, None] * precisions)
            squares = variances**2 * (transposed @ ((pulls * shrinkage) ** 2).sum(axis=1))
            # Adding one shape to the scores of all classes changes nothing, so one of them is not free.
            freedom = variances * (transposed @ (precisions * shrinkage).mean(axis=1)) * max(scores - 1, 1)
            typical = self._typical(variances, freedom / (freedom + 1))
            variances = (squares + self._pooling * typical) / (freedom + self._pooling)
            variances[0] = start[0]
        return np.clip(variances, start / 10, start * 10)

    def _typical(self, variances: Floats, weights: Floats) -> Floats:
        sums = np.bincount(self._kinds, weights * np.log(variances))[self._kinds]
        totals = np.bincount(self._kinds, weights)[self._kinds]
        logs = (sums + _FIRST_GUESS_WEIGHT * np.log(self.first_variances)) / (totals + _FIRST_GUESS_WEIGHT)
        typical: Floats = np.exp(logs)
        return typical


def _spans(bases: list[Basis], sizes: list[int]) -> dict[Basis, slice]:
    return {basis: slice(end - size, end) for basis, size, end in zip(bases, sizes, accumulate(sizes), strict=True)}


def block_columns(blocks: Sequence[Floats | int], firsts: list[int], height: int) -> "csc_array[np.float64]":
    """Blocks side by side, each from its first row down. A number stands for the identity of that size."""
    values, rows, counts = [], [], []
    for block, first in zip(blocks, firsts, strict=True):
        length, columns = (1, block) if isinstance(block, int) else block.shape
        values.append(np.ones(block) if isinstance(block, int) else block.T.ravel())
        rows.append(first + (np.arange(block) if isinstance(block, int) else np.tile(np.arange(length), columns)))
        counts.append(np.full(columns, length))
    ends = np.append(0, np.concatenate(counts).cumsum())
    return csc_array((np.concatenate(values), np.concatenate(rows), ends), shape=(height, len(ends) - 1))
