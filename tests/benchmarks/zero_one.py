"""Training errors and seconds of `zero-one` with default options, beside the fewest from scikit-learn.

python -m tests.benchmarks.zero_one [--data FOLDER] [--seeds 3] [--only haberman,outliers] [--no-peers]
"""

import argparse
import time
import warnings
from functools import partial

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Perceptron, RidgeClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from lindisc.criteria.zero_one import ZeroOne, ZeroOneOptions
from lindisc.matrix.coding import Coding
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.rows import Block
from lindisc.solvers.problem import Budget, Problem
from tests.benchmarks.data import NINE, PUBLIC, made_up_table, public_table

TARGETS = dict(zip(NINE, [66, 83, 148, 11, 8, 0, 0, 234, 3715], strict=True))


def planted(rows, width, classes, share, distance):
    """A linear rule with a share of wrong labels, whose samples are pushed outwards. The rule errs on those alone."""
    random = np.random.default_rng(rows + width)
    x = random.standard_normal((rows, width))
    rule = random.standard_normal((width, classes))
    labels = (x @ rule).argmax(axis=1)
    wrong = round(share * rows)
    x[:wrong] += distance * rule.T[labels[:wrong]] / np.sqrt(width)
    labels[:wrong] = ((x[:wrong] @ rule).argmax(axis=1) + 1) % classes
    return x, labels


def alon(folder):
    x = np.loadtxt(f"{folder}/alon_inputs.csv", delimiter=",")
    return x, np.unique(np.loadtxt(f"{folder}/alon_outputs.csv", delimiter=","), return_inverse=True)[1]


def tables(folder):
    """Name, loader and the count to reach, if one is known."""
    if folder:
        yield from ((name, partial(public_table, folder, name), TARGETS.get(name)) for name in PUBLIC)
        yield "alon", partial(alon, folder), None
    yield "plane", partial(made_up_table, 100, 2), None
    yield "plane-3", partial(made_up_table, 100, 2, 3), None
    yield "separable", partial(planted, 20_000, 20, 2, 0, 0), 0
    yield "separable-5", partial(planted, 5000, 10, 5, 0, 0), 0
    yield "flipped", partial(planted, 5000, 20, 2, 0.2, 0), 1000
    yield "outliers", partial(planted, 2000, 10, 2, 0.2, 20), 400
    yield "outliers-4", partial(planted, 2000, 10, 4, 0.1, 20), 200
    yield "broad", partial(made_up_table, 5000, 300), None
    yield "tall", partial(made_up_table, 50_000, 28), None
    yield "taller", partial(made_up_table, 500_000, 28), None


def fewest_from_scikit_learn(x, labels):
    peers = [RidgeClassifier(), LinearDiscriminantAnalysis(), Perceptron(), LinearSVC(loss="hinge")]
    peers += [peer(C=c) for peer in (LinearSVC, partial(LogisticRegression, max_iter=1000)) for c in (1, 1e4)]
    x, fewest = StandardScaler().fit_transform(x), len(x)
    with warnings.catch_warnings(action="ignore"):
        for peer in peers:
            fewest = min(fewest, int((peer.fit(x, labels).predict(x) != labels).sum()))
            if not fewest:
                break
    return fewest


def run(x, labels, seed, threads):
    problem = Problem.of(Block(DenseMatrix(x), labels), Coding(int(labels.max()) + 1), Budget(threads=threads))
    wall, processor = time.perf_counter(), time.process_time()
    with np.errstate(all="ignore"):
        errors = ZeroOne().fit(problem, ZeroOneOptions(seed=seed)).objective
    return errors, time.perf_counter() - wall, time.process_time() - processor


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="the folder of public tables; without it only made-up ones run")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--only", help="names of tables, with commas between them")
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_args()
    # This loads or compiles the kernels.
    run(*made_up_table(100, 2), 0, 1)
    print("| Table | Size | Classes | scikit-learn | To reach | zero-one, by seed | Seconds | CPU seconds | |")
    print("|---" * 9 + "|")
    for name, load, target in tables(arguments.data):
        if arguments.only and name not in arguments.only.split(","):
            continue
        x, labels = load()
        with threadpool_limits(1):
            runs = np.array([run(x, labels, seed, arguments.threads) for seed in range(arguments.seeds)])
            peer = "" if arguments.no_peers else fewest_from_scikit_learn(x, labels)
        errors, (wall, processor) = runs[:, 0], np.median(runs[:, 1:], axis=0)
        goal, verdict = ("", "") if target is None else (target, "met" if errors.max() <= target else "**missed**")
        cells = [name, f"{len(x):,} × {x.shape[1]:,}", labels.max() + 1, peer, goal]
        cells += [", ".join(f"{count:.0f}" for count in errors), f"{wall:.3g}", f"{processor:.3g}", verdict]
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


if __name__ == "__main__":
    main()
