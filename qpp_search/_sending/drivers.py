"""How requests run side by side and are waited for: on threads, or as asyncio tasks.

Code above this file is written once, as coroutines. Under `Threads` they block and never suspend,
so `run_now` runs them with no event loop.
"""

import asyncio
import concurrent.futures
import socket
import threading
from collections.abc import Callable, Coroutine, Sequence
from contextvars import copy_context
from typing import Any, TypeVar

from qpp_search._runtime.pool import Pool
from qpp_search._runtime.process import per_process
from qpp_search._sending.sender import CONNECTIONS

T = TypeVar("T")
Job = Coroutine[Any, Any, Any]
Pending = asyncio.Future[Any] | concurrent.futures.Future[Any]

_requests = per_process(lambda: Pool("request", CONNECTIONS))
_detached = per_process(lambda: Pool("late", 8))  # apart, since its jobs wait for those above


class Threads:
    """The driver for a sync client. All clients of a process share its threads."""

    def start(self, request: Job) -> Pending:
        """Run one request beside the caller, in its context."""
        return _submit(_requests(), request)

    def detach(self, job: Job) -> Pending:
        """Run a job that waits for requests, beside the caller."""
        return _submit(_detached(), job)

    async def wait(self, jobs: Sequence[Any], timeout: float | None) -> None:
        """Until all are done, or for `timeout` seconds."""
        concurrent.futures.wait(jobs, timeout)

    async def compute(self, work: Callable[[], T]) -> T:
        """Do slow work without holding up other searches."""
        return work()

    def cancel(self, jobs: Sequence[Any]) -> None:
        """A thread cannot be stopped. Its request ends at its own time-out."""

    def rest(self) -> None:
        """End the idle threads."""
        _requests().close()
        _detached().close()


class OwnLoop(Threads):
    """For an async client's background work: a thread waits, and a loop of our own sends."""

    def __init__(self) -> None:
        self._loop = _own_loop()  # now, since Python 3.12 starts no thread as it exits

    def start(self, request: Job) -> Pending:
        return asyncio.run_coroutine_threadsafe(request, self._loop)


class Tasks:
    """The driver for an async client. Its methods mean what those of `Threads` do."""

    def start(self, request: Job) -> Pending:
        return asyncio.create_task(request)

    detach = start

    async def wait(self, jobs: Sequence[Any], timeout: float | None) -> None:
        await asyncio.wait(jobs, timeout=timeout)

    async def compute(self, work: Callable[[], T]) -> T:
        return await asyncio.to_thread(work)

    def cancel(self, jobs: Sequence[Any]) -> None:
        for job in jobs:
            job.cancel()

    def rest(self) -> None:
        pass


def run_now(job: Coroutine[Any, Any, T]) -> T:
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
def _own_loop() -> _Loop:
    loop = _Loop()
    threading.Thread(target=loop.run_forever, name="qpp-loop", daemon=True).start()
    return loop
