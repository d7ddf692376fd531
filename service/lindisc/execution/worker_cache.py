"""The pieces that a cluster's worker keeps open between the passes of one training."""

import pickle
import threading
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any
from weakref import WeakSet

from lindisc.tables.frames import Frame, Piece

_CACHES: "WeakSet[WorkerCache]" = WeakSet()
_COUNTING = threading.Lock()
_UNPACKING: "ContextVar[WorkerCache]" = ContextVar("cache")


class WorkerCache:
    """All caches of a process share `room` bytes. Pieces that do not fit are read anew on each pass."""

    def __init__(self, room: float) -> None:
        self._room, self._used = room, 0
        self._frames: dict[int, Frame] = {}
        with _COUNTING:
            _CACHES.add(self)

    def __reduce__(self) -> tuple[Any, ...]:
        # A cache that is moved or spilt arrives empty, so rows never travel.
        return WorkerCache, (self._room,)

    def unpack(self, payload: bytes) -> Any:
        """Unpickle, with what the cache keeps in place of each `CachedPiece`."""
        token = _UNPACKING.set(self)
        try:
            return pickle.loads(payload)
        finally:
            _UNPACKING.reset(token)

    def kept(self, piece: Piece, size: int) -> Piece:
        with _COUNTING:
            if piece.start not in self._frames and size + sum(cache._used for cache in _CACHES) <= self._room:
                self._frames[piece.start] = piece.open()
                self._used += size
        return self._frames.get(piece.start, piece)


@dataclass(frozen=True)
class CachedPiece:
    """A piece that takes `size` bytes when it is open."""

    piece: Piece
    size: int

    @property
    def start(self) -> int:
        return self.piece.start

    @property
    def count(self) -> int:
        return self.piece.count

    def open(self) -> Frame:
        return self.piece.open()

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_cache, (self.piece, self.size)


def _from_cache(piece: Piece, size: int) -> Piece:
    return _UNPACKING.get().kept(piece, size)
