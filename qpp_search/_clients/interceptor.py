"""Decides what becomes of each search of a wrapped transport. No error of ours leaves here."""

import os
import random
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

from qpp_search._clients.background import Background
from qpp_search._clients.libraries import library_of
from qpp_search._dsl.call import AppCall, Caller
from qpp_search._dsl.endpoints import SearchApi, endpoint_of
from qpp_search._dsl.reasons import Unavailable, internal_error
from qpp_search._scoring.options import Options
from qpp_search._scoring.scorer import Finish, Scorer
from qpp_search._sending import sender_for
from qpp_search._sending.drivers import run_now

_chance = random.SystemRandom()  # not the app's generator, which it may have seeded


class Interceptor:
    """The state of one wrapped transport in one process. After a fork, make a new one."""

    def __init__(self, transport: Any, options: Options, sees_credentials: bool) -> None:
        """Without `sees_credentials`, the app's code may add some after we have read a call."""
        self.pid = os.getpid()
        self._read = partial(library_of(type(transport)).read_arguments, transport)
        self._sees_credentials = sees_credentials or options.single_user
        sender = sender_for(transport, options.single_user, options.background)
        self._scorer = Scorer(options, sender)
        self._background = Background(self._scorer) if options.background else None

    def around(self, url: str, args: Any, kwargs: Any) -> AbstractContextManager[Finish]:
        """Send the app's call inside the `with` block, and then `deliver` its result."""
        scorer = self._scorer
        if unscored := (endpoint_of(url) or SearchApi()).unscored:
            return nullcontext(partial(scorer.excuse, url, Unavailable(unscored)))
        if scorer.options.sample < 1 and _chance.random() >= scorer.options.sample:
            return nullcontext(partial(scorer.excuse, url, Unavailable("not_sampled")))
        try:
            params, body, headers, timeout = self._read(args, kwargs)
            seen = self._sees_credentials
            caller = scorer.sender.identify(url, headers) if seen else Caller({}, known=False)
            call = AppCall.read(url, params, body, caller, timeout)
        except Exception:  # the transport will say why
            return nullcontext(partial(scorer.excuse, url, Unavailable("unreadable_request")))
        if self._background:
            return nullcontext(partial(self._background.add, call))
        return scorer.beside(call)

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


async def deliver(finish: Finish | None, result: Any) -> None:
    """Hand over what the app's `perform_request` returned."""
    try:
        if finish:
            await finish(getattr(result, "body", result))  # Elasticsearch wraps the reply
    except Exception as error:
        internal_error(error)
