"""The `lindisc` command."""

import gc
import os
from importlib import import_module
from typing import Any

import click

from lindisc import __version__

_MODULES = {
    "serve": "serve",
    "example": "example",
    "train": "train",
    "criteria": "train",
    "predict": "scoring",
    "explain": "scoring",
    "evaluate": "scoring",
    "update": "models",
    "models": "models",
    "export": "models",
    "import": "models",
    "decide": "models",
    "compare": "scoring",
    "aliases": "aliases",
    "datasets": "datasets",
    "backup": "serve",
    "openapi": "serve",
}


class LazyCommands(click.Group):
    """Imports only the command that is asked for, so that `serve` does not pay for the client's libraries."""

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        # This process multiplies only small matrices, for which a BLAS pool costs time and memory.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        gc.disable()  # Imports make no garbage, and collecting would slow the start. Commands turn it on again.
        return super().__call__(*arguments, **named)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        members = vars(import_module(f"lindisc.cli.{_MODULES[cmd_name]}")).values()
        return next(member for member in members if isinstance(member, click.Command) and member.name == cmd_name)


@click.group(cls=LazyCommands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(__version__, prog_name="lindisc")
def main() -> None:
    """Train and score linear discriminants.

    Commands talk to the server at --url or, without one, work on the local data folder.
    """
