import time

import numpy as np
import pytest
from sklearn.svm import SVC

from tests.solvers.sparse_cases import conic_minimum, deviations, objective
from tests.solvers.training import XOR, S, assert_close, blobs, codes, fit, problem_of


def test_four_points_on_a_line():
    solution = fit("svm", problem_of(*S), standardize=False)
    assert_close(solution, [-3, 1], 1e-6)
    assert solution.objective == pytest.approx(0.5)
    assert (solution.converged, solution.separable) == (True, True)


def test_it_agrees_with_libsvm():
    x, labels = blobs(150, 4, apart=0.5)
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    peer = SVC(kernel="linear", C=0.25, tol=1e-8).fit(z, labels)
    a = fit("svm", problem_of(x, labels), l2=2).coefficients[0]
    assert_close(x @ a[1:] + a[0], peer.decision_function(z), 1e-5)


@pytest.mark.parametrize("shape", [(120, 5, 3), (20, 60, 2)])
@pytest.mark.parametrize("standardize", [True, False])
def test_the_minimum_with_weights_and_margins(shape, standardize):
    x, labels = blobs(*shape, apart=0.5)
    weights, margins = np.random.default_rng(0).uniform(0.2, 3, (2, len(x)))
    terms = 0.5 * deviations(x, weights) ** (2 * standardize), 0.0, weights, margins
    solution = fit("svm", problem_of(x, labels, weights, margins, block=16), standardize=standardize)
    reference = conic_minimum("svm", x, labels, *terms)
    assert solution.converged
    assert solution.objective == pytest.approx(objective("svm", x, labels, reference, *terms), rel=1e-8)
    assert solution.objective == pytest.approx(objective("svm", x, labels, solution.coefficients, *terms), rel=1e-9)
    assert_close(solution, reference, 1e-5)


@pytest.mark.parametrize("far", [1e8, 1e15])
def test_a_far_cell_on_its_own_side_changes_nothing(far):
    x, labels = blobs(200, 4, apart=0.5)
    near = fit("svm", problem_of(x, labels), standardize=False)
    row = x[-1] + far * np.sign(near.coefficients[0, 2]) * np.eye(4)[1]
    solution = fit("svm", problem_of(np.vstack([x, row]), np.append(labels, 1)), standardize=False)
    assert solution.converged
    assert_close(solution, near, 1e-5)


def test_nearly_equal_columns_give_the_minimum_of_their_difference():
    random = np.random.default_rng(0)
    start, duration = 1.7e9 + 3e7 * random.random(300), 2 * random.random(300)
    labels = (duration > 1) * 1
    solution = fit("svm", problem_of(np.column_stack([start, start + duration]), labels), standardize=False)
    # The weights (−v, v) cost l2·2v², and a hair between them gives the start a weight of its own for nothing.
    x = np.column_stack([(start - start.mean()) / 1e7, duration])
    least = objective("svm", x, labels, conic_minimum("svm", x, labels, [0, 1]), np.array([0, 1]))
    assert solution.objective == pytest.approx(least, rel=1e-5)


def test_xor_scores_nothing():
    solution = fit("svm", problem_of(*XOR))
    assert solution.objective == pytest.approx(4)
    assert solution.separable is None


@pytest.mark.parametrize(("reason", "options"), [("max_iterations", {"max_iterations": 2}), ("time_limit", {})])
def test_a_limit_is_reported(reason, options):
    deadline = time.monotonic() if reason == "time_limit" else np.inf
    solution = fit("svm", problem_of(*blobs(100, 3, 3), deadline=deadline), **options)
    assert (solution.converged, solution.stop_reason, codes(solution)) == (False, reason, ["not_converged"])
