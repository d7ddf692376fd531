"""The classifiers that are ready to score, in a cache that is never stale."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from lindisc.errors import NotFound
from lindisc.model.classifier import Classifier
from lindisc.store.database import Database
from lindisc.store.models import NAMED, Models, check_ready, no_model

T = TypeVar("T")

CACHE_BYTES = 256 * 2**20
_NAMES_REMEMBERED = 10_000
_LOADING_THREADS = 2


class _NotLoaded(Exception):
    """Its argument is the model's id."""


class ClassifierCache:
    """Asks SQLite for each request whether anything was committed, so every process obeys a move or a delete."""

    def __init__(self, database: Database, room: float = CACHE_BYTES) -> None:
        self._models, self._room = Models(database), room
        # `data_version` shows only other connections' commits, so this connection never writes.
        self._cursor = database.connect().cursor()
        self._version = None
        self._ids: dict[str, str] = {}
        self._by_id: OrderedDict[str, tuple[Classifier, int]] = OrderedDict()
        self._size = 0
        self._checked = False
        self._loaders = ThreadPoolExecutor(_LOADING_THREADS, "load")
        self._loading: dict[str, asyncio.Future[tuple[Classifier, int]]] = {}
        self.loop: asyncio.AbstractEventLoop | None = None
        """Set in a server. Requests that are ahead in its queue arrived before a check, so they may share that one."""

    def get(self, name: str) -> Classifier:
        model_id = self.ready_id(name)
        if model_id not in self._by_id:
            if self.loop:
                raise _NotLoaded(model_id)
            self._keep(*self._read(model_id))
        self._by_id.move_to_end(model_id)
        return self._by_id[model_id][0]

    def ready_id(self, name: str) -> str:
        if not self._checked:
            self._check()
        if name not in self._ids:
            row = self._cursor.execute(f"SELECT id, status FROM models WHERE {NAMED}", (name,)).get
            if row is None:
                raise no_model(name)
            check_ready(*row)
            self._ids[name] = row[0]
        return self._ids[name]

    async def loaded(self, work: Callable[..., T], *arguments: Any) -> T:
        """On the event loop: what `work` gives. It is begun again once a classifier that it lacks is loaded."""
        while True:
            try:
                return work(*arguments)
            except _NotLoaded as absent:
                await self._load(*absent.args)

    async def _load(self, model_id: str) -> None:
        """In a thread, once for all who wait. If the model has just been deleted, asking again says so."""
        if model_id not in self._loading:
            loading = asyncio.get_running_loop().run_in_executor(self._loaders, self._read, model_id)
            loading.add_done_callback(lambda _: self._loading.pop(model_id))
            self._loading[model_id] = loading
        try:
            self._keep(*await asyncio.shield(self._loading[model_id]))
        except NotFound:
            self._ids.clear()

    def _read(self, model_id: str) -> tuple[Classifier, int]:
        """With roughly the bytes that it holds. What it works out lazily is worked out here, off the event loop."""
        classifier, stored = self._models.classifier(model_id)
        copies = sum(part.nbytes for part in classifier.weights_by_encoder if part.base is None)
        levels = classifier.encoding.width if classifier.encoding.listed else 0
        return classifier, 4000 + stored + copies + 700 * len(classifier.inputs) + 100 * (
            levels + len(classifier.classes)
        )

    def _keep(self, classifier: Classifier, size: int) -> None:
        if classifier.id not in self._by_id:
            self._size += size
            while self._by_id and self._size > self._room:
                self._size -= self._by_id.popitem(last=False)[1][1]
            self._by_id[classifier.id] = classifier, size

    def _check(self) -> None:
        version = self._cursor.execute("PRAGMA data_version").get
        if version != self._version or len(self._ids) > _NAMES_REMEMBERED:
            self._version = version
            self._ids.clear()
        if self.loop:
            self._checked = True
            self.loop.call_soon(self._forget_check)

    def _forget_check(self) -> None:
        self._checked = False
