"""What the mixed-integer programme proves, against brute force."""

import numpy as np
import pytest

from lindisc.criteria.zero_one import ZeroOneOptions
from lindisc.errors import InvalidInput
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.rows import Block
from lindisc.solvers.problem import Budget
from lindisc.solvers.zero_one.distinct import Distinct
from lindisc.solvers.zero_one.exact import prove
from tests.solvers.zero_one_support import fewest_by_planes, fewest_by_subsets, fit, noisy, wrong


def assert_proved(solution, fewest):
    assert solution.objective == solution.lower_bound == pytest.approx(fewest)
    assert (solution.converged, solution.notices) == (True, ())
    assert solution.stop_reason == ("optimal" if fewest else "separated")


@pytest.mark.parametrize("seed", range(6))
def test_two_classes(seed):
    x, labels = noisy(18, 1 + seed % 3, seed=seed)
    weights = np.random.default_rng(seed).uniform(0.2, 3, len(x)) if seed % 2 else None
    assert_proved(fit(x, labels, weights, solver="exact"), fewest_by_planes(x, labels, weights))


@pytest.mark.parametrize("seed", range(6))
def test_points_on_a_grid_with_ties_and_more_classes(seed):
    x, labels = np.random.default_rng(seed).integers(0, 3, (8, 2)), np.arange(8) % (2 + seed % 2)
    assert_proved(fit(x, labels, solver="exact"), fewest_by_subsets(x, labels))


@pytest.mark.parametrize("classes", [2, 3])
def test_the_programme_finds_the_minimum_from_a_bad_start(classes):
    x, labels = noisy(9, 1, classes)
    samples = Distinct.of(Block(DenseMatrix(x), labels), classes)
    start = samples.judge(samples.always(0))
    proof = prove(samples, start, 1e4, 0, Budget())
    assert proof.found.errors == proof.lower_bound == fewest_by_subsets(x, labels) < start.errors


def test_a_proof_states_its_bound_and_never_exceeds_the_count():
    # Only a steep discriminant tells 3 from 3.001, so within this bound the programme's minimum is 2.
    solution = fit([1, 2, 3, 3.001, 5, 6, -30], [0, 0, 0, 1, 1, 1, 1], solver="exact", weight_bound=100.0)
    assert (solution.objective, solution.lower_bound, solution.weight_bound) == (1, 1, 100)
    ZeroOneOptions(solver="exact", **solution.resolved).check()


def test_out_of_time_it_reports_the_gap():
    x, labels = noisy(150, 2)
    labels[::3] = 1 - labels[::3]
    solution = fit(x, labels, solver="exact", time_limit=0.3)
    assert (solution.converged, solution.stop_reason, solution.weight_bound) == (False, "time_limit", 1e4)
    assert 0 <= solution.lower_bound < fewest_by_planes(x, labels) <= solution.objective
    assert solution.objective == wrong(solution, x, labels).sum()
    assert "time_limit" in solution.notices[0].message


def test_a_large_problem_is_refused():
    with pytest.raises(InvalidInput, match="Use solver search") as refusal:
        fit(*noisy(1001, 2, 3), solver="exact")
    assert refusal.value.faults[0].pointer == "/options/solver"
