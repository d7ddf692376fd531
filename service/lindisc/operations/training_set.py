"""Samples with an encoding fitted to them, and their folds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from lindisc.criteria.base import Options
from lindisc.errors import invalid_at, quoted
from lindisc.operations.evaluate import no_samples
from lindisc.solvers.arrays import Floats
from lindisc.solvers.decision import Decision
from lindisc.solvers.problem import Budget, Problem
from lindisc.solvers.rows import Block, Rows, add
from lindisc.solvers.runner import Runner
from lindisc.tables.encoding import Encoding, Reader
from lindisc.tables.frames import Names
from lindisc.tables.labels import class_lookup
from lindisc.tables.matching import Lookup
from lindisc.tables.samples import EncodedPiece, SamplePiece
from lindisc.tables.survey import Survey, Surveyor, fitted_columns


@dataclass(frozen=True)
class Plan:
    """What stays the same for the whole set and for each of its folds."""

    names: Names
    options: Options
    surveyor: Surveyor
    runner: Runner
    spare_memory: float
    """Bytes in which encoded rows may be held between passes."""

    def survey(self, pieces: Sequence[SamplePiece]) -> Survey:
        survey = self.runner.reduce(pieces, self.surveyor.of_piece, self.surveyor.merge)
        if not sum(survey.counts):
            raise no_samples()
        return survey


class TrainingSet:
    def __init__(
        self, plan: Plan, pieces: Sequence[SamplePiece], survey: Survey, classes: list[Any], decision: Decision
    ) -> None:
        self.plan, self.pieces, self.survey, self.classes, self.decision = plan, pieces, survey, classes, decision
        ignore_case = plan.options.ignore_case
        self.encoding = Encoding(fitted_columns(survey, plan.names, pieces[0].numbers, ignore_case), ignore_case)
        self._reader = Reader(self.encoding, pieces[0].numbers, pieces[0].categories)
        self._lookup = class_lookup(classes, ignore_case)
        self.class_totals = np.zeros(len(classes))
        for label, total in survey.labels.items():
            self.class_totals[self._lookup[label]] += total
        self.size = 8 * sum(survey.counts) * (self.encoding.width + 2)
        self.held = self.size <= plan.spare_memory
        self.rows = self._rows(pieces, survey.counts, self.held)

    def encode(self, pieces: Sequence[SamplePiece]) -> list[EncodedPiece]:
        return [EncodedPiece(piece, self._reader, self._lookup) for piece in pieces]

    def _rows(self, pieces: Sequence[SamplePiece], counts: Sequence[int], hold: bool) -> Rows:
        return rows_of(self.encode(pieces), counts, self.plan.runner, hold)

    def problem(self, budget: Budget) -> Problem:
        return weighted_problem(
            self.rows, self.decision, self.class_totals, self.class_totals, self.plan.options, budget
        )

    def folds(self, count: int, option: str) -> Iterator[tuple["TrainingSet", list[SamplePiece]]]:
        """Each fold's training set, with an encoding of its own, and the pieces that it holds out."""
        assigned = self._assign_folds(count, option)
        plan = replace(self.plan, spare_memory=self.plan.spare_memory - self.held * self.size)
        for fold in range(min(count, sum(self.survey.counts))):
            inside = [replace(piece, within=(folds >= 0) & (folds != fold)) for piece, folds in assigned]
            outside = [replace(piece, within=folds == fold) for piece, folds in assigned]
            yield TrainingSet(plan, inside, plan.survey(inside), self.classes, self.decision), outside

    def tuning_folds(self, count: int, budget: Budget) -> Iterator[tuple[Problem, Rows]]:
        for fold, outside in self.folds(count, "tune"):
            counts = [int(np.count_nonzero(piece.within)) for piece in outside if piece.within is not None]
            problem = fold.problem(budget)
            held_out = fold._rows(outside, counts, hold=False)
            yield problem, _with_factors(held_out, problem.class_factors)

    def _assign_folds(self, count: int, option: str) -> list[tuple[SamplePiece, Any]]:
        """Deal each class's rows out in a random order, so that every fold has its share of every class."""
        found = self.plan.runner.reduce(self.pieces, partial(_class_of_each_row, self._lookup), add)
        folds = np.full(sum(map(len, found)), -1, dtype=np.int8)
        classes = np.concatenate(found)
        random, dealt = np.random.default_rng(self.plan.options.seed), 0
        # In order of first appearance, so that renaming the classes changes no fold.
        order = sorted(range(len(self.classes)), key=lambda index: int((classes == index).argmax()))
        for index in order:
            members = classes == index
            size = int(np.count_nonzero(members))
            if size < 2:
                message = f"Class {quoted(self.classes[index])} has too few rows for {option}: each fold must learn it."
                raise invalid_at(f"/options/{option}", "too_few_samples", message)
            turn = np.roll(np.arange(count, dtype=np.int8), -dealt)
            folds[members] = random.permutation(np.resize(turn, size))
            dealt += size
        if option == "cv" and count > dealt:
            raise invalid_at("/options/cv", "too_few_samples", f"There are {count} folds for {dealt} rows.")
        return list(zip(self.pieces, np.split(folds, np.cumsum(list(map(len, found)))[:-1]), strict=True))


def _class_of_each_row(lookup: Lookup, piece: SamplePiece) -> list[Any]:
    kept = piece.open()
    classes = np.full(kept.frame.count, -1, dtype=np.int16)
    classes[slice(None) if kept.rows is None else kept.rows] = piece.classes(kept, lookup)
    return [classes]


def rows_of(pieces: Sequence[EncodedPiece], counts: Sequence[int], runner: Runner, hold: bool) -> Rows:
    placed = zip(pieces, counts, accumulate(counts, initial=0), strict=False)
    partitions = [replace(piece, start=start, hold=hold) for piece, count, start in placed if count]
    return Rows(partitions, sum(counts), pieces[0].reader.encoding.width, runner)


def weighted_problem(
    rows: Rows, decision: Decision, totals: Floats, all_totals: Floats, options: Options, budget: Budget
) -> Problem:
    """`totals` are the class weights in `rows`; `all_totals` also count what a parent model has seen."""
    if not np.isfinite(2 * all_totals.sum()):
        raise invalid_at("/sample_weights", "overflow", "The weights are too large to add up. Rescale them.")
    if options.class_weight == "none":
        return Problem(rows, decision, totals, None, budget)
    factors = all_totals.mean() / all_totals
    return Problem(_with_factors(rows, factors), decision, totals * factors, factors, budget)


def _with_factors(rows: Rows, factors: Floats | None) -> Rows:
    return rows if factors is None else rows.map(partial(_reweighted, factors))


def _reweighted(factors: Floats, block: Block) -> Block:
    weights = factors.take(block.classes)
    return replace(block, weights=weights if block.weights is None else weights * block.weights)
