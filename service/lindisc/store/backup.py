"""A consistent copy of a data folder that may be in use."""

import shutil
import tempfile
from contextlib import closing
from pathlib import Path

from lindisc.errors import Conflict, LindiscError
from lindisc.store.database import FILE_NAME, Database, storage_errors, sync
from lindisc.store.datasets import FOLDER_NAME
from lindisc.store.migrations import FORMAT_VERSION
from lindisc.store.models import Models
from lindisc.store.snapshot import readable

_ATTEMPTS = 20


def back_up(source: Path, target: Path, with_datasets: bool = True) -> None:
    """`target` becomes a data folder, whole or not at all, in the format that `source` has."""
    with readable(source, migrated=False) as folder:
        _back_up(Database(folder, read_only=True), target, with_datasets)


def _back_up(database: Database, target: Path, with_datasets: bool) -> None:
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise Conflict("target_exists", f"{target} exists and is not empty. Name a new folder.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with storage_errors(), tempfile.TemporaryDirectory(dir=target.parent, prefix=".backup-") as holder:
        partial = Path(holder, "data")
        partial.mkdir(mode=0o700)
        (partial / FOLDER_NAME).mkdir()
        if not any(_copy(database, partial, with_datasets) for _ in range(_ATTEMPTS)):
            raise Conflict(
                "dataset_damaged", "A dataset's file is gone, or datasets change faster than they are copied."
            )
        for path in (*partial.rglob("*"), partial):
            sync(path)
        partial.rename(target)
        sync(target.parent)


def _copy(database: Database, target: Path, with_datasets: bool) -> bool:
    """False if a dataset of this snapshot was replaced before its file could be copied."""
    (target / FILE_NAME).unlink(missing_ok=True)
    # The copy has no write-ahead log, so it can be served from a read-only mount.
    database.rows("VACUUM INTO ?", str(target / FILE_NAME))
    copied_database = Database(target)
    with closing(copied_database.connection) as copy:
        models = Models(copied_database)
        # Nobody trains them in the copy, and a read-only server could not say so.
        for model_id, _ in models.unfinished() if copied_database.version() == FORMAT_VERSION else ():
            models.fail(model_id, LindiscError("interrupted", "The backup was made before this training ended."))
        if not with_datasets:
            copy.execute("DELETE FROM datasets; VACUUM")
        files = {str(file) for (file,) in copy.execute("SELECT file FROM datasets WHERE file IS NOT NULL")}
    copied = {path.name for path in (target / FOLDER_NAME).iterdir()}
    for file in copied - files:
        (target / FOLDER_NAME / file).unlink()
    try:
        for file in files - copied:
            shutil.copyfile(database.folder / FOLDER_NAME / file, target / FOLDER_NAME / file)
    except FileNotFoundError:
        return False
    return True
