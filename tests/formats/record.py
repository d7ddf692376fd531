"""Records a data folder and exports in today's format: `python -m tests.formats.record FOLDER`.

Run it once for each new format version, and commit the result beside the earlier ones, which never change.
"""

import json
import sys
import tempfile
from pathlib import Path

from lindisc.criteria.registry import CRITERIA
from lindisc.store.backup import back_up
from tests.api.tables import as_csv, orchard
from tests.server import Server, succeeded

VARIANTS = {
    "lms": ("mse", {"solver": "lms"}),
    "balanced": ("mse", {"class_weight": "balanced", "tune": True, "cv": 3}),
    "costs": ("mse", {"costs": {"pear": 3}}),
}
ENCODED = {
    "encode": {"grams": "curve", "colour": "category", "picked": "date", "note": "text"},
    "pairs": [["grams", "colour"]],
}


def with_dates_and_notes(records):
    return [
        record | {"picked": f"2024-0{1 + row % 9}-1{row % 7}", "note": f"a {record['colour']} {record['kind'][:3]}"}
        for row, record in enumerate(records)
    ]


def record(target):
    records, probe = with_dates_and_notes(orchard(45)), with_dates_and_notes(orchard(6, seed=1))
    methods = {name: (name, {}) for name in CRITERIA} | VARIANTS | {"encoded": ("logistic", {})}
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        dataset = server.upload("orchard", as_csv(records))
        expected = {"dataset": dataset, "probe": probe, "models": {}}
        earlier = server.train(samples=[[1], [2], [4], [5]], labels=[7, 7, 12, 12], alias="mse")
        for alias, (criterion, options) in methods.items():
            columns = ENCODED if alias == "encoded" else {"exclude": ["note"]}
            model = server.train(criterion, dataset="orchard", label="kind", options=options, alias=alias, **columns)
            update = server.post(f"/models/{model['id']}/update", json={"records": probe})
            expected["models"][alias] = {
                "export": succeeded(server.get(f"/models/{alias}/export")),
                "prediction": server.predict(model, records=probe, probabilities=True),
                "updated_weights": update.json().get("weights"),
            }
        expected["earlier"] = earlier["id"]
        back_up(server.data_dir, target / "data")
    (target / "expected.json").write_text(json.dumps(expected, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    record(Path(sys.argv[1]))
