"""Warnings about a model that fits its samples, and may still not be what the user wants."""

from functools import partial

import numpy as np

from lindisc.errors import Notice, listed, quoted
from lindisc.matrix.arrays import Floats, Integers
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.rows import Block, join
from lindisc.model.classifier import Classifier
from lindisc.training.review import Review, even_step
from lindisc.training.training_set import TrainingSet

_TERMS_LOOKED_AT = 4
_ROWS_LOOKED_AT = 2**15
_HUGE = 10
"""Times the spread of the whole score."""


def suspicions(samples: TrainingSet, classifier: Classifier, found: Review) -> list[Notice]:
    notices = _never_predicted(classifier, found)
    if not classifier.encoding.listed:
        return notices
    influence = classifier.encoding.influence(classifier.weights)
    strongest = np.argsort(-influence.max(axis=1), kind="stable")[:_TERMS_LOOKED_AT]
    spread = found.sample.x.to_array().std(axis=0).max()
    nearly_perfect = found.errors <= 0.25 * found.baseline_errors and samples.count - samples.class_rows.max() >= 15
    huge = np.count_nonzero(influence[strongest].max(axis=1) > _HUGE * spread) > 1
    if nearly_perfect or huge:
        values = _term_values(samples, classifier, strongest, influence[strongest].argmax(axis=1))
        names = [classifier.encoding.names[term] for term in strongest]
        # A term with a weight for every few rows can fit any labels.
        narrow = 5 * classifier.encoding.widths[strongest] <= samples.count
        for name, column, is_narrow in zip(names, values.x.to_array().T, narrow, strict=True):
            if (
                nearly_perfect
                and is_narrow
                and name in classifier.inputs
                and _tells_the_classes(column, values.classes)
            ):
                message = (
                    f"Column {quoted(name)} alone gives the label away. If it is only known once the label is, name "
                    "it in `exclude`."
                )
                notices.append(Notice("label_leak", message))
        notices += _opposed(names, values.x.to_array(), spread) if huge else []
    return notices


def _never_predicted(classifier: Classifier, found: Review) -> list[Notice]:
    table = found.confusion
    never = [classifier.classes[index] for index in np.flatnonzero((table.sum(axis=0) == 0) & (table.sum(axis=1) > 0))]
    message = (
        f"No training sample is given the class {listed(never)}. The model makes {found.errors:,.6g} errors, and "
        f"always answering the commonest class makes {found.baseline_errors:,.6g}. Use the probabilities, or "
        "set `costs`."
    )
    return [Notice("class_never_predicted", message)] if never else []


def _term_values(samples: TrainingSet, classifier: Classifier, terms: Integers, scores: Integers) -> Block:
    """On a sample of the rows, what each of the terms adds to one of the scores."""
    encoding = classifier.encoding
    weights = np.zeros((encoding.width, len(terms)))
    for index, (term, score) in enumerate(zip(terms, scores, strict=True)):
        span = slice(encoding.starts[term], encoding.starts[term] + encoding.widths[term])
        weights[span, index] = classifier.weights[span, score]
    return join(samples.rows.summarise(partial(_products, weights, even_step(samples.count, _ROWS_LOOKED_AT))))


def _products(weights: Floats, step: int, block: Block) -> list[Block]:
    block = block.every(step)
    return [Block(DenseMatrix(block.x.times(weights)), block.classes)]


def _tells_the_classes(values: Floats, classes: Integers) -> bool:
    """Whether, along these values, the class hardly changes more often than it must."""
    counts = np.bincount(classes)
    ordered = classes[np.lexsort((np.random.default_rng(0).permutation(len(values)), values))]
    others = len(classes) - counts.max()
    changes = np.count_nonzero(ordered[1:] != ordered[:-1])
    return bool(others >= 15 and changes <= np.count_nonzero(counts) - 1 + 0.02 * others)


def _opposed(names: list[str], values: Floats, spread: float) -> list[Notice]:
    (huge,) = np.nonzero(values.std(axis=0) > _HUGE * spread)
    correlations = np.corrcoef(values[:, huge].T) if len(huge) > 1 else np.ones((1, 1))
    if not correlations.min() < -0.99:
        return []
    first, second = (names[huge[index]] for index in np.unravel_index(correlations.argmin(), correlations.shape))
    message = (
        f"Columns {quoted(first)} and {quoted(second)} are nearly equal and have huge opposite weights, so only their "
        "small difference counts. If that is noise, name one in `exclude` or set `l2`."
    )
    return [Notice("opposite_weights", message)]
