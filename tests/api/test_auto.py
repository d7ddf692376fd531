"""What `auto` finds in tables whose truth is known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.metrics import log_loss

from tests.api.tables import matrix
from tests.server import refused, succeeded


def drawn(logits, seed=0):
    return (np.random.default_rng(seed + 100).random(len(logits)) < expit(logits)).astype(int)


def bent(rows, seed=0):
    """A wave in a, a product of b and c, and noise in d and e."""
    x = np.random.default_rng(seed).uniform(-2, 2, (rows, 5))
    logits = 1.5 * np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2]
    return x, drawn(logits, seed), logits


def train(server, x, labels, options=None, **body):
    return server.train("auto", **matrix(x, labels), feature_names=list("abcde")[: x.shape[1]], options=options, **body)


def chances(server, model, x):
    return np.array(server.predict(model, samples=np.asarray(x).tolist(), probabilities=True)["probabilities"])[:, 1]


def terms(server, model):
    return {item["name"]: item for item in succeeded(server.get(f"/models/{model['id']}/terms"))["items"]}


def chosen(model):
    return [trial["name"] for trial in model["selection"] if trial["chosen"]]


@pytest.fixture(scope="module")
def bent_model(server):
    return train(server, *bent(3000)[:2])


def test_it_finds_the_curve_and_the_pair(server, bent_model):
    x, labels, logits = bent(5000, seed=1)
    found = terms(server, bent_model)
    assert chosen(bent_model) == ["pairs"]
    assert list(found)[:2] == ["b × c", "a"]
    assert all(term["influence"] < 0.1 for term in list(found.values())[2:])
    assert len(found) < 6
    loss = log_loss(labels, chances(server, bent_model, x))
    assert loss < 1.02 * log_loss(labels, expit(logits))
    assert bent_model["cross_validation"]["log_loss"] == pytest.approx(loss, abs=0.04)


def test_the_true_curve_lies_within_the_standard_errors(server, bent_model):
    (curve,) = terms(server, bent_model)["a"]["curves"]
    at, values, errors = (np.ravel([point[key] for point in curve["points"]]) for key in ("at", "values", "errors"))
    distances = np.abs(values - 1.5 * np.sin(2 * at)) / errors
    assert np.mean(distances < 2) >= 0.85
    assert np.mean(distances) > 0.4


def test_max_pairs_0_gives_a_term_per_column(server):
    model = train(server, *bent(400)[:2], {"max_pairs": 0})
    assert [trial["name"] for trial in model["selection"]] == ["plain", "curves"]
    assert {column["name"] for column in model["columns"]} <= set("abcde")


def test_it_obeys_encode_and_pairs(server):
    model = train(server, *bent(400)[:2], encode={"a": "number", "d": "curve"}, pairs=[["d", "e"], ["c", "b"]])
    types = {column["name"]: column["type"] for column in model["columns"]}
    assert types.items() >= {"a": "number", "d": "curve", "d × e": "pair", "c × b": "pair"}.items()
    assert "b × c" not in types


def test_a_straight_rule_gets_the_plain_model(server):
    x = np.random.default_rng(0).standard_normal((300, 3))
    model = train(server, x, (x @ [1, -1, 1] > 0).astype(int))
    assert chosen(model) == ["plain"]
    assert {column["type"] for column in model["columns"]} == {"number"}


@pytest.mark.parametrize("shape", [(500, 12), (62, 2000)])
def test_validation_is_not_flattered_by_noise(server, shape):
    random = np.random.default_rng(0)
    model = server.train("auto", **matrix(random.standard_normal(shape), np.arange(shape[0]) % 2))
    new = server.evaluate(model, **matrix(random.standard_normal((200, shape[1])).round(2), np.arange(200) % 2))
    assert 0.67 < model["cross_validation"]["log_loss"] < 0.74
    assert 0.67 < new["log_loss"] < 0.74


def test_the_unit_of_the_weights_does_not_matter(server):
    x, labels, _ = bent(300)
    weights = np.random.default_rng(0).integers(50, 400, 300)
    small, large = (train(server, x, labels, sample_weights=(weights * unit).tolist()) for unit in (1e-4, 1))
    assert_allclose(chances(server, small, x), chances(server, large, x), atol=1e-3)


def test_a_table_of_counts_gives_its_shares(server):
    x, labels = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]).repeat(2, axis=0), np.tile([0, 1], 4)
    model = train(server, x, labels, sample_weights=[900, 100, 240, 760, 300, 700, 800, 200])
    assert_allclose(chances(server, model, x[::2]), [0.1, 0.76, 0.7, 0.2], atol=0.02)


def test_class_weight_moves_the_labels_and_not_the_probabilities(server):
    x = np.random.default_rng(0).standard_normal((400, 2))
    labels = drawn(x[:, 0] - 2)
    plain, balanced = (train(server, x, labels, {"class_weight": weight}) for weight in ("none", "balanced"))
    probabilities = chances(server, plain, x)
    assert_allclose(chances(server, balanced, x), probabilities, atol=1e-12)
    assert (
        server.predict(balanced, samples=x.tolist())["labels"] == (probabilities > labels.mean()).astype(int).tolist()
    )


def test_groups_keep_it_from_learning_who_is_who(server):
    random = np.random.default_rng(0)
    patients = random.standard_normal((60, 3))
    x, labels = patients.repeat(10, axis=0) + random.normal(0, 0.01, (600, 3)), (np.arange(600) // 10) % 2
    records = [
        dict(zip("abc", row, strict=True), who=f"p{index // 10}", y=int(labels[index])) for index, row in enumerate(x)
    ]
    new = random.standard_normal((200, 3))

    def confidence(**fields):
        return np.abs(chances(server, server.train("auto", records=records, label="y", **fields), new) - 0.5).mean()

    # With 60 patients, one draw of the folds gives anything from 0.02 to 0.17.
    assert np.mean([confidence(group_column="who", options={"seed": seed}) for seed in range(10)]) < 0.1
    assert confidence(exclude=["who"]) > 0.4


def test_later_dates_do_not_inherit_the_luck_of_the_last_day(server):
    days = np.arange(60).repeat(50)
    luck = np.append(np.random.default_rng(0).standard_normal(59), 3)
    dates = (np.datetime64("2024-01-01") + days).astype(str)
    records = [{"day": day, "y": label} for day, label in zip(dates, drawn(luck[days]).tolist(), strict=True)]
    model = server.train("auto", records=records, label="y", options={"max_pairs": 0})
    reply = server.predict(model, records=[{"day": dates[-1]}, {"day": "2024-04-01"}], probabilities=True)
    last, later = np.array(reply["probabilities"])[:, 1]
    assert last > 0.8
    assert 0.3 < later < 0.7


def test_the_time_limit_leaves_a_model_and_says_so(server):
    model = train(server, *bent(400)[:2], {"time_limit": 1e-6})
    assert (model["report"]["converged"], model["report"]["stop_reason"]) == (False, "time_limit")
    assert chosen(model) == ["plain"]
    assert model["cross_validation"]


def test_a_class_of_one_row_is_learnt_and_validated_around(server):
    x, labels, _ = bent(60)
    model = train(server, x, np.append(labels[1:], 2))
    assert model["classes"] == [0, 1, 2]
    assert model["cross_validation"]


def test_a_direction_needs_two_classes(server):
    body = matrix(np.arange(9)[:, None], np.arange(9) % 3) | {"feature_names": ["a"], "encode": {"a": "increasing"}}
    assert "two classes" in refused(server.post("/train/auto", json=body), 422)["detail"]
