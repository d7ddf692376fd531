"""A table with everything that reading in pieces could get wrong, and the comparison of models trained on it."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tests.server import succeeded

MERGING = [
    ("mse", {}),
    ("mse", {"solver": "gradient"}),
    ("min-misclassification", {}),
    ("min-misclassification", {"solver": "cg"}),
    ("fisher", {}),
    ("logistic", {}),
]


def awkward_table(rows, width=4, classes=3, seed=0):
    """Sorted by class, with missing cells, a large offset, weights, and a level that only the last rows have."""
    random = np.random.default_rng(seed)
    labels = np.sort(random.integers(classes, size=rows))
    x = random.standard_normal((rows, width)) + random.standard_normal((classes, width))[labels] / np.sqrt(width)
    x[:, 0] += 1000
    columns = {
        f"x{index}": pa.array(x[:, index], mask=random.random(rows) < 0.05 * (index % 2)) for index in range(width)
    }
    colours = np.array(["red", "green", "blue", "rare"])[np.minimum(random.integers(4, size=rows), 1 + labels % 2)]
    colours[-rows // 20 :: 2] = "rare"
    return pa.table(
        columns
        | {
            "colour": pa.array(colours, mask=random.random(rows) < 0.03),
            "weight": random.integers(4, size=rows),
            "kind": np.array(list("abcdefgh"))[labels],
        }
    )


def write_parts(table, folder, parts):
    """Of a table that is sorted by class, most parts lack a class."""
    folder.mkdir(parents=True)
    size = -(-len(table) // parts)
    for index in range(parts):
        pq.write_table(table.slice(index * size, size), folder / f"part-{index}.parquet")


def as_parquet(table):
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink)
    return sink.getvalue().to_pybytes()


def link(server, name, path):
    return succeeded(server.post(f"/datasets/{name}/link", json={"path": path}))


def assert_as_good(found, expected):
    """For `auto`, whose sums are in single precision and whose choices rest on as many rows as memory allows."""
    assert found["report"]["converged"]
    assert found["report"]["samples"] == expected["report"]["samples"]
    assert abs(found["cross_validation"]["log_loss"] / expected["cross_validation"]["log_loss"] - 1) < 0.005


def assert_same_model(found, expected):
    assert (found["classes"], found["feature_names"]) == (expected["classes"], expected["feature_names"])
    assert found["report"]["converged"]
    assert found["report"]["errors"] == expected["report"]["errors"]
    for name in ("weights", "bias"):
        difference = np.abs(np.subtract(found[name], expected[name])).max()
        assert difference <= 1e-8 * np.abs(expected[name]).max(), name
