"""Evaluate, `cv` and `tune`, against scikit-learn and against folds built by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.calibration import calibration_curve

from lindisc.matrix.coding import Coding
from lindisc.model import metrics as our_metrics
from lindisc.model.classifier import Classifier
from tests.api.tables import blobs, coefficients, matrix, orchard, uploaded
from tests.server import refused


@pytest.mark.parametrize(("classes", "options"), [(2, {}), (2, {"positive_class": 0}), (4, {})])
@pytest.mark.parametrize("weighted", [False, True])
def test_metrics_match_scikit_learn(server, classes, options, weighted):
    x, labels = blobs(rows=200, width=2, classes=classes, spread=0.7)
    x = x.round(-1) + [[0.01, 0]] * (labels[:, None] + np.arange(200)[:, None] % 3)  # Many scores tie.
    model = server.train(**matrix(x[::2], labels[::2]), options=options)
    weights = np.random.default_rng(1).uniform(0.1, 3, len(x)) if weighted else None
    found = server.evaluate(model, **matrix(x, labels), sample_weights=weights.tolist() if weighted else None)
    reply = server.predict(model, samples=x.tolist(), probabilities=True)
    pair, by = (labels, reply["labels"]), {"sample_weight": weights}
    assert found["accuracy"] == pytest.approx(metrics.accuracy_score(*pair, **by))
    assert found["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(*pair, **by))
    assert found["log_loss"] == pytest.approx(metrics.log_loss(labels, reply["probabilities"], **by))
    assert_allclose(found["confusion_matrix"], metrics.confusion_matrix(*pair, **by))
    per_class = [[row[name] for row in found["per_class"]] for name in ("precision", "recall", "f1", "support")]
    assert_allclose(per_class, metrics.precision_recall_fscore_support(*pair, **by, zero_division=0))
    p, tally = np.array(reply["probabilities"]), np.bincount(labels, weights)
    assert found["baseline_accuracy"] == pytest.approx(tally.max() / tally.sum())
    assert found["brier"] == pytest.approx(metrics.brier_score_loss(labels, p if classes > 2 else p[:, 1], **by))
    assert sum(each["samples"] for each in found["calibration"]) == pytest.approx(tally.sum())
    if classes == 2:
        positive, chance = labels == model["positive_class"], p[:, model["positive_class"]]
        expected = metrics.average_precision_score(positive, np.ravel(reply["scores"]), **by)
        assert found["average_precision"] == pytest.approx(expected)
        for row in found["thresholds"][::12]:
            flagged = chance >= row["threshold"]
            expected = metrics.precision_recall_fscore_support(
                positive, flagged, **by, average="binary", zero_division=0
            )
            assert_allclose([row["precision"], row["recall"]], expected[:2])
            assert row["flagged"] == pytest.approx(np.average(flagged, weights=weights))
        if not weighted:
            bins = [[each[name] for each in found["calibration"]] for name in ("observed", "predicted")]
            assert_allclose(bins, calibration_curve(positive, chance, n_bins=10))
        expected = metrics.roc_auc_score(labels == model["positive_class"], np.ravel(reply["scores"]), **by)
        assert found["roc_auc"] == pytest.approx(expected)
    else:
        assert found["roc_auc"] is None


def test_the_roc_curve_stays_bounded_and_close(monkeypatch):
    monkeypatch.setattr(our_metrics, "MAX_DISTINCT_SCORES", 2000)
    random = np.random.default_rng(0)
    labels = random.integers(2, size=30_000)
    scores = random.standard_normal((len(labels), 1)) + labels[:, None]
    parts = [
        our_metrics.Measures.of(Classifier([0, 1], Coding(2), None, None, None), part, classes, None)
        for part, classes in zip(np.split(scores, 30), np.split(labels, 30), strict=True)
    ]
    ranking = sum(parts[1:], parts[0]).ranking
    assert sum(run.shape[1] for run in ranking.runs) <= 4000
    assert ranking.areas()[0] == pytest.approx(metrics.roc_auc_score(labels, scores[:, 0]), abs=1e-4)
    assert ranking.areas()[1] == pytest.approx(metrics.average_precision_score(labels, scores[:, 0]), abs=2e-3)


def test_an_unknown_label_is_named(server):
    records = orchard()
    model = server.train(records=records, label="kind")
    name = uploaded(server, [record | {"kind": record["kind"] + "s"} for record in records])
    problem = refused(server.post(f"/models/{model['id']}/evaluate", json={"dataset": name}), 422, "unknown_label")
    assert "'apples'" in problem["detail"]
    assert (problem["errors"][0]["row"], problem["errors"][0]["column"]) == (1, "kind")


@pytest.mark.parametrize(
    ("criterion", "options"), [("mse", {"l2": 3}), ("mse", {"tune": True}), ("logistic", {"class_weight": "balanced"})]
)
def test_nothing_leaks_into_a_fold(server, criterion, options):
    """With a fold per row the folds are known, so each can be trained as a request of its own."""
    records = orchard(20)
    records[0] |= {"grams": 900, "colour": "blue"}
    found = server.train(criterion, records=records, label="kind", options=options | {"cv": 20})["cross_validation"]
    losses = []
    for row, record in enumerate(records):
        model = server.train(criterion, records=records[:row] + records[row + 1 :], label="kind", options=options)
        losses.append(server.evaluate(model, records=[record])["log_loss"])
    assert found["log_loss"] == pytest.approx(np.mean(losses), rel=1e-6)


def test_folds_are_stratified_and_follow_the_seed(server):
    x, labels = (part[:33] for part in blobs(rows=60, seed=3))
    first, again, other = (
        server.train(**matrix(x, labels), options={"cv": 3, "seed": seed})["cross_validation"] for seed in (1, 1, 2)
    )
    assert first == again != other
    assert [row["support"] for row in first["per_class"]] == [30, 3]


def test_a_class_of_one_row_cannot_be_validated(server):
    body = matrix([[1], [2], [3], [4]], list("aaab")) | {"options": {"cv": 2}}
    assert "'b'" in refused(server.post("/train/mse", json=body), 422, "too_few_samples")["detail"]


@pytest.mark.parametrize("criterion", ["mse", "min-misclassification", "logistic", "fisher"])
def test_tuning_shows_its_curve_and_uses_its_choice(server, criterion):
    body = matrix(*blobs(rows=50, width=35, spread=0.3))
    model = server.train(criterion, **body, options={"tune": True})
    curve = model["tuning"]
    assert curve["losses"][curve["values"].index(curve["chosen"])] == pytest.approx(min(curve["losses"]))
    assert model["options"][curve["option"]] == curve["chosen"] > 0
    direct = server.train(criterion, **body, options={curve["option"]: curve["chosen"]})
    assert_allclose(coefficients(model), coefficients(direct))
