"""Choosing an option's value by validation, with one warm-started path of solutions in each fold."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from lindisc.criteria.base import Curve, Folds
from lindisc.errors import InvalidInput, Notice
from lindisc.matrix.arrays import Floats
from lindisc.matrix.coding import Coding, score
from lindisc.matrix.rows import Block
from lindisc.solvers.problem import Problem

SolutionPath = Callable[[Problem, Sequence[float]], Iterable[Floats]]
"""Yields `Solution.coefficients` for each value in turn. A lazy one can be stopped at the time limit."""

SampleLoss = Callable[[Floats, Block, Coding], Floats]
"""(n,): each sample's loss before its weight, given the block's scores. It may run on another machine."""

_SHARE_OF_TIME = 0.75
"""The rest is kept for the fit with the chosen value."""


def tune_by_folds(
    folds: Folds, option: str, grid: Sequence[float], path: SolutionPath, loss: SampleLoss, loss_name: str
) -> Curve:
    """The mean held-out loss of each value. `grid` runs from the simplest model on, and a tie goes to the simplest.

    At the time limit the curve rests on the folds that are complete, or else on the start of the first one's path.
    """
    sums: Floats | None = None
    total, used, cut = 0.0, 0, False
    deadline = None
    for problem, held_out in folds():
        if deadline is None:
            deadline = time.monotonic() + _SHARE_OF_TIME * problem.budget.seconds_left
        problem = replace(problem, budget=replace(problem.budget, deadline=deadline))
        models = _until_expired(path(problem, grid), problem)
        cut = problem.budget.expired
        if sums is None or not cut:
            losses, weight = held_out.summarise(partial(_held_out_losses, models, loss, problem.coding))
            sums, total, used = losses if sums is None else sums + losses, total + weight, used + 1
        if cut:
            break
    if sums is None or not np.isfinite(sums).any():
        raise InvalidInput("overflow", f"No value of {option} gave a finite validation loss. Rescale the features.")
    finite = np.flatnonzero(np.isfinite(sums))
    values, means = np.array(grid)[finite].tolist(), sums[finite] / total
    # Rounding must not decide between values that do equally well.
    chosen = values[int(np.argmax(means <= means.min() + 1e-9 * abs(means.min())))]
    message = f"Tuning reached the time limit with {used} fold(s) and {len(values)} value(s). Raise time_limit."
    notices = (Notice("tuning_cut_short", message),) if cut else ()
    return Curve(option, f"{used} warm-started folds", loss_name, values, means.tolist(), chosen, notices)


def log_loss(scores: Floats, block: Block, coding: Coding) -> Floats:
    """The `SampleLoss` of criteria whose scores are log odds."""
    logits = coding.logits(scores)
    gaps = logits - logits.max(axis=1, keepdims=True)
    losses: Floats = np.log(np.exp(gaps).sum(axis=1)) - gaps[np.arange(len(block)), block.classes]
    return losses


def shortfalls(scores: Floats, block: Block, coding: Coding) -> Floats:
    """(n, discriminants): b − aᵀy."""
    return (1.0 if block.margins is None else block.margins[:, None]) - scores * coding.signs(block.classes)


def _until_expired(path: Iterable[Floats], problem: Problem) -> list[Floats]:
    models: list[Floats] = []
    for coefficients in path:
        # A solution that the limit interrupted is kept only for want of any other.
        if not (models and problem.budget.expired):
            models.append(coefficients)
        if problem.budget.expired:
            break
    return models


def _held_out_losses(models: list[Floats], loss: SampleLoss, coding: Coding, block: Block) -> tuple[Floats, float]:
    weights = np.ones(len(block)) if block.weights is None else block.weights
    losses = [loss(score(block.x, a[:, 1:], a[:, 0]), block, coding) @ weights for a in models]
    return np.array(losses), float(weights.sum())
