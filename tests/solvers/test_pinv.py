"""The direct least-squares solver and its leave-one-out tuning."""

from fractions import Fraction

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from lindisc.criteria.registry import CRITERIA
from lindisc.errors import InvalidInput, TooLarge
from lindisc.solvers.least_squares.pseudo_inverse import leave_one_out
from tests.solvers.training import LECTURE, S, assert_close, blobs, checked, codes, errors, fit, problem_of, scores


def test_the_lecture():
    solution = fit("mse", problem_of(*LECTURE))
    assert_close(solution, [11 / 3, -4 / 3, -2 / 3], 1e-15)
    assert solution.objective < 1e-28


def test_one_large_margin_costs_a_sample():
    problem = problem_of(*LECTURE, margins=[1, 1, 1, 10])
    solution = fit("mse", problem)
    assert_close(solution, [107 / 12, -17 / 6, -11 / 3], 1e-15)
    assert errors(solution, problem) == 1


@pytest.mark.parametrize(
    ("problem", "expected", "notices"),
    [
        (problem_of(*S), [-1.8, 0.6], []),
        (problem_of(*S, weights=[3, 1, 1, 1]), [-38 / 23, 13 / 23], []),
        (problem_of(np.column_stack([S[0], S[0]]), S[1]), [-1.8, 0.3, 0.3], ["rank_deficient"]),
        (problem_of([[1, 0, 2], [3, 2, 2]], [0, 1]), [-1.5, 0.5, 0.5, 0], ["rank_deficient"]),
        (problem_of([[7.0]] * 4, [0, 1, 1, 1]), [0.5, 0], []),
    ],
)
def test_known_answers(problem, expected, notices):
    solution = fit("mse", problem)
    assert_close(solution, expected, 1e-14)
    assert codes(solution) == notices


@pytest.mark.parametrize(("x", "wrong"), [([1, 2, 3, 4, 5, 60], 2), ([1, 2, 3, 4, 5, 6, -30], 4)])
def test_far_samples_pull_the_boundary(x, wrong):
    problem = problem_of(x, np.arange(len(x)) > 2, count=2)
    assert errors(fit("mse", problem), problem) == wrong


def ridge_reference(x, classes, weights, l2, standardize):
    mean = np.average(x, axis=0, weights=weights)
    scale = np.sqrt(np.average((x - mean) ** 2, axis=0, weights=weights)) if standardize else 1
    targets = 2.0 * (classes[:, None] == np.arange(3)) - 1
    if l2:
        w = Ridge(l2, solver="svd").fit(x / scale, targets, weights).coef_
    else:
        roots = np.sqrt(weights)[:, None]
        w = np.linalg.lstsq((x - mean) / scale * roots, targets * roots, rcond=1e-10)[0].T
    bias = np.average(targets, axis=0, weights=weights) - w / scale @ mean
    objective = weights @ ((x / scale @ w.T + bias - targets) ** 2).sum(axis=1) + l2 * (w**2).sum()
    return np.column_stack([bias, w / scale]), objective


@pytest.mark.parametrize("shape", ["tall", "collinear", "wide", "wide with a huge column"])
@pytest.mark.parametrize(("l2", "standardize"), [(0, True), (3.0, True), (3.0, False), (1e-5, False)])
def test_matches_an_svd(shape, l2, standardize):
    x, classes = blobs(*((20, 50) if "wide" in shape else (2000, 6)), classes=3)
    if shape == "collinear":
        x = np.column_stack([x, x[:, 0] - 2 * x[:, 1]])
    if "huge" in shape:
        x[:, 0] *= 1e6
    weights = np.random.default_rng(1).uniform(0.1, 5, len(x))
    solution = fit("mse", problem_of(x, classes, weights, block=300), l2=l2, standardize=standardize)
    expected, objective = ridge_reference(x, classes, weights, l2, standardize)
    assert_close(solution, expected, 1e-7)
    assert solution.objective == pytest.approx(objective, rel=1e-7, abs=1e-10)


def exact_slopes(x, response):
    """Gauss-Jordan elimination on the normal equations, in rational numbers."""
    table = np.array([[Fraction(value) for value in row] for row in np.column_stack([x, np.ones(len(x)), response])])
    system = table[:, :-1].T @ table
    for pivot in range(len(system)):
        row = system[pivot] / system[pivot, pivot]
        system = system - np.outer(system[:, pivot], row)
        system[pivot] = row
    return system[:-1, -1].astype(float)


@pytest.mark.parametrize(
    ("points", "degree", "digits"),
    [(np.linspace(1.5e5, 3e6, 40), 2, 12), (np.arange(21.0), 5, 9), (np.linspace(-8.8, -3.1, 60), 10, 6)],
)
@pytest.mark.parametrize("block", [None, 7])
def test_polynomial_regression_keeps_its_digits(points, degree, digits, block):
    x = points[:, None] ** np.arange(1, degree + 1)
    response = x.sum(axis=1) if degree == 5 else np.sin(3 * points / np.ptp(points)) + np.cos(points**2) / 100
    response -= response.mean()
    solution = fit("mse", problem_of(x, response > 0, margins=np.abs(response), count=2, block=block))
    np.testing.assert_allclose(solution.coefficients[0, 1:], exact_slopes(x, response), rtol=10**-digits)
    assert codes(solution) == []
    # Moments could not give the last of these again, so none are kept for an update.
    assert bool(solution.state) == (degree < 10)


def test_a_sum_of_timestamps_is_redundant_though_it_was_rounded():
    x, classes = blobs(500, 2)
    x += 1.7e9
    solution = fit("mse", problem_of(np.column_stack([x, x.sum(axis=1)]), classes))
    assert (codes(solution), solution.redundant) == (["rank_deficient"], 1)
    assert solution.objective == pytest.approx(fit("mse", problem_of(x, classes)).objective, rel=1e-5)


def test_the_discriminant_approaches_the_best_linear_approximation_of_bayes():
    def density(x, mean, deviation):
        return np.exp(-0.5 * ((x - mean) / deviation) ** 2) / deviation

    grid = np.linspace(-20, 20, 40_001)
    first, second = 0.3 * density(grid, 2, 0.7), 0.7 * density(grid, 0, 1.5)
    best = np.polynomial.polynomial.polyfit(grid, (first - second) / (first + second), 1, w=np.sqrt(first + second))

    def distance(count, seed):
        random = np.random.default_rng(seed)
        classes = (random.random(count) < 0.3).astype(int)
        x = np.where(classes, random.normal(2, 0.7, count), random.normal(0, 1.5, count))
        return np.linalg.norm(fit("mse", problem_of(x, classes)).coefficients[0] - best)

    few, more, many = (np.mean([distance(count, seed) for seed in range(5)]) for count in (100, 3000, 90_000))
    assert many < more / 2 < few / 4
    assert many < 0.005


@pytest.mark.parametrize("shape", [(14, 3), (9, 20)])
@pytest.mark.parametrize("standardize", [True, False])
def test_leave_one_out_equals_refitting_without_each_sample(shape, standardize):
    x, classes = blobs(*shape, classes=3)
    copies, margins = np.arange(len(x)) % 3 + 1, np.linspace(1, 2, len(x))
    penalties, losses = leave_one_out(problem_of(x, classes, copies, margins, block=4), standardize, [0.5, 20.0])

    targets = (2.0 * (classes[:, None] == np.arange(3)) - 1) * margins[:, None]
    x, targets = np.repeat(x, copies, axis=0), np.repeat(targets, copies, axis=0)
    x = x - x.mean(axis=0)
    y = np.column_stack([np.ones(len(x)), x / x.std(axis=0) if standardize else x])
    for l2, loss in zip(penalties, losses, strict=True):
        squares = 0
        for left, kept in enumerate(~np.eye(len(y), dtype=bool)):
            a = np.linalg.solve(y[kept].T @ y[kept] + np.diag([0] + [l2] * shape[1]), y[kept].T @ targets[kept])
            squares += ((y[left] @ a - targets[left]) ** 2).sum()
        assert loss == pytest.approx(squares / len(y), rel=1e-9)


def test_tuning_helps_where_features_are_many():
    x, classes = blobs(1000, 55, apart=0.25)
    few = np.arange(len(x)) % 16 == 0
    problem, rest = problem_of(x[few], classes[few]), problem_of(x[~few], classes[~few])
    curve = CRITERIA["mse"].tune(problem, checked("mse", {"tune": True}), None)
    assert len(curve.values) == 20
    assert min(curve.values) < curve.chosen < max(curve.values)
    assert errors(fit("mse", problem, l2=curve.chosen), rest) < 0.7 * errors(fit("mse", problem), rest)


@pytest.mark.parametrize("name", ["mse", "fisher"])
def test_wide_data_needs_no_square_matrix_of_features(name):
    x, classes = blobs(12, 20_000)
    solution = fit(name, problem_of(x, classes, memory=2e7))
    assert ((scores(solution, x)[:, 0] > 0) == classes).all()
    assert solution.state == {}


def test_refuses_a_matrix_that_would_not_fit():
    with pytest.raises(TooLarge, match="lms"):
        fit("mse", problem_of(*blobs(400, 300), memory=1e6))


@pytest.mark.parametrize(
    ("options", "option"),
    [
        ({"step": 0.1}, "step"),
        ({"solver": "gradient", "shuffle": False}, "shuffle"),
        ({"solver": "lms", "stop_on": "step"}, "stop_on"),
        ({"solver": "lms", "step": 0.1, "schedule": "automatic"}, "step"),
        ({"tune": True, "l2": 1}, "l2"),
        ({"solver": "gradient", "initial_weights": [0, 1, 2]}, "initial_weights"),
        ({"solver": "lms", "initial_weights": [[0, 1], [2]]}, "initial_weights"),
    ],
)
def test_refuses_options_that_do_not_apply(options, option):
    with pytest.raises(InvalidInput) as refusal:
        fit("mse", problem_of(*S), **options)
    assert refusal.value.faults[0].pointer == f"/options/{option}"
