"""One pass over labelled samples, which finds their classes and what each encoder needs."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from lindisc.encoders.base import Encoder, Term
from lindisc.encoders.registry import by_encoder
from lindisc.errors import invalid_at
from lindisc.matrix.runner import Runner
from lindisc.tables.samples import SamplePiece, no_samples


@dataclass(frozen=True)
class Survey:
    counts: list[int]
    """The rows that count, per piece."""
    dropped: int
    label_totals: Counter[str]
    """The weight of each label."""
    label_rows: Counter[str]
    missing: Counter[str]
    """The cells of each column."""
    summaries: list[Any]
    """One for each encoder; none while no row counts."""


@dataclass(frozen=True)
class Surveyor:
    terms: Sequence[Term]
    max_classes: float = math.inf

    @cached_property
    def _groups(self) -> list[tuple[type[Encoder], list[int], list[Term]]]:
        return [(kind, group, [self.terms[index] for index in group]) for kind, group in by_encoder(self.terms).items()]

    def survey(self, runner: Runner, pieces: Sequence[SamplePiece]) -> Survey:
        survey = runner.reduce(pieces, self._of_piece, self._merge)
        if not sum(survey.counts):
            raise no_samples()
        if not math.isfinite(2 * survey.label_totals.total()):
            raise invalid_at("/sample_weights", "overflow", "The weights are too large to add up. Rescale them.")
        return survey

    def fitted(self, survey: Survey, ignore_case: bool | None) -> list[Term]:
        fitted = list(self.terms)
        for (kind, positions, terms), summary in zip(self._groups, survey.summaries, strict=True):
            for position, term in zip(positions, kind.fitted(terms, summary, ignore_case), strict=True):
                fitted[position] = term
        return fitted

    def _of_piece(self, piece: SamplePiece) -> Survey:
        samples = piece.open()
        if not len(samples):
            return Survey([0], samples.dropped, Counter(), Counter(), Counter(), [])
        labels = samples.labels
        totals = self._bounded(Counter(samples.totals(labels)))
        rows = totals if samples.weights is None else Counter(replace(samples, weights=None).totals(labels))
        summaries = [kind.summarise(terms, samples) for kind, _, terms in self._groups]
        holes = samples.frame.holes(piece.inputs) if self.terms else ()
        missing = Counter({name: int(absent.sum()) for name, absent in holes})
        return Survey([len(samples)], samples.dropped, totals, rows, missing, summaries)

    def _merge(self, left: Survey, right: Survey) -> Survey:
        both = zip(self._groups, left.summaries, right.summaries, strict=False)
        return Survey(
            left.counts + right.counts,
            left.dropped + right.dropped,
            self._bounded(left.label_totals + right.label_totals),
            left.label_rows + right.label_rows,
            left.missing + right.missing,
            [kind.merge(*pair) for (kind, _, _), *pair in both] or left.summaries or right.summaries,
        )

    def _bounded(self, labels: Counter[str]) -> Counter[str]:
        """Refuse as soon as the limit is passed, rather than after collecting millions."""
        if len(labels) > self.max_classes:
            message = f"The labels have more than {self.max_classes:,} classes (--max-classes). Is the column right?"
            raise invalid_at("/label", "too_many_classes", message)
        return labels
