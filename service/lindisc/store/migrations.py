"""The database's format. A released migration is never edited; a change is a new entry at the end."""

from collections.abc import Callable
from typing import Any, cast

import apsw
import numpy as np
import orjson

from lindisc.matrix.arrays import Floats
from lindisc.schemas.datasets import Dataset, DatasetSummary
from lindisc.schemas.models import Model

Migration = str | Callable[[apsw.Connection], None]


def curvature_of_format_1(of_scale: float, class_totals: list[float]) -> Floats:
    """Format 1 calibrated a scale alone. Its offsets of 0 rest on as many samples as the model has seen."""
    return np.diag([of_scale, *(total / 4 for total in class_totals)])


def _to_format_2(connection: apsw.Connection) -> None:
    """What scoring needs moves out of the document, into a small definition and arrays."""
    connection.execute(
        """
        CREATE TABLE model_definitions (
            model TEXT PRIMARY KEY REFERENCES models (id) ON DELETE CASCADE,
            definition BLOB NOT NULL  -- JSON, with null in place of each large array.
        );
        CREATE TABLE model_arrays (
            model TEXT NOT NULL REFERENCES models (id) ON DELETE CASCADE,
            path TEXT NOT NULL,  -- A JSON list: the array's place in the definition, or "state" and a name.
            type TEXT NOT NULL,  -- NumPy's, with the byte order.
            shape TEXT NOT NULL,
            data BLOB NOT NULL,  -- First axis fastest, so that a feature's weights lie together.
            PRIMARY KEY (model, path)
        );
        CREATE TABLE receipts (
            position INTEGER PRIMARY KEY,
            key TEXT NOT NULL UNIQUE,
            digest BLOB NOT NULL,
            outcome TEXT NOT NULL,
            model TEXT NOT NULL,  -- It may be gone.
            reply BLOB,
            expires REAL NOT NULL  -- Unix time.
        );
        CREATE INDEX receipts_by_expiry ON receipts (expires);
        """
    ).fetchall()

    def add_array(model_id: str, path: list[str], array: Floats) -> None:
        values = model_id, orjson.dumps(path).decode(), orjson.dumps(array.shape).decode(), array.tobytes("F")
        connection.execute("INSERT INTO model_arrays VALUES (?, ?, '<f8', ?, ?)", values)

    for (model_id,) in connection.execute("SELECT id FROM models WHERE status = 'ready'").fetchall():
        model: dict[str, Any] = orjson.loads(
            connection.execute("SELECT document FROM models WHERE id = ?", (model_id,)).get
        )
        model["inputs"] = [{"name": each["name"], "kind": each["type"], "spelling": None} for each in model["columns"]]
        kept = ("classes", "positive_class", "options", "columns", "bias", "probability_scale")
        label = model["label"] and {"name": model["label"], "kind": "category", "spelling": None}
        definition = {name: model[name] for name in kept} | {"label_input": label}
        connection.execute("INSERT INTO model_definitions VALUES (?, ?)", (model_id, orjson.dumps(definition)))
        add_array(str(model_id), ["weights"], np.array(model["weights"], "<f8"))
        state: list[Any] = connection.execute(
            "SELECT name, shape, doubles FROM model_state WHERE model = ?", (model_id,)
        ).fetchall()
        for name, shape, doubles in state:
            array = np.frombuffer(doubles, "<f8").reshape(orjson.loads(shape))
            if name == "probability_curvature":
                array = curvature_of_format_1(float(array), model["class_totals"])
            add_array(str(model_id), ["state", name], array)
        current = Model.model_validate(model | {"label_input": label})
        texts = (
            each.model_dump_json(exclude={"aliases"}).encode()
            for each in (current, current.summary(len(model["feature_names"])))
        )
        connection.execute("UPDATE models SET document = ?, summary = ? WHERE id = ?", (*texts, model_id))
    connection.execute("DROP TABLE model_state")
    for name, document in connection.execute("SELECT name, document FROM datasets").fetchall():
        dataset = Dataset.model_validate_json(cast(bytes, document))
        texts = (dataset.model_dump_json(include=set(kind.model_fields)).encode() for kind in (Dataset, DatasetSummary))
        connection.execute("UPDATE datasets SET document = ?, summary = ? WHERE name = ?", (*texts, name))


MIGRATIONS: list[Migration] = [
    """
    CREATE TABLE models (
        position INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        status TEXT NOT NULL,
        owner TEXT,  -- The server process that is training it.
        summary BLOB NOT NULL,
        document BLOB NOT NULL
    );
    CREATE INDEX unfinished_models ON models (owner) WHERE owner IS NOT NULL;

    CREATE TABLE model_state (
        model TEXT NOT NULL REFERENCES models (id) ON DELETE CASCADE,
        name TEXT NOT NULL,
        shape TEXT NOT NULL,
        doubles BLOB NOT NULL,  -- Little-endian, last axis fastest.
        PRIMARY KEY (model, name)
    );

    CREATE TABLE aliases (
        name TEXT PRIMARY KEY,
        model TEXT NOT NULL REFERENCES models (id),
        moved_at TEXT NOT NULL
    ) WITHOUT ROWID;
    CREATE INDEX aliases_by_model ON aliases (model);

    CREATE TABLE alias_history (
        position INTEGER PRIMARY KEY,
        name TEXT NOT NULL REFERENCES aliases (name) ON DELETE CASCADE,
        model TEXT NOT NULL REFERENCES models (id) ON DELETE CASCADE,
        moved_at TEXT NOT NULL
    );
    CREATE INDEX history_by_name ON alias_history (name, position);
    CREATE INDEX history_by_model ON alias_history (model);

    CREATE TABLE datasets (
        name TEXT PRIMARY KEY,
        file TEXT,  -- Under datasets/; null for a linked dataset.
        summary BLOB NOT NULL,
        layout BLOB NOT NULL,  -- What reading the table needs.
        document BLOB NOT NULL
    );

    CREATE TABLE key_digests (digest BLOB PRIMARY KEY) WITHOUT ROWID;
    """,
    _to_format_2,
]

FORMAT_VERSION = len(MIGRATIONS)
