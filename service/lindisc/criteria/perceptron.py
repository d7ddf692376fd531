"""The perceptron criterion: Σ −aᵀy over the misclassified samples."""

from collections.abc import Mapping

from lindisc.criteria.base import Capabilities, Criterion
from lindisc.criteria.stepping import SteppingOptions
from lindisc.matrix.arrays import Floats
from lindisc.matrix.coding import Coding
from lindisc.solvers.online.learner import online_shapes
from lindisc.solvers.online.perceptron import train_perceptron, update_perceptron
from lindisc.solvers.problem import Problem, Solution


class PerceptronOptions(SteppingOptions):
    """Options of the perceptron."""


class Perceptron(Criterion[PerceptronOptions]):
    name = "perceptron"
    summary = "The perceptron: corrects one misclassified sample at a time, and keeps the best weights seen."
    options = PerceptronOptions

    def capabilities(self, options: PerceptronOptions) -> Capabilities:
        return Capabilities(sequential=True, sparse=True, open_ended=options.changes("max_iterations"))

    def fit(self, problem: Problem, options: PerceptronOptions) -> Solution:
        return train_perceptron(problem, options.steps(), options.max_iterations, options.shuffle, options.seed)

    def update(self, problem: Problem, options: PerceptronOptions, state: Mapping[str, Floats]) -> Solution:
        return update_perceptron(problem, options.steps(), options.shuffle, options.seed, state)

    def state_shapes(self, options: PerceptronOptions, width: int, coding: Coding) -> Mapping[str, tuple[int, ...]]:
        return online_shapes(width, coding)
