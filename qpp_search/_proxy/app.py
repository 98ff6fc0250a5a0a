"""The ASGI application of one worker: it decides which way each request goes."""

import asyncio
import logging
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from opensearchpy import Transport

from qpp_search._clients.wrapping import ready_options
from qpp_search._dsl.endpoints import is_search
from qpp_search._dsl.search import MAX_BODY_BYTES
from qpp_search._proxy import mirror
from qpp_search._proxy.failures import ProxyError, UpstreamTimeoutError
from qpp_search._proxy.headers import header
from qpp_search._proxy.incoming import Incoming, Message, Receive, Send
from qpp_search._proxy.metrics import CONTENT_TYPE, ProxyMetrics
from qpp_search._proxy.searches import SearchRelay
from qpp_search._proxy.upstream import EnginePool, Upstream
from qpp_search._sending.http import TAG

MOST_MIRRORED = 128  # searches under way in one worker
_MIRRORED_SECONDS = 60  # no caller is there to give up on one
_JSON = [(b"content-type", b"application/json; charset=UTF-8")]
_PARENT_FOLDER = re.compile(r"[/\\]\.\.([/\\;]|$)")


class ProxyApp:
    """`keywords` are those of `wrap`. Raises `OptionError` for a bad one."""

    def __init__(self, upstream: Upstream, keywords: Mapping[str, Any], is_mirror: bool) -> None:
        self._upstream, self._is_mirror = upstream, is_mirror
        self._metrics = ProxyMetrics()
        self._on_prediction = keywords.get("on_prediction")
        if keywords.get("mode") == "background":  # its blocks come only with the records
            keywords = {**keywords, "on_prediction": self._count_record}
        self._pool = EnginePool(upstream)
        options = ready_options(Transport, dict(keywords))
        self.searches = SearchRelay(upstream, self._pool, options, self._metrics)
        self._mirrored = 0

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        """Serve one request, or see the worker through its life."""
        if scope["type"] == "lifespan":
            return await self._live(receive, send)
        request = Incoming(scope, receive, send)
        if request.path.startswith("/_qpp/"):
            return await self._show(request)
        is_scored = is_search(request.method, request.path)
        try:
            await self._route(request, is_scored)
        except ProxyError as error:
            await self._fail(request, error)
        except asyncio.CancelledError:
            if not request.has_left:
                await self._fail(request, ProxyError(503, "stopped", "The proxy has stopped."))
        except Exception:
            logging.getLogger("qpp_search").exception("The proxy failed.")
            await self._fail(request, ProxyError(500, "internal_error", "The proxy has a bug."))
        finally:
            request.stop_watching()
            self._metrics.count_request(is_scored, request.status)
        return None

    async def _route(self, request: Incoming, is_scored: bool) -> None:
        self._check_target(request)
        if self._is_mirror:
            await self._mirror(request)
        elif is_scored and not _is_extra(request):
            await self.searches.serve(request)
        else:
            await self._pass_on(request)

    def _check_target(self, request: Incoming) -> None:
        if not request.path.startswith("/"):
            raise ProxyError(400, "bad_request", "A request's target must be a path.")
        if self._upstream.prefix and _PARENT_FOLDER.search(unquote(request.path)):
            raise ProxyError(400, "bad_request", "A path may not lead out of the one in --url.")

    async def _pass_on(self, request: Incoming) -> None:
        reply = await self._pool.send(await request.outgoing())
        try:
            await request.relay(reply)
        finally:
            self._pool.release(reply)

    async def _mirror(self, request: Incoming) -> None:
        mirror.check_is_search(request.method, request.path)
        search = await request.outgoing(MAX_BODY_BYTES)
        if self._mirrored >= MOST_MIRRORED:
            raise ProxyError(429, "mirror_full", "Too many mirrored searches are under way.")
        harmless = mirror.harmless(request.path, search)
        self._mirrored += 1
        try:
            # At once, since nginx holds its client's next request until the mirror has answered.
            await request.answer(202, _JSON, b"{}")
            if not _is_extra(request):
                async with asyncio.timeout(_MIRRORED_SECONDS):
                    await self.searches.observe(request, search, harmless)
        except TimeoutError:
            raise UpstreamTimeoutError from None
        finally:
            self._mirrored -= 1

    async def _show(self, request: Incoming) -> None:
        page = request.path if request.method in ("GET", "HEAD") else None
        if page == "/_qpp/health":
            await request.answer(200, _JSON, b'{"status":"ok"}')
        elif page == "/_qpp/metrics":
            self._catch_up()
            await request.answer(200, [(b"content-type", CONTENT_TYPE)], self._metrics.page())
        else:
            hint = "GET /_qpp/health or /_qpp/metrics."
            await self._fail(request, ProxyError(404, "bad_request", hint))

    async def _fail(self, request: Incoming, error: ProxyError) -> None:
        """An answer that has begun is left unfinished, so the caller sees that it was cut."""
        self._metrics.count_error(error.kind)
        if not request.status:
            await request.answer(error.status, _JSON, error.body)

    async def _live(self, receive: Receive, send: Send) -> None:
        await receive()
        await send({"type": "lifespan.startup.complete"})
        stopping = asyncio.ensure_future(receive())
        while not stopping.done():  # another worker may be the one that is asked for metrics
            await asyncio.wait([stopping], timeout=1)
            self._catch_up()
        await self.searches.close()
        await self._pool.close()
        await send({"type": "lifespan.shutdown.complete"})

    def _catch_up(self) -> None:
        self._metrics.catch_up(self.searches.counters())

    def _count_record(self, record: dict[str, Any]) -> None:
        self._metrics.count([record["qpp"]])
        if self._on_prediction:
            self._on_prediction(record)


def _is_extra(request: Incoming) -> bool:
    """Whether a scorer sent it: a wrapped client's, or ours if it is mirrored back to us."""
    return header(request.headers, b"x-opaque-id").partition(b"/")[0] == TAG.encode()
