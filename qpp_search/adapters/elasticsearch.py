"""elasticsearch-py 8 and 9, sync and async."""

import dataclasses
from collections.abc import Hashable, Iterator, Mapping
from typing import Any
from urllib.parse import urlencode

from qpp_search.adapters.base import CONNECTIONS, Adapter
from qpp_search.adapters.calls import AppCall, Http


class ElasticsearchAdapter(Adapter):
    @staticmethod
    def install(client: Any, transport: Any) -> Any:
        wrapped = client.options()
        wrapped._transport = transport
        return wrapped

    @staticmethod
    def headers_of(client: Any) -> Mapping[str, str]:
        return dict(client._headers)

    def read_call(self, url: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> AppCall:
        if isinstance(kwargs.get("body"), Iterator):
            kwargs["body"] = list(kwargs["body"])  # the lines of an `_msearch` are read twice
        body, given = kwargs.get("body"), kwargs.get("headers")
        headers = {k.lower(): v for k, v in given.items()} if isinstance(given, Mapping) else {}
        if body is not None:
            body = self.transport.serializers.dumps(body, mimetype=headers.get("content-type"))
        return AppCall.read(url, None, body, headers, kwargs.get("request_timeout"))

    def body_of(self, result: Any) -> object:
        return result.body

    def nodes(self) -> list[tuple[Hashable, Any]]:
        # The pool's own `get` would take a turn from the app, and bring dead nodes back.
        pool = self.transport.node_pool
        return [(node.base_url, node) for node in list(pool._alive_nodes.values()) or pool.all()]

    def _connect(self, node: Any) -> Any:
        return type(node)(dataclasses.replace(node.config, connections_per_node=CONNECTIONS))

    def _request(
        self, twin: Any, http: Http, headers: dict[str, str], timeout: float | None
    ) -> Any:
        return twin.perform_request(
            http.method,
            f"{http.path}?{urlencode(http.params)}" if http.params else http.path,
            body=http.body,
            headers=headers,
            **({} if timeout is None else {"request_timeout": timeout}),
        )

    def _reply(self, raw: Any) -> tuple[int, str | bytes]:
        return raw.meta.status, raw.body
