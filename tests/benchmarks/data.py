"""Made-up tables of any size, and loaders for well-known public ones in a folder that the user supplies."""

import numpy as np
import pandas as pd

# Name: file, whether it has a header, separator, label column, columns that are not features.
PUBLIC = {
    "haberman": ("haberman.csv", False, ",", -1, []),
    "bupa": ("bupa.data", True, ",", -1, []),
    "pima": ("pima-indians-diabetes.csv", False, ",", -1, []),
    "wisconsin": ("breast-cancer-wisconsin.data", False, ",", -1, [0]),
    "ionosphere": ("ionosphere.csv", False, ",", -1, []),
    "sonar": ("sonar.csv", False, ",", -1, []),
    "wdbc": ("wdbc.data", True, ",", 1, [0]),
    "spambase": ("spambase.data", True, ",", -1, []),
    "magic04": ("magic04.data", True, ",", -1, []),
    "iris": ("iris.csv", False, ",", -1, []),
    "wine": ("wine.csv", False, ",", -1, []),
    "penguins": ("penguins.csv", True, ",", 0, []),
    "titanic": ("titanic.csv", True, ",", 1, [0, 3, 8, 10]),
    "vowel": ("Vowel.txt", True, ",", 1, [0, 12]),
    "winequality": ("winequality-red.csv", True, ";", -1, []),
    "bank": ("bank-additional.csv", True, ";", -1, []),
    "higgs": ("lightgbm_binary.train", False, "\t", 0, []),
    "shuttle": ("shuttle.tst", False, " ", -1, []),
    "letter": ("letter-recognition.data", True, ",", 0, []),
    "adult": ("adult-train.csv", False, ",", -1, []),
    "mnist": ("mnist_5k.csv.gz", False, ",", -1, []),
}
DATED = {"flights": ("flights.csv", True, ",", -1, [])}
NINE = list(PUBLIC)[:9]


def public_frame(folder, name):
    """The columns as they are, with the class indices in `y`."""
    file, header, separator, label, ignored = (PUBLIC | DATED)[name]
    frame = pd.read_csv(
        f"{folder}/{file}", header=0 if header else None, sep=separator, na_values="?", skipinitialspace=True
    )
    labels = np.unique(frame.iloc[:, label], return_inverse=True)[1]
    return frame.drop(columns=frame.columns[[label, *ignored]]).rename(columns="x{}".format).assign(y=labels)


def public_table(folder, name):
    """Features and class indices, with categories one-hot and incomplete rows dropped."""
    frame = public_frame(folder, name).dropna()
    return np.ascontiguousarray(pd.get_dummies(frame.drop(columns="y")).to_numpy(float)), frame["y"].to_numpy()


def made_up_table(rows, width, classes=2, seed=0):
    """Correlated features near unit scale, and overlapping classes from a noisy linear rule."""
    random = np.random.default_rng(seed)
    mixing = np.eye(width) + 0.5 * random.standard_normal((width, width)) / np.sqrt(width) if width <= 2000 else None
    x = random.standard_normal((rows, width))
    logits = x @ random.standard_normal((width, classes)) * (2 / np.sqrt(width))
    labels = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    return x if mixing is None else x @ mixing, labels
