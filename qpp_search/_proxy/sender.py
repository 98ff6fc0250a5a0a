"""Sends the scorer's extra requests to the upstream, with the headers of whoever searched."""

import asyncio
from typing import Any
from urllib.parse import urlencode

from qpp_search._dsl.call import Caller
from qpp_search._proxy.headers import Headers
from qpp_search._proxy.upstream import EnginePool, Outgoing, Upstream
from qpp_search._sending.http import Http, own_headers
from qpp_search._sending.sender import CONNECTIONS, ClusterNode, Sender

_REPEAT = "\n"  # parts the values of a repeated header, since no value can hold it
_OF_ONE_REQUEST = {b"accept-encoding", b"content-md5", b"content-digest", b"digest"}
_SIGNATURES = ("aws4-", "digest ", "negotiate ", "ntlm ")  # each is good for one request only
_MOST_BYTES = 2**27  # of a reply; the scorer refuses a far smaller one


class _BoundedPool(EnginePool):
    """Keeps to the limit on connections for extra requests."""

    def __init__(self, upstream: Upstream) -> None:
        super().__init__(upstream)
        self._room = asyncio.Semaphore(CONNECTIONS)

    async def fetch(self, request: Outgoing, timeout: float | None) -> tuple[int, bytes]:
        async with asyncio.timeout(timeout), self._room:
            reply = await self.send(request)
            try:
                return reply.status, await reply.read(_MOST_BYTES)
            finally:
                self.release(reply)


class ProxySender(Sender):
    """It has no login of its own."""

    def __init__(self, upstream: Upstream, own_loop: bool) -> None:
        super().__init__(upstream, is_async=True, single_user=False, own_loop=own_loop)
        self.sent = 0

    def nodes(self) -> list[ClusterNode]:
        return [ClusterNode((self.transport.host, self.transport.port), self.transport, None)]

    def _connect(self, settings: Any) -> _BoundedPool:
        return _BoundedPool(settings)

    def _request(
        self, connection: Any, http: Http, headers: dict[str, str], timeout: float | None
    ) -> Any:
        self.sent += 1
        target = f"{http.path}?{urlencode(http.params)}" if http.params else http.path
        listed = [
            (name.encode(), value.encode("latin-1"))
            for name, values in headers.items()
            for value in values.split(_REPEAT)
        ]
        return connection.fetch(Outgoing(http.method, target.encode(), listed, http.body), timeout)

    def _reply(self, raw: Any) -> tuple[int, str | bytes]:
        return raw[0], raw[1]


def caller_of(headers: Headers) -> Caller:
    """Who sends these headers to the engine."""
    given: dict[str, str] = {}
    for key, raw in headers:
        if key not in _OF_ONE_REQUEST:
            name, value = key.decode(), raw.decode("latin-1")
            given[name] = given[name] + _REPEAT + value if name in given else value
    is_signed = given.get("authorization", "").lower().startswith(_SIGNATURES)
    return Caller(own_headers(given), known=not is_signed)
