"""Uploads: beside pandas, beside an earlier version's source if one is named, and at ten times the rows."""

import argparse
import itertools
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import orjson
import pandas as pd
from numpy.testing import assert_allclose
from sklearn.linear_model import RidgeClassifier

from tests.benchmarks import serving
from tests.benchmarks.data import made_up_table
from tests.benchmarks.harness import compare, heading, side_by_side
from tests.benchmarks.requests import Ours, as_frame, coefficients, running
from tests.benchmarks.training import weights_of
from tests.server import free_port

NAMES = (f"file{number}" for number in itertools.count())


@contextmanager
def earlier_version(source):
    port = free_port()
    with TemporaryDirectory() as folder:
        command = [
            sys.executable,
            "-m",
            "lindisc",
            "serve",
            "--host",
            "127.0.0.1",
            "--port",
            port,
            "--data-dir",
            folder,
        ]
        with serving.started(command, port, ("GET", "/health"), {"PYTHONPATH": str(source)}) as started:
            yield Ours(started, Path(folder))


def upload(server, path):
    return lambda: orjson.loads(server.send("PUT", f"/datasets/{next(NAMES)}", path))["rows"]


def from_a_file(ours, x, labels):
    path = ours.folder / "table.csv"
    as_frame(x.round(6), labels).to_csv(path, index=False)

    def over_http():
        ours.send("PUT", f"/datasets/{(name := next(NAMES))}", path)
        return ours.train("mse", name)

    def in_process():
        frame = pd.read_csv(path)
        return RidgeClassifier(alpha=1e-9).fit(frame.drop(columns="y"), frame["y"])

    (mine, reply), (theirs, fitted) = side_by_side(over_http, in_process)
    assert_allclose(coefficients(reply)[0], weights_of(fitted), atol=1e-8)
    compare(f"Upload and `mse`, {len(x):,} × {x.shape[1]} CSV", mine, "`read_csv`, `RidgeClassifier`", theirs, 1.6)


def numbers(rows):
    x, labels = made_up_table(rows, 20, seed=7)
    return as_frame(x.round(4), np.array(["no", "yes"])[labels])


def with_words(rows):
    random, words = np.random.default_rng(0), np.array([f"level {number}" for number in range(30)])
    return numbers(rows).assign(**{f"x{index}": random.choice(words, rows) for index in range(10)})


def formats(ours, earlier):
    heading("Uploads, 200,000 × 20 (a twentieth for xlsx)")
    for holds, frame in (("numbers", numbers(200_000)), ("half words", with_words(200_000))):
        for form, write, read in (
            ("parquet", frame.to_parquet, pd.read_parquet),
            ("arrow", frame.to_feather, pd.read_feather),
            ("xlsx", partial(frame[:10_000].to_excel, index=False), partial(pd.read_excel, engine="calamine")),
        ):
            write(path := ours.folder / f"table.{form}")
            peer = upload(earlier, path) if earlier else lambda read=read, path=path: len(read(path))
            (mine, rows), (theirs, other_rows) = side_by_side(upload(ours, path), peer)
            assert rows == other_rows
            compare(f"{form}, {holds}", mine, "the earlier version" if earlier else "pandas", theirs, earlier and 2)


def growth(ours):
    heading("A CSV file of 1,000,000 × 20, beside 11 times the time of a tenth of it")
    small, large = ours.folder / "small.csv", ours.folder / "large.csv"
    numbers(100_000).to_csv(small, index=False)
    header, rows = small.read_bytes().split(b"\n", 1)
    large.write_bytes(header + b"\n" + rows * 10)
    ours.send("PUT", "/datasets/small", small)
    model = orjson.loads(ours.train("mse", "small"))["id"]
    works = {
        "Upload": partial(upload, ours),
        "`/predict/file`": lambda path: partial(ours.send, "POST", f"/predict/file?model={model}", path),
    }
    for name, work in works.items():
        (short, _), (long, _) = side_by_side(work(small), work(large), repeats=3)
        compare(f"{name} (× {long / short:.1f})", long, "11 times a tenth", 11 * short, 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--earlier", type=Path, help="the service folder of a version whose libraries are installed")
    source = parser.parse_args().earlier
    with running() as ours:
        heading("From a file to a model")
        from_a_file(ours, *made_up_table(500_000, 28))
        growth(ours)
        if source:
            with earlier_version(source) as earlier:
                formats(ours, earlier)
        else:
            formats(ours, None)


if __name__ == "__main__":
    main()
