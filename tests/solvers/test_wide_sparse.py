"""Compressed rows that are too wide for a matrix of their features."""

import time
from dataclasses import astuple, replace

import numpy as np
import pytest
from scipy import sparse

from lindisc.matrix.scaling import measure_scaling
from lindisc.solvers.duality.power_sums import quick_scaling
from lindisc.solvers.problem import Prior
from tests.solvers.sparse_cases import bags, compressed_problem, conic_minimum, deviations, objective
from tests.solvers.training import assert_close, codes, fit, problem_of

NAMES = ["mse", "min-misclassification", "logistic", "svm"]
WIDTH = 2600


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("classes", "standardize"), [(2, True), (2, False), (3, False)])
def test_sparse_and_dense_rows_give_the_same_weights(name, classes, standardize):
    x, labels = bags(80, WIDTH, classes=classes)
    weights, margins = np.random.default_rng(0).uniform(0.2, 3, (2, len(labels)))
    given, options = (labels, weights, None if name == "logistic" else margins), {"l2": 2, "standardize": standardize}
    solution = fit(name, compressed_problem(x, *given, block=30), **options)
    dense = fit(name, problem_of(x.toarray(), *given), **options)
    assert solution.converged
    assert solution.solver == ("newton" if (name, classes) == ("logistic", 3) else "dual-coordinate")
    assert solution.objective == pytest.approx(dense.objective, rel=1e-8)
    assert_close(solution, dense, 1e-6)


@pytest.mark.parametrize("name", ["mse", "min-misclassification"])
def test_without_a_penalty_the_shortest_exact_fit_is_found(name):
    x, labels = bags(80, WIDTH)
    solution, dense = fit(name, compressed_problem(x, labels)), fit(name, problem_of(x.toarray(), labels))
    assert solution.converged
    assert solution.objective < 1e-10
    assert codes(solution) == codes(dense)
    assert_close(solution, dense, 1e-6)


@pytest.mark.parametrize(("name", "l2"), [*((name, 0.5) for name in NAMES), ("mse", 0), ("min-misclassification", 0)])
def test_equal_rows_of_opposite_classes(name, l2):
    x, labels = bags(300, WIDTH)
    x, labels = sparse.vstack([x, x[::60]], format="csr"), np.append(labels, 1 - labels[::60])
    weights = np.random.default_rng(0).uniform(0.5, 2, len(labels))
    solution = fit(name, compressed_problem(x, labels, weights), l2=l2)
    dense = fit(name, problem_of(x.toarray(), labels, weights), l2=l2)
    assert solution.converged
    assert solution.solver == "dual-coordinate" or not l2
    assert solution.objective == pytest.approx(dense.objective, rel=1e-7)


@pytest.mark.parametrize("name", NAMES)
def test_offsets_constants_and_empty_rows(name):
    x, labels = bags(60, WIDTH)
    x = sparse.vstack([x, sparse.csr_array((1, WIDTH))])
    labels, seconds = np.append(labels, 1), np.random.default_rng(0).normal(size=61).round(2)
    moved, plain = (
        fit(name, compressed_problem(sparse.hstack([x, columns], format="csr"), labels), l2=1, standardize=False)
        for columns in (np.c_[seconds + 2.0**30, np.full(61, 1e9)], np.c_[seconds, np.zeros(61)])
    )
    assert moved.converged
    assert moved.coefficients[0, -1] == 0
    assert_close(moved.coefficients[:, 1:], plain.coefficients[:, 1:], 1e-5)


@pytest.mark.parametrize(("name", "factor"), [("mse", 4), ("min-misclassification", 16), ("svm", 2)])
def test_the_prior_adds_its_ridge_and_keeps_its_units(name, factor):
    x, labels = bags(60, WIDTH)
    own = np.arange(WIDTH) % 2 == 0
    ridge = np.where(own | (deviations(x) == 0), 1, deviations(x) ** 2) + factor * 0.3 * own
    solution = fit(name, compressed_problem(x, labels, prior=Prior(own, 0.3 * own)), l2=1)
    reference = conic_minimum(name, x, labels, ridge)
    assert solution.objective == pytest.approx(objective(name, x, labels, reference, ridge), rel=1e-8)


@pytest.mark.parametrize("name", NAMES)
def test_rows_past_the_memory_are_read_from_a_file(name, tmp_path):
    x, labels = bags(1000, WIDTH, cells=60)
    options = {"l2": 20, "standardize": False}
    filed = fit(name, compressed_problem(x, labels, block=300, memory=6e5, scratch=tmp_path), **options)
    assert (filed.converged, filed.solver) == (True, "dual-coordinate")
    assert_close(filed, fit(name, compressed_problem(x, labels), **options), 1e-5)


@pytest.mark.parametrize("options", [{"l2": 1}, {"l1": 1}, {"l2": 0}])
def test_an_expired_deadline_keeps_what_there_is(options):
    x, labels = bags(200, WIDTH, classes=3)
    solution = fit("mse", compressed_problem(x, labels, deadline=time.monotonic()), **options)
    assert (solution.converged, solution.stop_reason, codes(solution)) == (False, "time_limit", ["not_converged"])
    assert np.isfinite(solution.coefficients).all()


def test_under_a_crushing_penalty_the_bias_still_arrives():
    x, labels = bags(90, WIDTH)
    solution = fit("svm", compressed_problem(x, labels), l2=1e30)
    assert solution.converged
    assert solution.objective == pytest.approx(2 * np.bincount(labels).min())


def test_quick_scaling_agrees_with_moments_or_declines():
    x, labels = bags(200, WIDTH)
    rows = compressed_problem(x, labels, np.linspace(1, 3, 200), block=70).rows
    for quick, careful in zip(astuple(quick_scaling(rows)), astuple(measure_scaling(rows)), strict=True):
        np.testing.assert_allclose(quick, careful, rtol=1e-12)
    with_offset = sparse.hstack([x, 1e9 + labels[:, None]], format="csr")
    assert quick_scaling(compressed_problem(with_offset, labels).rows) is None


def test_rows_set_aside_are_scored_before_they_are_learnt():
    x, labels = bags(400, WIDTH)
    aside, options = np.arange(400) % 10 == 0, {"l2": 2, "standardize": False}
    problem = compressed_problem(x, labels)
    solution = fit("min-misclassification", replace(problem, set_aside=lambda: aside), **options)
    a = fit("min-misclassification", compressed_problem(x[~aside], labels[~aside]), **options).coefficients[0]
    assert_close(solution, fit("min-misclassification", problem, **options), 1e-6)
    assert (solution.held_out.classes == labels[aside]).all()
    assert_close(solution.held_out.x.to_array(), x[aside] @ a[1:] + a[0], 0.1)
