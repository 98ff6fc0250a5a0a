"""Background mode: calls wait in a bounded queue, and another thread scores them in batches."""

import time
from operator import attrgetter
from typing import NamedTuple

from msgspec import json

from qpp_search._dsl.call import AppCall
from qpp_search._dsl.reasons import Unavailable
from qpp_search._dsl.search import snapshot
from qpp_search._runtime.pool import Pool
from qpp_search._runtime.process import per_process
from qpp_search._runtime.worker import Worker, flush_all
from qpp_search._scoring.deadline import background_deadline
from qpp_search._scoring.scorer import Scorer
from qpp_search._sending.drivers import run_now

QUEUE_BYTES = 32 * 2**20
_CALL_BYTES = 3_000  # so the queue holds about 10,000 calls at the most
_BATCH = 16
_LEAST_TIME, _ENOUGH_TIME = 0.03, 0.3  # between these, a batch needs what the last one took
_SLOW_BATCH, _SIDE_BY_SIDE = 0.1, 4  # on a slow link, a call has no time to wait for a batch

_pool = per_process(lambda: Pool("background", 8))


class _Queued(NamedTuple):
    """A call that waits to be scored."""

    call: AppCall
    reply: bytes
    time: float


class Background:
    """Scores what it has time for. The rest is logged without a verdict, rather than late."""

    def __init__(self, scorer: Scorer) -> None:
        judge, hurried = scorer.options.judge, scorer.options.deadline == "auto"
        # No deadline bounds a judge, so each of its verdicts is logged before the next is begun.
        batch = 1 if hurried and judge else _BATCH
        count = _SIDE_BY_SIDE if hurried and not judge else 1
        share = QUEUE_BYTES // count
        self._workers = [
            Worker("background queue", self._score, _pool(), share, batch) for _ in range(count)
        ]
        self._scorer = scorer
        self._last_took = 0.0

    @property
    def dropped(self) -> int:
        """The calls that found the queue full."""
        return sum(worker.dropped for worker in self._workers)

    def flush(self) -> None:
        """Wait until what is queued has been scored."""
        flush_all(self._workers)

    async def add(self, call: AppCall, reply: object) -> None:
        """Queue a call. The reply is copied, since the app may change it."""
        if isinstance(reply, dict):
            copy, headers = snapshot(reply), call.caller.headers.values()
            size = len(copy) + len(call.body or b"") + sum(map(len, headers)) + _CALL_BYTES
            slow = self._last_took > _SLOW_BATCH
            worker = min(self._workers, key=attrgetter("pending")) if slow else self._workers[0]
            worker.put(_Queued(call, copy, time.monotonic()), size)

    def _score(self, queued: list[_Queued]) -> None:
        groups: dict[bytes, list[_Queued]] = {}
        for item in queued:
            groups.setdefault(item.call.caller.identity, []).append(item)
        for group in groups.values():
            calls, replies = [item.call for item in group], [json.decode(i.reply) for i in group]
            ends = background_deadline(self._scorer.options.deadline, group[0].time)
            started = time.monotonic()
            if ends - started < min(self._last_took + _LEAST_TIME, _ENOUGH_TIME):
                run_now(self._scorer.score(calls, replies, hold=Unavailable("fell_behind")))
            else:
                run_now(self._scorer.score(calls, replies, ends))
                self._last_took = time.monotonic() - started
