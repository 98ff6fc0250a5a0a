"""The way of every search to its prediction: recall it, work it out or shed it; then publish."""

import math
import time
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from qpp_search._dsl.call import AppCall
from qpp_search._dsl.endpoints import responses_in
from qpp_search._dsl.reasons import Unavailable, internal_error
from qpp_search._fetch.caches import Caches
from qpp_search._scoring.app_search import AppSearch, AppSearches
from qpp_search._scoring.batch import SearchBatch
from qpp_search._scoring.capacity import Capacity, Pace, Ticket
from qpp_search._scoring.deadline import inline_deadline, least_wait
from qpp_search._scoring.memory import Memory
from qpp_search._scoring.options import Options
from qpp_search._scoring.publisher import Publisher
from qpp_search._scoring.result import ScoredSearch, empty_block
from qpp_search._scoring.stages import Stages
from qpp_search._sending.run import Run
from qpp_search._sending.sender import Sender

Finish = Callable[[object], Coroutine[Any, Any, object]]  # takes the reply to the app's call

_LONGEST_SHARED_WAIT = 1.0  # seconds; the equal search may be stuck on a bad node


@dataclass
class _Slice:
    """Searches that are being worked on together."""

    batch: SearchBatch
    collecting: Run
    ticket: Ticket | None  # None once it is given back
    work: Future[None] | None  # what equal searches wait for


class Scorer:
    """Scores the searches of one client in one process.

    Await its coroutines only for an async client in inline mode. Otherwise use `run_now`.
    """

    def __init__(self, options: Options, sender: Sender) -> None:
        self.options = options
        self.sender = sender
        self.caches = Caches()
        self.memory = Memory()
        self.publisher = Publisher(options)
        self._stages = Stages(options, sender)
        self._wait = math.inf if options.offline else least_wait(options.deadline)
        # Background mode has a queue, which bounds its work.
        self._capacity = Capacity(math.inf if options.background else self._wait)

    @contextmanager
    def beside(self, call: AppCall) -> Iterator[Finish]:
        """Score a call that the `with` block is about to send. Our first requests go beside it."""

        async def finish(reply: object) -> None:
            if fault:
                await self.excuse(call.path, fault, reply)
            else:
                searches.serve([reply])
                await self._finish(searches, first, inline_deadline(self.options.deadline, call))

        first = fault = None
        try:
            searches = AppSearches([call], self.options)
            if new := [search for search in searches if not self.memory.expects(search)]:
                first = self._start(new, self._pace().fitting(self._wait))
        except Exception as error:
            fault = internal_error(error)
        try:
            yield finish
        except BaseException as error:
            if first:
                first.collecting.cancel()
            if self._stages.breaker:
                self._stages.breaker.report_app_error(call.caller.identity, error)
            raise
        finally:
            if first:
                self._release(first)

    async def score(
        self,
        calls: list[AppCall],
        replies: list[object],
        ends: float = math.inf,
        hold: Unavailable | None = None,
    ) -> list[ScoredSearch]:
        """Score answered calls of one identity by the time `ends`. With `hold`, nothing is sent."""
        searches = AppSearches(calls, self.options)
        searches.serve(replies)  # before any request, so that none asks for what a page holds
        return await self._finish(searches, None, ends, hold)

    async def excuse(self, url: str, reason: Unavailable, reply: object) -> None:
        """Give the responses of a call that is not scored a block that says why."""
        for response in () if self.options.background else responses_in(reply, url):
            response["qpp"] = empty_block(self.options, reason)

    async def hang_up(self) -> None:
        """Give up late replies, and close our connections. The scorer stays usable."""
        await self._stages.hang_up()

    async def _finish(
        self,
        searches: AppSearches,
        first: _Slice | None,
        ends: float,
        hold: Unavailable | None = None,
    ) -> list[ScoredSearch]:
        """Score slice after slice, until every search has a result."""
        pace, driver = self._pace(), self._stages.driver
        if first:
            ends = await self._complete(first, ends, pace)
        waiting = self._unscored(searches)
        if leaders := {each.leader for each in waiting if each.leader}:
            patience = min((ends - time.monotonic()) / 2, _LONGEST_SHARED_WAIT)
            await driver.wait(list(map(driver.adopt, leaders)), max(patience, 0))
            waiting = self._unscored(waiting)
        while waiting:
            part = self._start(waiting, pace.fitting(ends - time.monotonic()), hold, pace.is_first)
            ends = await self._complete(part, ends, pace)
            waiting = self._unscored(waiting)
        scored = searches.attach()
        self.publisher.publish(scored)
        return scored

    def _pace(self) -> Pace:
        needs = self.options.needs
        return Pace(max(needs.documents, needs.points))

    def _unscored(self, searches: list[AppSearch]) -> list[AppSearch]:
        return [each for each in searches if not (each.scored or self.memory.recall(each))]

    def _start(
        self,
        waiting: list[AppSearch],
        most: float,
        hold: Unavailable | None = None,
        once: bool = True,
    ) -> _Slice:
        """Begin those that are free, and up to `most` others. With no room for any, shed them all.

        With `once`, equal searches are left to the first of them.
        """
        costly: dict[object, AppSearch] = {}
        for search in () if hold else waiting:
            if len(costly) + 1 <= most and not search.is_free:
                costly.setdefault((once and search.key) or search, search)
        ticket = self._capacity.admit(len(costly))
        try:
            chosen = list(costly.values())[: ticket.size]
            free = [search for search in waiting if search.is_free]
            if not (chosen or hold) and len(free) < len(waiting):
                hold = Unavailable("fell_behind" if self.options.background else "shed")
            batch = SearchBatch(waiting if hold else chosen + free, self.options, self.caches, hold)
            run = self._stages.begin(batch)
        except BaseException:
            self._capacity.release(ticket, None)
            raise
        return _Slice(batch, run, ticket, self.memory.announce(chosen) if run.is_waiting else None)

    async def _complete(self, part: _Slice, ends: float, pace: Pace) -> float:
        """Give each search of the slice its result. Returns the deadline for the next."""
        started, share_used = time.monotonic(), None
        size = part.ticket.size if part.ticket else 0
        try:
            part.batch.serve(ends)
            collected, scoring = await self._stages.complete(part.batch, part.collecting)
            if size and pace.is_first and ends > started:  # later slices are meant to fill the time
                share_used = (collected - started) / (ends - started)
            for search in part.batch.searches:
                self.memory.keep(search)
        except BaseException:
            part.collecting.cancel()
            raise
        finally:
            self._release(part, share_used)
        judging = time.monotonic() - scoring if self.options.judge else 0  # no deadline bounds it
        if size:
            pace.note(size, time.monotonic() - started - judging)
        return ends + judging

    def _release(self, part: _Slice, share_used: float | None = None) -> None:
        if ticket := part.ticket:
            part.ticket = None
            self._capacity.release(ticket, share_used)
            if part.work:
                self.memory.withdraw(part.batch.searches, part.work)
