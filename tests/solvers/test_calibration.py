import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from lindisc.matrix.coding import Coding
from lindisc.model.calibration import Calibration, calibrate, recalibrate

TWO = Coding(2)


def drawn(count, coding, scale, seed=0):
    random = np.random.default_rng(seed)
    scores = random.standard_normal((count, coding.discriminants))
    logits = scale * coding.logits(scores) - np.arange(coding.class_count)
    return scores, (logits + random.gumbel(size=logits.shape)).argmax(axis=1)


def fitted(scores, classes, coding=TWO, weights=None):
    with np.errstate(all="ignore"):
        return calibrate(scores, classes, np.ones(len(classes)) if weights is None else weights, coding)


@pytest.mark.parametrize("coding", [TWO, Coding(2, 0), Coding(5)])
def test_they_are_the_softmax_of_the_scaled_and_shifted_logits(coding):
    scores, _ = drawn(50, coding, 1)
    calibration = Calibration(2.5, np.arange(coding.class_count) / 3)
    logits = 2.5 * coding.logits(scores) + calibration.offsets
    assert_allclose(calibration.probabilities(scores, coding), softmax(logits, axis=1), rtol=1e-12)
    assert_allclose(calibration.log_probabilities(scores, coding), log_softmax(logits, axis=1), atol=1e-12)


@pytest.mark.parametrize("coding", [TWO, Coding(2, 0), Coding(3)])
@pytest.mark.parametrize("scale", [1e-300, 1, 1e300])
def test_they_are_finite_at_any_size_of_score(coding, scale):
    sizes = [0, 1e-300, -1e-300, 1e-17, 1, -1, 1.7e308, -1.7e308]
    scores = np.random.default_rng(0).choice(sizes, (400, coding.discriminants))
    calibration = Calibration(scale, np.arange(coding.class_count) / 3)
    assert np.isfinite(calibration.log_probabilities(scores, coding)).all()
    assert_allclose(calibration.probabilities(scores, coding).sum(axis=1), 1)


@pytest.mark.parametrize("coding", [TWO, Coding(2, 0), Coding(4)])
@pytest.mark.parametrize(("size", "shift"), [(1e-200, 0), (1, 0), (1, -50), (1e200, 0)])
def test_they_are_the_likeliest_whatever_the_size_of_the_scores(coding, size, shift):
    scores, classes = drawn(3000, coding, 2)
    logits, start = coding.logits(scores), np.ones(1 + coding.class_count)
    best = minimize(lambda a: -log_softmax(a[0] * logits + a[1:], axis=1)[np.arange(3000), classes].mean(), start).x
    found = fitted((scores + shift) * size, classes, coding)
    assert found.scale * size == pytest.approx(best[0], rel=2e-3)
    expected = softmax(best[0] * logits + best[1:], axis=1)
    assert_allclose(found.probabilities((scores + shift) * size, coding), expected, atol=2e-3)


def test_a_far_score_on_its_own_side_changes_nothing():
    scores, classes = drawn(500, TWO, 2)
    far = fitted(np.vstack([scores, [1e15]]), np.append(classes, 1))
    assert far.scale == pytest.approx(fitted(scores, classes).scale, rel=1e-2)


@pytest.mark.parametrize("scores", [[-1.2, -0.6, 0.6, 1.2], [0, 0, 0, 0], [2, 1, -1, -2], [-1e308, 0, 1e-300, 1e308]])
def test_the_scale_stays_positive_and_finite(scores):
    found = fitted(np.array(scores, float)[:, None], np.array([0, 0, 1, 1]))
    assert 0 < found.scale < 100
    assert 0 <= found.curvature[0, 0] < 100


def test_a_weight_is_a_number_of_copies():
    scores, classes = drawn(30, TWO, 3)
    counts = np.arange(30) % 3 + 1
    copied = fitted(scores.repeat(counts, axis=0), classes.repeat(counts))
    weighted = fitted(scores, classes, weights=counts.astype(float))
    assert [weighted.scale, *weighted.offsets] == pytest.approx([copied.scale, *copied.offsets], rel=1e-9)


def test_one_row_updates_end_near_the_fit_to_all_rows():
    scores, classes = drawn(1500, TWO, 2)
    found, whole = fitted(scores[:50], classes[:50]), fitted(scores, classes)
    for row in range(50, 1500):
        found = recalibrate(scores[row : row + 1], classes[row : row + 1], np.ones(1), TWO, found)
    assert [found.scale, *found.offsets] == pytest.approx([whole.scale, *whole.offsets], rel=0.02)
