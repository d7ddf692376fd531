"""Every solver gives the same model however the rows are stored, and obeys the encoders' prior."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize

from lindisc.matrix.compressed import CompressedMatrix
from lindisc.matrix.rows import Block, Rows
from lindisc.solvers.problem import Prior
from tests.solvers.test_matrix import stored_as
from tests.solvers.training import assert_close, blobs, errors, fit, problem_of, scores, update

HINGE = "min-misclassification"
SOLVERS = {
    "pinv": ("mse", {}),
    "gradient": ("mse", {"solver": "gradient"}),
    "lms": ("mse", {"solver": "lms", "max_iterations": 30}),
    "newton": (HINGE, {}),
    "cg": (HINGE, {"solver": "cg"}),
    "qp": (HINGE, {"solver": "qp"}),
    "logistic": ("logistic", {}),
    "fisher": ("fisher", {}),
    "perceptron": ("perceptron", {"max_iterations": 5}),
    "ho-kashyap": ("ho-kashyap", {"max_iterations": 20}),
}


def table(count, classes):
    """Numbers, one of them a timestamp, beside the levels of a category and many empty columns."""
    x, labels = blobs(count, 4, classes, apart=0.5)
    x[:, 0] += 1.7e9
    return np.column_stack([x, np.eye(60)[np.random.default_rng(1).integers(5, size=count)]]), labels


def in_form(form, problem):
    block = problem.gather()
    return replace(problem, rows=Rows.of(replace(block, x=stored_as(form, block.x.to_array())), rows_per_block=70))


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(("form", "classes"), [("compressed", 2), ("split", 3)])
def test_storage_changes_nothing(solver, form, classes):
    (name, options), (x, labels) = SOLVERS[solver], table(200, classes)
    problem = problem_of(x, labels, np.linspace(0.5, 1.5, 200))
    assert_close(*(scores(fit(name, each, **options), x) for each in (in_form(form, problem), problem)), 1e-5)


@pytest.mark.parametrize("solver", ["pinv", "gradient", "lms", "newton", "cg", "qp", "logistic"])
@pytest.mark.parametrize(("count", "l2"), [(60, 0), (60, 2), (6, 2)])
def test_the_prior_joins_the_objective(solver, count, l2):
    name, options = SOLVERS[solver]
    x, labels = blobs(count, 8, apart=0.3)
    own, signs = np.arange(8) >= 5, 2 * labels - 1
    prior = Prior(own, np.array([0, 0, 0, 0, 0.5, 0, 3, 40]))
    loss, factor = {
        "mse": (lambda margins: (1 - margins) ** 2, 4),
        HINGE: (lambda margins: 4 * np.maximum(1 - margins, 0) ** 2, 16),
        "logistic": (lambda margins: np.logaddexp(0, -margins), 0.5),
    }[name]
    penalty, z = l2 * np.where(own, 1, x.var(axis=0)) + factor * prior.ridge, (x - x.mean(axis=0)) / x.std(axis=0)
    least = minimize(lambda a: loss(signs * (a[0] + z @ a[1:])).sum() + penalty @ (a[1:] / x.std(axis=0)) ** 2, [0] * 9)

    options = options | ({"max_iterations": 3000} if solver == "lms" else {})
    solution = fit(name, replace(problem_of(x, labels), prior=prior), l2=l2, **options)
    reached = loss(signs * scores(solution, x)[:, 0]).sum() + penalty @ solution.coefficients[0, 1:] ** 2
    assert solution.objective == pytest.approx(reached, rel=1e-8)
    assert (reached, solution.converged) == (pytest.approx(least.fun, rel=1e-2 if solver == "lms" else 1e-7), True)


@pytest.mark.parametrize("solver", ["newton", "logistic"])
def test_features_without_a_prior_may_separate_the_classes(solver):
    name, _ = SOLVERS[solver]
    problem = replace(problem_of(*blobs(50, 3, apart=40)), prior=Prior(np.arange(3) == 2, np.array([0, 0, 1.0])))
    solution = fit(name, problem, l2=0)
    assert (errors(solution, problem), solution.separable, solution.objective < 1e-9) == (0, True, True)


@pytest.mark.parametrize("shuffle", [True, False])
def test_a_compressed_perceptron_is_updated_as_a_dense_one(shuffle):
    x, labels = table(30_000, 3)
    problem = problem_of(x, labels)
    parent = fit("perceptron", problem_of(x[::50], labels[::50]), max_iterations=1, shuffle=shuffle)
    compressed = replace(problem, rows=Rows.of(replace(problem.gather(), x=stored_as("compressed", x))))
    updated = (update("perceptron", parent, each, shuffle=shuffle) for each in (compressed, problem))
    assert_close(*(scores(solution, x) for solution in updated), 1e-5)


@pytest.mark.parametrize("memory", [np.inf, 5e4])
def test_the_perceptron_takes_a_million_features_sorted_by_class(memory, tmp_path):
    count, width, random = 2000, 10**6, np.random.default_rng(0)
    labels = np.arange(count) * 2 // count
    indices = np.column_stack([labels, random.integers(2, width, count)]).ravel()
    x = CompressedMatrix.of_counts(np.full(count, 2), indices, np.ones(2 * count), width)
    problem = problem_of(labels, labels, memory=memory, scratch=tmp_path)
    problem = replace(problem, rows=Rows.of(Block(x, labels)))
    solution = fit("perceptron", problem, standardize=False)
    assert (solution.stop_reason, list(tmp_path.iterdir())) == ("separated", [])
    assert ((x.times(solution.coefficients[:, 1:].T)[:, 0] > -solution.coefficients[0, 0]) == labels).all()
