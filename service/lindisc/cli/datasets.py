"""`lindisc datasets`."""

from typing import Any, BinaryIO

import click

from lindisc.cli.client import Client, client_command
from lindisc.cli.files import upload
from lindisc.cli.options import FILE, NAME, ListingGroup, reading_options, spelling_options, take_reading
from lindisc.cli.output import Document, note, print_facts, print_table, progress, say, warn


@click.group(cls=ListingGroup)
def datasets() -> None:
    """Keep tables, to train on many times."""


def _show_dataset(dataset: Document) -> None:
    reading = [f"{name} {value!r}" for name, value in dataset["reading"].items() if value is not None]
    origin = {"Source": dataset["source"] or dataset.get("file_name"), "SHA-256": dataset.get("digest")}
    print_facts({"Dataset": dataset["name"], "Rows": dataset["rows"], **origin, "Read as": reading})
    say()
    fields = ["name", "type", "missing", "distinct", "minimum", "mean", "maximum", "examples"]
    print_table(["column", *fields[1:]], ([column[name] for name in fields] for column in dataset["columns"]))
    warn(dataset["warnings"])


def _show_datasets(listing: Document) -> None:
    fields = ["name", "rows", "created_at", "source"]
    print_table(["dataset", "rows", "created", "source"], ([row[name] for name in fields] for row in listing["items"]))


@client_command("list", datasets)
def list_datasets(client: Client) -> None:
    """List datasets."""
    client.present(client.call("GET", "/datasets"), _show_datasets)


@client_command("upload", datasets, creates=True)
@click.argument("name", type=NAME)
@click.argument("file", type=FILE)
@reading_options
def upload_dataset(client: Client, name: str, file: BinaryIO, **arguments: Any) -> None:
    """Keep FILE as the dataset NAME, replacing any of that name."""
    client.present(upload(client, name, file, take_reading(arguments)), _show_dataset)


@client_command("link", datasets, creates=True)
@click.argument("name", type=NAME)
@click.argument("path")
@spelling_options
def link(client: Client, name: str, path: str, **arguments: Any) -> None:
    """Register Parquet data at PATH, under the server's --source-root, without copying it."""
    with progress("Reading the files"):
        dataset = client.call("POST", f"/datasets/{name}/link", json={"path": path}, params=take_reading(arguments))
    client.present(dataset, _show_dataset)


@client_command("show", datasets)
@click.argument("name", type=NAME)
@click.option("--rows", type=click.IntRange(1, 1000), help="Show this many of its first rows instead.")
def show(client: Client, name: str, rows: int | None) -> None:
    """Show how a dataset was read."""
    if rows:
        first = client.call("GET", f"/datasets/{name}/rows", params={"limit": rows})
        client.present(first, lambda _: print_table(first["columns"], first["rows"]))
    else:
        client.present(client.call("GET", f"/datasets/{name}"), _show_dataset)


@client_command("delete", datasets)
@click.argument("names", type=NAME, nargs=-1, required=True)
def delete(client: Client, names: tuple[str, ...]) -> None:
    """Delete datasets, and keep the models that were trained on them."""
    for name in names:
        client.call("DELETE", f"/datasets/{name}")
        note(f"Deleted the dataset {name}.")
