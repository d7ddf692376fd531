"""A term's weights as a sum of shapes, in which its Gaussian prior is diagonal.

weights = B·β with βⱼ ~ N(0, Σ_c v_c·s_cj). Each component c is a kind of variation, such as a straight line or a
rough wiggle. Its spectrum s_c is fixed here, and its variance v_c is learnt.
"""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from lindisc.matrix.arrays import Floats, Mask
from lindisc.solvers.additive.axis import Axis

Kind = Literal["bias", "line", "smooth", "rough", "exact", "level", "rare", "pair"]

MOST_JOINT_LEVELS = 100
"""A category with more has a weight per level and no shapes, and the levels' posteriors are taken as independent."""
MOST_QUANTILES = 32
"""An axis with more knots has one at each value, and each may have an effect of its own."""
_EXACT = 0.01
"""Those effects' variance at first, against that of a wave. It is small, so that a smooth truth is drawn smooth."""


@dataclass(frozen=True, eq=False)
class Basis:
    shapes: Floats | None
    """B, of shape (features, coefficients). None is the identity."""
    spectra: dict[Kind, Floats]
    """Each (coefficients,)."""
    nonnegative: Mask = field(default_factory=lambda: np.zeros(1, bool))
    """The coefficients that a monotone term holds at or above 0."""

    @property
    def size(self) -> int:
        return len(next(iter(self.spectra.values()))) if self.shapes is None else self.shapes.shape[1]


def straight_basis(axis: Axis) -> Basis:
    """That of the plain model: a slope, with a missing cell at the mean."""
    line = _line(axis)
    return Basis(line, {"line": np.ones(line.shape[1])})


def _level_basis(axis: Axis) -> Basis:
    if len(axis) > MOST_JOINT_LEVELS:
        return Basis(None, {"rare": np.ones(len(axis))})
    return Basis(_levels(axis), {"level": np.ones(len(axis))})


def full_basis(axis: Axis) -> Basis:
    """For a number: a line, plus waves that a smooth and a rough component share, plus an effect of a missing cell."""
    if axis.across:
        return _pair_basis(replace(axis, across=None), axis.across)
    if axis.knots is None:
        return _level_basis(axis)
    groups: list[tuple[Floats, dict[Kind, Floats]]] = [(_levels(axis)[:, len(axis.knots) :], {"level": np.ones(1)})]
    if axis.direction:
        steps = _levels(axis) @ _steps(axis)
        groups.append((steps, {"rough": np.full(steps.shape[1], 10 / len(axis.knots))}))
    else:
        groups.append((_line(axis), {"line": np.ones(1)}))
        if len(axis.knots) > 2 or axis.period:
            waves, rough = _waves(axis)
            groups.append((waves, {"rough": rough, "smooth": rough**2}))
            if len(axis.knots) > MOST_QUANTILES:
                groups[-1][1]["exact"] = np.full(len(rough), _EXACT / len(rough))
    shapes, spectra, start = np.hstack([columns for columns, _ in groups]), {}, 0
    for columns, components in groups:
        for kind, spectrum in components.items() if columns.size else ():
            spectra[kind] = np.zeros(shapes.shape[1])
            spectra[kind][start : start + len(spectrum)] = spectrum
        start += columns.shape[1]
    return Basis(shapes, spectra, spectra.get("rough", np.zeros(1)) * abs(axis.direction) > 0)


def side_basis(axis: Axis) -> tuple[Floats, Floats]:
    """The shapes of one side of a pair, each with mean 0, and their variances, the greatest first."""
    if axis.knots is None:
        roots = np.sqrt(_masses(axis.shares))
        centred = _levels(axis) * roots[:, None]
        variances, vectors = np.linalg.eigh(centred @ centred.T)
        return vectors[:, :0:-1] / roots[:, None], variances[:0:-1] / max(variances.sum(), 1e-300)
    waves, rough = _waves(axis)
    missing = _levels(axis)[:, len(axis.knots) :]
    return np.hstack([missing, waves]), np.append(np.ones(missing.shape[1]), rough**1.5)


def _pair_basis(first: Axis, second: Axis) -> Basis:
    """Products of the sides' shapes, for features that run along the second axis within the first."""
    if not (first.direction or second.direction):
        (rows, row_variances), (columns, column_variances) = side_basis(first), side_basis(second)
        return Basis(_products(rows, columns), {"pair": _products(row_variances, column_variances)})
    # No factor is negative anywhere, so each product moves along a monotone side as that side's step does.
    shapes = _products(*(_steps(axis) if axis.direction else np.eye(len(axis)) for axis in (first, second)))
    return Basis(shapes, {"pair": np.ones(shapes.shape[1])}, np.ones(1, bool))


def _products(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.kron(first, second), np.float64)


def _masses(shares: Floats) -> Floats:
    """Shares that add up to 1, of which none is 0."""
    masses = shares + 1e-4 * (shares.sum() or 1) / len(shares)
    return masses / masses.sum()  # type: ignore[no-any-return]


def _padded(shapes: Floats, axis: Axis) -> Floats:
    """With 0 for a missing cell."""
    return np.vstack([shapes, np.zeros((len(axis) - len(shapes), shapes.shape[1]))])


def _levels(axis: Axis) -> Floats:
    """Each feature alone, less its mean. As a factor from the left, it centres other shapes."""
    return np.eye(len(axis)) - axis.shares


def _line(axis: Axis) -> Floats:
    """The number itself, standardised. No column if it is constant or comes round."""
    assert axis.knots is not None
    shares = axis.shares[: len(axis.knots)]
    if axis.period or np.count_nonzero(shares) < 2:
        return np.zeros((len(axis), 0))
    line = (axis.knots - axis.knots[0]) / (axis.knots[-1] - axis.knots[0])
    line -= np.average(line, weights=shares)
    return _padded(line[:, None] / np.sqrt(np.average(line**2, weights=shares)), axis)


def _waves(axis: Axis) -> tuple[Floats, Floats]:
    """The principal shapes of a random walk from knot to knot, of variance 1 in training, and the walk's in each."""
    assert axis.knots is not None
    roots = np.sqrt(_masses(axis.shares[: len(axis.knots)]))
    identity = np.eye(len(roots))
    differences = (np.roll(identity, 1, axis=0) - identity)[0 if axis.period else 1 :] / roots
    roughness, vectors = np.linalg.eigh(differences.T @ differences)
    return _padded(vectors[:, 1:] / roots[:, None], axis), roughness[1:2] / roughness[1:]


def _steps(axis: Axis) -> Floats:
    """A step from 0 to 1, or from 1 to 0 on a falling axis, between each knot and the next."""
    assert axis.knots is not None
    steps = np.tri(len(axis.knots), len(axis.knots) - 1, -1)
    return _padded(steps if axis.direction > 0 else 1 - steps, axis)
