"""A bounded queue that is emptied in batches, on a thread borrowed from a pool."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from qpp_search._runtime.pool import Pool
from qpp_search._runtime.process import PATIENCE, exit_guard

logger = logging.getLogger("qpp_search")

_MOST_WAITING = 2000  # queues; a client that is wrapped in each handler makes one each time


class Worker[Item]:
    """Hands queued items to `handle`, one batch at a time. Make a new one after a fork."""

    def __init__(
        self, name: str, handle: Callable[[list[Item]], None], pool: Pool, capacity: int, batch: int
    ) -> None:
        self.name = name
        self.dropped = 0
        self._handle = handle
        self._pool = pool
        self._capacity = capacity
        self._batch = batch
        self._queue: deque[tuple[Item, int]] = deque()
        self._accepted = self._handled = 0  # by weight, since the start
        self._changed = threading.Condition(threading.Lock())

    @property
    def pending(self) -> int:
        """The weight of the items that are not handled yet."""
        return self._accepted - self._handled

    def put(self, item: Item, weight: int = 1) -> None:
        """Queue `item`, or count it as dropped if it would pass the capacity. Never waits."""
        with self._changed:
            idle, fits = not self.pending, self.pending + weight <= self._capacity
            fits &= not idle or self._pool.waiting < _MOST_WAITING
            if fits:
                self._accepted += weight
                self._queue.append((item, weight))
        if not fits:
            self.drop(1, "its queue is full")
        elif idle:
            exit_guard().hold()
            self._pool.submit(self._drain)
            exit_guard().wait_if_too_late()

    def flush(self, timeout: float) -> None:
        """Wait until what is queued now has been handled, or until time runs out."""
        with self._changed:
            goal = self._accepted
            self._changed.wait_for(lambda: self._handled >= goal, timeout)

    def drop(self, count: int, why: str) -> None:
        """Count lost items, and warn about the first."""
        with self._changed:
            first = not self.dropped
            self.dropped += count
        if first:
            logger.warning(
                "The %s dropped records (%s). Further drops are only counted: "
                "see qpp_search.counters(client).",
                self.name,
                why,
            )

    def _drain(self) -> None:
        more = True
        while more:
            entries = [self._queue.popleft() for _ in range(min(self._batch, len(self._queue)))]
            try:
                self._handle([item for item, _ in entries])
            except BaseException as error:  # even SystemExit, which would end a shared thread
                self.drop(len(entries), f"{type(error).__name__}: {error}")
            with self._changed:
                self._handled += sum(weight for _, weight in entries)
                more = bool(self.pending)
                self._changed.notify_all()
            if more and self._pool.waiting:  # give the other queues their turn
                self._pool.submit(self._drain)
                return
        exit_guard().release()


def flush_all(workers: Iterable[Worker[Any]], timeout: float = PATIENCE) -> None:
    """Flush each. They share the time, so several stuck ones take no longer than one."""
    deadline = time.monotonic() + timeout
    for worker in workers:
        worker.flush(max(0.0, deadline - time.monotonic()))
