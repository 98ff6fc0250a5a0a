"""Two things that uvicorn's HTTP protocol lacks: a limit on a head, and ignoring `Upgrade`."""

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from qpp_search._proxy.headers import end_to_end

MOST_HEAD_BYTES = 2**17
_UPGRADE = frozenset((b"connection", b"upgrade"))


class CallerProtocol(HttpToolsProtocol):
    """The parser skips the body of a request that offers an upgrade, as the JDK's client does.

    So the head of such a request is parsed again without the offer. `CONNECT` is refused.
    """

    _head_bytes: int | None = None  # None outside a head
    _plain_head = b""

    def data_received(self, data: bytes | memoryview) -> None:
        super().data_received(data)
        if self._head_bytes is not None and not self.transport.is_closing():
            self._head_bytes += len(data)
            if self._head_bytes > MOST_HEAD_BYTES:
                self.send_400_response("The request's headers are too large.")

    def on_message_begin(self) -> None:
        self._head_bytes = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        if not self.parser.should_upgrade():
            return super().on_headers_complete()
        if (method := self.parser.get_method()) == b"CONNECT":
            raise httptools.HttpParserError("The proxy opens no tunnel.")
        lines = map(b": ".join, end_to_end(self.headers, _UPGRADE))
        self._plain_head = b"\r\n".join((b"%b %b HTTP/1.1" % (method, self.url), *lines, b"\r\n"))
        return None

    def on_message_complete(self) -> None:
        if not self._plain_head:
            super().on_message_complete()

    def _unsupported_upgrade_warning(self) -> None:
        """It is called between the head and the body."""
        head, self._plain_head = self._plain_head, b""
        self.parser = httptools.HttpRequestParser(self)
        self.data_received(head)
