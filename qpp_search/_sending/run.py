"""Carries out rounds of HTTP requests, until they end or time is up."""

import math
import time
from collections.abc import Generator

from qpp_search._dsl.call import AppCall
from qpp_search._dsl.reasons import Unavailable
from qpp_search._sending.drivers import Pending, Tasks, Threads
from qpp_search._sending.http import Http, HttpReply, own_headers
from qpp_search._sending.sender import Sender

Rounds = Generator[list[Http], list[HttpReply], None]

_SLOW_SEARCH = 10.0  # how long a request may run beside the app's search before the deadline starts
_LATE = Unavailable("deadline")


class Run:
    """Sends the first round when it is made, as the caller of `call`. `finish` does the rest."""

    def __init__(
        self, rounds: Rounds, call: AppCall, sender: Sender, driver: Threads | Tasks, wait: float
    ) -> None:
        self._rounds = rounds
        self._sender = sender
        self._driver = driver
        self._headers = own_headers(call.headers)
        self._timeout = call.timeout or math.inf
        self._ends = time.monotonic() + (call.timeout or _SLOW_SEARCH) + wait
        self._round: list[Pending] | None = None
        self._advance(None)

    async def finish(self, ends: float) -> None:
        """From the time `ends` on, all that is still asked for fails at once."""
        self._ends = ends
        while (jobs := self._round) is not None:
            if unfinished := [job for job in jobs if not job.done()]:
                await self._driver.wait(unfinished, _limit(max(ends - time.monotonic(), 0)))
            if not all(job.done() for job in jobs):
                self.cancel()
            self._advance([job.result() if job.done() else _LATE for job in jobs])

    def cancel(self) -> None:
        """Send nothing more."""
        self._ends = 0.0
        self._driver.cancel(self._round or ())

    def _advance(self, replies: list[HttpReply] | None) -> None:
        try:
            requests = self._rounds.send(replies)  # type: ignore[arg-type]
            while time.monotonic() >= self._ends:
                requests = self._rounds.send([_LATE] * len(requests))
            self._round = [self._driver.start(self._fetch(http)) for http in requests]
        except StopIteration:
            self._round = None

    async def _fetch(self, http: Http) -> HttpReply:
        if (left := self._ends - time.monotonic()) <= 0:
            return _LATE
        try:
            sent = self._sender.send(http, self._headers, _limit(min(left + 0.05, self._timeout)))
            reply: HttpReply = await sent if self._sender.is_async else sent
        except Exception as error:
            return _LATE if "Timeout" in type(error).__name__ else Unavailable("connection")
        return reply


def _limit(seconds: float) -> float | None:
    return None if seconds == math.inf else seconds
