"""State that all wrapped clients of a process share, and that a forked child must not inherit."""

import os
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

PATIENCE = 30.0  # most seconds that a flush or an exit waits for pending work
_POLL = 0.1
_LINGER = 5.0
_EXIT_GUARD = "qpp-exit-guard"


def per_process[T](make: Callable[[], T]) -> Callable[[], T]:
    """Gives one value for each process. It is made on first use: after any patching by gevent."""
    made: dict[int, T] = {}

    def get() -> T:
        pid = os.getpid()
        return made[pid] if pid in made else made.setdefault(pid, make())

    return get


def on_real_thread[T](blocking: Callable[..., T], *args: Any) -> T:
    """Under gevent our threads are greenlets, so a system call that blocks would stop them all."""
    monkey = sys.modules.get("gevent.monkey")
    if not (monkey and monkey.is_module_patched("threading")):
        return blocking(*args)

    def attempt() -> tuple[Any, Exception | None]:
        try:
            return blocking(*args), None
        except Exception as error:  # gevent would print it
            return None, error

    result, error = sys.modules["gevent"].get_hub().threadpool.apply(attempt)
    if error:
        raise error
    return result  # type: ignore[no-any-return]


class ExitGuard:
    """Holds a normal exit back while work is pending, for `PATIENCE` at the most.

    The work runs in daemon threads, so that none can hang the exit. The guard is a thread that
    Python waits for: unlike `atexit`, also in a `multiprocessing` child.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._held = 0
        self._released = 0.0  # when
        self._running = False

    def hold(self) -> None:
        """Until `release`."""
        with self._lock:
            self._held += 1
            start, self._running = not self._running, True
        if start:
            try:
                threading.Thread(target=self._watch, name=_EXIT_GUARD, daemon=False).start()
            except RuntimeError:  # no thread to be had
                self._running = False

    def release(self) -> None:
        """Undo one `hold`."""
        with self._lock:
            self._held -= 1
            self._released = time.monotonic()

    def wait_if_too_late(self) -> None:
        """In an `atexit` handler Python waits for no more threads, so the caller does."""
        if threading.current_thread() is threading.main_thread() and exiting():
            self._watch()

    def _watch(self) -> None:
        alive_at = time.monotonic()
        while True:
            time.sleep(_POLL)
            now, ending = time.monotonic(), exiting()
            alive_at = alive_at if ending else now
            with self._lock:
                idle = not self._held and (ending or now > self._released + _LINGER)
                if idle or now > alive_at + PATIENCE:
                    self._running = False
                    return


exit_guard = per_process(ExitGuard)


def exiting() -> bool:
    """Whether nothing but our own guard keeps the process alive."""
    return not threading.main_thread().is_alive() and all(
        thread.daemon or thread.name == _EXIT_GUARD or not thread.is_alive()
        for thread in threading.enumerate()
    )
