"""The `lindisc` command."""

import click

from lindisc import __version__
from lindisc.cli.serve import backup, openapi, serve


@click.group(commands=[serve, backup, openapi])
@click.version_option(__version__, prog_name="lindisc")
def main() -> None:
    """Train and score linear discriminants."""
