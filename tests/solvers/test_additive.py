"""The additive solver, against dense arithmetic and SciPy's optimiser."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

from lindisc.matrix.coding import Coding
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.rows import Block, Rows
from lindisc.matrix.runner import Threads
from lindisc.solvers.additive.axis import Axis
from lindisc.solvers.additive.basis import full_basis
from lindisc.solvers.additive.design import Design
from lindisc.solvers.additive.fit import AdditiveFit
from lindisc.solvers.additive.sample import Thinning
from lindisc.solvers.iteration import History
from lindisc.solvers.problem import Budget, Problem

KNOTS = np.linspace(-2, 2, 7)


def fitted(x, labels, rows_per_block=None):
    """A curve for each column; and the values of the shapes, with the bias, on the samples."""
    features = np.transpose([np.interp(column, KNOTS, hat) for column in x.T for hat in np.eye(len(KNOTS))])
    shares = features.mean(axis=0).reshape(-1, len(KNOTS))
    placed = {full_basis(Axis(each, KNOTS)): index * len(KNOTS) for index, each in enumerate(shares)}
    block = Block(DenseMatrix(features), labels)
    problem = replace(Problem.of(block, Coding(labels.max() + 1)), rows=Rows.of(block, Threads(2), rows_per_block))
    fit = AdditiveFit(problem, Design(placed, features.shape[1]), History(Budget()))
    fit.learn(3)
    return fit, np.column_stack([np.ones(len(x)), features]) @ fit.design.shapes.toarray(), list(placed)


def wavy(rows, classes=2):
    random = np.random.default_rng(0)
    x = random.uniform(-2, 2, (rows, 2))
    logits = np.sin(2 * x[:, :1] + 2 * np.arange(classes)) + x[:, 1:] * np.arange(classes)
    return x, (logits + random.gumbel(size=logits.shape)).argmax(axis=1)


def minimum(values, labels, prior, start):
    def objective(flat):
        coefficients = flat.reshape(start.shape) * np.sqrt(prior)[:, None]
        scores = values @ coefficients
        logs = log_softmax(scores * [0, 1] if start.shape[1] == 1 else scores, axis=1)
        return flat @ flat / 2 - logs[np.arange(len(labels)), labels].sum()

    found = minimize(objective, (start / np.sqrt(prior)[:, None]).ravel(), method="BFGS")
    return found.fun, found.x.reshape(start.shape) * np.sqrt(prior)[:, None]


@pytest.mark.parametrize("classes", [2, 3])
def test_it_reaches_the_minimum_under_its_prior(classes):
    x, labels = wavy(300, classes)
    fit, values, _ = fitted(x, labels)
    least, coefficients = minimum(values, labels, fit.posterior.prior, np.zeros_like(fit.coefficients))
    assert fit.converged
    assert fit.objective == pytest.approx(least, rel=1e-4)
    assert_allclose(values @ fit.coefficients, values @ coefficients, atol=0.06)


def test_standard_errors_are_those_of_the_inverse_hessian():
    fit, values, _ = fitted(*wavy(500))
    p = expit(values @ fit.coefficients)
    covariance = np.linalg.inv(values.T @ (values * p * (1 - p)) + np.diag(1 / fit.posterior.prior))
    shapes = fit.design.shapes.toarray()[1:]
    assert_allclose(fit.standard_errors()[:, 0], np.sqrt(np.diag(shapes @ covariance @ shapes.T)), rtol=0.03)


def test_left_out_scores_are_those_of_fits_without_the_row():
    x, labels = wavy(100)
    fit, values, _ = fitted(x, labels)
    others = [np.arange(100) != row for row in range(6)]
    refits = [minimum(values[rows], labels[rows], fit.posterior.prior, fit.coefficients)[1] for rows in others]
    expected = np.array([values[row] @ refit for row, refit in enumerate(refits)])
    found, own = fit.left_out(1, False).x.to_array()[:6], values[:6] @ fit.coefficients
    assert np.abs(found - expected).max() < 0.15 * np.abs(own - expected).max()


def test_the_variance_of_level_effects_is_recovered():
    random = np.random.default_rng(0)
    levels, effects = random.integers(80, size=8000), random.normal(0, 0.8, 80)
    block = Block(DenseMatrix(np.eye(80)[levels]), (random.random(8000) < expit(effects[levels])).astype(int))
    design = Design({full_basis(Axis(np.bincount(levels) / 8000)): 0}, 80)
    fit = AdditiveFit(Problem.of(block, Coding(2)), design, History(Budget()))
    fit.learn(3)
    assert fit.variances[1] == pytest.approx(effects.var(), rel=0.15)


def test_noise_is_useless_and_one_of_two_equal_columns_is_not():
    random = np.random.default_rng(0)
    signal = random.uniform(-2, 2, 4000)
    x = np.column_stack([signal, signal, random.uniform(-2, 2, (4000, 3))])
    fit, _, bases = fitted(x, (random.random(4000) < expit(signal)).astype(int))
    useless = set(fit.useless([[basis] for basis in bases]))
    assert len(useless & {2, 3, 4}) >= 2
    assert not useless >= {0, 1}


def test_block_size_changes_no_weight():
    x, labels = wavy(300, 3)
    assert_allclose(fitted(x, labels, 41)[0].weights, fitted(x, labels)[0].weights, atol=1e-3)


def test_thinning_spares_rare_classes_however_the_rows_are_cut():
    classes = np.random.default_rng(0).choice(3, 20_000, p=[0.7, 0.29, 0.01])
    block, thinning = (
        Block(DenseMatrix(np.arange(20_000.0)[:, None]), classes),
        Thinning.to(3000, np.bincount(classes), 0),
    )
    kept, again = (thinning.gather(Rows.of(block, rows_per_block=size)) for size in (None, 777))
    rare = np.sum(classes == 2)
    assert_allclose(np.bincount(kept.classes), [(3000 - rare) / 2, (3000 - rare) / 2, rare], rtol=0.06)
    assert (kept.x.to_array() == again.x.to_array()).all()
