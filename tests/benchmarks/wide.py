"""Every criterion, operation and file format on data of many shapes, beside scikit-learn and pandas in-process."""

import argparse
import json
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import (
    LogisticRegression,
    LogisticRegressionCV,
    Perceptron,
    RidgeClassifier,
    RidgeClassifierCV,
    SGDClassifier,
)
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

from tests.benchmarks.data import made_up_table
from tests.benchmarks.harness import compare, heading, side_by_side
from tests.benchmarks.requests import as_frame, running
from tests.benchmarks.serving import call

HINGE = "min-misclassification"
# Criterion, options, and the estimator that does the same work. `None` is a method that scikit-learn lacks.
METHODS = {
    "pinv": ("mse", {"l2": 1}, RidgeClassifier()),
    "gradient": ("mse", {"l2": 1, "solver": "gradient"}, RidgeClassifier(solver="sparse_cg", tol=1e-8)),
    "lms": ("mse", {"solver": "lms"}, SGDClassifier(loss="squared_error", learning_rate="invscaling", eta0=1e-4)),
    "newton": (HINGE, {"l2": 2}, LinearSVC()),
    "cg": (HINGE, {"l2": 2, "solver": "cg"}, LinearSVC()),
    "qp": (HINGE, {"l2": 2, "solver": "qp"}, LinearSVC()),
    "fisher": ("fisher", {}, LinearDiscriminantAnalysis()),
    "perceptron": ("perceptron", {"max_iterations": 10}, Perceptron(max_iter=10, tol=None)),
    "logistic": ("logistic", {}, LogisticRegression(max_iter=1000)),
    "ho-kashyap": ("ho-kashyap", {}, None),
    "zero-one": ("zero-one", {}, None),
    "auto": ("auto", {}, None),
}
# These end where chance takes them. LDA has no one answer where the covariance is singular, as on wide tables.
NO_ONE_ANSWER = {"lms", "perceptron", "fisher, wide"}
STRICT = {LinearSVC: {"tol": 1e-10, "intercept_scaling": 1000, "dual": False}, LogisticRegression: {"tol": 1e-10}}


def shapes():
    x, labels = made_up_table(50_000, 30, seed=5)
    order, rare = labels.argsort(), (labels == 1) & (x[:, 0] > 2)
    words = np.array([f"level{index}" for index in range(25)])[(np.abs(x[:20_000, :12]) * 8).astype(int) % 25]
    return {
        "tiny": made_up_table(150, 4, 3, seed=5),
        "tall": made_up_table(1_000_000, 6, seed=5),
        "62 × 2,000": made_up_table(62, 2000, seed=5),
        "100 × 20,000": made_up_table(100, 20_000, seed=5),
        "40 classes": made_up_table(20_000, 20, 40, seed=5),
        "class-sorted": (x[order], labels[order]),
        "imbalanced": (x, rare.astype(int)),
        "badly scaled": (x * np.geomspace(1e-4, 1e6, 30) + np.geomspace(1, 1e8, 30), labels),
        "categories": (words, (labels[:20_000] + (x[:20_000, 0] ** 2 > 1)) % 2),
    }


def timed(*works):
    """Quick work is repeated, since its first run may load a library."""
    found = side_by_side(*works, repeats=1, pause=0.1)
    return side_by_side(*works, repeats=3, pause=0.1) if sum(seconds for seconds, _ in found) < 2.5 else found


def agrees(ours, model, peer, x, labels, one_answer):
    """Whether both label the probes alike. Failing one answer, ours makes at most 2 points more errors."""

    def predicted(dataset):
        return np.array(json.loads(ours.post("/predict", model=model["id"], dataset=dataset))["labels"])

    if peer and one_answer:
        if x.shape[1] > len(x):
            # On wide tables, stopping early and LinearSVC's penalty on its bias change labels. This fit is not timed.
            peer = clone(peer)
            peer[-1].set_params(**STRICT.get(type(peer[-1]), {}))
            peer.fit(x, labels)
        scores = peer.decision_function(probes(x))
        leads = np.abs(scores) if scores.ndim == 1 else np.diff(np.sort(scores)[:, -2:])[:, 0]
        # The closest calls may differ.
        return (predicted("probes") == peer.predict(probes(x)))[leads > np.quantile(leads, 0.2)].all()
    errors = model["report"]["errors"]
    if peer:
        return errors <= (peer.predict(x) != labels).sum() + 0.02 * len(x)
    return errors == (predicted("shape") != labels).sum()


def probes(x):
    """Rows that are new to the models: each takes half of its columns from another."""
    x = x[:: 1 + len(x) // 2000]
    return np.where(np.arange(x.shape[1]) % 2, x, np.roll(x, len(x) // 3, axis=0))


def solver_grid(ours, only, chosen_shapes):
    print("\n## Every solver on every shape\n\nOur milliseconds, and in brackets the ratio to scikit-learn.")
    print("† reached the time limit. ≠ is an answer unlike the peer's or, with no peer, a wrong count of errors.\n")
    names = [name for name in METHODS if not only or name in only]
    print("| Data | " + " | ".join(f"`{name}`" for name in names) + " |\n" + "|---" * (len(names) + 1) + "|")
    for shape, (x, labels) in shapes().items():
        if chosen_shapes and shape not in chosen_shapes:
            continue
        ours.keep(as_frame(x, labels), "shape")
        ours.keep(as_frame(probes(x), 0), "probes")
        first = [OneHotEncoder(sparse_output=False)] if x.dtype.kind == "U" else []
        cells = []
        for name in names:
            criterion, options, estimator = METHODS[name]
            peer = None if estimator is None else make_pipeline(*first, StandardScaler(), clone(estimator))
            work = partial(ours.train, criterion, "shape", time_limit=20, **options)
            (mine, reply), *theirs = timed(work, *([partial(peer.fit, x, labels)] if peer else []))
            model = json.loads(reply)
            one_answer = not NO_ONE_ANSWER & {name, f"{name}, {'wide' if x.shape[1] > len(x) else 'tall'}"}
            marks = "†" * (model["report"]["stop_reason"] == "time_limit")
            marks += "" if agrees(ours, model, peer, x, labels, one_answer) else " ≠"
            cells.append(f"{mine * 1e3:,.0f}{marks}" + (f" ({theirs[0][0] / mine:.1f})" if peer else ""))
        print(f"| {shape} | " + " | ".join(cells) + " |", flush=True)


def operations(ours, rows):
    """Name: our work, the peer's name and the peer's work."""
    x, labels = made_up_table(rows, 30, seed=6)
    ours.keep(as_frame(x, labels), "table")
    ours.keep(as_frame(x[: rows // 20], labels[: rows // 20]), "part")
    model = json.loads(ours.train("mse", "table"))["id"]
    ridge, logistic = (make_pipeline(StandardScaler(), peer) for peer in (RidgeClassifier(), LogisticRegression()))
    fitted, penalties = RidgeClassifier().fit(x, labels), np.geomspace(1e-3, 1e6, 20)

    def measure():
        scores = fitted.decision_function(x)
        metrics.precision_recall_fscore_support(labels, scores > 0)
        metrics.log_loss(labels, 1 / (1 + np.exp(-scores)))
        return metrics.confusion_matrix(labels, scores > 0), metrics.roc_auc_score(labels, scores)

    def explain():
        return json.dumps(((x[: rows // 20] - x.mean(axis=0)) * fitted.coef_).tolist())

    return {
        "`mse`, `cv` 5": (
            partial(ours.train, "mse", "table", cv=5),
            "`cross_val_predict`",
            partial(cross_val_predict, ridge, x, labels),
        ),
        "`logistic`, `cv` 5": (
            partial(ours.train, "logistic", "table", cv=5),
            "`cross_val_predict`",
            partial(cross_val_predict, logistic, x, labels),
        ),
        "`mse`, `tune`": (
            partial(ours.train, "mse", "table", tune=True),
            "`RidgeClassifierCV`",
            partial(RidgeClassifierCV(penalties).fit, x, labels),
        ),
        "`logistic`, `tune`": (
            partial(ours.train, "logistic", "table", tune=True),
            "`LogisticRegressionCV`",
            partial(LogisticRegressionCV().fit, x, labels),
        ),
        "Evaluate": (partial(ours.post, f"/models/{model}/evaluate", dataset="table"), "`sklearn.metrics`", measure),
        "Update": (
            partial(ours.post, f"/models/{model}/update", dataset="table"),
            "`RidgeClassifier`",
            partial(RidgeClassifier().fit, x, labels),
        ),
        "`explain`, a twentieth": (
            partial(ours.post, "/predict", model=model, dataset="part", explain=True),
            "NumPy, `json`",
            explain,
        ),
    }


def formats(ours, rows):
    x, labels = made_up_table(rows, 20, seed=7)
    frame = as_frame(x.round(4), np.array(["no", "yes"])[labels])
    kinds = {
        "csv": (partial(frame.to_csv, index=False), pd.read_csv),
        "csv.gz": (partial(frame.to_csv, index=False, compression={"method": "gzip", "compresslevel": 1}), pd.read_csv),
        "semicolons.csv": (
            partial(frame.to_csv, index=False, sep=";", decimal=","),
            partial(pd.read_csv, sep=";", decimal=","),
        ),
        "parquet": (frame.to_parquet, pd.read_parquet),
        "arrow": (frame.to_feather, pd.read_feather),
        "jsonl": (partial(frame.to_json, orient="records", lines=True), partial(pd.read_json, lines=True)),
        "a twentieth.xlsx": (
            partial(frame[: rows // 20].to_excel, index=False),
            partial(pd.read_excel, engine="calamine"),
        ),
    }
    works = {}
    for name, (write, read) in kinds.items():
        path = ours.folder / f"{rows}.{name}"
        write(path)
        works[f"Upload, {name}"] = partial(ours.send, "PUT", "/datasets/file", path), "pandas", partial(read, path)
    return works


def with_growth(title, works_for, ours):
    """Compare at 200,000 rows, and show by how much our time grew from a tenth of that."""
    heading(f"{title}, 200,000 rows")
    small = {name: timed(mine)[0][0] for name, (mine, _, _) in works_for(ours, 20_000).items()}
    for name, (work, peer, peer_work) in works_for(ours, 200_000).items():
        (mine, _), (theirs, _) = timed(work, peer_work)
        compare(f"{name} (× {mine / small[name]:.1f} from 20,000)", mine, peer, theirs, 1)


def many_models(ours):
    def listing():
        count, path = 0, "/models?limit=1000"
        while path:
            page = json.loads(call(ours.port, "GET", path))
            count, path = count + len(page["items"]), page["next"] and f"/models?limit=1000&cursor={page['next']}"
        return count

    x, labels = made_up_table(20, 4)
    for _ in range(10_000):
        ours.post("/train/mse", samples=x, labels=labels)
    (whole, count), (first, _) = timed(listing, partial(call, ours.port, "GET", "/models"))
    print(f"\nListing {count:,} models takes {whole * 1e3:.0f} ms, and the first page {first * 1e3:.1f} ms.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="solvers, or: operations, files, listing")
    parser.add_argument("--shape", action="append", help="of the grid, such as '40 classes'; repeatable")
    arguments = parser.parse_args()
    only = set(arguments.only)
    warnings.simplefilter("ignore")
    with running() as ours:
        if not only or only & METHODS.keys():
            solver_grid(ours, only, arguments.shape)
        parts = {
            "operations": partial(with_growth, "Operations", operations),
            "files": partial(with_growth, "Files", formats),
            "listing": many_models,
        }
        for name, part in parts.items():
            if not only or name in only:
                part(ours)


if __name__ == "__main__":
    main()
