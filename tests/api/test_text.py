"""The `text` encoding, and `auto` on prose, against a real server."""

import csv
import io

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

from tests.api.tables import uploaded
from tests.server import refused, succeeded

TOPICS = {
    "card": ["card", "lost", "stolen", "pin"],
    "money": ["refund", "charged", "fee", "payment"],
    "app": ["login", "password", "crashes", "screen"],
}
FILLERS = "my the is was I please help why today again a it not with and since".split()  # noqa: SIM905
AS_TEXT = {"label": "topic", "encode": {"message": "text"}}


def messages(count=90, topics=("card", "money", "app"), seed=0):
    random, records = np.random.default_rng(seed), []
    for index in range(count):
        topic = topics[index % len(topics)]
        words = [*random.choice(TOPICS[topic], 2), *random.choice(FILLERS, 6)]
        records.append({"message": " ".join(random.permutation(words)).capitalize() + ".", "topic": topic})
    return records


def typed(*texts):
    return [{"message": text} for text in texts]


def scores(server, model, records):
    return np.array(server.predict(model, records=records)["scores"])


@pytest.fixture(scope="module")
def model(server):
    return server.train("logistic", records=messages(), **AS_TEXT)


@pytest.mark.parametrize("criterion", ["mse", "min-misclassification", "logistic", "perceptron"])
def test_criteria_learn_from_text(server, criterion):
    model = server.train(criterion, records=messages(), **AS_TEXT)
    assert (model["weights"], model["feature_names"]) == ([], [])
    assert server.evaluate(model, records=messages(seed=1), label="topic")["accuracy"] > 0.95


def test_case_and_typography_change_no_score(server, model):
    found = scores(server, model, typed("my card isn't lost", "MY  ＣＡＲＤ isn’t\nLost"))
    assert found[0].tolist() == found[1].tolist()


def test_a_misspelt_word_is_known_by_its_grams(server, model):
    assert server.predict(model, records=typed("refunds", "pasword", "stolenn"))["labels"] == ["money", "app", "card"]


def test_a_text_scores_the_same_alone_in_a_file_and_after_an_import(server, model):
    records = [*messages(5, seed=2), *typed('a "stray quote, and\na line', "猫")]
    together = scores(server, model, records)
    assert_allclose([scores(server, model, [record])[0] for record in records], together, atol=1e-12)
    file = io.StringIO()
    csv.writer(file).writerows([["id", "message"], *enumerate(record["message"] for record in records)])
    scored = server.post("/predict/file", params={"model": model["id"]}, content=file.getvalue()).text
    assert_allclose(
        [list(map(float, row[1:])) for row in list(csv.reader(io.StringIO(scored)))[1:]], together, atol=1e-12
    )
    copy = succeeded(server.post("/models/import", content=server.get(f"/models/{model['id']}/export").content))
    assert_allclose(scores(server, copy, records), together, atol=1e-12)


def test_empty_and_unknown_texts_get_the_bias_and_a_warning(server, model):
    reply = server.predict(model, records=typed(None, "", "Привет"))
    assert reply["scores"] == [model["bias"]] * 3
    assert {each["code"]: each["message"][-16:] for each in reply["warnings"]} == {
        "missing_values": " 2 in 'message'.",
        "unseen_words": " 1 in 'message'.",
    }


def test_explanations_name_the_words_that_decided(server, model):
    reply = server.predict(model, records=typed("Why is my Refund late?", None), explain=True)
    assert_allclose(np.sum(reply["contributions"], axis=2) + reply["baseline"], reply["scores"], atol=1e-9)
    words, none = reply["words"]
    assert (words[0]["column"], words[0]["word"], none) == ("message", "refund", [])
    contribution = reply["contributions"][0][reply["classes"].index("money")][0]
    assert sum(word["value"] for word in words) == pytest.approx(contribution)


def test_weights_equal_repeated_rows(server):
    records, copies = messages(30), np.resize([1, 3, 0, 2], 30)
    weighted = server.train("mse", records=records, sample_weights=copies.tolist(), **AS_TEXT)
    repeated = server.train("mse", records=np.repeat(records, copies).tolist(), **AS_TEXT)
    assert_allclose(scores(server, weighted, records), scores(server, repeated, records), atol=1e-5)


def test_records_and_datasets_give_one_model(server, model):
    stored = server.train("logistic", dataset=uploaded(server, messages()), **AS_TEXT)
    assert_allclose(scores(server, stored, messages(9, seed=3)), scores(server, model, messages(9, seed=3)), atol=1e-6)


def test_two_texts_stand_beside_a_number_and_a_category(server):
    """Each of the four columns decides a quarter of the rows."""
    records = []
    for index in range(80):
        record, side = {"message": "hello there", "title": None, "size": 0, "shop": "c"}, index % 2
        column = list(record)[index // 2 % 4]
        cells = {"message": ("bad", "good"), "title": ("坏", "好"), "size": (-1, 1), "shop": "ab"}
        records.append(record | {column: cells[column][side], "topic": side})
    model = server.train("logistic", records=records, label="topic", encode={"message": "text", "title": "text"})
    reply = server.predict(model, records=records, explain=True)
    assert reply["labels"] == [record["topic"] for record in records]
    assert reply["columns"] == ["message", "title", "size", "shop"]
    assert {"column": "title", "word": "好", "value": pytest.approx(reply["contributions"][3][0][1])} in reply["words"][
        3
    ]


def test_a_column_without_a_word_adds_nothing(server):
    records = [{"message": "\u200b", "size": size, "topic": size > 2} for size in range(6)]
    model = server.train("logistic", records=records, options={"l2": 1, "cv": 2}, **AS_TEXT)
    reply = server.predict(model, records=[{"message": "hello", "size": 5}], explain=True)
    assert (reply["labels"], reply["contributions"][0][0][0]) == ([True], 0)


def test_an_overlong_text_is_refused_with_its_place(server, model):
    response = server.post("/predict", json={"model": model["id"], "records": typed("fine", "word " * 200_001)})
    assert "Row 2, column 'message'" in refused(response, 422, "text_too_long")["detail"]


@pytest.mark.parametrize("change", [{"vocabulary": " a \n"}, {"vocabulary": "", "worths": []}, {"cells": -1}])
def test_a_damaged_export_is_refused(server, model, change):
    export = server.get(f"/models/{model['id']}/export").json()
    export["model"]["columns"][0] |= change
    refused(server.post("/models/import", json=export), 422)


def test_terms_give_the_strongest_words_of_each_class(server):
    model = server.train("auto", records=messages(topics=("card", "money")), **AS_TEXT)
    (term,) = succeeded(server.get(f"/models/{model['id']}/terms"))["items"]
    assert {each["label"]: set(each["words"][:4]) for each in term["words"]} == {
        topic: set(TOPICS[topic]) for topic in ("card", "money")
    }
    assert term["influence"] > 1


def noisy(count, seed, flipped):
    """Two topics, of which one has a fifth of the rows, with a share of the labels drawn anew."""
    random, records = np.random.default_rng(seed), messages(count, ("card", *["money"] * 4), seed)
    drawn = random.choice(["card", "money"], count, p=[0.2, 0.8])
    return [
        each | {"topic": new} if random.random() < flipped else each for each, new in zip(records, drawn, strict=True)
    ]


@pytest.mark.parametrize(("flipped", "least_loss"), [(0.3, 0.3235), (1, 0.5004)], ids=["noisy", "noise"])
def test_auto_is_calibrated_and_its_validation_is_honest(server, flipped, least_loss):
    model = server.train("auto", records=noisy(1500, 0, flipped), **AS_TEXT)
    new, validated = server.evaluate(model, records=noisy(3000, 1, flipped), label="topic"), model["cross_validation"]
    assert new["log_loss"] < least_loss + 0.06
    assert validated["log_loss"] == pytest.approx(new["log_loss"], abs=0.04)
    assert validated["accuracy"] == pytest.approx(new["accuracy"], abs=0.03)


def test_auto_moves_only_the_labels_for_balanced_classes_and_ignores_the_scale_of_weights(server):
    records = noisy(300, 0, 0.6)
    plain, balanced, weighted = (
        server.predict(server.train("auto", records=records, **AS_TEXT, **more), records=records, probabilities=True)
        for more in ({}, {"options": {"class_weight": "balanced"}}, {"sample_weights": [1e-4] * 300})
    )
    assert_allclose(balanced["probabilities"], plain["probabilities"], atol=1e-6)
    assert_allclose(weighted["probabilities"], plain["probabilities"], atol=1e-4)
    assert balanced["labels"].count("card") > plain["labels"].count("card")


def with_a_size(count, seed, text_matters):
    """The label is likely where the size is far from 0, which no straight line shows."""
    random, records = np.random.default_rng(seed), []
    for record in messages(count, ("card", "money"), seed):
        size = random.uniform(-2, 2)
        log_odds = 3 * (size**2 - 1.3) + text_matters * (2 if record["topic"] == "card" else -2)
        records.append({"size": size, "message": record["message"], "topic": bool(random.logistic() < log_odds)})
    return records


def test_auto_blends_text_with_curves_of_the_other_columns(server):
    records, new = with_a_size(800, 0, True), with_a_size(2000, 1, True)
    both, table = (
        server.train("auto", records=records, **body) for body in (AS_TEXT, {"label": "topic", "features": ["size"]})
    )
    assert [(term["name"], term["type"]) for term in both["columns"]] == [("size", "curve"), ("message", "text")]
    losses = [server.evaluate(each, records=new, label="topic")["log_loss"] for each in (both, table)]
    assert losses[0] < losses[1] - 0.04
    assert both["cross_validation"]["log_loss"] == pytest.approx(losses[0], abs=0.05)


def test_auto_validates_despite_classes_of_one_row(server):
    rare = [{"message": f"rare words {index}", "topic": f"rare {index}"} for index in range(7)]
    model = server.train("auto", records=messages() + rare, **AS_TEXT)
    assert model["cross_validation"]["samples"] >= 90
    assert server.evaluate(model, records=messages(seed=1), label="topic")["accuracy"] > 0.95


def test_auto_learns_from_two_texts(server):
    records = [{"message": "good day", "topic": "a"}, {"message": "bad night", "topic": "b"}]
    model = server.train("auto", records=records, **AS_TEXT)
    assert server.predict(model, records=typed("good", "bad"))["labels"] == ["a", "b"]
    assert "not_validated" in [warning["code"] for warning in model["warnings"]]


def test_auto_finds_the_prose_in_any_script_and_leaves_identifiers_out(server):
    random, subjects = (
        np.random.default_rng(0),
        {"card": ["银行卡", "丢失", "密码"], "money": ["退款", "手续费", "转账"]},
    )
    fillers = ["我的", "请问", "为什么", "今天", "还没有", "怎么办", "谢谢"]
    records = [
        {"ticket": f"T-{random.integers(10**8):x}", "topic": topic}
        | {"message": "".join(random.permutation([*random.choice(words, 2), *random.choice(fillers, 4)])) + "？"}
        for topic, words in [*subjects.items()] * 40
    ]
    model = server.train("auto", dataset=uploaded(server, records), label="topic")
    assert [(term["name"], term["type"]) for term in model["columns"]] == [("message", "text")]
    assert server.predict(model, records=typed("卡丢了", "我要退款"))["labels"] == ["card", "money"]


def test_repeated_texts_stay_in_one_fold(server):
    model = server.train("auto", records=noisy(500, 0, 1) * 3, **AS_TEXT)
    assert model["cross_validation"]["log_loss"] > 0.45


def test_auto_chooses_the_penalty_of_sparse_columns_whatever_their_units(server):
    random = np.random.default_rng(0)
    x = random.normal(size=(600, 30)) * (random.random((600, 30)) < 0.3)
    labels, x = x[:, :15].sum(axis=1) > 0, csr_array(x * np.logspace(-3, 3, 30))
    sparse = {"indptr": x.indptr.tolist(), "indices": x.indices.tolist(), "values": x.data.tolist(), "width": 30}
    model = server.train("auto", sparse=sparse, labels=labels.tolist())
    assert [trial["name"][:12] for trial in model["selection"] if trial["chosen"]] == ["standardised"]
    assert model["cross_validation"]["accuracy"] > 0.92
