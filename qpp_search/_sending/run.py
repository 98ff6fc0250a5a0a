"""Carries out rounds of HTTP requests, until they end or time is up."""

import math
import time
from collections.abc import Callable, Generator
from typing import Any

from qpp_search._dsl.call import Caller
from qpp_search._dsl.reasons import Unavailable
from qpp_search._sending.drivers import Pending, Tasks, Threads
from qpp_search._sending.http import Http, HttpReply
from qpp_search._sending.sender import Sender

Rounds = Generator[list[Http], list[HttpReply]]

OVERTIME = 5.0  # how long a reply may come after the deadline, and still fill the caches
_LATE = Unavailable("deadline")


class Run:
    """Sends the first round when it is made, as `caller`. `finish` does the rest.

    No request outlasts `timeout`. One that an `earlier` run has sent already is not sent again:
    its reply is taken over.
    """

    def __init__(
        self,
        rounds: Rounds,
        caller: Caller,
        sender: Sender,
        driver: Threads | Tasks,
        timeout: float,
        earlier: Run | None = None,
    ) -> None:
        self.was_late = False  # whether the deadline cut it short
        self._rounds = rounds
        self._caller = caller
        self._sender = sender
        self._driver = driver
        self._timeout = timeout
        self._ends = math.inf
        self._inherited: dict[Http, Pending] = dict(earlier._sent) if earlier else {}
        self._sent: dict[Http, Pending] = {}
        self._round: list[Pending] | None = None
        self._advance(None)

    @property
    def is_waiting(self) -> bool:
        """Whether a request is under way."""
        return bool(self._round)

    async def finish(self, ends: float) -> None:
        """From the time `ends` on, all that is still asked for fails at once."""
        self._ends = min(self._ends, ends)
        while (jobs := self._round) is not None:
            if unfinished := [job for job in jobs if not job.done()]:
                await self._driver.wait(unfinished, time_left(self._ends))
            if jobs:
                await self._driver.take_turn()
            replies = [job.result() if _has_result(job) else _LATE for job in jobs]
            if not all(job.done() for job in jobs):
                self.was_late, self._ends = True, 0.0
            self._advance(replies)

    def cancel(self) -> None:
        """Send nothing more, and give up what is under way."""
        self._ends = 0.0
        self._driver.cancel([*self._sent.values(), *self._inherited.values()])

    def _advance(self, replies: list[HttpReply] | None) -> None:
        try:
            requests = self._rounds.send(replies)  # type: ignore[arg-type]
            while time.monotonic() >= self._ends:
                self.was_late |= bool(requests)
                requests = self._rounds.send([_LATE] * len(requests))
        except StopIteration:
            self._round = None
            return
        self._round = [self._send(http) for http in requests]
        self._sent.update(zip(requests, self._round, strict=True))

    def _send(self, http: Http) -> Pending:
        if http in self._inherited:
            return self._inherited.pop(http)
        context = self._caller.context  # a signer may find its credentials there
        return self._start(http) if context is None else context.copy().run(self._start, http)

    def _start(self, http: Http) -> Pending:
        try:
            send: Callable[..., Any] | Exception = self._sender.prepare(http, self._caller)
        except Exception as error:
            send = error
        return self._driver.start(self._fetch(send))

    async def _fetch(self, send: Callable[..., Any] | Exception) -> HttpReply:
        try:
            if isinstance(send, Exception):
                raise send
            if (left := self._ends - time.monotonic()) <= 0:  # it has waited for a thread
                return _LATE
            sent = send(_limit(min(left + OVERTIME, self._timeout)))
            reply: HttpReply = await sent if self._sender.is_async else sent
        except Unavailable as problem:
            return problem.with_traceback(None)
        except Exception as error:
            return _LATE if "Timeout" in type(error).__name__ else Unavailable("connection")
        return reply


def _has_result(job: Pending) -> bool:
    return job.done() and not job.cancelled() and job.exception() is None


def time_left(ends: float) -> float | None:
    """The time-out for a wait that stops at the time `ends`."""
    return _limit(max(ends - time.monotonic(), 0))


def _limit(seconds: float) -> float | None:
    return None if seconds == math.inf else seconds
