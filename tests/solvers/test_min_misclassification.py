import numpy as np
import pytest
from scipy.optimize import minimize, nnls
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.preprocessing import scale

from tests.solvers.convex_cases import S, errors_of, fit, overlapping, problem_of, scores_of

pytestmark = pytest.mark.parametrize("solver", ["newton", "cg", "qp"])


def test_the_penalised_minimum_of_four_points(solver):
    solution = fit(problem_of(*S), solver, l2=4, standardize=False)
    np.testing.assert_allclose(solution.coefficients, [[-2, 2 / 3]], rtol=1e-9)
    assert (solution.objective, solution.solver) == (pytest.approx(8 / 3), solver)


@pytest.mark.parametrize(
    ("x", "y", "errors"),
    [
        ([1, 2, 3, 4, 5, 60], [0, 0, 0, 1, 1, 1], 0),
        ([1, 2, 3, 4, 5, 1e9], [0, 0, 0, 1, 1, 1], 0),
        ([1, 2, 3, 4, 5, 6, -30], [0, 0, 0, 1, 1, 1, 1], 4),
    ],
)
def test_only_outliers_on_the_wrong_side_pull(solver, x, y, errors):
    solution = fit(problem_of(x, y), solver)
    assert (errors_of(solution, x, y), solution.separable, solution.converged) == (errors, errors == 0, True)


@pytest.mark.parametrize(("low", "high"), [(0, 1), (-1, 1), (0.1, 0.7)])
def test_xor_gives_weights_of_exactly_zero(solver, low, high):
    solution = fit(problem_of([[low, low], [high, high], [low, high], [high, low]], [0, 0, 1, 1]), solver)
    assert not solution.coefficients.any()
    assert (solution.objective, solution.separable) == (16, False)


def test_offset_repeated_and_constant_columns(solver):
    x = np.column_stack([np.add(S[0], 1.7e9), S[0], np.full(4, 0.7)])
    solution = fit(problem_of(x, S[1]), solver)
    np.testing.assert_allclose(solution.coefficients[0, 1:], [0.5, 0.5, 0], rtol=1e-7)
    np.testing.assert_allclose(scores_of(solution, x)[:, 0], [-2, -1, 1, 2], atol=1e-5)


def test_collinear_columns_share_their_weight_with_a_notice(solver):
    x, y = overlapping(80, 2)
    alone = fit(problem_of(x, y), solver).coefficients[0]
    solution = fit(problem_of(np.column_stack([x, 2 * x[:, 1]]), y), solver)
    np.testing.assert_allclose(solution.coefficients[0], [*alone[:2], alone[2] / 2, alone[2] / 4], rtol=1e-6)
    assert [notice.code for notice in solution.notices] == ["rank_deficient"]


@pytest.mark.parametrize("l2", [0, 3])
def test_it_agrees_with_a_general_minimiser_given_weights_and_margins(solver, l2):
    x, y = overlapping(150, 4)
    x, (weights, b) = scale(x), np.random.default_rng(1).uniform(0.5, 3, (2, 150))
    rows = np.column_stack([np.ones(150), x]) * (2 * y - 1)[:, None]

    def objective(a):
        return weights @ ((rows @ a - b) - abs(rows @ a - b)) ** 2 + l2 * a[1:] @ a[1:]

    solution = fit(problem_of(x, y, weights, b), solver, l2=l2, standardize=False)
    assert solution.objective == pytest.approx(minimize(objective, np.zeros(5)).fun, rel=1e-9)
    assert solution.objective == solution.history[-1] == pytest.approx(objective(solution.coefficients[0]), rel=1e-12)


@pytest.mark.parametrize("data", [load_breast_cancer(return_X_y=True), overlapping(20, 300)], ids=["tall", "wide"])
def test_separable_classes_get_the_widest_margin(solver, data):
    x, y = data
    solution, signs = fit(problem_of(x, y), solver), 2 * y - 1
    assert (solution.objective, solution.separable, solution.converged) == (0, True, True)
    margins = scores_of(solution, x)[:, 0] * signs
    assert margins.min() == pytest.approx(1)
    # The shortest feasible weights are a non-negative combination of the rows that lie on the margin.
    rows = (np.column_stack([np.ones(len(y)), scale(x)]) * signs[:, None])[margins < 1 + 1e-4]
    standard = np.append(0, solution.coefficients[0, 1:] * x.std(axis=0))
    assert nnls(rows.T, standard)[1] < 1e-4 * np.linalg.norm(standard)


def test_each_class_is_fitted_against_the_rest(solver):
    x, y = load_iris(return_X_y=True)
    together, alone = fit(problem_of(x, y), solver), [fit(problem_of(x, (y == k) * 1), solver) for k in range(3)]
    np.testing.assert_allclose(together.coefficients, np.vstack([each.coefficients for each in alone]), rtol=1e-5)
    assert [each.separable for each in (together, *alone)] == [False, True, False, False]
