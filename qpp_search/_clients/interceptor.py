"""Decides what becomes of each search of a wrapped transport or of the proxy.

No error of ours leaves here.
"""

import os
import random
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

from qpp_search._clients.background import Background
from qpp_search._dsl.call import AppCall
from qpp_search._dsl.endpoints import SearchApi, endpoint_of
from qpp_search._dsl.reasons import Unavailable, internal_error
from qpp_search._scoring.options import Options
from qpp_search._scoring.scorer import Finish, Scorer
from qpp_search._sending.drivers import run_now
from qpp_search._sending.sender import Sender

_chance = random.SystemRandom()  # not the app's generator, which it may have seeded


class Interceptor:
    """The state of one source of searches in one process. After a fork, make a new one."""

    def __init__(self, options: Options, sender: Sender, read: Callable[..., AppCall]) -> None:
        """`read` takes a URL and the rest of a request, as they are given to `around`."""
        self.pid = os.getpid()
        self._read = read
        self._scorer = Scorer(options, sender)
        self._background = Background(self._scorer) if options.background else None

    def around(self, url: str, *request: Any) -> AbstractContextManager[Finish]:
        """Send the app's call inside the `with` block, and then `deliver` its result."""
        if reason := self.reason_to_pass(url):
            return self._excusing(url, reason)
        return self.scoring(url, *request)

    def reason_to_pass(self, url: str) -> str | None:
        """Why a call is not to be scored. It draws the sample, so ask once for each call."""
        sample = self._scorer.options.sample
        if unscored := (endpoint_of(url) or SearchApi()).unscored:
            return unscored
        return "not_sampled" if sample < 1 and _chance.random() >= sample else None

    def scoring(self, url: str, *request: Any) -> AbstractContextManager[Finish]:
        """Like `around`, for a call that has no `reason_to_pass`."""
        try:
            call = self._read(url, *request)
        except Exception:  # the transport or the engine will say why
            return self._excusing(url, "unreadable_request")
        if self._background:
            return nullcontext(partial(self._background.add, call))
        return self._scorer.beside(call)

    def flush(self) -> None:
        """Wait until what is pending has been scored and logged."""
        if self._background:
            self._background.flush()
            run_now(self._scorer.hang_up())
        self._scorer.publisher.log.close()

    async def hang_up(self) -> None:
        """Close our connections, unless they are background mode's, which `flush` closes."""
        if not self._background:
            await self._scorer.hang_up()

    def forget(self) -> None:
        """Empty the caches."""
        self._scorer.forget()

    def counters(self) -> dict[str, int]:
        """See `qpp_search.counters`."""
        publisher, caches, memory = self._scorer.publisher, self._scorer.caches, self._scorer.memory
        return {
            "background_dropped": self._background.dropped if self._background else 0,
            "log_dropped": publisher.log.dropped,
            "callback_failures": publisher.callback_failures,
            "predictions_reused": memory.reused,
            "cache_hits": caches.vectors.hits,
            "cache_misses": caches.vectors.misses,
            "cache_bytes": caches.nbytes + memory.entries.nbytes,
        }

    def _excusing(self, url: str, reason: str) -> AbstractContextManager[Finish]:
        return nullcontext(partial(self._scorer.excuse, url, Unavailable(reason)))


async def deliver(finish: Finish | None, result: Any) -> None:
    """Hand over what the app's `perform_request` returned."""
    try:
        if finish:
            await finish(getattr(result, "body", result))  # Elasticsearch wraps the reply
    except Exception as error:
        internal_error(error)
