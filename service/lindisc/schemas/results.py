"""What scoring and evaluating give."""

from typing import Any

from lindisc.schemas.common import Caution, Reply, Tally


class Word(Reply):
    """What one word of a text adds to the score of the sample's label; of two classes, to the only score."""

    column: str
    """The text's column."""
    word: str
    """In lower case."""
    value: float
    """By itself, by its grams, and by half of each pair that it is in."""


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
    """The terms, in the order of the contributions. Only with `explain`."""
    baseline: list[float] | None = None
    """The scores of the average training sample. Only with `explain`."""
    words: list[list[Word]] | None = None
    """Per sample, the 20 strongest words of each text, in that order. Only with `explain`, for a model of text."""
    warnings: list[Caution]
    """Cells that were missing, unseen or far outside those of training."""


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


class CalibrationBin(Reply):
    """A tenth of the range of the positive class's probability or, of more classes, the likeliest one's."""

    predicted: float
    """The mean probability."""
    observed: float
    """The share of the samples that were of that class."""
    samples: Tally
    """The samples in the bin."""


class ThresholdMetrics(Reply):
    """What one value of the option `threshold` would give."""

    threshold: float
    """The least probability that is labelled positive."""
    precision: float
    """The share of the flagged samples that are positive; 0 if none is flagged."""
    recall: float
    """The share of the positive samples that are flagged."""
    flagged: float
    """The share of all samples that are flagged."""


class Evaluation(Reply):
    """Metrics on labelled samples, each of which counts by its weight."""

    classes: list[Any]
    """The classes, in the order of the confusion matrix."""
    samples: Tally
    """The samples measured."""
    accuracy: float
    """The share that is classified rightly."""
    baseline_accuracy: float | None = None
    """That of always answering the commonest class."""
    balanced_accuracy: float
    """The mean recall of the classes that have samples."""
    confusion_matrix: list[list[Tally]]
    """A row per true class, a column per predicted class."""
    per_class: list[ClassMetrics]
    """In the order of `classes`."""
    log_loss: float
    """The mean of −ln P(true class)."""
    brier: float | None = None
    """The mean squared error of the positive class's probability or, of more classes, of all of them summed."""
    cost: float | None = None
    """With `costs`: the mean cost of a sample."""
    average_precision: float | None = None
    """The area under the curve of precision against recall, for two classes that both have samples."""
    calibration: list[CalibrationBin] | None = None
    """Predicted against observed, without the empty bins."""
    thresholds: list[ThresholdMetrics] | None = None
    """For two classes: at every hundredth, and at every thousandth near 0 and 1."""
    roc_auc: float | None = None
    """The area under the ROC curve, for two classes that both have samples."""
    warnings: list[Caution]
    """Cells that were missing or unseen, and rows that were dropped."""
