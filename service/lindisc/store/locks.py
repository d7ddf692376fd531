"""Advisory locks that say "in use". The system drops them when their process ends, however it ends."""

import fcntl
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def in_use(path: Path) -> Iterator[None]:
    """Keep `if_unused` away from a file or folder. Raises FileNotFoundError if that came first."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        path.stat()
        yield
    finally:
        os.close(descriptor)


@contextmanager
def if_unused(path: Path) -> Iterator[bool]:
    """Whether nobody uses `path`; if so, nobody can begin to until the block ends."""
    descriptor = None
    try:
        try:
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            unused = True
        except FileNotFoundError:
            unused = True
        except (BlockingIOError, PermissionError):
            unused = False
        yield unused
    finally:
        if descriptor is not None:
            os.close(descriptor)


@contextmanager
def in_turn(path: Path, name: str) -> Iterator[None]:
    """Wait until no other process has the turn of this name. Each name locks one byte of the same empty file."""
    with path.open("ab") as file:
        fcntl.lockf(file, fcntl.LOCK_EX, 1, zlib.crc32(name.encode()))
        yield
