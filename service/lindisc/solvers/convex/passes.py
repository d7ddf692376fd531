"""What a search asks of the rows. Searches are generators of such questions, so that several can share each pass."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from lindisc.matrix.arrays import Floats
from lindisc.matrix.rows import Block, Rows, add
from lindisc.matrix.runner import Threads
from lindisc.solvers.convex.curvature import Form, block_hessian
from lindisc.solvers.convex.losses import Line, Loss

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
    pulling: int
    """How many rows have a slope, and so add to the Hessian."""
    hessian: Floats | None

    def __add__(self, other: "Sums") -> "Sums":
        hessian = None if self.hessian is None or other.hessian is None else self.hessian + other.hessian
        least = min(self.least_margin, other.least_margin)
        return Sums(
            self.value + other.value, self.gradient + other.gradient, least, self.pulling + other.pulling, hessian
        )


def block_sums(loss: Loss, a: Floats, form: Form | None, block: Block) -> Sums:
    terms = loss.terms(_scores(a, block), block)
    gradient = np.empty_like(a)
    # Unlike `@`, `dot` releases the GIL for a result this small.
    gradient[:, 0], gradient[:, 1:] = terms.slopes.sum(axis=1), block.x.transposed_times(terms.slopes.T).T
    hessian = None if form is None else block_hessian(form, terms, block)
    return Sums(
        float(terms.value), gradient, float(terms.least_margin), int(np.count_nonzero(terms.slopes[0] != 0)), hessian
    )


def block_lines(loss: Loss, a: Floats, direction: Floats, block: Block) -> list[Line]:
    return [loss.line(_scores(a, block), _scores(direction, block), block)]


def block_line_at(loss: Loss, a: Floats, direction: Floats, step: float, block: Block) -> tuple[float, float]:
    return block_lines(loss, a, direction, block)[0](step)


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


def _scores(a: Floats, block: Block) -> Floats:
    scores = np.ascontiguousarray(block.x.times(a[:, 1:].T).T)
    scores += a[:, :1]
    return scores
