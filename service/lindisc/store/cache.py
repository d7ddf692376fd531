"""Models made ready to score, and a cache of them that is never stale."""

import math
from collections import OrderedDict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from lindisc.encoders.encoding import Encoding, Gaps, Reader
from lindisc.errors import Fault, InvalidInput
from lindisc.matrix.arrays import Floats
from lindisc.matrix.coding import Coding, score
from lindisc.matrix.dense import DenseMatrix
from lindisc.schemas.models import Model
from lindisc.store.database import Database
from lindisc.store.models import NAMED, check_ready, no_model
from lindisc.tables.frames import Frame

_CACHE_BYTES = 64 * 2**20
_NAMES_REMEMBERED = 10_000


class Scorer:
    def __init__(self, model: Model) -> None:
        self.id, self.classes, self.label = model.id, model.classes, model.label
        self.missing: str = model.options["missing"]
        self.ignore_case: bool | None = model.options["ignore_case"]
        self.encoding = Encoding(model.columns, self.ignore_case)
        self.weights, self.bias = np.array(model.weights), np.array(model.bias)
        self.scale = model.probability_scale
        positive = model.classes.index(model.positive_class) if len(model.classes) == 2 else 1
        self.coding = Coding(len(model.classes), positive)
        self._labels = np.array(model.classes, dtype=object)
        levels = self.encoding.width - len(self.encoding.number_positions)
        self.size = 3000 + self.weights.nbytes + 150 * len(model.columns) + 200 * (levels + len(model.classes))
        """Roughly the bytes that it holds."""

    def scored(self, frame: Frame, reader: Reader, gaps: Gaps) -> Iterator[tuple[Floats, Floats]]:
        """The features and the scores of each block of a frame."""
        if self.missing == "reject":
            frame.refuse_holes(reader.inputs)
        done = frame.start
        for x in reader.blocks(frame, gaps):
            yield x, check_finite(score(DenseMatrix(x), self.weights, self.bias), done)
            done += len(x)

    def labels(self, scores: Floats) -> list[Any]:
        labels: list[Any] = self._labels.take(self.coding.decide(scores)).tolist()
        return labels

    @property
    def baseline(self) -> Floats:
        return score(DenseMatrix(self.encoding.means[None]), self.weights, self.bias)[0]  # type: ignore[no-any-return]

    def contributions(self, x: Floats) -> Floats:
        """(n, discriminants, columns): they add up to a score less the baseline."""
        return np.add.reduceat((x - self.encoding.means)[:, None, :] * self.weights, self.encoding.starts, axis=2)


def check_finite(values: Floats, rows_before: int) -> Floats:
    # One product is the quickest look at a few numbers. Only if it overflows are they looked at one by one.
    if not math.isfinite(np.vdot(values, values)) and not (finite := np.isfinite(values)).all():
        row = rows_before + int(np.argwhere(~finite)[0, 0]) + 1
        message = f"The numbers in row {row} are so large that its score overflows."
        raise InvalidInput("overflow", message, [Fault(message, row=row)])
    return values


class Scorers:
    """Asks SQLite for each request whether anything was committed, so every process obeys a move or a delete."""

    def __init__(self, database: Database) -> None:
        # `data_version` shows only other connections' commits, so this connection never writes.
        self._connection = database.connect()
        self._cursor = self._connection.cursor()
        self._version = None
        self._ids: dict[str, str] = {}
        self._by_id: OrderedDict[str, Scorer] = OrderedDict()
        self._size = 0
        self._checked = False
        self.call_soon: Callable[[Callable[[], None]], object] | None = None
        """An event loop's. Requests that are ahead in its queue arrived before a check, so they may share that one."""

    def _check(self) -> None:
        version = self._cursor.execute("PRAGMA data_version").get
        if version != self._version or len(self._ids) > _NAMES_REMEMBERED:
            self._version = version
            self._ids.clear()
        if self.call_soon:
            self._checked = True
            self.call_soon(self._forget_check)

    def _forget_check(self) -> None:
        self._checked = False

    def get(self, name: str) -> Scorer:
        if not self._checked:
            self._check()
        model_id = self._ids.get(name, "")
        if model_id not in self._by_id:
            model_id = self._find(name)
        self._by_id.move_to_end(model_id)
        return self._by_id[model_id]

    def _find(self, name: str) -> str:
        # One transaction, so that the model cannot go between finding its id and reading it.
        with self._connection:
            row = self._cursor.execute(f"SELECT id, status FROM models WHERE {NAMED}", (name,)).get
            if row is None:
                raise no_model(name)
            check_ready(*row)
            model_id: str = row[0]
            if model_id not in self._by_id:
                document = self._cursor.execute("SELECT document FROM models WHERE id = ?", (model_id,)).get
                self._keep(Scorer(Model.model_validate_json(document)))
        self._ids[name] = model_id
        return model_id

    def _keep(self, scorer: Scorer) -> None:
        self._size += scorer.size
        while self._by_id and self._size > _CACHE_BYTES:
            self._size -= self._by_id.popitem(last=False)[1].size
        self._by_id[scorer.id] = scorer
