"""One HTTP/1.1 connection to the engine.

It stands directly on llhttp, through httptools. A general client rewrites paths and headers,
and costs more time than all the rest of the proxy.
"""

import asyncio
from collections.abc import AsyncIterator
from typing import cast

import httptools

from qpp_search._proxy.failures import UpstreamConnectionError, UpstreamTimeoutError
from qpp_search._proxy.headers import Headers, header

_BUFFER_BYTES = 2**18  # of a reply; past it, the engine waits for the caller to read


class EngineConnection(asyncio.Protocol):
    """Carries one request at a time, and holds the reply to it."""

    def __init__(self, timeout: float | None) -> None:
        """`timeout` is the longest silence, in seconds."""
        self.status = 0  # until the reply's head has come
        self.headers: Headers = []
        self._timeout = timeout
        self._loop = asyncio.get_running_loop()
        self._transport: asyncio.Transport
        self._parser: httptools.HttpResponseParser | None = None  # None while no reply is due
        self._chunks: list[bytes] = []
        self._buffered = 0
        self._is_head = self._keeps_alive = False
        self._failure: Exception | None = None
        self._news: asyncio.Future[None] | None = None
        self._upload: asyncio.Task[None] | None = None
        self._writable = asyncio.Event()
        self._writable.set()

    @property
    def has_more(self) -> bool:
        """Whether a part of the reply is still to be read."""
        return self._parser is not None or bool(self._chunks)

    @property
    def is_reusable(self) -> bool:
        """Whether it is open, with nothing left of the last request or reply."""
        is_busy = self.has_more or (self._upload is not None and not self._upload.done())
        return self._keeps_alive and not (is_busy or self._transport.is_closing())

    async def ask(self, start: bytes, rest: AsyncIterator[bytes] | None) -> None:
        """Send a request, and wait for the head of the reply, which may come before `rest` ends."""
        self.status, self.headers, self._keeps_alive = 0, [], False
        self._is_head = start.startswith(b"HEAD ")
        self._parser = httptools.HttpResponseParser(self)
        if not self._transport.is_closing():
            self._transport.write(start)
        self._upload = self._loop.create_task(self._send(rest)) if rest else None
        while not self.status:
            await self._wait()

    async def read(self, enough: int = 1) -> bytes:
        """The next part of the body: at least `enough` bytes, or all that is left."""
        parts, size = [], 0
        while True:
            parts += self._chunks
            size += self._buffered
            if self._buffered > _BUFFER_BYTES and not self._transport.is_closing():
                self._transport.resume_reading()
            self._chunks, self._buffered = [], 0
            if size >= enough or self._parser is None:
                return b"".join(parts)
            await self._wait()

    def close(self) -> None:
        """The engine cancels a search whose connection closes."""
        if self._upload:
            self._upload.cancel()
        self._transport.abort()

    async def _send(self, rest: AsyncIterator[bytes]) -> None:
        async for chunk in rest:
            await self._writable.wait()
            if self._transport.is_closing():
                return
            self._transport.write(chunk)
            self._wake()  # an engine that reads is not silent

    async def _wait(self) -> None:
        if self._failure:
            raise self._failure
        self._news = self._loop.create_future()
        if self._timeout is None:
            return await self._news
        try:
            await asyncio.wait_for(self._news, self._timeout)
        except TimeoutError:
            raise UpstreamTimeoutError from None

    def _wake(self) -> None:
        if self._news and not self._news.done():
            self._news.set_result(None)

    # What the event loop calls.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if self._parser is None:  # nobody asked, and the next caller must not get it
            self._transport.abort()
            return
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserError, httptools.HttpParserUpgrade:
            self._failure = UpstreamConnectionError("its reply is not HTTP")
            self._transport.abort()
        if self._buffered > _BUFFER_BYTES and not self._transport.is_closing():
            self._transport.pause_reading()
        self._wake()

    def connection_lost(self, error: Exception | None) -> None:
        is_framed = any(header(self.headers, n) for n in (b"content-length", b"transfer-encoding"))
        if self.status and not (is_framed or error or self._failure):
            self._parser = None  # such a body ends with its connection
        self._failure = self._failure or UpstreamConnectionError("it closed before its reply ended")
        self._writable.set()
        self._wake()

    def pause_writing(self) -> None:
        self._writable.clear()

    def resume_writing(self) -> None:
        self._writable.set()

    # What the parser calls.

    def on_message_begin(self) -> None:
        if self.status:
            raise ValueError("a second reply")

    def on_header(self, name: bytes, value: bytes) -> None:
        if not self.status:  # else it is a trailer
            self.headers.append((name.lower(), value))

    def on_headers_complete(self) -> None:
        assert self._parser
        if (status := self._parser.get_status_code()) < 200:  # the real reply follows
            self.headers = []
            return
        self.status, self._keeps_alive = status, self._parser.should_keep_alive()
        if self._is_head:  # the parser does not know that no body follows
            self._parser = None

    def on_body(self, chunk: bytes) -> None:
        self._chunks.append(chunk)
        self._buffered += len(chunk)

    def on_message_complete(self) -> None:
        if self.status:
            self._parser = None
