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
from lindisc.solvers.zero_one.isotropic import IsotropicRows, unit_length
from lindisc.solvers.zero_one.sweeping import sweep
from lindisc.solvers.zero_one.walking import Walk

ROUNDS = 8
"""In one tournament. The last two refine the best solution of all."""
MOST_ENTRANTS = 16
MOST_WORK = 2.4e9
"""Of a tournament. Work is reckoned from sizes alone, in units of roughly a nanosecond, so that runs repeat."""
EVEN_ROWS = 4000
"""Walking gets most of the work on fewer samples than this, and cooling on more."""
JUDGES = 256
"""At most this many samples judge the guesses."""

# No one setting suits all data, so each turn draws its own from these ranges.
FIRST_BLURS = 0.05, 1.0
BLURS = 0.015, 0.3
SHARPENINGS = 3.0, 20.0
STEPS = 0.03, 1.0
HEATS = 0.3, 1.5


@dataclass(frozen=True)
class Tournament:
    space: IsotropicRows
    seed: int
    budget: Budget

    @property
    def round_work(self) -> float:
        count, width = self.space.rows.shape
        unknowns = width * (self.space.class_count - 1)
        wanted = min(5e6 + 6 * count**2 * unknowns**3, MOST_WORK)
        return max(wanted / ROUNDS, 20 * self.space.pass_work)

    def rounds(self, starts: Sequence[Floats]) -> Iterator[Found]:
        """The best solution so far after each round, without end. `starts` has the most promising first."""
        best = self.space.judge(starts[0])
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
        fewest = 4 if len(self.space.rows) < EVEN_ROWS else 2
        count = int(np.clip(self.round_work / (30 * self.space.pass_work), fewest, MOST_ENTRANTS)) // 2 * 2
        guesses = [_guess(self.space, random) for _ in range(count // 2)]
        chosen = [*itertools.islice(itertools.cycle(starts), count // 2), *guesses]
        return [self.space.judge(a) for a in chosen]

    def _turn(self, index: int, work: float, entrant: tuple[int, Found]) -> list[Found]:
        """Cool, sweep and walk. Chance depends on the round and the place alone, and not on the thread."""
        place, held = entrant
        space, random = self.space, np.random.default_rng([self.seed, index, place, 1])

        def between(low: float, high: float) -> float:
            return low * math.pow(high / low, random.random())

        if self.budget.expired:
            return [held]
        walk, fresh = Walk(space, random), index % ROUNDS == 0
        cool_share = len(space.rows) / (EVEN_ROWS + len(space.rows))
        if work * (1 - cool_share) < walk.leg_work / 2:
            cool_share = 1
        found = held
        if fresh or random.random() < 2 * cool_share:
            blur, cool_work = between(*FIRST_BLURS if fresh else BLURS), work * max(cool_share, 0.25)
            blurs = blur, blur / between(*SHARPENINGS)
            found = cool(space, held.a, blurs, between(*STEPS), cool_work, random, self.budget)
            if space.sparse_axes:
                found = sweep(space, found, 0.3 * cool_work, random)
            if random.random() < 0.5:
                found = better(held, found)
            work -= cool_work
        elif space.class_count > 2 and random.random() < 0.4:
            found = space.judge(_guess_one_class(space, held.a, random))
        heat = between(*HEATS)
        first_heat = 3 * heat if walk.size == len(space.rows) and random.random() < 0.25 else heat
        return [better(held, walk.run(found, (first_heat, heat / 2.5), work, self.budget))]


def _guess(space: IsotropicRows, random: np.random.Generator) -> Floats:
    """The best of many random solutions. In few dimensions one lands in the right basin, which no descent finds."""
    return _best(space, random.standard_normal((space.class_count, _tries(space), space.rows.shape[1])))


def _guess_one_class(space: IsotropicRows, a: Floats, random: np.random.Generator) -> Floats:
    """One class starts afresh, by cutting a piece from another's region."""
    tries = _tries(space)
    tried = np.repeat(a[:, None], tries, axis=1)
    cuts = random.standard_normal((tries, a.shape[1])) * random.lognormal(-1, 1, (tries, 1))
    moved = random.integers(len(a))
    tried[moved] = np.delete(a, moved, axis=0)[random.integers(len(a) - 1, size=tries)] + cuts
    return _best(space, tried)


def _tries(space: IsotropicRows) -> int:
    count, width = space.rows.shape
    return int(np.clip(2**18 // (space.class_count * (min(count, JUDGES) + 8 * width)), 1, 1000))


def _best(space: IsotropicRows, tried: Floats) -> Floats:
    """Of (classes, tries, width) solutions."""
    some = slice(None, None, 1 + len(space.rows) // JUDGES)
    classes = space.classes[some]
    scores = space.coarse_rows[some] @ tried.astype(np.float32).transpose(0, 2, 1)
    right = scores[classes, np.arange(len(classes))] == scores.max(axis=0)
    return unit_length(tried[:, (space.weights[some] @ right).argmax()])
