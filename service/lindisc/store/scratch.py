"""Each server process has a folder for temporary files. Its lock also shows that the process is alive."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from lindisc.store.locks import if_unused, in_use

_PREFIX = "lindisc-"
_OUR_FOLDERS = _PREFIX + "[0-9a-f]" * 16
"""The root may hold other things too."""


@contextmanager
def own_scratch(root: Path) -> Iterator[Path]:
    root.mkdir(mode=0o700, exist_ok=True)
    for folder in root.glob(_OUR_FOLDERS):
        with if_unused(folder) as abandoned:
            if abandoned:
                shutil.rmtree(folder, ignore_errors=True)
    with ExitStack() as stack:
        while True:
            folder = root / (_PREFIX + secrets.token_hex(8))
            folder.mkdir(mode=0o700)
            # Another process that is starting may take the new folder for an abandoned one.
            with suppress(FileNotFoundError):
                stack.enter_context(in_use(folder))
                break
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        yield folder


def is_alive(root: Path, owner: str) -> bool:
    """An owner is the name of a folder, and may go on after a slash."""
    with if_unused(root / owner.partition("/")[0]) as abandoned:
        return not abandoned
