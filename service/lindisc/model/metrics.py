"""Classification metrics as summaries that merge, so that any number of rows is measured in bounded memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lindisc.errors import Notice, invalid_at
from lindisc.matrix.arrays import Floats, Integers
from lindisc.model.classifier import Classifier
from lindisc.schemas.common import Caution
from lindisc.schemas.results import CalibrationBin, ClassMetrics, Evaluation, ThresholdMetrics

MAX_DISTINCT_SCORES = 2**20
"""Past this, scores that agree in their first digits count as tied in the ROC curve."""
_THRESHOLDS = np.r_[1:10, 10:991:10, 991:1000] / 1000


def confusion(predicted: Integers, classes: Integers, weights: Floats | None, size: int) -> Floats:
    """(classes, classes): the weight of each true class (row) by predicted class (column)."""
    cells = classes * np.intp(size) + predicted
    return np.bincount(cells, weights, size * size).reshape(size, size).astype(np.float64, copy=False)


@dataclass(frozen=True)
class Ranking:
    """Scores with the positive and the negative weight at each, in runs that are sorted only when they grow."""

    runs: list[Floats]
    dropped_bits: int = 0

    def __add__(self, other: "Ranking") -> "Ranking":
        merged = Ranking(self.runs + other.runs, max(self.dropped_bits, other.dropped_bits))
        return merged.sorted() if sum(run.shape[1] for run in merged.runs) > 2 * MAX_DISTINCT_SCORES else merged

    def sorted(self) -> "Ranking":
        """A field at a time, which halves the memory."""
        order = self._field(0).argsort()
        scores, bits = self._field(0).take(order), self.dropped_bits
        while True:
            scores.view(np.int64)[:] &= -1 << bits
            is_new = np.concatenate([[True], scores[1:] != scores[:-1]])
            if np.count_nonzero(is_new) <= MAX_DISTINCT_SCORES:
                break
            bits = max(bits + 2, 24)
        starts = np.flatnonzero(is_new)
        scores = scores[starts]
        sums = [np.add.reduceat(self._field(index).take(order), starts) for index in (1, 2)]
        return Ranking([np.array([scores, *sums])], bits)

    def _field(self, index: int) -> Floats:
        return np.concatenate([run[index] for run in self.runs])

    def areas(self) -> tuple[float | None, float | None]:
        """Under the ROC curve, with ties counting half, and the average precision."""
        _, positive, negative = self.sorted().runs[0]
        if not (positive.any() and negative.any()):
            return None, None
        found, flagged = positive[::-1].cumsum(), (positive + negative)[::-1].cumsum()
        positive, negative = positive / found[-1], negative / negative.sum()
        areas = positive @ (negative.cumsum() - negative / 2), positive[::-1] @ (found / flagged)
        return min(float(areas[0]), 1.0), min(float(areas[1]), 1.0)


@dataclass(frozen=True)
class Measures:
    """Sums, not averages."""

    confusion: Floats
    log_loss: float
    brier: float
    calibration: Floats
    """(3, bins): the weight, the probability that was given, and the weight of the samples that bore it out."""
    by_threshold: Floats
    """Of two classes, (2, thresholds + 1): the negative and the positive weight between thresholds."""
    ranking: Ranking | None

    @staticmethod
    def of(classifier: Classifier, scores: Floats, classes: Integers, weights: Floats | None) -> "Measures":
        coding, rows = classifier.coding, np.arange(len(classes))
        weights = np.ones(len(classes)) if weights is None else weights
        logs = classifier.calibration.log_probabilities(scores, coding).T
        p, own = np.exp(logs), logs[classes, rows]
        brier = (np.einsum("kn,kn->n", p, p) - 2 * np.exp(own) + 1) @ weights
        ranking = None
        by_threshold: Any = np.zeros(0)
        if coding.class_count == 2:
            given, right, brier = p[coding.positive], classes == coding.positive, brier / 2
            ranking = Ranking([np.array([scores[:, 0], weights * right, weights * ~right])])
            size = len(_THRESHOLDS) + 1
            by_threshold = np.bincount(_reached(given) + size * right, weights, 2 * size).reshape(2, size)
        else:
            given, right = p.max(axis=0), p.argmax(axis=0) == classes
        bins = np.clip(np.ceil(given * 10).astype(np.intp) - 1, 0, 9)
        calibration = np.array(
            [np.bincount(bins, each, 10) for each in (weights, weights * given, weights * right)], np.float64
        )
        table = confusion(classifier.decide(scores), classes, weights, coding.class_count)
        return Measures(table, float(-own @ weights), max(float(brier), 0.0), calibration, by_threshold, ranking)

    def __add__(self, other: "Measures") -> "Measures":
        return Measures(
            self.confusion + other.confusion,
            self.log_loss + other.log_loss,
            self.brier + other.brier,
            self.calibration + other.calibration,
            self.by_threshold + other.by_threshold,
            self.ranking + other.ranking if self.ranking and other.ranking else None,
        )

    def evaluation(self, classifier: Classifier, notices: Sequence[Notice]) -> Evaluation:
        total = self.confusion.sum()
        if not np.isfinite([2 * total, self.log_loss]).all():
            raise invalid_at("/sample_weights", "overflow", "The weights are too large to add up. Rescale them.")
        roc_auc, average_precision = self.ranking.areas() if self.ranking else (None, None)
        return Evaluation(
            **label_metrics(self.confusion, classifier),
            log_loss=self.log_loss / total,
            brier=self.brier / total,
            roc_auc=roc_auc,
            average_precision=average_precision,
            calibration=[
                CalibrationBin(predicted=given / weight, observed=right / weight, samples=weight)
                for weight, given, right in self.calibration.T.tolist()
                if weight
            ],
            thresholds=self._thresholds() if self.ranking else None,
            warnings=list(map(Caution.of, notices)),
        )

    def _thresholds(self) -> list[ThresholdMetrics]:
        negative, positive = self.by_threshold[:, ::-1].cumsum(axis=1)[:, ::-1]
        flagged = positive + negative
        columns = _share(positive, flagged)[1:], _share(positive, positive[0])[1:], flagged[1:] / flagged[0]
        return [
            ThresholdMetrics(threshold=threshold, precision=precision, recall=recall, flagged=share)
            for threshold, precision, recall, share in np.array([_THRESHOLDS, *columns]).T.tolist()
        ]


_REACHED_BY_THOUSANDTH = np.searchsorted(_THRESHOLDS, np.arange(1001) / 1000, side="right")


def _reached(probabilities: Floats) -> Integers:
    """How many thresholds each reaches. A table is several times as quick as a search."""
    reached: Integers = _REACHED_BY_THOUSANDTH.take((probabilities * 1000).astype(np.intp), mode="clip")
    return reached


def label_metrics(table: Floats, classifier: Classifier) -> dict[str, Any]:
    """The fields of an Evaluation that follow from its confusion matrix."""
    right, support, predicted, total = table.diagonal(), table.sum(axis=1), table.sum(axis=0), table.sum()
    precision, recall, f1 = _share(right, predicted), _share(right, support), _share(2 * right, support + predicted)
    costs = classifier.rule.costs
    return {
        "classes": classifier.classes,
        "samples": total,
        "accuracy": right.sum() / total,
        "baseline_accuracy": support.max() / total,
        "balanced_accuracy": recall[support > 0].mean(),
        "cost": None if costs is None else costs @ ((support - right) / total),
        "confusion_matrix": table.tolist(),
        "per_class": [
            ClassMetrics(label=label, precision=precision[row], recall=recall[row], f1=f1[row], support=support[row])
            for row, label in enumerate(classifier.classes)
        ],
    }


def _share(part: Floats, whole: Floats) -> Floats:
    return np.divide(part, whole, out=np.zeros_like(part), where=whole > 0)
