"""Work that finds nothing ready: a first training, a command with no server, and large models that must be loaded."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import numpy as np

from tests.benchmarks import serving
from tests.benchmarks.data import made_up_table
from tests.benchmarks.harness import compare, heading, side_by_side
from tests.benchmarks.requests import as_frame, as_json
from tests.benchmarks.serving import call

SCRIPT = """
import sys, joblib, pandas
from sklearn.linear_model import {0}
table = pandas.read_csv(sys.argv[1])
x, y = table.drop(columns="y"), table["y"]
model = {0}().fit(x, y)
joblib.dump(model, sys.argv[2])
print(model.score(x, y))
"""
LARGE_MODELS, CLASSES, WIDTH = 5, 100, 20_000


def timed(*request):
    began = time.perf_counter()
    call(*request)
    return time.perf_counter() - began


def first_training(folder):
    x, labels = made_up_table(150, 4)
    body = as_json(samples=x, labels=labels)
    for criterion in ("mse", "logistic"):
        firsts, laters = [], []
        for _ in range(3):
            with serving.lindisc(folder / "first") as ours:
                first, *later = (timed(ours.port, "POST", f"/train/{criterion}", body) for _ in range(20))
            firsts.append(first)
            laters += later
        compare(
            f"The first `{criterion}`, 150 × 4",
            statistics.median(firsts),
            "a later one",
            statistics.median(laters),
            0.2,
        )


def command_line(folder):
    def run(*arguments):
        return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

    path = folder / "table.csv"
    for rows in (1000, 200_000):
        as_frame(*made_up_table(rows, 20)).round(6).to_csv(path, index=False)
        for criterion, estimator in (("mse", "RidgeClassifier"), ("logistic", "LogisticRegression")):
            ours = run("-m", "lindisc", "train", path, "--label", "y", "-c", criterion, "--data-dir", folder / "local")
            script = run("-c", SCRIPT.format(estimator), path, folder / "model.joblib")
            (mine, _), (theirs, _) = side_by_side(ours, script, repeats=3, pause=0)
            compare(f"`lindisc train -c {criterion}`, {rows:,} × 20", mine, f"a script with {estimator}", theirs, 1.5)


def score_in_turn(port, bodies):
    return [timed(port, "POST", "/predict", body) for body in bodies]


def while_large_models_load(folder):
    x = np.random.default_rng(0).standard_normal((2 * CLASSES, WIDTH)).round(2)
    with serving.lindisc(folder / "large") as ours:
        call(ours.port, "POST", "/train/mse", as_json(samples=[[1], [5]], labels=[0, 1], alias="small"))
        body = as_json(samples=x, labels=np.arange(len(x)) % CLASSES, alias="large0")
        assert np.size(json.loads(call(ours.port, "POST", "/train/mse", body))["weights"]) == 2_000_000
        export = call(ours.port, "GET", "/models/large0/export")
        for number in range(1, LARGE_MODELS):
            copy = json.loads(call(ours.port, "POST", "/models/import", export))["id"]
            call(ours.port, "PUT", f"/aliases/large{number}", as_json(model=copy))
    bodies = [as_json(model=f"large{number}", samples=x[:1]) for number in range(LARGE_MODELS)]
    row = as_json(model="small", samples=[[1]])
    # A quarter of the limit is for the cache, so under the small one every request loads its model.
    for title, flags, rounds in (
        ("that stay cached", (), 4),
        ("that evict each other", ("--memory-limit", "200MB"), 10),
    ):
        with (
            serving.lindisc(folder / "large", flags=flags) as ours,
            ProcessPoolExecutor(1) as pool,
            closing(HTTPConnection("127.0.0.1", ours.port)) as connection,
        ):
            large, waits = pool.submit(score_in_turn, ours.port, bodies * rounds), []
            while not large.done() and len(waits) < 100_000:
                began = time.perf_counter()
                connection.request("POST", "/predict", row)
                assert b"labels" in connection.getresponse().read()
                waits.append(time.perf_counter() - began)
                time.sleep(0.001)
            print(
                f"\nFive models of 2 million weights {title}, in turn: {np.median(large.result()) * 1e3:.1f} ms a row. "
                f"Another client's {len(waits):,} rows: p99 {np.quantile(waits, 0.99) * 1e3:.1f} ms (target 25), "
                f"worst {max(waits) * 1e3:.1f} ms."
            )


def main():
    parts = {"training": first_training, "command": command_line, "loading": while_large_models_load}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    heading("First requests")
    with tempfile.TemporaryDirectory() as folder:
        for name in parser.parse_args().parts or parts:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
