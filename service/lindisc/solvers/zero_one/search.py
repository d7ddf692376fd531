"""A tournament of solutions: many get a little work, and the better half goes on to get more."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from lindisc.matrix.arrays import Floats
from lindisc.matrix.rows import add
from lindisc.matrix.runner import Threads
from lindisc.solvers.problem import Budget
from lindisc.solvers.zero_one.cooling import cool
from lindisc.solvers.zero_one.distinct import Found, better
from lindisc.solvers.zero_one.frame import Frame
from lindisc.solvers.zero_one.guessing import guess, guess_one_class
from lindisc.solvers.zero_one.sweeping import sweep
from lindisc.solvers.zero_one.walking import Walk

ROUNDS = 8
"""In one tournament. The last two refine the best solution of all."""
MOST_ENTRANTS = 16
MOST_WORK = 2.4e9
"""Of a tournament. Work is reckoned from sizes alone, in units of roughly a nanosecond, so that runs repeat."""
EVEN_ROWS = 4000
"""Walking gets most of the work on fewer samples than this, and cooling on more."""

# No one setting suits all data, so each turn draws its own from these ranges.
FIRST_BLURS = 0.05, 1.0
BLURS = 0.015, 0.3
SHARPENINGS = 3.0, 20.0
STEPS = 0.03, 1.0
HEATS = 0.3, 1.5


@dataclass(frozen=True)
class Search:
    frame: Frame
    seed: int
    budget: Budget

    @property
    def round_work(self) -> float:
        count, width = self.frame.rows.shape
        unknowns = width * (self.frame.class_count - 1)
        wanted = min(5e6 + 6 * count**2 * unknowns**3, MOST_WORK)
        return max(wanted / ROUNDS, 20 * self.frame.pass_work)

    def rounds(self, starts: Sequence[Floats]) -> Iterator[Found]:
        """The best solution so far after each round, without end. `starts` has the most promising first."""
        best = self.frame.judge(starts[0])
        field: list[Found] = []
        # Short turns are spent mostly in the interpreter, where threads would only queue.
        runner = Threads(self.budget.threads if self.round_work > 2e7 else 1)
        for index in itertools.count():
            stage = index % ROUNDS
            if stage == 0:
                field = self._entrants(starts, np.random.default_rng([self.seed, index]))
            elif stage >= ROUNDS - 2:
                field = [best, best]
            elif stage % 2:
                field = field[: max(2, len(field) // 4 * 2)]
            turn = partial(self._turn, index, self.round_work / len(field))
            field = sorted(runner.reduce(list(enumerate(field)), turn, add), key=lambda found: found.errors)
            best = better(best, field[0])
            yield best

    def _entrants(self, starts: Sequence[Floats], random: np.random.Generator) -> list[Found]:
        """Half are starts and half are guesses, since outliers can mislead every convex criterion."""
        fewest = 4 if len(self.frame.rows) < EVEN_ROWS else 2
        count = int(np.clip(self.round_work / (30 * self.frame.pass_work), fewest, MOST_ENTRANTS)) // 2 * 2
        guesses = [guess(self.frame, random) for _ in range(count // 2)]
        chosen = [*itertools.islice(itertools.cycle(starts), count // 2), *guesses]
        return [self.frame.judge(a) for a in chosen]

    def _turn(self, index: int, work: float, entrant: tuple[int, Found]) -> list[Found]:
        """Cool, sweep and walk. Chance depends on the round and the place alone, and not on the thread."""
        place, held = entrant
        frame, random = self.frame, np.random.default_rng([self.seed, index, place, 1])

        def between(low: float, high: float) -> float:
            return low * math.pow(high / low, random.random())

        if self.budget.expired:
            return [held]
        walk, fresh = Walk(frame, random), index % ROUNDS == 0
        cool_share = len(frame.rows) / (EVEN_ROWS + len(frame.rows))
        if work * (1 - cool_share) < walk.leg_work / 2:
            cool_share = 1
        found = held
        if fresh or random.random() < 2 * cool_share:
            blur, cool_work = between(*FIRST_BLURS if fresh else BLURS), work * max(cool_share, 0.25)
            blurs = blur, blur / between(*SHARPENINGS)
            found = cool(frame, held.a, blurs, between(*STEPS), cool_work, random, self.budget)
            if frame.sparse_axes:
                found = sweep(frame, found, 0.3 * cool_work, random)
            if random.random() < 0.5:
                found = better(held, found)
            work -= cool_work
        elif frame.class_count > 2 and random.random() < 0.4:
            found = frame.judge(guess_one_class(frame, held.a, random))
        heat = between(*HEATS)
        first_heat = 3 * heat if walk.size == len(frame.rows) and random.random() < 0.25 else heat
        return [better(held, walk.run(found, (first_heat, heat / 2.5), work, self.budget))]
