"""Dask-ML's logistic regression on a running cluster. `large.py` runs this file in the peer's environment."""

import json
import sys
import time

import dask
import dask.dataframe as dd
import numpy as np
from dask_ml.linear_model import LogisticRegression
from distributed import Client, wait


def loaded(path):
    frame = dd.read_parquet(path, blocksize="100MB", split_row_groups="adaptive")
    table = frame.to_dask_array().persist()
    table.compute_chunk_sizes()
    arrays = dask.persist(table[:, :-1], table[:, -1])
    wait(arrays)
    return arrays


def main(address, path, solver, tolerance):
    with Client(address, direct_to_workers=False):
        began = time.perf_counter()
        x, y = loaded(path)
        read = time.perf_counter()
        # No penalty, since Dask-ML would also lay it on the bias. The features need no scaling, so it is spared that.
        model = LogisticRegression(solver=solver, C=np.inf, tol=float(tolerance), solver_kwargs={"normalize": False})
        model.fit(x, y)
        fitted = time.perf_counter()
        scores = x @ model.coef_ + model.intercept_
        objective = float(np.logaddexp(0, (1 - 2 * y) * scores).sum().compute())
    print(json.dumps({"reading": read - began, "fitting": fitted - read, "objective": objective}))


if __name__ == "__main__":
    main(*sys.argv[1:])
