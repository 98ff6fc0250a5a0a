"""When not to ask: after a refusal, and while the cluster struggles."""

import re
import threading
import time
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from cachetools import LRUCache, TTLCache

from qpp_search._dsl.reasons import Unavailable
from qpp_search._fetch.steps import Request
from qpp_search._runtime.process import per_process

_REFUSAL_SECONDS = 30
_STRIKES = 3  # failed searches in a row before a pause; a 429 needs only one
_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 8.0
_NEWCOMERS = 10
_REMEMBERED = 4096
_LOST = re.compile("Timeout|Cancelled|ConnectionError")  # as each library names them


@dataclass
class _Pause:
    """A run of failures, and the rest that it has earned."""

    strikes: int = 0
    length: float = 0.0
    until: float = 0.0

    def start(self) -> None:
        self.length = self.length or _FIRST_PAUSE
        self.until = time.monotonic() + self.length

    def allow_trial(self) -> None:
        """One search goes ahead. The others wait for its outcome, twice as long as before."""
        self.length = min(2 * self.length, _LONGEST_PAUSE)
        self.until = time.monotonic() + self.length


@dataclass
class _GroupPause(_Pause):
    """For many users at once. It starts when enough of them have failed with no success between."""

    failing: set[Hashable] = field(default_factory=set)

    def strike(self, who: Hashable, enough: int) -> None:
        if len(self.failing) < enough:
            self.failing.add(who)
        if len(self.failing) >= enough:
            self.start()

    def clear(self) -> None:
        self.failing, self.length, self.until = set(), 0.0, 0.0


# By transport, since a client that is wrapped in each handler has only newcomers.
_newcomers = per_process(WeakKeyDictionary[Any, _GroupPause])


class CircuitBreaker:
    """Holds back requests that were refused lately, and those of users who meet strain.

    One user's failures may come from that user's rights or quota, so they pause only that user.
    Everyone pauses when several users fail who had been served. Newcomers may all be one user with
    changing tokens, so their failures pause only other newcomers.
    """

    def __init__(self, transport: Any) -> None:
        self._lock = threading.Lock()
        self._refusals: TTLCache[int, Unavailable] = TTLCache(_REMEMBERED, _REFUSAL_SECONDS)
        self._refused_until = 0.0
        self._pauses: LRUCache[bytes, _Pause] = LRUCache(_REMEMBERED)  # by identity
        self._served: LRUCache[bytes, bool] = LRUCache(_REMEMBERED)
        self._everyone = _GroupPause()
        self._newcomers = _newcomers().setdefault(transport, _GroupPause())
        self._name = object()  # tells our users from those of other wraps

    def refusal(self, identity: bytes, request: Request) -> Unavailable | None:
        """Why such a request of this identity was refused lately, if it was."""
        if time.monotonic() > self._refused_until:
            return None
        with self._lock:
            return self._refusals.get(hash((identity, request.purpose, request.index)))

    def refuse(self, identity: bytes, request: Request, reason: Unavailable) -> None:
        """Remember a refusal. Its key is hashed, since a list of indices can be long."""
        with self._lock:
            self._refusals[hash((identity, request.purpose, request.index))] = reason
            self._refused_until = time.monotonic() + _REFUSAL_SECONDS

    def admit(self, identity: bytes) -> bool:
        """Whether a search may send extra requests. After a pause, one goes first as a trial."""
        with self._lock:
            pauses = [self._everyone, self._pauses.get(identity) or _Pause()]
            pauses += [] if identity in self._served else [self._newcomers]
            if any(time.monotonic() < pause.until for pause in pauses):
                return False
            for pause in pauses:
                pause.allow_trial()
            return True

    def report_app_error(self, identity: bytes, error: BaseException) -> None:
        """The app's call failed or was cancelled. If that shows strain, it counts as ours would."""
        if getattr(error, "status_code", None) == 429:
            self.report(identity, "overloaded")
        elif _LOST.search(" ".join(kind.__name__ for kind in type(error).__mro__)):
            self.report(identity, "connection")

    def report(self, identity: bytes, strain: str | None) -> None:
        """How the extra requests of one search went: a code from `STRAIN`, or None for well."""
        with self._lock:
            if not strain:
                self._served[identity] = True
                self._pauses.pop(identity, None)
                self._everyone.clear()
                self._newcomers.clear()
                return
            pause = self._pauses.setdefault(identity, _Pause())
            pause.strikes += 1
            if strain == "overloaded" or pause.strikes >= _STRIKES:
                pause.start()
            if identity in self._served:
                self._everyone.strike(identity, _STRIKES)
            else:
                self._newcomers.strike((self._name, identity), _NEWCOMERS)
