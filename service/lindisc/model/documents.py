"""A classifier as fields of the wire's `Model`, and back. Arrays stay arrays until they are written."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson

from lindisc.encoders.base import Term
from lindisc.encoders.encoding import Encoding
from lindisc.encoders.registry import ENCODERS
from lindisc.matrix.arrays import Floats
from lindisc.matrix.coding import Coding
from lindisc.model.calibration import Calibration
from lindisc.model.classifier import Classifier
from lindisc.model.decision import DecisionRule
from lindisc.tables.table import Input

Fields = dict[str, Any]
_ALWAYS_SHOWN = dict.fromkeys(("name", "type", "mean", "deviation", "levels", "shares"))


def definition_of(classifier: Classifier, options: Mapping[str, Any]) -> Fields:
    """All that scoring needs, and no more."""
    classes, errors, label = classifier.classes, classifier.standard_errors, classifier.label_input
    return {
        "classes": classes,
        "positive_class": classes[classifier.coding.positive] if len(classes) == 2 else None,
        "options": options,
        "columns": classifier.encoding.terms,
        "inputs": [{"name": name, "spelling": spelling} for name, spelling in classifier.spellings.items()],
        "label_input": label and {"name": label.name, "kind": label.kind, "spelling": label.spelling},
        "matrix_columns": classifier.matrix_columns,
        "weights": classifier.weights.T,
        "bias": classifier.bias,
        "standard_errors": None if errors is None else errors.T,
        "probability_scale": classifier.calibration.scale,
        "probability_offsets": classifier.calibration.offsets,
    }


def classifier_of(fields: Mapping[str, Any], model_id: str) -> Classifier:
    """From a definition, or from a whole model."""
    classes, options, offsets = fields["classes"], fields["options"], fields.get("probability_offsets")
    errors, label = fields.get("standard_errors"), fields.get("label_input")
    return Classifier(
        classes,
        Coding(len(classes), classes.index(fields["positive_class"]) if len(classes) == 2 else 1),
        Encoding(fields["columns"], options["ignore_case"]),
        _by_feature(fields["weights"]),
        np.array(fields["bias"], np.float64),
        Calibration(fields["probability_scale"], None if offsets is None else np.array(offsets, np.float64)),
        DecisionRule.of(options, classes),
        None if errors is None else _by_feature(errors),
        options["missing"],
        {each["name"]: each["spelling"] for each in fields.get("inputs", ()) if each["spelling"]},
        label and Input(label["name"], label["kind"], label["spelling"]),
        model_id,
        tuple(fields.get("matrix_columns") or ()) or None,
    )


def _by_feature(by_score: Any) -> Floats:
    return np.ascontiguousarray(np.asarray(by_score).T)


def shown_fields(classifier: Classifier, options: Mapping[str, Any], whole: bool = False) -> Fields:
    """What a reply says of the classifier. Only an export, which is `whole`, lists the features of text."""
    encoding, spellings = classifier.encoding, classifier.spellings
    fields = definition_of(classifier, options)
    fields["inputs"] = [
        {"name": name, "kind": kind, "spelling": spellings.get(name)} for name, kind in encoding.kinds.items()
    ]
    if whole or encoding.listed:
        columns = [_ALWAYS_SHOWN | term for term in encoding.terms]
        return fields | {"columns": columns, "feature_names": encoding.feature_names}
    columns = [_ALWAYS_SHOWN | (term if ENCODERS[term["type"]].listed else _outline(term)) for term in encoding.terms]
    return fields | {"columns": columns, "feature_names": [], "weights": [], "standard_errors": None}


def _outline(term: Term) -> Term:
    return {key: term[key] for key in ("name", "type", "inputs", "influence") if key in term}


def as_json(fields: Mapping[str, Any]) -> bytes:
    return orjson.dumps(fields, _json_of_array)


def _json_of_array(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return value.item()
    # Single precision is widened, so that it reads back as the same numbers.
    array = np.ascontiguousarray(value, np.float64 if value.dtype == np.float32 else None)
    return orjson.Fragment(orjson.dumps(array, option=orjson.OPT_SERIALIZE_NUMPY))
