"""Moments keep their digits whether or not a block is shifted."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.moments import measure_moments
from lindisc.matrix.rows import Block, Rows


@pytest.mark.parametrize("later_offset", [0, 3, 1e8])
@pytest.mark.parametrize("first_far_row", [64, 2000])
def test_rows_that_begin_around_zero_and_move_away(later_offset, first_far_row):
    x = np.random.default_rng(0).standard_normal((6000, 3))
    x[first_far_row:, 0] += later_offset
    moments = measure_moments(Rows.of(Block(DenseMatrix(x), np.zeros(len(x), int)), rows_per_block=2000))
    centred = x.astype(np.longdouble) - x.mean(axis=0, dtype=np.longdouble)
    expected = (centred.T @ centred).astype(float)
    scale = np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))
    assert_allclose(moments.scatter / scale, expected / scale, atol=1e-13, rtol=0)
    assert moments.differs.all()
