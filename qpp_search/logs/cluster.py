"""Requests to the cluster that holds a log index."""

import inspect
import os
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import msgspec

from qpp_search.adapters import adapter_for
from qpp_search.adapters.base import Adapter
from qpp_search.adapters.calls import Http, own_headers
from qpp_search.errors import InputError, OptionError


class Cluster:
    """Borrows a client's settings but not its connections, so nothing here is scored or logged."""

    def __init__(self, client: Any, timeout: float) -> None:
        kind = adapter_for(type(getattr(client, "transport", None)))
        if kind is None or inspect.iscoroutinefunction(client.transport.close):
            raise OptionError(
                "A `log` index needs a sync OpenSearch or Elasticsearch client, "
                f"not {type(client).__name__}."
            )
        self._client = client
        self._kind = kind
        self._timeout = timeout
        self._adapters: dict[int, Adapter] = {}  # by process: connections do not survive a fork
        self._turn = 0

    def request(self, method: str, target: str, body: Any = None) -> tuple[int, Any]:
        """The status and JSON of the first node that answers. A body of bytes is JSON Lines."""
        path, query = urlsplit(target)[2:4]
        kind = "x-ndjson" if isinstance(body, bytes) else "json"
        data = body if body is None or isinstance(body, bytes) else msgspec.json.encode(body)
        http = Http(method, path, tuple(parse_qsl(query)), data, f"application/{kind}")
        adapter = self._adapters.setdefault(os.getpid(), self._kind(self._client.transport))
        headers = own_headers(adapter.headers_of(self._client))
        failure = "it has no node"
        for _ in adapter.nodes():
            try:
                status, reply = adapter.send(http, headers, self._timeout, self._turn)
            except Exception as error:
                failure = type(error).__name__
                self._turn += 1
                continue
            try:
                return status, msgspec.json.decode(reply)
            except ValueError:
                raise InputError(f"The log cluster answered {status}, without JSON.") from None
        raise InputError(f"The log cluster cannot be reached: {failure}.")


def cause(reply: Any) -> str:
    """The type of an error. Its reason is left out, as it may quote a query."""
    error = reply.get("error") if isinstance(reply, dict) else None
    return str(error.get("type") if isinstance(error, dict) else error or "no reason given")
