"""Training and cross-validated error of each named criterion at its defaults, beside scikit-learn's classifiers."""

import argparse
import json
import warnings

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from lindisc.criteria.registry import CRITERIA
from tests.benchmarks.data import PUBLIC, made_up_table, public_table
from tests.benchmarks.requests import running

PEERS = {
    "Ridge": RidgeClassifier(),
    "LinearSVC": LinearSVC(),
    "LDA": LinearDiscriminantAnalysis(),
    "Logistic": LogisticRegression(max_iter=1000),
}


def with_outliers(x, labels, share=0.05):
    """Move some rows of one class far beyond the other class, as a slipped unit or a wrong label would."""
    random = np.random.default_rng(0)
    moved = random.choice(np.flatnonzero(labels == 0), round(share * len(x)), replace=False)
    x = x.copy()
    x[moved] += 8 * (x[labels == 1].mean(axis=0) - x[labels == 0].mean(axis=0))
    return x, labels


def tables(folder, only):
    # On mnist LinearSVC alone takes minutes for each fit, so it runs only when named.
    for name in only or [*(name for name in PUBLIC if name != "mnist"), "outliers"]:
        if name != "outliers":
            yield name, public_table(folder, name)
            continue
        for base in ("wisconsin", "pima"):
            yield f"{base}, 5% outliers", with_outliers(*public_table(folder, base))
        yield "made-up 2,000 × 10, 5% outliers", with_outliers(*made_up_table(2000, 10))


def errors(predict, x, labels):
    """Per cent wrong on the training rows, and out of fold. Every method gets the same five folds."""
    folds = StratifiedKFold(5, shuffle=True, random_state=0).split(x, labels)
    wrong = sum(np.sum(predict(x[inside], labels[inside], x[outside]) != labels[outside]) for inside, outside in folds)
    return 100 * np.mean(predict(x, labels, x) != labels), 100 * wrong / len(x)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="the folder of public tables")
    parser.add_argument("only", nargs="*")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with running() as ours:

        def of_ours(criterion):
            def predict(x, labels, unseen):
                model = json.loads(ours.post(f"/train/{criterion}", samples=x, labels=labels))
                return json.loads(ours.post("/predict", model=model["id"], samples=unseen))["labels"]

            return predict

        def of_peer(peer):
            return lambda x, labels, unseen: make_pipeline(StandardScaler(), peer).fit(x, labels).predict(unseen)

        methods = {f"`{name}`": of_ours(name) for name in CRITERIA if name != "auto"} | {
            name: of_peer(peer) for name, peer in PEERS.items()
        }
        print("\n## Per cent wrong: training / cross-validated\n")
        print("| Table | " + " | ".join(methods) + " |\n" + "|---" * (len(methods) + 1) + "|")
        for name, (x, labels) in tables(arguments.data, arguments.only):
            found = np.round([errors(predict, x, labels) for predict in methods.values()], 1)
            marked = [
                [
                    f"**{value}**" if value == best else str(value)
                    for value, best in zip(pair, found.min(axis=0), strict=True)
                ]
                for pair in found
            ]
            print(f"| {name} | " + " | ".join(map(" / ".join, marked)) + " |", flush=True)


if __name__ == "__main__":
    main()
