"""Which files a linked dataset has. No path or symbolic link leads out of `--source-root`."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from lindisc.errors import Conflict, Forbidden, InvalidInput, LindiscError, Notice, TooLarge, invalid_at, listed, quoted

MAX_ENTRIES = 100_000
_SUFFIXES = (".parquet", ".parq", ".pq")
_TABLE_FORMATS = {"_delta_log": "a Delta", ".hoodie": "a Hudi", "metadata/*.metadata.json*": "an Iceberg"}

Stamps = dict[str, list[int]]
"""The size and the time of last change of each file, by its real path from the root."""


@dataclass(frozen=True)
class Listing:
    root: Path
    stamps: Stamps
    """In the order of the table's rows."""
    ignored: list[str]

    @property
    def notices(self) -> list[Notice]:
        message = f"Files whose names do not end in {' or '.join(_SUFFIXES)} were left out: {listed(self.ignored)}."
        return [Notice("files_ignored", message)] if self.ignored else []


def list_source(root: Path | None, source: str) -> Listing:
    """`source` is a file, or a folder that is searched to any depth."""
    if root is None:
        raise Forbidden("linking_off", "Linked datasets are off. Start the server with --source-root to turn them on.")
    root, relative = Path(os.path.realpath(root)), PurePosixPath(source)
    if relative.is_absolute() or ".." in relative.parts:
        raise _outside(source)
    stamps: Stamps = {}
    ignored: list[str] = []
    try:
        path = root
        # Step by step, so that a way out and back in cannot be used to test for names outside.
        for part in relative.parts:
            path = _confined(root, path / part, source)
            path.lstat()
        for folder in path.parents:
            _refuse_table_format(folder, source)
        is_folder = path.is_dir()
        for name, file in _files_under(root, path) if is_folder else [(source, path)]:
            if is_folder and not name.lower().endswith(_SUFFIXES):
                ignored.append(name)
            elif stat.S_ISREG((status := file.stat()).st_mode):
                stamps[_storable(file.relative_to(root))] = [status.st_size, status.st_mtime_ns]
            else:
                raise _unusable(f"{quoted(name)} is neither a plain file nor a folder.")
    except (OSError, ValueError):
        raise _unusable(f"{quoted(source)}, or something in it, does not exist or cannot be read.") from None
    return Listing(root, stamps, ignored)


@contextmanager
def unchanged(root: Path | None, source: str, stamps: Stamps) -> Iterator[list[Path]]:
    """The files, if they are as `stamps` says both before and after the block. A change explains any other error."""
    files = _checked(root, source, stamps)
    try:
        yield files
    except (LindiscError, OSError):
        _checked(root, source, stamps)
        raise
    _checked(root, source, stamps)


def _checked(root: Path | None, source: str, stamps: Stamps) -> list[Path]:
    try:
        found = list_source(root, source)
    except InvalidInput as error:
        raise _changed(error.message) from None
    for names, how in (
        (stamps.keys() - found.stamps.keys(), "Removed"),
        (found.stamps.keys() - stamps.keys(), "Added"),
        ({name for name, stamp in stamps.items() if found.stamps.get(name) != stamp}, "Rewritten"),
    ):
        if names:
            raise _changed(f"{how}: {listed(sorted(names))}.")
    return [found.root / name for name in stamps]


def _files_under(root: Path, top: Path) -> Iterator[tuple[str, Path]]:
    """Each file's name from the root, and its real path. A folder that links lead to again is searched once."""
    pending, seen, count = [top], set(), 0
    while pending:
        entry = pending.pop()
        name = str(entry.relative_to(root))
        path = _confined(root, entry, name) if entry.is_symlink() else entry
        if not path.is_dir():
            yield name, path
        elif path not in seen:
            seen.add(path)
            children = list(path.iterdir())
            if (count := count + len(children)) > MAX_ENTRIES:
                raise TooLarge("too_many_files", f"A linked folder may hold {MAX_ENTRIES:,} files and folders.")
            _refuse_table_format(path, name)
            # Writers keep checksums, markers and unfinished files under such names.
            shown = (child for child in children if not child.name.startswith((".", "_")))
            pending += sorted(shown, key=_natural_order, reverse=True)


def _refuse_table_format(folder: Path, shown: str) -> None:
    for pattern, name in _TABLE_FORMATS.items():
        if any(folder.glob(pattern)):
            raise _unusable(
                f"{quoted(shown)} is part of {name} table, whose files include deleted and rewritten rows. "
                "Export the table to plain Parquet first."
            )


def _natural_order(path: Path) -> list[str]:
    """part-2 comes before part-10."""
    return [re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), path.name), path.name]


def _confined(root: Path, path: Path, shown: str) -> Path:
    """The refusal is the same whether or not anything lies where a link points."""
    real = Path(os.path.realpath(path))
    if not real.is_relative_to(root):
        raise _outside(shown)
    return real


def _storable(path: Path) -> str:
    try:
        return str(path).encode().decode()
    except UnicodeError:
        raise _unusable(f"The name {quoted(str(path))} is not UTF-8. Rename the file.") from None


def _outside(name: str) -> Forbidden:
    message = f"{quoted(name)} leads outside --source-root. Paths are relative to it, and have no '..'."
    return Forbidden("outside_source_root", message)


def _unusable(message: str) -> InvalidInput:
    return invalid_at("/path", "unusable_source", message)


def _changed(how: str) -> Conflict:
    return Conflict("dataset_changed", f"The files have changed since they were linked. {how} Link them again.")
