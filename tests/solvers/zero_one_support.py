"""Small problems for the zero-one tests, and their minima by brute force."""

from itertools import combinations

import numpy as np
from scipy.optimize import linprog

from lindisc.criteria.zero_one import ZeroOne, ZeroOneOptions
from lindisc.matrix.coding import Coding, score
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.rows import Block
from lindisc.solvers.problem import Problem


def fit(x, labels, weights=None, budget=None, positive=1, **options):
    labels = np.asarray(labels)
    block = Block(DenseMatrix(np.asarray(x, float).reshape(len(labels), -1)), labels, weights)
    with np.errstate(all="ignore"):
        return ZeroOne().fit(Problem.of(block, Coding(labels.max() + 1, positive), budget), ZeroOneOptions(**options))


def scores_of(solution, x):
    return score(DenseMatrix(x), solution.coefficients[:, 1:], solution.coefficients[:, 0])


def wrong(solution, x, labels):
    return Coding(labels.max() + 1).decide(scores_of(solution, x)) != labels


def noisy(rows, width, classes=2, seed=0):
    random = np.random.default_rng(seed)
    labels = np.arange(rows) % classes
    return random.standard_normal((rows, width)) + 0.7 * random.standard_normal((classes, width))[labels], labels


def fewest_by_planes(x, labels, weights=None):
    """Two classes in general position: some best plane passes through d samples, and can be nudged to win them."""
    weights = np.ones(len(x)) if weights is None else weights
    signed = np.column_stack([np.ones(len(x)), x]) * (2 * labels - 1)[:, None]
    normals = np.linalg.svd(signed[list(combinations(range(len(x)), x.shape[1]))])[2][:, -1]
    leads = normals @ signed.T
    return min(((leads < -1e-11) @ weights).min(), ((leads > 1e-11) @ weights).min())


def fewest_by_subsets(x, labels):
    """Any classes in any position: the fewest samples without which a linear program can win all the others."""
    rows, classes = np.column_stack([np.ones(len(x)), x]), np.eye(labels.max() + 1)
    leads = [np.kron(classes[own] - np.delete(classes, own, 0), row) for row, own in zip(rows, labels, strict=True)]
    for errors in range(len(x)):
        for kept in combinations(leads, len(x) - errors):
            matrix = np.vstack(kept)
            if linprog(np.zeros(matrix.shape[1]), -matrix, -np.ones(len(matrix)), bounds=(None, None)).success:
                return errors
    raise AssertionError("One sample can always be won.")
