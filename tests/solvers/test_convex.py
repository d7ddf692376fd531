"""What minimum misclassification and logistic regression share: passes, limits and tuning."""

import pickle
import time

import numpy as np
import pytest

from lindisc.criteria.registry import CRITERIA
from lindisc.errors import InvalidInput, TooLarge
from lindisc.matrix.runner import Threads
from lindisc.solvers.newton import design, hessian
from lindisc.solvers.problem import Budget
from tests.solvers.convex_cases import S, fit, overlapping, problem_of, scores_of

STREAMING = ["newton", "cg", "logistic"]
ALL = [*STREAMING, "qp"]


class Remote:
    """Like a cluster: work and summaries are copied, and passes are counted."""

    passes = 0

    def reduce(self, parts, summarise, merge):
        self.passes += 1
        return pickle.loads(pickle.dumps(Threads(2).reduce(parts, pickle.loads(pickle.dumps(summarise)), merge)))


def assert_same_weights(left, right, tolerance):
    assert abs(left.coefficients - right.coefficients).max() <= tolerance * abs(right.coefficients).max()


@pytest.mark.parametrize("solver", STREAMING)
@pytest.mark.parametrize(("count", "classes"), [(300, 3), (30_000, 2)])
def test_blocks_layout_and_runner_change_nothing(solver, count, classes):
    x, y = overlapping(count, 14, classes)
    x = np.column_stack([x, np.eye(4)[np.arange(count) % 4]])
    remote = problem_of(np.asfortranarray(x), y, runner=Remote(), rows_per_block=count // 3 - 1)
    assert_same_weights(fit(remote, solver), fit(problem_of(x, y), solver), 1e-8)


@pytest.mark.parametrize("solver", ["newton", "logistic"])
def test_a_large_table_takes_few_passes(solver, monkeypatch):
    x, y = overlapping(100_000, 8)
    exact, runner = fit(problem_of(x, y), solver, tolerance=0), Remote()
    monkeypatch.setattr(design, "HELD_CELLS", 2**17)
    assert fit(problem_of(x, y, runner=runner), solver).objective == pytest.approx(exact.objective, rel=1e-8)
    assert runner.passes <= 8


@pytest.mark.parametrize("solver", STREAMING)
def test_a_table_too_wide_for_a_matrix_reaches_the_same_minimum(solver, monkeypatch):
    problem = problem_of(*overlapping(200, 12, 3))
    exact = fit(problem, solver)
    monkeypatch.setattr(hessian, "WIDEST_MATRIX", 5)
    assert fit(problem, solver).objective == pytest.approx(exact.objective, rel=1e-8)


@pytest.mark.parametrize("solver", ALL)
@pytest.mark.parametrize("count", [12, 90], ids=["separable", "overlapping"])
def test_weights_are_copies_and_units_do_not_matter(solver, count):
    x, y = overlapping(count, 8)
    copies = np.arange(count) % 3 + 1
    weighted = fit(problem_of(x, y, copies.astype(float)), solver)
    assert_same_weights(fit(problem_of(x.repeat(copies, axis=0), y.repeat(copies)), solver), weighted, 1e-6)
    moved = fit(problem_of(x * 1e100 + 1e104, 1 - y, copies.astype(float)), solver)
    np.testing.assert_allclose(-scores_of(moved, x * 1e100 + 1e104), scores_of(weighted, x), atol=1e-5)


@pytest.mark.parametrize("solver", ALL)
def test_constant_features_leave_only_the_bias(solver):
    solution = fit(problem_of(np.full((4, 2), 0.7), [0, 1, 1, 1]), solver)
    np.testing.assert_allclose(solution.coefficients, [[np.log(3) if solver == "logistic" else 0.5, 0, 0]], rtol=1e-6)


@pytest.mark.parametrize("solver", ALL)
def test_a_run_that_is_cut_short_says_so(solver):
    data = overlapping(200, 5)
    for reason, solution in {
        "max_iterations": fit(problem_of(*data), solver, max_iterations=1),
        "time_limit": fit(problem_of(*data, budget=Budget(deadline=0)), solver),
    }.items():
        assert (solution.converged, solution.stop_reason, solution.separable) == (False, reason, None)
        assert reason in solution.notices[0].message


@pytest.mark.parametrize("solver", ALL)
def test_overflow_is_refused(solver):
    with pytest.raises(InvalidInput, match="too large"):
        fit(problem_of(np.multiply(S[0], 1e170), S[1]), solver)
    with pytest.raises(InvalidInput, match="double precision"):
        fit(problem_of(np.multiply(S[0], 1e150), S[1]), solver, l2=1e100)


def test_cg_is_the_way_out_when_a_hessian_has_no_room():
    problem = problem_of(*overlapping(400, 100), budget=Budget(memory=2e5))
    for solver in "newton", "qp":
        with pytest.raises(TooLarge):
            fit(problem, solver, l2=1)
    assert fit(problem, "cg", l2=1).converged


def tuned(name, budget=None):
    x, y = overlapping(120, 20, 3)
    held = [np.arange(120) % 3 == fold for fold in range(3)]
    folds = [(problem_of(x[~rows], y[~rows], budget=budget), problem_of(x[rows], y[rows]).rows) for rows in held]
    criterion = CRITERIA[name]
    return criterion.tune(problem_of(x, y), criterion.options(tune=True), lambda: iter(folds)), folds


@pytest.mark.parametrize(("name", "solver"), [("min-misclassification", "newton"), ("logistic", "logistic")])
def test_tuning_matches_cold_fits_and_chooses_the_least_loss(name, solver):
    curve, folds = tuned(name)
    assert curve.values[-1] < curve.chosen == curve.values[np.argmin(curve.losses)] < curve.values[0]
    total = 0
    for problem, held_out in folds:
        (block,) = held_out.blocks()
        scores, signs = (
            scores_of(fit(problem, solver, l2=curve.chosen), block.x.to_array()),
            problem.coding.signs(block.classes),
        )
        if solver == "logistic":
            total += (np.log(np.exp(scores).sum(axis=1)) - scores[signs > 0]).sum()
        else:
            total += 4 * (np.maximum(1 - scores * signs, 0) ** 2).sum()
    assert min(curve.losses) == pytest.approx(total / 120, rel=1e-3)


def test_tuning_at_the_time_limit_keeps_what_it_has():
    curve, _ = tuned("logistic", Budget(deadline=time.monotonic()))
    assert (curve.values, [notice.code for notice in curve.notices]) == ([curve.chosen], ["tuning_cut_short"])


@pytest.mark.parametrize("solver", ALL)
def test_past_the_deadline_a_hundred_classes_take_a_few_passes_and_each_has_weights(solver):
    x, y = np.random.default_rng(0).standard_normal((1000, 6)), np.arange(1000) % 100
    runner = Remote()
    solution = fit(problem_of(x, y, budget=Budget(deadline=0), runner=runner), solver)
    assert (solution.stop_reason, solution.iterations, solution.coefficients.any(axis=1).all()) == ("time_limit", 1, 1)
    assert runner.passes <= 10


def test_without_a_matrix_only_a_penalty_proves_the_minimum(monkeypatch):
    monkeypatch.setattr(hessian, "WIDEST_MATRIX", 5)
    problem = problem_of(*overlapping(200, 12))
    assert (fit(problem, "newton").converged, fit(problem, "newton", l2=1).converged) == (False, True)
