"""Scoring over HTTP with one worker and 30 features, beside MLServer and a hand-written route."""

import argparse
import io
import json
import statistics
import tempfile
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeClassifier

from tests.benchmarks import serving
from tests.benchmarks.data import made_up_table
from tests.benchmarks.harness import compare, heading, side_by_side
from tests.benchmarks.serving import call, load

WIDTH = 30
NAMES = [f"x{index}" for index in range(WIDTH)]
INFER = "/v2/models/peer/infer"


def as_json(value):
    return json.dumps(value).encode()


def tensor(x):
    return as_json({"inputs": [{"name": "x", "shape": x.shape, "datatype": "FP64", "data": x.ravel().tolist()}]})


def binary_tensor(x):
    """What tritonclient sends by default."""
    described = {"name": "x", "shape": x.shape, "datatype": "FP64", "parameters": {"binary_data_size": x.nbytes}}
    head = as_json({"inputs": [described], "parameters": {"binary_data_output": True}})
    return head + x.tobytes(), {"Inference-Header-Content-Length": len(head)}


def as_records(x):
    """The last five columns become categories of four levels."""
    levels = np.array(["north", "east", "south", "west"])[np.digitize(x[:, -5:], [-0.7, 0, 0.7])]
    return [
        dict(zip(NAMES, [*row[:-5], *words], strict=True))
        for row, words in zip(x.tolist(), levels.tolist(), strict=True)
    ]


def train_ours(data_dir, x, labels):
    records = [record | {"y": label} for record, label in zip(as_records(x), labels.tolist(), strict=True)]
    with serving.lindisc(data_dir) as ours:
        call(ours.port, "POST", "/train/mse", as_json({"records": records, "label": "y", "alias": "mixed"}))
        body = {"samples": x.tolist(), "labels": labels.tolist(), "feature_names": NAMES}
        return json.loads(call(ours.port, "POST", "/train/mse", as_json(body)))["id"]


def in_turns(loads, seconds, rounds=3):
    """For each named load, the round with the median rate."""
    runs = {name: [] for name in loads}
    for _ in range(rounds):
        for name, (port, path, body, connections, *headers) in loads.items():
            runs[name].append(load(port, path, body, connections, seconds, *headers))
    return {name: sorted(found, key=lambda run: run.rate)[rounds // 2] for name, found in runs.items()}


def throughput(ours, mlserver, handwritten, model, x, seconds):
    for rows, connections, targets in ((1, 16, (5, 2.5)), (1000, 4, (2, 5))):
        part = x[:rows]
        loads = {
            "ours": (ours.port, "/predict", as_json({"model": model, "samples": part.tolist()}), connections),
            "MLServer": (mlserver.port, INFER, tensor(part), connections),
            "hand-written": (handwritten.port, "/predict", as_json({"samples": part.tolist()}), connections),
        }
        mine, theirs, plain = (json.loads(call(port, "POST", path, body)) for port, path, body, _ in loads.values())
        assert mine["labels"] == theirs["outputs"][0]["data"] == plain["labels"]
        if rows == 1:
            loads["record"] = (
                ours.port,
                "/predict",
                as_json({"model": "mixed", "records": as_records(part)}),
                connections,
            )
        else:
            body, headers = binary_tensor(part)
            loads["binary"] = (ours.port, f"/v2/models/{model}/infer", body, connections, headers)
        found = in_turns(loads, seconds)
        work = f"{rows:,} × {WIDTH} JSON, {connections} connections"
        for peer, target in zip(("MLServer", "hand-written"), targets, strict=True):
            compare(work, found["ours"].rate, peer, found[peer].rate, target, "/s")
            compare("its p99", found["ours"].p99, peer, found[peer].p99, 1 if rows == 1 else None)
        if rows == 1:
            compare(
                "1 record with 5 categories, by alias", found["record"].rate, "our 1 row", found["ours"].rate, 0.7, "/s"
            )
        else:
            compare(
                "1,000 × 30 binary tensors", found["binary"].rate, "MLServer, JSON", found["MLServer"].rate, 6, "/s"
            )


def bulk(ours, model, peer, folder):
    path = folder / "bulk.csv"
    pd.DataFrame(made_up_table(500_000, WIDTH, seed=1)[0].round(6), columns=NAMES).to_csv(path, index=False)

    def over_http():
        with path.open("rb") as file:
            return call(
                ours.port, "POST", f"/predict/file?model={model}", file, {"Content-Length": path.stat().st_size}
            )

    def in_process():
        x = pd.read_csv(path).to_numpy()
        scores = peer.decision_function(x)
        return pd.DataFrame({"label": peer.classes_[(scores > 0).astype(int)], "score": scores}).to_csv(index=False)

    (mine, reply), (theirs, text) = side_by_side(over_http, in_process)
    np.testing.assert_allclose(pd.read_csv(io.BytesIO(reply)), pd.read_csv(io.StringIO(text)), atol=1e-8)
    compare("500,000-row CSV through `/predict/file`", mine, "pandas, scikit-learn, `to_csv`", theirs, 2)


def start_up(start_ours, start_mlserver):
    found = {start_ours: [], start_mlserver: []}
    for _ in range(5):
        for start, runs in found.items():
            with start() as server:
                runs.append((server.seconds, serving.resident(server.pid)))
    mine, theirs = ([statistics.median(values) for values in zip(*runs, strict=True)] for runs in found.values())
    compare("Start to first prediction", mine[0], "MLServer", theirs[0], 2)
    compare("Idle memory, all processes", mine[1], "MLServer", theirs[1], 2, "MiB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mlserver", required=True, help="the environment that has MLServer")
    parser.add_argument("--seconds", type=int, default=3)
    arguments = parser.parse_args()
    x, labels = made_up_table(2000, WIDTH)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        peer, stored = RidgeClassifier(alpha=1e-9).fit(x, labels), folder / "peer/model.joblib"
        stored.parent.mkdir()
        joblib.dump(peer, stored)
        model = train_ours(folder / "data", x, labels)

        def start_ours():
            return serving.lindisc(
                folder / "data", ("POST", "/predict", as_json({"model": model, "samples": x[:1].tolist()}))
            )

        def start_mlserver():
            return serving.mlserver(arguments.mlserver, stored, ("POST", INFER, tensor(x[:1])))

        heading("Scoring")
        start_up(start_ours, start_mlserver)
        with start_ours() as ours, start_mlserver() as mlserver, serving.handwritten(stored) as handwritten:
            throughput(ours, mlserver, handwritten, model, x, arguments.seconds)
            bulk(ours, model, peer, folder)


if __name__ == "__main__":
    main()
