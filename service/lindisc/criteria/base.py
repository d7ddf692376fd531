"""What every criterion declares, and the options that they share."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, GetCoreSchemaHandler

from lindisc.errors import Notice, invalid_option
from lindisc.matrix.coding import Coding
from lindisc.matrix.rows import Rows
from lindisc.solvers.problem import Problem, Solution


class Wire(BaseModel):
    """A type on the wire. It holds no NaN, and stops at a list's first bad item, which keeps a refusal quick."""

    model_config = ConfigDict(allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler, /) -> Any:
        return _stopping_at_first_fault(handler(source))


def _stopping_at_first_fault(schema: Any) -> Any:
    if isinstance(schema, dict) and schema.get("type") in ("list", "dict"):
        schema["fail_fast"] = True
    for part in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
        _stopping_at_first_fault(part)
    return schema


class Strict(Wire):
    """Refuses unknown fields and values of a look-alike type."""

    model_config = ConfigDict(extra="forbid", strict=True)


Threshold = Annotated[float, Field(gt=0, lt=1)]
Costs = Annotated[dict[str, Annotated[float, Field(gt=0, le=1e100)]], Field(max_length=1000)]


class Options(Strict):
    """Options of every criterion."""

    solver_options: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """For each option that only some solvers read, those solvers."""

    standardize: bool = True
    """Penalty and steps act on features of mean 0 and variance 1. Weights come back in your units either way."""
    positive_class: Any = None
    """Of two classes, the one that scores above 0. By default the last of the sorted classes."""
    class_weight: Literal["none", "balanced"] = "none"
    """`balanced` gives every class the same total weight."""
    time_limit: Annotated[float, Field(gt=0)] | None = None
    """Seconds after which an iterative solver stops and keeps what it has. By default the server's limit."""
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    """Fixes the folds and every random choice of the solver."""
    cv: Annotated[int, Field(ge=2, le=100)] | None = None
    """Number of stratified folds to report on."""
    missing: Literal["fill", "drop", "reject"] = "fill"
    """What a missing cell leads to: the training mean or a level of its own, dropping the row, or an error."""
    ignore_case: bool | None = None
    """Whether values that differ only in letter case are one value. Unset, such values are an error."""
    unlabelled: Literal["reject", "drop"] = "reject"
    """What a row with no label leads to: an error, or leaving out that row."""
    threshold: Threshold | None = None
    """Of two classes, the label is the positive one when its probability is at least this."""
    costs: Costs | None = None
    """For each class, as text, the cost of missing it (1 if absent). The label is then the class of greatest
    probability × cost."""

    def changes(self, *names: str) -> bool:
        """Whether any of these options differs from its default. Generated clients send defaults too."""
        return any(getattr(self, name) != type(self).model_fields[name].default for name in names)

    def check(self) -> None:
        """Refuse options that clash."""
        solver = getattr(self, "solver", None)
        for name, solvers in self.solver_options.items():
            if solver not in solvers and self.changes(name):
                message = f"Solver {solver} would ignore {name}. Leave it out, or choose {' or '.join(solvers)}."
                raise invalid_option(f"{name}", "ignored_option", message)


OptionsT = TypeVar("OptionsT", bound=Options)

Folds = Callable[[], Iterator[tuple[Problem, Rows]]]
"""Yields each fold's training problem and held-out rows, both encoded with that fold's own statistics."""


@dataclass(frozen=True)
class Curve:
    """The validation loss of each value that `tune` tried."""

    option: str
    method: str
    loss: str
    values: list[float]
    losses: list[float]
    chosen: float
    notices: tuple[Notice, ...] = ()


@dataclass(frozen=True)
class Capabilities:
    """What a criterion can do and needs, with given options."""

    margins: bool = False
    """It reads the vector b."""
    log_odds: bool = False
    """Its scores are log odds for the rows as weighted."""
    copies_held: float = 0
    """For a method that needs all rows at once, its memory as a multiple of theirs when dense. 0 if it streams."""
    sequential: bool = False
    """It takes the rows one after another, so a cluster cannot share the work."""
    sparse: bool = False
    """Its time and memory follow the stored cells, at any width."""
    tunes: bool = False
    """The options ask for `Criterion.tune`."""
    open_ended: bool = False
    """The options may make it run long, even on a small table."""
    selects: bool = False
    """It chooses the encodings and the terms by itself."""


class Criterion(Generic[OptionsT]):
    """A subclass and a line in the registry give a route, a schema, a command and the conformance tests."""

    name: str
    summary: str
    options: type[OptionsT]

    def capabilities(self, options: OptionsT) -> Capabilities:
        raise NotImplementedError

    def fit(self, problem: Problem, options: OptionsT) -> Solution:
        raise NotImplementedError

    def tune(self, problem: Problem, options: OptionsT, folds: Folds) -> Curve:
        """Choose the penalty. Called when `Capabilities.tunes` says so."""
        raise NotImplementedError

    def update(self, problem: Problem, options: OptionsT, state: Mapping[str, Any]) -> Solution:
        """Learn from more rows, given the parent's resolved options and its `Solution.state`, which is not empty."""
        raise NotImplementedError

    def state_shapes(self, options: OptionsT, width: int, coding: Coding) -> Mapping[str, tuple[int, ...]]:
        """The arrays of `Solution.state`, to validate an import. Empty if the solver cannot be updated."""
        return {}
