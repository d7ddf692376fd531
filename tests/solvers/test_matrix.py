"""Every way of storing a matrix answers as the plain array does."""

import numpy as np
import pytest

from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.split import side_by_side


def stored_as(form, x):
    if form == "dense":
        return DenseMatrix(np.asfortranarray(x))
    first, second, third = (np.arange(start, x.shape[1], 3) for start in range(3))
    parts = [(DenseMatrix(x[:, columns]).to_compressed(), columns) for columns in (third, first)]
    last = DenseMatrix(x[:, second])
    return side_by_side([*parts, (last if form == "split" else last.to_compressed(), second)], x.shape[1], False)


@pytest.mark.parametrize("form", ["dense", "compressed", "split"])
@pytest.mark.parametrize("shape", [(40, 9), (3, 200), (4000, 60)])
def test_a_matrix_answers_as_its_array_does(form, shape):
    random = np.random.default_rng(0)
    x = random.standard_normal(shape) * (random.random(shape) < 0.3)
    x[[0, -1]] = 0
    matrix, (count, width) = stored_as(form, x), shape
    same = np.testing.assert_array_equal
    assert matrix.shape == shape
    same(matrix.to_array(), x)
    same(matrix.to_compressed().to_array(), x)
    for rows in (slice(1, 3), slice(None, None, 2), slice(0), random.integers(count, size=7), x[:, 0] > 0):
        same(matrix.take(rows).to_array(), x[rows])
    chosen = random.random(width) < 0.5
    same(matrix.columns(chosen).to_array(), x[:, chosen])
    same(matrix.above([matrix.take(slice(2))]).to_array(), np.vstack([x, x[:2]]))
    same(matrix.squared().to_array(), x * x)
    same(matrix.shifted(chosen * 2.0).to_array(), x - chosen * 2.0)
    assert matrix.shifted(chosen * 2.0).full_columns()[chosen].all()

    weights, values = random.standard_normal((8, width)).astype(np.float32).T, random.random((count, 2))
    for _ in range(2):  # The second time, SciPy is loaded.
        np.testing.assert_allclose(matrix.times(weights), x @ weights, atol=1e-12)
        np.testing.assert_allclose(matrix.transposed_times(values), x.T @ values, atol=1e-11)
    np.testing.assert_allclose(matrix.gram(), x.T @ x, atol=1e-10)
    np.testing.assert_allclose(matrix.gram(values[:, 0]), x.T * values[:, 0] @ x, atol=1e-10)
