"""Caches that are bounded in bytes and safe across threads."""

import threading
from collections.abc import Hashable, Iterable
from typing import Generic, Protocol, TypeVar

from cachetools import LRUCache

_ENTRY_BYTES = 500  # a key and the cache's own records of it


class Sized(Protocol):
    """Anything that knows its weight."""

    @property
    def nbytes(self) -> int:
        """An estimate of the memory that it holds."""


Value = TypeVar("Value", bound=Sized)


class Cache(Generic[Value]):
    """When it is full, it drops what was used longest ago."""

    def __init__(self, megabytes: int) -> None:
        self.hits = 0
        self.misses = 0
        self._lock = threading.Lock()
        self._values: LRUCache[Hashable, Value] = LRUCache(
            megabytes * 2**20, lambda value: value.nbytes + _ENTRY_BYTES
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
            values = [self._values.get(key) for key in keys]
            missed = sum(value is None for value in values)
            self.misses += missed
            self.hits += len(values) - missed
        return values

    def pop(self, key: Hashable) -> Value | None:
        """Take the value out, if it is there."""
        with self._lock:
            return self._values.pop(key, None)

    def put(self, key: Hashable, value: Value) -> None:
        """Store `value`, or weigh it again. One that is larger than the cache is not kept."""
        with self._lock:
            self._values.pop(key, None)
            if value.nbytes + _ENTRY_BYTES <= self._values.maxsize:
                self._values[key] = value
