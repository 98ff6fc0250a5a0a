"""A bounded queue, emptied in batches by one thread that finishes its work at a normal exit."""

import logging
import queue
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

Item = TypeVar("Item")

logger = logging.getLogger("qpp_search")

PATIENCE = 30.0  # most seconds that a flush or an exit waits for pending items
_POLL = 0.05
_IDLE_POLLS = 100


class Worker(Generic[Item]):
    """Hands queued items to `handle`. Make a new one after a fork.

    `handle` runs in a daemon thread, so a hung one cannot block the exit. A second thread, which
    Python does wait for, flushes: unlike `atexit`, that also works in a `multiprocessing` child.
    """

    def __init__(
        self, name: str, handle: Callable[[list[Item]], None], *, capacity: int, batch: int
    ) -> None:
        self.name = name
        self.dropped = 0
        self._handle = handle
        self._capacity = capacity
        self._batch = batch
        self._queue: queue.SimpleQueue[Item] = queue.SimpleQueue()
        self._pending = 0
        self._running = False
        self._changed = threading.Condition(threading.Lock())

    def put(self, item: Item) -> None:
        """Queue `item`, or count it as dropped if the queue is full. Never waits."""
        with self._changed:
            accepted = self._pending < self._capacity
            if accepted:
                self._pending += 1
                self._queue.put(item)
                if not self._running:
                    self._start()
        if not accepted:
            self._drop(1, "its queue is full")

    def flush(self, timeout: float = PATIENCE) -> bool:
        """Wait until all queued items are handled. False if time ran out."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._pending, timeout)

    def _start(self) -> None:
        thread = threading.Thread(target=self._run, name=f"qpp-{self.name}", daemon=True)
        thread.start()
        self._running = True
        threading.Thread(target=self._delay_exit, args=(thread,), daemon=False).start()

    def _delay_exit(self, thread: threading.Thread) -> None:
        while thread.is_alive() and threading.main_thread().is_alive():
            thread.join(_POLL)
        self.flush()

    def _run(self) -> None:
        while True:
            try:
                items = [self._queue.get(timeout=_POLL * _IDLE_POLLS)]
            except queue.Empty:
                with self._changed:
                    if not self._pending:
                        self._running = False
                        return
                continue
            while len(items) < self._batch and not self._queue.empty():
                items.append(self._queue.get())
            try:
                self._handle(items)
            except Exception as error:
                self._drop(len(items), f"{type(error).__name__}: {error}")
            with self._changed:
                self._pending -= len(items)
                self._changed.notify_all()

    def _drop(self, count: int, why: str) -> None:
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
