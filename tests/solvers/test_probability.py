import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from lindisc.matrix.coding import Coding
from lindisc.model.calibration import fit_scale, log_probabilities, probabilities

TWO = Coding(2)


def drawn(count, coding, scale, seed=0):
    random = np.random.default_rng(seed)
    scores = random.standard_normal((count, coding.discriminants))
    logits = scale * coding.logits(scores)
    return scores, (logits + random.gumbel(size=logits.shape)).argmax(axis=1)


@pytest.mark.parametrize("coding", [TWO, Coding(2, 0), Coding(5)])
def test_they_are_the_softmax_of_the_scaled_logits(coding):
    scores, _ = drawn(50, coding, 1)
    logits = 2.5 * coding.logits(scores)
    np.testing.assert_allclose(probabilities(scores, coding, 2.5), softmax(logits, axis=1), rtol=1e-12)
    np.testing.assert_allclose(log_probabilities(scores, coding, 2.5), log_softmax(logits, axis=1), atol=1e-12)


@pytest.mark.parametrize("coding", [TWO, Coding(2, 0), Coding(3)])
@pytest.mark.parametrize("scale", [1e-300, 1, 1e300])
def test_the_likeliest_class_is_the_label_at_any_size_of_score(coding, scale):
    sizes = [0, 1e-300, -1e-300, 1e-17, 1, -1, 1.7e308, -1.7e308]
    scores = np.random.default_rng(0).choice(sizes, (400, coding.discriminants))
    for function in probabilities, log_probabilities:
        values = function(scores, coding, scale)
        assert np.isfinite(values).all()
        assert (values.argmax(axis=1) == coding.decide(scores)).all()
    np.testing.assert_allclose(probabilities(scores, coding, scale).sum(axis=1), 1)


@pytest.mark.parametrize("coding", [TWO, Coding(2, 0), Coding(4)])
@pytest.mark.parametrize("size", [1e-200, 1, 1e200])
def test_the_scale_is_the_likeliest_whatever_the_size_of_the_scores(coding, size):
    scores, classes = drawn(3000, coding, 2)
    logits = coding.logits(scores)
    best = minimize_scalar(lambda s: -log_softmax(s * logits, axis=1)[np.arange(3000), classes].sum(), (1, 3)).x
    assert fit_scale(scores * size, classes, None, coding).value * size == pytest.approx(best, rel=1e-3)


@pytest.mark.parametrize("scores", [[-1.2, -0.6, 0.6, 1.2], [0, 0, 0, 0], [2, 1, -1, -2], [-1e308, 0, 1e-300, 1e308]])
def test_the_scale_stays_positive_and_finite(scores):
    scale = fit_scale(np.array(scores, float)[:, None], np.array([0, 0, 1, 1]), None, TWO)
    assert 0 < scale.value < 100
    assert 0 <= scale.curvature < 100


def test_a_weight_is_a_number_of_copies():
    scores, classes = drawn(30, TWO, 3)
    counts = np.arange(30) % 3 + 1
    copied = fit_scale(scores.repeat(counts, axis=0), classes.repeat(counts), None, TWO)
    assert fit_scale(scores, classes, counts.astype(float), TWO) == pytest.approx(copied, rel=1e-9)


def test_one_row_updates_end_near_the_fit_to_all_rows():
    scores, classes = drawn(1500, TWO, 2)
    scale = fit_scale(scores[:50], classes[:50], None, TWO)
    for row in range(50, 1500):
        scale = fit_scale(scores[row : row + 1], classes[row : row + 1], None, TWO, scale)
    assert scale.value == pytest.approx(fit_scale(scores, classes, None, TWO).value, rel=0.02)
