"""A model, as it is shown and exported."""

import math
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from lindisc.schemas.common import Caution, Reply, Tally
from lindisc.schemas.names import ColumnName
from lindisc.schemas.results import Evaluation
from lindisc.schemas.terms import TermList

Status = Literal["queued", "training", "ready", "failed"]
EXPORT_VERSION = 2


class ModelColumn(Reply):
    """A term: an input column or a pair of them, and how it becomes features. An encoding may add fields."""

    model_config = ConfigDict(extra="allow")

    name: str
    """The column's name, or the pair's."""
    type: str
    """The encoding. A `number` is one feature, and a `category` a feature of 0 or 1 per level."""
    mean: float | None = None
    """Of a number: the training mean, which fills missing cells."""
    deviation: float | None = None
    """Of a number: its standard deviation in training, to put weights on one scale."""
    levels: list[str] | None = None
    """Of a category: its values. `NA` is the level of missing cells."""
    shares: list[float] | None = None
    """Of a category: each level's share in training. An unseen value scores as the training average."""


class ModelInput(Reply):
    """A column that the model reads."""

    name: str
    """Its name."""
    kind: Literal["number", "category", "date", "text", "sparse"]
    """How its cells are read."""
    spelling: dict[str, Any] | None = None
    """How training's cells were written, such as the decimal mark. Scored cells are read in the same way."""


class ScoreHistogram(Reply):
    """The training scores by class: the score itself for two classes, else the lead of the sample's own class."""

    edges: list[float]
    """The edges of the bins. The outer bins also hold the few scores beyond them."""
    shares: list[list[float]]
    """A row per class: the share of that class in each bin."""


class Report(Reply):
    """How training went."""

    solver: str
    """What really ran."""
    converged: bool
    """Whether the solver met its stopping rule. If not, a warning says what to change."""
    stop_reason: str
    """Why it stopped."""
    iterations: int
    """The iterations that it took."""
    objective: float
    """The criterion's value, summed over the discriminants, with the penalty."""
    errors: Tally
    """What `/predict` gets wrong among `samples`."""
    baseline_errors: Tally | None = None
    """What always answering the commonest class gets wrong."""
    samples: Tally
    """The training samples, each counted by its weight. Of an update, the new ones."""
    separable: bool | None = None
    """Whether the classes are linearly separable; null unless the run showed it."""
    lower_bound: float | None = None
    """A proved lower bound on the objective, for weights within `weight_bound`."""
    weight_bound: float | None = None
    """The bound on the weights that the proof of `lower_bound` assumes."""
    history: list[float]
    """The objective at up to 200 iterations."""
    history_iterations: list[int]
    """The position in the run, from 1, of each value of `history`."""
    confusion_matrix: list[list[Tally]]
    """On the training samples: a row per true class, a column per predicted class."""
    score_histogram: ScoreHistogram
    """How the training scores are spread."""
    seconds: float
    """The time that training took, with tuning and without cross-validation."""


class Trial(Reply):
    """A model that `auto` tried."""

    name: str
    """`plain`, `curves` or `pairs`, of which each adds to the one before."""
    terms: int
    """Before the useless ones were dropped."""
    log_loss: float | None
    """The estimate that it was chosen by. `cross_validation` is the figure to report."""
    chosen: bool
    """Whether it is this model."""


class Tuning(Reply):
    """What `tune` tried and chose."""

    option: str
    """The option that was tuned."""
    method: str
    """How each value was validated."""
    loss: str
    """What `losses` measures."""
    values: list[float]
    """The values tried."""
    losses: list[float]
    """The validation loss of each value."""
    chosen: float
    """The value that the model uses."""


class Progress(Reply):
    """How far a training in the background has come."""

    stage: str
    """What it is doing, such as `fitting` or `fold 2 of 5`."""
    iteration: int
    """The solver's iteration in this stage."""
    objective: float | None = None
    """The objective so far."""
    seconds: float
    """The time since it began."""


class ModelHead(Reply):
    id: str
    """The model's id. With `store: false`, nothing is kept under it."""
    criterion: str
    """The criterion that it was trained with."""
    status: Status
    """Only a `ready` model has weights, and it never changes."""
    created_at: str
    """When it was asked for, in RFC 3339 form."""
    parent: str | None = None
    """The model that it is an update of, or whose weights it has under another decision rule."""
    aliases: list[str] = Field(default_factory=list)
    """The aliases that point to it."""
    dataset: str | None = None
    """The dataset that it was trained on, which it does not need any more."""
    file_name: str | None = None
    """The name of that dataset's file, if the upload gave it."""
    digest: str | None = None
    """The SHA-256 of that file."""
    tags: dict[str, str] = Field(default_factory=dict)
    """What it can be found by."""
    label: str | None = None
    """The column that held its labels."""
    classes: list[Any]
    """Its classes, sorted."""
    progress: Progress | None = None
    """While it is `training`."""
    error: Caution | None = None
    """Why it `failed`."""


class Figure(Reply):
    """How well a model does, and on which rows."""

    measured_on: Literal["held_out", "training", "update"]
    """Only `held_out` says how it does on new rows. `update` is the rows that an update learnt from."""
    accuracy: float
    """The share that is classified rightly."""
    baseline_accuracy: float
    """That of always answering the commonest class."""
    log_loss: float | None = None
    """If held out."""
    roc_auc: float | None = None
    """If held out, and of two classes."""


class ModelSummary(ModelHead):
    """A model without its weights."""

    features: int
    """The number of its features."""
    errors: Tally | None = None
    """What it gets wrong among its training `samples`."""
    samples: Tally | None = None
    """Its training samples."""
    figure: Figure | None = None
    """The most honest measure that it has."""


class Model(ModelHead):
    """A linear discriminant: scores are `weights`·x + `bias`."""

    positive_class: Any = None
    """Of two classes, the one that scores above 0."""
    inputs: list[ModelInput] = Field(default_factory=list)
    """The columns that a sample needs."""
    matrix_columns: list[ColumnName] | None = None
    """If training dropped some of the columns that it tried: all of them, as a matrix without names may have them."""
    label_input: ModelInput | None = None
    """How the labels were read."""
    feature_names: list[str]
    """The features after encoding, such as `island=Dream`. For text or sparse input, only the export has them."""
    columns: list[ModelColumn]
    """The terms: the input columns and their pairs, and how each is encoded."""
    weights: list[list[float]]
    """A row per discriminant (one for two classes, else one per class), a number per feature, in your units."""
    bias: list[float]
    """A number per discriminant."""
    standard_errors: list[list[float]] | None = None
    """Of the weights, where the fit gives them."""
    probability_scale: Annotated[float, Field(gt=0)] = 1.0
    """Probabilities are the softmax of the scores times this, plus `probability_offsets`."""
    probability_offsets: list[float] | None = None
    """A number per class. Of two classes, the other one than the positive has a score of 0."""
    class_totals: list[Tally]
    """The samples of each class that it has learnt from, its parents' included."""
    options: dict[str, Any]
    """The options, as resolved."""
    warnings: list[Caution]
    """What to know about the data and the run."""
    report: Report | None = None
    """How training went."""
    cross_validation: Evaluation | None = None
    """With `cv`, and for `auto`: metrics from out-of-fold scores."""
    terms: TermList | None = None
    """Only in the reply to a training with `store: false` and `terms: true`."""
    tuning: Tuning | None = None
    """With `tune`: the curve and the choice."""
    selection: list[Trial] | None = None
    """For `auto`: what it tried."""

    def summary(self, features: int) -> ModelSummary:
        return ModelSummary(
            **{name: getattr(self, name) for name in ModelHead.model_fields},
            features=features,
            errors=self.report.errors if self.report else None,
            samples=self.report.samples if self.report else None,
            figure=self._figure(),
        )

    def _figure(self) -> Figure | None:
        held_out = self.cross_validation
        measured = held_out or self.report
        supports = list(map(sum, measured.confusion_matrix)) if measured else []
        if measured is None or not 0 < (total := sum(supports)) < math.inf:
            return None
        return Figure(
            measured_on="held_out" if held_out else "update" if self.parent else "training",
            accuracy=sum(row[index] for index, row in enumerate(measured.confusion_matrix)) / total,
            baseline_accuracy=max(supports) / total,
            log_loss=held_out.log_loss if held_out else None,
            roc_auc=held_out.roc_auc if held_out else None,
        )


class ModelPage(Reply):
    """Models, newest first."""

    items: list[ModelSummary]
    """The models on this page."""
    next: str | None
    """The `cursor` of the next page; null on the last."""


class StateArray(Reply):
    """An array that updates continue from."""

    shape: Annotated[list[Annotated[int, Field(ge=0)]], Field(max_length=4)]
    """Its size along each axis."""
    values: list[float]
    """Its numbers, last axis fastest."""


class ModelExport(Reply):
    """Everything about one model, to import elsewhere."""

    format: Literal["lindisc-model"]
    """Says what this document is."""
    version: Annotated[int, Field(ge=1, le=EXPORT_VERSION)]
    """The version of the format."""
    model: Model
    """The model."""
    state: dict[str, StateArray]
    """What an update continues from: moments or counters."""
