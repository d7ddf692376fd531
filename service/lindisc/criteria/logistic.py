"""Logistic regression: Σ −log p(own class), with one softmax over all classes."""

from lindisc.criteria.base import Capabilities, Criterion, Curve, Folds, Options
from lindisc.criteria.convex import fit_resolved, tune_penalty
from lindisc.criteria.fields import L1, L2, MaxIterations, Tolerance, refuse_tuned_value
from lindisc.criteria.tuning import log_loss
from lindisc.solvers.convex import Convex, default_tolerance
from lindisc.solvers.losses import LogLoss, Loss, Softmax
from lindisc.solvers.penalty import Penalty
from lindisc.solvers.problem import Problem, Solution, Stopping

_DEFAULT_L2 = 0.5


class LogisticOptions(Options):
    """Options of logistic regression."""

    l2: L2 = _DEFAULT_L2
    """l2·‖w‖² is added to the objective. The bias is never penalised. scikit-learn's C is 1 / (2·l2)."""
    l1: L1 = 0.0
    """l1·‖w‖₁ is added to the objective, which sets weights to exactly 0. It acts in the same units as `l2`."""
    tune: bool = False
    """Choose `l2` by the log loss on held-out folds. With `l1` above 0, choose `l1` instead."""
    max_iterations: MaxIterations = 1000
    """The most steps."""
    tolerance: Tolerance | None = None
    """Stop when the objective is within this share of its minimum. By default 1e-10, and 5e-5 on large sparse data."""

    def check(self) -> None:
        super().check()
        refuse_tuned_value("l2", self.tune and not self.l1, self.l2 != _DEFAULT_L2)

    def penalty(self) -> Penalty:
        return Penalty(self.l2, self.l1, self.standardize)


class Logistic(Criterion[LogisticOptions]):
    name = "logistic"
    summary = "Logistic regression: the likeliest linear model of the log odds, multinomial for several classes."
    options = LogisticOptions

    def capabilities(self, options: LogisticOptions) -> Capabilities:
        return Capabilities(
            log_odds=True,
            sequential=options.l1 > 0,
            sparse=True,
            tunes=options.tune,
            open_ended=options.changes("tune", "l1", "max_iterations", "tolerance"),
        )

    def fit(self, problem: Problem, options: LogisticOptions) -> Solution:
        return fit_resolved(problem, _method(problem, options), options.penalty())

    def tune(self, problem: Problem, options: LogisticOptions, folds: Folds) -> Curve:
        return tune_penalty(problem, folds, _method(problem, options), options.penalty(), log_loss, "log loss")


def _method(problem: Problem, options: LogisticOptions) -> Convex:
    coding = problem.coding
    loss: Loss = LogLoss(coding.positive) if coding.class_count == 2 else Softmax(coding.class_count)
    tolerance = default_tolerance(problem.rows, 1e-10) if options.tolerance is None else options.tolerance
    return Convex([loss], Stopping(options.max_iterations, tolerance), options.seed)
