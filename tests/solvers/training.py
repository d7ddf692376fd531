"""Trains and updates a criterion on arrays, the way the service calls it."""

import numpy as np

from lindisc.criteria.registry import CRITERIA
from lindisc.matrix.coding import Coding, score
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.rows import Block, Rows
from lindisc.matrix.runner import Threads
from lindisc.solvers.problem import Budget, Problem

LECTURE = [[1, 2], [2, 0], [3, 1], [2, 3]], [1, 1, 0, 0]
S = np.array([1.0, 2, 4, 5]), [0, 0, 1, 1]
XOR = [[0.1, 0.3], [0.7, 0.9], [0.1, 0.9], [0.7, 0.3]], [0, 0, 1, 1]


def problem_of(x, classes, weights=None, margins=None, count=None, factors=None, block=None, threads=1, **budget):
    classes = np.asarray(classes)
    x = np.asarray(x, dtype=float).reshape(len(classes), -1)
    weights, margins = (None if given is None else np.asarray(given, dtype=float) for given in (weights, margins))
    if factors is not None:
        weights = factors[classes] * (1 if weights is None else weights)
    coding = Coding(count or int(classes.max()) + 1)
    rows = Rows.of(Block(DenseMatrix(x), classes, weights, margins), Threads(threads), block)
    totals = np.bincount(classes, weights, coding.class_count).astype(float)
    return Problem(rows, coding, totals, factors, Budget(threads=threads, **budget))


def checked(name, options):
    parsed = CRITERIA[name].options(**options)
    parsed.check()
    return parsed


def fit(name, problem, **options):
    with np.errstate(all="ignore"):
        return CRITERIA[name].fit(problem, checked(name, options))


def update(name, parent, problem, **options):
    criterion, resolved = CRITERIA[name], checked(name, options | parent.resolved)
    shapes = criterion.state_shapes(resolved, problem.rows.width, problem.coding)
    assert {key: array.shape for key, array in parent.state.items()} == shapes
    with np.errstate(all="ignore"):
        return criterion.update(problem, resolved, parent.state)


def scores(solution, x):
    a = solution.coefficients
    return score(DenseMatrix(np.asarray(x, dtype=float).reshape(-1, a.shape[1] - 1)), a[:, 1:], a[:, 0])


def errors(solution, problem):
    samples = problem.gather()
    return int((problem.coding.decide(scores(solution, samples.x.to_array())) != samples.classes).sum())


def codes(solution):
    return [notice.code for notice in solution.notices]


def blobs(count, width, classes=2, seed=0, apart=1.0):
    """Correlated Gaussian classes in unlike units, sorted by class."""
    random = np.random.default_rng(seed)
    labels = np.sort(np.arange(count) % (classes + 1) % classes)
    x = random.standard_normal((count, width)) + apart * random.standard_normal((classes, width))[labels]
    x += 0.5 * np.roll(x, 1, axis=1)
    return x * 10 ** random.uniform(-1, 1, width) + random.uniform(-20, 20, width), labels


def assert_close(actual, expected, tolerance=1e-9):
    """Relative to the largest entry."""
    actual, expected = (np.asarray(getattr(side, "coefficients", side)) for side in (actual, expected))
    np.testing.assert_allclose(actual.squeeze(), expected.squeeze(), rtol=0, atol=tolerance * np.abs(expected).max())
