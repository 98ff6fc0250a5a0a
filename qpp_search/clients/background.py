"""Background mode: calls wait in a bounded queue, and one thread scores them in batches."""

import asyncio
import socket
from collections.abc import Callable, Hashable
from typing import Any

from msgspec import json

from qpp_search.adapters.base import Adapter
from qpp_search.adapters.calls import AppCall
from qpp_search.pipeline.drivers import TaskRun, ThreadRun
from qpp_search.pipeline.exchange import Exchange
from qpp_search.pipeline.prediction import Prediction
from qpp_search.runtime.pool import Pool
from qpp_search.runtime.worker import Worker

QUEUE_BYTES = 32 * 2**20
_CALL_BYTES = 3_000  # so the queue holds about 10,000 calls at the most
_BATCH = 16
_DEADLINE = 5.0  # nobody waits for a batch, so a short deadline would only lose predictions

_snapshot = json.Encoder(enc_hook=str, decimal_format="number").encode
# The parts of a reply that are read. Its aggregations may be large.
_READ = ("hits", "_shards", "timed_out", "error", "responses")


class _Loop(asyncio.SelectorEventLoop):
    async def getaddrinfo(self, *args: Any, **kwargs: Any) -> Any:
        # Not in an executor, which takes no work once Python has begun to exit.
        return socket.getaddrinfo(*args, **kwargs)


class Background:
    """An async client gets a loop of our own, which outlives the app's and never delays it."""

    def __init__(
        self,
        adapter: Adapter,
        pool: Pool | None,  # None for an async client
        deadline: float | None,
        begin: Callable[[list[AppCall]], Exchange],
        publish: Callable[[list[Prediction]], None],
    ) -> None:
        self.worker = Worker("background queue", self._score, capacity=QUEUE_BYTES, batch=_BATCH)
        self._adapter = adapter
        self._deadline = deadline and max(deadline, _DEADLINE)
        self._begin = begin
        self._publish = publish
        self._pool = pool
        self._loop: _Loop | None = None

    def add(self, call: AppCall, body: object) -> None:
        """The reply is copied, since the app may change it."""
        if isinstance(body, dict):
            copy = _snapshot({key: body[key] for key in _READ if key in body})
            self.worker.put((call, copy), len(copy) + len(call.body or b"") + _CALL_BYTES)

    def close(self) -> None:
        self.worker.put(None)
        self.worker.flush()

    def _score(self, items: list[tuple[AppCall, bytes] | None]) -> None:
        groups: dict[Hashable, list[tuple[AppCall, bytes]]] = {}
        for item in filter(None, items):
            groups.setdefault(item[0].identity, []).append(item)
        for group in groups.values():
            exchange = self._begin([call for call, _ in group])
            bodies = [json.decode(copy) for _, copy in group]
            exchange.serve(bodies)  # first, so that no probe asks for what a page holds
            if self._pool:
                ThreadRun(exchange, self._adapter, self._deadline, self._pool).finish(bodies)
            else:
                self._loop = self._loop or _Loop()
                self._loop.run_until_complete(self._run(exchange, bodies))
            self._publish(exchange.predictions())
        if None in items:
            self._hang_up()

    async def _run(self, exchange: Exchange, bodies: list[object]) -> None:
        await TaskRun(exchange, self._adapter, self._deadline).finish(bodies)

    def _hang_up(self) -> None:
        closing = self._adapter.close()
        if self._loop:
            for each in closing:
                self._loop.run_until_complete(each)
            self._loop.close()
            self._loop = None
