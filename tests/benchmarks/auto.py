"""`auto` beside boosted trees, InterpretML's EBM and skrub: held-out log loss, time, and the rate of scoring.

Every third row, from the third, is held out. Our time is that of the whole request, with its validation.
"""

import argparse
import json
import statistics
import time
import warnings

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline

from tests.benchmarks.data import public_frame
from tests.benchmarks.harness import compare, heading
from tests.benchmarks.requests import as_frame, as_json, running
from tests.benchmarks.scoring import in_turns

TEN = ["adult", "magic04", "spambase", "bank", "higgs", "titanic", "pima", "wdbc", "ionosphere", "winequality"]
PARTS = [*TEN, "flights", "letter", "shuttle", "large", "scoring"]


def trees():
    return HistGradientBoostingClassifier(
        learning_rate=0.05,
        max_iter=2000,
        early_stopping=True,
        validation_fraction=0.15,
        n_iter_no_change=20,
        random_state=0,
    )


def fit_trees(x, labels):
    # Its early stopping cannot split a class of one row, so such a row is given twice.
    rows = np.append(np.arange(len(x)), np.flatnonzero(np.bincount(labels)[labels] == 1))
    return trees().fit(x.iloc[rows], labels[rows])


def fit_ebm(x, labels):
    from interpret.glassbox import ExplainableBoostingClassifier

    # Its default leaves a core free.
    return ExplainableBoostingClassifier(n_jobs=-1).fit(x, labels)


def fit_skrub(x, labels):
    from skrub import TableVectorizer

    return make_pipeline(TableVectorizer(), trees()).fit(x, labels)


def held_out(frame):
    return np.arange(len(frame)) % 3 == 2


def of_peer(fit, frame):
    """Log loss and seconds."""
    x, labels, unseen = frame.drop(columns="y"), frame["y"].to_numpy(), held_out(frame)
    if fit is not fit_skrub:
        x = x.astype(dict.fromkeys(x.select_dtypes(exclude="number"), "category"))
    began = time.perf_counter()
    model = fit(x[~unseen], labels[~unseen])
    seconds = time.perf_counter() - began
    own = (model.predict_proba(x[unseen]) * (labels[unseen, None] == np.array(model.classes_, int))).sum(axis=1)
    return -np.log(np.maximum(own, 1e-15)).mean(), seconds


def of_ours(ours, frame):
    ours.keep(frame[~held_out(frame)].reset_index(drop=True), "seen")
    ours.keep(frame[held_out(frame)].reset_index(drop=True), "unseen")
    began = time.perf_counter()
    model = json.loads(ours.train("auto", "seen"))
    seconds = time.perf_counter() - began
    return json.loads(ours.post(f"/models/{model['id']}/evaluate", dataset="unseen"))["log_loss"], seconds


def curved_table(rows, width=28):
    """Five curves, three pairs, and noise."""
    random = np.random.default_rng(0)
    x = random.standard_normal((rows, width))
    a, b, c, d, e, f, g, h, i, j, k = x.T[:11]
    curves = np.sin(2 * a) + b**2 / 2 - np.abs(c) + (d > 0.5) + e / 2
    logits = curves + f * g + np.sin(h + i) + (j > 0) * np.tanh(k)
    return as_frame(x, (random.logistic(size=rows) < logits).astype(int))


def row(name, found):
    cells = (
        f"{found[side][0]:.4f} | {found[side][1]:.3g} s" if side in found else "|" for side in ("ours", "trees", "EBM")
    )
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def accuracy(ours, folder, names, with_ebm):
    print("\n## Held-out log loss\n\n| Table | `auto` | Time | Trees | Time | EBM | Time |\n" + "|---" * 7 + "|")
    results = {}
    for name in names:
        frame = curved_table(750_000) if name == "large" else public_frame(folder, name)
        peers = {"trees": fit_skrub if name == "flights" else fit_trees}
        peers |= {"EBM": fit_ebm} if with_ebm and name not in ("large", "flights") else {}
        results[name] = {"ours": of_ours(ours, frame)} | {side: of_peer(fit, frame) for side, fit in peers.items()}
        row(name, results[name])
    if ten := [results[name] for name in TEN if name in results]:
        means = {
            side: list(map(statistics.geometric_mean, zip(*(each[side] for each in ten), strict=True)))
            for side in ten[0]
        }
        row(f"Geometric mean of {len(ten)}", means)
    if "large" in results:
        row("large, a quarter of the rows", {"ours": of_ours(ours, curved_table(187_500))})


def scoring(ours):
    """A model of 20 curves and 10 pairs, beside a plain one of 30 numbers."""
    frame = curved_table(3000, 30)
    ours.keep(frame, "table")
    names = list(frame.columns[:20])
    rich = {
        "features": names,
        "encode": dict.fromkeys(names, "curve"),
        "pairs": [names[at : at + 2] for at in range(0, 20, 2)],
    }
    record, loads = frame.drop(columns="y").head(1).to_dict("records"), {}
    for name, asked in (("plain", {}), ("rich", rich)):
        model = json.loads(
            ours.post("/train/auto" if asked else "/train/logistic", dataset="table", label="y", **asked)
        )
        loads[name] = ours.port, "/predict", as_json(model=model["id"], records=record), 16
    found = in_turns(loads, 2)
    heading("Scoring one record")
    compare("20 curves and 10 pairs", found["rich"].rate, "30 numbers", found["plain"].rate, 0.6, "/s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="the folder of public tables")
    parser.add_argument("--without-ebm", action="store_true", help="EBM takes about an hour for all tables")
    parser.add_argument("only", nargs="*", help=f"any of {', '.join(PARTS)}, or another public table")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    parts = arguments.only or (PARTS if arguments.data else PARTS[-2:])
    with running() as ours:
        of_ours(ours, curved_table(300))  # The first training also starts a job process.
        if tables := [name for name in parts if name != "scoring"]:
            accuracy(ours, arguments.data, tables, not arguments.without_ebm)
        if "scoring" in parts:
            scoring(ours)


if __name__ == "__main__":
    main()
