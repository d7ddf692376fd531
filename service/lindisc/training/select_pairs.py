"""The pairs that `auto` tries: those whose products explain what a fit leaves over."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lindisc.encoders.base import Term
from lindisc.encoders.encoding import Encoding
from lindisc.encoders.pair import Side, asked_side, axis_of, coarse_side, pair_term, title
from lindisc.matrix.arrays import Floats
from lindisc.matrix.rows import Block
from lindisc.solvers.additive.axis import Axis
from lindisc.solvers.additive.fit import AdditiveFit
from lindisc.solvers.additive.screening import CoarseAxis, likely_pairs, pair_evidence

_KNOTS = 6, 12
_MOST_SIDES = 120
"""Of more, those are tested whose own effects are greatest."""


def proposed_pairs(encoding: Encoding, fit: AdditiveFit, scores: Block, rows: int) -> Iterator[tuple[Term, Axis]]:
    """The likeliest first. `scores` are those of the fit's samples, and `rows` counts the whole table's."""
    weights, sides = fit.weights[1:], list(_sides(encoding, round(np.clip(rows**0.25, *_KNOTS))))
    if len(sides) < 2:
        return
    strongest = np.argsort([_strength(coarse, weights) for _, coarse in sides])[-_MOST_SIDES:]
    tested = [sides[index] for index in np.sort(strongest)]
    evidence = pair_evidence(fit.problem, scores, [coarse for _, coarse in tested])
    asked = [set(map(title, term["sides"])) for term in encoding.terms if "sides" in term]
    for one, other in likely_pairs(evidence):
        (first, rows_axis), (second, columns_axis) = tested[one], tested[other]
        term = pair_term(first, second)
        if {title(first), title(second)} not in asked and term["name"] not in encoding.names:
            yield term, replace(rows_axis.axis, across=columns_axis.axis)


def _sides(encoding: Encoding, knots: int) -> Iterator[tuple[Side, CoarseAxis]]:
    """A monotone column is never paired unasked."""
    for name, axes in zip(encoding.names, encoding.axes, strict=True):
        for first, axis in axes:
            if not (axis.across or axis.direction) and np.count_nonzero(axis.shares) > 1:
                side, values = coarse_side(asked_side(name, encoding.kinds[name], 0), axis, knots)
                yield side, CoarseAxis(axis_of(side), first, values)


def _strength(coarse: CoarseAxis, weights: Floats) -> float:
    own = weights[coarse.first : coarse.first + len(coarse.values)]
    effects = coarse.values.T @ own / np.maximum(coarse.values.sum(axis=0), 1)[:, None]
    return float(np.sum(coarse.axis.shares @ effects**2))
