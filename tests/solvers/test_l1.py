import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from tests.solvers.sparse_cases import bags, compressed_problem, conic_minimum, deviations, objective
from tests.solvers.training import S, assert_close, blobs, fit, problem_of

SQUARES = ["mse", "min-misclassification"]


def test_one_feature_is_soft_thresholded():
    """Σ (x − mean)² is 10 and Σ (x − mean)·t is 6, so w = (6 − l1 / 2) / 10 until that reaches 0."""
    assert_close(fit("mse", problem_of(*S), l1=4, standardize=False), [-1.2, 0.4])
    assert fit("mse", problem_of(*S), l1=12.5, standardize=False).coefficients[0, 1] == 0


@pytest.mark.parametrize("name", SQUARES)
@pytest.mark.parametrize(("shape", "l2", "standardize"), [((90, 12, 3), 0, True), ((25, 70, 2), 0.7, False)])
def test_the_minimum_and_its_zeros(name, shape, l2, standardize):
    x, labels = blobs(*shape, apart=0.4)
    weights, margins = np.random.default_rng(0).uniform(0.2, 3, (2, len(x)))
    units = deviations(x, weights) ** standardize
    terms = l2 * units**2, 25 * units, weights, margins
    solution = fit(name, problem_of(x, labels, weights, margins, block=16), l1=25, l2=l2, standardize=standardize)
    reference = conic_minimum(name, x, labels, *terms)
    assert solution.converged
    assert solution.objective == pytest.approx(objective(name, x, labels, reference, *terms), rel=1e-9)
    assert_close(solution, reference, 1e-6)
    zeros = solution.coefficients[:, 1:] == 0
    assert zeros.any()
    assert (zeros == (np.abs(reference[:, 1:]) < 1e-8)).all()


@pytest.mark.parametrize(("classes", "l2"), [(2, 0), (3, 0), (3, 1)])
def test_logistic_agrees_with_saga(classes, l2):
    x, labels = blobs(120, 10, classes, apart=0.4)
    z, strength = (x - x.mean(axis=0)) / x.std(axis=0), 3 + 2 * l2
    peer = LogisticRegression(C=1 / strength, l1_ratio=3 / strength, solver="saga", tol=1e-11, max_iter=10**5)
    peer.fit(z, labels)
    solution = fit("logistic", problem_of(x, labels), l1=3, l2=l2)
    weights = solution.coefficients[:, 1:] * x.std(axis=0)
    assert solution.converged
    assert_close(weights, peer.coef_, 1e-6)
    assert ((weights == 0) == (peer.coef_ == 0)).all()


@pytest.mark.parametrize(("name", "classes"), [("mse", 2), ("min-misclassification", 2), ("logistic", 3)])
@pytest.mark.parametrize("memory", [np.inf, 2.5e6])
def test_descent_on_columns_finds_what_the_active_set_does(name, classes, memory, monkeypatch):
    x, labels = bags(2500, 1500, 30, classes)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(labels))
    options = {"l1": 12 if name == "logistic" else 100, "l2": 0.1, "standardize": False}
    exact = fit(name, compressed_problem(x, labels, weights), **options)
    monkeypatch.setattr("lindisc.solvers.lasso.proximal._LARGEST_HESSIAN", 0)
    descended = fit(name, compressed_problem(x, labels, weights, block=700, memory=memory), **options)
    assert descended.converged
    assert_close(descended, exact, 1e-6)
    assert ((descended.coefficients == 0) == (exact.coefficients == 0)).all()


@pytest.mark.parametrize("name", ["min-misclassification", "logistic"])
@pytest.mark.parametrize("far", [1e8, 1e15])
def test_a_far_cell_on_its_own_side_does_not_hide_the_minimum(name, far):
    x, labels = blobs(200, 4, apart=0.5)
    near = fit(name, problem_of(x, labels), l1=1, l2=0, standardize=False).coefficients
    x, labels = np.vstack([x, x[-1] + far * np.sign(near[0, 2]) * np.eye(4)[1]]), np.append(labels, 1)
    solution = fit(name, problem_of(x, labels), l1=1, l2=0, standardize=False)
    assert solution.converged
    assert solution.objective <= objective(name, x, labels, near, 0, 1) * (1 + 1e-7)
