"""What holds for every member of the least-squares family, and updates from stored moments."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from lindisc.errors import InvalidInput
from lindisc.matrix.runner import Threads
from tests.solvers.training import XOR, S, assert_close, blobs, errors, fit, problem_of, update

MEMBERS = {
    "pinv": ("mse", {}),
    "gradient": ("mse", {"solver": "gradient"}),
    "lms": ("mse", {"solver": "lms"}),
    "fisher": ("fisher", {}),
    "perceptron": ("perceptron", {"max_iterations": 10}),
    "ho-kashyap": ("ho-kashyap", {"max_iterations": 20}),
}
every_member = pytest.mark.parametrize("member", MEMBERS)


def train(member, problem):
    name, options = MEMBERS[member]
    return fit(name, problem, **options)


class Pickling:
    """Sends work and summaries through pickle, as a cluster would."""

    def reduce(self, parts, summarise, merge):
        summarise, merge = pickle.loads(pickle.dumps((summarise, merge)))
        return Threads(2).reduce(parts, lambda part: pickle.loads(pickle.dumps(summarise(part))), merge)


@every_member
def test_blocks_threads_layout_and_memory_change_nothing(member, tmp_path):
    x, classes = blobs(24_000, 5, classes=3)
    x = np.column_stack([x + 1e6, np.full(len(x), 0.7), classes == 1, classes != 1])[
        :, : 6 if member == "fisher" else 8
    ]
    x[::50, 6:] = 1 - x[::50, 6:]
    memory = np.inf if member == "ho-kashyap" else 4e5
    other = problem_of(np.asfortranarray(x), classes, block=1700, memory=memory, scratch=tmp_path)
    other = replace(other, rows=replace(other.rows, runner=Pickling()))
    expected, actual = train(member, problem_of(x, classes, block=10**6)), train(member, other)
    assert_close(actual.coefficients[:, 1:], expected.coefficients[:, 1:], 1e-8)
    assert (actual.coefficients[:, 6] == 0).all()


@pytest.mark.parametrize("member", ["pinv", "gradient", "fisher", "ho-kashyap"])
def test_a_weight_equals_copies(member):
    x, classes = blobs(50, 4, classes=3)
    copies = np.arange(50) % 4 + 1
    weighted = train(member, problem_of(x, classes, copies))
    repeated = train(member, problem_of(np.repeat(x, copies, axis=0), np.repeat(classes, copies)))
    assert_close(weighted, repeated)
    assert weighted.objective == pytest.approx(repeated.objective)


@every_member
@pytest.mark.parametrize(("factor", "offset"), [(1, 1.7e9), (1e140, 0), (1e-140, 0)])
def test_units_do_not_matter(member, factor, offset):
    problem = problem_of(S[0] * factor + offset, S[1])
    solution = train(member, problem)
    assert errors(solution, problem) == 0
    assert solution.coefficients[0, 1] * factor == pytest.approx(train(member, problem_of(*S)).coefficients[0, 1])


@every_member
@pytest.mark.parametrize("factor", [1e170, 1e-170])
def test_values_that_cannot_be_squared_are_refused(member, factor):
    with pytest.raises(InvalidInput, match="feature 1"):
        train(member, problem_of(S[0] * factor, S[1]))


@pytest.mark.parametrize("member", [member for member in MEMBERS if member != "perceptron"])
@pytest.mark.parametrize("copies", [1, 7])
def test_xor_scores_exactly_zero(member, copies):
    assert not train(member, problem_of(XOR[0] * copies, XOR[1] * copies, block=3)).coefficients.any()


@every_member
def test_a_difference_in_the_last_bit_is_no_feature(member):
    x = np.column_stack([np.arange(6), [0.3] * 3 + [0.1 + 0.2] * 3])
    assert train(member, problem_of(x, [0, 0, 0, 1, 1, 1])).coefficients[0, 2] == 0


@pytest.mark.parametrize(("name", "options"), [("mse", {}), ("mse", {"l2": 2}), ("fisher", {"shrinkage": 0.1})])
@pytest.mark.parametrize("balanced", [False, True])
@pytest.mark.parametrize(("count", "width", "class_count"), [(300, 4, 2), (300, 4, 3), (24, 30, 3)])
def test_updates_equal_a_refit(name, options, balanced, count, width, class_count):
    x, classes = blobs(count, width, class_count)
    random = np.random.default_rng(0)
    weights, margins = random.uniform(0.5, 3, (2, count))
    # The last feature starts to vary only in an update.
    x = np.column_stack([x + 1e8, np.arange(count) % 3 == 1])
    options = options | {"class_weight": "balanced" if balanced else "none"}
    seen = np.zeros(count, dtype=bool)

    def problem(rows):
        seen[rows] = True
        totals = np.bincount(classes[seen], weights[seen])
        factors = totals.mean() / totals if balanced else None
        b = margins[rows] if name == "mse" else None
        return problem_of(x[rows], classes[rows], weights[rows], b, class_count, factors, block=40)

    solution = fit(name, problem(slice(0, None, 3)), **options)
    for rows in (slice(1, 2), slice(4, None, 3), slice(2, None, 3)):
        solution = update(name, solution, problem(rows), **options)
    refit = fit(name, problem(slice(None)), **options)
    assert_close(solution.coefficients[:, 1:], refit.coefficients[:, 1:])
    assert_close(solution, refit)
    assert solution.objective == pytest.approx(refit.objective, abs=1e-9)


@pytest.mark.parametrize("member", ["pinv", "fisher", "lms", "perceptron"])
def test_the_state_holds_no_sample(member):
    x, classes = blobs(40, 3)
    assert not any(np.isin(array, x).any() for array in train(member, problem_of(x, classes)).state.values())
