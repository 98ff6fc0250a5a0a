"""A way to send requests. A new client library needs one subclass of `Sender`."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from itertools import count
from typing import Any

from qpp_search._sending.http import Http

CONNECTIONS = 64  # to each node


class Sender(ABC):
    """Sends requests of our own to the cluster of one transport.

    They never pass through the transport, which would retry them, mark nodes dead and lend them
    its few connections. We open our own connection to each node that it holds alive.
    """

    def __init__(self, transport: Any, is_async: bool) -> None:
        self.transport = transport
        self.is_async = is_async
        self._own_connections: dict[Hashable, Any] = {}
        self._turns = count()

    @abstractmethod
    def nodes(self) -> list[tuple[Hashable, Any]]:
        """A key and the settings of each node that the transport holds alive."""

    @abstractmethod
    def _connect(self, node: Any) -> Any:
        """A new connection with the node's settings."""

    @abstractmethod
    def _request(
        self, connection: Any, http: Http, headers: dict[str, str], timeout: float | None
    ) -> Any:
        """Send it, and do not raise for an HTTP error."""

    @abstractmethod
    def _reply(self, raw: Any) -> tuple[int, str | bytes]:
        """The status and the body in what `_request` gives."""

    def credentials(self) -> dict[str, str]:
        """Headers that the connections would add for the thread or task that calls this."""
        return {}

    def send(
        self, http: Http, headers: dict[str, str], timeout: float | None, turn: int | None = None
    ) -> Any:
        """The status and body after a single attempt; awaitable if the client is async.

        The nodes take turns, unless `turn` picks one.
        """
        nodes, opened = self.nodes(), self._own_connections
        key, node = nodes[(next(self._turns) if turn is None else turn) % len(nodes)]
        connection = opened.get(key) or opened.setdefault(key, self._connect(node))
        headers = headers | {"content-type": http.content_type}
        raw = self._request(connection, http, headers, timeout)
        return self._awaited(raw) if self.is_async else self._reply(raw)

    async def _awaited(self, raw: Any) -> tuple[int, str | bytes]:
        return self._reply(await raw)

    def close(self) -> list[Any]:
        """Close our connections. With an async client, await each item of the result."""
        opened, self._own_connections = self._own_connections, {}
        return [connection.close() for connection in opened.values()]
