"""`lindisc train` and `lindisc criteria`. Their options follow from the registry."""

import json
import math
import time
from contextlib import ExitStack, suppress
from typing import Any, Literal, get_args, get_origin

import click
from pydantic.fields import FieldInfo

from lindisc.cli.client import Client, client_command, given
from lindisc.cli.failures import Failure
from lindisc.cli.files import as_dataset, discard
from lindisc.cli.models import present_model
from lindisc.cli.options import NAME, costs_option, flag, pairs_option, stacked, table_options, weight_option
from lindisc.cli.output import print_table, printable, progress, say, text_of
from lindisc.cli.views import stage_of
from lindisc.criteria.registry import CRITERIA
from lindisc.errors import InvalidInput
from lindisc.schemas.decoding import decode
from lindisc.schemas.requests import train_request

_CRITERION = click.Choice(list(CRITERIA))
_LONGEST_PAUSE = 0.25


def _fields_by_option() -> dict[str, dict[str, FieldInfo]]:
    """For each option, its field in each criterion that has it."""
    found: dict[str, dict[str, FieldInfo]] = {}
    for criterion in CRITERIA.values():
        for name, field in criterion.options.model_fields.items():
            found.setdefault(name, {})[criterion.name] = field
    return found


_OPTIONS = _fields_by_option()


def _is_switch(field: FieldInfo) -> bool:
    return field.annotation in (bool, bool | None)


def _description(field: FieldInfo) -> str:
    return " ".join((field.description or "").split())


def _option(name: str, fields: dict[str, FieldInfo]) -> Any:
    if name == "costs":
        return costs_option
    first = next(iter(fields.values()))
    shared = len(set(map(_description, fields.values()))) == 1
    text = _description(first) if shared else "See lindisc criteria NAME."
    scope = "" if len(fields) == len(CRITERIA) else f" [{', '.join(fields)}]"
    choices = [get_args(field.annotation) for field in fields.values() if get_origin(field.annotation) is Literal]
    metavar = "|".join(dict.fromkeys(sum(choices, ()))) or "VALUE"
    return click.option(flag(name, _is_switch(first)), name, default=None, metavar=metavar, help=text + scope)


def _value(text: Any, field: FieldInfo) -> Any:
    """A number, a list as 1,2 or as JSON, or else the text itself. A label stays text: 07 is not 7."""
    if not isinstance(text, str) or field.annotation is Any:
        return text
    with suppress(ValueError):
        return int(text)
    with suppress(ValueError):
        numbers = list(map(float, text.split(",")))
        return numbers if len(numbers) > 1 else numbers[0]
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return text


def _take_options(criterion: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """The criterion's options, checked before a large file is sent."""
    options = {}
    for name, text in given({name: arguments.pop(name) for name in _OPTIONS}).items():
        if criterion not in _OPTIONS[name]:
            owners = ", ".join(_OPTIONS[name])
            raise click.UsageError(
                f"{flag(name)} is an option of {owners}, not of {criterion}. Choose with --criterion."
            )
        options[name] = _value(text, _OPTIONS[name][criterion])
    try:
        request = decode(train_request(criterion), json.dumps({"options": options}).encode(), math.inf)
        assert request.options
        request.options.check()
    except InvalidInput as error:
        fault = error.faults[0]
        hint = flag(fault.pointer.split("/")[2]) if fault.pointer else None
        raise click.BadParameter(printable(fault.message), param_hint=hint) from None
    return options


@client_command(creates=True)
@click.option("--label", required=True, help="The column that holds the labels.")
@click.option("--criterion", "-c", type=_CRITERION, default="auto", show_default=True, help="What to minimise.")
@click.option("--exclude", multiple=True, help="A column not to use, such as an id. Repeat it for more.")
@click.option("--features", multiple=True, help="A column to use, leaving out all others. Repeat it for more.")
@click.option("--categorical", multiple=True, help="A column to treat as a category. Repeat it for more.")
@pairs_option("--encode", mark="=", metavar="COLUMN=ENCODING", help="A column's encoding. Repeat it for more.")
@click.option("--pair", "pairs", nargs=2, multiple=True, help="Two columns that act together. Repeat it for more.")
@click.option("--group-column", help="Rows that share its value stay in one fold.")
@click.option("--time-column", help="Each fold is validated on rows later than those that it learnt from.")
@weight_option
@pairs_option("--tag", "tags", mark=":", metavar="KEY:VALUE", help="A tag to find the model by. Repeat it for more.")
@click.option("--alias", type=NAME, help="An alias to point at the model.")
@click.option("--background", is_flag=True, help="Return once the server at --url has queued the training.")
@stacked(*(_option(name, fields) for name, fields in _OPTIONS.items()))
@table_options
def train(client: Client, criterion: str, background: bool, **arguments: Any) -> None:
    """Train a model on FILE, or on a stored dataset.

    FILE is CSV, TSV, Parquet, Arrow, JSON Lines or xlsx; - is standard input. Ctrl-C cancels the training.
    """
    if background and client.is_local:
        raise click.UsageError("--background needs --url: without a server, the work would end with this command.")
    options = _take_options(criterion, arguments)
    with as_dataset(client, arguments) as dataset, progress("Checking") as show, ExitStack() as undo:
        # Always in the background, which is what lets a training be watched and cancelled.
        body = given(arguments) | {"dataset": dataset, "options": options, "background": True}
        with client.interruption.postponed():
            model = client.call("POST", f"/train/{criterion}", json=body)
            path, began = f"/models/{model['id']}", time.monotonic()
            undo.callback(discard, client, path)
        while not background and model["status"] in ("queued", "training"):
            show(description=printable(stage_of(model).capitalize()))
            time.sleep(min(0.01 + (time.monotonic() - began) / 20, _LONGEST_PAUSE))
            model = client.call("GET", path)
        if model["error"]:
            raise Failure.of_training(model["error"])
        undo.pop_all()
    present_model(client, model)


@click.command()
@click.argument("name", type=_CRITERION, required=False)
def criteria(name: str | None) -> None:
    """List the criteria, or the options of one."""
    if name is None:
        print_table(["criterion", "summary"], ((each.name, each.summary) for each in CRITERIA.values()))
        return
    say(CRITERIA[name].summary)
    say()
    fields = CRITERIA[name].options.model_fields.items()
    print_table(
        ["option", "default", "meaning"],
        ((flag(option), text_of(field.default), _description(field)) for option, field in fields),
    )
