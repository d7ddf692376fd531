"""The search for the fewest errors, through the criterion."""

import time

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from lindisc.criteria.zero_one import CONVEX, ZeroOneOptions
from lindisc.errors import InvalidInput, TooLarge
from lindisc.matrix.coding import Coding, score
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.rows import Block
from lindisc.solvers.problem import Budget, Problem
from tests.solvers.zero_one_support import fewest_by_planes, fit, noisy, scores_of, wrong

XOR = [[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1]


def test_one_outlier_costs_one_error_and_the_boundary_is_midway():
    solution = fit([1, 2, 3, 4, 5, 6, -30], [0, 0, 0, 1, 1, 1, 1])
    assert solution.objective == 1
    assert solution.coefficients[0] == pytest.approx([-7, 2], rel=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_reaches_the_minimum_on_small_sets(seed):
    x, labels = noisy(*((100, 2) if seed % 2 else (40, 3)), seed=seed)
    weights = np.random.default_rng(seed).uniform(0.2, 3, len(x)) if seed % 3 == 0 else None
    assert fit(x, labels, weights).objective == pytest.approx(fewest_by_planes(x, labels, weights))


@pytest.mark.parametrize("classes", [2, 4])
def test_beats_every_convex_criterion_and_keeps_clear_of_the_boundary(classes):
    x, labels = noisy(120, 2, classes)
    problem = Problem.of(Block(DenseMatrix(x), labels), Coding(classes))
    convex = [wrong(criterion.fit(problem, criterion.options()), x, labels).sum() for criterion in CONVEX]
    solution = fit(x, labels)
    assert solution.objective == wrong(solution, x, labels).sum() < min(convex)
    ranked = np.sort(problem.coding.logits(scores_of(solution, x)))
    gaps = ranked[:, -1] - ranked[:, -2]
    assert gaps[~wrong(solution, x, labels)].min() == pytest.approx(1)
    assert gaps.min() > 1e-6


@pytest.mark.parametrize("standardize", [True, False])
def test_separable_data_get_the_widest_margin(standardize):
    x, labels = (part[:100] for part in load_iris(return_X_y=True))
    seen = StandardScaler().fit_transform(x) if standardize else x
    reference = SVC(kernel="linear", C=1e6, tol=1e-9).fit(seen, labels).decision_function(seen)
    solution = fit(x, labels, standardize=standardize)
    assert (solution.objective, solution.stop_reason, solution.separable) == (0, "separated", True)
    assert scores_of(solution, x)[:, 0] == pytest.approx(reference, abs=1e-4)


def test_barely_separable_data_get_no_errors():
    assert fit(*load_breast_cancer(return_X_y=True)).objective == 0


def test_classes_that_are_separable_only_together_get_no_errors():
    x = np.random.default_rng(0).uniform(0, 4, (600, 2))
    solution = fit(x, x.mean(axis=1).astype(int))
    assert (solution.objective, solution.separable) == (0, None)


@pytest.mark.parametrize(("rows", "width", "classes"), [(20, 500, 2), (20, 500, 3), (260, 230, 2)])
def test_wide_data_are_separated_with_a_margin(rows, width, classes):
    x, labels = np.random.default_rng(0).standard_normal((rows, width)), np.arange(rows) % classes
    solution = fit(x, labels)
    ranked = np.sort(Coding(classes).logits(scores_of(solution, x)))
    assert solution.objective == 0
    assert (ranked[:, -1] - ranked[:, -2]).min() == pytest.approx(1)


@pytest.mark.parametrize("distance", [30, 1e12])
def test_a_far_cluster_of_wrong_labels_is_ignored(distance):
    x = np.random.default_rng(0).standard_normal((200, 3))
    labels = (x[:, 0] > 0).astype(int)
    x[:20, 0], labels[:20] = x[:20, 0] + distance, 0
    assert np.flatnonzero(wrong(fit(x, labels), x, labels)).tolist() == list(range(20))


@pytest.mark.parametrize("classes", [2, 3])
def test_weights_equal_copies_in_any_order(classes):
    x, labels = noisy(50, 2, classes)
    random = np.random.default_rng(1)
    copies = random.integers(1, 4, len(x))
    order = random.permutation(np.repeat(np.arange(len(x)), copies))
    weighted, repeated = fit(x, labels, copies.astype(float)), fit(x[order], labels[order])
    assert weighted.objective == repeated.objective
    assert np.array_equal(weighted.coefficients, repeated.coefficients)


def test_names_of_classes_change_nothing():
    x, labels = noisy(60, 2, 3)
    names = np.array([2, 0, 1])
    assert np.array_equal(fit(x, labels).coefficients, fit(x, names[labels]).coefficients[names])
    plain = fit(x, labels % 2).coefficients
    assert np.array_equal(plain, -fit(x, 1 - labels % 2).coefficients)
    assert np.array_equal(plain, -fit(x, labels % 2, positive=0).coefficients)


@pytest.mark.parametrize(("factor", "offset"), [([1e-3, 7, 1e6], 5), (1e170, 0), (1e-170, 0), (100, 1.7e9), (1, 1.7e9)])
def test_units_do_not_change_the_count(factor, offset):
    x, labels = noisy(60, 3)
    moved = x * factor + offset
    solution = fit(moved, labels)
    assert solution.objective == wrong(solution, moved, labels).sum() == fewest_by_planes(x, labels)


def test_threads_change_nothing():
    x, labels = noisy(200, 8)
    one, two = (fit(x, labels, budget=Budget(threads=threads), max_iterations=2) for threads in (1, 2))
    assert np.array_equal(one.coefficients, two.coefficients)


def test_constant_columns_weigh_nothing_and_copies_share():
    x, labels = noisy(60, 2)
    solution = fit(np.column_stack([x, x[:, 0], np.full(60, 0.7)]), labels)
    _, first, _, copy, constant = solution.coefficients[0]
    assert solution.objective == fewest_by_planes(x, labels)
    assert constant == 0
    assert first == pytest.approx(copy, rel=1e-4)


def test_every_level_of_a_category_gets_its_majority():
    random = np.random.default_rng(0)
    levels, labels = random.integers(0, 30, 400), random.integers(0, 3, 400)
    counts = np.zeros((30, 3))
    np.add.at(counts, (levels, labels), 1)
    solution = fit(np.eye(30)[levels], labels)
    assert solution.objective == solution.lower_bound == 400 - counts.max(axis=1).sum()
    assert solution.stop_reason == "optimal"


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize(
    ("x", "labels", "errors"),
    [(*XOR, 1), ([1, 1, 2, 2], [0, 1, 0, 1], 2), ([5, 5, 5], [0, 1, 1], 1), ([5, 5, 5], [0, 1, 2], 2)],
)
def test_degenerate_sets(x, labels, errors, standardize):
    solution = fit(x, labels, standardize=standardize)
    assert solution.objective == errors
    assert np.isfinite(solution.coefficients).all()
    if solution.coefficients.shape[0] == 1:
        x = np.reshape(x, (len(labels), -1))
        assert np.abs(score(DenseMatrix(x), solution.coefficients[:, 1:], solution.coefficients[:, 0])).min() > 0.99


def test_a_full_search_claims_no_proof_and_raises_no_alarm():
    heard = []
    solution = fit(*noisy(60, 2), budget=Budget(progress=lambda iteration, errors: heard.append(errors)))
    assert (solution.converged, solution.stop_reason, solution.notices) == (True, "max_iterations", ())
    assert (solution.lower_bound, solution.separable) == (0, False)
    assert solution.history == sorted(solution.history, reverse=True) == heard[1:]
    ZeroOneOptions(**solution.resolved).check()


@pytest.mark.parametrize(
    ("reason", "limit"),
    [("max_iterations", {"max_iterations": 1}), ("time_limit", {"budget": Budget(deadline=time.monotonic())})],
)
def test_a_short_search_says_what_to_raise(reason, limit):
    x, labels = noisy(60, 2)
    solution = fit(x, labels, **limit)
    assert (solution.converged, solution.stop_reason) == (False, reason)
    assert reason in solution.notices[0].message
    assert solution.objective == wrong(solution, x, labels).sum() < 25


def test_refusals():
    with pytest.raises(InvalidInput, match="would ignore weight_bound"):
        ZeroOneOptions(weight_bound=10.0).check()
    with pytest.raises(TooLarge):
        fit(*noisy(60, 2), budget=Budget(memory=100))
