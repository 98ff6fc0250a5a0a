"""Caches that are bounded in bytes and safe across threads."""

import threading
from collections.abc import Hashable, Iterable
from operator import itemgetter
from typing import Any, Protocol

from cachetools import LRUCache

_ENTRY_BYTES = 400  # the cache's own records, and a key apart from its text
_ABSENT = None, 0


class Sized(Protocol):
    """Anything that knows its weight."""

    @property
    def nbytes(self) -> int:
        """An estimate of the memory that it holds."""


class Cache[Value: Sized]:
    """When it is full, it drops what was used longest ago."""

    def __init__(self, megabytes: int = 0, shares: Cache[Any] | None = None) -> None:
        """One that `shares` the room of another must have keys of another form."""
        self.hits = 0
        self.misses = 0
        self._lock: threading.Lock = shares._lock if shares else threading.Lock()
        self._values: LRUCache[Hashable, tuple[Value, int]] = (
            shares._values if shares else LRUCache(megabytes * 2**20, itemgetter(1))
        )

    @property
    def nbytes(self) -> int:
        """The weight of all that it holds."""
        return int(self._values.currsize)

    def get(self, key: Hashable) -> Value | None:
        """The value, or None."""
        return self.get_many([key])[0]

    def get_many(self, keys: Iterable[Hashable]) -> list[Value | None]:
        """A value or None for each key."""
        with self._lock:
            values = [self._values.get(key, _ABSENT)[0] for key in keys]
            missed = sum(value is None for value in values)
            self.misses += missed
            self.hits += len(values) - missed
        return values

    def pop(self, key: Hashable) -> Value | None:
        """Take the value out, if it is there."""
        with self._lock:
            return self._values.pop(key, _ABSENT)[0]

    def put(self, key: Hashable, value: Value) -> None:
        """Store `value`, or weigh it again. One that is larger than the cache is not kept."""
        weight = value.nbytes + _text_bytes(key) + _ENTRY_BYTES
        with self._lock:
            self._values.pop(key, None)
            if weight <= self._values.maxsize:
                self._values[key] = value, weight


def _text_bytes(key: object) -> int:
    if isinstance(key, tuple):
        return sum(map(_text_bytes, key))
    return key.__sizeof__() if isinstance(key, str | bytes) else 0
