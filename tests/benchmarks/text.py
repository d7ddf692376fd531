"""`auto` on text, beside scikit-learn's best pipeline and fastText: accuracy, training time and scoring one message."""

import argparse
import csv
import json
import os
import re
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import fasttext
import joblib
import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

from tests.benchmarks import serving
from tests.benchmarks.harness import compare, heading, side_by_side
from tests.benchmarks.scoring import INFER, as_json, in_turns
from tests.benchmarks.serving import call


@dataclass
class Corpus:
    name: str
    train: pd.DataFrame
    test: pd.DataFrame


def split(name, table):
    held_out = np.arange(len(table)) % 3 == 2
    return Corpus(name, table[~held_out], table[held_out])


def corpora(folder, others):
    names = ["text", "label"]
    yield Corpus(
        "banking77",
        *(pd.read_csv(folder / f"banking77-{part}.csv", header=0, names=names) for part in ("train", "test")),
    )
    yield split("sms", pd.read_csv(folder / "sms.tsv", sep="\t", names=names[::-1], quoting=csv.QUOTE_NONE))
    for path in others:
        yield split(path.stem, pd.read_csv(path, usecols=names, dtype=str, keep_default_na=False))


def pipeline():
    words = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2))
    grams = TfidfVectorizer(sublinear_tf=True, analyzer="char_wb", ngram_range=(2, 5))
    return make_pipeline(make_union(words, grams), LinearSVC(C=0.5))


def for_fasttext(texts):
    """It splits at spaces alone, so marks and ideographs are set apart for it, outside its time."""
    return [" ".join(re.findall(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+|\S", text.lower())) for text in texts]


def train_ours(server):
    return json.loads(call(server.port, "POST", "/train/auto", as_json({"dataset": "texts", "label": "label"})))


def upload(server, corpus):
    call(server.port, "PUT", "/datasets/texts", corpus.train.to_csv(index=False).encode(), {"Content-Type": "text/csv"})


def training(server, corpus, folder, repeats):
    """Prints the times, and gives the row of accuracies, our model and the pipeline."""
    train, test, lines = corpus.train, corpus.test, folder / "fasttext.txt"
    shuffled = train.sample(frac=1, random_state=0)  # fastText reads in order, and banking77 is sorted by class.
    labelled = zip(shuffled.label, for_fasttext(shuffled.text), strict=True)
    lines.write_text("".join(f"__label__{label} {text}\n" for label, text in labelled))

    def fit_fasttext(threads):
        return fasttext.train_supervised(str(lines), epoch=25, lr=1, wordNgrams=2, thread=threads, verbose=0)

    upload(server, corpus)
    train_ours(server)
    cores = len(os.sched_getaffinity(0))
    (seconds, model), (slower, fitted), (one_thread, fast), (all_threads, _) = side_by_side(
        lambda: train_ours(server),
        lambda: pipeline().fit(train.text, train.label),
        lambda: fit_fasttext(1),
        lambda: fit_fasttext(cores) and None,
        repeats=repeats,
    )
    work = f"{corpus.name}, {len(train):,} texts, whole request"
    compare(work, seconds, "scikit-learn's pipeline", slower, 4)
    compare(work, seconds, "fastText, 1 thread", one_thread, 4)
    compare(work, seconds, f"fastText, {cores} threads", all_threads)

    scored = json.loads(
        call(server.port, "POST", f"/models/{model['id']}/evaluate", as_json({"records": test.to_dict("records")}))
    )
    guesses = [labels[0].removeprefix("__label__") for labels in fast.predict(for_fasttext(test.text))[0]]
    logistic = make_pipeline(TfidfVectorizer(sublinear_tf=True), LogisticRegression(C=10, max_iter=1000))
    figures = (
        scored["accuracy"],
        fitted.score(test.text, test.label),
        np.mean(test.label == guesses),
        model["cross_validation"]["accuracy"],
        scored["log_loss"],
        log_loss(test.label, logistic.fit(train.text, train.label).predict_proba(test.text)),
    )
    return f"| {corpus.name} | " + " | ".join(f"{figure:.4f}" for figure in figures) + " |", model, fitted


def first_training(corpus, folder):
    """With nothing compiled, as after a fresh install."""
    os.environ["NUMBA_CACHE_DIR"] = str(folder / "compiled")
    with serving.lindisc(folder / "fresh") as server:
        upload(server, corpus)
        seconds = []
        for _ in range(2):
            began = time.perf_counter()
            train_ours(server)
            seconds.append(time.perf_counter() - began)
    compare("The first training after an install, less the second", seconds[0] - seconds[1], "allowed", 5, 1, "s")


def scoring(ours, model, fitted, message, environment, folder):
    stored = folder / "peer/model.joblib"
    stored.parent.mkdir()
    # MLServer hands over an array of one column.
    joblib.dump(make_pipeline(FunctionTransformer(np.ravel).fit([[""]]), *fitted.named_steps.values()), stored)
    tensor = {
        "name": "x",
        "shape": [1, 1],
        "datatype": "BYTES",
        "data": [message],
        "parameters": {"content_type": "str"},
    }
    theirs = as_json({"inputs": [tensor], "parameters": {"content_type": "str"}})
    mine = as_json({"model": model["id"], "records": [{"text": message}]})
    with serving.mlserver(environment, stored, ("POST", INFER, theirs)) as peer:
        label = json.loads(call(ours.port, "POST", "/predict", mine))["labels"]
        assert label == json.loads(call(peer.port, "POST", INFER, theirs))["outputs"][0]["data"]
        found = in_turns({"ours": (ours.port, "/predict", mine, 16), "peer": (peer.port, INFER, theirs, 16)}, 2)
    compare(
        "Scoring one message, 16 connections",
        found["ours"].rate,
        "the pipeline in MLServer",
        found["peer"].rate,
        5,
        "/s",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder with banking77 and sms")
    parser.add_argument("--mlserver", help="the environment that has MLServer; without it, scoring is not timed")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("others", nargs="*", type=Path, help="more CSV files, with the columns text and label")
    arguments = parser.parse_args()
    every, rows = list(corpora(arguments.data, arguments.others)), []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        heading("Text")
        first_training(every[0], folder)
        with serving.lindisc(folder / "data") as server:
            for corpus in every:
                row, model, fitted = training(server, corpus, folder, arguments.repeats)
                rows.append(row)
                if arguments.mlserver and corpus is every[0]:
                    scoring(server, model, fitted, corpus.test.text.iloc[1], arguments.mlserver, folder)
    print("\n| Held out | Accuracy | Pipeline | fastText | Our `cross_validation` | Log loss | Logistic regression |")
    print("|---|---|---|---|---|---|---|", *rows, sep="\n")


if __name__ == "__main__":
    main()
