"""The `text` encoding, and `auto` on prose, against a real server."""

import csv
import io

import numpy as np
import pytest
from numpy.testing import assert_allclose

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
