"""Small made-up tables, in each form that the service takes."""

import csv
import io
import uuid

import numpy as np


def blobs(rows=60, width=3, classes=2, seed=0, spread=1.0):
    """Overlapping classes, sorted by class, with features on very different scales."""
    random = np.random.default_rng(seed)
    labels = np.arange(rows) * classes // rows
    x = random.standard_normal((rows, width)) + spread * random.standard_normal((classes, width))[labels]
    return x * np.geomspace(0.01, 100, width) + 10 * np.arange(width), labels


def matrix(x, labels):
    return {"samples": np.asarray(x).tolist(), "labels": np.asarray(labels).tolist()}


def orchard(rows=90, seed=0):
    """Records with numbers, a category, a boolean and holes; the label is `kind`."""
    random = np.random.default_rng(seed)
    records = []
    for row in range(rows):
        kind = row % 3
        records.append(
            {
                "grams": None if row % 11 == 5 else round(float(random.normal(120 + 20 * kind, 20)), 1),
                "colour": None if row % 13 == 7 else ["red", "green", "gold"][(kind + random.integers(2)) % 3],
                "seeds": int(random.integers(2 + kind, 8)),
                "organic": bool(random.integers(2)),
                "kind": ["apple", "pear", "quince"][kind],
            }
        )
    return records


def as_csv(records):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(records[0]))
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue().encode()


def uploaded(server, content):
    """The name of a new dataset made from records or from a file's bytes."""
    return server.upload(uuid.uuid4().hex, content if isinstance(content, bytes) else as_csv(content))["name"]


def coefficients(model):
    return np.column_stack([model["bias"], model["weights"]])


def warning(reply, code):
    """The messages of one code."""
    return " ".join(item["message"] for item in reply["warnings"] if item["code"] == code)
