"""A little disk space that is set aside, because on a full disk even starting and deleting need some."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_FILE_NAME = "lindisc.reserve"
_BYTES = 2 * 2**20
"""Enough for the write-ahead log to reach its checkpoint, and for the database to take it in."""


@contextmanager
def with_reserve(folder: Path) -> Iterator[None]:
    """Lend the block the reserve if room is short, and set it aside again once there is plenty."""
    path = folder / _FILE_NAME
    with suppress(OSError):
        if shutil.disk_usage(folder).free < _BYTES // 4:
            path.unlink()
    yield
    with suppress(OSError):
        if not path.exists() and shutil.disk_usage(folder).free > 2 * _BYTES:
            path.write_bytes(bytes(_BYTES))
