"""When not to ask: after a refusal, and while the cluster struggles."""

import threading
import time
from dataclasses import dataclass

from cachetools import LRUCache, TTLCache

from qpp_search._dsl.reasons import Unavailable
from qpp_search._fetch.steps import Request

_REFUSAL_SECONDS = 30
_STRIKES = 3  # failed searches in a row before a pause; a 429 needs only one
_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 8.0
_REMEMBERED = 4096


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


class CircuitBreaker:
    """Holds back requests that were refused lately, and those of callers who meet strain.

    One user's failures may come from that user's rights or quota, so they pause only that user.
    Everyone pauses when `_STRIKES` users have failed with no success in between.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._refusals: TTLCache[int, Unavailable] = TTLCache(_REMEMBERED, _REFUSAL_SECONDS)
        self._refused_until = 0.0
        self._pauses: LRUCache[bytes, _Pause] = LRUCache(_REMEMBERED)  # by identity
        self._failing: set[bytes] = set()
        self._everyone = _Pause()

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
        if not self._pauses:
            return True
        with self._lock:
            pauses = [self._everyone, self._pauses.get(identity) or _Pause()]
            if any(time.monotonic() < pause.until for pause in pauses):
                return False
            for pause in pauses:
                pause.allow_trial()
            return True

    def report_app_error(self, identity: bytes, error: BaseException) -> None:
        """The app's call failed or was cancelled. If that shows strain, it counts as ours would."""
        status, kind = getattr(error, "status_code", None), type(error).__name__
        if status in (429, "N/A", "TIMEOUT") or "Timeout" in kind or "Cancelled" in kind:
            self.report(identity, "overloaded" if status == 429 else "connection")

    def report(self, identity: bytes, strain: str | None) -> None:
        """How the extra requests of one search went: a code from `STRAIN`, or None for well."""
        if not (strain or self._pauses):
            return
        with self._lock:
            if not strain:
                self._pauses.pop(identity, None)
                self._failing, self._everyone = set(), _Pause()
                return
            pause = self._pauses.setdefault(identity, _Pause())
            pause.strikes += 1
            if strain == "overloaded" or pause.strikes >= _STRIKES:
                pause.start()
            if len(self._failing) < _STRIKES:
                self._failing.add(identity)
            if len(self._failing) == _STRIKES:
                self._everyone.start()
