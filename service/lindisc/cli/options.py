"""Arguments and options that several commands share."""

import math
import re
from collections.abc import Callable
from typing import Any, TypeVar

import click

from lindisc.schemas.names import NAME_PATTERN

Function = TypeVar("Function", bound=Callable[..., Any])


class NameType(click.ParamType[str]):
    """Checked here as well as by the server, because a name becomes part of a path."""

    name = "name"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if not re.fullmatch(NAME_PATTERN, value):
            self.fail(f"{value!r} is not a name: up to 100 letters, digits, '.', '_' and '-'.", param, ctx)
        return str(value)


NAME = NameType()
FILE = click.File("rb")

_READING: dict[str, dict[str, Any]] = {
    "separator": {"help": "The character between the file's cells."},
    "decimal": {"type": click.Choice([".", ",", "point", "comma"]), "help": "The file's decimal mark."},
    "header": {"default": None, "help": "Whether the file's first row holds the names of the columns."},
    "skip_rows": {"type": click.IntRange(min=0), "help": "The lines above the table."},
    "encoding": {"help": "The text encoding, if it is not UTF-8."},
    "sheet": {"help": "The sheet of an xlsx workbook."},
    "missing_values": {"multiple": True, "help": "A word that means missing, in place of the usual ones. Repeatable."},
    "day_first": {"default": None, "help": "Whether 01/02/2024 is in February."},
}


def flag(name: str, is_switch: bool = False) -> str:
    dashed = name.replace("_", "-")
    return f"--{dashed}/--no-{dashed}" if is_switch else f"--{dashed}"


def stacked(*decorators: Callable[[Any], Any]) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def _options(*names: str) -> Callable[[Function], Function]:
    return stacked(*(click.option(flag(name, "default" in _READING[name]), **_READING[name]) for name in names))


reading_options = _options(*_READING)
spelling_options = _options("decimal", "missing_values", "day_first")
table_options = stacked(
    click.argument("file", type=FILE, required=False),
    click.option("--dataset", type=NAME, help="A stored dataset, in place of FILE."),
    reading_options,
)


def pairs_option(*names: str, mark: str, convert: Callable[[str], Any] = str, **about: Any) -> Callable[[Any], Any]:
    """A repeatable KEY=VALUE, gathered into a dict. A key may hold `=`, and a value `:`."""

    def gathered(context: click.Context, parameter: click.Parameter, items: tuple[str, ...]) -> dict[str, Any] | None:
        try:
            split = (item.split(mark, 1) if mark == ":" else item.rsplit(mark, 1) for item in items)
            return {key: convert(value) for key, value in split} or None
        except ValueError:
            raise click.BadParameter(f"expected {about['metavar']}.") from None

    return click.option(*names, multiple=True, callback=gathered, **about)


def _cost(text: str) -> float:
    if not 0 < (cost := float(text)) < math.inf:
        raise ValueError
    return cost


costs_option = pairs_option(
    "--costs", mark="=", convert=_cost, metavar="CLASS=COST", help="The cost of missing a class. Repeat it for more."
)
weight_option = click.option("--weight-column", help="The column that holds the sample weights.")
labelled_options = stacked(
    click.option("--label", help="The column that holds the labels. Default: the model's own."),
    weight_option,
    click.option(
        "--missing",
        type=click.Choice(["fill", "drop", "reject"]),
        help="What a missing cell leads to. Default: as in training.",
    ),
    click.option("--unlabelled", type=click.Choice(["reject", "drop"]), help="What a row with no label leads to."),
)


def take_reading(arguments: dict[str, Any]) -> dict[str, Any]:
    """Remove the options that say how to read a file, and give those that were set."""
    return {name: value for name in _READING if (value := arguments.pop(name, None)) not in (None, ())}


class ListingGroup(click.Group):
    """Runs `list` when no command is named."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        unnamed = not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names)
        return super().parse_args(ctx, ["list", *args] if unnamed else args)
