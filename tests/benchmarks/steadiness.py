"""Scoring stays quick during a huge training request, and memory stays flat over many requests and models."""

import json
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import orjson

from tests.benchmarks import serving
from tests.benchmarks.data import made_up_table
from tests.benchmarks.serving import call, load

MODELS = 5000
_ANY_MODEL = """
local requests, turn = {}, 0
init = function()
  for model = 1, %d do requests[model] = wrk.format(nil, nil, nil, (wrk.body:gsub("NAME", "a" .. model))) end
end
request = function() turn = turn %% #requests + 1; return requests[turn] end
"""


def body_of(x, labels, **fields):
    return orjson.dumps({"samples": x, "labels": labels, **fields}, option=orjson.OPT_SERIALIZE_NUMPY)


def during_a_huge_request(ours, row):
    huge = body_of(*made_up_table(205_000, 50))
    connection, waits = HTTPConnection("127.0.0.1", ours.port), []
    with ThreadPoolExecutor(1) as pool:
        for _ in range(3):
            training = pool.submit(call, ours.port, "POST", "/train/mse", huge)
            while not training.done():
                began = time.perf_counter()
                connection.request("POST", "/predict", row.replace(b"NAME", b"a1"))
                assert b"labels" in connection.getresponse().read()
                waits.append(time.perf_counter() - began)
                time.sleep(0.001)
            assert json.loads(training.result())["status"] == "ready"
    print(
        f"During three trainings from {len(huge) / 1e6:.0f} MB of JSON, {len(waits):,} single rows were scored: "
        f"p99 {np.quantile(waits, 0.99) * 1e3:.1f} ms (target 25), worst {max(waits) * 1e3:.1f} ms (target 250).\n"
    )


def over_a_million_requests(ours, row):
    done, sizes = 0, []
    while done < 1_000_000 and len(sizes) < 60:
        done += load(ours.port, "/predict", row, 16, 8, lua=_ANY_MODEL % MODELS).requests
        sizes.append(f"{serving.resident(ours.pid) / 2**20:.1f} MiB after {done:,}")
    print(f"Memory while scoring {MODELS:,} models in turn: {'; '.join([*sizes[:-1:4], sizes[-1]])}.")


def main():
    x, labels = made_up_table(100, 30)
    row = orjson.dumps({"model": "NAME", "samples": x[:1].tolist()})
    print("\n## Steadiness\n")
    with tempfile.TemporaryDirectory() as folder:
        with serving.lindisc(Path(folder)) as ours:
            for number in range(1, MODELS + 1):
                call(ours.port, "POST", "/train/mse", body_of(x, labels, alias=f"a{number}"))
            during_a_huge_request(ours, row)
        with serving.lindisc(Path(folder)) as ours:
            over_a_million_requests(ours, row)


if __name__ == "__main__":
    main()
