"""Which class a sample is given."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from lindisc.errors import invalid_at, listed, quoted
from lindisc.matrix.arrays import Floats, Integers
from lindisc.matrix.coding import Coding
from lindisc.model.calibration import Calibration
from lindisc.tables.labels import class_lookup


@dataclass(frozen=True)
class DecisionRule:
    """With neither a threshold nor costs, the label is the discriminant's own."""

    threshold: float | None = None
    costs: Floats | None = None
    """(classes,) of missing each."""

    @staticmethod
    def of(options: Mapping[str, Any], classes: list[Any], pointer: str = "/options") -> "DecisionRule":
        threshold, given = options.get("threshold"), options.get("costs")
        if threshold is not None and given:
            raise invalid_at(f"{pointer}/costs", "ignored_option", "Give threshold or costs, not both.")
        if threshold is not None and len(classes) > 2:
            message = f"threshold is for two classes only, and there are {len(classes)}. Use costs."
            raise invalid_at(f"{pointer}/threshold", "ignored_option", message)
        if not given:
            return DecisionRule(threshold)
        costs, lookup = np.ones(len(classes)), class_lookup(classes, options.get("ignore_case"))
        for label, cost in given.items():
            if lookup[label] < 0:
                message = f"costs names {quoted(label)}, and the classes are {listed(classes)}."
                raise invalid_at(f"{pointer}/costs", "unknown_label", message)
            costs[lookup[label]] = cost
        return DecisionRule(None, costs)

    @property
    def uses_probabilities(self) -> bool:
        return self.threshold is not None or self.costs is not None

    def decide(self, scores: Floats, coding: Coding, calibration: Calibration) -> Integers:
        """Class indices."""
        if not self.uses_probabilities:
            return coding.decide(scores)
        probabilities = calibration.probabilities(scores, coding)
        if self.threshold is not None:
            return np.where(probabilities[:, coding.positive] >= self.threshold, coding.positive, 1 - coding.positive)
        assert self.costs is not None
        dearest: Integers = (probabilities * self.costs).argmax(axis=1)
        return dearest
