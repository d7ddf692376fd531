"""What the discriminants' outcomes show, taken together."""

from collections.abc import Sequence

import numpy as np

from lindisc.errors import Notice
from lindisc.solvers.convex.frame import Frame
from lindisc.solvers.convex.ladder import Outcome
from lindisc.solvers.convex.losses import Loss
from lindisc.solvers.problem import Solution, StopReason

_ADVICE: dict[StopReason, str] = {
    "time_limit": "The time limit came before the minimum. Raise time_limit, or l2.",
    "max_iterations": "The last iteration came before the minimum. Raise max_iterations, or l2.",
    "stalled": "Rounding errors stopped progress before the minimum. Raise l2, or remove nearly collinear features.",
}
_NO_MINIMUM = Notice(
    "separable",
    "The classes are separable, so without a penalty the log loss has no minimum. The weights classify every "
    "training sample correctly, but their probabilities mean little. Set l2 above 0.",
)
_NOT_UNIQUE = Notice(
    "rank_deficient",
    "Other weights fit equally well: some features are collinear, as the levels of a category are, or they separate "
    "a part of the samples. Set l2 above 0 for a unique answer.",
)


def report(
    frame: Frame, outcomes: Sequence[Outcome], loss: Loss, solver: str, l2: float, proves_minimum: bool
) -> Solution:
    reasons = {outcome.stop_reason for outcome in outcomes}
    ranked: list[StopReason] = [*_ADVICE, "optimal", "objective", "gradient", "separated"]
    reason = next(reason for reason in ranked if reason in reasons)
    notices = [Notice("not_converged", _ADVICE[reason])] if reason in _ADVICE else []
    if reason == "separated" and not loss.reaches_zero:
        notices.append(_NO_MINIMUM)
    converged = not notices
    if converged and l2 == 0 and any(outcome.loose for outcome in outcomes):
        notices.append(_NOT_UNIQUE)

    iterations = max(len(outcome.history) for outcome in outcomes)
    history = [sum(each.history[min(step, len(each.history) - 1)] for each in outcomes) for step in range(iterations)]
    coefficients = frame.to_caller(np.vstack([outcome.a for outcome in outcomes]))
    objective = sum(outcome.objective for outcome in outcomes)
    return Solution(
        coefficients,
        solver,
        objective,
        converged,
        reason,
        iterations,
        history,
        _separable(outcomes, loss, proves_minimum and l2 == 0),
        notices=tuple(notices),
    )


def _separable(outcomes: Sequence[Outcome], loss: Loss, at_unpenalised_minimum: bool) -> bool | None:
    if all(outcome.separated for outcome in outcomes):
        # A softmax can be right on every sample though some class cannot be cut off from the rest.
        return True if loss.outputs == 1 else None
    # Where a smooth loss still slopes towards infinity, its minimum has not been seen.
    settled = [each for each in outcomes if each.stop_reason not in _ADVICE and (loss.reaches_zero or not each.loose)]
    return False if at_unpenalised_minimum and not all(outcome.separated for outcome in settled) else None
