"""A model's terms taken together: one rule from columns to features, for training, scoring and every form of input."""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property
from itertools import accumulate, chain
from typing import Any

import numpy as np

from lindisc.encoders.base import Term
from lindisc.encoders.oddities import Oddities
from lindisc.encoders.registry import by_encoder
from lindisc.matrix.arrays import Floats, Integers
from lindisc.matrix.compressed import runs
from lindisc.matrix.dense import DenseMatrix
from lindisc.matrix.matrix import Matrix
from lindisc.matrix.rows import block_rows
from lindisc.matrix.split import side_by_side
from lindisc.solvers.additive.axis import Axis
from lindisc.solvers.problem import Prior
from lindisc.tables.frames import Frame, Names
from lindisc.tables.sources import MatrixSource, Source
from lindisc.tables.table import CellKind


class Encoding:
    """The features lie in the order of the terms. Weights are (features, scores)."""

    def __init__(self, terms: Sequence[Term], ignore_case: bool | None = None) -> None:
        self.terms, self.ignore_case = terms, ignore_case
        groups = by_encoder(terms)
        self.encoders = [kind([terms[index] for index in group], ignore_case) for kind, group in groups.items()]
        self.term_positions = [np.array(group) for group in groups.values()]
        """Of each encoder's terms."""
        self.widths = np.empty(len(terms), np.intp)
        for encoder, positions in zip(self.encoders, self.term_positions, strict=True):
            self.widths[positions] = encoder.widths
        self.starts = self.widths.cumsum() - self.widths
        """The position of each term's first feature."""
        self.width = int(self.widths.sum())
        self.feature_positions = [self._features_of(positions) for positions in self.term_positions]
        """Of each encoder's features."""
        self.cells = sum(encoder.cells for encoder in self.encoders)
        self.cells_per_byte = max(encoder.cells_per_byte for encoder in self.encoders)
        self.limited_width = sum(encoder.limited_width for encoder in self.encoders)
        # A summary has numbers for every feature, so a block holds at least as many cells.
        self._least_rows = int((self.width - self.limited_width) / max(self.cells, 1))
        self.listed = all(encoder.listed for encoder in self.encoders)
        self.kinds = self._kinds()
        """How each input column is read."""
        self.text_columns = sum(kind != "number" for kind in self.kinds.values())
        self._columns = tuple(self.kinds)
        self.encoded_already = False

    def _features_of(self, terms: Integers) -> Integers | slice:
        widths, first = self.widths[terms], int(self.starts[terms[0]])
        if terms[-1] - terms[0] == len(terms) - 1:
            return slice(first, first + int(widths.sum()))
        return runs(self.starts[terms], widths)

    def _kinds(self) -> dict[str, CellKind]:
        kinds = dict(chain.from_iterable(zip(each.columns, each.kinds, strict=True) for each in self.encoders))
        if len(self.encoders) == 1:
            return kinds
        return {term["name"]: kinds[term["name"]] for term in self.terms if term["name"] in kinds} | kinds

    def split(self, by_feature: Any) -> list[Any]:
        """Each encoder's part of an array."""
        return [by_feature[positions] for positions in self.feature_positions]

    def _by_feature(self, parts: Sequence[Any], dtype: Any = np.float64) -> Any:
        joined = np.empty(self.width, dtype)
        for positions, part in zip(self.feature_positions, parts, strict=True):
            joined[positions] = part
        return joined

    def by_term(self, parts: Sequence[Sequence[Any]]) -> list[Any]:
        """What each encoder says of its terms, in the order of all terms."""
        items = [item for part in parts for item in part]
        return [items[index] for index in np.concatenate(self.term_positions).argsort().tolist()]

    @cached_property
    def names(self) -> Names:
        return tuple(term["name"] for term in self.terms)

    @cached_property
    def feature_names(self) -> Names:
        return tuple(self._by_feature([encoder.feature_names() for encoder in self.encoders], object))

    @cached_property
    def means(self) -> Floats:
        """The average training sample."""
        means: Floats = self._by_feature([encoder.means for encoder in self.encoders])
        return means

    @cached_property
    def prior(self) -> Prior | None:
        priors = [encoder.prior() for encoder in self.encoders]
        if not any(priors):
            return None
        own_units = self._by_feature([prior.own_units if prior else False for prior in priors], bool)
        return Prior(own_units, self._by_feature([prior.ridge if prior else 0.0 for prior in priors]))

    @cached_property
    def axes(self) -> list[list[tuple[int, Axis]]]:
        """Those of each term, after the position of their first feature."""
        by_term = zip(self.starts.tolist(), self.by_term([encoder.axes() for encoder in self.encoders]), strict=True)
        return [list(zip(accumulate(map(len, axes), initial=start), axes, strict=False)) for start, axes in by_term]

    def for_source(self, source: Source) -> "Encoding":
        """The same encoding, asking for the columns by the names that `source` has for them."""
        has_features = isinstance(source, MatrixSource) and len(source.names) >= self.width
        if has_features and self.feature_names != self._columns and set(source.names).issuperset(self.feature_names):
            adapted = copy(self)
            adapted.encoded_already, adapted.kinds = True, dict.fromkeys(self.feature_names, "number")
            return adapted
        found = source.find(self._columns)
        if found == self._columns:
            return self
        adapted, spelt = copy(self), dict(zip(self._columns, found, strict=True))
        adapted.kinds = {spelt[name]: kind for name, kind in self.kinds.items()}
        adapted.encoders = list(map(copy, self.encoders))
        for encoder in adapted.encoders:
            encoder.columns = tuple(spelt[name] for name in encoder.columns)
        return adapted

    def parts(self, frame: Frame, oddities: Oddities) -> list[Matrix]:
        """Each encoder's features."""
        if self.encoded_already:
            return [DenseMatrix(part.T) for part in self.split(frame.matrix(self.feature_names).T)]
        return [encoder.encode(frame, oddities) for encoder in self.encoders]

    def blocks(self, frame: Frame, oddities: Oddities, outputs: int) -> Iterator[tuple[slice, list[Matrix]]]:
        """Each block of rows, with its parts. Each row will get `outputs` numbers."""
        size = 1 if frame.count == 1 else max(block_rows(max(int(self.cells), outputs)), self._least_rows)
        # Taking a part of a file's piece copies it.
        if frame.count <= 3 * size:
            yield slice(0, frame.count), self.parts(frame, oddities)
            return
        for low in range(0, frame.count, size):
            rows = np.arange(low, min(low + size, frame.count))
            yield slice(low, low + size), self.parts(frame.take(rows), oddities)

    def joined(self, parts: Sequence[Matrix], dense: bool) -> Matrix:
        if len(parts) == 1:
            return DenseMatrix(parts[0].to_array()) if dense else parts[0]
        return side_by_side(list(zip(parts, self.split(np.arange(self.width)), strict=True)), self.width, dense)

    def influence(self, weights: Floats) -> Floats:
        """(terms, scores), as `Encoder.influence`."""
        found = np.empty((len(self.terms), weights.shape[1]))
        for encoder, positions, part in zip(self.encoders, self.term_positions, self.split(weights), strict=True):
            found[positions] = encoder.influence(part)
        return found
