"""Takes one batch through its stages: collect, embed and score."""

import time
from typing import Any

from qpp_search._fetch.circuit_breaker import CircuitBreaker
from qpp_search._fetch.dispatch import Dispatch
from qpp_search._fetch.steps import Steps
from qpp_search._scoring.batch import SearchBatch
from qpp_search._scoring.deadline import request_timeout
from qpp_search._scoring.options import Options
from qpp_search._sending.drivers import OwnLoop, Pending, Tasks, Threads
from qpp_search._sending.run import OVERTIME, Run, time_left
from qpp_search._sending.sender import Sender

_WARM_UPS = 4  # at a time, so that they add little to a cluster that is slow from load


class Stages:
    """All that one client sends and waits for."""

    def __init__(self, options: Options, sender: Sender) -> None:
        self._options, self._sender = options, sender
        cluster = frozenset(node.address for node in sender.nodes())
        self.driver: Threads | Tasks = Threads(cluster)
        if sender.is_async:
            self.driver = OwnLoop(cluster) if options.background else Tasks()
        self.breaker = None if options.offline else CircuitBreaker(sender.transport)
        self._warm_ups: dict[Pending, Run] = {}

    def begin(self, batch: SearchBatch) -> Run:
        """Send the first round, which need not wait for the app's response."""
        return self._send(batch, batch.collect())

    async def complete(self, batch: SearchBatch, collecting: Run) -> tuple[float, float]:
        """Give each search its result. Returns when its requests ended, and when scoring began."""
        await collecting.finish(batch.ends)
        collected = time.monotonic()
        if collecting.was_late:
            self._warm_up(batch, collecting)
        if jobs := batch.embed():
            await self.driver.wait(list(map(self.driver.adopt, jobs)), time_left(batch.ends))
        embedded = time.monotonic()
        await self.driver.compute(batch.score) if batch.is_slow else batch.score()
        # A stage that needs the verdict and more requests would follow, through `_send`.
        return collected, embedded

    async def hang_up(self) -> None:
        """Give up late replies, and close our connections."""
        for run in [*self._warm_ups.values()]:
            run.cancel()
        if closing := [self.driver.start(job) for job in self._sender.close() if job]:
            await self.driver.wait(closing, OVERTIME)
        self.driver.rest()

    def _send(
        self,
        batch: SearchBatch,
        steps: Steps[Any],
        earlier: Run | None = None,
    ) -> Run:
        """Start sending what `steps` ask for, as the batch's caller. Then await `finish`."""
        call = batch.searches[0].call
        dispatch = Dispatch(
            call.caller.identity, self.breaker, batch.hold, admitted=earlier is not None
        )
        rounds = batch.contained(dispatch.rounds(steps))
        timeout = request_timeout(self._options.deadline, call)
        return Run(rounds, call.caller, self._sender, self.driver, timeout, earlier)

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
