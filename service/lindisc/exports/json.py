"""Exporting and importing a model as one JSON document."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import ValidationError

from lindisc.criteria.base import Options
from lindisc.criteria.registry import CRITERIA
from lindisc.encoders.base import Term
from lindisc.encoders.encoding import Encoding
from lindisc.encoders.registry import ENCODERS
from lindisc.errors import InvalidInput, invalid_at, listed
from lindisc.execution.context import Context
from lindisc.matrix.arrays import Floats
from lindisc.model.classifier import Classifier
from lindisc.model.decision import DecisionRule
from lindisc.model.documents import as_json, classifier_of
from lindisc.schemas.decoding import Body, decode
from lindisc.schemas.models import EXPORT_VERSION, Model, ModelColumn, ModelExport, StateArray
from lindisc.schemas.names import MODEL_ID, NAME_PATTERN, new_model_id
from lindisc.settings import MAX_NAME_LENGTH, Settings
from lindisc.store.database import now
from lindisc.store.migrations import curvature_of_format_1
from lindisc.store.models import StoredModel, without_classifier
from lindisc.store.receipts import Trained
from lindisc.tables.labels import inline_labels
from lindisc.tables.sources import refuse_repeats
from lindisc.tables.table import checked_spelling
from lindisc.training.prepare import check_encoding, check_width
from lindisc.training.report import CURVATURE
from lindisc.training.train import acknowledged

_MAX_NOTES = 2**20


def export_model(context: Context, name: str) -> bytes:
    model = StoredModel(*context.models.load(name))
    state = {key: {"shape": array.shape, "values": array.ravel()} for key, array in model.state.items()}
    fields = model.fields(whole=True) | {"aliases": model.facts.aliases}
    return as_json({"format": "lindisc-model", "version": EXPORT_VERSION, "model": fields, "state": state})


def import_model(context: Context, body: Body) -> Trained:
    """The copy gets an id of its own, and no alias."""
    try:
        document = decode(ModelExport, body, context.memory)
    except InvalidInput as error:
        if error.code != "invalid_json" and error.faults[0].pointer not in ("", "/format"):
            raise
        raise InvalidInput(error.code, f"This is not an exported model. {error.message}", error.faults) from None
    model = document.model
    options = _checked_options(model)
    _check_classes(model, context.settings)
    model.options = options.model_dump() | {"positive_class": model.positive_class}
    _check_description(model)
    model.id, model.created_at = new_model_id(), now()
    classifier = _checked_classifier(model, context.settings)
    state = _checked_state(model, classifier, options, document.state, document.version)
    with context.database.transaction():
        context.models.add(StoredModel(without_classifier(vars(model)), classifier, state))
        return acknowledged(context, model.id)


def _expect(holds: object, pointer: str, expected: str) -> None:
    if not holds:
        raise invalid_at(pointer, "invalid_model", f"{pointer}: expected {expected}.")


def _checked_options(model: Model) -> Options:
    _expect(model.status == "ready", "/model/status", "ready")
    _expect(model.criterion in CRITERIA, "/model/criterion", f"one of {listed(list(CRITERIA))}")
    try:
        options: Options = CRITERIA[model.criterion].options.model_validate(model.options)
    except ValidationError as error:
        problem = error.errors()[0]
        raise invalid_at(f"/model/options/{str(problem['loc'][0])[:100]}", "invalid_model", problem["msg"]) from None
    options.check()
    return options


def _check_classes(model: Model, settings: Settings) -> None:
    classes = model.classes
    _expect(2 <= len(classes) <= settings.max_classes, "/model/classes", f"2 to {settings.max_classes:,} classes")
    _, kind = inline_labels(classes, lambda index: f"/model/classes/{index}")
    _expect(all(type(label) is kind for label in classes), "/model/classes", "strings, integers or booleans")
    _expect(classes == sorted(set(classes)), "/model/classes", "sorted classes, each once")
    positive = model.positive_class
    named = type(positive) is kind and positive in classes if len(classes) == 2 else positive is None
    _expect(named, "/model/positive_class", "one of two classes, or null when there are more")
    totals = model.class_totals
    _expect(len(totals) == len(classes) and min(totals) > 0, "/model/class_totals", "a positive total per class")


def _checked_term(column: ModelColumn, scores: int, pointer: str) -> Term:
    _expect(column.type in ENCODERS, f"{pointer}/type", f"one of {listed(list(ENCODERS), 20)}")
    given = {name: value for name, value in column if value is not None}
    try:
        term = ENCODERS[column.type].fields.model_validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))[:100]
        raise invalid_at(pointer, "invalid_model", f"{pointer}: {place} {problem['msg']}") from None
    _expect(len(term.name) <= MAX_NAME_LENGTH * (3 if term.inputs else 1), f"{pointer}/name", "a shorter name")
    _expect(term.influence is None or len(term.influence) == scores, f"{pointer}/influence", f"{scores} number(s)")
    return {name: value for name, value in term.model_dump().items() if value is not None}


def _checked_classifier(model: Model, settings: Settings) -> Classifier:
    scores = 1 if len(model.classes) == 2 else len(model.classes)
    _expect(model.columns, "/model/columns", "at least one column")
    check_width(len(model.columns), settings.max_features)
    terms = [_checked_term(column, scores, f"/model/columns/{index}") for index, column in enumerate(model.columns)]
    encoding = Encoding(terms)
    check_encoding(encoding, scores, settings.max_features)
    refuse_repeats(encoding.names, "/model/columns")
    if encoding.listed:
        refuse_repeats(encoding.feature_names, "/model/feature_names")
    _expect(tuple(model.feature_names) == encoding.feature_names, "/model/feature_names", "the features of the columns")
    for name in ("weights", "standard_errors"):
        rows = getattr(model, name)
        shaped = rows is None or list(map(len, rows)) == [encoding.width] * scores
        _expect(shaped, f"/model/{name}", f"{scores} row(s) of {encoding.width} numbers")
    _expect(len(model.bias) == scores, "/model/bias", f"{scores} number(s)")
    offsets = model.probability_offsets
    shaped = offsets is None or (len(offsets) == len(model.classes) and max(map(abs, offsets)) < 1e100)
    _expect(shaped, "/model/probability_offsets", "a number per class")
    DecisionRule.of(model.options, model.classes, "/model/options")
    classifier = classifier_of(vars(model) | {"columns": terms} | _checked_inputs(model), model.id)
    _expect(np.isfinite(classifier.baseline).all(), "/model/weights", "finite scores for the average sample")
    return classifier


def _checked_inputs(model: Model) -> dict[str, Any]:
    def checked(name: str, kind: Any, spelling: object, pointer: str) -> dict[str, Any]:
        _expect(len(name) <= MAX_NAME_LENGTH, pointer, "a shorter name")
        try:
            return {"name": name, "kind": kind, "spelling": checked_spelling(kind, spelling)}
        except ValueError as error:
            raise invalid_at(pointer, "invalid_model", f"{pointer}: {str(error)[:300]}") from None

    inputs = [
        checked(each.name, each.kind, each.spelling, f"/model/inputs/{index}")
        for index, each in enumerate(model.inputs)
    ]
    spelling = model.label_input.spelling if model.label_input else None
    label = None if model.label is None else checked(model.label, "category", spelling, "/model/label")
    return {"inputs": inputs, "label_input": label}


def _check_description(model: Model) -> None:
    """What scoring does not read, but lists and clients do."""
    _expect(model.progress is None, "/model/progress", "null")
    _expect(model.terms is None, "/model/terms", "null")
    _expect(model.error is None, "/model/error", "null")
    _expect(model.parent is None or MODEL_ID.fullmatch(model.parent), "/model/parent", "the id of a model")
    _expect(model.dataset is None or re.fullmatch(NAME_PATTERN, model.dataset), "/model/dataset", "a dataset's name")
    _expect(len(model.label or "") <= MAX_NAME_LENGTH, "/model/label", f"at most {MAX_NAME_LENGTH} characters")
    count = len(model.classes)
    for name, part in (("report", model.report), ("cross_validation", model.cross_validation)):
        square = part is None or list(map(len, part.confusion_matrix)) == [count] * count
        _expect(square, f"/model/{name}/confusion_matrix", f"{count} rows of {count} numbers")
    # A number takes at most 25 bytes, and a class's name 6 for each character.
    tables = 25 * count * (count + 50) + 12 * count * MAX_NAME_LENGTH
    for name, room in (
        ("warnings", 0),
        ("tags", 0),
        ("file_name", 0),
        ("digest", 0),
        ("tuning", 0),
        ("report", tables),
        ("cross_validation", tables),
    ):
        fits = len(model.model_dump_json(include={name})) <= _MAX_NOTES + room
        _expect(fits, f"/model/{name}", f"at most {_MAX_NOTES + room:,} bytes")


def _checked_state(
    model: Model, classifier: Classifier, options: Options, arrays: Mapping[str, StateArray], version: int
) -> dict[str, Floats]:
    if not arrays:
        return {}
    shapes = CRITERIA[model.criterion].state_shapes(options, classifier.encoding.width, classifier.coding)
    shapes = {**shapes, CURVATURE: (1 + len(model.classes),) * 2 if version > 1 else ()} if shapes else {}
    _expect(arrays.keys() == shapes.keys(), "/state", f"the arrays {listed(list(shapes))}" if shapes else "no arrays")
    for name, shape in shapes.items():
        fits = tuple(arrays[name].shape) == shape and len(arrays[name].values) == math.prod(shape)
        _expect(fits, f"/state/{name}", f"an array of shape {list(shape)}")
    state = {name: np.array(arrays[name].values).reshape(shape) for name, shape in shapes.items()}
    if version == 1:
        state[CURVATURE] = curvature_of_format_1(float(state[CURVATURE]), model.class_totals)
    _expect(state[CURVATURE].diagonal().min() >= 0, f"/state/{CURVATURE}", "no negative number on the diagonal")
    return state
