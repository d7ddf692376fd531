"""The one rule that cuts a text into fragments, for training and for scoring.

A text is written anew as its tokens, with one space around each: " my card ? ". Its fragments are then spans of that:
each token (" card "), each pair of neighbours (" my card "), and the grams within each token (" ca", "ard ").

All of it is NumPy, which needs no compiling or loading before the first text, and lets other threads run.
"""

import sys
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from lindisc.encoders.text.fragments import SPACE, Codes, Fragments, HashedText, codes_of, run_bounds
from lindisc.matrix.arrays import Integers
from lindisc.matrix.compressed import CompressedMatrix, runs

_GRAM_SIZES = np.array([3, 4, 5])
_BATCH_CHARACTERS = 2**20
_COUNTED_AT_ONCE = 512
"""Texts: few enough for their fragments to stay in the cache."""

_UNCLASSIFIED, _IGNORED, _SEPARATOR, _LETTER, _UNSPACED_LETTER, _KATAKANA, _ALONE = range(7)
"""A token is a run of characters of one kind of letter, or one character that stands alone."""
_SCRIPTS = {
    **dict.fromkeys(("CJK", "IDEOGRAPHIC", "YI"), _ALONE),
    **dict.fromkeys(("HIRAGANA", "THAI", "LAO", "KHMER", "MYANMAR"), _UNSPACED_LETTER),
    **dict.fromkeys(("KATAKANA", "KATAKANA-HIRAGANA"), _KATAKANA),
    "VARIATION": _IGNORED,
}
"""By the first word of a character's Unicode name."""
_PLAIN_FORMS = {
    ord(form): ord(plain) for plain, forms in {"'": "‘’ʼ", '"': "“”„«»", "-": "‐‒–—−"}.items() for form in forms
}

# Filled as characters are met, since classifying all of Unicode would take a second.
_kinds = np.zeros(sys.maxunicode + 1, np.uint8)
_plain_codes = np.zeros(sys.maxunicode + 1, np.uint32)


def _kind(character: str) -> int:
    category = unicodedata.category(character)
    if category[0] == "Z" or category == "Cc" or character == "\N{ZERO WIDTH SPACE}":
        return _SEPARATOR
    # Folding the case of a Turkish İ leaves its dot behind.
    if category == "Cf" or character == "\N{COMBINING DOT ABOVE}":
        return _IGNORED
    if category[0] in "PSC":
        return _ALONE
    return _SCRIPTS.get(unicodedata.name(character, "").partition(" ")[0], _LETTER)


def _kinds_of(codes: Codes) -> Integers:
    kinds = _kinds.take(codes)
    if np.count_nonzero(kinds) == len(kinds):
        return kinds
    for code in set(codes[kinds == _UNCLASSIFIED].tolist()):
        _plain_codes[code] = plain = _PLAIN_FORMS.get(code, code)
        _kinds[code] = _kind(chr(plain))  # Last, as another thread takes it to mean that both are there.
    return _kinds.take(codes)


def _spaced(texts: Sequence[str]) -> tuple[Codes, Integers]:
    """The tokens of all texts with a space around each, and the bounds of each text among the tokens."""
    folded = [unicodedata.normalize("NFKC", text).casefold() for text in texts]
    codes = codes_of(" " + " ".join(folded))
    kinds = _kinds_of(codes)
    (places,) = (kinds != _IGNORED).nonzero()
    kinds = kinds.take(places)
    inside = kinds[1:] != _SEPARATOR
    firsts = ((kinds[1:] != kinds[:-1]) | (kinds[1:] == _ALONE))[inside]
    places = places[1:][inside]
    token_starts = places[firsts]
    spaced = np.full(len(places) + len(token_starts) + 1, SPACE, np.uint32)
    spaced[(firsts + 1).cumsum() - 1] = _plain_codes.take(codes.take(places))
    return spaced, token_starts.searchsorted([*accumulate((len(text) + 1 for text in folded), initial=0)])


class Tokens:
    """Of some texts. Grams are cut once for each distinct word, however often it occurs."""

    def __init__(self, texts: Sequence[str]) -> None:
        codes, self._text_bounds = _spaced(texts)
        hashed, (spaces,) = HashedText(codes), (codes == SPACE).nonzero()
        starts, ends = spaces[:-1], spaces[1:] + 1
        self._texts = np.arange(len(texts)).repeat(self._text_bounds[1:] - self._text_bounds[:-1])
        self.words, self.word_places = hashed.spans(starts, ends).distinct()
        """The distinct tokens, and the place of each token among them."""
        (self._paired,) = (self._texts[1:] == self._texts[:-1]).nonzero()
        pairs = hashed.spans(starts.take(self._paired), ends.take(self._paired + 1))

        # A word's own fragments are its grams and then itself. No gram is the whole word.
        lengths = (self.words.ends - self.words.starts)[:, None]
        sizes = np.concatenate([_GRAM_SIZES[None].repeat(len(lengths), axis=0), lengths], axis=1)
        counts = (lengths - sizes + 1) * (sizes < lengths)
        counts[:, -1] = 1
        own_starts = runs(self.words.starts.repeat(counts.shape[1]), counts.ravel())
        own_ends = own_starts + sizes.ravel().repeat(counts.ravel())
        self._own_counts = counts.sum(axis=1)
        self._own_starts = self._own_counts.cumsum() - self._own_counts

        spans = hashed.spans(np.concatenate([own_starts, pairs.starts]), np.concatenate([own_ends, pairs.ends]))
        self.fragments, places = spans.distinct()
        self._own_places, self.pair_places = places[: len(own_starts)], places[len(own_starts) :]

    def occurrences(self, first: int, owners: Integers) -> tuple[Integers, Integers]:
        """Each fragment that starts in some consecutive tokens: its token's owner, and its place in `fragments`."""
        end = first + len(owners)
        words, pairs = self.word_places[first:end], slice(*self._paired.searchsorted((first, end)))
        counts = self._own_counts.take(words)
        own = self._own_places.take(runs(self._own_starts.take(words), counts))
        return (
            np.concatenate([owners.repeat(counts), owners.take(self._paired[pairs] - first)]),
            np.concatenate([own, self.pair_places[pairs]]),
        )

    def frequencies(self) -> CompressedMatrix:
        """(texts, fragments): 1 + log of how often each text holds each fragment."""
        width = max(len(self.fragments), 1)
        size = min(_COUNTED_AT_ONCE, (2**31 - 1) // width)
        lows = range(0, max(len(self._text_bounds) - 1, 1), size)
        return _stacked([self._frequencies(self._text_bounds[low : low + size + 1], width) for low in lows])

    def _frequencies(self, bounds: Integers, width: int) -> CompressedMatrix:
        # Sorting the cells' numbers brings the occurrences of each together.
        origins = np.arange(0, len(bounds) * width, width, dtype=np.int32)
        cells, places = self.occurrences(bounds[0], origins[:-1].repeat(bounds[1:] - bounds[:-1]))
        cells += places
        cells.sort()
        firsts = run_bounds(cells)
        cells = cells.take(firsts[:-1])
        indptr = cells.searchsorted(origins)
        cells -= origins[:-1].repeat(indptr[1:] - indptr[:-1])
        values = np.log(np.subtract(firsts[1:], firsts[:-1], dtype=np.int32).astype(np.float32))
        values += 1
        return CompressedMatrix(indptr, cells, values, width)


@dataclass(frozen=True)
class Bags:
    """Which fragments each of some texts holds."""

    fragments: Fragments
    frequencies: CompressedMatrix
    """As `Tokens.frequencies`."""

    @staticmethod
    def of(texts: Sequence[str]) -> "Bags":
        parts = [Bags(tokens.fragments, tokens.frequencies()) for tokens in map(Tokens, _batches(texts))]
        if len(parts) == 1:
            return parts[0]
        fragments, places = Fragments.union([part.fragments for part in parts])
        offsets = accumulate((len(part.fragments) for part in parts), initial=0)
        placed = [
            part.frequencies.placed(places[offset:], len(fragments))
            for part, offset in zip(parts, offsets, strict=False)
        ]
        return Bags(fragments, _stacked(placed))

    def take(self, rows: Integers) -> "Bags":
        return Bags(self.fragments, self.frequencies.take(rows))


def _batches(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    """Tokenising takes about 100 bytes a character, so long columns go a batch at a time."""
    low = characters = 0
    for high, text in enumerate(texts):
        if characters >= _BATCH_CHARACTERS:
            yield texts[low:high]
            low, characters = high, 0
        characters += len(text)
    yield texts[low:]


def _stacked(parts: Sequence[CompressedMatrix]) -> CompressedMatrix:
    return parts[0] if len(parts) == 1 else parts[0].above(parts[1:])


def readable(fragment: str) -> str:
    """A word or a pair as people write it: with no space before a mark, or within a script that has none."""
    first, _, second = fragment.strip().partition(" ")
    spaced = second and _kind(second[0]) == _LETTER and first not in "'-" and _kind(first[-1]) != _UNSPACED_LETTER
    return f"{first} {second}" if spaced else first + second
