"""Logistic regression: Σ −log p(own class), with one softmax over all classes."""

from lindisc.criteria.base import Capabilities, Criterion, Curve, Folds, Options
from lindisc.criteria.convex import tune_l2
from lindisc.criteria.fields import L2, MaxIterations, Tolerance, refuse_tuned_value
from lindisc.criteria.tuning import log_loss
from lindisc.matrix.coding import Coding
from lindisc.solvers.convex.fit import Settings, fit_convex
from lindisc.solvers.convex.losses import LogLoss, Loss, Softmax
from lindisc.solvers.problem import Problem, Solution

_DEFAULT_L2 = 0.5


class LogisticOptions(Options):
    """Options of logistic regression."""

    l2: L2 = _DEFAULT_L2
    """l2·‖w‖² is added to the objective. The bias is never penalised. scikit-learn's C is 1 / (2·l2)."""
    tune: bool = False
    """Choose `l2` by the log loss on held-out folds."""
    max_iterations: MaxIterations = 1000
    """The most steps."""
    tolerance: Tolerance = 1e-10
    """Stop when the objective is within this share of its minimum."""

    def check(self) -> None:
        super().check()
        refuse_tuned_value("l2", self.tune, self.l2 != _DEFAULT_L2)


class Logistic(Criterion[LogisticOptions]):
    name = "logistic"
    summary = "Logistic regression: the likeliest linear model of the log odds, multinomial for several classes."
    options = LogisticOptions

    def capabilities(self, options: LogisticOptions) -> Capabilities:
        return Capabilities(
            log_odds=True, tunes=options.tune, open_ended=options.changes("tune", "max_iterations", "tolerance")
        )

    def fit(self, problem: Problem, options: LogisticOptions) -> Solution:
        return fit_convex(problem, _losses(problem.coding), options.l2, _settings(options))

    def tune(self, problem: Problem, options: LogisticOptions, folds: Folds) -> Curve:
        return tune_l2(problem, folds, _losses(problem.coding), _settings(options), log_loss, "log loss")


def _settings(options: LogisticOptions) -> Settings:
    return Settings("newton", options.standardize, options.max_iterations, options.tolerance)


def _losses(coding: Coding) -> list[Loss]:
    return [LogLoss(coding.positive) if coding.class_count == 2 else Softmax(coding.class_count)]
