"""A text: a feature for each fragment of its vocabulary. A missing cell is an empty text, which adds nothing."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from lindisc.encoders.base import Encoder, Term, TermFields
from lindisc.encoders.oddities import Oddities
from lindisc.encoders.strongest import greatest, strongest_words
from lindisc.encoders.text.fragments import Fragments
from lindisc.encoders.text.tokeniser import Bags, readable
from lindisc.encoders.text.vocabulary import LONGEST_FRAGMENT, MOST_FRAGMENTS, Candidates, Vocabulary
from lindisc.matrix.arrays import Floats
from lindisc.matrix.compressed import CompressedMatrix
from lindisc.matrix.matrix import Matrix
from lindisc.tables.frames import Frame
from lindisc.tables.samples import Samples
from lindisc.tables.table import Column

LONGEST_TEXT = 1_000_000

Summary = tuple[list[Candidates], set[str]]
"""Each term's candidates, and the labels."""


class TextFields(TermFields):
    vocabulary: Annotated[str, Field(max_length=MOST_FRAGMENTS * (LONGEST_FRAGMENT + 1))]
    """A line for each fragment."""
    worths: Annotated[list[Annotated[float, Field(ge=1e-6, le=1e6)]], Field(max_length=MOST_FRAGMENTS)]
    cells: Annotated[float, Field(ge=0, le=MOST_FRAGMENTS)]
    """The fragments in an average training text."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        *lines, rest = self.vocabulary.split("\n")
        if rest or not len(set(lines) - {""}) == len(lines) == len(self.worths):
            raise ValueError("expected a vocabulary of different lines, each with a line end and a worth")
        return self


class Prose(Encoder):
    types = ("text",)
    reads = "text"
    fields = TextFields
    precision = 0.2
    """Of a fragment's weight in log odds. Most training texts can be separated, so without it weights have no bound."""
    listed = False
    cells_per_byte = 3

    def __init__(self, terms: Sequence[Term], ignore_case: bool | None) -> None:
        super().__init__(terms, ignore_case)
        self._vocabularies = [Vocabulary(term["vocabulary"], term["worths"]) for term in terms]
        self.widths = np.array([len(vocabulary) for vocabulary in self._vocabularies])
        self.means = np.zeros(self.widths.sum())
        """Words are explained against an empty text, since those that a text lacks are no reason to give."""

    @classmethod
    def claims(cls, column: Column, rows: int, automatic: bool) -> bool:
        return automatic and column.role == "prose"

    @classmethod
    def summarise(cls, terms: Sequence[Term], samples: Samples) -> Summary:
        found = [Candidates.of(_bags(samples.frame, term["name"]), samples.weights, samples.total) for term in terms]
        return found, set(samples.totals(samples.labels))

    @classmethod
    def merge(cls, left: Summary, right: Summary) -> Summary:
        return [one + other for one, other in zip(left[0], right[0], strict=True)], left[1] | right[1]

    @classmethod
    def fitted(cls, terms: Sequence[Term], summary: Summary, ignore_case: bool | None) -> list[Term]:
        found, labels = summary
        return [term | each.fields(len(labels) * len(terms)) for term, each in zip(terms, found, strict=True)]

    def encode(self, frame: Frame, oddities: Oddities) -> Matrix:
        parts = []
        for column, vocabulary in zip(self.columns, self._vocabularies, strict=True):
            bags = _bags(frame, column)
            parts.append(vocabulary.features(bags))
            if oddities.wanted and np.count_nonzero(blank := parts[-1].counts == 0):
                empty = bags.frequencies.counts == 0
                oddities.count("missing_values", [column], empty[:, None])
                oddities.count("unseen_words", [column], (blank & ~empty)[:, None])
        if len(parts) == 1:
            return parts[0]
        places = [np.arange(span.start, span.stop, dtype=np.int32) for span in self.spans()]
        return CompressedMatrix.overlaid([x.placed(at, len(self.means)) for x, at in zip(parts, places, strict=True)])

    @property
    def cells(self) -> float:
        return float(sum(term["cells"] for term in self.terms))

    def feature_names(self) -> list[str]:
        return [f"{term['name']}:{line}" for term in self.terms for line in term["vocabulary"].split("\n")[:-1]]

    def words(self, frame: Frame, row: int, weights: Floats) -> list[dict[str, Any]]:
        found = []
        for index, span in enumerate(self.spans()):
            cells, name = frame.texts(self.columns[index]), self.terms[index]["name"]
            text = cells.levels[cells.codes[row]] if cells.codes[row] >= 0 else ""
            words, effects = self._vocabularies[index].word_effects(text, weights[span])
            strongest = greatest(np.abs(effects))
            found += [{"column": name, "word": readable(words[at]), "value": float(effects[at])} for at in strongest]
        return found

    def shapes(self, weights: Floats, errors: Floats | None) -> list[dict[str, Any]]:
        return [_shape(term, weights[span]) for term, span in zip(self.terms, self.spans(), strict=True)]


def _shape(term: Term, weights: Floats) -> dict[str, Any]:
    """Grams are left out, as they are hard to read and mostly repeat the words."""
    fragments = Fragments.of_lines(term["vocabulary"])
    return strongest_words(weights, fragments.are_words(), lambda index: readable(fragments[index]))


def _bags(frame: Frame, column: str) -> Bags:
    return frame.derived(column, _tokenised)


def _tokenised(frame: Frame, column: str) -> Bags:
    texts = frame.strings(column)
    if max(map(len, texts), default=0) > LONGEST_TEXT:
        row = next(row for row, text in enumerate(texts) if len(text) > LONGEST_TEXT)
        raise frame.refuse(row, column, "text_too_long", f"A text may have {LONGEST_TEXT:,} characters. Shorten it.")
    return Bags.of(texts)
