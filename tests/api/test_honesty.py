"""A model does not look better, or surer, than it is."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from tests.api.tables import blobs, matrix, uploaded, warning
from tests.server import refused

FILES = Path(__file__).parent / "files"
CALIBRATED = [
    *((name, {}) for name in ("mse", "min-misclassification", "ho-kashyap", "perceptron")),
    ("zero-one", {"max_iterations": 1}),
    *((name, {"class_weight": "balanced"}) for name in ("mse", "logistic", "fisher")),
]


def trained_on(server, file, criterion="logistic", **options):
    return server.train(criterion, dataset=uploaded(server, (FILES / file).read_bytes()), label="y", options=options)


def rare(rows, bias, seed):
    random = np.random.default_rng(seed)
    x = random.standard_normal((rows, 3))
    return x, (x @ [1.2, -0.8, 0] + bias + random.logistic(size=rows) > 0).astype(int)


@pytest.mark.parametrize(("criterion", "options"), [each for each in CALIBRATED if each[0] != "zero-one"])
def test_a_rare_class_gets_its_true_probability(server, criterion, options):
    model = trained_on(server, "rare-class.csv", criterion, **options)
    table = np.loadtxt(FILES / "rare-class.csv", delimiter=",", skiprows=1)
    likeliest = LogisticRegression(C=np.inf).fit(table[:, :1], table[:, 1]).predict_proba([[2.5]])[0, 1]
    found = server.predict(model, samples=[[2.5]], probabilities=True)["probabilities"][0][1]
    assert found == pytest.approx(likeliest, abs=0.003)
    assert found == pytest.approx(0.24, abs=0.04)


@pytest.mark.parametrize(("criterion", "options"), CALIBRATED)
@pytest.mark.parametrize("bias", [-4.8, -2.9])
def test_log_loss_is_that_of_the_best_sigmoid_of_the_scores(server, criterion, options, bias):
    (x, labels), (new, new_labels) = rare(3000, bias, 0), rare(3000, bias, 1)
    assert 0.015 < labels.mean() < 0.11
    model = server.train(criterion, **matrix(x, labels), options=options)
    scores, new_scores = (rows @ np.transpose(model["weights"]) for rows in (x, new))
    unit = scores.std() or 1
    best = LogisticRegression(C=np.inf).fit(scores / unit, labels).predict_proba(new_scores / unit)
    assert server.evaluate(model, **matrix(new, new_labels))["log_loss"] <= 1.02 * log_loss(new_labels, best)


@pytest.mark.parametrize("criterion", ["fisher", "logistic"])
def test_log_odds_are_kept(server, criterion):
    model = server.train(criterion, **matrix(*rare(300, -2, 0)))
    assert (model["probability_scale"], model["probability_offsets"]) == (1, None)


@pytest.mark.parametrize("criterion", ["mse", "min-misclassification", "perceptron"])
def test_noise_that_is_fitted_perfectly_gives_no_confidence(server, criterion):
    random = np.random.default_rng(0)
    x, labels = random.standard_normal((260, 90)), np.arange(260) % 2
    model = server.train(criterion, **matrix(x[:60], labels[:60]))
    assert model["report"]["errors"] == 0
    assert server.evaluate(model, **matrix(x[60:], labels[60:]))["log_loss"] < 0.8


def test_a_saved_index_is_no_feature(server):
    model = trained_on(server, "repeated-index.csv", cv=5)
    assert "index" in warning(model, "column_left_out")
    assert model["cross_validation"]["roc_auc"] == pytest.approx(0.56, abs=0.05)


def test_a_numeric_id_is_left_out_unless_features_names_it(server):
    x, labels = blobs(rows=200, width=1, spread=0.5)
    records = [{"patient_id": 1000 + row, "x": x[row, 0], "y": int(labels[row])} for row in range(200)]
    for form in ({"records": records}, {"dataset": uploaded(server, records)}):
        model = server.train("logistic", **form, label="y")
        assert model["feature_names"] == ["x"]
        assert "patient_id" in warning(model, "column_left_out")
        kept = server.train("logistic", **form, label="y", features=["patient_id", "x"])
        assert "patient_id" in warning(kept, "label_leak")


def test_copies_stay_in_one_fold(server):
    assert trained_on(server, "noise-thrice.csv", cv=5)["cross_validation"]["accuracy"] < 0.65


def test_rows_that_are_alike_by_chance_do_not(server):
    records = [{"level": "abcd"[row % 4], "y": row % 2} for row in range(80)]
    assert server.train(records=records, label="y", options={"cv": 4})["cross_validation"]["accuracy"] == 1


def test_only_the_rows_without_a_label_are_dropped(server):
    records = [{"a": None if row % 2 else row % 7, "b": row % 5 or None, "y": row % 3 == 0} for row in range(300)]
    records[17]["y"] = None
    problem = refused(server.post("/train/logistic", json={"records": records, "label": "y"}), 422, "missing_label")
    assert "unlabelled" in problem["detail"]
    model = server.train("logistic", records=records, label="y", options={"unlabelled": "drop"})
    assert model["report"]["samples"] == server.evaluate(model, records=records, unlabelled="drop")["samples"] == 299


def test_a_class_that_is_never_predicted_is_named_beside_the_baseline(server):
    model = trained_on(server, "rare-class.csv", "mse")
    assert "class 1" in warning(model, "class_never_predicted")
    assert model["report"]["baseline_errors"] == model["report"]["errors"] == min(model["class_totals"])


def test_nearly_equal_columns_with_huge_opposite_weights_are_named(server):
    x, labels = rare(300, 0, 0)
    assert server.train(**matrix(x, labels))["warnings"] == []
    x[:, 2] = x[:, 0] + 1e-6 * x[:, 2]
    message = warning(server.train(**matrix(x, labels)), "opposite_weights")
    assert "column_1" in message and "column_3" in message


@pytest.mark.parametrize("rows", [1, 300])
def test_scoring_names_a_column_far_outside_training(server, rows):
    records = [{"amount": 10 + row % 40, "age": 20 + row % 31, "y": row % 40 > 25} for row in range(100)]
    model = server.train(records=records, label="y")
    assert server.predict(model, records=[{"amount": 70, "age": 18}] * rows)["warnings"] == []
    message = warning(server.predict(model, records=[{"amount": 2000, "age": 30}] * rows), "far_values")
    assert f"{rows} in 'amount'" in message and "age" not in message
    updated = server.update(model, records=[{"amount": 2000, "age": 30, "y": True}])
    assert server.predict(updated, records=[{"amount": 2000, "age": 30}] * rows)["warnings"] == []


def test_a_skewed_column_has_its_true_deviation(server):
    values = np.random.default_rng(0).lognormal(0, 3, 200_000).round(3)
    text = "x,y\n" + "".join(f"{value},{row % 2}\n" for row, value in enumerate(values.tolist()))
    model = server.train(dataset=uploaded(server, text.encode()), label="y")
    assert model["columns"][0]["deviation"] == pytest.approx(values.std(), rel=1e-9)


@pytest.mark.parametrize(
    ("criterion", "weights", "options"),
    [
        *((name, [1e308, 1, 1e308, 1, 1, 1], {}) for name in ("mse", "logistic", "fisher", "perceptron")),
        *((name, [5e-324, 1, 1, 1, 1, 1], {"tune": True}) for name in ("mse", "logistic", "min-misclassification")),
        ("mse", [5e-324] * 6, {"cv": 2}),
        ("zero-one", [5e-324, 1e149, 1, 1e-200, 1e100, 5e-324], {"class_weight": "balanced", "cv": 2}),
        ("zero-one", [5e-324, 1e149] * 3, {"class_weight": "balanced", "cv": 2}),
    ],
)
def test_extreme_weights_give_a_model_or_a_refusal(server, criterion, weights, options):
    body = {
        "samples": [[0], [1], [0], [2], [3], [1]],
        "labels": [0, 1] * 3,
        "sample_weights": weights,
        "options": options,
    }
    assert server.post(f"/train/{criterion}", json=body).status_code in (201, 422)


def patients():
    """Each patient's rows are alike, and the label is the patient's own: nothing carries over to a new one."""
    random = np.random.default_rng(0)
    traits = random.standard_normal((40, 25)).repeat(6, axis=0) + 0.1 * random.standard_normal((240, 25))
    return [
        {"patient_id": row // 6 + 100, **{f"x{j}": value for j, value in enumerate(each)}, "y": row // 6 % 2}
        for row, each in enumerate(traits.tolist())
    ]


def test_a_group_stays_in_one_fold(server):
    body = {"dataset": uploaded(server, patients()), "label": "y"}
    flattered = server.train("logistic", **body, exclude=["patient_id"], options={"cv": 5})
    assert "patient_id" in warning(flattered, "possible_group")
    honest = server.train("logistic", **body, group_column="patient_id", options={"cv": 5, "tune": True})
    assert "patient_id" not in honest["feature_names"]
    assert honest["cross_validation"]["samples"] == 240
    assert honest["cross_validation"]["accuracy"] < 0.65 < 0.9 < flattered["cross_validation"]["accuracy"]


@pytest.mark.parametrize("as_date", [False, True])
def test_a_fold_is_validated_on_later_rows(server, as_date):
    random = np.random.default_rng(0)
    days, x = random.permutation(600), random.standard_normal(600)
    labels = (x * np.where(days < 300, 1, -3) + 0.5 * random.logistic(size=600) > 0).astype(int)
    times = (np.datetime64("2024-01-01") + days).astype(str) if as_date else days
    records = [
        {"day": day, "x": value, "y": y} for day, value, y in zip(times.tolist(), x, labels.tolist(), strict=True)
    ]
    model = server.train("logistic", records=records, label="y", time_column="day", options={"cv": 5})
    assert model["feature_names"] == ["x"]
    right = 0
    for edge in range(100, 600, 100):
        later = (days >= edge) & (days < edge + 100)
        peer = LogisticRegression().fit(x[days < edge, None] / x[days < edge].std(), labels[days < edge])
        right += (peer.predict(x[later, None] / x[days < edge].std()) == labels[later]).sum()
    assert (model["cross_validation"]["samples"], model["cross_validation"]["accuracy"]) == (500, right / 500)


def test_the_deadline_ends_the_folds_and_keeps_what_there_is(server):
    model = server.train(**matrix(*blobs(rows=200)), options={"cv": 100, "time_limit": 1e-4})
    assert "1 of the 100 folds" in warning(model["cross_validation"], "folds_left_out")
    assert model["cross_validation"]["samples"] == 2
