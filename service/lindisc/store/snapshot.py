"""Reading a data folder that may not be changed, whatever state it was left in."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import apsw

from lindisc.errors import NotFound
from lindisc.store.database import FILE_NAME, Database, storage_errors
from lindisc.store.datasets import FOLDER_NAME
from lindisc.store.migrations import FORMAT_VERSION
from lindisc.store.scratch import own_scratch


@contextmanager
def readable(folder: Path, migrated: bool = True) -> Iterator[Path]:
    """The folder itself, or a temporary one with a copy of its database and a link to its datasets.

    A copy is needed for an older format, and for a write-ahead log where SQLite cannot create that log's index.
    """
    if not (folder / FILE_NAME).is_file():
        raise NotFound("no_database", f"There is no lindisc database in {folder}.")
    source = Database(folder, read_only=True)
    try:
        version = source.version()
    except (apsw.ReadOnlyError, apsw.CantOpenError):
        version = None
    if version is not None and (version == FORMAT_VERSION or not migrated):
        yield folder
        return
    with own_scratch(Path(tempfile.gettempdir())) as copy:
        with storage_errors():
            if version is None:
                shutil.copyfile(folder / FILE_NAME, copy / FILE_NAME)
                with suppress(FileNotFoundError):
                    shutil.copyfile(folder / f"{FILE_NAME}-wal", copy / f"{FILE_NAME}-wal")
            else:
                source.rows("VACUUM INTO ?", str(copy / FILE_NAME))
            (copy / FOLDER_NAME).symlink_to(folder.resolve() / FOLDER_NAME)
        if migrated:
            database = Database(copy)
            with closing(database.connection):
                database.prepare()
        yield copy
