"""Datasets: a row in the database, and a file with a random name, so that no user's name becomes a path."""

import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import orjson

from lindisc.errors import Conflict, NotFound, quoted
from lindisc.schemas.datasets import Dataset, DatasetSummary
from lindisc.store.database import Database, sync
from lindisc.store.locks import if_unused, in_use
from lindisc.store.preconditions import check_existence
from lindisc.store.reserve import with_reserve

FOLDER_NAME = "datasets"
_OUR_FILES = "[0-9a-f]" * 32 + ".arrow"
"""The data folder may be one that holds other things too."""

Version = tuple[str | None, bytes]
"""A dataset's file and layout at one moment."""


class Datasets:
    def __init__(self, database: Database, versions: dict[str, Version] | None = None) -> None:
        """With `versions`, a name that is opened is noted there, and goes on meaning what it meant then."""
        self._database, self._versions = database, versions
        self.folder = database.folder / FOLDER_NAME

    def put(self, dataset: Dataset, layout: dict[str, Any], table: Path | None, must_exist: bool | None = None) -> bool:
        """Store a dataset, moving its table in. True if it replaced one."""
        summary = dataset.model_dump_json(include=set(DatasetSummary.model_fields)).encode()
        file = None if table is None else secrets.token_hex(16) + ".arrow"
        try:
            with ExitStack() as stack:
                if table and file:
                    stack.enter_context(in_use(table))
                    sync(table)
                    self.folder.mkdir(exist_ok=True)
                    table.rename(self.folder / file)
                    sync(self.folder)
                    sync(self.folder.parent)
                with self._database.transaction() as connection:
                    replaced = self.check(dataset.name, must_exist)
                    connection.execute(
                        "INSERT OR REPLACE INTO datasets VALUES (?, ?, ?, ?, ?)",
                        (dataset.name, file, summary, orjson.dumps(layout), dataset.model_dump_json().encode()),
                    )
            return replaced
        finally:
            self.sweep()

    def check(self, name: str, must_exist: bool | None) -> bool:
        """Whether the dataset exists, unless that is not as it must be."""
        exists = self._database.row("SELECT 1 FROM datasets WHERE name = ?", name) is not None
        check_existence("dataset", name, exists, must_exist)
        return exists

    def _find(self, fields: str, name: str) -> Any:
        row = self._database.row(f"SELECT {fields} FROM datasets WHERE name = ?", name)
        if row is None:
            raise NotFound("dataset_not_found", f"There is no dataset {quoted(name)}.")
        return row

    def show(self, name: str) -> bytes:
        return bytes(self._find("document", name)[0])

    def summaries(self) -> list[bytes]:
        return [summary for (summary,) in self._database.rows("SELECT summary FROM datasets ORDER BY name")]

    def delete(self, name: str) -> None:
        with with_reserve(self._database.folder):
            with self._database.transaction() as connection:
                self._find("1", name)
                connection.execute("DELETE FROM datasets WHERE name = ?", (name,))
            self.sweep()

    @contextmanager
    def kept(self, file: str | None) -> Iterator[Path | None]:
        """The file stays until the block ends, even if its dataset goes. Raises FileNotFoundError if it is gone."""
        if file is None:
            yield None
            return
        try:
            with in_use(self.folder / file):
                yield self.folder / file
        finally:
            self._remove_if_orphaned(self.folder / file)

    @contextmanager
    def opened(self, name: str) -> Iterator[tuple[Path | None, dict[str, Any]]]:
        """A dataset's file, which is kept until the block ends, and its layout."""
        versions = {} if self._versions is None else self._versions
        with ExitStack() as stack:
            while True:
                file, layout = versions.get(name) or self._find("file, layout", name)
                try:
                    path = stack.enter_context(self.kept(file))
                    break
                except FileNotFoundError:
                    if name in versions or self._find("file", name)[0] == file:
                        message = f"The file of dataset {quoted(name)} is gone from the data folder. Upload it again."
                        raise Conflict("dataset_damaged", message) from None
            versions[name] = file, layout
            yield path, orjson.loads(layout)

    def sweep(self) -> None:
        """Remove the files that no dataset names and nobody reads."""
        named = {file for (file,) in self._database.rows("SELECT file FROM datasets")}
        for path in self.folder.glob(_OUR_FILES):
            if path.name not in named:
                self._remove_if_orphaned(path)

    def _remove_if_orphaned(self, path: Path) -> None:
        if self._database.read_only:
            return
        # An upload holds its lock until it has committed, so the database is asked only under ours.
        with if_unused(path) as unused:
            if unused and not self._database.row("SELECT 1 FROM datasets WHERE file = ?", path.name):
                path.unlink(missing_ok=True)
