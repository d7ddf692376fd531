"""`lindisc models`, `update`, `export` and `import`."""

import sys
from pathlib import Path
from typing import Any, BinaryIO

import click

from lindisc.cli.client import Client, client_command, given
from lindisc.cli.files import OUTPUT, as_dataset, save
from lindisc.cli.options import FILE, NAME, ListingGroup, costs_option, labelled_options, table_options
from lindisc.cli.output import Document, note, print_json, print_table, progress, say
from lindisc.cli.views import TERMS_SHOWN, figure_of, show_model

_PAGE = 1000


@click.group(cls=ListingGroup)
def models() -> None:
    """List, show and delete models."""


@client_command("list", models)
@click.option("--limit", type=click.IntRange(min=1), default=100, show_default=True, help="The most models.")
@click.option("--label", help="Only those with this label column.")
@click.option("--criterion", help="Only those of this criterion.")
@click.option("--dataset", help="Only those that learnt from the dataset, or from a file, of this name.")
@click.option("--tag", multiple=True, metavar="KEY:VALUE", help="Only those with this tag. Repeat it for more.")
def list_models(client: Client, limit: int, **wanted: Any) -> None:
    """List models, newest first."""
    items: list[Document] = []
    cursor = None
    while len(items) < limit:
        page = client.call(
            "GET", "/models", params=given(wanted | {"limit": min(_PAGE, limit - len(items)), "cursor": cursor})
        )
        items += page["items"]
        if not (cursor := page["next"]):
            break
    client.present({"items": items, "next": cursor}, _show_models)


def _show_models(page: Document) -> None:
    rows = (
        [
            *(model[name] for name in ("id", "aliases", "criterion", "label")),
            model.get("file_name") or model["dataset"],
            figure_of(model),
            model["created_at"][:16].replace("T", " "),
        ]
        for model in page["items"]
    )
    print_table(["id", "aliases", "criterion", "label", "from", "accuracy", "created (UTC)"], rows)
    if page["next"]:
        note("There are older models. Raise --limit to see them.")


@client_command("show", models)
@click.argument("model", type=NAME)
@click.option("--all", "every_weight", is_flag=True, help=f"Every term, not the {TERMS_SHOWN} of most influence.")
def show(client: Client, model: str, every_weight: bool) -> None:
    """Show MODEL, an id or an alias, with its weights or its curves."""
    present_model(client, client.call("GET", f"/models/{model}"), None if every_weight else TERMS_SHOWN)


def present_model(client: Client, model: Document, limit: int | None = TERMS_SHOWN) -> None:
    has_terms = model["status"] == "ready" and not client.as_json
    terms = client.call("GET", f"/models/{model['id']}/terms") if has_terms else None
    client.present(model, lambda _: show_model(model, terms, limit))


@client_command()
@click.argument("model", type=NAME)
@click.option("--threshold", type=float, help="Label the positive class from this probability on.")
@costs_option
@click.option("--alias", type=NAME, help="An alias to point at the new model.")
def decide(client: Client, model: str, **arguments: Any) -> None:
    """Make a new model with MODEL's weights, and a threshold or costs for its labels."""
    present_model(client, client.call("POST", f"/models/{model}/decision", json=given(arguments)))


@client_command("delete", models)
@click.argument("ids", type=NAME, nargs=-1, required=True)
def delete(client: Client, ids: tuple[str, ...]) -> None:
    """Delete models. One that is still training stops."""
    for model_id in ids:
        client.call("DELETE", f"/models/{model_id}")
        note(f"Deleted {model_id}.")


@client_command()
@click.argument("model", type=NAME)
@click.option("--replace", is_flag=True, help="Delete the old model once the new one is stored.")
@labelled_options
@table_options
def update(client: Client, model: str, **arguments: Any) -> None:
    """Make a new model from MODEL and the labelled rows of FILE.

    If MODEL is an alias, it moves to the new model.
    """
    with as_dataset(client, arguments) as dataset, progress("Updating"):
        updated = client.call("POST", f"/models/{model}/update", json=given(arguments) | {"dataset": dataset})
    present_model(client, updated)


@client_command()
@click.argument("model", type=NAME)
@click.option("--output", "-o", type=OUTPUT, help="The file to write. Default: standard output.")
@click.option("--format", type=click.Choice(["json", "sql"]), help="sql is one SELECT that scores a table.")
@click.option("--dialect", type=click.Choice(["duckdb", "sqlite", "postgresql"]), help="For sql: the database.")
@click.option("--table", help="For sql: the table to score.")
def export(client: Client, model: str, output: Path | None, **parameters: Any) -> None:
    """Write MODEL as one self-contained JSON document, or as SQL."""
    path = f"/models/{model}/export"
    with client.stream("GET", path, params=given(parameters)) as response:
        if output is not None or not sys.stdout.isatty():
            save(response, output)
        elif parameters["format"] == "sql":
            for line in response.iter_lines():
                say(line)
        else:
            print_json(client.document(response))


@client_command("import", creates=True)
@click.argument("file", type=FILE)
@click.option("--alias", type=NAME, help="An alias to point at the copy.")
def import_model(client: Client, file: BinaryIO, alias: str | None) -> None:
    """Store the model that was exported to FILE."""
    with client.sent("POST", "/models/import", file) as response:
        model = client.document(response)
    if alias:
        client.call("PUT", f"/aliases/{alias}", json={"model": model["id"]})
        model["aliases"] = [alias]
    present_model(client, model)
