"""Files on their way to the service and back."""

import secrets
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import click
import httpx

from lindisc.cli.client import Client
from lindisc.cli.failures import Exit, Failure
from lindisc.cli.options import flag, take_reading
from lindisc.cli.output import note, progress, warn

OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)


def upload(client: Client, name: str, file: BinaryIO, reading: dict[str, Any]) -> Any:
    path = Path(click.format_filename(str(file.name)))
    named = {"file_name": path.name} if path.is_file() else {}
    with client.sent("PUT", f"/datasets/{name}", file, reading | named) as response:
        return client.document(response)


def discard(client: Client, path: str) -> None:
    """Tidy up, without hiding the error that may be on its way out."""
    with client.interruption.postponed():
        try:
            client.call("DELETE", path)
        except Failure as failure:
            if failure.exit_code is not Exit.NOT_FOUND:
                note(f"Warning: {path} may be left on the server. {failure.message}")


@contextmanager
def as_dataset(client: Client, arguments: dict[str, Any]) -> Iterator[str]:
    """Takes `table_options` out of the arguments. A FILE is a dataset until the block ends, however it ends."""
    file, dataset, reading = arguments.pop("file"), arguments.pop("dataset"), take_reading(arguments)
    if (file is None) == (dataset is None):
        raise click.UsageError("Give either FILE or --dataset.")
    if dataset:
        if reading:
            raise click.UsageError(f"{flag(next(iter(reading)))} goes with FILE. A dataset has been read already.")
        yield dataset
        return
    name = f"temporary-{secrets.token_hex(6)}"
    with ExitStack() as undo:
        with client.interruption.postponed():
            uploaded = upload(client, name, file, reading)
            undo.callback(discard, client, f"/datasets/{name}")
        warn(uploaded["warnings"])
        yield name


def save(response: httpx.Response, target: Path | None) -> None:
    """Write a reply's body as it comes, to standard output if there is no target. No half file is left."""
    if target is None:
        sys.stdout.buffer.writelines(response.iter_bytes())
        sys.stdout.buffer.flush()
        return
    file = target.open("wb")
    try:
        with file, progress("Receiving", int(response.headers.get("content-length", 0)) or None) as show:
            for chunk in response.iter_bytes():
                show(advance=file.write(chunk))
    except BaseException:
        if target.is_file() and not target.is_symlink():
            target.unlink()
        raise
