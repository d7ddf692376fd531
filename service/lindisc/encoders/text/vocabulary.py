"""Which fragments a model knows, how they are chosen, and what each is worth in a text."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lindisc.encoders.text.fragments import Fragments
from lindisc.encoders.text.tokeniser import Bags, Tokens
from lindisc.matrix.arrays import Floats, Integers, Reals
from lindisc.matrix.compressed import CompressedMatrix

MOST_FRAGMENTS = 2**18
_MOST_WEIGHTS = 2**24
"""Fragments × classes."""
_MOST_CANDIDATES = 2 * MOST_FRAGMENTS
LONGEST_FRAGMENT = 64
_GRAM_WORTH = 0.5
"""Against a word or pair. A text has about four times as many grams, so the two kinds weigh about the same."""
_LENGTH = math.sqrt(2)


@dataclass(frozen=True)
class Candidates:
    """The commonest fragments of some texts, in order of their keys."""

    fragments: Fragments
    holders: Floats
    """The weight of the texts that hold each."""
    total: float
    """That of all texts."""
    unit: float
    """What one text weighs: 1, unless the weights were normalised to a small total."""

    @staticmethod
    def of(bags: Bags, weights: Floats | None, total: float) -> "Candidates":
        fragments, matrix = bags.fragments, bags.frequencies
        each = None if weights is None else weights.repeat(matrix.counts)
        holders = np.bincount(matrix.indices, each, len(fragments)).astype(np.float64)
        holders[fragments.ends - fragments.starts > LONGEST_FRAGMENT] = 0
        return Candidates(fragments, holders, total, 1.0 if weights is None else min(1.0, weights.max())).commonest(
            _MOST_CANDIDATES
        )

    def __add__(self, other: "Candidates") -> "Candidates":
        fragments, places = Fragments.union([self.fragments, other.fragments])
        holders = np.bincount(places, np.concatenate([self.holders, other.holders]), len(fragments))
        both = Candidates(fragments, holders.astype(np.float64), self.total + other.total, max(self.unit, other.unit))
        kept = both.commonest(_MOST_CANDIDATES)
        return replace(kept, fragments=kept.fragments.compact())

    def commonest(self, count: int) -> "Candidates":
        """Ties go by key, which favours no part of the table."""
        chosen = self.holders > 0
        if np.count_nonzero(chosen) > count:
            least = np.partition(self.holders, -count)[-count]
            chosen = self.holders > least
            chosen[np.flatnonzero(self.holders == least)[: count - np.count_nonzero(chosen)]] = True
        return replace(self, fragments=self.fragments.take(chosen.nonzero()[0]), holders=self.holders[chosen])

    def fields(self, class_count: int) -> dict[str, Any]:
        """Of a fitted term."""
        kept = self.commonest(min(MOST_FRAGMENTS, _MOST_WEIGHTS // class_count))
        idf = 1 + np.log((self.unit + self.total) / (self.unit + kept.holders))
        return {
            "vocabulary": kept.fragments.lines(),
            "worths": np.where(kept.fragments.are_words(), idf, _GRAM_WORTH * idf).astype(np.float32),
            "cells": float(kept.holders.sum() / self.total),
        }


class Vocabulary:
    def __init__(self, lines: str, worths: ArrayLike) -> None:
        keys = Fragments.of_lines(lines).keys
        order = keys.argsort(kind="stable")
        # Each array has one more entry at its end, which stands for every fragment that is not known.
        self._keys = np.append(keys[order], np.uint64(2**64 - 1))
        self._places = np.append(order, -1).astype(np.int32)
        self._worths = np.append(worths, 0).astype(np.float32)

    def __len__(self) -> int:
        return len(self._keys) - 1

    def places(self, fragments: Fragments) -> Integers:
        """The feature of each, or −1."""
        found = self._keys.searchsorted(fragments.keys)
        return np.where(self._keys.take(found) == fragments.keys, self._places.take(found), -1)

    def features(self, bags: Bags) -> CompressedMatrix:
        """(1 + log count)·worth for each known fragment, with each row scaled to one length."""
        matrix = bags.frequencies
        indptr, indices, values = matrix.indptr, self.places(bags.fragments).take(matrix.indices), matrix.values
        if np.count_nonzero(indices < 0):
            (known,) = (indices >= 0).nonzero()
            indptr, indices, values = known.searchsorted(indptr), indices.take(known), values.take(known)
        values, counts = values * self._worths.take(indices), indptr[1:] - indptr[:-1]
        (filled,) = counts.nonzero()
        lengths = np.sqrt(np.add.reduceat(values * values, indptr.take(filled)))
        values *= (_LENGTH / lengths).repeat(counts.take(filled))
        return CompressedMatrix(indptr, indices, values, len(self))

    def word_effects(self, text: str, weights: Reals) -> tuple[Fragments, Floats]:
        """The distinct words of a text, and what each adds to one score: by itself, its grams and half of its pairs."""
        tokens = Tokens([text])
        bags = Bags(tokens.fragments, tokens.frequencies())
        features, firsts, places = self.features(bags), *tokens.occurrences(0, np.arange(len(tokens.word_places)))
        # One text holds all its fragments, in their order, so its cells are the known ones.
        effects = np.zeros(len(tokens.fragments))
        effects[self.places(tokens.fragments) >= 0] = features.values.astype(np.float64) * weights[features.indices]
        halves = (effects / np.bincount(places))[places] / 2
        owners = np.concatenate([firsts, firsts + np.isin(places, tokens.pair_places)])
        return tokens.words, np.bincount(tokens.word_places[owners], np.tile(halves, 2)).astype(np.float64)
