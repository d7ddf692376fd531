"""Uploading and training on a wide LIBSVM file, beside multi-core LIBLINEAR and skglm at the same objective.

LIBLINEAR's reading is that of its C program where `liblinear-train` is on the PATH, and else its Python function's.
"""

import argparse
import json
import os
import shutil
import subprocess
import time
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from liblinear import liblinearutil
from scipy import sparse
from skglm import datafits, penalties, solvers

from tests.benchmarks.harness import compare, heading, side_by_side
from tests.benchmarks.requests import running
from tests.benchmarks.serving import call

ROWS, WIDTH, CELLS = 200_000, 1_000_000, 60
SAME = 1e-4
LOSSES = {
    "min-misclassification": lambda margins: 4 * np.maximum(1 - margins, 0) ** 2,
    "logistic": lambda margins: np.logaddexp(0, -margins),
    "svm": lambda margins: np.maximum(1 - margins, 0),
}
# Each is LIBLINEAR's C = 1, with its solvers for that objective.
CASES = [
    ("min-misclassification", 0, 2, [1, 2]),
    ("logistic", 0, 0.5, [7, 0]),
    ("svm", 0, 0.5, [3]),
    ("logistic", 1, 0, [6]),
    ("min-misclassification", 4, 0, [5]),
]


def made_up_rows(skewed):
    """Rows of length 1, whose features are as unevenly common as words, or all alike."""
    random, shape = np.random.default_rng(0), (ROWS, CELLS + 7 * skewed)
    ranks = (WIDTH ** random.random(shape)).astype(int) - 1 if skewed else random.integers(WIDTH, size=shape)
    indices = np.sort(random.permutation(WIDTH)[ranks])
    kept = np.diff(indices, prepend=-1) > 0
    values = (random.random(shape) + 0.1) * kept
    values = (values / np.linalg.norm(values, axis=1, keepdims=True)).round(4)
    x = sparse.csr_matrix((values[kept], indices[kept], np.append(0, kept.sum(axis=1).cumsum())), (ROWS, WIDTH))
    scores = x @ random.normal(size=WIDTH)
    return x, np.where((scores - np.median(scores)) / scores.std() + 0.3 * random.normal(size=ROWS) > 0.2, 1.0, -1.0)


def write(path, x, signs):
    cells = pc.binary_join_element_wise(*(pa.array(part).cast(pa.string()) for part in (x.indices + 1, x.data)), ":")
    rows = pc.binary_join(pa.ListArray.from_arrays(x.indptr, cells), " ")
    path.write_bytes(
        pc.binary_join_element_wise(pa.array(np.where(signs > 0, "+1 ", "-1 ")), rows, "\n", "").buffers()[2]
    )


def read_as_liblinear(path):
    if not shutil.which("liblinear-train"):
        return liblinearutil.problem(*liblinearutil.svm_read_problem(str(path), return_scipy=True))
    # It reads the file before it checks its options, so a C of 0 times the reading alone.
    ended = subprocess.run(["liblinear-train", "-c", "0", path, os.devnull], capture_output=True)
    assert b"C <= 0" in ended.stderr
    return None


def liblinear(problem, solver, tolerance):
    flags = f"-s {solver} -e {tolerance} -B 1 -q" + " -R" * (solver in (0, 2, 5, 6))
    model = liblinearutil.train(problem, flags + f" -m {os.cpu_count()}" * (solver != 7))
    a = np.ctypeslib.as_array(model.w, (model.nr_feature + 1,)) * model.get_labels()[0]
    return a[-1], a[:-1]


def skglm(columns, signs, l1, tolerance):
    solver = solvers.ProxNewton(tol=tolerance * l1 / len(signs), max_iter=100, fit_intercept=True)
    a = solver.solve(columns, signs, datafits.Logistic(), penalties.L1(l1 / len(signs)))[0]
    return a[-1], a[:-1]


def objective(x, signs, criterion, l1, l2, bias, w):
    return LOSSES[criterion](signs * (x[:, : len(w)] @ w + bias)).sum() + l1 * np.abs(w).sum() + l2 * w @ w


def quickest(fits, value_of, goal, ours):
    """The name and seconds of the fit that is first to reach the goal, each with its loosest tolerance that does.

    One that is still short of the goal after five times our seconds is counted at that time.
    """
    best = "none", np.inf
    for name, (fit, tolerances) in fits.items():
        for tolerance in tolerances:
            began = time.perf_counter()
            found = fit(tolerance)
            seconds, excess = time.perf_counter() - began, value_of(*found) / goal - 1
            assert excess > -SAME, f"{name} found a lower objective"
            if seconds >= best[1]:
                break
            last = tolerance == tolerances[-1] or seconds > 5 * ours
            if excess <= SAME or (last and best[1] == np.inf):
                best = name + f", stopped {excess:.0e} above" * bool(excess > SAME), seconds
                break
    return best


def measure(ours, skewed, repeats):
    x, signs = made_up_rows(skewed)
    write(path := ours.folder / "rows.libsvm", x, signs)
    problem, columns = liblinearutil.problem(signs, x), x.tocsc()
    skglm(columns[:500], signs[:500], 1, 0.1)
    heading(f"{ROWS:,} × {WIDTH:,}, {x.nnz / ROWS:.0f} cells a row, {'skewed' if skewed else 'even'} features")
    upload = partial(ours.send, "PUT", "/datasets/rows", path)
    upload()
    (uploading, _), (reading, _) = side_by_side(upload, partial(read_as_liblinear, path), repeats=repeats)
    compare("Upload", uploading, "LIBLINEAR's reading", reading, unit="s")
    for criterion, l1, l2, numbers in CASES:
        options = {"l2": l2, "standardize": False} | ({"l1": l1} if l1 else {})
        train = partial(ours.post, f"/train/{criterion}", dataset="rows", label="label", options=options)
        ((training, reply),) = side_by_side(train, repeats=repeats)
        report, value_of = json.loads(reply)["report"], partial(objective, x, signs, criterion, l1, l2)
        model = json.loads(call(ours.port, "GET", f"/models/{json.loads(reply)['id']}/export"))["model"]
        w = np.zeros(WIDTH)
        w[np.array(model["columns"][0]["indices"]) - 1] = model["weights"][0]
        assert report["converged"]
        assert abs(value_of(model["bias"][0], w) / report["objective"] - 1) < 1e-9
        fits = {
            f"LIBLINEAR -s {number}": (
                partial(liblinear, problem, number),
                [0.3, 0.1, 0.03, 0.003] if number in (1, 3, 7) else [0.01, 0.003, 0.001, 0.0003],
            )
            for number in numbers
        }
        peer, fitting = quickest(fits, value_of, report["objective"], training)
        work = f"`{criterion}`" + " with `l1`" * bool(l1)
        compare(f"Upload and {work}", uploading + training, peer, reading + fitting, 1 if l1 else 2, "s")
        compare(f"{work} alone", training, "its fit alone", fitting, unit="s")
        if l1 and criterion == "logistic":
            fits = {"skglm": (partial(skglm, columns, signs, l1), [0.3, 0.1, 0.03, 0.01])}
            compare(f"{work} alone", training, *quickest(fits, value_of, report["objective"], training), 1, "s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--even", action="store_true", help="make all features equally common")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with running() as ours:
        measure(ours, not arguments.even, arguments.repeats)


if __name__ == "__main__":
    main()
