"""What an operation works with: the settings, the store and a place for temporary files."""

import secrets
import tempfile
from collections.abc import Callable
from copy import copy
from functools import cached_property
from pathlib import Path

from lindisc.settings import Settings
from lindisc.store.aliases import Aliases
from lindisc.store.cache import CACHE_BYTES, ClassifierCache
from lindisc.store.database import Database
from lindisc.store.datasets import Datasets
from lindisc.store.models import Models
from lindisc.store.receipts import Receipts, RequestKey

_PROGRAM_MEMORY = 250 * 10**6
"""What Python and the libraries of a job take before it reads anything."""
_HEADROOM = 50 * 10**6
"""For libraries that a job loads as it goes, and for what allocators keep back."""


def temporary_root(settings: Settings) -> Path:
    if settings.read_only:
        return Path(tempfile.gettempdir())
    # On the data folder's disk, so that a finished upload is moved in by renaming.
    return settings.data_dir / "tmp"


class Context:
    def __init__(self, settings: Settings, scratch: Path, owner: str) -> None:
        self.settings, self.scratch = settings, scratch
        self.owner = owner
        """Names the server process that this work belongs to."""
        self.idle_memory = _PROGRAM_MEMORY + settings.memory_limit // 20
        """The most that a job process may hold when it begins a job."""
        self.memory = max(settings.memory_limit - self.idle_memory - _HEADROOM, settings.memory_limit // 4)
        """Bytes that a job may spend on data."""
        self.database = Database(settings.data_dir, settings.read_only)
        self.models = Models(self.database)
        self.aliases = Aliases(self.database, self.models)
        self.datasets = Datasets(self.database)
        self.receipts = Receipts(self.database, self.models)
        self.request_key: RequestKey | None = None
        self.answer_early: Callable[[object], None] = lambda answer: None
        """Lets the server answer a request whose job goes on."""

    def for_request(self, key: RequestKey, owner: str | None = None) -> "Context":
        """For a request that makes a model. Its owner finds a queued model even if the job that stored it is lost."""
        context = copy(self)
        context.request_key, context.owner = key, owner or f"{self.owner}/{secrets.token_hex(4)}"
        return context

    @cached_property
    def classifiers(self) -> ClassifierCache:
        """For one thread only: the event loop's, or a job's."""
        return ClassifierCache(self.database, min(CACHE_BYTES, self.settings.memory_limit / 4))

    def temporary_path(self) -> Path:
        return self.scratch / secrets.token_hex(8)
