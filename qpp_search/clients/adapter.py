"""What differs between client libraries. A new library needs one subclass of `Adapter`."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from itertools import count
from typing import Any
from urllib.parse import parse_qsl

from qpp_search.engine.search import as_param
from qpp_search.engine.wire import Http
from qpp_search.pipeline.exchange import AppCall


class Adapter(ABC):
    """Reads the calls of one transport, and is a `Line` of our own to the same cluster.

    Our requests never pass through the transport, which would retry them, mark nodes dead and
    lend them its few connections. Each node that it holds alive gets a twin instead.
    """

    def __init__(self, transport: Any) -> None:
        self.transport = transport
        self._twins: dict[Hashable, Any] = {}
        self._turn = count()

    @staticmethod
    @abstractmethod
    def install(client: Any, transport: Any) -> Any:
        """A copy of `client` that uses `transport`."""

    @abstractmethod
    def read_call(self, url: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> AppCall:
        """From the arguments of the transport's `perform_request` after the URL."""

    @abstractmethod
    def body_of(self, result: Any) -> object:
        """The parsed reply in what `perform_request` returns."""

    @abstractmethod
    def _nodes(self) -> list[tuple[Hashable, Any]]:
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

    def send(self, http: Http, headers: dict[str, str], timeout: float | None) -> Any:
        nodes = self._nodes()
        key, node = nodes[next(self._turn) % len(nodes)]
        twin = self._twins.get(key) or self._twins.setdefault(key, self._connect(node))
        raw = self._request(twin, http, headers, timeout)
        return self._awaited(raw) if inspect.iscoroutine(raw) else self._reply(raw)

    async def _awaited(self, raw: Any) -> tuple[int, str | bytes]:
        return self._reply(await raw)

    def close(self) -> list[Any]:
        """Close our connections. With an async client, await each item of the result."""
        twins, self._twins = self._twins, {}
        return [twin.close() for twin in twins.values()]


def app_call(
    url: str,
    params: Mapping[str, Any] | None,
    body: str | bytes | None,
    headers: Mapping[str, str] | None,
    timeout: object,
) -> AppCall:
    path, _, query = url.partition("?")
    merged = dict(parse_qsl(query, keep_blank_values=True)) if query else {}
    return AppCall(
        path,
        merged | {name: as_param(value) for name, value in (params or {}).items()},
        body.encode("utf-8", "surrogatepass") if isinstance(body, str) else body,
        {name.lower(): value for name, value in (headers or {}).items()},
        timeout if isinstance(timeout, int | float) and timeout > 0 else None,
    )
