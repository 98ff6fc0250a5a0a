"""Runs the app's call with our work around it. Only the app's own error ever leaves here."""

import asyncio
import logging
import os
import random
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

from qpp_search.adapters.base import CONNECTIONS, Adapter
from qpp_search.adapters.calls import AppCall
from qpp_search.clients.background import Background
from qpp_search.clients.settings import Settings
from qpp_search.engine.reasons import Unavailable
from qpp_search.logs.log import Log
from qpp_search.logs.record import make_record
from qpp_search.pipeline.conclusion import empty_block
from qpp_search.pipeline.drivers import TaskRun, ThreadRun
from qpp_search.pipeline.exchange import Exchange, internal_error, responses_in
from qpp_search.pipeline.memory import Memory
from qpp_search.pipeline.restraint import Restraint
from qpp_search.runtime.pool import Pool

Run = TypeVar("Run", ThreadRun, TaskRun)
Arguments = tuple[str, tuple[Any, ...], dict[str, Any]]  # of `perform_request`, from the URL on

_QUICK_DEPTH = 100  # deeper vectors take long enough to belong outside an event loop


class Interceptor:
    """The state of one wrapped transport in one process. After a fork, make a new one."""

    def __init__(self, adapter: Adapter, settings: Settings, is_async: bool) -> None:
        self.pid = os.getpid()
        self._adapter = adapter
        self._settings = settings
        self._options = options = settings.options
        self._memory = Memory()
        self._restraint = Restraint()
        self._pool = Pool(CONNECTIONS)
        self._log = Log(settings.sinks)
        self._random = random.Random()  # not the app's, which it may have seeded
        self._callback_failures = 0
        self._background = (
            Background(adapter, is_async, options.deadline, self._begin, self._report)
            if options.background
            else None
        )
        deep = max(options.needs.documents, options.needs.points) > _QUICK_DEPTH
        self._slow = bool(options.judge) or deep

    def search(self, send: Callable[[], Any], arguments: Arguments) -> Any:
        call, run = self._before(arguments, partial(ThreadRun, pool=self._pool))
        try:
            result = send()
            if isinstance(run, ThreadRun):
                started = self._serve(run, result)
                run.finish()
        except BaseException as error:
            _abandon(run, error)
            raise
        if isinstance(run, ThreadRun):
            self._attach(run.exchange, started, result)
        else:
            self._pass(call, run, arguments[0], result)
        return result

    async def search_async(self, send: Callable[[], Awaitable[Any]], arguments: Arguments) -> Any:
        call, run = self._before(arguments, TaskRun)
        try:
            result = await send()
            if isinstance(run, TaskRun):
                started = self._serve(run, result)
                await run.finish()
        except BaseException as error:
            _abandon(run, error)
            raise
        if not isinstance(run, TaskRun):
            self._pass(call, run, arguments[0], result)
        elif self._slow:
            await asyncio.to_thread(run.exchange.predictions)
        if isinstance(run, TaskRun):
            self._attach(run.exchange, started, result)
        return result

    def flush(self) -> None:
        if self._background:
            self._background.close()
        self._log.close()

    def hang_up(self) -> list[Any]:
        return [] if self._background else self._adapter.close()

    def counters(self) -> dict[str, int]:
        return {
            "background_dropped": self._background.worker.dropped if self._background else 0,
            "log_dropped": self._log.dropped,
            "callback_failures": self._callback_failures,
            "cache_hits": self._memory.vectors.hits,
            "cache_misses": self._memory.vectors.misses,
            "cache_bytes": self._memory.nbytes,
        }

    def _begin(self, calls: list[AppCall]) -> Exchange:
        return Exchange(calls, self._options, self._memory, self._restraint)

    def _before(
        self, arguments: Arguments, start: Callable[..., Run]
    ) -> tuple[AppCall | None, Run | Unavailable | None]:
        """The call, and its run inline, or the reason that it has none."""
        if self._options.sample < 1 and self._random.random() >= self._options.sample:
            return None, Unavailable("not_sampled")
        try:
            call = self._adapter.read_call(*arguments)
        except Exception:
            return None, Unavailable("unreadable_request")  # the transport will say why
        if self._background:
            return call, None
        try:
            return call, start(self._begin([call]), self._adapter, self._options.deadline)
        except Exception as error:
            return call, internal_error(error)

    def _serve(self, run: ThreadRun | TaskRun, result: Any) -> float:
        run.exchange.serve([self._adapter.body_of(result)])
        return time.perf_counter()

    def _pass(self, call: AppCall | None, reason: object, url: str, result: Any) -> None:
        """For a call that is not scored inline."""
        try:
            body = self._adapter.body_of(result)
            if self._background:
                if call:
                    self._background.add(call, body)
            elif isinstance(reason, Unavailable):
                status = "error" if reason.code == "internal_error" else "skipped"
                for response in responses_in(body, url):
                    response["qpp"] = empty_block(self._options, status, reason)
        except Exception as error:
            internal_error(error)

    def _attach(self, exchange: Exchange, started: float, result: Any) -> None:
        responses = responses_in(self._adapter.body_of(result), exchange.calls[0].path)
        blocks = self._report(exchange, started)
        if len(blocks) != len(responses):
            blocks = [
                empty_block(self._options, "skipped", Unavailable("no_ranking")) for _ in responses
            ]
        for response, block in zip(responses, blocks, strict=True):
            response["qpp"] = block

    def _report(self, exchange: Exchange, started: float) -> list[dict[str, Any]]:
        predictions = exchange.predictions()
        # In the background, the app has not waited for any of it.
        took = 0.0 if self._background else round((time.perf_counter() - started) * 1000, 3)
        for prediction in predictions:
            prediction.block["took_ms"] = took
            if self._settings.sinks or self._settings.on_prediction:
                try:
                    record = make_record(prediction, self._settings.redact)
                except Exception as error:
                    internal_error(error)
                else:
                    self._log.add(record)
                    self._call_back(record)
        return [prediction.block for prediction in predictions]

    def _call_back(self, record: dict[str, Any]) -> None:
        try:
            if self._settings.on_prediction:
                self._settings.on_prediction(record)
        except Exception:
            self._callback_failures += 1
            if self._callback_failures == 1:
                logging.getLogger("qpp_search").warning(
                    "on_prediction raised. Further failures are only counted.", exc_info=True
                )


def _abandon(run: object, error: BaseException) -> None:
    if isinstance(run, ThreadRun | TaskRun):
        run.give_up()
        run.exchange.abandon(error)
