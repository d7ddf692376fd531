"""`lindisc predict`, `explain` and `evaluate`."""

import csv
import json
import re
import sys
from itertools import islice
from pathlib import Path
from typing import Any

import click
import httpx

from lindisc.cli.client import Client, client_command, given
from lindisc.cli.files import OUTPUT, as_dataset, save
from lindisc.cli.options import FILE, NAME, labelled_options, reading_options, table_options, take_reading
from lindisc.cli.output import Document, note, print_table, progress, say, text_of, warn
from lindisc.cli.views import main_metrics, show_evaluation

_ROWS_ON_A_TERMINAL = 40
_COLUMNS_EXPLAINED = 10


def _record(text: str) -> dict[str, Any]:
    record = json.loads(text)
    if not isinstance(record, dict):
        raise ValueError("expected a JSON object.")
    json.dumps(record, allow_nan=False)
    return record


_record_option = click.option(
    "--record", "records", type=_record, metavar="JSON", multiple=True, help="A sample, in place of FILE. Repeatable."
)


def _prediction(client: Client, arguments: dict[str, Any], **fields: Any) -> Any:
    if records := arguments.pop("records"):
        if given(arguments):
            raise click.UsageError("--record cannot go with FILE, its options or --dataset.")
        return client.call("POST", "/predict", json={"records": records, **fields})
    with as_dataset(client, arguments) as dataset, progress("Scoring"):
        return client.call("POST", "/predict", json={"dataset": dataset, **fields})


@client_command()
@click.argument("model", type=NAME)
@click.option("--keep", multiple=True, help="A column of FILE to carry through, such as an id. Repeat it for more.")
@click.option("--probabilities", is_flag=True, help="Also give each class's probability.")
@click.option("--explain", type=click.IntRange(1, 20), help="Also give this many of each row's strongest terms.")
@click.option("--output", "-o", type=OUTPUT, help="The CSV file to write. Default: standard output.")
@_record_option
@table_options
def predict(
    client: Client, model: str, keep: tuple[str, ...], probabilities: bool, output: Path | None, **arguments: Any
) -> None:
    """Score FILE with MODEL, an id or an alias.

    The answer is CSV with a row per input row. A terminal gets the first rows as a table.
    """
    explain = given({"explain": arguments.pop("explain")})
    if client.as_json or arguments["file"] is None or arguments["dataset"] or arguments["records"]:
        if keep or output or explain:
            raise click.UsageError("--keep, --explain and --output are for scoring FILE into CSV, without --json.")
        client.present(_prediction(client, arguments, model=model, probabilities=probabilities), _show_prediction)
        return
    parameters = {"model": model, "keep": keep, "probabilities": probabilities, **explain, **take_reading(arguments)}
    with client.sent("POST", "/predict/file", arguments["file"], parameters) as response:
        warn(json.loads(response.headers.get("lindisc-warnings", "[]")))
        if output is None and sys.stdout.isatty():
            _show_first_rows(response)
        else:
            save(response, output)


def _show_first_rows(response: httpx.Response) -> None:
    header, *rows = islice(csv.reader(line + "\n" for line in response.iter_lines()), _ROWS_ON_A_TERMINAL + 2)
    numeric = [
        index > header.index("label") and not re.fullmatch(r"reason_\d+", name) for index, name in enumerate(header)
    ]
    cells = (zip(row, numeric, strict=True) for row in rows[:_ROWS_ON_A_TERMINAL])
    print_table(header, ([float(cell) if is_number else cell for cell, is_number in row] for row in cells))
    if len(rows) > _ROWS_ON_A_TERMINAL:
        note(f"These are the first {_ROWS_ON_A_TERMINAL} rows. Use --output or a pipe for all.")


def _show_prediction(prediction: Document) -> None:
    classes = list(map(text_of, prediction["classes"]))
    header = ["label", *(["score"] if len(classes) == 2 else (f"score_{label}" for label in classes))]
    rows = [[label, *scores] for label, scores in zip(prediction["labels"], prediction["scores"], strict=True)]
    if chances := prediction.get("probabilities"):
        header += (f"probability_{label}" for label in classes)
        rows = [row + more for row, more in zip(rows, chances, strict=True)]
    print_table(header, rows[:_ROWS_ON_A_TERMINAL])
    if len(rows) > _ROWS_ON_A_TERMINAL:
        note(f"These are the first {_ROWS_ON_A_TERMINAL} of {len(rows):,} rows. Use --json for all.")
    warn(prediction["warnings"])


@client_command()
@click.argument("model", type=NAME)
@click.option("--row", "rows", type=click.IntRange(min=1), multiple=True, help="A row to show. Default: the first 5.")
@_record_option
@table_options
def explain(client: Client, model: str, rows: tuple[int, ...], **arguments: Any) -> None:
    """Show what each column adds to MODEL's scores of FILE."""
    if rows and client.as_json:
        raise click.UsageError("--json gives every row, so it cannot go with --row.")
    prediction = _prediction(client, arguments, model=model, explain=True)
    count = len(prediction["labels"])
    if rows and max(rows) > count:
        raise click.BadParameter(f"there are only {count:,} rows.", param_hint="--row")
    client.present(prediction, lambda _: _show_explanations(prediction, rows or tuple(range(1, min(count, 5) + 1))))


def _show_explanations(prediction: Document, rows: tuple[int, ...]) -> None:
    for row in rows:
        label, scores = prediction["labels"][row - 1], prediction["scores"][row - 1]
        which = 0 if len(scores) == 1 else prediction["classes"].index(label)
        parts = list(zip(prediction["columns"], prediction["contributions"][row - 1][which], strict=True))
        parts.sort(key=lambda part: -abs(part[1]))
        if rest := parts[_COLUMNS_EXPLAINED:]:
            parts[_COLUMNS_EXPLAINED:] = [(f"({len(rest):,} more)", sum(value for _, value in rest))]
        say(f"Row {row}: {text_of(label)}")
        print_table(
            ["column", "adds"],
            [("(average sample)", prediction["baseline"][which]), *parts, ("(score)", scores[which])],
        )
        say()
    warn(prediction["warnings"])


@client_command()
@click.argument("model", type=NAME)
@labelled_options
@table_options
def evaluate(client: Client, model: str, **arguments: Any) -> None:
    """Measure MODEL on the labelled rows of FILE."""
    with as_dataset(client, arguments) as dataset, progress("Evaluating"):
        evaluation = client.call("POST", f"/models/{model}/evaluate", json=given(arguments) | {"dataset": dataset})
    client.present(evaluation, show_evaluation)


@client_command()
@click.argument("models", nargs=-1, required=True, metavar="MODEL... FILE")
@labelled_options
@click.option("--dataset", type=NAME, help="A stored dataset, in place of FILE.")
@reading_options
def compare(client: Client, models: tuple[str, ...], **arguments: Any) -> None:
    """Measure several models side by side on the labelled rows of FILE."""
    context = click.get_current_context()
    *names, arguments["file"] = (
        (*models, None) if arguments["dataset"] else (*models[:-1], FILE(models[-1], None, context))
    )
    if not names:
        raise click.UsageError("Name the models, and then FILE or --dataset.")
    with as_dataset(client, arguments) as dataset, progress("Evaluating"):
        body = given(arguments) | {"dataset": dataset}
        found = {name: client.call("POST", f"/models/{NAME(name)}/evaluate", json=body) for name in names}
    client.present(found, _show_comparison)


def _show_comparison(evaluations: Document) -> None:
    figures = list(map(main_metrics, evaluations.values()))
    rows = ([name, *(each[name] for each in figures)] for name in figures[0])
    print_table(["", *evaluations], (row for row in rows if any(value is not None for value in row[1:])))
    for name, evaluation in evaluations.items():
        warn({"message": f"{name}: {warning['message']}"} for warning in evaluation["warnings"])
