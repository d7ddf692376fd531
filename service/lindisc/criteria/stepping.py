"""Options of the methods that take steps from a starting point: gradient, lms and perceptron."""

from lindisc.criteria.base import Options
from lindisc.criteria.fields import MaxIterations, Step
from lindisc.errors import invalid_option
from lindisc.solvers.iteration import InitialWeights, Schedule, Steps


class SteppingOptions(Options):
    step: Step | None = None
    """η(1), the size of the first step. By default the solver chooses."""
    schedule: Schedule | None = None
    """`constant` keeps η, and `inverse` is η(1)/k with k counting updates: the textbook's rules. `automatic` needs no
    step, and adds momentum or averaging. By default `constant` if a step is given, else `automatic`."""
    initial_weights: InitialWeights | None = None
    """Where to start: [bias, w] in your units, or one such list for each of more than two classes. By default 0."""
    shuffle: bool = True
    """Whether a single-sample rule visits the samples in random order, or as they were sent."""
    max_iterations: MaxIterations | None = None
    """The most iterations; for a single-sample rule, passes over the samples. By default it suits the table's size."""

    def check(self) -> None:
        super().check()
        if self.schedule == "automatic" and self.step is not None:
            message = "The automatic schedule would ignore step. Leave one out, or choose constant or inverse."
            raise invalid_option("step", "ignored_option", message)

    def steps(self) -> Steps:
        schedule = self.schedule or ("automatic" if self.step is None else "constant")
        return Steps(schedule, self.step, self.standardize, self.initial_weights)
