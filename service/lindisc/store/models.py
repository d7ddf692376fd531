"""Models in the database, as JSON documents and raw arrays of doubles."""

from collections.abc import Mapping

import numpy as np
import orjson

from lindisc.errors import Conflict, LindiscError, NotFound, listed, quoted
from lindisc.matrix.arrays import Floats
from lindisc.schemas.common import Caution
from lindisc.schemas.models import Model
from lindisc.store.database import Database
from lindisc.store.reserve import with_reserve

NAMED = "id = coalesce((SELECT model FROM aliases WHERE name = ?1), ?1)"
"""Selects the model that an id or an alias stands for."""
_ALIASES = "(SELECT json_group_array(name ORDER BY name) FROM aliases WHERE model = id)"


def no_model(name: str) -> NotFound:
    return NotFound("model_not_found", f"There is no model or alias {quoted(name)}.")


def interrupted() -> LindiscError:
    return LindiscError("interrupted", "The server stopped before this training ended. Send the request again.")


def check_ready(model_id: str, status: str) -> None:
    if status != "ready":
        raise Conflict("model_not_ready", f"Model {model_id} is not ready: its status is {status}.")


def document_of(model: Model) -> bytes:
    """Aliases change while a model does not, so they are kept apart and added when it is shown."""
    return model.model_dump_json(exclude={"aliases"}).encode()


def with_aliases(document: bytes, aliases: str) -> bytes:
    return b'%b,"aliases":%b}' % (document[:-1], aliases.encode())


class Models:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, model: Model, state: Mapping[str, Floats], owner: str | None = None) -> None:
        with self._database.transaction() as connection:
            connection.execute(
                "INSERT INTO models (status, summary, document, id, owner) VALUES (?, ?, ?, ?, ?)",
                (*self._fields(model), owner),
            )
            self._add_state(model.id, state)

    def advance(self, model: Model, state: Mapping[str, Floats]) -> bool:
        """Overwrite a model that is queued or training. False if it has been deleted or has ended."""
        with self._database.transaction() as connection:
            connection.execute(
                "UPDATE models SET status = ?1, summary = ?2, document = ?3,"
                " owner = iif(?1 IN ('queued', 'training'), owner, NULL) WHERE id = ?4 AND owner IS NOT NULL",
                self._fields(model),
            )
            if found := connection.changes() > 0:
                self._add_state(model.id, state)
            return found

    def fail(self, model_id: str, error: LindiscError) -> None:
        """Does nothing to a model that has been deleted or has ended."""
        with self._database.transaction():
            if row := self._database.row("SELECT document FROM models WHERE id = ? AND owner IS NOT NULL", model_id):
                changes = {
                    "status": "failed",
                    "progress": None,
                    "error": Caution(code=error.code, message=error.message),
                }
                self.advance(Model.model_validate_json(row[0]).model_copy(update=changes), {})

    @staticmethod
    def _fields(model: Model) -> tuple[str, bytes, bytes, str]:
        summary = model.summary().model_dump_json(exclude={"aliases"}).encode()
        return model.status, summary, document_of(model), model.id

    def _add_state(self, model_id: str, state: Mapping[str, Floats]) -> None:
        self._database.connection.executemany(
            "INSERT INTO model_state VALUES (?, ?, ?, ?)",
            [
                (model_id, name, orjson.dumps(np.shape(array)).decode(), np.asarray(array, "<f8").tobytes())
                for name, array in state.items()
            ],
        )

    def show(self, name: str) -> bytes:
        row = self._database.row(f"SELECT document, {_ALIASES} FROM models WHERE {NAMED}", name)
        if row is None:
            raise no_model(name)
        return with_aliases(*row)

    def ready_id(self, name: str) -> str:
        row = self._database.row(f"SELECT id, status FROM models WHERE {NAMED}", name)
        if row is None:
            raise no_model(name)
        check_ready(*row)
        return str(row[0])

    def load(self, name: str) -> tuple[Model, dict[str, Floats]]:
        """A ready model and what an update continues from."""
        with self._database.transaction(writes=False):
            model_id = self.ready_id(name)
            document = self.show(model_id)
            rows = self._database.rows("SELECT name, shape, doubles FROM model_state WHERE model = ?", model_id)
        state = {
            name: np.frombuffer(doubles, "<f8").reshape(orjson.loads(shape)).copy() for name, shape, doubles in rows
        }
        return Model.model_validate_json(document), state

    def page(self, limit: int, before: int | None) -> tuple[list[bytes], int | None]:
        """Summaries, newest first, and where the next page begins."""
        rows = self._database.rows(
            f"SELECT position, summary, {_ALIASES} FROM models WHERE position < ? ORDER BY position DESC LIMIT ?",
            2**62 if before is None else before,
            limit + 1,
        )
        return [with_aliases(*row[1:]) for row in rows[:limit]], rows[limit - 1][0] if len(rows) > limit else None

    def delete(self, model_id: str) -> None:
        with with_reserve(self._database.folder):
            self.drop(model_id)

    def drop(self, model_id: str) -> None:
        """Delete as part of another write, which has no claim on the disk's reserve."""
        with self._database.transaction() as connection:
            if self._database.row("SELECT 1 FROM aliases WHERE name = ?", model_id):
                message = f"{quoted(model_id)} is an alias. Delete a model by its id, or the alias under /aliases."
                raise Conflict("is_alias", message)
            if names := [name for (name,) in self._database.rows("SELECT name FROM aliases WHERE model = ?", model_id)]:
                raise Conflict(
                    "model_in_use", f"The alias {listed(names)} points to {model_id}. Move or delete it first."
                )
            connection.execute("DELETE FROM models WHERE id = ?", (model_id,))
            if not connection.changes():
                raise no_model(model_id)

    def exists(self, model_id: str) -> bool:
        return self._database.row("SELECT 1 FROM models WHERE id = ?", model_id) is not None

    def unfinished(self) -> list[tuple[str, str]]:
        """The id and the owner of each model that is queued or training."""
        return self._database.rows("SELECT id, owner FROM models WHERE owner IS NOT NULL")

    def count(self) -> int:
        return int(self._database.row("SELECT count(*) FROM models")[0])
