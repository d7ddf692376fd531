"""Of all discriminants that get the same samples right, the one that keeps furthest from them.

This is a hard-margin support vector machine on those samples: maximise t such that every lead is at least t and
‖w‖ ≤ 1. Unlike the usual form with leads of 1, it stays feasible and well scaled when the gap is a sliver.
"""

from dataclasses import replace

import clarabel
import numpy as np
from scipy import sparse
from scipy.linalg import block_diag

from lindisc.matrix.arrays import Floats, Integers
from lindisc.matrix.coding import score
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.spectrum import principal_axes
from lindisc.solvers.problem import Budget
from lindisc.solvers.zero_one.distinct import Distinct, discriminants
from lindisc.solvers.zero_one.inequalities import free_unknowns, lead_matrix
from lindisc.solvers.zero_one.units import bounded_scaling, scaled_rows

MOST_WIDTH, MOST_UNKNOWNS = 200, 500
"""Past either, a programme would take longer than the search, and only the biases move."""
FARTHEST_ROW = 1e3
BIAS_NORM = 1e-4
"""The bias counts this much in the norm, to keep it finite for a class that has no right sample."""


def widen(samples: Distinct, per_class: Floats, standardize: bool, budget: Budget) -> Floats:
    """Takes and returns the caller's units, with a least lead of 1. The caller recounts, since rounding may bite."""
    coefficients = discriminants(per_class)
    right = (
        samples.coding.decide(score(DenseMatrix(samples.x), coefficients[:, 1:], coefficients[:, 0])) == samples.classes
    )
    x, classes = samples.x[right], samples.classes[right]
    if classes.min() == classes.max():
        return samples.always(int(classes[0]))
    units = bounded_scaling(x, samples.weights[right])
    if not standardize:
        units = replace(units, scale=np.full_like(units.scale, units.scale[units.varies].max()))
    rows, a = scaled_rows(units, x), units.to_varying(per_class)
    # A far-away sample is drawn in along its ray, which keeps its signs and spares the solver its size.
    rows /= (np.maximum(rows.max(axis=1), -rows.min(axis=1)) / FARTHEST_ROW).clip(1)[:, None]
    a = a - a[0] if len(a) == 2 else a - a.mean(axis=0)
    if not 0 < np.linalg.norm(a[:, 1:]) < np.inf:
        return per_class
    if len(rows) < min(rows.shape[1], MOST_WIDTH):
        # The answer lies in the span of the samples.
        axes = block_diag(np.ones((1, 1)), principal_axes(rows[:, 1:], 1e-7)[0])
        return units.from_varying(_widest(rows @ axes, classes, a @ axes, budget) @ axes.T)
    return units.from_varying(_widest(rows, classes, a, budget))


def _widest(rows: Floats, classes: Integers, a: Floats, budget: Budget) -> Floats:
    """Solves for the tightest inequalities alone, and adds those that the answer breaks until there is none."""
    count, width = a.shape
    a = a / np.linalg.norm(a[:, 1:])
    span = free_unknowns(count, width)
    is_bias = np.arange(a.size) % width == 0
    if width > MOST_WIDTH or a.size > MOST_UNKNOWNS:
        span = sparse.hstack([sparse.csc_array((a.ravel() * ~is_bias)[:, None]), span[:, ::width]], format="csc")
    norm = np.where(span.T @ is_bias, BIAS_NORM, 1.0)
    size = span.shape[1]
    batch = 50 + 3 * size
    rounds = int(np.clip(1.2e8 / (size**3 + 12 * size * min(size, width) ** 2), 2, 12))

    held = leads = _all_leads(rows, classes, a)
    widest, least = a, np.inf
    watched = np.zeros(0, np.int64)
    for _ in range(rounds):
        broken = np.setdiff1d(np.flatnonzero(leads < least * (1 - 1e-6)), watched, assume_unique=True)
        if not len(broken) or (len(watched) and budget.expired):
            break
        if len(broken) > batch:
            broken = broken[np.argpartition(leads[broken], batch)[:batch]]
        watched = np.union1d(watched, broken)
        rivals, which = np.divmod(watched, len(rows))
        unknowns = _solve(lead_matrix(rows[which], classes[which], rivals, count) @ span, norm)
        widest = (span @ unknowns).reshape(a.shape)
        leads = _all_leads(rows, classes, widest)
        least = leads[watched].min()
    if not leads.min() >= max(0.99 * least, held.min()):
        # Cut short. The least lead is concave, so somewhere on the way from `a` is still an improvement.
        rivals = np.isfinite(held)
        held, change = held[rivals], (leads - held)[rivals]
        share = max([0.0, *0.5 ** np.arange(20)], key=lambda share: (held + share * change).min(initial=np.inf))
        widest = a + share * (widest - a) if share else a
    least = _all_leads(rows, classes, widest).min()
    return widest / least if least > 0 else a


def _all_leads(rows: Floats, classes: Integers, a: Floats) -> Floats:
    """Over every class, flattened rival by rival. The lead over a sample's own class is infinite."""
    scores = a @ rows.T
    own = classes, np.arange(len(rows))
    leads = np.subtract(scores[own], scores, out=scores)
    leads[own] = np.inf
    return np.asarray(leads.ravel())


def _solve(leads: sparse.csr_array, norm: Floats) -> Floats:
    """The z that maximises the least of leads·z, given ‖norm ∘ z‖ ≤ 1."""
    count, size = leads.shape
    scales = 1 / abs(leads).max(axis=1).toarray().clip(1)
    matrix = sparse.block_array(
        [
            [leads.multiply(-scales[:, None]), sparse.coo_array(scales[:, None])],
            [sparse.diags_array(-norm, offsets=-1, shape=(size + 1, size)), None],
        ],
        format="csc",
    )
    bounds, costs = np.zeros(count + size + 1), np.zeros(size + 1)
    bounds[count], costs[size] = 1, -1
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_iter = False, 60
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-10
    settings.direct_solve_method = "qdldl"
    cones = [clarabel.NonnegativeConeT(count), clarabel.SecondOrderConeT(size + 1)]
    solver = clarabel.DefaultSolver(sparse.csc_array((size + 1, size + 1)), costs, matrix, bounds, cones, settings)
    return np.asarray(np.nan_to_num(solver.solve().x[:size]))
