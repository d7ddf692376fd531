"""Problems for the tests of minimum misclassification and logistic regression."""

from dataclasses import replace

import numpy as np

from lindisc.criteria.registry import CRITERIA
from lindisc.matrix.coding import Coding, score
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.rows import Block, Rows
from lindisc.solvers.problem import Problem

S = [1, 2, 4, 5], [0, 0, 1, 1]


def problem_of(x, y, weights=None, margins=None, budget=None, runner=None, rows_per_block=None):
    block = Block(DenseMatrix(np.asarray(x, float).reshape(len(y), -1)), np.asarray(y), weights, margins)
    problem = Problem.of(block, Coding(max(y) + 1), budget)
    return replace(problem, rows=Rows.of(block, runner, rows_per_block))


def fit(problem, solver, **options):
    """`solver` is one of minimum misclassification's, or "logistic"."""
    criterion = CRITERIA["logistic" if solver == "logistic" else "min-misclassification"]
    chosen = criterion.options(**options, **({} if solver == "logistic" else {"solver": solver}))
    with np.errstate(all="ignore"):
        return criterion.fit(problem, chosen)


def scores_of(solution, x):
    a = solution.coefficients
    return score(DenseMatrix(np.asarray(x, float).reshape(len(x), -1)), a[:, 1:], a[:, 0])


def errors_of(solution, x, y):
    return int((Coding(max(y) + 1).decide(scores_of(solution, x)) != y).sum())


def overlapping(count, width, classes=2, seed=0):
    """Sorted by class, with unequal scales."""
    random = np.random.default_rng(seed)
    x = random.standard_normal((count, width))
    logits = x @ random.standard_normal((width, classes)) * 2 / np.sqrt(width)
    y = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    order = y.argsort(kind="stable")
    return ((x + 1) * np.geomspace(0.1, 100, width))[order], y[order]
