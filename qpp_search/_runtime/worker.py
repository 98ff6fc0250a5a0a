"""A bounded queue, emptied in batches by one thread that finishes its work at a normal exit."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

Item = TypeVar("Item")

logger = logging.getLogger("qpp_search")

PATIENCE = 30.0  # most seconds that a flush or an exit waits for pending items
_POLL = 0.1
_LINGER = 5.0
_EXIT_GUARD = "qpp-exit-guard"


class Worker(Generic[Item]):
    """Hands queued items to `handle`. Make a new one after a fork.

    `handle` runs in a daemon thread, so a hung one cannot block the exit. A second thread, which
    Python does wait for, holds the exit back: unlike `atexit`, also in a `multiprocessing` child.
    """

    def __init__(
        self, name: str, handle: Callable[[list[Item]], None], *, capacity: int, batch: int
    ) -> None:
        self.name = name
        self.dropped = 0
        self._handle = handle
        self._capacity = capacity
        self._batch = batch
        self._queue: queue.SimpleQueue[tuple[Item, int]] = queue.SimpleQueue()
        self.pending = 0  # the weight of the items not yet handled
        self._running = False
        self._changed = threading.Condition(threading.Lock())

    def put(self, item: Item, weight: int = 1) -> None:
        """Queue `item`, or count it as dropped if it would pass the capacity. Never waits."""
        with self._changed:
            accepted = self.pending + weight <= self._capacity
            idle = accepted and not self._running
            if accepted:
                self.pending += weight
                self._running = True
                self._queue.put((item, weight))
        if idle:
            self._start()
        elif not accepted:
            self.drop(1, "its queue is full")

    def flush(self, timeout: float = PATIENCE) -> bool:
        """Wait until all queued items are handled. False if time ran out."""
        with self._changed:
            return self._changed.wait_for(lambda: not self.pending, timeout)

    def _start(self) -> None:
        thread = threading.Thread(target=self._run, name=f"qpp-{self.name}", daemon=True)
        guard = threading.Thread(target=_hold_exit, args=(thread,), name=_EXIT_GUARD, daemon=False)
        try:
            thread.start()
            guard.start()
        except RuntimeError:  # no thread to be had, as while Python 3.12 exits
            if not thread.is_alive():
                self._running = False
                if exiting():
                    self._run()

    def _run(self) -> None:
        last_work = time.monotonic()
        while True:
            try:
                entries = [self._queue.get(timeout=_POLL)]
            except queue.Empty:
                if exiting() or time.monotonic() - last_work > _LINGER:
                    with self._changed:
                        if not self.pending:
                            self._running = False
                            return
                continue
            while len(entries) < self._batch and not self._queue.empty():
                entries.append(self._queue.get())
            try:
                self._handle([item for item, _ in entries])
            except Exception as error:
                self.drop(len(entries), f"{type(error).__name__}: {error}")
            with self._changed:
                self.pending -= sum(weight for _, weight in entries)
                self._changed.notify_all()
            last_work = time.monotonic()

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


def _hold_exit(thread: threading.Thread) -> None:
    while thread.is_alive() and not exiting():
        thread.join(1)
    thread.join(PATIENCE)


def exiting() -> bool:
    """Whether nothing but our own guards keeps the process alive."""
    return not threading.main_thread().is_alive() and all(
        thread.daemon or thread.name == _EXIT_GUARD or not thread.is_alive()
        for thread in threading.enumerate()
    )
