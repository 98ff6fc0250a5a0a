"""The way of every search to its prediction: read, collect, score, publish."""

from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any

from qpp_search._dsl.call import AppCall
from qpp_search._dsl.reasons import Unavailable, internal_error
from qpp_search._dsl.search import responses_in
from qpp_search._fetch.caches import Caches
from qpp_search._fetch.circuit_breaker import CircuitBreaker
from qpp_search._fetch.dispatch import Dispatch
from qpp_search._fetch.steps import Steps
from qpp_search._scoring.batch import SearchBatch
from qpp_search._scoring.options import Options
from qpp_search._scoring.publisher import Publisher
from qpp_search._scoring.result import ScoredSearch, empty_block
from qpp_search._sending.drivers import Tasks, Threads
from qpp_search._sending.run import Run
from qpp_search._sending.sender import Sender

Finish = Callable[[object], Coroutine[Any, Any, object]]  # takes the reply to the app's call


class Scorer:
    """Scores the searches of one client in one process. With a sync sender, use `run_now`."""

    def __init__(self, options: Options, sender: Sender) -> None:
        self.options = options
        self.sender = sender
        self.caches = Caches()
        self.publisher = Publisher(options)
        self._breaker = None if options.offline else CircuitBreaker()
        self._driver = Tasks() if sender.is_async else Threads()

    async def score(self, calls: list[AppCall], replies: list[object]) -> list[ScoredSearch]:
        """Score calls of one identity that the engine has answered already."""
        batch = SearchBatch(calls, self.options, self.caches)  # 1. Read.
        batch.serve(replies)  # before any request, so that none asks for what a page holds
        return await self._complete(batch, self._send(batch, batch.collect()))

    @contextmanager
    def beside(self, call: AppCall) -> Iterator[Finish]:
        """Score a call that the `with` block is about to send. Our first requests go beside it."""

        async def finish(reply: object) -> None:
            if run is None:
                await self.excuse(call.path, fault, reply)
            else:
                batch.serve([reply])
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
                self._breaker.report_app_error(error)
            raise

    async def excuse(self, url: str, reason: Unavailable, reply: object) -> None:
        """Give the responses of a call that is not scored a block that says why."""
        for response in () if self.options.background else responses_in(reply, url):
            response["qpp"] = empty_block(self.options, reason)

    def close(self) -> None:
        """Write out the log, and end idle threads. The scorer stays usable."""
        self.publisher.log.close()
        if isinstance(self._driver, Threads):
            self._driver.pool.close()

    async def _complete(self, batch: SearchBatch, collecting: Run) -> list[ScoredSearch]:
        # 2. Collect.
        await collecting.finish(batch.ends)
        # 3. Score. A stage that needs the verdict and more requests would follow, through `_send`.
        scored = await self._driver.compute(batch.score) if batch.is_slow else batch.score()
        # 4. Publish.
        batch.attach(scored)
        self.publisher.publish(scored)
        return scored

    def _send(self, batch: SearchBatch, steps: Steps[Any]) -> Run:
        """Start sending what `steps` ask for, as the batch's caller."""
        rounds = batch.contained(Dispatch(batch.identity, self._breaker).rounds(steps))
        return Run(rounds, batch.calls[0], self.sender, self._driver, self.options.deadline)
