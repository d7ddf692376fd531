"""The weighted number of misclassified samples, minimised as it stands."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from lindisc.criteria.base import Capabilities, Criterion, Options
from lindisc.criteria.fields import MaxIterations
from lindisc.criteria.fisher import Fisher
from lindisc.criteria.logistic import Logistic, LogisticOptions
from lindisc.criteria.min_misclassification import MinMisclassification
from lindisc.criteria.mse import Mse
from lindisc.solvers.problem import Problem, Solution

CONVEX: tuple[Criterion[Any], ...] = (Mse(), Fisher(), Logistic(), MinMisclassification())
"""The search starts from their default models. The last finds a separating plane whenever there is one."""
EXACT_SECONDS = 10.0
WEIGHT_BOUND = 1e4


class ZeroOneOptions(Options):
    """Options of the zero-one criterion. The count needs no scaling: `standardize` sets the units of the margin."""

    solver_options: ClassVar[Mapping[str, tuple[str, ...]]] = {"weight_bound": ("exact",)}

    solver: Literal["search", "exact"] = "search"
    """`search` anneals from the convex criteria's models, at any size. `exact` goes on to prove a lower bound by
    mixed-integer programming, for small problems; its `time_limit` is 10 seconds by default."""
    max_iterations: MaxIterations | None = None
    """Rounds of search, 8 by default. Each is a fixed amount of work for the size of the data, so results repeat."""
    weight_bound: Annotated[float, Field(ge=1, le=1e6)] | None = None
    """What `exact` proves holds among discriminants that win their right samples by at least 1, with weights and bias
    no larger than this on standardised features. 10,000 by default."""


class ZeroOne(Criterion[ZeroOneOptions]):
    name = "zero-one"
    summary = "The fewest misclassified samples: the count itself, which outliers cannot pull."
    options = ZeroOneOptions

    def capabilities(self, options: ZeroOneOptions) -> Capabilities:
        return Capabilities(copies_held=6, open_ended=True)

    def fit(self, problem: Problem, options: ZeroOneOptions) -> Solution:
        from lindisc.solvers.zero_one.search import ROUNDS
        from lindisc.solvers.zero_one.solve import Strategy, solve_by_search, solve_exactly

        starts = [partial(criterion.fit, options=criterion.options()) for criterion in CONVEX]
        # More classes can be separable together though none is separable from the rest.
        separator = partial(Logistic().fit, options=LogisticOptions(l2=0.0))
        strategy = Strategy(starts, separator, options.max_iterations or ROUNDS, options.seed, options.standardize)
        if options.solver == "search":
            return replace(solve_by_search(problem, strategy), resolved={"max_iterations": strategy.rounds})
        weight_bound, seconds = options.weight_bound or WEIGHT_BOUND, options.time_limit or EXACT_SECONDS
        resolved = {"max_iterations": strategy.rounds, "weight_bound": weight_bound, "time_limit": seconds}
        return replace(solve_exactly(problem, strategy, weight_bound, seconds), resolved=resolved)
