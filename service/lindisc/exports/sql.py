"""A model as one SELECT, which keeps a table's columns and adds its label, scores and probabilities."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from lindisc.encoders.sql import Sql, balanced, inexpressible, number
from lindisc.execution.context import Context
from lindisc.model.classifier import Classifier
from lindisc.schemas.requests import ExportParameters
from lindisc.scoring.predict_file import score_names

MAX_WEIGHTS = 200_000
_PER_JOIN = 100
"""SQLite's functions take 127 arguments."""
_LEAST_EXPONENT = "-700"
"""PostgreSQL calls an underflow an error."""

Stage = Mapping[str, str]
"""Expressions by name. They may use the names of earlier stages."""


def export_sql(context: Context, name: str, parameters: ExportParameters) -> bytes:
    classifier = context.classifiers.get(name)
    assert parameters.dialect and parameters.table
    sql = Sql(parameters.dialect, classifier.inputs, classifier.encoding.ignore_case, classifier.missing == "reject")
    if classifier.encoding.listed and classifier.weights.size > MAX_WEIGHTS:
        raise inexpressible(f"it has {classifier.weights.size:,} weights, and a query takes {MAX_WEIGHTS:,}")
    scores = {f"lindisc_score_{index + 1}": _score(classifier, index, sql) for index in range(len(classifier.bias))}
    later, probabilities = _probabilities(classifier, list(scores), sql)
    names = ["predicted_label", *score_names(classifier, with_probabilities=True)]
    values = [_label(classifier, list(scores), probabilities, sql), *scores, *probabilities]
    outputs = ",\n  ".join(f"{value} AS {sql.name(name)}" for name, value in zip(names, values, strict=True))
    cells = {name: expression for expression, name in sql.cells.items()}
    table = ".".join(map(sql.name, parameters.table.split(".")))
    return (_SELECTS[sql.dialect](outputs, table, [cells, scores, *later]) + "\n").encode()


def _score(classifier: Classifier, index: int, sql: Sql) -> str:
    each = zip(classifier.encoding.encoders, classifier.weights_by_encoder, strict=True)
    terms = [term for encoder, weights in each for term in encoder.sql(weights[:, index], sql)]
    return f"CAST({balanced('({} + {})', [number(classifier.bias[index]), *terms])} AS DOUBLE PRECISION)"


def _probabilities(classifier: Classifier, scores: list[str], sql: Sql) -> tuple[list[Stage], list[str]]:
    coding, calibration = classifier.coding, classifier.calibration
    own = scores if len(scores) > 1 else ["0e0", *scores][:: 1 if coding.positive else -1]
    offsets = [0.0] * len(own) if calibration.offsets is None else calibration.offsets
    logits = [
        f"({number(calibration.scale)} * {score} + {number(offset)})"
        for score, offset in zip(own, offsets, strict=True)
    ]
    odds = {
        f"lindisc_odds_{index + 1}": f"exp({sql.greatest([f'{logit} - lindisc_top', _LEAST_EXPONENT])})"
        for index, logit in enumerate(logits)
    }
    stages: list[Stage] = [
        {"lindisc_top": sql.greatest(logits)},
        odds,
        {"lindisc_total": balanced("({} + {})", list(odds))},
    ]
    return stages, [f"({name} / lindisc_total)" for name in odds]


def _label(classifier: Classifier, scores: list[str], probabilities: list[str], sql: Sql) -> str:
    def constant(label: Any) -> str:
        return sql.text(label) if isinstance(label, str) else str(label).upper()

    labels, rule, positive = list(map(constant, classifier.classes)), classifier.rule, classifier.coding.positive
    if rule.costs is not None:
        scores = [f"{each} * {number(cost)}" for each, cost in zip(probabilities, rule.costs, strict=True)]
    if rule.threshold is not None or len(scores) == 1:
        test = (
            f"{scores[0]} > 0" if rule.threshold is None else f"{probabilities[positive]} >= {number(rule.threshold)}"
        )
        return f"CASE WHEN {test} THEN {labels[positive]} ELSE {labels[1 - positive]} END"
    whens = " ".join(f"WHEN {score} THEN {label}" for score, label in zip(scores, labels, strict=True))
    return f"CASE {sql.greatest(scores)} {whens} END"


def _listed(stage: Stage) -> str:
    return ",\n    ".join(f"{expression} AS {name}" for name, expression in stage.items())


def _in_parts(stage: Stage) -> list[Stage]:
    items = list(stage.items())
    return [dict(items[low : low + _PER_JOIN]) for low in range(0, len(items), _PER_JOIN)]


def _duckdb(outputs: str, table: str, stages: Sequence[Stage]) -> str:
    for stage in stages:
        table = f"(SELECT input.*,\n    {_listed(stage)}\n  FROM {table} AS input)"
    ours = ", ".join(name for stage in stages for name in stage)
    return f"SELECT input.* EXCLUDE ({ours}),\n  {outputs}\nFROM {table} AS input"


def _postgresql(outputs: str, table: str, stages: Sequence[Stage]) -> str:
    # OFFSET keeps the planner from copying an expression to each place that uses it.
    parts = enumerate((part for stage in stages for part in _in_parts(stage)), 1)
    joins = "".join(f",\n  LATERAL (SELECT\n    {_listed(part)}\n  OFFSET 0) AS step_{index}" for index, part in parts)
    return f"SELECT input.*,\n  {outputs}\nFROM {table} AS input{joins}"


def _sqlite(outputs: str, table: str, stages: Sequence[Stage]) -> str:
    """It has no LATERAL, but a table function sees the tables before it. So each step passes through JSON."""
    cells, *later = stages
    places: dict[str, str] = {}

    def resolved(expression: str) -> str:
        return _OWN_NAME.sub(lambda found: places.get(found[0], found[0]), expression)

    joins = ""
    for index, part in enumerate((part for stage in later for part in _in_parts(stage)), 1):
        values = f"json_array(json_array({resolved(', '.join(part.values()))}))"
        if part.keys() <= later[0].keys():
            values = f"(SELECT {values} FROM (SELECT\n    {_listed(cells)}))"
        joins += f"\n  CROSS JOIN json_each({values}) AS step_{index}"
        places |= {name: f"json_extract(step_{index}.value, '$[{place}]')" for place, name in enumerate(part)}
    return f"SELECT input.*,\n  {resolved(outputs)}\nFROM {table} AS input{joins}"


_OWN_NAME = re.compile(r"""'[^']*'|"[^"]*"|lindisc_\w+""")
"""Quoted text is matched too, so that nothing inside it is."""
_SELECTS = {"duckdb": _duckdb, "postgresql": _postgresql, "sqlite": _sqlite}
