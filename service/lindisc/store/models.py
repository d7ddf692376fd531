"""Models in the database: the document that is shown, and apart from it the definition and arrays that score."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np
import orjson

from lindisc.errors import Conflict, LindiscError, NotFound, listed, quoted
from lindisc.matrix.arrays import Floats
from lindisc.model.classifier import Classifier
from lindisc.model.documents import Fields, as_json, classifier_of, definition_of, shown_fields
from lindisc.schemas.common import Caution
from lindisc.schemas.models import Model
from lindisc.schemas.requests import ModelFilter
from lindisc.store.database import Database
from lindisc.store.reserve import with_reserve

NAMED = "id = coalesce((SELECT model FROM aliases WHERE name = ?1), ?1)"
"""Selects the model that an id or an alias stands for."""
_ALIASES = "(SELECT json_group_array(name ORDER BY name) FROM aliases WHERE model = id)"
_SUMMARY = "CAST(summary AS TEXT)"
_SMALL_ARRAY = 1000
_READ_AT_ONCE = 2**20
"""Bytes. Between reads, other threads get the interpreter."""


def no_model(name: str) -> NotFound:
    return NotFound("model_not_found", f"There is no model or alias {quoted(name)}.")


def interrupted() -> LindiscError:
    return LindiscError("interrupted", "The server stopped before this training ended. Send the request again.")


def check_ready(model_id: str, status: str) -> None:
    if status != "ready":
        raise Conflict("model_not_ready", f"Model {model_id} is not ready: its status is {status}.")


@dataclass(frozen=True)
class StoredModel:
    facts: Model
    """Without the classifier's fields."""
    classifier: Classifier | None = None
    """None until it is ready."""
    state: Mapping[str, Floats] = field(default_factory=dict)
    """What an update continues from."""

    def fields(self, whole: bool = False) -> Fields:
        """Aliases change while a model does not, so they are kept apart and added when it is shown."""
        facts = self.facts.model_dump(exclude={"aliases"})
        return facts | shown_fields(self.classifier, self.facts.options, whole) if self.classifier else facts

    def document(self) -> bytes:
        return as_json(self.fields())


def without_classifier(fields: Mapping[str, Any]) -> Model:
    empty: dict[str, Any] = {name: [] for name in ("inputs", "feature_names", "columns", "weights", "bias")}
    return Model.model_validate({**fields, **empty, "standard_errors": None})


def with_aliases(document: bytes, aliases: str) -> bytes:
    return b'%b,"aliases":%b}' % (document[:-1], aliases.encode())


class Models:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, model: StoredModel, owner: str | None = None) -> None:
        row = self._row(model)
        with self._database.transaction() as connection:
            connection.execute(
                "INSERT INTO models (status, summary, document, id, owner) VALUES (?, ?, ?, ?, ?)", (*row, owner)
            )
            self._add_classifier(model)

    def advance(self, model: StoredModel) -> bool:
        """Overwrite a model that is queued or training. False if it has been deleted or has ended."""
        row = self._row(model)
        with self._database.transaction() as connection:
            connection.execute(
                "UPDATE models SET status = ?1, summary = ?2, document = ?3,"
                " owner = iif(?1 IN ('queued', 'training'), owner, NULL) WHERE id = ?4 AND owner IS NOT NULL",
                row,
            )
            if found := connection.changes() > 0:
                self._add_classifier(model)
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
                self.advance(StoredModel(Model.model_validate_json(row[0]).model_copy(update=changes)))

    @staticmethod
    def _row(model: StoredModel) -> tuple[str, bytes, bytes, str]:
        summary = model.facts.summary(model.classifier.encoding.width if model.classifier else 0)
        return (
            model.facts.status,
            summary.model_dump_json(exclude={"aliases"}).encode(),
            model.document(),
            model.facts.id,
        )

    def _add_classifier(self, model: StoredModel) -> None:
        if model.classifier is None:
            return
        model_id, connection = model.facts.id, self._database.connection
        definition = definition_of(model.classifier, model.facts.options)
        arrays: list[tuple[list[Any], Any]] = [
            (["state", name], np.asarray(each)) for name, each in model.state.items()
        ]
        arrays += [
            ([name], definition.pop(name)) for name in ("weights", "standard_errors") if definition[name] is not None
        ]
        definition["columns"] = terms = list(definition["columns"])
        for index in np.flatnonzero(model.classifier.encoding.widths > _SMALL_ARRAY).tolist():
            large = {key: value for key, value in terms[index].items() if isinstance(value, np.ndarray)}
            arrays += [(["columns", index, key], value) for key, value in large.items()]
            terms[index] = terms[index] | dict.fromkeys(large)
        connection.execute("INSERT INTO model_definitions VALUES (?, ?)", (model_id, as_json(definition)))
        connection.executemany(
            "INSERT INTO model_arrays VALUES (?, ?, ?, ?, ?)",
            (
                (model_id, orjson.dumps(path).decode(), array.dtype.str, str(list(array.shape)), array.tobytes("F"))
                for path, array in arrays
            ),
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

    def classifier(self, model_id: str) -> tuple[Classifier, int]:
        """Of a ready model, with the bytes that it was stored in."""
        with self._database.transaction(writes=False):
            row = self._database.row("SELECT definition FROM model_definitions WHERE model = ?", model_id)
            if row is None:
                raise no_model(model_id)
            arrays = list(self._arrays(model_id, of_state=False))
        definition = orjson.loads(row[0])
        for path, array in arrays:
            reduce(getitem, path[:-1], definition)[path[-1]] = array
        return classifier_of(definition, model_id), len(row[0]) + sum(array.nbytes for _, array in arrays)

    def _arrays(self, model_id: str, of_state: bool) -> Iterator[tuple[list[Any], Any]]:
        query = "SELECT rowid, path, type, shape FROM model_arrays WHERE model = ? AND (path ->> 0 = 'state') = ?"
        for rowid, path, kind, shape in self._database.rows(query, model_id, of_state):
            with self._database.connection.blob_open("main", "model_arrays", "data", rowid, False) as blob:
                data = np.empty(blob.length(), np.uint8)
                for low in range(0, len(data), _READ_AT_ONCE):
                    blob.read_into(data[low : low + _READ_AT_ONCE].data)
            yield orjson.loads(path), data.view(kind).reshape(orjson.loads(shape), order="F")

    def load(self, name: str) -> tuple[Model, Classifier, dict[str, Floats]]:
        """The parts of a ready `StoredModel`."""
        with self._database.transaction(writes=False):
            model_id = self.ready_id(name)
            state = {path[1]: array.copy() for path, array in self._arrays(model_id, of_state=True)}
            return without_classifier(orjson.loads(self.show(model_id))), self.classifier(model_id)[0], state

    def page(self, wanted: ModelFilter) -> tuple[list[bytes], int | None]:
        """Summaries, newest first, and where the next page begins."""
        tests: list[tuple[str, Sequence[Any]]] = [("position < ?", [int(wanted.cursor or 2**62)])]
        for test, value in (
            (f"? = {_SUMMARY} ->> 'label'", wanted.label),
            (f"? = {_SUMMARY} ->> 'criterion'", wanted.criterion),
            (f"? IN ({_SUMMARY} ->> 'dataset', {_SUMMARY} ->> 'file_name')", wanted.dataset),
        ):
            tests += [] if value is None else [(test, [value])]
        has_tag = f"EXISTS (SELECT 1 FROM json_each({_SUMMARY}, '$.tags') WHERE key = ? AND value = ?)"
        tests += [(has_tag, tag.split(":", 1)) for tag in wanted.tag]
        where, limit = " AND ".join(test for test, _ in tests), wanted.limit
        rows = self._database.rows(
            f"SELECT position, summary, {_ALIASES} FROM models WHERE {where} ORDER BY position DESC LIMIT ?",
            *(value for _, values in tests for value in values),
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
