"""How requests run side by side and are waited for: on threads, or as asyncio tasks.

Code above this file is written once, as coroutines. Under `Threads` they block and never suspend,
so `run_now` runs them with no event loop.
"""

import asyncio
import concurrent.futures
from collections.abc import Callable, Coroutine, Sequence
from contextvars import copy_context
from typing import Any, TypeVar

from qpp_search._runtime.pool import Pool
from qpp_search._sending.sender import CONNECTIONS

T = TypeVar("T")
Pending = asyncio.Future[Any] | concurrent.futures.Future[Any]


class Threads:
    """The driver for a sync client."""

    def __init__(self) -> None:
        self.pool = Pool(CONNECTIONS)

    def start(self, job: Coroutine[Any, Any, Any]) -> Pending:
        """Run `job` beside the caller, in its context: a signer may read credentials there."""
        future, context = concurrent.futures.Future[Any](), copy_context()
        self.pool.submit(lambda: future.set_result(context.run(run_now, job)))
        return future

    async def wait(self, jobs: Sequence[Any], timeout: float | None) -> None:
        """Until all are done, or for `timeout` seconds."""
        concurrent.futures.wait(jobs, timeout)

    async def compute(self, work: Callable[[], T]) -> T:
        """Do slow work without holding up other searches."""
        return work()

    def cancel(self, jobs: Sequence[Any]) -> None:
        """A thread cannot be stopped. Its request ends at its own time-out."""


class Tasks:
    """The driver for an async client. Its methods mean what those of `Threads` do."""

    def start(self, job: Coroutine[Any, Any, Any]) -> Pending:
        return asyncio.create_task(job)

    async def wait(self, jobs: Sequence[Any], timeout: float | None) -> None:
        await asyncio.wait(jobs, timeout=timeout)

    async def compute(self, work: Callable[[], T]) -> T:
        return await asyncio.to_thread(work)

    def cancel(self, jobs: Sequence[Any]) -> None:
        for job in jobs:
            job.cancel()


def run_now(job: Coroutine[Any, Any, T]) -> T:
    """The result of a coroutine that never suspends."""
    try:
        job.send(None)
    except StopIteration as done:
        result: T = done.value
        return result
    raise RuntimeError("a coroutine of a sync client suspended")
