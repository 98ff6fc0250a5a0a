"""When not to ask: after a refusal, and while the cluster struggles."""

import threading
import time
from collections.abc import Hashable

from cachetools import TTLCache

from qpp_search._dsl.reasons import Unavailable
from qpp_search._fetch.steps import Request

_REFUSAL_SECONDS = 30
_STRIKES = 3  # failed searches in a row before a pause; a 429 needs only one
_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 8.0


class CircuitBreaker:
    """Holds back requests that were refused lately, and all of them under strain."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._refusals: TTLCache[Hashable, Unavailable] = TTLCache(4096, _REFUSAL_SECONDS)
        self._refused_until = 0.0
        self._strikes = 0
        self._pause = 0.0
        self._paused_until = 0.0

    def refusal(self, identity: Hashable, request: Request) -> Unavailable | None:
        """Why such a request of this identity was refused lately, if it was."""
        if time.monotonic() > self._refused_until:
            return None
        with self._lock:
            return self._refusals.get((identity, request.purpose, request.index))

    def refuse(self, identity: Hashable, request: Request, reason: Unavailable) -> None:
        """Remember a refusal."""
        with self._lock:
            self._refusals[identity, request.purpose, request.index] = reason
            self._refused_until = time.monotonic() + _REFUSAL_SECONDS

    def admit(self) -> bool:
        """Whether a search may send extra requests. After a pause, one goes first as a trial."""
        if not self._pause:
            return True
        with self._lock:
            now = time.monotonic()
            if now < self._paused_until:
                return False
            self._pause = min(2 * self._pause, _LONGEST_PAUSE)
            self._paused_until = now + self._pause
            return True

    def report_app_error(self, error: BaseException) -> None:
        """The app's own call failed. If that was from strain, it counts as ours would."""
        status = getattr(error, "status_code", None)
        if status in (429, "N/A", "TIMEOUT") or "Timeout" in type(error).__name__:
            self.report("overloaded" if status == 429 else "connection")

    def report(self, strain: str | None) -> None:
        """How the extra requests of one search went: a code from `STRAIN`, or None for well."""
        if not (strain or self._strikes):
            return
        with self._lock:
            self._strikes = self._strikes + 1 if strain else 0
            if not strain:
                self._pause = 0.0
            elif strain == "overloaded" or self._strikes >= _STRIKES:
                self._pause = self._pause or _FIRST_PAUSE
                self._paused_until = time.monotonic() + self._pause
