"""`lindisc aliases`."""

import click

from lindisc.cli.client import Client, client_command, given
from lindisc.cli.options import NAME, ListingGroup
from lindisc.cli.output import Document, note, print_table, say, warn

_expected = click.option("--expected", type=NAME, help="Move it only if it points to the model with this id now.")


@click.group(cls=ListingGroup)
def aliases() -> None:
    """Give models stable names, and roll them back."""


def _show_target(alias: Document) -> None:
    say(f"{alias['name']} points to {alias['model']}.")
    warn(alias["warnings"])


def _show_history(alias: Document) -> None:
    _show_target(alias)
    say()
    print_table(["model", "since"], ((move["model"], move["moved_at"]) for move in [alias, *alias["history"]]))


def _show_aliases(listing: Document) -> None:
    rows = ((alias["name"], alias["model"], alias["moved_at"], len(alias["history"])) for alias in listing["items"])
    print_table(["alias", "model", "since", "earlier"], rows)


@client_command("list", aliases)
def list_aliases(client: Client) -> None:
    """List aliases."""
    client.present(client.call("GET", "/aliases"), _show_aliases)


@client_command("set", aliases)
@click.argument("name", type=NAME)
@click.argument("model", type=NAME)
@_expected
def set_alias(client: Client, name: str, **body: str | None) -> None:
    """Point the alias NAME at MODEL."""
    client.present(client.call("PUT", f"/aliases/{name}", json=given(body)), _show_target)


@client_command("show", aliases)
@click.argument("name", type=NAME)
def show(client: Client, name: str) -> None:
    """Show an alias and its history."""
    client.present(client.call("GET", f"/aliases/{name}"), _show_history)


@client_command("rollback", aliases)
@click.argument("name", type=NAME)
@_expected
def rollback(client: Client, name: str, **body: str | None) -> None:
    """Point an alias at the model that it had before."""
    client.present(client.call("POST", f"/aliases/{name}/rollback", json=given(body)), _show_target)


@client_command("delete", aliases)
@click.argument("name", type=NAME)
def delete(client: Client, name: str) -> None:
    """Delete an alias, and keep its models."""
    client.call("DELETE", f"/aliases/{name}")
    note(f"Deleted the alias {name}.")
