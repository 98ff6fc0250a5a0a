"""Carries out an exchange's rounds under a deadline: with threads, or with asyncio tasks."""

import asyncio
import math
import queue
import time
from collections.abc import Awaitable, Callable
from contextvars import copy_context
from functools import partial
from typing import Any

from qpp_search.adapters.base import Adapter
from qpp_search.adapters.calls import Http, own_headers
from qpp_search.engine.reasons import Unavailable
from qpp_search.engine.wire import HttpReply
from qpp_search.pipeline.exchange import Exchange, internal_error
from qpp_search.runtime.pool import Pool

_SLOW_SEARCH = 10.0  # how long a request may run beside the app's search before the deadline starts

_LATE = Unavailable("deadline")


class _Run:
    """What both drivers share: the next round, and the time left for it."""

    def __init__(self, exchange: Exchange, adapter: Adapter, deadline: float | None) -> None:
        self.exchange = exchange
        self._adapter = adapter
        self._deadline = deadline
        self._headers = own_headers(exchange.calls[0].headers)
        self._rounds = exchange.rounds()
        self._ends: float | None = None
        self.requests = self.advance(None)

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        """If the app's own call fails or is cancelled, ours are dropped."""
        if error is not None:
            self.give_up()
            self.exchange.abandon(error)

    def start_clock(self, bodies: list[object]) -> None:
        self._ends = time.monotonic() + (math.inf if self._deadline is None else self._deadline)
        self.exchange.serve(bodies, self._ends)

    def give_up(self) -> None:
        self._ends = 0.0

    def left(self) -> float | None:
        if self._ends is None or self._ends == math.inf:
            return None
        return max(self._ends - time.monotonic(), 0)

    def advance(self, replies: list[HttpReply] | None) -> list[Http] | None:
        """The next round, or None at the end. Past the deadline, all that is asked fails."""
        try:
            requests = self._rounds.send(replies)  # type: ignore[arg-type]
            while self.left() == 0:
                requests = self._rounds.send([_LATE] * len(requests))
        except StopIteration:
            return None
        except Exception as error:
            self.exchange.fail(internal_error(error))
            return None
        return requests

    def send(self, http: Http) -> Any:
        timeout = self.exchange.calls[0].timeout
        if (left := self.left()) is not None:
            if not left:
                raise TimeoutError
            timeout = min(left + 0.05, timeout or math.inf)
        elif self._deadline is not None:
            timeout = timeout or _SLOW_SEARCH + self._deadline
        return self._adapter.send(http, self._headers, timeout)


def _failure(error: Exception) -> Unavailable:
    return _LATE if "Timeout" in type(error).__name__ else Unavailable("connection")


class ThreadRun(_Run):
    """Sends the first round when it is made. `finish` takes the replies to the app's calls."""

    def __init__(
        self, exchange: Exchange, adapter: Adapter, deadline: float | None, pool: Pool
    ) -> None:
        super().__init__(exchange, adapter, deadline)
        self._pool = pool
        self._launch()

    def finish(self, bodies: list[object]) -> None:
        self.start_clock(bodies)
        while self.requests is not None:
            replies: list[HttpReply] = [_LATE] * len(self.requests)
            try:
                for _ in self.requests:
                    number, reply = self._arrivals.get(timeout=self.left())
                    replies[number] = reply
            except queue.Empty:
                self.give_up()
            self.requests = self.advance(replies)
            self._launch()

    def _launch(self) -> None:
        self._arrivals: queue.SimpleQueue[tuple[int, HttpReply]] = queue.SimpleQueue()
        for number, http in enumerate(self.requests or ()):
            # In the caller's context, from which a signer may take its credentials.
            self._pool.submit(
                partial(copy_context().run, self._fetch, http, number, self._arrivals.put)
            )

    def _fetch(self, http: Http, number: int, deliver: Callable[[Any], None]) -> None:
        try:
            deliver((number, self.send(http)))
        except Exception as error:
            deliver((number, _failure(error)))


class TaskRun(_Run):
    """`ThreadRun` for an event loop."""

    def __init__(self, exchange: Exchange, adapter: Adapter, deadline: float | None) -> None:
        super().__init__(exchange, adapter, deadline)
        self._launch()

    async def finish(self, bodies: list[object]) -> None:
        self.start_clock(bodies)
        while self.requests is not None:
            tasks = self._tasks
            if unfinished := [task for task in tasks if not task.done()]:
                _, late = await asyncio.wait(unfinished, timeout=self.left())
                if late:
                    self.give_up()
            self.requests = self.advance([t.result() if t.done() else _LATE for t in tasks])
            self._launch()

    def give_up(self) -> None:
        super().give_up()
        for task in self._tasks:
            task.cancel()

    def _launch(self) -> None:
        self._tasks = [asyncio.create_task(self._fetch(http)) for http in self.requests or ()]

    async def _fetch(self, http: Http) -> HttpReply:
        try:
            sent: Awaitable[HttpReply] = self.send(http)
            return await sent
        except Exception as error:
            return _failure(error)
