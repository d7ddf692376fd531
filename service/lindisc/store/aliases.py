"""Aliases and their history."""

from itertools import dropwhile

from lindisc.errors import Conflict, InvalidInput, NotFound, quoted
from lindisc.model.changes import class_changes, column_changes
from lindisc.model.classifier import Classifier
from lindisc.schemas.aliases import Alias, AliasMove
from lindisc.schemas.common import Caution
from lindisc.schemas.names import MODEL_ID
from lindisc.store.database import Database, now
from lindisc.store.models import Models
from lindisc.store.preconditions import check_existence

HISTORY_LENGTH = 100


def check_alias_name(name: str) -> None:
    if MODEL_ID.fullmatch(name):
        raise InvalidInput("invalid_alias", f"{quoted(name)} has the form of a model's id, so it cannot be an alias.")


class Aliases:
    def __init__(self, database: Database, models: Models) -> None:
        self._database, self._models = database, models

    def show(self, name: str) -> Alias:
        with self._database.transaction(writes=False):
            row = self._database.row("SELECT model, moved_at FROM aliases WHERE name = ?", name)
            past = self._database.rows(
                "SELECT model, moved_at FROM alias_history WHERE name = ? ORDER BY position DESC", name
            )
        if row is None:
            raise NotFound("alias_not_found", f"There is no alias {quoted(name)}.")
        # Deleting the models in between can leave the present one at the top of its own history.
        earlier = dropwhile(lambda move: move[0] == row[0], past)
        history = [AliasMove(model=model, moved_at=moved_at) for model, moved_at in earlier]
        return Alias(name=name, model=row[0], moved_at=row[1], history=history)

    def all(self) -> list[Alias]:
        with self._database.transaction(writes=False):
            return [self.show(name) for (name,) in self._database.rows("SELECT name FROM aliases ORDER BY name")]

    def changes(self, name: str, successor: Classifier) -> list[Caution]:
        """What the alias's callers would notice if it moved to `successor`."""
        with self._database.transaction(writes=False):
            row = self._database.row("SELECT model FROM aliases WHERE name = ?", name)
            if row is None:
                return []
            before = self._models.classifier(row[0])[0]
        lead = f"The alias {quoted(name)} pointed to {row[0]}, which has other"
        found = {"columns": column_changes(before, successor), "classes": class_changes(before, successor)}
        return [
            Caution(code=f"{part}_changed", message=f"{lead} {part}. {text}") for part, text in found.items() if text
        ]

    def move(self, name: str, model: str, expected: str | None, must_exist: bool | None) -> Alias:
        """`point`, under conditions and with warnings."""
        check_alias_name(name)
        with self._database.transaction():
            self._check(name, expected, must_exist)
            warnings = self.changes(name, self._models.classifier(self._models.ready_id(model))[0])
            return self.point(name, model).model_copy(update={"warnings": warnings})

    def _check(self, name: str, expected: str | None, must_exist: bool | None = None) -> None:
        (present,) = self._database.row("SELECT model FROM aliases WHERE name = ?", name) or (None,)
        check_existence("alias", name, present is not None, must_exist)
        if expected not in (None, present):
            state = f"points to {present}" if present else "does not exist"
            raise Conflict("alias_moved", f"The alias {quoted(name)} {state}, and {quoted(expected)} was expected.")

    def point(self, name: str, model: str) -> Alias:
        check_alias_name(name)
        with self._database.transaction() as connection:
            values = {"name": name, "model": self._models.ready_id(model), "now": now(), "kept": HISTORY_LENGTH}
            connection.execute(
                """
                INSERT INTO alias_history (name, model, moved_at)
                    SELECT name, model, moved_at FROM aliases WHERE name = :name AND model != :model;
                DELETE FROM alias_history WHERE position IN (
                    SELECT position FROM alias_history WHERE name = :name ORDER BY position DESC LIMIT -1 OFFSET :kept
                );
                INSERT INTO aliases VALUES (:name, :model, :now)
                    ON CONFLICT DO UPDATE SET model = :model, moved_at = :now WHERE model != :model;
                """,
                values,
            )
            return self.show(name)

    def roll_back(self, name: str, expected: str | None = None) -> Alias:
        with self._database.transaction() as connection:
            self._check(name, expected)
            earlier = self._database.row(
                "SELECT position, model FROM alias_history WHERE name = ? AND model != ? ORDER BY 1 DESC LIMIT 1",
                name,
                self.show(name).model,
            )
            if earlier is None:
                raise Conflict("no_history", f"The alias {quoted(name)} has no earlier model to go back to.")
            warnings = self.changes(name, self._models.classifier(earlier[1])[0])
            connection.execute("DELETE FROM alias_history WHERE name = ? AND position >= ?", (name, earlier[0]))
            connection.execute("UPDATE aliases SET model = ?, moved_at = ? WHERE name = ?", (earlier[1], now(), name))
            return self.show(name).model_copy(update={"warnings": warnings})

    def delete(self, name: str) -> None:
        with self._database.transaction() as connection:
            self.show(name)
            connection.execute("DELETE FROM aliases WHERE name = ?", (name,))
