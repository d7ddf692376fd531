"""The SQLite database: connections, transactions and its format version."""

import errno
import fcntl
import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import apsw

from lindisc.errors import Busy, Conflict, Forbidden, StorageFull
from lindisc.store.migrations import FORMAT_VERSION, MIGRATIONS
from lindisc.store.reserve import with_reserve

FILE_NAME = "lindisc.db"
_BUSY_MILLISECONDS = 20_000
_CANNOT_WRITE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)
_CHECKPOINT_PAGES = 200
_KEPT_LOG_BYTES = 16 * 2**20


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


@contextmanager
def storage_errors() -> Iterator[None]:
    """Say that the disk is full, whichever library noticed."""
    try:
        yield
    except apsw.BusyError:
        raise Busy("database_busy", "The database is locked by another writer. Try again.") from None
    except (apsw.FullError, apsw.IOError, apsw.CantOpenError, apsw.ReadOnlyError, OSError) as error:
        if isinstance(error, OSError) and not _says_full(error):
            raise
        message = "The data folder's disk is full or cannot be written. Nothing was changed. Free some space and retry."
        raise StorageFull("storage_full", message) from None


def _says_full(error: OSError) -> bool:
    # Libraries written in Rust give the system's message without its number.
    return any(error.errno == code or os.strerror(code) in str(error) for code in _CANNOT_WRITE)


def sync(path: Path) -> None:
    """Put a file, or a folder's list of names, on disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def syncing_meanwhile(path: Path) -> Iterator[None]:
    """Put a file on disk while it is being written, so that the `sync` at its end has little left to wait for."""
    done = threading.Event()

    def keep_syncing() -> None:
        while not done.wait(0.03):
            with suppress(FileNotFoundError):
                sync(path)

    with ThreadPoolExecutor(1) as pool:
        syncing = pool.submit(keep_syncing)
        try:
            yield
        finally:
            done.set()
        syncing.result()  # The system reports a failed write only once.


class Database:
    """Gives each thread a connection of its own."""

    def __init__(self, folder: Path, read_only: bool = False) -> None:
        self.folder, self.read_only = folder, read_only
        self._local = threading.local()

    def prepare(self) -> None:
        """Create or migrate the database. Safe when several processes start at once."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Processes that switch a new file to WAL together get lock errors, so they take turns.
        with with_reserve(self.folder), storage_errors(), (self.folder / "setup.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            version = self.version()
            self.connection.pragma("journal_mode", "wal")
            for number, migration in enumerate(MIGRATIONS[version:], version + 1):
                with self.transaction() as connection:
                    if callable(migration):
                        migration(connection)
                    else:
                        connection.execute(migration).fetchall()
                    connection.pragma("user_version", number)

    def version(self) -> int:
        try:
            version: int = self.connection.pragma("user_version")
        except (apsw.NotADBError, apsw.CorruptError) as error:
            raise Conflict("bad_database", f"{self.folder / FILE_NAME} cannot be opened: {error}.") from None
        if version > FORMAT_VERSION:
            message = f"{self.folder} has format {version}, and this lindisc knows up to {FORMAT_VERSION}. Upgrade it."
            raise Conflict("newer_format", message)
        return version

    def connect(self) -> apsw.Connection:
        flags = apsw.SQLITE_OPEN_READONLY if self.read_only else apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_CREATE
        connection = apsw.Connection(str(self.folder / FILE_NAME), flags)
        connection.set_busy_timeout(_BUSY_MILLISECONDS)
        # With FULL, a commit is on disk before it is acknowledged.
        connection.execute("PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; PRAGMA foreign_keys=ON")
        connection.pragma("journal_size_limit", _KEPT_LOG_BYTES)
        connection.pragma("wal_autocheckpoint", _CHECKPOINT_PAGES)
        return connection

    @property
    def connection(self) -> apsw.Connection:
        if not hasattr(self._local, "connection"):
            self._local.connection = self.connect()
        connection: apsw.Connection = self._local.connection
        return connection

    def rows(self, query: str, *values: Any) -> list[Any]:
        return self.connection.execute(query, values).fetchall()

    def row(self, query: str, *values: Any) -> Any:
        return next(iter(self.rows(query, *values)), None)

    def check_writable(self) -> None:
        if self.read_only:
            raise Forbidden("read_only", "This server runs with --read-only, and only scores.")

    @contextmanager
    def transaction(self, writes: bool = True) -> Iterator[apsw.Connection]:
        """All or nothing. One that only reads sees a single moment. Within another, it is part of that one."""
        connection = self.connection
        if connection.in_transaction:
            yield connection
            return
        if writes:
            self.check_writable()
        with storage_errors():
            # A deferred transaction that turns to writing fails at once if another wrote meanwhile.
            connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            try:
                yield connection
                connection.execute("COMMIT")
            finally:
                if connection.in_transaction:
                    connection.execute("ROLLBACK")
