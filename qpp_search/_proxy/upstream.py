"""The one engine that the proxy talks to, and the connections that it keeps open to it."""

import asyncio
import os
import ssl
import time
from collections import deque
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import NamedTuple

from qpp_search._proxy.connection import EngineConnection
from qpp_search._proxy.failures import UpstreamConnectionError
from qpp_search._proxy.headers import Headers

_CONNECT_SECONDS = 10
_IDLE_SECONDS = 30  # load balancers close an idle connection after a minute, or later


@dataclass(frozen=True, eq=False)
class Upstream:
    """Where the engine is."""

    host: str
    port: int
    prefix: str = ""  # of every path
    tls: ssl.SSLContext | None = None
    timeout: float | None = None  # the longest silence, in seconds

    @property
    def authority(self) -> bytes:
        """The value of `Host`."""
        host = f"[{self.host}]".encode() if ":" in self.host else self.host.encode("idna")
        return host if self.port == (443 if self.tls else 80) else b"%b:%d" % (host, self.port)


class Outgoing(NamedTuple):
    """A request for the engine. Its headers lack `Host` and those that frame the body."""

    method: str
    target: bytes
    headers: Headers
    body: bytes | None
    rest: AsyncIterator[bytes] | None = None  # of a body that is still arriving
    length: int | None = None  # of all that body, if it is known


class EnginePool:
    """Connections on one event loop. A request is sent once, and never to another address."""

    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream
        self._prefix, self._authority = upstream.prefix.encode(), upstream.authority
        self._idle: deque[tuple[EngineConnection, float]] = deque()  # each with its expiry

    async def send(self, request: Outgoing) -> EngineConnection:
        """A connection on which the reply's head has come. Hand it to `release` afterwards."""
        method, target, headers, body, rest, length = request
        lines = [b"%b %b%b HTTP/1.1" % (method.encode(), self._prefix, target)]
        lines += [b"host: " + self._authority, *map(b": ".join, headers)]
        if rest and length is None:
            lines.append(b"transfer-encoding: chunked")
            body, rest = _chunk(body), _chunked(rest)
        elif body is not None:
            lines.append(b"content-length: %d" % (length if rest and length else len(body)))
        connection = self._reuse() or await self._connect()
        try:
            await connection.ask(b"\r\n".join((*lines, b"", body or b"")), rest)
        except BaseException:
            connection.close()
            raise
        return connection

    def release(self, connection: EngineConnection) -> None:
        """Keep it for the next request, or close it if it is in the middle of one."""
        if connection.is_reusable:
            self._idle.append((connection, time.monotonic() + _IDLE_SECONDS))
        else:
            connection.close()

    async def close(self) -> None:
        """Close the idle connections."""
        while self._idle:
            self._idle.pop()[0].close()

    def _reuse(self) -> EngineConnection | None:
        idle, now = self._idle, time.monotonic()
        while idle and idle[0][1] < now:
            idle.popleft()[0].close()
        while idle:
            if (connection := idle.pop()[0]).is_reusable:
                return connection
        return None

    async def _connect(self) -> EngineConnection:
        upstream, loop = self._upstream, asyncio.get_running_loop()
        made = EngineConnection(upstream.timeout)
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                await loop.create_connection(
                    lambda: made, upstream.host, upstream.port, ssl=upstream.tls
                )
        except OSError as error:
            raise UpstreamConnectionError(_cause(error)) from None
        return made


def _cause(error: OSError) -> str:
    """Without the engine's address, which callers need not learn."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return "its certificate is not trusted for this name; see --ca-cert"
    if isinstance(error, ssl.SSLError):
        return "TLS could not be agreed; check the scheme in --url"
    if error.errno and error.errno > 0:
        return os.strerror(error.errno).lower()
    return "its name is unknown" if error.errno else "it does not accept connections"


def _chunk(data: bytes | None) -> bytes:
    return b"%x\r\n%b\r\n" % (len(data), data) if data else b""


async def _chunked(parts: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    async for part in parts:
        yield _chunk(part)
    yield b"0\r\n\r\n"
