"""Each server process has a folder for temporary files. Its lock also shows that the process is alive."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from lindisc.store.locks import if_unused, in_use


@contextmanager
def own_scratch(root: Path) -> Iterator[Path]:
    root.mkdir(mode=0o700, exist_ok=True)
    for folder in root.iterdir():
        with if_unused(folder) as abandoned:
            if abandoned:
                shutil.rmtree(folder, ignore_errors=True)
    with ExitStack() as stack:
        while True:
            folder = root / secrets.token_hex(8)
            folder.mkdir()
            # Another process that is starting may take the new folder for an abandoned one.
            with suppress(FileNotFoundError):
                stack.enter_context(in_use(folder))
                break
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        yield folder


def is_alive(root: Path, owner: str) -> bool:
    with if_unused(root / owner) as abandoned:
        return not abandoned
