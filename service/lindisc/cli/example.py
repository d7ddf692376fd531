"""`lindisc example`."""

from importlib.resources import files
from typing import BinaryIO

import click


@click.command()
@click.argument("file", type=click.File("xb"), default="-")
def example(file: BinaryIO) -> None:
    """Print a small made-up table of fruit, or write it to a new FILE.

    Its label is the column ripeness, and id is no feature.
    """
    file.write(files("lindisc").joinpath("example.csv").read_bytes())
