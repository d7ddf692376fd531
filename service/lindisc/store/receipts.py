"""What each request made, recorded in the transaction that made it. So a lost answer can be given again."""

import time
from dataclasses import dataclass
from typing import Literal

from lindisc.errors import Conflict, InvalidInput
from lindisc.store.database import Database
from lindisc.store.models import Models

_REPLIES_KEPT = 1000
_LARGEST_REPLY = 2**16
"""A model may soon be replaced by the next update, so the latest small replies are kept as well."""


@dataclass(frozen=True)
class Trained:
    outcome: Literal["stored", "unstored", "queued"]
    id: str
    document: bytes


@dataclass(frozen=True)
class RequestKey:
    text: str
    digest: bytes
    """Of the request's path and body. Empty for a key of our own, which no retry can bring."""
    seconds: float
    """How long it is remembered."""


class Receipts:
    def __init__(self, database: Database, models: Models) -> None:
        self._database, self._models = database, models

    def add(self, key: RequestKey, trained: Trained) -> None:
        """Of two requests with one key, the second fails here, which undoes its transaction."""
        with self._database.transaction() as connection:
            if self.find(key):
                raise Conflict("already_done", "Another request with this Idempotency-Key came first.")
            reply = trained.document if key.digest and len(trained.document) <= _LARGEST_REPLY else None
            now = time.time()
            connection.execute(
                """
                DELETE FROM receipts WHERE expires < ?;
                INSERT OR REPLACE INTO receipts (key, digest, outcome, model, reply, expires) VALUES (?, ?, ?, ?, ?, ?);
                UPDATE receipts SET reply = NULL WHERE position = last_insert_rowid() - ?;
                """,
                (now, key.text, key.digest, trained.outcome, trained.id, reply, now + key.seconds, _REPLIES_KEPT),
            )

    def find(self, key: RequestKey) -> Trained | None:
        """The model as it is now. A background training that failed or was deleted made nothing."""
        with self._database.transaction(writes=False):
            row = self._database.row(
                "SELECT digest, outcome, model, reply, (SELECT status FROM models WHERE id = model) FROM receipts"
                " WHERE key = ? AND expires >= ?",
                key.text,
                time.time(),
            )
            if row is None:
                return None
            digest, outcome, model_id, reply, status = row
            if outcome == "queued" and status in (None, "failed"):
                return None
            if digest != key.digest:
                raise InvalidInput("idempotency_key_reused", "This Idempotency-Key was used for another request.")
            if not status and not reply:
                raise Conflict("already_done", f"This request was carried out. It made {model_id}, which is gone now.")
            return Trained(outcome, model_id, self._models.show(model_id) if status else reply)
