"""Whole training requests, from the first byte sent to the last received, beside a peer's bare in-process fit."""

import json
from functools import partial

import numpy as np
from numpy.testing import assert_allclose
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import RidgeClassifier

from tests.benchmarks import peers_fit, serving
from tests.benchmarks.data import made_up_table
from tests.benchmarks.harness import compare, heading, side_by_side
from tests.benchmarks.requests import as_frame, as_json, coefficients, running
from tests.benchmarks.serving import call

REPEATS = 5
COPIES = [f"copy{index}" for index in range(REPEATS)]


def first_times(ours, frame, criterion, **options):
    """A work that trains on a dataset that has never been read, each time that it is called."""
    ours.keep(frame, *COPIES)
    names = iter(COPIES)
    return lambda: ours.train(criterion, next(names), **options)


def weights_of(fitted):
    return np.append(fitted.intercept_, fitted.coef_)


def direct(ours, x, labels):
    peers = {
        "mse": ("`RidgeClassifier`", RidgeClassifier(alpha=1e-9)),
        "fisher": ("LDA, `lsqr`", LinearDiscriminantAnalysis(solver="lsqr")),
    }
    for criterion, (name, peer) in peers.items():
        works = first_times(ours, as_frame(x, labels), criterion), partial(peer.fit, x, labels)
        (mine, reply), (theirs, fitted) = side_by_side(*works, repeats=REPEATS)
        assert_allclose(coefficients(reply)[0], weights_of(fitted), atol=1e-8)
        compare(f"`{criterion}`, {len(x):,} × {x.shape[1]}", mine, name, theirs, 2)


def iterative(ours, x, labels, criterion, l2, peers, objective, target):
    options = {"l2": l2, "standardize": False}
    ours.keep(as_frame(x, labels), "reference")
    objective = partial(objective, x, labels, l2)
    least = objective(coefficients(ours.train(criterion, "reference", **options))[0])
    fits = {
        name: peers_fit.at_same_objective(prepare(x, labels, l2), objective, least) for name, prepare in peers.items()
    }
    fits = {name: fit for name, fit in fits.items() if fit}
    works = first_times(ours, as_frame(x, labels), criterion, **options), *fits.values()
    (mine, _), *others = side_by_side(*works, repeats=REPEATS)
    theirs, name = min(zip((seconds for seconds, _ in others), fits, strict=True))
    compare(f"`{criterion}`, {len(x):,} × {x.shape[1]}", mine, name, theirs, target)


def from_json(rows, width, classes, target, repeats, pause):
    x, labels = made_up_table(rows, width, classes)
    body = as_json(samples=x, labels=labels)
    with running() as ours, serving.handwritten() as peer:
        works = partial(call, ours.port, "POST", "/train/mse", body), partial(call, peer.port, "POST", "/train", body)
        (mine, reply), (theirs, other) = side_by_side(*works, repeats=repeats, pause=pause)
        assert_allclose(json.loads(reply)["weights"], json.loads(other)["weights"], atol=1e-8)
        compare(f"`mse`, {rows:,} × {width} JSON", mine, "hand-written route", theirs, target)
        if rows > 1000:
            peaks = serving.peak_resident(ours.pid), serving.peak_resident(peer.pid)
            compare("its peak memory, all processes", peaks[0], "hand-written route", peaks[1], 2, "MiB")


def main():
    heading("Training, whole requests")
    tall = made_up_table(500_000, 28)
    hinge = "min-misclassification", 2.0, peers_fit.HINGE_PEERS, peers_fit.hinge_objective
    with running() as ours:
        direct(ours, *tall)
        iterative(ours, *tall, *hinge, 10)
        iterative(ours, *made_up_table(20_000, 500), *hinge, 2)
        iterative(ours, *tall, "logistic", 0.5, peers_fit.LOGISTIC_PEERS, peers_fit.logistic_objective, 2)
    from_json(100_000, 50, 2, 3, repeats=5, pause=0.15)
    from_json(150, 4, 3, 0.5, repeats=300, pause=0.002)


if __name__ == "__main__":
    main()
