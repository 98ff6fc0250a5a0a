"""How many predictions to start, so that those which are started meet their deadline.

A prediction that is late has cost as much as one on time, and has held up the others.
"""

import math
import threading
import time
from collections import OrderedDict
from dataclasses import dataclass

_USUAL, _FEWEST, _MOST = 32, 4, 4096  # under way at once
_USUAL_WAIT = 0.1  # seconds, for which `_USUAL` holds
_EASY, _TIGHT = 0.6, 0.9  # shares of the time to the deadline
_SECONDS_PER_HIT = 0.0004  # a guess for a first slice, on the slow side


@dataclass(eq=False, slots=True)
class Ticket:
    """Leave to work on `size` predictions."""

    size: int
    crowd: int  # all that were under way, with these
    issued: float


class Capacity:
    """A limit that grows while predictions are early, and is halved when one is late."""

    def __init__(self, wait: float) -> None:
        """`wait` is the least time that a prediction gets."""
        self._lock = threading.Lock()
        self._usual = self._limit = _USUAL * max(wait / _USUAL_WAIT, 1)
        # An older one only waits for the app's own search, which may be slow, and costs nothing.
        self._counted_for = 2 * max(wait, _USUAL_WAIT)
        self._tickets: OrderedDict[Ticket, None] = OrderedDict()
        self._under_way = 0
        self._lowered = 0.0

    def admit(self, wanted: int) -> Ticket:
        """For as many as there is room for, which may be none."""
        with self._lock:
            now = time.monotonic()
            while self._tickets and next(iter(self._tickets)).issued < now - self._counted_for:
                self._under_way -= self._tickets.popitem(last=False)[0].size
            size = int(max(min(wanted, self._limit - self._under_way), 0))
            self._under_way += size
            ticket = Ticket(size, self._under_way, now)
            self._tickets[ticket] = None
            return ticket

    def release(self, ticket: Ticket, share_used: float | None) -> None:
        """`share_used` is of the time to the deadline. None tells nothing of the load."""
        with self._lock:
            crowd = max(ticket.crowd, self._under_way)
            if ticket in self._tickets:
                del self._tickets[ticket]
                self._under_way -= ticket.size
            if share_used is None or self._limit == math.inf:
                return
            # One that is late among few is so for another reason, such as a cold cache. One that
            # began before the last cut was let in by the old limit.
            is_telling = crowd - ticket.size >= _FEWEST and ticket.issued > self._lowered
            if share_used < _EASY:
                ceiling = max(self._usual, min(2 * crowd, _MOST), self._limit)
                self._limit = min(self._limit + ticket.size, ceiling)
            elif share_used > _TIGHT and is_telling:
                self._limit = max(min(self._limit, crowd) / 2, _FEWEST)
                self._lowered = time.monotonic()


class Pace:
    """Cuts the searches of one call into slices, each as large as the time left allows."""

    def __init__(self, hits: int) -> None:
        """`hits` are read for each search."""
        self._each = _SECONDS_PER_HIT * max(hits, 1)
        self._last_took: float | None = None

    @property
    def is_first(self) -> bool:
        """Whether no slice has been timed."""
        return self._last_took is None

    def fitting(self, seconds: float) -> float:
        """How many searches to start. The first slice has one at the least."""
        count = _EASY * seconds / self._each
        if self._last_took is None:
            return max(count, 1)
        return count * (seconds > self._last_took / 2)  # a round trip may be most of that time

    def note(self, size: int, took: float) -> None:
        """A slice has ended."""
        self._each, self._last_took = max(took / size, 1e-6), took
