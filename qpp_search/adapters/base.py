"""What differs between client libraries. A new library needs one subclass of `Adapter`."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from itertools import count
from typing import Any

from qpp_search.adapters.calls import AppCall, Http

CONNECTIONS = 64  # to each node


class Adapter(ABC):
    """Reads the calls of one transport, and sends requests of our own to the same cluster.

    Those never pass through the transport, which would retry them, mark nodes dead and lend them
    its few connections. Each node that it holds alive gets a twin instead.
    """

    def __init__(self, transport: Any) -> None:
        self.transport = transport
        self._twins: dict[Hashable, Any] = {}
        self._turns = count()

    @staticmethod
    @abstractmethod
    def install(client: Any, transport: Any) -> Any:
        """A copy of `client` that uses `transport`."""

    @staticmethod
    def headers_of(client: Any) -> Mapping[str, str]:
        """Those that the client, and not its connections, adds to each call."""
        return {}

    @abstractmethod
    def read_call(self, url: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> AppCall:
        """From the arguments of the transport's `perform_request` after the URL."""

    @abstractmethod
    def body_of(self, result: Any) -> object:
        """The parsed reply in what `perform_request` returns."""

    @abstractmethod
    def nodes(self) -> list[tuple[Hashable, Any]]:
        """A key and the settings of each node that the transport holds alive."""

    @abstractmethod
    def _connect(self, node: Any) -> Any: ...

    @abstractmethod
    def _request(
        self, twin: Any, http: Http, headers: dict[str, str], timeout: float | None
    ) -> Any:
        """Send it, and do not raise for an HTTP error."""

    @abstractmethod
    def _reply(self, raw: Any) -> tuple[int, str | bytes]: ...

    def send(
        self, http: Http, headers: dict[str, str], timeout: float | None, turn: int | None = None
    ) -> Any:
        """The status and body after a single attempt; awaitable if the client is async.

        The nodes take turns, unless `turn` picks one.
        """
        nodes = self.nodes()
        key, node = nodes[(next(self._turns) if turn is None else turn) % len(nodes)]
        twin = self._twins.get(key) or self._twins.setdefault(key, self._connect(node))
        raw = self._request(twin, http, headers | {"content-type": http.content_type}, timeout)
        return self._awaited(raw) if inspect.iscoroutine(raw) else self._reply(raw)

    async def _awaited(self, raw: Any) -> tuple[int, str | bytes]:
        return self._reply(await raw)

    def close(self) -> list[Any]:
        """Close our connections. With an async client, await each item of the result."""
        twins, self._twins = self._twins, {}
        return [twin.close() for twin in twins.values()]
