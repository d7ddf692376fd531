"""Batch descent, LMS and the perceptron: the textbook's updates, and defaults that need no step."""

from contextlib import ExitStack

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_wine

from lindisc.errors import InvalidInput
from lindisc.matrix.scaling import Scaling
from lindisc.solvers.iteration import HISTORY_LENGTH, History
from lindisc.solvers.problem import Budget
from tests.solvers.training import LECTURE, XOR, S, assert_close, blobs, codes, errors, fit, problem_of, update

TEXTBOOK = {"standardize": False, "shuffle": False}
SINGLE_SAMPLE = [("mse", {"solver": "lms"}), ("perceptron", {})]


@pytest.mark.parametrize(
    ("solver", "step", "schedule", "iterations", "expected"),
    [
        ("gradient", 0.02, "constant", 3, [0.026592, -0.064944, -0.072048]),
        ("gradient", 0.02, "inverse", 3, [0.010032, -0.0525573333, -0.0553413333]),
        ("lms", 0.1, "constant", 2, [0.03811, -0.549122, -0.046366]),
        ("lms", 0.1, "inverse", 1, [0.037, -0.0875, 0.029]),
    ],
)
def test_the_lecture_update_for_update(solver, step, schedule, iterations, expected):
    options = {"step": step, "schedule": schedule, "max_iterations": iterations, "shuffle": solver != "lms"}
    solution = fit("mse", problem_of(*LECTURE), solver=solver, standardize=False, **options)
    assert_close(solution, expected)
    assert (solution.converged, solution.stop_reason, codes(solution)) == (False, "max_iterations", ["not_converged"])
    assert len(solution.history) == solution.iterations == iterations


@pytest.mark.parametrize("solver", ["gradient", "lms"])
@pytest.mark.parametrize("options", [{}, {"schedule": "constant"}])
def test_the_lecture_run_to_convergence(solver, options):
    solution = fit("mse", problem_of(*LECTURE), solver=solver, **options)
    assert solution.converged
    assert_close(solution, [11 / 3, -4 / 3, -2 / 3], 1e-7)


@pytest.mark.parametrize(("solver", "gap"), [("gradient", 1e-9), ("lms", 1e-2)])
@pytest.mark.parametrize("table", ["cancer", "wine", "wide", "heavy weights"])
def test_defaults_reach_the_minimum_on_unscaled_sorted_rows(solver, gap, table):
    load = {"cancer": load_breast_cancer, "wine": load_wine}.get(table)
    x, classes = load(return_X_y=True) if load else blobs(*((15, 40) if table == "wide" else (300, 4)))
    order = np.argsort(classes)
    weights = np.random.default_rng(0).lognormal(8, 2, len(x)) if table == "heavy weights" else None
    problem, l2 = problem_of(x[order], classes[order], weights), 0 if table == "cancer" else 5
    solution = fit("mse", problem, solver=solver, l2=l2)
    assert solution.converged
    assert solution.objective == pytest.approx(fit("mse", problem, l2=l2).objective, rel=gap)


def by_the_book(rule, y, b, a, step, inverse, passes, l2):
    k, penalised = 0, np.arange(len(a)) > 0
    for _ in range(passes):
        for row, margin in zip(y, b, strict=True):
            if rule == "mse" or a @ row <= 0:
                k += 1
                move = (margin - a @ row) * row - l2 / len(y) * a * penalised if rule == "mse" else row
                a = a + step / (k if inverse else 1) * move
    return a


@pytest.mark.parametrize(("name", "options"), [("mse", {"solver": "lms", "l2": 2.0}), ("perceptron", {})])
@pytest.mark.parametrize("schedule", ["constant", "inverse"])
def test_a_weighted_row_is_presented_that_many_times(name, options, schedule):
    random = np.random.default_rng(3)
    x, classes, copies = random.normal(size=(30, 3)), random.integers(2, size=30), random.integers(1, 5, 30)
    margins, start = random.uniform(1, 2, 30), [0.1, -0.2, 0.3, 0.0]
    options = options | TEXTBOOK | {"step": 0.05, "schedule": schedule, "initial_weights": start, "max_iterations": 1}
    solution = fit(name, problem_of(x, classes, copies, margins, block=7), **options)
    y = np.repeat(np.column_stack([np.ones(30), x]) * (2 * classes - 1)[:, None], copies, axis=0)
    b = np.repeat(margins, copies)
    assert_close(solution, by_the_book(name, y, b, np.array(start), 0.05, schedule == "inverse", 1, options.get("l2")))


def test_gradient_takes_a_penalty_and_a_start_and_leaves_a_constant_feature_out():
    x, signs, a = np.array([[1, 2.0], [2, 2], [4, 2], [5, 2]]), np.array([-1, -1, 1, 1]), np.array([0.1, 0.2, 0])
    options = {"step": 0.01, "l2": 3, "initial_weights": a.tolist(), "max_iterations": 5, "standardize": False}
    solution = fit("mse", problem_of(x, S[1]), solver="gradient", **options)
    y = np.column_stack([np.ones(4), x[:, 0], np.zeros(4)]) * signs[:, None]
    for _ in range(5):
        a = a - 0.01 * (y.T @ (y @ a - 1) + 3 * a * [0, 1, 1])
    assert_close(solution, a)
    assert solution.objective == pytest.approx(((y @ a - 1) ** 2).sum() + 3 * a[1] ** 2)


@pytest.mark.parametrize(("name", "options"), SINGLE_SAMPLE)
def test_a_weight_equals_copies_under_the_automatic_schedule_too(name, options):
    x, classes = blobs(30, 3)
    copies, options = np.arange(30) % 3 + 1, options | {"shuffle": False, "max_iterations": 4}
    repeated = problem_of(np.repeat(x, copies, axis=0), np.repeat(classes, copies))
    assert_close(fit(name, problem_of(x, classes, copies), **options), fit(name, repeated, **options))


@pytest.mark.parametrize("solver", ["gradient", "lms"])
@pytest.mark.parametrize("iterations", [1, None])
def test_a_step_too_large_is_named(solver, iterations):
    with pytest.raises(InvalidInput, match=r"step 0\.1") as refusal:
        fit("mse", problem_of(S[0] * 100, S[1]), solver=solver, step=0.1, standardize=False, max_iterations=iterations)
    assert refusal.value.faults[0].pointer == "/options/step"


def test_a_small_step_stops_the_run_but_is_not_taken_for_convergence():
    problem, options = problem_of(*LECTURE), {"solver": "gradient", "stop_on": "step", "step": 0.02}
    near = fit("mse", problem, tolerance=1e-8, **options)
    far = fit("mse", problem, tolerance=1e-3, schedule="inverse", **options)
    assert (near.stop_reason, near.converged, far.stop_reason, far.converged) == ("step", True, "step", False)


@pytest.mark.parametrize("solver", ["gradient", "lms"])
def test_stalling_on_raw_timestamps_is_reported(solver):
    solution = fit("mse", problem_of(S[0] + 1.7e9, S[1]), solver=solver, standardize=False, max_iterations=200)
    assert not solution.converged


@pytest.mark.parametrize(("name", "options"), [*SINGLE_SAMPLE, ("mse", {"solver": "gradient"}), ("ho-kashyap", {})])
def test_the_time_limit_keeps_what_there_is(name, options):
    problem = problem_of(*blobs(200, 5, apart=0.4), deadline=0)
    solution = fit(name, problem, **options)
    assert (solution.stop_reason, solution.iterations, solution.converged) == ("time_limit", 1, False)
    assert errors(solution, problem) < 100


@pytest.mark.parametrize(("name", "options"), SINGLE_SAMPLE)
@pytest.mark.parametrize("steps", [{}, {"step": 1e-4}, {"step": 1e-3, "schedule": "inverse"}])
def test_an_update_continues_exactly(name, options, steps):
    x, classes = blobs(90, 4, classes=3)
    x, classes, options = x[::-1], classes[::-1], options | steps | TEXTBOOK | {"max_iterations": 1}
    solution = fit(name, problem_of(x[:70], classes[:70]), **options)
    for rows in (slice(70, 71), slice(71, None)):
        solution = update(name, solution, problem_of(x[rows], classes[rows], count=3), **options)
    assert_close(solution, fit(name, problem_of(x, classes), **options), 1e-13)


@pytest.mark.parametrize(("name", "options"), SINGLE_SAMPLE)
def test_an_update_follows_a_change_in_the_data(name, options):
    x, classes = blobs(3000, 4, apart=2)
    parent = fit(name, problem_of(x[::30], classes[::30]), max_iterations=5, **options)
    swapped = problem_of(x, 1 - classes)
    assert errors(update(name, parent, swapped, **options), swapped) < 300 < errors(parent, swapped)


@pytest.mark.parametrize("memory", [np.inf, 3e5])
def test_the_shuffle_visits_every_sample_once_and_mixes_sorted_rows(memory, tmp_path):
    from lindisc.solvers.online.kernel import WEIGHT
    from lindisc.solvers.online.shuffle import PackedRows

    count = 70_001
    problem = problem_of(np.arange(count), np.arange(count) % 2, block=999, memory=memory, scratch=tmp_path)
    with ExitStack() as files:
        rows = PackedRows(problem.rows, Scaling.identity(1), 0, problem.budget, files)
        first, second = (np.concatenate([packed[order] for packed, order in rows.one_pass()]) for _ in range(2))
    seen = first[first[:, WEIGHT] > 0, 0]
    assert (np.sort(seen) == np.arange(count)).all()
    assert seen[:2000].mean() == pytest.approx(count / 2, rel=0.05)
    assert (seen[:2000] % 2).mean() == pytest.approx(0.5, abs=0.05)
    assert (first != second).any()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("classes", [2, 4])
def test_the_perceptron_separates_what_lies_well_apart(classes):
    problem = problem_of(*blobs(500, 8, classes, apart=6))
    solution = fit("perceptron", problem)
    assert (solution.stop_reason, solution.separable, solution.objective) == ("separated", True, 0)
    assert errors(solution, problem) == 0


def test_the_perceptron_admits_defeat_on_xor():
    solution = fit("perceptron", problem_of(*XOR))
    assert (solution.converged, solution.separable, codes(solution)) == (False, None, ["not_converged"])


def test_more_passes_never_leave_the_perceptron_with_more_errors():
    problem = problem_of(*blobs(300, 3, apart=0.5))
    counts = [errors(fit("perceptron", problem, step=1, max_iterations=passes), problem) for passes in range(1, 25)]
    assert counts == sorted(counts, reverse=True)
    assert counts[-1] < counts[0]


def test_a_long_history_is_thinned_and_keeps_its_ends():
    history = History(Budget())
    for objective in range(50_000):
        history.record(objective)
    assert len(history.values) <= HISTORY_LENGTH + 1
    assert (history.values[0], history.values[-1]) == (0, 49_999)
    assert history.halfway == pytest.approx(25_000, rel=0.01)
