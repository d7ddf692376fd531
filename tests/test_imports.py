"""The process that scores stays small and starts quickly, because it loads no heavy library."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.api.tables import orchard
from tests.server import Server

HEAVY = ["scipy", "numba", "llvmlite", "pyarrow", "clarabel", "highspy", "python_calamine"]


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs /proc")
def test_scoring_loads_no_heavy_library_and_starts_no_process(server, tmp_path):
    model = server.train(records=orchard(), label="kind")
    with Server(tmp_path, data_dir=server.data_dir) as scorer:
        assert len(scorer.predict(model, records=orchard(), probabilities=True, explain=True)["labels"]) == 90
        (process,) = scorer.processes()
        mapped = {part for item in process.memory_maps() for part in Path(item.path).parts}
    assert "numpy" in mapped
    assert not [part for part in mapped if part.lstrip("_").startswith(tuple(HEAVY))]


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs /proc")
def test_a_first_small_training_needs_no_process_and_never_loads_a_heavy_library(server, tmp_path):
    with Server(tmp_path) as cold:
        for criterion in ("mse", "fisher", "logistic", "min-misclassification"):
            request = {"records": orchard(), "label": "kind"}
            assert cold.train(criterion, **request)["weights"] == server.train(criterion, **request)["weights"]
        assert len(cold.processes()) == 1
    # The same for every criterion, whether or not it then does the work there.
    program = f"""
import sys, pathlib, orjson
from lindisc.training.train import *
from lindisc.settings import Settings
context = Context(Settings(data_dir=pathlib.Path({str(tmp_path)!r})), pathlib.Path({str(tmp_path)!r}), "")
for name, criterion in CRITERIA.items():
    for options in [{{}}, *[{{"l1": 0.1}}] * ("l1" in criterion.options.model_fields)]:
        train_if_light(context, name, orjson.dumps({request!r} | {{"options": options}}))
print(*sys.modules)
"""
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not set(loaded) & set(HEAVY)
