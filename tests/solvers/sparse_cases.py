"""Sparse tables, and their minima by an independent conic solver."""

import clarabel
import numpy as np
from scipy import sparse
from scipy.special import logsumexp

from lindisc.matrix.coding import Coding
from lindisc.matrix.compressed import CompressedMatrix
from lindisc.matrix.rows import Block, Rows
from lindisc.solvers.problem import Budget, Problem


def bags(count, width, cells=12, classes=2, seed=0):
    """Rows with a few common features and many rare ones, sorted by a class that depends on them."""
    random = np.random.default_rng(seed)
    columns = random.permutation(width)[(width ** random.random(count * cells)).astype(int) - 1]
    x = sparse.csr_array((random.random(len(columns)) + 0.2, (np.arange(count).repeat(cells), columns)), (count, width))
    scores = x @ random.normal(size=(width, classes))
    labels = (scores - scores.mean(axis=0) + random.normal(size=scores.shape)).argmax(axis=1)
    order = labels.argsort(kind="stable")
    return x[order], labels[order]


def compressed_problem(x, labels, weights=None, margins=None, prior=None, block=None, **budget):
    matrix = CompressedMatrix(x.indptr, x.indices.astype(np.int32), x.data, x.shape[1])
    rows = Rows.of(Block(matrix, labels, weights, margins), rows_per_block=block)
    totals = np.bincount(labels, weights).astype(float)
    return Problem(rows, Coding(len(totals)), totals, budget=Budget(**budget), prior=prior)


def deviations(x, weights=None):
    x = x.toarray() if sparse.issparse(x) else x
    return np.sqrt(np.average((x - np.average(x, 0, weights)) ** 2, 0, weights))


def objective(name, x, labels, a, ridge, lasso=0.0, weights=1.0, margins=1.0):
    scores, w = x @ a[:, 1:].T + a[:, 0], a[:, 1:]
    own = [1] if len(a) == 1 else np.arange(len(a))
    shortfall = np.reshape(margins, (-1, 1)) - scores * np.where(labels[:, None] == own, 1, -1)
    if name == "logistic":
        logits = scores * [0, 1] if len(a) == 1 else scores
        losses = logsumexp(logits, axis=1) - logits[np.arange(len(labels)), labels]
    else:
        failing = np.maximum(shortfall, 0)
        losses = {"mse": shortfall**2, "min-misclassification": 4 * failing**2, "svm": failing}[name].sum(axis=1)
    return np.sum(weights * losses) + np.sum(ridge * w**2) + np.sum(lasso * np.abs(w))


def conic_minimum(name, x, labels, ridge, lasso=0.0, weights=1.0, margins=1.0):
    """The coefficients of `mse`, `min-misclassification` or `svm`, over bias, w, shortfall and |w|."""
    (count, width), found = x.shape, []
    ridge, lasso = np.broadcast_to(ridge, width), np.broadcast_to(lasso, width)
    weights, margins = np.broadcast_to(weights, count), np.broadcast_to(margins, count)
    square = {"mse": 1, "min-misclassification": 4, "svm": 0}[name]
    hessian = sparse.diags_array(2.0 * np.concatenate([[0], ridge, square * weights, np.zeros(width)]), format="csc")
    linear = np.concatenate([np.zeros(1 + width), weights * (name == "svm"), np.where(lasso > 0, lasso, 0)])
    rows, features = sparse.eye_array(count), sparse.eye_array(width)
    for own in [1] if labels.max() == 1 else range(labels.max() + 1):
        signs = np.where(labels == own, 1.0, -1.0)[:, None]
        blocks = [[-signs, -sparse.csr_array(x) * signs, -rows, sparse.csr_array((count, width))]]
        blocks += [[None, side * features, None, -features] for side in (1, -1) if lasso.any()]
        blocks += [[None, None, -rows, None]] * (name == "svm")
        matrix = sparse.block_array(blocks, format="csc")
        others = matrix.shape[0] - count
        first = clarabel.ZeroConeT(count) if name == "mse" else clarabel.NonnegativeConeT(count)
        settings = clarabel.DefaultSettings()
        settings.verbose, settings.tol_gap_abs, settings.tol_gap_rel, settings.tol_feas = False, 1e-12, 1e-12, 1e-12
        right, cones = np.append(-margins, np.zeros(others)), [first, clarabel.NonnegativeConeT(others)]
        found.append(clarabel.DefaultSolver(hessian, linear, matrix, right, cones, settings).solve().x[: 1 + width])
    return np.array(found)
