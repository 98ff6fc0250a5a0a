"""Runs the app's call with our work around it. Only the app's own error ever leaves here."""

import asyncio
import os
import random
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

from qpp_search.adapters.base import CONNECTIONS, Adapter
from qpp_search.adapters.calls import AppCall
from qpp_search.clients.background import Background
from qpp_search.clients.publisher import Publisher
from qpp_search.clients.settings import Settings
from qpp_search.engine.reasons import Unavailable
from qpp_search.engine.search import responses_in
from qpp_search.pipeline.conclusion import empty_block
from qpp_search.pipeline.drivers import TaskRun, ThreadRun
from qpp_search.pipeline.exchange import Exchange, internal_error
from qpp_search.pipeline.memory import Memory
from qpp_search.pipeline.restraint import Restraint
from qpp_search.runtime.pool import Pool

Run = TypeVar("Run", ThreadRun, TaskRun)
Arguments = tuple[str, tuple[Any, ...], dict[str, Any]]  # of `perform_request`, from the URL on
Deliver = Callable[[object], None]  # takes the reply to the app's call, once our requests are done


class Interceptor:
    """The state of one wrapped transport in one process. After a fork, make a new one."""

    def __init__(self, adapter: Adapter, settings: Settings, is_async: bool) -> None:
        self.pid = os.getpid()
        self._adapter = adapter
        self._options = settings.options
        self._publisher = Publisher(settings)
        self._memory = Memory()
        self._restraint = Restraint()
        self._pool = Pool(CONNECTIONS)
        self._random = random.Random()  # not the app's, which it may have seeded
        self._background = None
        if self._options.background:
            pool = None if is_async else self._pool
            deadline, publish = self._options.deadline, self._publisher.publish
            self._background = Background(adapter, pool, deadline, self._exchange, publish)

    def search(self, send: Callable[[], Any], arguments: Arguments) -> Any:
        run, deliver = self._plan(arguments, partial(ThreadRun, pool=self._pool))
        if run is None:
            return self._delivered(deliver, send())
        with run:
            result = send()
            run.finish([self._adapter.body_of(result)])
        return self._delivered(deliver, result)

    async def search_async(self, send: Callable[[], Awaitable[Any]], arguments: Arguments) -> Any:
        run, deliver = self._plan(arguments, TaskRun)
        if run is None:
            return self._delivered(deliver, await send())
        with run:
            result = await send()
            await run.finish([self._adapter.body_of(result)])
        if run.exchange.is_slow:
            await asyncio.to_thread(run.exchange.predictions)
        return self._delivered(deliver, result)

    def flush(self) -> None:
        if self._background:
            self._background.close()
        self._publisher.log.close()
        self._pool.close()

    def hang_up(self) -> list[Any]:
        return [] if self._background else self._adapter.close()

    def counters(self) -> dict[str, int]:
        return {
            "background_dropped": self._background.worker.dropped if self._background else 0,
            "log_dropped": self._publisher.log.dropped,
            "callback_failures": self._publisher.callback_failures,
            "cache_hits": self._memory.vectors.hits,
            "cache_misses": self._memory.vectors.misses,
            "cache_bytes": self._memory.nbytes,
        }

    def _exchange(self, calls: list[AppCall]) -> Exchange:
        return Exchange(calls, self._options, self._memory, self._restraint)

    def _plan(self, arguments: Arguments, start: Callable[..., Run]) -> tuple[Run | None, Deliver]:
        """Start our requests if the call is scored inline, and say what to do with its reply."""
        url = arguments[0]
        if self._options.sample < 1 and self._random.random() >= self._options.sample:
            return None, partial(self._excuse, url, Unavailable("not_sampled"))
        try:
            call = self._adapter.read_call(*arguments)
        except Exception:  # the transport will say why
            return None, partial(self._excuse, url, Unavailable("unreadable_request"))
        if self._background:
            return None, partial(self._background.add, call)
        try:
            run = start(self._exchange([call]), self._adapter, self._options.deadline)
        except Exception as error:
            return None, partial(self._excuse, url, internal_error(error))
        return run, partial(self._attach, url, run.exchange)

    def _delivered(self, deliver: Deliver, result: Any) -> Any:
        try:
            deliver(self._adapter.body_of(result))
        except Exception as error:
            internal_error(error)
        return result

    def _attach(self, url: str, exchange: Exchange, body: object) -> None:
        predictions, responses = exchange.predictions(), responses_in(body, url)
        if len(predictions) == len(responses):
            for response, prediction in zip(responses, predictions, strict=True):
                response["qpp"] = prediction.block
        else:
            self._excuse(url, Unavailable("no_ranking"), body)
        self._publisher.publish(predictions)

    def _excuse(self, url: str, reason: Unavailable, body: object) -> None:
        status = "error" if reason.code == "internal_error" else "skipped"
        for response in () if self._background else responses_in(body, url):
            response["qpp"] = empty_block(self._options, status, reason)
