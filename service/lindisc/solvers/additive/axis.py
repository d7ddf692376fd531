"""What an encoder tells the additive solver of a run of its features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lindisc.matrix.arrays import Floats, Integers


@dataclass(frozen=True)
class Axis:
    """Features that share each sample out among the knots of a number, or give it to one of some levels."""

    shares: Floats
    """The training mean of each feature. One more than there are knots or levels is for all other cells."""
    knots: Floats | None = None
    """In rising order. None for levels."""
    period: float | None = None
    """After which the number comes round, so that the last knot neighbours the first."""
    part: str | None = None
    """What is read of the column, if not its value: "hour" of a date."""
    levels: Sequence[str] | None = None
    """Those of a category."""
    direction: int = 0
    """1 if the score may only rise along the knots, and −1 if it may only fall."""
    across: "Axis | None" = None
    """In a pair, the second side. Each feature of this axis then stands for its products with all of that one."""

    def __len__(self) -> int:
        return len(self.shares) * (len(self.across) if self.across else 1)

    def orderings(self) -> Integers:
        """(2, m): features, of which the first's weight may not exceed the second's."""
        grid, found = np.arange(len(self)).reshape(len(self.shares), -1), [np.empty((2, 0), np.intp)]
        for side, features in ((self, grid), (self.across, grid.T)):
            if side and side.direction and side.knots is not None:
                rising = features[: len(side.knots)][:: side.direction]
                found.append(np.array([rising[:-1].ravel(), rising[1:].ravel()]))
        return np.hstack(found)
