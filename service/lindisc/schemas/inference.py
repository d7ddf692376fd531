"""The types of the Open Inference Protocol, version 2. Unknown fields are ignored, as its clients add their own."""

from typing import Annotated, Any, Literal

from pydantic import Field

from lindisc.schemas.common import Reply
from lindisc.schemas.names import ColumnName

Datatype = Literal[
    "BOOL", "UINT8", "UINT16", "UINT32", "UINT64", "INT8", "INT16", "INT32", "INT64",
    "FP16", "BF16", "FP32", "FP64", "BYTES",
]  # fmt: skip
OutputName = Literal["labels", "scores", "probabilities"]


class TensorParameters(Reply):
    """How a tensor is sent."""

    binary_data_size: Annotated[int, Field(ge=0)] | None = None
    """The bytes that it takes after the JSON, if it has no `data`."""


class Tensor(Reply):
    """An input or an output."""

    name: ColumnName
    """The name of a column or of an output. A matrix of samples may have any name."""
    shape: Annotated[list[Annotated[int, Field(ge=1, lt=2**32)]], Field(min_length=1, max_length=2)]
    """The rows, and then the columns if it has two axes."""
    datatype: Datatype
    """The type of its elements."""
    parameters: TensorParameters | None = None
    """How it is sent."""
    data: list[Any] | None = None
    """Its elements, row by row, in one list or in a list per row."""


class OutputParameters(Reply):
    """How an output is wanted."""

    binary_data: bool | None = None
    """Send it as bytes after the JSON. Overrides `binary_data_output`."""
    classification: Annotated[int, Field(ge=0, le=0)] = 0
    """Triton's classification extension is not supported: ask for the output `labels`."""


class RequestedOutput(Reply):
    """An output to give."""

    name: OutputName
    """Which one."""
    parameters: OutputParameters | None = None
    """How it is wanted."""


class InferenceParameters(Reply):
    """How the outputs are wanted."""

    binary_data_output: bool = False
    """Send them as bytes after the JSON."""


class InferenceRequest(Reply):
    """Samples as tensors."""

    id: str | None = None
    """Comes back in the response."""
    parameters: InferenceParameters | None = None
    """How the outputs are wanted."""
    inputs: Annotated[list[Tensor], Field(min_length=1)]
    """One matrix of numbers, or a tensor per column."""
    outputs: Annotated[list[RequestedOutput], Field(max_length=3)] | None = None
    """The outputs to give, in this order. By default all."""


class InferenceNotes(Reply):
    """What goes with the outputs. The protocol allows no list here, so each is a JSON array in a string."""

    classes: str
    """The classes, in the order of the probabilities."""
    warnings: str | None = None
    """A `code` and a `message` for cells that were missing or unseen, if any were."""


class InferenceResponse(Reply):
    """A model's decisions, as tensors."""

    model_name: str
    """The name in the path."""
    model_version: str
    """The id of the model that scored."""
    id: str | None = None
    """The request's, if it had one."""
    parameters: InferenceNotes
    """What goes with the outputs."""
    outputs: list[Tensor]
    """The outputs that were asked for."""


class TensorMetadata(Reply):
    """An input that a model takes, or an output that it gives."""

    name: str
    """Its name."""
    datatype: Datatype
    """The type of its elements. An input of numbers may be of any numeric type."""
    shape: list[int]
    """Its size along each axis; −1 stands for the rows."""


class ModelMetadata(Reply):
    """What a model takes and gives."""

    name: str
    """The name in the path."""
    versions: list[str]
    """The ids that may be named as its version: the present one, then those that an alias had before."""
    platform: str
    """Always `lindisc`."""
    inputs: list[TensorMetadata]
    """One matrix if every column is a number, else a tensor per column."""
    outputs: list[TensorMetadata]
    """`labels`, `scores` and `probabilities`."""


class ModelReadiness(Reply):
    """The model can score."""

    name: str
    """The name in the path."""
    ready: bool
    """Always true. A model that is not ready gives an error."""


class ServerMetadata(Reply):
    """What this server is."""

    name: str
    """Always `lindisc`."""
    version: str
    """The version of lindisc."""
    extensions: list[str]
    """The extensions of the protocol that it supports."""


class ServerHealth(Reply):
    """The server is up, and so ready: models are loaded when they are asked for."""

    live: bool
    """Always true."""
    ready: bool
    """Always true."""


class InferenceError(Reply):
    """An error, as the Open Inference Protocol describes it."""

    error: str
    """What went wrong, and what to do about it."""
