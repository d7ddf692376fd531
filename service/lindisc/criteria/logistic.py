"""Logistic regression: Σ −log p(own class), with one softmax over all classes."""

from lindisc.criteria.base import Capabilities, Criterion, Curve, Folds, Options
from lindisc.criteria.convex import tune_l2
from lindisc.criteria.fields import L2, MaxIterations, Tolerance, refuse_tuned_value
from lindisc.criteria.tuning import log_loss
from lindisc.matrix.coding import Coding
from lindisc.solvers.losses import LogLoss, Loss, Softmax
from lindisc.solvers.newton.fit import fit_newton
from lindisc.solvers.penalty import Penalty
from lindisc.solvers.problem import Problem, Solution, Stopping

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

    def penalty(self) -> Penalty:
        return Penalty(self.l2, standardize=self.standardize)

    def stopping(self) -> Stopping:
        return Stopping(self.max_iterations, self.tolerance)


class Logistic(Criterion[LogisticOptions]):
    name = "logistic"
    summary = "Logistic regression: the likeliest linear model of the log odds, multinomial for several classes."
    options = LogisticOptions

    def capabilities(self, options: LogisticOptions) -> Capabilities:
        return Capabilities(
            log_odds=True, tunes=options.tune, open_ended=options.changes("tune", "max_iterations", "tolerance")
        )

    def fit(self, problem: Problem, options: LogisticOptions) -> Solution:
        return fit_newton(problem, _losses(problem.coding), options.penalty(), options.stopping())

    def tune(self, problem: Problem, options: LogisticOptions, folds: Folds) -> Curve:
        return tune_l2(
            problem, folds, _losses(problem.coding), options.penalty(), options.stopping(), log_loss, "log loss"
        )


def _losses(coding: Coding) -> list[Loss]:
    return [LogLoss(coding.positive) if coding.class_count == 2 else Softmax(coding.class_count)]
