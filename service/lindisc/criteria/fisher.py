"""Fisher's linear discriminant, with the threshold of Gaussian classes that share a covariance."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated

from pydantic import Field

from lindisc.criteria.base import Capabilities, Criterion, Curve, Folds, Options
from lindisc.criteria.fields import refuse_tuned_value
from lindisc.criteria.tuning import log_loss, tune_by_folds
from lindisc.errors import invalid_option
from lindisc.matrix.arrays import Floats
from lindisc.matrix.coding import Coding
from lindisc.solvers.least_squares.fisher import solve_fisher
from lindisc.solvers.least_squares.normal_equations import NormalEquations
from lindisc.solvers.least_squares.stored_moments import accumulate, moment_shapes
from lindisc.solvers.problem import Problem, Solution

SHRINKAGES = (1.0, 0.99, 0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 1e-3, 1e-4, 0.0)


class FisherOptions(Options):
    """Options of Fisher's discriminant."""

    shrinkage: Annotated[float, Field(ge=0, le=1)] = 0.0
    """How far the covariance moves towards a multiple of the identity: 0 not at all, 1 all the way."""
    priors: list[Annotated[float, Field(gt=0, le=1)]] | None = None
    """Each class's probability, in the order of the sorted classes; they add up to 1. By default the classes' shares
    of the samples."""
    tune: bool = False
    """Choose `shrinkage` by cross-validated log loss."""

    def check(self) -> None:
        super().check()
        refuse_tuned_value("shrinkage", self.tune, self.shrinkage != 0)
        # Three times 0.33 is near enough.
        if self.priors is not None and abs(sum(self.priors) - 1) > 0.011:
            raise invalid_option("priors", "invalid_priors", f"The priors add up to {sum(self.priors):g}, not 1.")


class Fisher(Criterion[FisherOptions]):
    name = "fisher"
    summary = "Fisher's discriminant (LDA): the classes' means far apart, for their spread."
    options = FisherOptions

    def capabilities(self, options: FisherOptions) -> Capabilities:
        return Capabilities(log_odds=True, tunes=options.tune, open_ended=options.tune)

    def fit(self, problem: Problem, options: FisherOptions) -> Solution:
        return _fit(problem, options, None)

    def tune(self, problem: Problem, options: FisherOptions, folds: Folds) -> Curve:
        priors = _priors(options, problem.coding)

        def path(fold: Problem, shrinkages: Sequence[float]) -> Iterator[Floats]:
            equations = NormalEquations.of(fold)
            for shrinkage in shrinkages:
                yield solve_fisher(
                    equations, fold.coding, fold.class_totals, shrinkage, options.standardize, priors
                ).coefficients

        return tune_by_folds(folds, "shrinkage", SHRINKAGES, path, log_loss, "log_loss")

    def update(self, problem: Problem, options: FisherOptions, state: Mapping[str, Floats]) -> Solution:
        return _fit(problem, options, state)

    def state_shapes(self, options: FisherOptions, width: int, coding: Coding) -> Mapping[str, tuple[int, ...]]:
        return moment_shapes(width, coding, options.class_weight == "balanced")


def _fit(problem: Problem, options: FisherOptions, parent: Mapping[str, Floats] | None) -> Solution:
    priors = _priors(options, problem.coding)
    moments = accumulate(problem, options.class_weight == "balanced", parent)
    solution = solve_fisher(
        moments.equations, problem.coding, moments.class_totals, options.shrinkage, options.standardize, priors
    )
    return moments.kept_with(solution)


def _priors(options: FisherOptions, coding: Coding) -> list[float] | None:
    if options.priors is not None and len(options.priors) != coding.class_count:
        message = f"Expected {coding.class_count} priors, one for each class in sorted order."
        raise invalid_option("priors", "invalid_priors", message)
    return options.priors
