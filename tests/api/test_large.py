"""A table that does not fit in `--memory-limit` gives the results of one that does."""

from functools import partial

import numpy as np
import pyarrow.parquet as pq
import pytest

from lindisc.execution.memory import PassCost
from lindisc.training.folds import StratifiedFolds
from tests.awkward_table import MERGING, as_parquet, assert_as_good, assert_same_model, awkward_table, link, write_parts
from tests.server import Server, refused

TABLE = awkward_table(15_000)
COLUMNS = {"label": "kind", "weight_column": "weight"}


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    write_parts(TABLE, root / "parts", 7)
    pq.write_table(TABLE, root / "whole.parquet")
    with Server(tmp_path_factory.mktemp("tight"), "--source-root", root, "--memory-limit", "12MB") as server:
        link(server, "parts", "parts")
        link(server, "one-row-group", "whole.parquet")
        server.upload("stored", as_parquet(TABLE))
        yield server


@pytest.fixture(scope="module")
def roomy(server):
    server.upload("awkward", as_parquet(TABLE))
    return server


@pytest.mark.parametrize(("criterion", "options"), MERGING)
def test_disk_agrees_with_memory(tight, roomy, criterion, options):
    expected = roomy.train(criterion, dataset="awkward", options=options, **COLUMNS)
    for dataset in ("parts", "stored"):
        assert_same_model(tight.train(criterion, dataset=dataset, options=options, **COLUMNS), expected)


def test_auto_chooses_on_a_sample_and_fits_all_rows_from_disk(tight, roomy):
    assert_as_good(tight.train("auto", dataset="parts", **COLUMNS), roomy.train("auto", dataset="awkward", **COLUMNS))


def test_folds_and_metrics_do_not_depend_on_the_pieces(tight, roomy):
    options = {"cv": 3, "missing": "drop"}
    expected = roomy.train("fisher", dataset="awkward", options=options, **COLUMNS)
    measured = roomy.evaluate(expected, dataset="awkward")
    for dataset in ("parts", "one-row-group"):
        found = tight.train("fisher", dataset=dataset, options=options, **COLUMNS)
        assert_same_model(found, expected)
        assert found["cross_validation"]["confusion_matrix"] == expected["cross_validation"]["confusion_matrix"]
        assert tight.evaluate(found, dataset=dataset)["log_loss"] == pytest.approx(measured["log_loss"], rel=1e-8)


@pytest.mark.parametrize(
    ("criterion", "options"), [("ho-kashyap", {}), ("zero-one", {}), ("min-misclassification", {"solver": "qp"})]
)
def test_a_method_that_needs_all_rows_says_so_and_names_another(tight, criterion, options):
    body = {"dataset": "parts", "label": "kind", "options": options, "background": True}
    detail = refused(tight.post(f"/train/{criterion}", json=body), 413, "memory_limit")["detail"]
    assert "needs all rows" in detail
    assert "min-misclassification with its default solver" in detail


def test_folds_are_stratified_however_the_rows_are_cut():
    classes = np.random.default_rng(0).choice(3, 50_003, p=[0.9, 0.0999, 0.0001])
    sizes = np.bincount(classes)
    after = partial(StratifiedFolds, 7, 0, None, sizes, sizes.cumsum() - sizes)
    folds = after(np.zeros(3, int)).of_classes(classes)
    counts = np.bincount(classes * 7 + folds, minlength=21).reshape(3, 7)
    assert np.ptp(counts, axis=1).max() <= 1
    assert np.ptp(counts.sum(axis=0)) <= 1
    assert np.mean(folds[1:] == folds[:-1]) == pytest.approx(1 / 7, abs=0.01)
    for cut in (0, 1, 6_100, 50_002):
        assert (after(np.bincount(classes[:cut], minlength=3)).of_classes(classes[cut:]) == folds[cut:]).all()


def test_threads_give_way_to_memory():
    cost = PassCost(reading=40e6, summaries=10e6)
    assert [cost.threads(64, memory) for memory in (1e6, 1e9, 1e12)] == [1, 8, 64]
