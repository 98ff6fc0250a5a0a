"""The way of every search to its prediction: recall it, work it out or shed it; then publish."""

import math
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from qpp_search._context import hand_over
from qpp_search._dsl.call import AppCall
from qpp_search._dsl.endpoints import responses_in
from qpp_search._dsl.reasons import Unavailable, internal_error
from qpp_search._fetch.caches import Caches
from qpp_search._scoring.app_search import AppSearch, AppSearches, SharedWork
from qpp_search._scoring.batch import SearchBatch
from qpp_search._scoring.capacity import Capacity, Pace, Ticket
from qpp_search._scoring.deadline import inline_deadline, least_wait
from qpp_search._scoring.memory import Memory
from qpp_search._scoring.options import Options
from qpp_search._scoring.publisher import Publisher
from qpp_search._scoring.result import ScoredSearch, empty_block
from qpp_search._scoring.stages import Stages
from qpp_search._sending.run import Run, time_left
from qpp_search._sending.sender import Sender

Finish = Callable[[object], Coroutine[Any, Any, object]]  # takes the reply to the app's call

_LONGEST_LAG = 0.5  # seconds by which an equal search may return later; it may be stuck


@dataclass
class _Slice:
    """Searches that are being worked on together."""

    batch: SearchBatch
    collecting: Run
    ticket: Ticket | None  # None once it is given back
    work: SharedWork | None  # what equal searches wait for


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
            hand_over(response["qpp"], is_inline=True)

    def forget(self) -> None:
        """Empty the caches, as if the client were new."""
        self.caches, self.memory = Caches(), Memory()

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
        pace = self._pace()
        if first:
            ends = await self._complete_first(first, searches, ends, pace)
        waiting = self._unscored(searches)
        if leaders := {each.leader for each in waiting if each.leader}:
            ends = await self._follow(leaders, ends)
            waiting = self._unscored(waiting)
        while waiting:
            part = self._start(waiting, pace.fitting(ends - time.monotonic()), hold, pace.is_first)
            ends = await self._complete(part, ends, pace)
            waiting = self._unscored(waiting)
        scored = searches.attach()
        for each in () if self.options.offline else scored:
            hand_over(each.block, not self.options.background)
        self.publisher.publish(scored)
        return scored

    async def _complete_first(
        self, first: _Slice, searches: AppSearches, ends: float, pace: Pace
    ) -> float:
        """Those whose remembered page has changed start now too, as they would have if new."""
        missed = self._unscored([each for each in searches if each.is_expected and not each.leader])
        if not missed:
            return await self._complete(first, ends, pace)
        second = self._start(missed, pace.fitting(ends - time.monotonic()))
        try:
            return await self._complete(second, await self._complete(first, ends, pace), pace)
        finally:
            self._release(second)

    async def _follow(self, leaders: set[SharedWork], ends: float) -> float:
        """Wait for equal searches that are ahead of ours. Returns the deadline for what is left."""
        driver, started = self._stages.driver, time.monotonic()
        lag = min(max(ends - started, 0) / 8, _LONGEST_LAG)
        await driver.wait([driver.adopt(work.served) for work in leaders], lag)
        if ahead := [driver.adopt(work.ended) for work in leaders if work.served.done()]:
            await driver.wait(ahead, None if self.options.judge else time_left(ends))
        return ends + (time.monotonic() - started if self.options.judge else 0)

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
            if part.work:
                part.work.served.set_result(None)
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
        judging = scoring if self.options.judge else 0  # no deadline bounds it
        if size:
            pace.note(size, time.monotonic() - started - judging)
        return ends + judging

    def _release(self, part: _Slice, share_used: float | None = None) -> None:
        if ticket := part.ticket:
            part.ticket = None
            self._capacity.release(ticket, share_used)
            if part.work:
                self.memory.withdraw(part.batch.searches, part.work)
