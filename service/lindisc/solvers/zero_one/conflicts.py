"""Sets of samples that cannot all be right. Each gives the programme an inequality that its relaxation lacks.

If some weighted mean of leads is zero for every solution, not all those leads are positive (Gordan's theorem). A
linear program finds such means, and its vertices involve few samples.
"""

import highspy
import numpy as np
from scipy import sparse

from lindisc.matrix.arrays import Floats, Integers
from lindisc.solvers.problem import Budget


def new_highs() -> "highspy.Highs":
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("threads", 1)
    return highs


def add_rows(highs: "highspy.Highs", matrix: sparse.csr_array, least: Floats, most: Floats | None = None) -> None:
    most = np.full(len(least), np.inf) if most is None else most
    highs.addRows(len(least), least, most, matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data)


class Conflicts:
    def __init__(self, leads: sparse.csr_array, which: Integers, least: float, seed: int) -> None:
        """Row j of `leads` belongs to sample `which[j]`, and must reach `least` with unknowns within ±1."""
        self.means, self.which, self.least = sparse.csr_array(leads.T), which, least
        self.random = np.random.default_rng(seed)
        self.highs = new_highs()
        self.highs.addVars(len(which), np.zeros(len(which)), np.full(len(which), np.inf))
        sums = np.r_[np.zeros(leads.shape[1]), 1.0]
        add_rows(self.highs, sparse.csr_array(np.vstack([self.means.toarray(), np.ones(len(which))])), sums, sums)

    def overlooked(self, wrongness: Floats, tries: int, budget: Budget) -> list[tuple[int, ...]]:
        """Conflicts in which the relaxation's `wrongness` adds up to less than one error."""
        found = set()
        prices = wrongness + 0.02
        columns = np.arange(len(self.which), dtype=np.int32)
        for _ in range(tries):
            self.highs.changeColsCost(
                len(columns), columns, prices[self.which] * self.random.uniform(1, 2, len(columns))
            )
            self.highs.run()
            if budget.expired or self.highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
                break
            shares = np.array(self.highs.getSolution().col_value)
            shares[shares < 1e-12] = 0
            members = np.unique(self.which[shares > 0])
            prices[members] += 1 / max(len(members), 1)
            # Checked here, so that the proof does not rest on the solver's tolerances.
            if np.abs(self.means @ shares).sum() < self.least * shares.sum() / 2 and wrongness[members].sum() < 0.95:
                found.add(tuple(members.tolist()))
        return sorted(found)
