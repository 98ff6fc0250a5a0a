"""Background mode: calls wait in a bounded queue, and one thread scores them in batches."""

import asyncio
import socket
from collections.abc import Hashable
from typing import Any

from msgspec import json

from qpp_search._dsl.call import AppCall
from qpp_search._runtime.worker import Worker
from qpp_search._scoring.scorer import Scorer
from qpp_search._sending.drivers import run_now

QUEUE_BYTES = 32 * 2**20
_CALL_BYTES = 3_000  # so the queue holds about 10,000 calls at the most
_BATCH = 16

_snapshot = json.Encoder(enc_hook=str, decimal_format="number").encode
# The parts of a reply that are read. Its aggregations may be large.
_READ = ("hits", "_shards", "timed_out", "error", "responses")


class _Loop(asyncio.SelectorEventLoop):
    """Resolves names without an executor, which takes no work once Python has begun to exit."""

    async def getaddrinfo(self, *args: Any, **kwargs: Any) -> Any:
        return socket.getaddrinfo(*args, **kwargs)


class Background:
    """An async client gets a loop of our own, which outlives the app's and never delays it."""

    def __init__(self, scorer: Scorer) -> None:
        self.worker = Worker("background queue", self._score, capacity=QUEUE_BYTES, batch=_BATCH)
        self._scorer = scorer
        self._loop: _Loop | None = None

    async def add(self, call: AppCall, reply: object) -> None:
        """Queue a call. The reply is copied, since the app may change it."""
        if isinstance(reply, dict):
            copy = _snapshot({key: reply[key] for key in _READ if key in reply})
            self.worker.put((call, copy), len(copy) + len(call.body or b"") + _CALL_BYTES)

    def close(self) -> None:
        """Wait for the queue to empty, and close our connections."""
        self.worker.put(None)
        self.worker.flush()

    def _score(self, items: list[tuple[AppCall, bytes] | None]) -> None:
        groups: dict[Hashable, list[tuple[AppCall, bytes]]] = {}
        for item in filter(None, items):
            groups.setdefault(item[0].identity, []).append(item)
        for group in groups.values():
            replies = [json.decode(copy) for _, copy in group]
            self._run(self._scorer.score([call for call, _ in group], replies))
        if None in items:
            for closing in filter(None, self._scorer.sender.close()):
                self._run(closing)
            if self._loop:
                self._loop.close()
                self._loop = None

    def _run(self, job: Any) -> object:
        if not self._scorer.sender.is_async:
            return run_now(job)
        self._loop = self._loop or _Loop()
        return self._loop.run_until_complete(job)
