"""What any released version stored still opens, whole."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import apsw
import pytest
from numpy.testing import assert_allclose

from lindisc.errors import Conflict
from lindisc.store import database
from lindisc.store.migrations import FORMAT_VERSION, MIGRATIONS
from tests.server import Server, succeeded

HERE = Path(__file__).parent


def holds(found, stored):
    """Later versions may add fields, and must keep every one that was stored."""
    if isinstance(stored, dict):
        return all(name in found and holds(found[name], value) for name, value in stored.items())
    if isinstance(stored, list):
        return len(found) == len(stored) and all(map(holds, found, stored))
    return found == stored


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_folder_and_its_exports_open(tmp_path, version):
    expected = json.loads((HERE / f"v{version}/expected.json").read_text())
    shutil.copytree(HERE / f"v{version}/data", tmp_path / "data")
    with Server(tmp_path) as server:
        assert holds(succeeded(server.get("/datasets/orchard")), expected["dataset"])
        assert server.get("/datasets").json()["items"][0].keys() >= {"file_name", "digest"}
        for alias, stored in expected["models"].items():
            model = succeeded(server.get(f"/models/{alias}"))
            assert holds(succeeded(server.get(f"/models/{alias}/export"))["model"], stored["export"]["model"])
            assert not model["weights"] or holds(model, stored["export"]["model"])
            assert server.evaluate(alias, dataset="orchard")["confusion_matrix"] == model["report"]["confusion_matrix"]
            for copy in (model, succeeded(server.post("/models/import", json=stored["export"]))):
                reply = server.predict(copy, records=expected["probe"], probabilities=True)
                assert reply["labels"] == stored["prediction"]["labels"]
                for field in ("scores", "probabilities"):
                    assert_allclose(reply[field], stored["prediction"][field], atol=1e-12)
                if stored["updated_weights"]:
                    updated = server.update(copy, records=expected["probe"])
                    assert_allclose(updated["weights"], stored["updated_weights"], atol=1e-8)
        assert succeeded(server.post("/aliases/mse/rollback"))["model"] == expected["earlier"]
        assert server.predict("mse", samples=[[1], [5]])["labels"] == [7, 12]


def test_a_migration_applies_whole_or_not_at_all_and_a_newer_format_is_refused(tmp_path, monkeypatch):
    def opened_with(*later):
        with monkeypatch.context() as patch:
            patch.setattr(database, "MIGRATIONS", [*MIGRATIONS, *later])
            patch.setattr(database, "FORMAT_VERSION", FORMAT_VERSION + len(later))
            database.Database(tmp_path / "data").prepare()

    def state():
        with closing(apsw.Connection(str(tmp_path / "data/lindisc.db"))) as connection:
            return connection.pragma("user_version"), connection.execute("SELECT count(*) FROM aliases").get

    shutil.copytree(HERE / "v1/data", tmp_path / "data")
    opened_with()
    _, aliases = state()
    with pytest.raises(apsw.SQLError):
        opened_with("DELETE FROM aliases; SELECT nothing FROM nowhere")
    assert state() == (FORMAT_VERSION, aliases)
    opened_with("ALTER TABLE models ADD COLUMN note TEXT")
    assert state() == (FORMAT_VERSION + 1, aliases)
    with pytest.raises(Conflict, match="Upgrade"):
        opened_with()
