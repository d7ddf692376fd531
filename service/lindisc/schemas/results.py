"""What scoring and evaluating give."""

from typing import Any

from lindisc.schemas.common import Caution, Reply, Tally


class Prediction(Reply):
    """A model's decisions, in the order of the samples."""

    model: str
    """The id of the model that scored."""
    classes: list[Any]
    """The model's classes, sorted."""
    labels: list[Any]
    """The class of each sample."""
    scores: list[list[float]]
    """Per sample, `weights`·x + `bias` for each row of `weights`. Of two classes, above 0 is the positive one."""
    probabilities: list[list[float]] | None = None
    """Per sample, in the order of `classes`. Only when asked for."""
    contributions: list[list[list[float]]] | None = None
    """Per sample and score, what each of `columns` adds to `baseline`. Only with `explain`."""
    columns: list[str] | None = None
    """The input columns, in the order of the contributions. Only with `explain`."""
    baseline: list[float] | None = None
    """The scores of the average training sample. Only with `explain`."""
    warnings: list[Caution]
    """Cells that were missing or unseen."""


class ClassMetrics(Reply):
    """How well one class is recognised."""

    label: Any
    """The class."""
    precision: float
    """The share of its predictions that are right; 0 if it is never predicted."""
    recall: float
    """The share of its samples that are found; 0 if it has none."""
    f1: float
    """The harmonic mean of precision and recall."""
    support: Tally
    """Its samples."""


class Evaluation(Reply):
    """Metrics on labelled samples, each of which counts by its weight."""

    classes: list[Any]
    """The classes, in the order of the confusion matrix."""
    samples: Tally
    """The samples measured."""
    accuracy: float
    """The share that is classified rightly."""
    balanced_accuracy: float
    """The mean recall of the classes that have samples."""
    confusion_matrix: list[list[Tally]]
    """A row per true class, a column per predicted class."""
    per_class: list[ClassMetrics]
    """In the order of `classes`."""
    log_loss: float
    """The mean of −ln P(true class)."""
    roc_auc: float | None = None
    """The area under the ROC curve, for two classes that both have samples."""
    warnings: list[Caution]
    """Cells that were missing or unseen, and rows that were dropped."""
