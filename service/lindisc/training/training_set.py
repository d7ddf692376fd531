"""Samples with an encoding fitted to them, ready for any number of fits, and their folds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import accumulate
from typing import Any

import numpy as np

from lindisc.criteria.base import Options
from lindisc.encoders.base import Term
from lindisc.encoders.encoding import Encoding
from lindisc.encoders.oddities import Ignored
from lindisc.errors import invalid_at
from lindisc.matrix.arrays import Floats, Mask
from lindisc.matrix.coding import Coding
from lindisc.matrix.rows import Block, Rows, add
from lindisc.matrix.runner import Runner
from lindisc.model.classifier import Classifier
from lindisc.model.decision import DecisionRule
from lindisc.solvers.problem import Budget, Problem
from lindisc.tables.labels import class_lookup
from lindisc.tables.matching import Lookup
from lindisc.tables.samples import SamplePiece
from lindisc.tables.table import Input
from lindisc.training.columns import ColumnChoice
from lindisc.training.folds import FoldedPiece, Folds, GroupFolds, TimeFolds, stratified
from lindisc.training.groups import Census, copies
from lindisc.training.survey import Survey, Surveyor

_SMALL_TABLE = 2**19
"""Up to this many cells, dense products take less time than loading the library for compressed ones."""


@dataclass(frozen=True)
class Plan:
    """What stays the same for the whole set and for each of its folds."""

    columns: ColumnChoice
    classes: list[Any]
    coding: Coding
    options: Options
    runner: Runner
    threads: int
    """Of this process: fewer than `--threads` when memory is short."""
    spare_memory: float
    """Bytes in which encoded rows may be held between passes."""
    label_input: Input | None = None
    group_column: Input | None = None
    time_column: Input | None = None

    @cached_property
    def lookup(self) -> Lookup:
        return class_lookup(self.classes, self.options.ignore_case)


@dataclass(frozen=True)
class TrainingSet:
    plan: Plan
    pieces: Sequence[SamplePiece]
    survey: Survey
    encoding: Encoding
    always_compressed: bool = False

    @staticmethod
    def of(plan: Plan, pieces: Sequence[SamplePiece], terms: Sequence[Term]) -> "TrainingSet":
        """One pass, which fits the terms."""
        surveyor, ignore_case = Surveyor(terms), plan.options.ignore_case
        survey = surveyor.survey(plan.runner, pieces)
        return TrainingSet(plan, pieces, survey, Encoding(surveyor.fitted(survey, ignore_case), ignore_case))

    def fit_terms(self, terms: Sequence[Term]) -> Sequence[Term]:
        return TrainingSet.of(self.plan, self.pieces, terms).encoding.terms

    def with_terms(self, fitted: Sequence[Term], always_compressed: bool = False) -> "TrainingSet":
        """The same samples in another encoding, with no pass."""
        encoding = Encoding(fitted, self.encoding.ignore_case)
        return TrainingSet(self.after_holding, self.pieces, self.survey, encoding, always_compressed)

    @cached_property
    def count(self) -> int:
        return sum(self.survey.counts)

    @cached_property
    def class_totals(self) -> Floats:
        return self._by_class(self.survey.label_totals)

    @cached_property
    def class_rows(self) -> Floats:
        return self._by_class(self.survey.label_rows)

    def _by_class(self, by_label: Mapping[str, float]) -> Floats:
        classes = [self.plan.lookup[label] for label in by_label]
        return np.bincount(classes, list(by_label.values()), len(self.plan.classes)).astype(np.float64)

    @property
    def dense(self) -> bool:
        width, cells = self.encoding.width, self.encoding.cells
        is_small = self.count * width <= _SMALL_TABLE
        return not self.always_compressed and (is_small or (self.encoding.listed and 3 * cells > width))

    @property
    def dense_size(self) -> int:
        return 8 * self.count * (self.encoding.width + 2)

    @property
    def size(self) -> float:
        """Bytes of the encoded rows."""
        return self.dense_size if self.dense else 12 * self.count * (self.encoding.cells + 2)

    @property
    def held(self) -> bool:
        return self.size <= self.plan.spare_memory

    @property
    def after_holding(self) -> Plan:
        """For a set that is made from this one. It gets half, as one fold is still in use while the next is made."""
        holds = "rows" in vars(self) and self.held
        return replace(self.plan, spare_memory=(self.plan.spare_memory - holds * self.size) / 2)

    @cached_property
    def rows(self) -> Rows:
        return self.rows_of(self.pieces, self.survey.counts, self.held)

    def rows_of(self, pieces: Sequence[SamplePiece], counts: Sequence[int], hold: bool = False) -> Rows:
        """Any pieces, of `counts` samples each, in this encoding."""
        placed = zip(pieces, counts, accumulate(counts, initial=0), strict=False)
        encoded = partial(EncodedPiece, self.encoding, self.plan.lookup, self.dense, hold)
        partitions = [encoded(piece, start) for piece, count, start in placed if count]
        stored = None if self.dense else int(sum(counts) * self.encoding.cells)
        return Rows(partitions, sum(counts), self.encoding.width, self.plan.runner, not self.dense, stored)

    def problem(self, budget: Budget, earlier_totals: Floats | float = 0) -> Problem:
        """`earlier_totals` are the class totals that a parent model has seen."""
        totals, budget = self.class_totals + earlier_totals, replace(budget, threads=self.plan.threads)
        if not np.isfinite(2 * totals.sum()):
            raise _unusable_weights()
        problem = Problem(self.rows, self.plan.coding, self.class_totals, None, budget, self.encoding.prior)
        if self.plan.options.class_weight == "none":
            return problem
        factors = totals.mean() / totals
        if not np.isfinite(factors).all():
            raise _unusable_weights()
        rows = with_factors(self.rows, factors)
        return replace(problem, rows=rows, class_totals=self.class_totals * factors, class_factors=factors)

    def classifier(self, coefficients: Floats) -> Classifier:
        """Of a solver's (discriminants, 1 + d) coefficients, with its scores taken as log odds."""
        plan, encoding = self.plan, self.encoding
        weights, bias = np.array(coefficients[:, 1:].T, order="C"), coefficients[:, 0].astype(np.float64)
        for encoder, positions in zip(encoding.encoders, encoding.feature_positions, strict=True):
            part = weights[positions]
            bias += encoder.centre(part)
            weights[positions] = part
        tried = tuple(column.name for column in plan.columns.inputs)
        return Classifier(
            plan.classes,
            plan.coding,
            encoding,
            weights,
            bias,
            rule=DecisionRule.of(vars(plan.options), plan.classes),
            missing=plan.options.missing,
            spellings=plan.columns.spellings,
            label_input=plan.label_input,
            matrix_columns=tried if tried != tuple(encoding.kinds) else None,
        )

    def folds(self, count: int, terms: Sequence[Term] | None = None) -> Iterator["Fold"]:
        """Each with `terms`, by default the request's, fitted to its own rows. With none, in this set's encoding.

        A fold is passed over if it would hold out nothing, or lack a class to learn.
        """
        pieces = list(map(FoldedPiece, self.pieces, self._folds(count)))
        plan = self.after_holding
        for fold in range(count):
            inside, outside = ([piece.side(fold, held_out) for piece in pieces] for held_out in (False, True))
            counts: list[int] = plan.runner.reduce(outside, _count, add)
            learnt = plan.runner.reduce(inside, _count, add) if plan.time_column else [self.count - sum(counts)]
            if sum(counts) and sum(learnt):
                if terms == ():
                    training = replace(self, plan=plan, pieces=inside, survey=Surveyor(()).survey(plan.runner, inside))
                else:
                    training = TrainingSet.of(plan, inside, terms or plan.columns.terms)
                if training.class_rows.all():
                    yield Fold(fold, training, outside, counts)

    def first_fold(self, count: int) -> Mask:
        """Which rows the first of so many folds holds out."""

        def of_piece(pair: tuple[SamplePiece, Folds]) -> list[Mask]:
            samples, folds = pair[0].open(), pair[1]
            return [folds.side(folds.numbers(samples), 0, held_out=True)] if len(samples) else []

        pairs = list(zip(self.pieces, self._folds(count), strict=True))
        return np.concatenate(self.plan.runner.reduce(pairs, of_piece, add))

    def _folds(self, count: int) -> Sequence[Folds]:
        plan, seed = self.plan, self.plan.options.seed
        groups = None
        if plan.group_column:
            census = Census.of(plan.runner, self.pieces, [plan.group_column], plan.lookup)
            groups = GroupFolds.of(census, [plan.group_column], count, seed)
        if plan.time_column:
            return [TimeFolds.of(plan.runner, self.pieces, plan.time_column, count, groups)] * len(self.pieces)
        if groups is None and self._copies:
            groups = GroupFolds.of(self._copies, self.pieces[0].inputs, count, seed)
        if groups:
            return [groups] * len(self.pieces)
        return stratified(plan.runner, self.pieces, plan.lookup, len(plan.classes), count, seed)

    @property
    def independent(self) -> bool:
        """Whether any row can stand for a new one, as leave-one-out assumes."""
        return not (self.plan.group_column or self.plan.time_column or self._copies)

    @cached_property
    def _copies(self) -> Census | None:
        return copies(self.plan.runner, self.pieces, self.count, self.plan.lookup)


@dataclass(frozen=True)
class Fold:
    index: int
    training: TrainingSet
    held_out: Sequence[SamplePiece]
    counts: Sequence[int]
    """The held-out rows of each piece."""

    @property
    def held_out_rows(self) -> Rows:
        return self.training.rows_of(self.held_out, self.counts)


@dataclass
class EncodedPiece:
    """The solvers' `Partition`. With `hold`, it keeps its blocks from the first pass on."""

    encoding: Encoding
    classes: Lookup
    dense: bool
    hold: bool
    piece: SamplePiece
    start: int
    _held: list[Block] | None = field(default=None, repr=False)

    def blocks(self) -> Iterator[Block]:
        if self.hold and self._held is None:
            self._held = list(self._encoded())
        return self._encoded() if self._held is None else iter(self._held)

    def _encoded(self) -> Iterator[Block]:
        samples = self.piece.open()
        classes = samples.classes(self.classes)
        for rows, parts in self.encoding.blocks(samples.frame, Ignored(), len(self.classes) - 1):
            weights, margins = (None if each is None else each[rows] for each in (samples.weights, samples.margins))
            yield Block(
                self.encoding.joined(parts, self.dense), classes[rows], weights, margins, self.start + rows.start
            )


def _count(piece: SamplePiece) -> list[int]:
    return [len(piece.open())]


def _unusable_weights() -> Exception:
    return invalid_at("/sample_weights", "overflow", "The weights are too large or too unequal. Rescale them.")


def with_factors(rows: Rows, factors: Floats | None) -> Rows:
    """With each class's weights multiplied by its factor."""
    return rows if factors is None else rows.map(partial(_reweighted, factors))


def _reweighted(factors: Floats, block: Block) -> Block:
    weights = factors.take(block.classes)
    return replace(block, weights=weights if block.weights is None else weights * block.weights)
