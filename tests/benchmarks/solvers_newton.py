"""`min-misclassification` and `logistic` against their peers, solver to solver on the same arrays.

pip install . -r tests/benchmarks/requirements-fit.txt
python -m tests.benchmarks.solvers_newton [--only hinge|logistic] [--shape 200000x50]
"""

import argparse
from dataclasses import replace
from functools import partial

from threadpoolctl import ThreadpoolController

from lindisc.criteria.registry import CRITERIA
from lindisc.matrix.coding import Coding
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.rows import Block, Rows
from lindisc.matrix.runner import Threads
from lindisc.solvers.problem import Budget, Problem
from tests.benchmarks import peers_fit
from tests.benchmarks.data import made_up_table
from tests.benchmarks.harness import compare, extra_memory, heading, side_by_side

# LIBLINEAR and Cyanure cannot do without a penalty.
L2 = 0.5
# Criterion, objective, peers, and for each shape the target ratio with the peer that it names (None: the fastest).
CONTESTS = {
    "hinge": (
        "min-misclassification",
        peers_fit.hinge_objective,
        peers_fit.HINGE_PEERS,
        {
            "200000x50": (20, "liblinear-multicore"),
            "1000000x28": (20, "liblinear-multicore"),
            "500000x28": (10, None),
            "20000x500": (2, None),
        },
    ),
    "logistic": (
        "logistic",
        peers_fit.logistic_objective,
        peers_fit.LOGISTIC_PEERS,
        {"200000x50": (3, None), "500000x28": (2, None)},
    ),
}
POOLS = ThreadpoolController()


def our_fit(name, x, labels):
    """As a job process runs it: one BLAS thread, and a thread of its own on each core."""
    criterion, samples = CRITERIA[name], Block(DenseMatrix(x), labels)
    problem = Problem.of(samples, Coding(2), Budget(threads=peers_fit.CORES))
    problem = replace(problem, rows=Rows.of(samples, Threads(peers_fit.CORES)))
    with POOLS.limit(limits=1):
        return criterion.fit(problem, criterion.options(l2=L2, standardize=False)).coefficients[0]


def contest(name, objective, peers, shape, target, rival, repeats):
    x, labels = made_up_table(*map(int, shape.split("x")))
    ours, objective = partial(our_fit, name, x, labels), partial(objective, x, labels, L2)
    least = objective(ours())
    fits = {}
    for peer, prepare in peers.items():
        if fit := peers_fit.at_same_objective(prepare(x, labels, L2), objective, least):
            fits[peer] = fit
        else:
            print(f"| {name}, {shape} | | {peer} | never reached the objective | | | |")
    (our_seconds, _), *theirs = side_by_side(ours, *fits.values(), repeats=repeats)
    seconds = {peer: taken for peer, (taken, _) in zip(fits, theirs, strict=True)}
    rival = rival or min(seconds, key=seconds.get)
    for peer, taken in seconds.items():
        compare(f"{name}, {shape}", our_seconds, peer, taken, target if peer == rival else None)
    compare(f"{name}, {shape}, extra memory", extra_memory(ours), "the data", x.nbytes, 2, "MiB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=CONTESTS)
    parser.add_argument("--shape", help="rows x features, such as 200000x50")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    heading("Newton's method, at the same objective to 1e-6")
    for key, (name, objective, peers, targets) in CONTESTS.items():
        if arguments.only in (None, key):
            for shape in [arguments.shape] if arguments.shape else targets:
                contest(name, objective, peers, shape, *targets.get(shape, (None, None)), arguments.repeats)


if __name__ == "__main__":
    main()
