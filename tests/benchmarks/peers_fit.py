"""Other libraries' fits of `min-misclassification` and `logistic`, as works that can be timed.

Each peer is `prepare(x, labels, l2)`, which converts the data outside the timing and returns `fit(tolerance)`, whose
result is [bias, w]. Labels are 0 and 1, and the penalty acts on the numbers as sent (`standardize: false`).
"""

import os
import time
import warnings
from functools import partial

import numpy as np

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
SAME_OBJECTIVE = 1e-6


def hinge_objective(x, labels, l2, a):
    shortfall = np.maximum(1 - (2 * labels - 1) * (x @ a[1:] + a[0]), 0)
    return 4 * shortfall @ shortfall + l2 * a[1:] @ a[1:]


def logistic_objective(x, labels, l2, a):
    return np.logaddexp(0, (1 - 2 * labels) * (x @ a[1:] + a[0])).sum() + l2 * a[1:] @ a[1:]


def liblinear_multicore(x, labels, l2):
    from liblinear import liblinearutil
    from scipy.sparse import csr_matrix

    problem = liblinearutil.problem(2.0 * labels - 1, csr_matrix(x))
    problem.set_bias(1)

    def fit(tolerance):
        # -R leaves the bias unpenalised.
        model = liblinearutil.train(problem, f"-s 2 -c {2 / l2} -B 1 -R -e {tolerance} -m {CORES} -q")
        weights, bias = model.get_decfun(model.get_labels().index(1))
        return np.array([bias, *weights])

    return fit


def cyanure(solver, x, labels, l2):
    from cyanure.estimators import Classifier

    def fit(tolerance):
        # Its objective is the mean of ½·shortfall², plus ½·lambda_1·‖w‖².
        model = Classifier(
            loss="sqhinge",
            penalty="l2",
            lambda_1=l2 / (4 * len(x)),
            fit_intercept=True,
            solver=solver,
            tol=tolerance,
            duality_gap_interval=2,
            verbose=False,
        ).fit(x, labels)
        return np.append(model.intercept_, model.coef_)

    return fit


def scikit_learn_logistic(solver, x, labels, l2):
    from sklearn.linear_model import LogisticRegression

    def fit(tolerance):
        model = LogisticRegression(C=0.5 / l2, solver=solver, tol=tolerance, max_iter=10_000).fit(x, labels)
        return np.append(model.intercept_, model.coef_)

    return fit


HINGE_PEERS = {
    "liblinear-multicore": liblinear_multicore,
    "Cyanure auto": partial(cyanure, "auto"),
    "Cyanure qning-ista": partial(cyanure, "qning-ista"),
}
LOGISTIC_PEERS = {
    f"scikit-learn {solver}": partial(scikit_learn_logistic, solver)
    for solver in ("lbfgs", "newton-cholesky", "newton-cg")
}


def at_same_objective(fit, objective, least, patience=60):
    """`fit` at the loosest tolerance that comes within 1e-6 of `least`, so that the peer does no needless work."""
    give_up = time.monotonic() + patience
    for tolerance in 10 ** -np.arange(1, 10.5, 0.5):
        with warnings.catch_warnings(action="ignore"):
            reached = objective(fit(float(tolerance)))
        assert reached >= least * (1 - SAME_OBJECTIVE), "the peer found a lower objective than ours"
        if reached <= least * (1 + SAME_OBJECTIVE):
            return partial(fit, float(tolerance))
        if time.monotonic() > give_up:
            break
    return None
