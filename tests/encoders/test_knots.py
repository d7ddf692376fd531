"""Knots and hat features, against NumPy's interpolation and quantiles."""

from functools import reduce
from operator import add

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lindisc.encoders.knots import Distribution, Hats, hats
from lindisc.solvers.additive.axis import Axis

RANDOM = np.random.default_rng(0)
COLUMNS = {
    "normal": RANDOM.standard_normal(20_000),
    "timestamps": np.append(0, 1.7e9 + RANDOM.random(20_000)),
    "mostly zero": RANDOM.lognormal(size=20_000) * (RANDOM.random(20_000) < 0.3),
    "holes": np.where(RANDOM.random(20_000) < 0.2, np.nan, RANDOM.standard_cauchy(20_000)),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_knots_are_quantiles_however_the_rows_are_cut(name):
    x = COLUMNS[name]
    whole = Distribution.of(x, None)
    merged = reduce(add, (Distribution.of(piece, None) for piece in np.array_split(x, [1, 50, 9000])))
    knots = whole.knots(11)
    assert_array_equal(merged.knots(11), knots)
    assert (knots[0], knots[-1]) == (np.nanmin(x), np.nanmax(x))
    varied = x[np.isfinite(x) & (x != 0)]
    assert np.histogram(varied, knots)[0].max() < 0.13 * len(varied)
    exact = [np.interp(x[np.isfinite(x)], knots, hat).sum() / len(x) for hat in np.eye(len(knots))]
    assert_allclose(merged.shares(knots), exact, atol=1e-6)
    assert merged.missing == np.isnan(x).sum()


@pytest.mark.parametrize("rows", [1, 200])
def test_one_row_and_many_are_placed_as_by_interpolation(rows):
    columns = [np.array([0.0, 1, 5]), np.array([2.0]), np.array([-3, -1e-9, 0, 2, 1e6])]
    for x in np.split(np.random.default_rng(1).choice([-9, -3, -0.5, 0, 0.25, 1, 2, 5, 7e6], (200, 3)), 200 // rows):
        features, values = Hats([Axis(knots, knots) for knots in columns]).of(x, complete=True)
        expected = [np.interp(cells, knots, np.arange(len(knots))) for cells, knots in zip(x.T, columns, strict=True)]
        assert_allclose((features * values).sum(axis=2).T, expected, atol=1e-12)


def test_hats_come_round():
    knots, values, x = np.array([0.0, 6, 18]), np.array([1.0, -2, 4]), np.linspace(0, 24, 97)
    places, shares = hats(x, knots, 24)
    assert_allclose((values[places] * shares).sum(axis=1), np.interp(x, knots, values, period=24), atol=1e-12)
