"""How classes map to discriminants, and scores back to classes."""

from dataclasses import dataclass

import numpy as np

from lindisc.matrix.arrays import Floats, Integers, Reals
from lindisc.matrix.matrix import Matrix


@dataclass(frozen=True, slots=True)
class Coding:
    """Two classes share one discriminant, which is above 0 for `positive`. More classes have one each."""

    class_count: int
    positive: int = 1

    @property
    def discriminants(self) -> int:
        return 1 if self.class_count == 2 else self.class_count

    @property
    def own_classes(self) -> Integers:
        """The class for which each discriminant is above 0."""
        return np.array([self.positive]) if self.class_count == 2 else np.arange(self.class_count)

    def signs(self, classes: Integers) -> Floats:
        """(n, discriminants): +1 where the sample is of the discriminant's class, else −1."""
        signs: Floats = (classes[:, None] == self.own_classes) * 2.0 - 1.0
        return signs

    def decide(self, scores: Floats) -> Integers:
        """Class indices. A score of 0 is the negative class, and a tie among several goes to the first."""
        if self.class_count == 2:
            return (scores[:, 0] > 0 if self.positive else scores[:, 0] <= 0).view(np.uint8)
        best: Integers = scores.argmax(axis=1)
        return best

    def logits(self, scores: Floats) -> Floats:
        """(n, class_count): a score for every class, in the order of the classes."""
        if self.class_count > 2:
            return scores
        logits = np.zeros((len(scores), 2))
        logits[:, self.positive] = scores[:, 0]
        return logits


def score(x: Matrix, weights: Reals, bias: Floats) -> Floats:
    """(n, discriminants): weights·x + bias, as the service computes it wherever it reports a label."""
    scores = x.times(weights.T)
    scores += bias
    return scores
