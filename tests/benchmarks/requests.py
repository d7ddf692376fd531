"""Request bodies and files for the benchmarks that go over HTTP."""

import json
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import orjson
import pandas as pd

from tests.benchmarks import serving


def as_json(**fields):
    return orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY)


def as_frame(x, labels):
    return pd.DataFrame(x, columns=[f"x{index}" for index in range(x.shape[1])]).assign(y=labels)


def coefficients(reply):
    model = json.loads(reply)
    return np.column_stack([model["bias"], model["weights"]])


class Ours:
    def __init__(self, started, folder):
        self.port, self.pid, self.folder = started.port, started.pid, folder

    def post(self, path, **fields):
        return serving.call(self.port, "POST", path, as_json(**fields))

    def send(self, method, path, file):
        with file.open("rb") as content:
            return serving.call(self.port, method, path, content, {"Content-Length": file.stat().st_size})

    def keep(self, frame, *names):
        frame.to_parquet(self.folder / "table.parquet")
        for name in names:
            self.send("PUT", f"/datasets/{name}", self.folder / "table.parquet")

    def train(self, criterion, dataset, **options):
        return self.post(f"/train/{criterion}", dataset=dataset, label="y", options=options)


@contextmanager
def running():
    """A server with default settings on an empty folder."""
    with TemporaryDirectory() as folder, serving.lindisc(Path(folder, "data")) as started:
        yield Ours(started, Path(folder))
