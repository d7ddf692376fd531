"""The commands that work on the server's side: `serve`, `backup` and `openapi`."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import MISSING, Field, fields
from pathlib import Path
from typing import Any

import click

from lindisc.errors import LindiscError
from lindisc.settings import Settings, Size


class SizeType(click.ParamType[int]):
    name = "size"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        if isinstance(value, int):
            return value
        from pydantic import ByteSize, TypeAdapter, ValidationError

        try:
            return int(TypeAdapter(ByteSize).validate_python(value))
        except ValidationError:
            self.fail(f"{value!r} is not a size such as 500MB or 2GiB.", param, ctx)


_FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)
_TYPES: dict[Any, Any] = {
    int: click.IntRange(min=1),
    float: click.FloatRange(min=0, max=1e7),
    Size: SizeType(),
    Path: _FOLDER,
    Path | None: click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
}
_TYPES_BY_NAME = {"port": click.IntRange(0, 65535), "queue_limit": click.IntRange(min=0)}


def setting_option(setting: Field[Any]) -> click.Option:
    return click.Option(
        [f"--{setting.name.replace('_', '-')}"],
        type=bool if setting.type is bool else _TYPES_BY_NAME.get(setting.name) or _TYPES.get(setting.type, str),
        is_flag=setting.type is bool,
        default=setting.default_factory if setting.default is MISSING else setting.default,
        show_default=setting.default is not MISSING,
        envvar=f"LINDISC_{setting.name.upper()}",
        show_envvar=True,
        help=setting.metadata["help"],
    )


SETTINGS = {setting.name: setting for setting in fields(Settings)}


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except (LindiscError, OSError) as error:
        raise click.ClickException(str(error)) from None


@click.command(params=list(map(setting_option, SETTINGS.values())))
def serve(**settings: Any) -> None:
    """Run the service."""
    # Scoring multiplies small matrices, for which a BLAS pool only costs time and memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()  # Imports make no garbage, and collecting would slow the start. The server turns it on again.
    from lindisc.api import server

    with _reported():
        server.serve(Settings(**settings))


@click.command(params=[setting_option(SETTINGS["data_dir"])])
@click.argument("target", type=_FOLDER)
@click.option("--datasets/--no-datasets", default=True, help="Leave the datasets out of a copy that will only score.")
def backup(data_dir: Path, target: Path, datasets: bool) -> None:
    """Copy the data folder to the new folder TARGET, consistently, while the service runs."""
    from lindisc.store.backup import back_up

    with _reported():
        back_up(data_dir, target, datasets)
    click.echo(f"Backed up {data_dir} to {target}.")


@click.command()
def openapi() -> None:
    """Print the OpenAPI document."""
    from lindisc.api.app import ROUTES
    from lindisc.api.openapi import as_text

    click.echo(as_text(ROUTES), nl=False)
