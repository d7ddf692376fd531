import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_digits, load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import scale

from lindisc.model.calibration import Calibration
from tests.solvers.convex_cases import S, errors_of, fit, overlapping, problem_of, scores_of

DATA = {
    "two classes": load_breast_cancer(return_X_y=True),
    "three classes": load_iris(return_X_y=True),
    "too large for the exact Hessian": [part[:300] for part in load_digits(return_X_y=True)],
    "wide": overlapping(30, 200, 3),
    "started from a sample": overlapping(30_000, 20),
}


@pytest.mark.parametrize("name", DATA)
def test_probabilities_and_objective_match_scikit_learn(name):
    x, y = DATA[name]
    problem = problem_of(x, y)
    solution, peer = fit(problem, "logistic"), LogisticRegression(solver="newton-cg", tol=1e-10).fit(scale(x), y)
    expected = peer.predict_proba(scale(x))
    np.testing.assert_allclose(Calibration().probabilities(scores_of(solution, x), problem.coding), expected, atol=1e-5)
    objective = log_loss(y, expected, normalize=False) + 0.5 * (peer.coef_**2).sum()
    assert (solution.objective, solution.converged) == (pytest.approx(objective, rel=1e-8), True)


@pytest.mark.parametrize("shape", [(100, 3, 3), (12, 30, 2)])
def test_weights_and_a_penalty_on_the_numbers_as_sent(shape):
    x, y = overlapping(*shape)
    weights = np.arange(len(y)) % 3 + 0.5
    solution = fit(problem_of(x, y, weights), "logistic", l2=2, standardize=False)
    peer = LogisticRegression(C=0.25, solver="newton-cholesky", tol=1e-12).fit(x, y, weights)
    np.testing.assert_allclose(solution.coefficients[:, 1:], peer.coef_, atol=1e-6)


def test_separable_classes_without_a_penalty_get_finite_weights_and_a_notice():
    solution = fit(problem_of(*S), "logistic", l2=0)
    assert (solution.separable, solution.converged, errors_of(solution, *S)) == (True, False, 0)
    assert [notice.code for notice in solution.notices] == ["separable"]
    assert abs(solution.coefficients).max() < 100


def test_only_an_unpenalised_minimum_shows_that_classes_overlap():
    problem = problem_of(*overlapping(100, 2))
    assert (fit(problem, "logistic", l2=0).separable, fit(problem, "logistic").separable) == (False, None)
