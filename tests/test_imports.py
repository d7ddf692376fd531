"""The process that scores stays small and starts quickly, because it loads no heavy library."""

from pathlib import Path

import pytest

from tests.api.tables import orchard
from tests.server import Server

HEAVY = ["scipy", "numba", "llvmlite", "polars", "pyarrow", "clarabel", "highspy", "fastexcel"]


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs /proc")
def test_scoring_loads_no_heavy_library_and_starts_no_process(server, tmp_path):
    model = server.train(records=orchard(), label="kind")
    with Server(tmp_path, data_dir=server.data_dir) as scorer:
        assert len(scorer.predict(model, records=orchard(), probabilities=True, explain=True)["labels"]) == 90
        (process,) = scorer.processes()
        mapped = {part for item in process.memory_maps() for part in Path(item.path).parts}
    assert "numpy" in mapped
    assert not [part for part in mapped if part.lstrip("_").startswith(tuple(HEAVY))]
