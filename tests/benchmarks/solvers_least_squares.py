"""The least-squares family against scikit-learn, on the same arrays in one run.

    python -m tests.benchmarks.solvers_least_squares [targets] [shapes]

Ours runs as in the service, with BLAS on one thread and a thread for each core. Peers run on their defaults.
"""

import os
import sys
import warnings

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Perceptron, RidgeClassifier, RidgeClassifierCV, SGDRegressor
from threadpoolctl import ThreadpoolController

from lindisc.criteria.registry import CRITERIA
from lindisc.matrix.coding import Coding
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.rows import Block, Rows
from lindisc.matrix.runner import Threads
from lindisc.solvers.problem import Budget, Problem
from tests.benchmarks.data import made_up_table
from tests.benchmarks.harness import compare, extra_memory, heading, side_by_side

CORES = os.process_cpu_count() if hasattr(os, "process_cpu_count") else os.cpu_count()
BLAS = ThreadpoolController()
PASSES = 10


def ours(name, x, classes, **given):
    """A function that trains, and returns the coefficients and the curve of any tuning."""
    criterion = CRITERIA[name]
    options = criterion.options(**given)

    def train():
        totals = np.bincount(classes).astype(float)
        rows = Rows.of(Block(DenseMatrix(x), classes), Threads(CORES))
        problem = Problem(rows, Coding(len(totals)), totals, budget=Budget(threads=CORES))
        with BLAS.limit(limits=1):
            curve = criterion.tune(problem, options, None) if given.get("tune") else None
            chosen = options.model_copy(update={"l2": curve.chosen}) if curve else options
            return criterion.fit(problem, chosen), curve

    return train


def assert_same(solution, weights, tolerance=1e-6):
    difference = np.abs(solution.coefficients[:, 1:] - weights).max()
    assert difference <= tolerance * np.abs(weights).max(), difference


def pinv(x, classes, label, target=4, bare=True):
    train = ours("mse", x, classes, l2=1.0, standardize=False)
    works = [train, lambda: RidgeClassifier().fit(x, classes), *([lambda: x.T @ x] if bare else [])]
    (seconds, (solution, _)), (theirs, peer), *product = side_by_side(*works)
    assert_same(solution, peer.coef_)
    compare(f"pinv, {label}", seconds, "RidgeClassifier", theirs, target)
    if bare:
        compare(f"pinv, {label}", seconds, "bare X.T @ X", product[0][0], 1 / 1.6)
        compare(f"pinv's extra memory, {label}", extra_memory(train), "the data", x.nbytes, 2, "MiB")


def intelex(x, classes, label):
    try:
        from sklearnex.linear_model import Ridge as IntelRidge
    except ImportError:
        return
    signs = 2.0 * classes - 1
    (seconds, (solution, _)), (theirs, peer) = side_by_side(
        ours("mse", x, classes, l2=1.0, standardize=False), lambda: IntelRidge().fit(x, signs)
    )
    assert_same(solution, peer.coef_)
    compare(f"pinv, {label}", seconds, "scikit-learn-intelex Ridge", theirs)


def fisher(x, classes, label, target=4):
    (seconds, (solution, _)), (theirs, peer) = side_by_side(
        ours("fisher", x, classes), lambda: LinearDiscriminantAnalysis(solver="lsqr").fit(x, classes), repeats=3
    )
    # A vector added to every class's weights changes no probability.
    shift = (solution.coefficients[:, 1:] - peer.coef_).mean(axis=0) if len(peer.coef_) > 1 else 0
    assert_same(solution, peer.coef_ + shift)
    compare(f"fisher, {label}", seconds, "LinearDiscriminantAnalysis(lsqr)", theirs, target)


def tuned(x, classes, label, target=8):
    train = ours("mse", x, classes, tune=True, standardize=False)
    penalties = train()[1].values
    (seconds, (solution, curve)), (theirs, peer) = side_by_side(
        train, lambda: RidgeClassifierCV(alphas=penalties).fit(x, classes), repeats=3
    )
    assert np.isclose(min(curve.losses) / len(solution.coefficients), -peer.best_score_, rtol=1e-6)
    compare(f"tuned mse, {len(penalties)} penalties, {label}", seconds, "RidgeClassifierCV", theirs, target)


def single_sample(x, classes, label):
    """The orders of the samples differ, so the check is that our model is no worse."""
    signs = 2.0 * classes - 1
    times = {("lms", "SGDRegressor"): {}, ("perceptron", "Perceptron"): {}}
    for passes in (1, PASSES):
        (seconds, (solution, _)), (theirs, peer) = side_by_side(
            ours("mse", x, classes, solver="lms", max_iterations=passes, tolerance=0.0),
            lambda passes=passes: SGDRegressor(penalty=None, max_iter=passes, tol=None).fit(x, signs),
            repeats=3,
        )
        assert solution.iterations == passes
        assert solution.objective <= ((peer.predict(x) - signs) ** 2).sum()
        times["lms", "SGDRegressor"][passes] = np.array([seconds, theirs])

        (seconds, (solution, _)), (theirs, peer) = side_by_side(
            ours("perceptron", x, classes, max_iterations=passes),
            lambda passes=passes: Perceptron(max_iter=passes, tol=None).fit(x, classes),
            repeats=3,
        )
        bias, *weights = solution.coefficients[0]
        assert solution.iterations == passes
        assert ((x @ weights + bias > 0) == classes).mean() >= peer.score(DenseMatrix(x), classes)
        times["perceptron", "Perceptron"][passes] = np.array([seconds, theirs])
    for (name, peer), found in times.items():
        works = {f"whole fit of {passes} pass(es)": pair for passes, pair in found.items()}
        works["each further pass"] = (found[PASSES] - found[1]) / (PASSES - 1)
        for work, (seconds, theirs) in works.items():
            compare(f"{name}, {work}, {label}", seconds, peer, theirs, 2.5)


def targets():
    heading("Least squares at the solver")
    for rows, width in ((200_000, 50), (1_000_000, 28)):
        x, classes = made_up_table(rows, width)
        label = f"{rows:,} × {width}"
        pinv(x, classes, label)
        intelex(x, classes, label)
        if width == 50:
            fisher(x, classes, label)
            tuned(x, classes, label)
            single_sample(x, classes, label)


def shapes():
    heading("Least squares on other shapes")
    for rows, width, count in ((150, 4, 3), (62, 2000, 2), (100, 20_000, 2), (20_000, 500, 2), (50_000, 30, 100)):
        x, classes = made_up_table(rows, width, count)
        label = f"{rows:,} × {width:,}, {count} classes"
        pinv(x, classes, label, target=1, bare=False)
        tuned(x, classes, label, target=1)
        if rows > width:
            fisher(x, classes, label, target=1)


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    for part in sys.argv[1:] or ["targets", "shapes"]:
        {"targets": targets, "shapes": shapes}[part]()
