"""Fisher's discriminant against scikit-learn and against its definition."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from lindisc.criteria.registry import CRITERIA
from lindisc.errors import InvalidInput
from lindisc.matrix.coding import Coding
from tests.solvers.training import assert_close, blobs, checked, codes, errors, fit, problem_of, scores


def probabilities(solution, x):
    return softmax(Coding(max(len(solution.coefficients), 2)).logits(scores(solution, x)), axis=1)


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
@pytest.mark.parametrize(("shrinkage", "standardize"), [(0, True), (0.3, True), (0.3, False), (1, True)])
def test_matches_scikit_learn(load, shrinkage, standardize):
    x, classes = load(return_X_y=True)
    solution = fit("fisher", problem_of(x, classes), shrinkage=shrinkage, standardize=standardize)
    z = (x - x.mean(axis=0)) / x.std(axis=0) if standardize else x
    peer = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=shrinkage).fit(z, classes)
    np.testing.assert_allclose(probabilities(solution, x), peer.predict_proba(z), atol=1e-8)


def test_matches_scikit_learn_on_wide_data():
    x, classes = blobs(60, 80, classes=3, apart=0.2)
    solution = fit("fisher", problem_of(x[::2], classes[::2]), shrinkage=0.6, standardize=False)
    peer = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.6).fit(x[::2], classes[::2])
    np.testing.assert_allclose(probabilities(solution, x), peer.predict_proba(x), atol=1e-8)


def test_a_known_probability():
    solution = fit("fisher", problem_of([1, 2, 4, 5, 7, 8], [0, 0, 1, 1, 2, 2]))
    assert probabilities(solution, [4])[0, 1] == pytest.approx(0.99999386, abs=1e-8)


@pytest.mark.parametrize("shrinkage", [0, 0.5, 1])
def test_classes_with_no_spread_get_a_boundary_halfway(shrinkage):
    solution = fit("fisher", problem_of([3, 3, 7, 7], [0, 0, 1, 1]), shrinkage=shrinkage)
    bias, weight = solution.coefficients[0]
    assert 0 < weight < np.inf
    assert -bias / weight == pytest.approx(5)
    assert codes(solution) == ["singular_covariance"]


def test_a_feature_that_gives_one_class_away_leaves_the_others_alone():
    x, classes = load_iris(return_X_y=True)
    problem = problem_of(np.column_stack([x, classes == 0]), classes)
    assert errors(fit("fisher", problem), problem) == 3


def test_the_objective_is_the_ratio_and_mse_with_class_margins_finds_the_direction():
    x, classes = blobs(200, 5)
    counts = np.bincount(classes)
    means = np.array([x[classes == index].mean(axis=0) for index in (0, 1)])
    within = (x - means[classes]).T @ (x - means[classes])
    direction = np.linalg.solve(within, means[1] - means[0])
    fisher = fit("fisher", problem_of(x, classes))
    assert_close(fisher.coefficients[0, 1:], 200 * direction)
    assert fisher.objective == pytest.approx(counts.prod() / 200 * direction @ (means[1] - means[0]))
    weights = fit("mse", problem_of(x, classes, margins=200 / counts[classes])).coefficients[0, 1:]
    assert_close(weights / np.linalg.norm(weights), direction / np.linalg.norm(direction))


def test_priors_move_only_the_bias():
    x, classes = load_iris(return_X_y=True)
    plain, given = (fit("fisher", problem_of(x, classes), priors=priors) for priors in (None, [0.1, 0.2, 0.7]))
    expected = np.zeros((3, 5))
    expected[:, 0] = np.log(3 * np.array([0.1, 0.2, 0.7]))
    assert_close(given.coefficients - plain.coefficients, expected)


@pytest.mark.parametrize("priors", [[0.5, 0.2], [0.2, 0.3, 0.5], []])
def test_refuses_priors_that_do_not_fit(priors):
    with pytest.raises(InvalidInput) as refusal:
        fit("fisher", problem_of(*blobs(20, 2)), priors=priors)
    assert refusal.value.faults[0].pointer == "/options/priors"


def test_tuning_shrinks_where_samples_are_few():
    x, classes = blobs(1000, 45, apart=0.3)
    few, fold = np.arange(0, 1000, 16), np.arange(63) % 5

    def folds():
        for index in range(5):
            kept, held = few[fold != index], few[fold == index]
            yield problem_of(x[kept], classes[kept]), problem_of(x[held], classes[held]).rows

    problem, everything = problem_of(x[few], classes[few]), problem_of(x, classes)
    curve = CRITERIA["fisher"].tune(problem, checked("fisher", {"tune": True}), folds)
    tuned, plain = (errors(fit("fisher", problem, shrinkage=value), everything) for value in (curve.chosen, 0))
    assert tuned < 0.7 * plain
