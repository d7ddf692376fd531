"""Exporting and importing a model as one JSON document."""

import math
import re
from collections.abc import Mapping

import numpy as np
from pydantic import ValidationError

from lindisc.criteria.base import Options
from lindisc.criteria.registry import CRITERIA
from lindisc.encoders.encoding import Encoding
from lindisc.errors import invalid_at, listed
from lindisc.execution.context import Context
from lindisc.matrix.arrays import Floats
from lindisc.schemas.decoding import Body, decode
from lindisc.schemas.models import EXPORT_VERSION, Model, ModelColumn, ModelExport, StateArray
from lindisc.schemas.names import MODEL_ID, NAME_PATTERN, new_model_id
from lindisc.settings import MAX_LEVELS, MAX_NAME_LENGTH, MAX_WEIGHTS, Settings
from lindisc.store.cache import Scorer
from lindisc.store.database import now
from lindisc.tables.labels import inline_labels
from lindisc.tables.sources import refuse_repeats
from lindisc.training.survey import check_width
from lindisc.training.train import SCALE_STATE, Trained

_MAX_NOTES = 2**20


def export_model(context: Context, name: str) -> bytes:
    model, state = context.models.load(name)
    arrays = {key: StateArray(shape=list(array.shape), values=array.ravel().tolist()) for key, array in state.items()}
    return (
        ModelExport(format="lindisc-model", version=EXPORT_VERSION, model=model, state=arrays)
        .model_dump_json()
        .encode()
    )


def import_model(context: Context, body: Body) -> Trained:
    """The copy gets an id of its own, and no alias."""
    document = decode(ModelExport, body, context.memory)
    model = document.model
    options = _checked_options(model)
    _check_classes(model, context.settings)
    model.options = options.model_dump() | {"positive_class": model.positive_class}
    _check_weights(model, context.settings)
    _check_description(model)
    state = _checked_state(model, options, document.state)
    model.id, model.created_at = new_model_id(), now()
    with context.database.transaction():
        context.models.add(model, state)
        return Trained("stored", model.id, context.models.show(model.id))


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


def _is_sound(column: ModelColumn) -> bool:
    if column.type == "number":
        return column.mean is not None and column.levels is None and column.shares is None
    levels, shares = column.levels or [], column.shares or []
    return (
        0 < len(set(levels)) == len(levels) == len(shares) <= MAX_LEVELS + 1
        and all(len(level) <= MAX_NAME_LENGTH for level in levels)
        and all(0 <= share <= 1 for share in shares)
    )


def _check_weights(model: Model, settings: Settings) -> None:
    _expect(model.columns, "/model/columns", "at least one column")
    check_width(len(model.columns), settings.max_features)
    for index, column in enumerate(model.columns):
        sound = _is_sound(column) and len(column.name) <= MAX_NAME_LENGTH
        _expect(sound, f"/model/columns/{index}", "a number with a mean, or a category with a share for each level")
    encoding = Encoding(model.columns)
    check_width(encoding.width, settings.max_features)
    refuse_repeats(encoding.names, "/model/columns")
    refuse_repeats(encoding.feature_names, "/model/feature_names")
    _expect(tuple(model.feature_names) == encoding.feature_names, "/model/feature_names", "the features of the columns")
    rows = 1 if len(model.classes) == 2 else len(model.classes)
    _expect(rows * encoding.width <= MAX_WEIGHTS, "/model/weights", f"at most {MAX_WEIGHTS:,} weights")
    shaped = len(model.weights) == rows and all(len(row) == encoding.width for row in model.weights)
    _expect(shaped, "/model/weights", f"{rows} row(s) of {encoding.width} numbers")
    _expect(len(model.bias) == rows, "/model/bias", f"{rows} number(s)")
    _expect(np.isfinite(Scorer(model).baseline).all(), "/model/weights", "finite scores for the average sample")


def _check_description(model: Model) -> None:
    """What scoring does not read, but lists and clients do. Each worker parses it along with the weights."""
    _expect(model.progress is None, "/model/progress", "null")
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
    for name, room in (("warnings", 0), ("tuning", 0), ("report", tables), ("cross_validation", tables)):
        fits = len(model.model_dump_json(include={name})) <= _MAX_NOTES + room
        _expect(fits, f"/model/{name}", f"at most {_MAX_NOTES + room:,} bytes")


def _checked_state(model: Model, options: Options, arrays: Mapping[str, StateArray]) -> dict[str, Floats]:
    if not arrays:
        return {}
    scorer = Scorer(model)
    shapes = CRITERIA[model.criterion].state_shapes(options, scorer.encoding.width, scorer.coding)
    shapes = {**shapes, SCALE_STATE: ()} if shapes else {}
    _expect(arrays.keys() == shapes.keys(), "/state", f"the arrays {listed(list(shapes))}" if shapes else "no arrays")
    for name, shape in shapes.items():
        fits = tuple(arrays[name].shape) == shape and len(arrays[name].values) == math.prod(shape)
        _expect(fits, f"/state/{name}", f"an array of shape {list(shape)}")
    _expect(arrays[SCALE_STATE].values[0] >= 0, f"/state/{SCALE_STATE}", "a number that is not negative")
    return {name: np.array(arrays[name].values).reshape(shape) for name, shape in shapes.items()}
