"""Takes a search to the engine, and its reply to the scorer and then to the caller."""

import asyncio
import re
from contextlib import suppress

from qpp_search._clients.interceptor import Interceptor, deliver
from qpp_search._context import context
from qpp_search._dsl.call import AppCall
from qpp_search._dsl.reasons import Unavailable, internal_error
from qpp_search._dsl.search import MAX_BODY_BYTES
from qpp_search._prediction import Prediction
from qpp_search._proxy.coding import decompressed
from qpp_search._proxy.connection import EngineConnection
from qpp_search._proxy.headers import HOP_BY_HOP, context_in, end_to_end, verdict_headers
from qpp_search._proxy.incoming import Incoming
from qpp_search._proxy.metrics import ProxyMetrics
from qpp_search._proxy.reply import SearchReply
from qpp_search._proxy.sender import ProxySender, caller_of
from qpp_search._proxy.upstream import EnginePool, Outgoing, Upstream
from qpp_search._scoring.options import Options
from qpp_search._scoring.result import empty_block
from qpp_search._scoring.scorer import Finish

_OTHER_FORMAT = re.compile("yaml|cbor|smile", re.IGNORECASE)
_OF_THE_OLD_BODY = HOP_BY_HOP | {b"content-length", b"content-md5", b"content-digest", b"etag"}


class _EngineStatusError(Exception):
    """Tells the scorer that the engine did not serve the search."""

    def __init__(self, status_code: int) -> None:
        self.status_code = status_code


class SearchRelay:
    """The proxy's caller of the scorer."""

    def __init__(
        self, upstream: Upstream, pool: EnginePool, options: Options, metrics: ProxyMetrics
    ) -> None:
        self._sender = ProxySender(upstream, options.background)
        self._interceptor = Interceptor(options, self._sender, read_call)
        self._pool, self._options, self._metrics = pool, options, metrics

    async def serve(self, request: Incoming) -> None:
        """Answer with the engine's reply, and with the blocks if they can be had."""
        search = await request.outgoing(MAX_BODY_BYTES)
        reply = None
        try:
            with (
                context(**context_in(request.headers)),
                suppress(_EngineStatusError),
                self._interceptor.around(request.path, search) as finish,
            ):
                reply = await self._pool.send(search)
                _check(reply)
                return await self._answer(request, reply, finish)
            assert reply
            await request.relay(reply)
        finally:
            if reply:
                self._pool.release(reply)

    async def observe(self, request: Incoming, search: Outgoing, harmless: Outgoing) -> None:
        """Score `search` by the reply to `harmless`, for the log and the metrics alone."""
        with context(**context_in(request.headers)), suppress(_EngineStatusError):
            if reason := self._interceptor.reason_to_pass(request.path):
                self._excuse(Unavailable(reason))
                return
            with self._interceptor.scoring(request.path, search) as finish:
                reply = await self._pool.send(harmless)
                try:
                    _check(reply)
                    body = await reply.read(MAX_BODY_BYTES + 1)
                    await self._score(request, reply, body, finish)
                finally:
                    self._pool.release(reply)

    def counters(self) -> dict[str, int]:
        """Those of `qpp_search.counters`, and the extra requests."""
        return self._interceptor.counters() | {"extra_requests": self._sender.sent}

    async def close(self) -> None:
        """Score and log what is pending."""
        await asyncio.to_thread(self._interceptor.flush)
        await self._interceptor.hang_up()

    async def _answer(self, request: Incoming, reply: EngineConnection, finish: Finish) -> None:
        body = await reply.read(MAX_BODY_BYTES + 1)
        if self._options.background:
            await request.relay(reply, body)
            await self._score(request, reply, body, finish)
            return
        blocks, scored = await self._score(request, reply, body, finish)
        added, spliced = [], None
        try:
            added = verdict_headers(blocks)
            spliced = scored.with_blocks() if scored and blocks else None
        except Exception as error:
            internal_error(error)
        if spliced:
            await request.answer(200, end_to_end(reply.headers, _OF_THE_OLD_BODY) + added, spliced)
        else:
            await request.relay(reply, body, added)

    async def _score(
        self, request: Incoming, reply: EngineConnection, body: bytes, finish: Finish
    ) -> tuple[list[Prediction], SearchReply | None]:
        """The blocks, and the reply that holds them unless it cannot be read."""
        try:
            scored = SearchReply(request.path, reply.headers, body)
        except Exception as error:
            reason = error if isinstance(error, Unavailable) else internal_error(error)
            return self._excuse(reason), None
        await deliver(finish, scored.parsed)
        self._metrics.count(blocks := scored.blocks)
        return blocks, scored

    def _excuse(self, reason: Unavailable) -> list[Prediction]:
        self._metrics.count(blocks := [empty_block(self._options, reason)])
        return blocks


def read_call(path: str, search: Outgoing) -> AppCall:
    """Raises `Unavailable` unless all of it is here, and both it and its reply are JSON."""
    if search.rest:
        raise Unavailable("too_large", "the size of a request (10 MB)")
    body = decompressed(search.body, search.headers) if search.body else None
    # The engine takes a semicolon for an ampersand.
    query = search.target.partition(b"?")[2].decode(errors="replace").replace(";", "&")
    call = AppCall.read(f"{path}?{query}", None, body, caller_of(search.headers))
    formats = [v.decode("latin-1") for n, v in search.headers if n in (b"accept", b"content-type")]
    if _OTHER_FORMAT.search(" ".join([call.params.get("format", ""), *formats])):
        raise Unavailable("unreadable_request")
    return call


def _check(reply: EngineConnection) -> None:
    if reply.status != 200:
        raise _EngineStatusError(reply.status)
