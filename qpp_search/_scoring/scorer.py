"""The way of every search to its prediction: read, collect, score, publish."""

import math
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any

from qpp_search._dsl.call import AppCall
from qpp_search._dsl.endpoints import responses_in
from qpp_search._dsl.reasons import Unavailable, internal_error
from qpp_search._fetch.caches import Caches
from qpp_search._fetch.circuit_breaker import CircuitBreaker
from qpp_search._fetch.dispatch import Dispatch
from qpp_search._fetch.steps import Steps
from qpp_search._scoring.batch import SearchBatch
from qpp_search._scoring.deadline import inline_deadline, request_timeout
from qpp_search._scoring.options import Options
from qpp_search._scoring.publisher import Publisher
from qpp_search._scoring.result import ScoredSearch, empty_block
from qpp_search._sending.drivers import OwnLoop, Pending, Tasks, Threads
from qpp_search._sending.run import OVERTIME, Run, time_left
from qpp_search._sending.sender import Sender

Finish = Callable[[object], Coroutine[Any, Any, object]]  # takes the reply to the app's call

_WARM_UPS = 4  # at a time, so that they add little to a cluster that is slow from load


class Scorer:
    """Scores the searches of one client in one process.

    Await its coroutines only for an async client in inline mode. Otherwise use `run_now`.
    """

    def __init__(self, options: Options, sender: Sender) -> None:
        self.options = options
        self.sender = sender
        self.caches = Caches()
        self.publisher = Publisher(options)
        cluster = frozenset(node.address for node in sender.nodes())
        self.driver: Threads | Tasks = Threads(cluster)
        if sender.is_async:
            self.driver = OwnLoop(cluster) if options.background else Tasks()
        self._breaker = None if options.offline else CircuitBreaker(sender.transport)
        self._warm_ups: dict[Pending, Run] = {}

    @contextmanager
    def beside(self, call: AppCall) -> Iterator[Finish]:
        """Score a call that the `with` block is about to send. Our first requests go beside it."""

        async def finish(reply: object) -> None:
            if run is None:
                await self.excuse(call.path, fault, reply)
            else:
                batch.serve([reply], inline_deadline(self.options.deadline, call))
                await self._complete(batch, run)

        try:
            batch = SearchBatch([call], self.options, self.caches)  # 1. Read.
            run = self._send(batch, batch.collect())
        except Exception as error:
            run, fault = None, internal_error(error)
        try:
            yield finish
        except BaseException as error:
            if run and self._breaker:
                run.cancel()
                self._breaker.report_app_error(batch.identity, error)
            raise

    async def score(
        self,
        calls: list[AppCall],
        replies: list[object],
        ends: float = math.inf,
        hold: Unavailable | None = None,
    ) -> list[ScoredSearch]:
        """Score answered calls of one identity by the time `ends`. With `hold`, nothing is sent."""
        batch = SearchBatch(calls, self.options, self.caches)  # 1. Read.
        batch.serve(replies, ends)  # before any request, so that none asks for what a page holds
        return await self._complete(batch, self._send(batch, batch.collect(), hold))

    async def excuse(self, url: str, reason: Unavailable, reply: object) -> None:
        """Give the responses of a call that is not scored a block that says why."""
        for response in () if self.options.background else responses_in(reply, url):
            response["qpp"] = empty_block(self.options, reason)

    async def hang_up(self) -> None:
        """Give up late replies, and close our connections. The scorer stays usable."""
        for run in [*self._warm_ups.values()]:
            run.cancel()
        if closing := [self.driver.start(job) for job in self.sender.close() if job]:
            await self.driver.wait(closing, OVERTIME)
        self.driver.rest()

    async def _complete(self, batch: SearchBatch, collecting: Run) -> list[ScoredSearch]:
        # 2. Collect.
        await collecting.finish(batch.ends)
        if collecting.was_late:
            self._warm_up(batch, collecting)
        if jobs := batch.embed():
            await self.driver.wait(list(map(self.driver.adopt, jobs)), time_left(batch.ends))
        # 3. Score. A stage that needs the verdict and more requests would follow, through `_send`.
        scored = await self.driver.compute(batch.score) if batch.is_slow else batch.score()
        # 4. Publish.
        batch.attach(scored)
        self.publisher.publish(scored)
        return scored

    def _send(
        self,
        batch: SearchBatch,
        steps: Steps[Any],
        hold: Unavailable | None = None,
        earlier: Run | None = None,
    ) -> Run:
        """Start sending what `steps` ask for, as the batch's caller. Then await `finish`."""
        dispatch = Dispatch(batch.identity, self._breaker, hold, admitted=earlier is not None)
        rounds = batch.contained(dispatch.rounds(steps))
        timeout = request_timeout(self.options.deadline, batch.calls[0])
        return Run(rounds, batch.calls[0].caller, self.sender, self.driver, timeout, earlier)

    def _warm_up(self, batch: SearchBatch, late: Run) -> None:
        """Go on collecting with nobody waiting, so that the caches fill even on a slow link."""
        if len(self._warm_ups) >= _WARM_UPS:
            late.cancel()
            return
        again = batch.repeated(time.monotonic() + OVERTIME)
        run = self._send(again, again.collect(), earlier=late)

        async def finish() -> None:
            await run.finish(again.ends)
            again.embed()

        job = self.driver.detach(finish())
        self._warm_ups[job] = run
        job.add_done_callback(self._warm_ups.pop)
