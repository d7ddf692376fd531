"""The search of `auto`: a plain model, then curves, then pairs, each with penalties learnt from the samples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from lindisc.encoders.base import Term
from lindisc.encoders.encoding import Encoding
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.rows import Block
from lindisc.settings import MAX_WEIGHTS
from lindisc.solvers.additive.basis import MOST_QUANTILES, Basis, full_basis, straight_basis
from lindisc.solvers.additive.design import Design
from lindisc.solvers.additive.fit import AdditiveFit
from lindisc.solvers.additive.sample import Evidence, Thinning
from lindisc.solvers.additive.sharpness import Sharpness
from lindisc.solvers.iteration import History
from lindisc.solvers.problem import Budget, Problem
from lindisc.training.select_pairs import proposed_pairs
from lindisc.training.training_set import TrainingSet
from lindisc.training.validate import Stage

_SAMPLE_ROWS, _SAMPLE_SCORES = 60_000, 2**20
_ROUNDS = 3
_MOST_VALUES, _ROWS_PER_VALUE = 128, 20
"""A number with few values, each in many rows, has a knot at each."""
_MOST_TREND_KNOTS = 400
_MOST_PAIRS = 50
_CURVES_COST, _PAIR_COST = 2.0, 1.0
"""In the sum of log losses: about how much learning their variances, or being picked, flatters the left-out scores."""


@dataclass(frozen=True)
class Effect:
    """A term as the solver sees it."""

    term: Term
    """A number is always a curve here, with a straight basis if it is to be plain."""
    bases: Sequence[Basis]
    """One for each of its axes."""
    plain: Term | None = None
    """The number term that a straight curve stands for."""


@dataclass(frozen=True)
class Candidate:
    name: str
    effects: Sequence[Effect]
    encoding: Encoding
    fit: AdditiveFit
    left_out: Block
    """The scores that the samples would get if each were left out."""
    sharpness: Sharpness


class Search:
    def __init__(self, samples: TrainingSet, max_pairs: int | None, budget: Budget, stage: Stage) -> None:
        self._samples, self._budget, self._stage = samples, replace(budget, threads=samples.plan.threads), stage
        self._coding, self.history = samples.plan.coding, History(budget)
        self._max_pairs = _MOST_PAIRS if max_pairs is None else max_pairs
        # A row's cells are held twice while they are gathered, for two candidates, beside numbers for each score.
        row_size = 4 * 12 * (2 * samples.encoding.cells + 2 * self._max_pairs) + 80 * self._coding.discriminants
        most = min(_SAMPLE_ROWS, _SAMPLE_SCORES / self._coding.discriminants, budget.memory / 2 / row_size)
        self._thinning = Thinning.to(int(max(most, 1000)), samples.class_rows, samples.plan.options.seed)
        self._terms = self._with_curves()
        self._encoding = Encoding(self._terms, samples.encoding.ignore_case)
        sample = self._gathered(self._terms)
        self._evidence = Evidence.of(sample, self._encoding.widths)
        self._problem = self._evidence.problem(sample, self._coding, self._budget)
        self.cut_short = False
        """Whether the deadline has passed during the search."""

    def candidates(self) -> Iterator[Candidate]:
        """The simplest first. The deadline ends them after the first."""
        fixed, given = self._samples.plan.columns.fixed, self._samples.encoding.terms
        plain, curved = [], []
        for own, term, placed in zip(given, self._terms, self._encoding.axes, strict=True):
            is_number, axes = own["type"] == "number", [axis for _, axis in placed]
            bases = list(map(straight_basis if is_number else full_basis, axes))
            plain.append(Effect(term, bases, own if is_number else None))
            may_bend = is_number and own["name"] not in fixed
            curved.append(Effect(term, list(map(full_basis, axes))) if may_bend else plain[-1])
        self._stage("fitting")
        yield (last := self._fitted("plain", plain, self._encoding, self._problem))
        if any(one is not other for one, other in zip(plain, curved, strict=True)) and not self._budget.expired:
            self._stage("fitting curves")
            yield (last := self._fitted("curves", curved, self._encoding, self._problem))
        if self._max_pairs and not self._budget.expired:
            self._stage("choosing pairs")
            if (pairs := self._pairs(last)) and not self._budget.expired:
                effects = [*last.effects, *pairs]
                terms = [effect.term for effect in effects]
                problem = self._evidence.problem(self._gathered(terms), self._coding, self._budget)
                yield self._fitted("pairs", effects, Encoding(terms, self._encoding.ignore_case), problem, last.fit)
        self.cut_short = self._budget.expired

    def loss_of(self, candidate: Candidate) -> float:
        """Its log loss on new samples, estimated from the left-out scores."""
        pairs = len(candidate.effects) - len(self._terms)
        flattery = _CURVES_COST * (candidate.name != "plain") + _PAIR_COST * pairs
        return candidate.sharpness.log_loss + flattery / float(self._problem.class_totals.sum())

    def finished(self, candidate: Candidate) -> tuple[Candidate, list[int]]:
        """Without its useless terms and fitted to all the samples, with the positions of the terms that it keeps."""
        effects, fit, given = candidate.effects, candidate.fit, self._samples.encoding.terms
        columns = self._samples.plan.columns
        asked = columns.fixed | {term["name"] for term in given if "inputs" in term}
        optional = [index for index, effect in enumerate(effects) if effect.term["name"] not in asked]
        useless = [optional[index] for index in fit.useless([effects[index].bases for index in optional])]
        # A model has at least one term, and the last of these does most.
        dropped = set(useless[: len(effects) - 1])
        kept = [index for index in range(len(effects)) if index not in dropped]
        if self._thinning.keeps_all:
            if dropped:
                fit.drop([basis for index in dropped for basis in effects[index].bases])
            return candidate, kept
        self._stage("fitting all rows")
        effects = [effects[index] for index in kept]
        everything = self._samples.with_terms([effect.term for effect in effects], always_compressed=True)
        rows, totals = self._evidence.in_units(everything.rows), everything.class_totals / self._evidence.unit
        problem = Problem(rows, self._coding, totals, budget=self._budget)
        return self._fitted(candidate.name, effects, everything.encoding, problem, fit, 0), list(range(len(effects)))

    def _with_curves(self) -> list[Term]:
        """The request's terms, with each number and date on as many knots as the samples can bear."""
        samples = self._samples
        columns, rows = len(samples.encoding.terms), samples.count
        affordable = max(MAX_WEIGHTS // (2 * self._coding.discriminants * columns) - 1, 2)
        knots = int(min(np.clip(np.sqrt(rows) / 2, 8, MOST_QUANTILES), affordable))
        values = min(_MOST_VALUES, rows // _ROWS_PER_VALUE, affordable)
        trend = min(max(knots, rows // (2 * _ROWS_PER_VALUE)), _MOST_TREND_KNOTS, affordable)
        settings: dict[str, Term] = {
            "number": {"most_knots": knots, "most_values": values},
            "date": {"most_knots": trend},
        }
        asked = {
            index: term | settings[kind] | ({"type": "curve"} if term["type"] == "number" else {})
            for index, term in enumerate(samples.plan.columns.terms)
            if (kind := samples.encoding.kinds.get(term["name"], "")) in settings
        }
        fitted = dict(zip(asked, samples.fit_terms(list(asked.values())), strict=True)) if asked else {}
        return [fitted.get(index, term) for index, term in enumerate(samples.encoding.terms)]

    def _gathered(self, terms: Sequence[Term]) -> Block:
        samples = self._samples.with_terms(terms, always_compressed=True)
        return self._thinning.gather(samples.rows_of(samples.pieces, samples.survey.counts))

    def _fitted(
        self,
        name: str,
        effects: Sequence[Effect],
        encoding: Encoding,
        problem: Problem,
        start: AdditiveFit | None = None,
        rounds: int = _ROUNDS,
    ) -> Candidate:
        placed = {
            basis: first
            for effect, axes in zip(effects, encoding.axes, strict=True)
            for basis, (first, _) in zip(effect.bases, axes, strict=True)
        }
        fit = AdditiveFit(problem, Design(placed, encoding.width), self.history, start)
        fit.learn(rounds)
        self.cut_short = self._budget.expired
        left_out = fit.left_out(max(problem.rows.count // self._problem.rows.count, 1), self._evidence.counts)
        return Candidate(name, effects, encoding, fit, left_out, Sharpness.of(left_out, self._coding))

    def _pairs(self, candidate: Candidate) -> list[Effect]:
        """As many as are allowed, and as the limit on weights has room for."""
        scores = candidate.fit.scores()
        if self._coding.class_count > 2:
            # Each of several classes is nearly cut off from the rest, so training residuals hide what is missing.
            scores = replace(scores, x=DenseMatrix(candidate.sharpness.factor * candidate.left_out.x.to_array()))
        proposed = proposed_pairs(self._encoding, candidate.fit, scores, self._samples.count)
        room, effects = MAX_WEIGHTS // self._coding.discriminants - self._encoding.width, []
        for term, grid in islice(proposed, self._max_pairs):
            if (room := room - len(grid)) >= 0:
                effects.append(Effect(term, [full_basis(grid)]))
        return effects
