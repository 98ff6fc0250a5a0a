"""Takes one batch through its stages: collect, embed, score and fix."""

import time
from typing import Any

from qpp_search._fetch.circuit_breaker import CircuitBreaker
from qpp_search._fetch.dispatch import Dispatch
from qpp_search._fetch.steps import Steps
from qpp_search._scoring.batch import SearchBatch
from qpp_search._scoring.deadline import request_timeout
from qpp_search._scoring.fixes.fixer import Fixer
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
        self._fixer = Fixer(options) if options.fixes else None
        self._warm_ups: dict[Pending, Run] = {}

    def begin(self, batch: SearchBatch) -> Run:
        """Send the first round, which need not wait for the app's response."""
        return self._send(batch, batch.collect())

    async def complete(self, batch: SearchBatch, collecting: Run) -> tuple[float, float]:
        """Give each search its result. Returns when it had its evidence, and the scoring time."""
        await collecting.finish(batch.ends)
        collected = time.monotonic()
        if collecting.was_late:
            self._warm_up(batch, collecting)
        if jobs := batch.embed():
            await self.driver.wait(list(map(self.driver.adopt, jobs)), time_left(batch.ends))
        embedded = time.monotonic()
        await self.driver.compute(batch.score) if batch.is_slow else batch.score()
        scored = time.monotonic()
        if self._fixer:
            await self._fix(batch, self._fixer, scored - embedded)
        return collected, scored - embedded

    async def hang_up(self) -> None:
        """Give up late replies, and close our connections."""
        for run in [*self._warm_ups.values()]:
            run.cancel()
        if closing := [self.driver.start(job) for job in self._sender.close() if job]:
            await self.driver.wait(closing, OVERTIME)
        self.driver.rest()

    async def _fix(self, batch: SearchBatch, fixer: Fixer, scoring: float) -> None:
        ends = batch.ends + (scoring if self._options.judge else 0)  # no deadline bounds a judge
        with fixer.working_on(batch, ends) as steps:
            if steps:
                run = self._send(batch, steps, is_extra=True)
                try:
                    await run.finish(ends)
                finally:
                    run.cancel()

    def _send(
        self,
        batch: SearchBatch,
        steps: Steps[Any],
        earlier: Run | None = None,
        is_extra: bool = False,
    ) -> Run:
        """Start sending what `steps` ask for, as the batch's caller. Then await `finish`."""
        call = batch.searches[0].call
        admitted = is_extra or earlier is not None
        dispatch = Dispatch(call.caller.identity, self.breaker, batch.hold, admitted, is_extra)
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
