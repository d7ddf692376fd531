"""The commands that work on the server's side: `serve`, `backup` and `openapi`."""

import re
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


class PatternType(click.ParamType[str]):
    """Text that matches a pattern once a slash at its end is gone."""

    def __init__(self, name: str, pattern: str, example: str) -> None:
        self.name, self._pattern, self._example = name, pattern, example

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        text: str = value.removesuffix("/")
        if not re.fullmatch(self._pattern, text, re.ASCII):
            self.fail(f"{value!r} is not of the form {self._example}.", param, ctx)
        return text


class SettingOption(click.Option):
    def resolve_envvar_value(self, ctx: click.Context) -> str | None:
        """Kubernetes and Docker's links set LINDISC_PORT=tcp://… for a service named lindisc. That is no setting."""
        value = super().resolve_envvar_value(ctx)
        return None if self.name == "port" and "://" in (value or "") else value


_FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)
_TYPES: dict[Any, Any] = {
    int: click.IntRange(min=1),
    float: click.FloatRange(min=0, max=1e7),
    Size: SizeType(),
    Path: _FOLDER,
    Path | None: click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
}
_TYPES_BY_NAME = {
    "port": click.IntRange(0, 65535),
    "queue_limit": click.IntRange(min=0),
    "client_seconds": click.FloatRange(min=0.1, max=1e7),
    "root_path": PatternType("path", r"(/[\w.~@:+-]+)*", "/lindisc"),
    "cors_origin": PatternType("origin", r"\*|[a-z][a-z0-9+.-]*://[][a-z0-9_.:-]+", "https://app.example:8443"),
}


def setting_option(setting: Field[Any]) -> click.Option:
    return SettingOption(
        [f"--{setting.name.replace('_', '-')}"],
        type=bool if setting.type is bool else _TYPES_BY_NAME.get(setting.name) or _TYPES.get(setting.type, str),
        is_flag=setting.type is bool,
        multiple=setting.default == (),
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
