"""Text and dates give the same model from memory, from disk and on a cluster."""

import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

from tests.api.test_dates import visits
from tests.api.test_text import noisy
from tests.awkward_table import as_parquet, link, write_parts
from tests.cluster import LocalCluster
from tests.server import Server

RECORDS = [text | {"when": visit["when"]} for text, visit in zip(noisy(6000, 0, 0.2), visits(6000), strict=True)]


def probabilities(server, criterion, encode):
    model = server.train(criterion, dataset="messages", label="topic", features=list(encode), encode=encode)
    return server.predict(model, records=RECORDS[:200], probabilities=True)["probabilities"]


@pytest.fixture(scope="module", params=["disk", "cluster"])
def elsewhere(request, tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    write_parts(pa.Table.from_pylist(RECORDS), root / "parts", 5)
    with LocalCluster(tmp_path_factory.mktemp("cluster")) as cluster:
        flags = ["--memory-limit", "48MB"]
        if request.param == "cluster":
            cluster.start_scheduler()
            cluster.start_workers(2)
            flags = ["--dask-scheduler", cluster.address]
        with Server(tmp_path_factory.mktemp("server"), "--source-root", root, *flags) as server:
            link(server, "messages", "parts")
            yield server


@pytest.mark.parametrize(
    ("criterion", "encode", "tolerance"), [("logistic", {"when": "date"}, 1e-3), ("auto", {"message": "text"}, 0.02)]
)
def test_pieces_give_the_model_of_the_whole(server, elsewhere, criterion, encode, tolerance):
    server.upload("messages", as_parquet(pa.Table.from_pylist(RECORDS)))
    assert_allclose(
        probabilities(elsewhere, criterion, encode), probabilities(server, criterion, encode), atol=tolerance
    )
