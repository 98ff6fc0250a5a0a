"""Requests to the cluster that holds a log index."""

import inspect
import os
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

import msgspec

from qpp_search.errors import InputError, OptionError

_Send = Callable[[str, str, bytes | None, dict[str, str]], tuple[int, bytes | str]]


class Cluster:
    """Borrows a client's settings but not its connections.

    Those are not safe to use after a fork, and a failure on them would mark the application's
    nodes as dead. Nor does a wrapped client see these requests, so none is scored or logged.
    """

    def __init__(self, client: Any, timeout: float) -> None:
        transport = getattr(client, "transport", None)
        known = hasattr(transport, "connection_class") or hasattr(transport, "node_pool")
        if not known or inspect.iscoroutinefunction(client.transport.close):
            raise OptionError(
                "A `log` index needs a sync OpenSearch or Elasticsearch client, "
                f"not {type(client).__name__}."
            )
        self._client = client
        self._timeout = timeout
        self._nodes: dict[int, list[_Send]] = {}  # by process

    def request(self, method: str, path: str, body: Any = None) -> tuple[int, Any]:
        """The status and JSON of the first node that answers. A body of bytes is JSON Lines."""
        kind = "x-ndjson" if isinstance(body, bytes) else "json"
        headers = {"content-type": f"application/{kind}", "accept": "application/json"}
        data = body if body is None or isinstance(body, bytes) else msgspec.json.encode(body)
        process = os.getpid()
        if process not in self._nodes:
            self._nodes[process] = self._connect()
        nodes = self._nodes[process]
        failure = "it has no node"
        for turn, send in enumerate(nodes):
            try:
                status, reply = send(method, path, data, headers)
            except Exception as error:
                failure = type(error).__name__
                continue
            self._nodes[process] = nodes[turn:] + nodes[:turn]
            try:
                return status, msgspec.json.decode(reply)
            except ValueError:
                raise InputError(f"The log cluster answered {status}, without JSON.") from None
        raise InputError(f"The log cluster cannot be reached: {failure}.")

    def _connect(self) -> list[_Send]:
        transport = self._client.transport
        if hasattr(transport, "node_pool"):
            return [self._elasticsearch(node) for node in transport.node_pool.all()]
        return [self._opensearch({**transport.kwargs, **host}) for host in transport.hosts]

    def _opensearch(self, settings: dict[str, Any]) -> _Send:
        connection = self._client.transport.connection_class(**settings)
        connection.log_request_fail = lambda *_, **__: None  # we warn once, it would each time

        def send(
            method: str, path: str, body: bytes | None, headers: dict[str, str]
        ) -> tuple[int, str]:
            status, _, reply = connection.perform_request(
                method,
                path,
                body=body,
                headers=headers,
                timeout=self._timeout,
                ignore=range(300, 600),
            )
            return status, reply

        return send

    def _elasticsearch(self, original: Any) -> _Send:
        node = type(original)(original.config)

        def send(
            method: str, path: str, body: bytes | None, headers: dict[str, str]
        ) -> tuple[int, bytes]:
            with_credentials = self._client._headers.copy()
            with_credentials.update(headers)
            meta, reply = node.perform_request(
                method, path, body=body, headers=with_credentials, request_timeout=self._timeout
            )
            return meta.status, reply

        return send


def index_path(index: str) -> str:
    return "/" + quote(index, safe=",*")


def cause(reply: Any) -> str:
    """The type of an error. Its reason is left out, as it may quote a query."""
    error = reply.get("error") if isinstance(reply, dict) else None
    return str(error.get("type") if isinstance(error, dict) else error or "no reason given")
