"""Advisory locks that say "in use". The system drops them when their process ends, however it ends."""

import fcntl
import os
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
            descriptor = os.open(path, os.O_RDONLY)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            unused = True
        except FileNotFoundError:
            unused = True
        except BlockingIOError:
            unused = False
        yield unused
    finally:
        if descriptor is not None:
            os.close(descriptor)
