"""`converged` and `separable` are never false, whatever far rows, far cells and nearly equal columns there are."""

import numpy as np
import pytest

from lindisc.errors import InvalidInput
from tests.solvers.convex_cases import overlapping
from tests.solvers.exact import objective_and_minimum
from tests.solvers.test_storage_and_prior import HINGE, SOLVERS
from tests.solvers.training import codes, errors, fit, problem_of

CONVEX = ["pinv", "newton", "cg", "qp", "logistic"]
SLOW = {"gradient": {"max_iterations": 1000}, "lms": {"max_iterations": 100}}
PENALTIES = [(0, True), (0.5, False), (0.5, True), (1e-6, False)]
FAULTS = ["row", "cell", "near", "row row", "cell cell cell", "near cell", "near row", "sentinels", "row levels"]


def checked_fit(solver, x, labels, l2, standardize):
    """A fit whose claim of convergence, if it makes one, has been held against the exact minimum."""
    name, options = SOLVERS[solver]
    problem = problem_of(x, labels)
    solution = fit(name, problem, l2=l2, standardize=standardize, **options | SLOW.get(solver, {}))
    if solution.stop_reason == "separated":
        assert errors(solution, problem) == 0
    elif solution.converged:
        penalty = l2 * (x.var(axis=0) if standardize else np.ones(x.shape[1]))
        reached, least = objective_and_minimum(name, x, labels, solution.coefficients, penalty)
        assert reached == pytest.approx(least, rel=1e-2 if solver == "lms" else 1e-6)
        assert solution.objective == pytest.approx(reached, rel=1e-5)
    return solution


def planted(faults, random):
    count, width, classes = 30, random.integers(2, 4), random.choice([2, 2, 3])
    x, labels = overlapping(count, width, classes, random.integers(2**32))
    for fault in faults.split():
        row, far = random.integers(count), random.choice([-1, 1]) * 10 ** random.uniform(6, 16)
        if fault == "row":
            x[row] = 10 ** random.uniform(5, 13) * (random.choice([-1, 1]) if far > 0 else random.normal(size=width))
        elif fault == "cell":
            x[row, random.integers(width)] = far
        elif fault == "sentinels":
            x[random.choice(count, 3), 0] = far
        elif fault == "near":
            x[:, 0] = 1.7e9 + random.uniform(0, 3e7, count)
            x[:, 1] = x[:, 0] + x[:, 1] * 10 ** random.uniform(-3, 1)
        else:
            x = np.column_stack([x, np.eye(2)[np.arange(count) % 2]])
    return x, labels


@pytest.mark.parametrize("faults", FAULTS)
@pytest.mark.parametrize("seed", range(2))
def test_whoever_says_converged_is_at_the_minimum(faults, seed):
    x, labels = planted(faults, np.random.default_rng([FAULTS.index(faults), seed]))
    penalty = PENALTIES[(FAULTS.index(faults) + seed) % len(PENALTIES)]
    solutions = [checked_fit(solver, x, labels, *penalty) for solver in [*CONVEX, *SLOW]]
    assert all(solution.converged or codes(solution) for solution in solutions)
    assert any(solution.converged for solution in solutions)


@pytest.mark.parametrize("solver", CONVEX)
@pytest.mark.parametrize(("l2", "standardize"), PENALTIES[:2])
@pytest.mark.parametrize(("cells", "value"), [(np.s_[:], 99999999), (1, 1e15)])
@pytest.mark.parametrize("row", [0, -1])
def test_one_far_row_or_cell_does_not_stop_a_solver(solver, l2, standardize, cells, value, row):
    x, labels = overlapping(200, 4)
    x[row, cells] = value
    solution = checked_fit(solver, x, labels, l2, standardize)
    assert (solution.converged, codes(solution)) == (True, [])


@pytest.mark.parametrize("solver", ["newton", "cg", "qp"])
def test_a_far_row_does_not_hide_that_classes_are_separable(solver):
    problem = problem_of([[1, 2], [2, 3], [3, 4], [2, 1], [3, 2], [4, 3], [9999999, 9999999]], [0, 0, 0, 1, 1, 1, 1])
    solution = fit(HINGE, problem, solver=solver)
    assert (solution.objective, errors(solution, problem), solution.separable, solution.converged) == (0, 0, True, True)


@pytest.mark.parametrize("name", ["ho-kashyap", "zero-one", "perceptron", HINGE])
@pytest.mark.parametrize("far", [[1e7, 1e7], [1e15, 0], [1e15, 1e15], [-1e30, -1e30]])
def test_separable_classes_are_never_called_inseparable(name, far):
    problem = problem_of([[1, 2], [2, 3], [3, 4], [2, 1], [3, 2], [4, 3], far], [0, 0, 0, 1, 1, 1, 1])
    solution = fit(name, problem)
    assert solution.separable is not False
    assert name == "zero-one" or not solution.converged or errors(solution, problem) == 0


def test_ho_kashyap_does_not_rest_beside_far_cells():
    x, _ = overlapping(30, 3)
    labels = (x[:, 0] > 0.1).astype(int)
    x[np.flatnonzero(labels)[:3], 0] = 2e8
    solution = fit("ho-kashyap", problem_of(x, labels))
    assert (errors(solution, problem_of(x, labels)) > 0, solution.converged, solution.separable) == (True, False, None)


@pytest.mark.parametrize("tolerance", [1e-5, 1e-2])
@pytest.mark.parametrize(("name", "options"), [(HINGE, {}), ("logistic", {"l2": 0})])
def test_a_loose_tolerance_is_no_excuse(name, options, tolerance):
    x, _ = overlapping(30, 3)
    labels = (x[:, 0] > 0.1).astype(int)
    x[np.flatnonzero(labels)[:3], 0] = 2e8
    assert fit(name, problem_of(x, labels), tolerance=tolerance, **options).separable is True


def durations(longest):
    random = np.random.default_rng(0)
    start, duration = 1.7e9 + random.uniform(0, 3.15e7, 500), random.uniform(0, longest, 500)
    return np.column_stack([start, start + duration]), (duration > longest / 2).astype(int)


@pytest.mark.parametrize(("solver", "l2"), [("newton", 0), ("cg", 0), ("qp", 0), ("logistic", 0.5)])
def test_the_difference_of_two_timestamps_is_found(solver, l2):
    x, labels = durations(2)
    problem, solution = problem_of(x, labels), checked_fit(solver, x, labels, l2, standardize=False)
    assert (solution.converged, codes(solution)) == (True, [])
    # At its true minimum, the penalty costs a few samples that lie milliseconds from the boundary.
    assert errors(solution, problem) == (3 if l2 else 0)


def test_lms_admits_that_it_has_not_found_it():
    assert codes(fit("mse", problem_of(*durations(3600)), solver="lms", max_iterations=300)) == ["not_converged"]


@pytest.mark.parametrize("solver", [*SOLVERS, "zero-one"])
@pytest.mark.parametrize(
    "weights", [[5e-324, 1, 1, 1], [5e-324, 1e149, 1, 1e-200], [1e307, 1, 1e307, 1], [5e-324] * 4, [1e-200, 1e100] * 2]
)
def test_extreme_weights_give_a_model_or_a_refusal(solver, weights):
    name, options = SOLVERS.get(solver, (solver, {}))
    try:
        solution = fit(name, problem_of([[0, 1], [1, 3], [0, 2], [2, 2]], [0, 1, 0, 1], weights), **options)
    except InvalidInput as refusal:
        assert refusal.code in ("numeric_range", "overflow")
    else:
        assert np.isfinite([*solution.coefficients.ravel(), solution.objective]).all()
