"""How requests run side by side and are waited for: on threads, or as asyncio tasks.

Code above this file is written once, as coroutines. Under `Threads` they block and never suspend,
so `run_now` runs them with no event loop.
"""

import asyncio
import atexit
import concurrent.futures
import os
import socket
import threading
import time
from collections.abc import Callable, Coroutine, Hashable, Sequence
from contextvars import copy_context
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

from qpp_search._runtime.pool import Pool
from qpp_search._runtime.process import per_process
from qpp_search._sending.sender import CONNECTIONS

Job = Coroutine[Any, Any, Any]
Pending = asyncio.Future[Any] | concurrent.futures.Future[Any]

_SHARE = 0.005  # seconds
_pools = per_process(WeakValueDictionary[Hashable, Pool])


class Threads:
    """The driver for a sync client.

    All clients of one cluster share its threads, so one that hangs holds up no other.
    """

    def __init__(self, cluster: Hashable) -> None:
        self._requests = _pools().setdefault(cluster, Pool("request", CONNECTIONS))
        # Apart, since its jobs wait for requests.
        self._detached = _pools().setdefault(("late", cluster), Pool("late", 8))

    def start(self, request: Job) -> Pending:
        """Run one request beside the caller, in its context."""
        return _submit(self._requests, request)

    def detach(self, job: Job) -> Pending:
        """Run a job that waits for requests, beside the caller."""
        return _submit(self._detached, job)

    def adopt(self, job: concurrent.futures.Future[Any]) -> Pending:
        """Make the work of another thread something to `wait` for."""
        return job

    async def wait(self, jobs: Sequence[Any], timeout: float | None) -> None:
        """Until all are done, or for `timeout` seconds."""
        concurrent.futures.wait(jobs, timeout)

    async def take_turn(self) -> None:
        """Before a stretch of arithmetic. The interpreter makes threads take turns by itself."""

    async def compute[T](self, work: Callable[[], T]) -> T:
        """Do slow work without holding up other searches."""
        return work()

    def cancel(self, jobs: Sequence[Any]) -> None:
        """A thread cannot be stopped. Its request ends at its own time-out."""

    def rest(self) -> None:
        """End the idle threads."""
        self._requests.close()
        self._detached.close()


class OwnLoop(Threads):
    """For an async client's background work: a thread waits, and a loop of our own sends."""

    def __init__(self, cluster: Hashable) -> None:
        super().__init__(cluster)
        self._loop = own_loop()

    def start(self, request: Job) -> Pending:
        return asyncio.run_coroutine_threadsafe(request, self._loop)


class Tasks:
    """The driver for an async client. Its methods mean what those of `Threads` do."""

    def __init__(self) -> None:
        self._passes = WeakKeyDictionary[asyncio.AbstractEventLoop, float]()  # when ours began

    def start(self, request: Job) -> Pending:
        return asyncio.create_task(request)

    detach = start

    def adopt(self, job: concurrent.futures.Future[Any]) -> Pending:
        return asyncio.wrap_future(job)

    async def wait(self, jobs: Sequence[Any], timeout: float | None) -> None:
        await asyncio.wait(jobs, timeout=timeout)

    async def take_turn(self) -> None:
        """Our searches get a share of each pass of the loop, so that the app's tasks run too."""
        loop = asyncio.get_running_loop()
        while (since := self._passes.get(loop)) and time.monotonic() > since + _SHARE:
            await asyncio.sleep(0)
        if since is None:
            self._passes[loop] = time.monotonic()
            loop.call_soon(self._passes.pop, loop, None)

    async def compute[T](self, work: Callable[[], T]) -> T:
        return await asyncio.to_thread(work)

    def cancel(self, jobs: Sequence[Any]) -> None:
        for job in jobs:
            job.cancel()

    def rest(self) -> None:
        pass


def run_now[T](job: Coroutine[Any, Any, T]) -> T:
    """The result of a coroutine that never suspends."""
    try:
        job.send(None)
    except StopIteration as done:
        result: T = done.value
        return result
    raise RuntimeError("a coroutine of a sync client suspended")


def _submit(pool: Pool, job: Job) -> Pending:
    future, context = concurrent.futures.Future[Any](), copy_context()

    def run() -> None:
        try:
            future.set_result(context.run(run_now, job))
        except BaseException as error:  # the thread is shared, so it must live on
            future.set_exception(error)

    pool.submit(run)
    return future


class _Loop(asyncio.SelectorEventLoop):
    """Resolves names without an executor, which takes no work once Python has begun to exit."""

    async def getaddrinfo(self, *args: Any, **kwargs: Any) -> Any:
        return socket.getaddrinfo(*args, **kwargs)


@per_process
def own_loop() -> _Loop:
    """An event loop that runs in a thread of ours for as long as the process does."""
    loop = _Loop()
    threading.Thread(target=loop.run_forever, name="qpp-loop", daemon=True).start()
    atexit.register(_close_connections, loop, os.getpid())
    return loop


def _close_connections(loop: _Loop, owner: int) -> None:
    if os.getpid() == owner:  # a forked child has the handler, but not the thread
        closing = asyncio.run_coroutine_threadsafe(loop.shutdown_asyncgens(), loop)
        concurrent.futures.wait([closing], 1)
