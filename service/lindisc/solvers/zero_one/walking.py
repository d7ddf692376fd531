"""Annealing on the count itself, among the vertices where as many samples as there are unknowns touch the boundary.

The best solutions fill slivers of space that a blurred count cannot see, yet a sliver has as many vertices as any
other region. A walk goes in legs. Each adds one vector u to one class's row, which makes every sample at stake one
linear inequality in u, and looks only at the samples nearest to the boundary.
"""

import numpy as np

from lindisc.matrix.arrays import Floats, Integers
from lindisc.solvers.problem import Budget
from lindisc.solvers.zero_one import kernels
from lindisc.solvers.zero_one.distinct import Found, better, leads
from lindisc.solvers.zero_one.isotropic import IsotropicRows, unit_length

ROWS_PER_UNKNOWN = 16
SWEEPS = 12


class Walk:
    def __init__(self, space: IsotropicRows, random: np.random.Generator) -> None:
        self.space, self.random = space, random
        count, width = space.rows.shape
        self.size = min(count, 200 + ROWS_PER_UNKNOWN * width)
        self.steps = max(SWEEPS * width, 300 if space.class_count == 2 else 150)
        self.remoteness = np.ones(count)
        """Scales each sample's distance. It falls for one that a leg overlooked and spoiled."""

    @property
    def leg_work(self) -> float:
        width: int = self.space.rows.shape[1]
        step_work = 500 + self.size * (2 + 0.15 * width) + 0.3 * width**2
        return float(self.steps * step_work + 4 * self.space.pass_work)

    def run(self, start: Found, heats: tuple[float, float], work: float, budget: Budget) -> Found:
        """The best solution met. A heat is the weight of errors that a step takes on with odds of 1 to e."""
        space, best, a = self.space, start, start.a
        scores = a @ space.rows.T
        lead = leads(scores.copy(), space.classes)
        for heat in np.geomspace(*heats, round(work / self.leg_work)):
            if budget.expired or best.errors <= space.unavoidable:
                break
            near, last, lowest = self._leg(a, scores, heat)
            best = better(best, space.judge(lowest))
            new_scores = last @ space.rows.T
            new_lead = leads(new_scores.copy(), space.classes)
            spoiled = (lead > space.clearance) * 1.0 - (new_lead > space.clearance)
            spoiled[near] = 0
            self.remoteness[(spoiled > 0) & (self.remoteness > 1e-6)] *= 0.25
            if spoiled @ space.weights <= 2 * heat * self.random.exponential():
                a, scores, lead = last, new_scores, new_lead
        return best

    def _leg(self, a: Floats, scores: Floats, heat: float) -> tuple[Integers, Floats, Floats]:
        """The samples looked at, where the leg ended, and the best place on its way."""
        space, random = self.space, self.random
        count, width = a.shape
        moved = 1 if count == 2 else int(random.integers(count))
        signs, lead = space.stakes(scores, space.classes, moved)
        near = np.argpartition(np.abs(lead) * self.remoteness, self.size - 1)[: self.size]
        near = np.sort(near[np.isfinite(lead[near])])
        signs, lead = signs[near], lead[near]
        # Of two classes, u must not change the length: the walk would shrink the solution to zero.
        free = np.eye(width) - (np.outer(a[1] - a[0], a[1] - a[0]) if count == 2 else 0)
        columns = free @ space.rows[near].T * signs
        # Unequal clearances keep more inequalities than unknowns from meeting in a vertex.
        clearance = space.clearance * random.uniform(4, 8, len(near))
        clearance = np.where(lead > 2 * space.clearance, np.minimum(clearance, 0.9 * lead), clearance)
        ends = np.zeros((2, width))
        chances = random.random(self.steps)
        kernels.pivot(columns, lead - clearance, space.weights[near], np.eye(width), chances, heat, ends)
        last, lowest = a.copy(), a.copy()
        last[moved] += free @ ends[0]
        lowest[moved] += free @ ends[1]
        return near, unit_length(last), unit_length(lowest)
