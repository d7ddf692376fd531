"""The log loss of a block of samples under given weights, and its derivatives."""

from dataclasses import dataclass

import numpy as np

from lindisc.matrix.arrays import Floats
from lindisc.matrix.coding import Coding
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.rows import Block
from lindisc.solvers.losses import LogLoss, Softmax, Terms


def log_loss(scores: Floats, block: Block, coding: Coding) -> Terms:
    """`scores` is (n, scores)."""
    loss = LogLoss(coding.positive) if coding.class_count == 2 else Softmax(coding.class_count)
    return loss.terms(np.ascontiguousarray(scores.T), block)


@dataclass(frozen=True)
class Likelihood:
    """The arrays are (n, scores), and include the samples' weights."""

    loss: float
    residuals: Floats
    """Outcome − probability."""
    curvatures: Floats
    """p·(1 − p). For several classes it is raised, so as to stand in for the whole Hessian."""

    @staticmethod
    def of(scores: Floats, block: Block, coding: Coding) -> "Likelihood":
        terms, count = log_loss(scores, block, coding), scores.shape[1]
        return Likelihood(float(terms.value), -terms.derivative.T, terms.curvature().T * (count / max(count - 1, 1)))


def scores_of(block: Block, weights: Floats) -> Floats:
    """`weights` is (1 + d, scores), with the bias first."""
    scores = block.x.times(weights[1:])
    scores += weights[0]
    return scores


def scored(weights: Floats, block: Block) -> list[Block]:
    """The block with its scores in place of its features, as a summary to join."""
    return [Block(DenseMatrix(scores_of(block, weights)), block.classes, block.weights)]


def derivatives(weights: Floats, coding: Coding, block: Block) -> tuple[float, Floats, Floats]:
    """The log loss; the log-likelihood's gradient in `weights`; and the curvature that falls on each of them."""
    found = Likelihood.of(scores_of(block, weights), block, coding)
    gradient, curvature = (
        np.vstack([values.sum(axis=0), block.x.transposed_times(values)])
        for values in (found.residuals, found.curvatures)
    )
    return found.loss, gradient, curvature


def log_odds(totals: Floats, coding: Coding) -> Floats:
    """The scores that give each class its share."""
    logs = np.log(np.maximum(totals / totals.sum(), 1e-12))
    scores: Floats = (
        logs - logs.mean() if coding.class_count > 2 else logs[[coding.positive]] - logs[1 - coding.positive]
    )
    return scores
