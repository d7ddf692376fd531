"""The key that the service makes for itself. Only its digest is kept."""

import hashlib
import secrets

from lindisc.store.database import Database


def digest(key: bytes) -> bytes:
    return hashlib.sha256(key).digest()


def stored_digests(database: Database) -> list[bytes]:
    return [value for (value,) in database.rows("SELECT digest FROM key_digests")]


def generate_key(database: Database) -> str | None:
    """A new key, unless the folder has one already."""
    with database.transaction() as connection:
        if stored_digests(database):
            return None
        key = "lindisc_" + secrets.token_urlsafe(32)
        connection.execute("INSERT INTO key_digests VALUES (?)", (digest(key.encode()),))
    return key
