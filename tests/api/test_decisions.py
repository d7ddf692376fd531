"""Reading a model, giving it a decision rule, and finding it again."""

import csv
import io
import uuid

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV

from tests.api.tables import as_csv, blobs, matrix, orchard, uploaded
from tests.server import refused, succeeded


def decided(server, model, **rule):
    return succeeded(server.post(f"/models/{model['id']}/decision", json=rule))


def scored_file(server, model, content, **parameters):
    response = server.post("/predict/file", content=content, params={"model": model["id"], **parameters})
    assert response.is_success, response.text
    return list(csv.DictReader(io.StringIO(response.text)))


@pytest.mark.parametrize(
    ("classes", "options", "rule"),
    [
        (2, {}, {"threshold": 0.2}),
        (2, {"positive_class": 0}, {"threshold": 0.8}),
        (2, {"positive_class": 0}, {"costs": {"1": 9}}),
        (3, {}, {"costs": {"0": 0.1, "2": 10}}),
    ],
)
def test_every_way_of_scoring_obeys_the_rule(server, classes, options, rule):
    x, labels = blobs(rows=150, width=2, classes=classes, spread=0.7)
    samples, options = matrix(x, labels), options | {"cv": 3}
    plain, trained = (server.train(**samples, options=options | more) for more in ({}, rule))
    before = server.predict(plain, samples=x.tolist(), probabilities=True)
    p, positive = np.array(before["probabilities"]), plain["positive_class"]
    if "threshold" in rule:
        expected = np.where(p[:, positive] >= rule["threshold"], positive, 1 - positive).tolist()
    else:
        expected = (p * [rule["costs"].get(str(label), 1) for label in range(classes)]).argmax(axis=1).tolist()
    assert expected != before["labels"]
    assert trained["report"]["errors"] == np.sum(labels != expected)
    later = decided(server, plain, **rule)
    assert (later["parent"], later["weights"], later["report"]) == (plain["id"], plain["weights"], None)
    if classes == 2:
        assert later["cross_validation"]["confusion_matrix"] == trained["cross_validation"]["confusion_matrix"]
    copy = succeeded(server.post("/models/import", content=server.get(f"/models/{later['id']}/export").content))
    tensors = {"inputs": [{"name": "x", "shape": x.shape, "datatype": "FP64", "data": x.tolist()}]}
    for model in (trained, later, copy):
        reply = server.predict(model, samples=x.tolist(), probabilities=True)
        assert (reply["labels"], reply["probabilities"]) == (expected, before["probabilities"])
        assert succeeded(server.post(f"/v2/models/{model['id']}/infer", json=tensors))["outputs"][0]["data"] == expected
        assert server.evaluate(model, **samples)["accuracy"] == np.mean(labels == expected)
    content = as_csv([{"column_1": a, "column_2": b} for a, b in x.tolist()])
    assert [int(row["label"]) for row in scored_file(server, later, content)] == expected
    assert server.update(later, **samples)["options"].items() >= rule.items()
    assert server.predict(decided(server, later), samples=x.tolist())["labels"] == before["labels"]


@pytest.mark.parametrize("rule", [{"threshold": 0.5}, {"costs": {"plum": 2}}, {"costs": {"pear": 0}}])
def test_a_rule_that_does_not_fit_is_refused(server, rule):
    refused(server.post("/train/mse", json={"records": orchard(), "label": "kind", "options": rule}), 422)
    model = server.train(records=orchard(), label="kind")
    problem = refused(server.post(f"/models/{model['id']}/decision", json=rule), 422)
    assert problem["errors"][0]["pointer"].startswith(f"/{next(iter(rule))}")


def test_costs_do_as_well_as_a_tuned_threshold(server):
    random = np.random.default_rng(0)
    x = random.standard_normal((24_000, 3))
    labels = (x @ [1.2, -0.8, 0.3] - 4.4 + random.logistic(size=len(x)) > 0).astype(int)
    assert labels.mean() == pytest.approx(0.03, abs=0.005)

    def cost(true, given):
        return np.mean((true != given) * np.where(true, 10, 1))

    peer = TunedThresholdClassifierCV(LogisticRegression(), scoring=make_scorer(cost, greater_is_better=False), cv=3)
    theirs = cost(labels[6000:], peer.fit(x[:6000], labels[:6000]).predict(x[6000:]))
    for criterion in ("logistic", "mse"):
        model = server.train(criterion, **matrix(x[:6000], labels[:6000]), options={"costs": {"1": 10}})
        ours = server.evaluate(model, **matrix(x[6000:], labels[6000:]))["cost"]
        assert ours == pytest.approx(cost(labels[6000:], server.predict(model, samples=x[6000:].tolist())["labels"]))
        assert ours <= 1.05 * theirs


def test_terms_are_ranked_by_the_spread_of_what_they_add(server):
    records = orchard()
    model = server.train("logistic", records=records, label="kind")
    terms = succeeded(server.get(f"/models/{model['id']}/terms"))
    reply = server.predict(model, records=records, explain=True)
    added = np.array(reply["contributions"])
    spreads = dict(zip(reply["columns"], np.sqrt(added.var(axis=0).mean(axis=0)), strict=True))
    assert [item["name"] for item in terms["items"]] == sorted(spreads, key=spreads.get, reverse=True)
    assert {item["name"]: item["influence"] for item in terms["items"]} == pytest.approx(spreads)
    colour = next(item for item in terms["items"] if item["name"] == "colour")
    (level,) = (level for level in colour["levels"] if level["label"] == records[0]["colour"])
    assert_allclose(level["values"], added[0, :, reply["columns"].index("colour")])
    assert server.train("logistic", records=records, label="kind", store=False, terms=True)["terms"] == terms


def test_a_scored_file_gives_each_rows_strongest_terms(server):
    records = [{"id": f"r{row}", **record} for row, record in enumerate(orchard())]
    model = server.train("logistic", records=records, label="kind")
    reply = server.predict(model, records=records, explain=True)
    rows = scored_file(server, model, as_csv(records), keep="id", explain=3)
    for row, label, added in zip(rows, reply["labels"], reply["contributions"], strict=True):
        terms = zip(reply["columns"], added[model["classes"].index(label)], strict=True)
        for rank, (name, value) in enumerate(sorted(terms, key=lambda term: -abs(term[1]))[:3], 1):
            assert (row[f"reason_{rank}"], float(row[f"reason_{rank}_value"])) == (name, pytest.approx(value))
    assert list(rows[0])[::10] == ["id", "reason_3_value"]


def test_rare_levels_shrink_towards_the_average(server):
    records = [{"shop": f"s{row}", "y": row % 2} for row in range(1500)]
    records += [{"shop": "large", "y": int(row % 10 > 0)} for row in range(200)]
    model = server.train("logistic", records=records, label="y", encode={"shop": "category"})
    reply = server.predict(model, records=[{"shop": name} for name in ("s1", "large", "new")], explain=True)
    rare, large, unseen = np.ravel(reply["contributions"])
    assert abs(unseen) < 1e-12 and abs(rare) < 0.3 < 1.5 < large


def test_models_are_found_by_what_they_learnt_from(server):
    dataset, team = uploaded(server, orchard()), uuid.uuid4().hex + ":'%"
    body = {"dataset": dataset, "label": "kind"}
    first = server.train(**body, tags={"team": team, "stage": "trial"})
    second = server.train("fisher", **body, tags={"team": team}, options={"cv": 3})
    third = server.update(first, records=orchard(seed=1))

    def found(**filters):
        return [item["id"] for item in succeeded(server.get("/models", params=filters))["items"]]

    assert found(dataset=dataset, label="kind") == [second["id"], first["id"]]
    assert found(tag=[f"team:{team}", "stage:trial"]) == [third["id"], first["id"]]
    assert found(dataset=dataset, criterion="fisher") == [second["id"]]
    assert found(dataset=dataset, label="other") == []
    figures = [item["figure"] for item in succeeded(server.get("/models", params={"tag": f"team:{team}"}))["items"]]
    assert [figure["measured_on"] for figure in figures] == ["update", "held_out", "training"]
    assert figures[1]["accuracy"] == second["cross_validation"]["accuracy"]
    refused(server.get("/models", params={"lable": "kind"}), 422)
