"""An independent minimiser of the convex criteria, in 70-digit arithmetic, where no row can hide another."""

from decimal import Decimal, localcontext

import numpy as np

ZERO, ONE = Decimal(0), Decimal(1)


def squared_error(scores, own):
    misses = [score - (1 if index == own else -1) for index, score in enumerate(scores)]
    return lambda: sum(miss * miss for miss in misses), [2 * miss for miss in misses], np.diag([2 * ONE] * len(scores))


def squared_hinge(scores, own):
    signs = [1 if index == own else -1 for index in range(len(scores))]
    short = [max(1 - sign * score, ZERO) for sign, score in zip(signs, scores, strict=True)]
    return (
        lambda: 4 * sum(s * s for s in short),
        -8 * np.multiply(signs, short),
        np.diag([8 * ONE * (s > 0) for s in short]),
    )


def log_loss(scores, own):
    count, logits = len(scores), [*scores, ZERO] if len(scores) == 1 else scores
    gaps = [logit - max(logits) for logit in logits]
    odds = np.array([gap.exp() if gap > -400 else ZERO for gap in gaps])
    p = (odds / odds.sum())[:count]
    return (
        lambda: odds.sum().ln() - gaps[own],
        p - (np.arange(count) == own).astype(object),
        np.diag(p) - np.outer(p, p),
    )


LOSSES = {"mse": squared_error, "min-misclassification": squared_hinge, "logistic": log_loss}


def objective_and_minimum(criterion, x, classes, coefficients, penalty):
    """Of Σ loss + Σ penalty·w²: its value at `coefficients`, and the least that Newton's method reaches from there."""
    with localcontext(prec=70):
        exact = np.vectorize(Decimal, otypes=[object])
        y, a = exact(np.column_stack([np.ones(len(x)), x])), exact(coefficients)
        penalty, owns = exact(np.append(0.0, penalty)), 1 - classes if len(a) == 1 else classes

        def terms(a):
            losses, slopes, curvatures = zip(*map(LOSSES[criterion], y @ a.T, owns), strict=True)
            return (
                lambda: sum(loss() for loss in losses) + (penalty * a * a).sum(),
                np.array(slopes),
                np.array(curvatures),
            )

        now = terms(a)
        first = value = now[0]()
        for _ in range(100):
            _, slopes, curvatures = now
            gradient = (slopes.T @ y + 2 * penalty * a).ravel()
            hessian = np.block([[y.T * column @ y for column in row] for row in curvatures.transpose(1, 2, 0)])
            hessian += np.diag(np.tile(2 * penalty, len(a)) + Decimal("1e-45"))
            step = _solved(hessian, -gradient).reshape(a.shape)
            if -gradient @ step.ravel() < value * Decimal("1e-38") or value < first * Decimal("0.9"):
                break
            step *= _step_length(
                gradient @ step.ravel(), lambda t, a=a, step=step: _slope(terms, y, penalty, a + t * step, step)
            )
            a = a + step
            now = terms(a)
            value = now[0]()
        return float(first), float(min(value, first))


def _slope(terms, y, penalty, a, step):
    return ((terms(a)[1].T @ y + 2 * penalty * a) * step).sum()


def _step_length(first, slope):
    """1 if that is about the minimum along the line, or short of it. Else just past the minimum."""
    if slope(ONE) <= -first / 10**6:
        return ONE
    low, high = Decimal("1e-60"), ONE
    while high > low * Decimal("1.001"):
        middle = (low * high).sqrt()
        low, high = (middle, high) if slope(middle) < 0 else (low, middle)
    # The slope is nearly straight on the far side of a kink, so secants from there close in.
    for _ in range(3):
        beyond = high * (1 + Decimal("1e-35"))
        here, there = slope(high), slope(beyond)
        high = max(high - here * (beyond - high) / (there - here), low) if there > here > 0 else high
    return high


def _solved(matrix, right):
    system = np.column_stack([matrix, right])
    for pivot in range(len(system)):
        row = system[pivot] / system[pivot, pivot]
        system = system - np.outer(system[:, pivot], row)
        system[pivot] = row
    return system[:, -1]
