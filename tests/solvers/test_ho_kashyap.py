"""Ho-Kashyap against its textbook form, and its verdicts against a linear program."""

from collections import Counter

import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.datasets import load_iris, load_wine

from lindisc.errors import TooLarge
from tests.solvers.training import XOR, assert_close, blobs, codes, errors, fit, problem_of


def signed(x, classes):
    return np.column_stack([np.ones(len(x)), x]) * (2 * classes - 1)[:, None]


def test_follows_the_textbook():
    x, classes = blobs(60, 3, apart=0.7)
    y, b = signed(x, classes), np.linspace(1, 3, 60)
    solution = fit("ho-kashyap", problem_of(x, classes, margins=b), step=0.4, max_iterations=6, tolerance=0)
    for objective in solution.history:
        a = np.linalg.pinv(y) @ b
        e = y @ a - b
        assert objective == pytest.approx(e @ e)
        b = b + 0.4 * (e + np.abs(e))
    assert solution.iterations == 6
    assert_close(solution, a)


def test_no_verdict_contradicts_a_linear_program():
    random, verdicts = np.random.default_rng(0), Counter()
    for trial in range(100):
        count, width = random.integers(4, 40), random.integers(1, 7)
        # Small integers give ties, repeated rows and samples that lie on the best boundary.
        x = random.integers(3, size=(count, width)) * 1.0 if trial % 2 else random.normal(size=(count, width))
        noisy = x @ random.normal(size=width) + random.choice([0.001, 0.3, 1]) * random.normal(size=count)
        classes = (noisy > np.median(noisy)).astype(int)
        truth = linprog(np.zeros(width + 1), -signed(x, classes), -np.ones(count), bounds=(None, None)).status == 0
        for limit in (2, 500):
            solution = fit("ho-kashyap", problem_of(x + 100, classes), max_iterations=limit)
            assert solution.separable in (None, truth)
            assert ("separability_undecided" in codes(solution)) == (solution.separable is None)
        verdicts[solution.separable] += 1
    assert min(verdicts[True], verdicts[False]) > 25
    assert verdicts[None] < 8


@pytest.mark.parametrize("gap", [1e-3, 1e-6, 1e-9])
def test_a_narrow_gap_is_not_called_overlap(gap):
    x = np.concatenate([np.linspace(-3, 0, 30), np.linspace(gap, 40, 20)])
    assert fit("ho-kashyap", problem_of(x, x > 0, count=2), max_iterations=300).separable is not False


def test_xor_cannot_be_separated():
    solution = fit("ho-kashyap", problem_of(*XOR))
    assert (solution.separable, solution.converged) == (False, True)


@pytest.mark.parametrize(("load", "separable", "most_errors"), [(load_wine, True, 0), (load_iris, False, 8)])
def test_several_classes_are_separable_if_each_is_from_the_rest(load, separable, most_errors):
    problem = problem_of(*load(return_X_y=True))
    solution = fit("ho-kashyap", problem, max_iterations=500)
    assert solution.separable is separable
    assert errors(solution, problem) <= most_errors


def test_refuses_samples_that_it_cannot_hold():
    with pytest.raises(TooLarge, match="min-misclassification"):
        fit("ho-kashyap", problem_of(*blobs(10_000, 3), memory=1e5))
