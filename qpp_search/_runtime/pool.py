"""A bounded pool of daemon threads. `ThreadPoolExecutor` lets a hung request block the exit."""

import queue
import threading
from collections.abc import Callable

_LINGER = 15.0


class Pool:
    """Starts threads as jobs need them, up to `size`. An idle one ends by itself."""

    def __init__(self, name: str, size: int) -> None:
        self._name = f"qpp-{name}"
        self._size = size
        self._jobs: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._threads = 0
        self._unfinished = 0

    @property
    def waiting(self) -> int:
        """How many jobs wait for a thread."""
        return max(self._unfinished - self._size, 0)

    def submit(self, job: Callable[[], None]) -> None:
        """`job` must not raise."""
        with self._lock:
            self._unfinished += 1
            grow = self._threads < min(self._unfinished, self._size)
            self._threads += grow
        self._jobs.put(job)
        if grow:
            try:
                threading.Thread(target=self._work, name=self._name, daemon=True).start()
            except RuntimeError:
                with self._lock:  # the job waits for a thread that exists
                    self._threads -= 1

    def close(self) -> None:
        """End the idle threads. The pool stays usable."""
        for _ in range(self._threads - self._unfinished):
            self._jobs.put(None)

    def _work(self) -> None:
        while True:
            worked = self._run_next()
            with self._lock:
                if worked:
                    self._unfinished -= 1
                elif self._threads > self._unfinished:
                    self._threads -= 1
                    return

    def _run_next(self) -> bool:
        """A function of its own, so that an idle thread does not keep its last job alive."""
        try:
            job = self._jobs.get(timeout=_LINGER)
        except queue.Empty:
            return False
        if job:
            job()
        return job is not None
