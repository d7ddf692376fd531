"""Samples with an encoding fitted to them, and their folds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from lindisc.criteria.base import Options
from lindisc.encoders.encoding import Encoding, Reader
from lindisc.errors import invalid_at, quoted
from lindisc.matrix.arrays import Floats
from lindisc.matrix.coding import Coding
from lindisc.matrix.rows import Block, Rows
from lindisc.matrix.runner import Runner
from lindisc.scoring.evaluate import no_samples
from lindisc.solvers.problem import Budget, Problem
from lindisc.tables.frames import Names
from lindisc.tables.labels import class_lookup
from lindisc.tables.samples import EncodedPiece, SamplePiece
from lindisc.training.folds import Hand, deal_out
from lindisc.training.survey import Survey, Surveyor, fitted_columns


@dataclass(frozen=True)
class Plan:
    """What stays the same for the whole set and for each of its folds."""

    names: Names
    options: Options
    surveyor: Surveyor
    runner: Runner
    threads: int
    """Of this process: fewer than `--threads` when memory is short."""
    spare_memory: float
    """Bytes in which encoded rows may be held between passes."""

    def survey(self, pieces: Sequence[SamplePiece]) -> Survey:
        survey = self.runner.reduce(pieces, self.surveyor.of_piece, self.surveyor.merge)
        if not sum(survey.counts):
            raise no_samples()
        return survey


class TrainingSet:
    def __init__(
        self, plan: Plan, pieces: Sequence[SamplePiece], survey: Survey, classes: list[Any], coding: Coding
    ) -> None:
        self.plan, self.pieces, self.survey, self.classes, self.coding = plan, pieces, survey, classes, coding
        ignore_case = plan.options.ignore_case
        self.columns = fitted_columns(survey, plan.names, pieces[0].numbers, ignore_case)
        self.encoding = Encoding(self.columns, ignore_case)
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
        budget = replace(budget, threads=self.plan.threads)
        return weighted_problem(self.rows, self.coding, self.class_totals, self.class_totals, self.plan.options, budget)

    def folds(self, count: int, option: str) -> Iterator[tuple["TrainingSet", Sequence[SamplePiece]]]:
        """Each fold's training set, with an encoding of its own, and the pieces that it holds out."""
        hands = self._deal(count, option)
        # Half, as a fold is still in use while the next is made.
        plan = replace(self.plan, spare_memory=(self.plan.spare_memory - self.held * self.size) / 2)
        for fold in range(min(count, sum(self.survey.counts))):
            inside, outside = (
                [hand.side(piece, fold, held_out) for piece, hand in zip(self.pieces, hands, strict=True)]
                for held_out in (False, True)
            )
            yield TrainingSet(plan, inside, plan.survey(inside), self.classes, self.coding), outside

    def tuning_folds(self, count: int, budget: Budget) -> Iterator[tuple[Problem, Rows]]:
        for fold, outside in self.folds(count, "tune"):
            counts = [whole - inside for whole, inside in zip(self.survey.counts, fold.survey.counts, strict=True)]
            problem = fold.problem(budget)
            held_out = fold._rows(outside, counts, hold=False)
            yield problem, _with_factors(held_out, problem.class_factors)

    def _deal(self, count: int, option: str) -> list[Hand]:
        hands = deal_out(self.plan.runner, self.pieces, self._lookup, len(self.classes), count, self.plan.options.seed)
        sizes = hands[0].deal.sizes
        if sizes.min() < 2:
            label = self.classes[sizes.argmin()]
            message = f"Class {quoted(label)} has too few rows for {option}: each fold must learn it."
            raise invalid_at(f"/options/{option}", "too_few_samples", message)
        if option == "cv" and count > sizes.sum():
            raise invalid_at("/options/cv", "too_few_samples", f"There are {count} folds for {sizes.sum()} rows.")
        return hands


def rows_of(pieces: Sequence[EncodedPiece], counts: Sequence[int], runner: Runner, hold: bool) -> Rows:
    placed = zip(pieces, counts, accumulate(counts, initial=0), strict=False)
    partitions = [replace(piece, start=start, hold=hold) for piece, count, start in placed if count]
    return Rows(partitions, sum(counts), pieces[0].reader.encoding.width, runner)


def weighted_problem(
    rows: Rows, coding: Coding, totals: Floats, all_totals: Floats, options: Options, budget: Budget
) -> Problem:
    """`totals` are the class weights in `rows`; `all_totals` also count what a parent model has seen."""
    if not np.isfinite(2 * all_totals.sum()):
        raise invalid_at("/sample_weights", "overflow", "The weights are too large to add up. Rescale them.")
    if options.class_weight == "none":
        return Problem(rows, coding, totals, None, budget)
    factors = all_totals.mean() / all_totals
    return Problem(_with_factors(rows, factors), coding, totals * factors, factors, budget)


def _with_factors(rows: Rows, factors: Floats | None) -> Rows:
    return rows if factors is None else rows.map(partial(_reweighted, factors))


def _reweighted(factors: Floats, block: Block) -> Block:
    weights = factors.take(block.classes)
    return replace(block, weights=weights if block.weights is None else weights * block.weights)
