"""Sparse samples over HTTP: the inline form and LIBSVM files."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from tests.server import refused, succeeded
from tests.solvers.sparse_cases import bags

LINE = {"indptr": [0, 1, 2, 3, 4], "indices": [0, 0, 0, 0], "values": [1, 2, 4, 5], "width": 1}


def inline(x):
    rows = {"indptr": x.indptr, "indices": x.indices, "values": x.data}
    return {"sparse": {name: array.tolist() for name, array in rows.items()} | {"width": x.shape[1]}}


def libsvm(x, labels):
    x.indices, x.indptr = x.indices.astype(np.int32), x.indptr.astype(np.int32)
    dump_svmlight_file(x, labels, file := io.BytesIO(), zero_based=True)
    return file.getvalue()


def exported(server, model):
    return succeeded(server.get(f"/models/{model['id']}/export"))["model"]


def spread(count=300, cells=120):
    """More features than any dense solver takes."""
    random = np.random.default_rng(0)
    labels, indices = np.arange(count) % 2, random.choice(np.arange(2, 10**7), (count, cells), replace=False)
    indices[:, 0] = labels
    indptr = np.arange(count + 1) * cells
    return sparse.csr_array((np.ones(indices.size), indices.ravel(), indptr), (count, 10**7)), labels


@pytest.mark.parametrize("criterion", ["mse", "min-misclassification", "logistic", "svm", "fisher"])
def test_both_forms_give_one_model_and_score_in_both(server, criterion):
    x, labels = bags(90, 12, cells=5, classes=3)
    x = x[:, np.flatnonzero(x.sum(axis=0))]
    forms, common = [inline(x), {"samples": x.toarray().tolist()}], {"labels": labels.tolist()}
    of_sparse, of_dense = (server.train(criterion, **form, **common, sample_weights=[1, 2, 3] * 30) for form in forms)
    assert (of_sparse["weights"], of_sparse["feature_names"]) == ([], [])
    assert_allclose(exported(server, of_sparse)["weights"], of_dense["weights"], rtol=1e-6, atol=1e-9)
    expected = x @ np.transpose(of_dense["weights"]) + of_dense["bias"]
    for model in (of_sparse, of_dense):
        for form in forms:
            assert_allclose(server.predict(model, **form)["scores"], expected, atol=1e-6)


def test_ten_million_features_cost_only_their_cells(server):
    x, labels = spread()
    model = server.train("logistic", **inline(x), labels=labels.tolist(), options={"standardize": False, "cv": 3})
    assert (model["report"]["converged"], model["report"]["errors"]) == (True, 0)
    assert model["cross_validation"]["accuracy"] == 1
    (term,) = succeeded(server.get(f"/models/{model['id']}/terms"))["items"]
    assert [side["words"][0] for side in term["words"]] == ["features[0]", "features[1]"]

    export = server.get(f"/models/{model['id']}/export").content
    assert len(export) < 100 * x.nnz
    copy = succeeded(server.post("/models/import", content=export))
    assert server.predict(copy, **inline(x[:5]))["scores"] == server.predict(model, **inline(x[:5]))["scores"]


@pytest.mark.parametrize(
    ("criterion", "options"),
    [("fisher", {}), ("zero-one", {}), ("ho-kashyap", {}), ("min-misclassification", {"solver": "qp"})],
)
def test_a_criterion_that_cannot_names_one_that_can(server, criterion, options):
    x, labels = spread()
    response = server.post(f"/train/{criterion}", json={**inline(x), "labels": labels.tolist(), "options": options})
    assert "logistic" in refused(response, 413, "too_many_features")["detail"]


def test_an_unseen_index_and_an_empty_row_add_nothing(server):
    model = server.train(sparse=LINE | {"width": 9}, labels=list("aabb"))
    rows = {"indptr": [0, 1, 4, 4], "indices": [0, 7, 0, 50], "values": [4, 1e9, 4, -3], "width": 99}
    reply = server.predict(model, sparse=rows, explain=True)
    assert_allclose(reply["scores"], [[0.6], [0.6], [-1.8]])
    assert_allclose(np.sum(reply["contributions"], axis=2) + reply["baseline"], reply["scores"])


def test_an_update_learns_from_sparse_rows(server):
    parent = server.train(sparse=LINE, labels=list("aabb"))
    child = server.update(parent, sparse=LINE | {"values": [0, 3, 6, 9]}, labels=list("aabb"))
    whole = server.train(samples=[[1], [2], [4], [5], [0], [3], [6], [9]], labels=list("aabbaabb"))
    assert_allclose(exported(server, child)["weights"], whole["weights"])


@pytest.mark.parametrize(
    ("change", "pointer"),
    [
        ({"indptr": [1, 1, 2, 3, 4]}, "/sparse/indptr"),
        ({"indptr": [0, 2, 1, 3, 4]}, "/sparse/indptr"),
        ({"indptr": [0, 1, 2, 3, 5]}, "/sparse/indptr"),
        ({"indptr": [0]}, "/sparse/indptr"),
        ({"indptr": [0, 1, 1, 3, 4]}, "/sparse/indices/2"),
        ({"indices": [0, 1, 0, 0]}, "/sparse/indices/1"),
        ({"indices": [0, 0, -1, 0]}, "/sparse/indices/2"),
        ({"indices": [0, 0, 0, 0.5]}, "/sparse/indices/3"),
        ({"values": [1, 2, 3]}, "/sparse/values"),
        ({"values": [1, None, 3, 4]}, "/sparse/values/1"),
        ({"width": 10**7 + 1}, "/sparse/width"),
        ({"indptr": [0, 1, 2, 4], "indices": [0, 0, 0, 1], "width": 2}, "/labels"),
    ],
)
def test_bad_rows_are_refused_at_their_place(server, change, pointer):
    response = server.post("/train/mse", json={"sparse": LINE | change, "labels": list("aabb")})
    assert refused(response, 422)["errors"][0]["pointer"] == pointer


def test_sparse_rows_are_no_category(server):
    body = {"sparse": LINE, "labels": list("aabb"), "categorical": ["features"]}
    refused(server.post("/train/svm", json=body), 422, "invalid_cell")


def test_rows_without_any_cell_are_refused(server):
    rows = {"indptr": [0, 0, 0], "indices": [], "values": [], "width": 5}
    refused(server.post("/train/svm", json={"sparse": rows, "labels": [0, 1]}), 422, "no_features")


def test_a_libsvm_file_trains_evaluates_and_scores(server):
    x, labels = bags(120, 40)
    content = libsvm(x, 2 * labels - 1)
    dataset = server.upload("bags", gzip.compress(content))
    assert [(column["name"], column["type"]) for column in dataset["columns"]] == [
        ("label", "integer"),
        ("features", "sparse"),
    ]
    assert len(succeeded(server.get("/datasets/bags/rows?limit=2"))["rows"]) == 2
    model = server.train("svm", dataset="bags", label="label")
    expected = server.predict(server.train("svm", **inline(x), labels=labels.tolist()), **inline(x))["scores"]
    assert model["classes"] == [-1, 1]
    assert_allclose(server.predict(model, dataset="bags")["scores"], expected, atol=1e-6)
    assert server.evaluate(model, dataset="bags")["accuracy"] == pytest.approx(1 - model["report"]["errors"] / 120)
    unlabelled = b"".join(line.partition(b" ")[2] + b" 999:5\n" for line in content.splitlines())
    for file in (content, unlabelled):
        scored = server.post("/predict/file", params={"model": model["id"]}, content=file)
        assert_allclose(pd.read_csv(io.BytesIO(scored.content))[["score"]], expected, atol=1e-6)


def test_a_full_libsvm_file_has_numeric_features(server):
    server.upload("full", b"-1 1:-0.7 2:-0.6\n-1 1:-1.0 2:-0.5\n+1 1:0.2 2:0.2\n+1 1:0.9 2:-0.0\n")
    model = server.train("logistic", dataset="full", label="label")
    assert exported(server, model)["feature_names"] == ["features[1]", "features[2]"]


def test_copies_of_a_row_stay_in_one_fold(server):
    x, _ = bags(40, 300)
    labels = np.random.default_rng(0).integers(2, size=40).tolist()
    model = server.train("logistic", **inline(sparse.vstack([x] * 3, "csr")), labels=labels * 3, options={"cv": 5})
    assert model["cross_validation"]["accuracy"] < 0.7


@pytest.mark.parametrize("criterion", ["mse", "min-misclassification", "logistic"])
def test_tune_chooses_l1_and_drops_the_noise(server, criterion):
    random = np.random.default_rng(0)
    x = random.normal(size=(120, 30))
    labels = x[:, 0] - x[:, 1] + random.normal(size=120) > 0
    options = {"l1": 0.123, "l2": 0.1, "tune": True}
    model = server.train(criterion, samples=x.tolist(), labels=labels.tolist(), options=options)
    assert model["tuning"]["option"] == "l1"
    assert 0.123 in model["tuning"]["values"]
    assert (model["options"]["l1"], model["options"]["l2"]) == (model["tuning"]["chosen"], 0.1)
    assert all(model["weights"][0][:2])
    assert model["weights"][0].count(0) >= 15


def test_mse_tunes_in_folds_when_rows_are_copies(server):
    """Left out singly, a row of noise would be predicted by its copies, and the faintest penalty would win."""
    random = np.random.default_rng(0)
    x, labels = random.normal(size=(30, 40)).tolist(), random.integers(2, size=30).tolist()
    tuning = server.train(samples=x * 3, labels=labels * 3, options={"tune": True})["tuning"]
    assert "folds" in tuning["method"]
    assert min(tuning["losses"]) > 0.8
