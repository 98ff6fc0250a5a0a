"""A caller's request, and the way to answer it."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from qpp_search._proxy.connection import EngineConnection
from qpp_search._proxy.failures import ProxyError
from qpp_search._proxy.headers import NOT_FOR_THE_ENGINE, Headers, end_to_end, header
from qpp_search._proxy.upstream import Outgoing

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

_WATCH_AFTER = 0.05  # seconds; most requests end sooner, and so save the task that watches


class Incoming:
    """Make it in the task that serves it. That task is cancelled if the caller hangs up."""

    def __init__(self, scope: Message, receive: Receive, send: Send) -> None:
        self.method: str = scope["method"]
        self.path: str = scope["raw_path"].decode()  # still percent-encoded
        self.query: bytes = scope["query_string"]
        self.headers: Headers = scope["headers"]
        self.status = 0  # until the answer has begun
        self.has_left = False
        self._receive, self._send = receive, send
        self._task = asyncio.current_task()
        self._has_more = True
        self._watch: asyncio.TimerHandle | asyncio.Task[None] | None = None

    async def outgoing(self, enough: int = 0) -> Outgoing:
        """The same request for the engine. Past `enough` bytes, its body is left to stream."""
        length = header(self.headers, b"content-length")
        coding = header(self.headers, b"transfer-encoding")
        if coding and coding.lower() != b"chunked":
            raise ProxyError(501, "bad_request", "The only transfer coding allowed is chunked.")
        parts = [await self._next()]
        size = len(parts[0])
        while self._has_more and size <= enough:
            parts.append(await self._next())
            size += len(parts[-1])
        return Outgoing(
            self.method,
            self.path.encode() + (self.query and b"?" + self.query),
            end_to_end(self.headers, NOT_FOR_THE_ENGINE),
            b"".join(parts) if length or coding else None,
            self._rest() if self._has_more else None,
            int(length) if length else None,
        )

    async def answer(self, status: int, headers: Headers, body: bytes) -> None:
        """`headers` lack the body's length."""
        await self._begin(status, [*headers, (b"content-length", b"%d" % len(body))])
        await self._write(body, more=False)

    async def relay(
        self, reply: EngineConnection, start: bytes = b"", added: Headers | None = None
    ) -> None:
        """Stream the engine's reply, of whose body `start` has been read already."""
        await self._begin(reply.status, end_to_end(reply.headers) + (added or []))
        part = start or await reply.read()
        while reply.has_more:
            await self._write(part, more=True)
            part = await reply.read()
        await self._write(part, more=False)

    def stop_watching(self) -> None:
        """From now on, the work goes on whether or not the caller stays."""
        if self._watch:
            self._watch.cancel()

    async def _begin(self, status: int, headers: Headers) -> None:
        self.status = status
        await self._send({"type": "http.response.start", "status": status, "headers": headers})

    async def _write(self, body: bytes, more: bool) -> None:
        if not more:
            self.stop_watching()
        await self._send({"type": "http.response.body", "body": body, "more_body": more})

    async def _next(self) -> bytes:
        message = await self._receive()
        if message["type"] == "http.disconnect":
            self._give_up()
            raise asyncio.CancelledError
        self._has_more = message["more_body"]
        if not self._has_more:
            self._watch = asyncio.get_running_loop().call_later(_WATCH_AFTER, self._start_watching)
        body: bytes = message["body"]
        return body

    async def _rest(self) -> AsyncIterator[bytes]:
        while self._has_more:
            yield await self._next()

    def _start_watching(self) -> None:
        async def watch() -> None:
            while (await self._receive())["type"] != "http.disconnect":
                pass
            self._give_up()

        self._watch = asyncio.create_task(watch())

    def _give_up(self) -> None:
        self.has_left = True
        if self._task:
            self._task.cancel()
