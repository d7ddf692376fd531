"""Scoring and describing a model in the terms of the Open Inference Protocol."""

from typing import Any, NamedTuple, get_args

import orjson

from lindisc.errors import NotFound, quoted
from lindisc.execution.context import Context
from lindisc.model.classifier import Classifier
from lindisc.schemas.decoding import Body
from lindisc.schemas.inference import Datatype, InferenceRequest, ModelMetadata, OutputName, TensorMetadata
from lindisc.schemas.tensors import Message, binary_elements, output
from lindisc.scoring.predict import check_reply_size, is_light, prediction
from lindisc.tables.tensors import tensor_source

_OUTPUTS = get_args(OutputName)
_LABEL_TYPES: dict[type, Datatype] = {str: "BYTES", int: "INT64", bool: "BOOL"}
_LIGHT_TEXTS = 20_000
"""Strings and categories are read cell by cell."""


class Target(NamedTuple):
    name: str
    """An alias or an id."""
    version: str | None = None


class Inferred(NamedTuple):
    body: bytes
    json_length: int | None
    """Set if binary tensors follow the JSON."""


def _versions(context: Context, name: str, present: str) -> list[str]:
    earlier = [] if name == present else [move.model for move in context.aliases.show(name).history]
    return list(dict.fromkeys([present, *earlier]))


def model_id(context: Context, target: Target) -> str:
    present = context.classifiers.ready_id(target.name)
    if target.version is None or target.version == present:
        return present
    if target.version not in _versions(context, target.name, present):
        message = f"{quoted(target.name)} has no version {quoted(target.version)}. A version is the id of a model."
        raise NotFound("model_not_found", message)
    return target.version


def find(context: Context, target: Target) -> Classifier:
    return context.classifiers.get(target.name if target.version is None else model_id(context, target))


def _datatype(classifier: Classifier, name: str) -> Datatype:
    return _LABEL_TYPES[type(classifier.classes[0])] if name == "labels" else "FP64"


def metadata(context: Context, target: Target) -> ModelMetadata:
    classifier = find(context, target)
    inputs = [
        TensorMetadata(name=name, datatype="FP64" if kind == "number" else "BYTES", shape=[-1])
        for name, kind in classifier.encoding.kinds.items()
    ]
    if all(tensor.datatype == "FP64" for tensor in inputs):
        inputs = [TensorMetadata(name="samples", datatype="FP64", shape=[-1, len(inputs)])]
    shapes = {"labels": [-1], "scores": [-1, len(classifier.bias)], "probabilities": [-1, len(classifier.classes)]}
    return ModelMetadata(
        name=target.name,
        versions=[classifier.id] if target.version else _versions(context, target.name, classifier.id),
        platform="lindisc",
        inputs=inputs,
        outputs=[
            TensorMetadata(name=name, datatype=_datatype(classifier, name), shape=shapes[name]) for name in _OUTPUTS
        ],
    )


def infer_if_light(context: Context, target: Target, body: bytes, json_length: int | None) -> Inferred | None:
    """The response, or None if making it would hold up the other requests of this process."""
    classifier, message = find(context, target), Message(body, json_length, context.memory)
    inputs = message.request.inputs
    rows = inputs[0].shape[0]
    texts = max(classifier.encoding.text_columns, sum(tensor.datatype == "BYTES" for tensor in inputs))
    if not is_light(classifier, rows, len(body), explain=False) or rows * texts > _LIGHT_TEXTS:
        return None
    return _respond(context, target, classifier, message)


def infer(context: Context, target: Target, body: Body, json_length: int | None) -> Inferred:
    classifier = find(context, target)
    message = Message(body if isinstance(body, bytes) else body.read_bytes(), json_length, context.memory)
    return _respond(context, target, classifier, message)


def _wanted(request: InferenceRequest) -> dict[str, bool]:
    """For each output to give, whether it goes as bytes."""
    usual = bool(request.parameters and request.parameters.binary_data_output)
    if not request.outputs:
        return dict.fromkeys(_OUTPUTS, usual)
    own = {item.name: item.parameters.binary_data if item.parameters else None for item in request.outputs}
    return {name: usual if binary is None else binary for name, binary in own.items()}


def _respond(context: Context, target: Target, classifier: Classifier, message: Message) -> Inferred:
    request, wanted = message.request, _wanted(message.request)
    source = tensor_source(request.inputs, list(message.arrays()), classifier)
    check_reply_size(context, classifier, source.count, explain=False)
    fields = prediction(classifier, source, "probabilities" in wanted, explain=False)
    if wanted.get("labels"):  # Each class is turned into bytes once, and not each label.
        classes = binary_elements(_datatype(classifier, "labels"), classifier.classes)
        fields["labels"] = classes.take(classifier.decide(fields["scores"]))
    outputs = [output(name, _datatype(classifier, name), fields[name], binary) for name, binary in wanted.items()]
    response: dict[str, Any] = {
        "model_name": target.name,
        "model_version": classifier.id,
        "parameters": {name: orjson.dumps(fields[name]).decode() for name in ("classes", "warnings") if fields[name]},
        "outputs": [tensor for tensor, _ in outputs],
    }
    if request.id is not None:
        response["id"] = request.id
    text = orjson.dumps(response, option=orjson.OPT_SERIALIZE_NUMPY)
    return Inferred(b"".join([text, *(raw for _, raw in outputs)]), len(text) if any(wanted.values()) else None)
