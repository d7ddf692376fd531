"""What a search asks of the rows. Searches are generators of such questions, so that several can share each pass."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from lindisc.matrix.arrays import Floats
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.rows import Block, Rows, add
from lindisc.matrix.runner import Threads
from lindisc.matrix.scaling import EPSILON
from lindisc.solvers.losses import Loss, Terms
from lindisc.solvers.newton.hessian import Form, Hessian, Precision

T = TypeVar("T")
Question = Callable[[Block], Any]
Search = Generator[Question, Any, T]
"""Is sent the sum over all blocks of each question that it yields, and returns a T."""


@dataclass(frozen=True, slots=True)
class Sums:
    """A loss at one point, without the penalty."""

    value: float
    gradient: Floats
    least_margin: float
    active: int
    """How many rows have a derivative, and so add to the Hessian."""
    hessian: Hessian | None
    least_settled: float = 0.0
    """With an exact Hessian, the least derivative² / curvature of any row: see `optimality`."""

    @staticmethod
    def of(terms: Terms, block: Block, hessian: Hessian | None) -> "Sums":
        gradient, active = gradient_of(terms.derivative, block), int(np.count_nonzero(terms.derivative[0] != 0))
        return Sums(float(terms.value), gradient, float(terms.least_margin), active, hessian)

    def __add__(self, other: "Sums") -> "Sums":
        hessian = self.hessian and other.hessian and self.hessian + other.hessian
        margin, settled = min(self.least_margin, other.least_margin), min(self.least_settled, other.least_settled)
        value, gradient = self.value + other.value, self.gradient + other.gradient
        return Sums(value, gradient, margin, self.active + other.active, hessian, settled)


def scores_of(a: Floats, block: Block) -> Floats:
    """(outputs, n), for a of shape (outputs, 1 + d)."""
    # A dense product can come in this order at once, which spares many classes a transposition.
    scores = a[:, 1:] @ block.x.values.T if isinstance(block.x, DenseMatrix) else block.x.times(a[:, 1:].T).T.copy()
    scores += a[:, :1]
    return scores


def gradient_of(derivative: Floats, block: Block) -> Floats:
    """(outputs, 1 + d), from the derivatives in the scores."""
    gradient = np.empty((len(derivative), 1 + block.x.shape[1]))
    gradient[:, 0], gradient[:, 1:] = derivative.sum(axis=1), block.x.transposed_times(derivative.T).T
    return gradient


def terms_at(loss: Loss, a: Floats, careful: bool, block: Block) -> Terms:
    """With `careful`, a far row whose score is within its rounding error of a kink has curvature."""
    scores = scores_of(a, block)
    terms = loss.terms(scores, block)
    if not (careful and loss.reaches_zero):
        return terms
    rounding = 16 * EPSILON * np.sqrt(block.x.squared().times((a[:, 1:] ** 2).T).T + a[:, :1] ** 2)
    return terms._replace(curvature=loss.terms(scores - rounding * loss.signs(block), block).curvature)


def block_sums(loss: Loss, a: Floats, form: Form | None, precision: Precision, block: Block) -> Sums:
    terms = terms_at(loss, a, precision == "factored", block)
    if form is None:
        return Sums.of(terms, block, None)
    curvature = terms.curvature()
    sums = Sums.of(terms, block, Hessian.of(block, curvature, terms.probabilities, form, precision))
    if form != "exact":
        return sums
    ratios = np.divide(terms.derivative**2, curvature, out=np.full_like(curvature, np.inf), where=curvature > 0)
    return replace(sums, least_settled=float(ratios.min()))


def run_together(
    rows: Rows, searches: Sequence[Search[None]], threads: int = 1, after_pass: Callable[[], None] = lambda: None
) -> None:
    """Answer the searches' questions, one pass for all of them at a time. `threads` do the work between passes."""
    answered: list[tuple[Search[None], Any]] = [(search, None) for search in searches]
    while asking := Threads(threads).reduce(answered, _resume, add):
        waiting, questions = zip(*asking, strict=True)
        after_pass()
        answered = list(zip(waiting, rows.summarise(partial(_answers, questions)), strict=True))


def _resume(answered: tuple[Search[None], Any]) -> list[tuple[Search[None], Question]]:
    search, answer = answered
    try:
        return [(search, search.send(answer))]
    except StopIteration:
        return []


def _answers(questions: Sequence[Question], block: Block) -> tuple[Any, ...]:
    return tuple(question(block) for question in questions)
