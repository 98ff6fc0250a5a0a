"""Limits how fast searches are sent."""

import time


class RateLimit:
    """Lets `rate` calls of `wait` through in a second."""

    def __init__(self, rate: float) -> None:
        self._interval = 1 / rate
        self._due = time.monotonic()

    def wait(self) -> None:
        """Searches leave in batches, so up to half a second that was not used can be made up."""
        now = time.monotonic()
        self._due = max(self._due, now - 0.5)
        if self._due > now:
            time.sleep(self._due - now)
        self._due += self._interval
