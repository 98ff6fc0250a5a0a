"""elasticsearch-py 8 and 9, sync and async."""

import dataclasses
from collections.abc import Hashable
from typing import Any
from urllib.parse import urlencode

from qpp_search._sending.http import Http
from qpp_search._sending.sender import CONNECTIONS, Sender


class ElasticsearchSender(Sender):
    """Sends on nodes of elastic-transport."""

    def nodes(self) -> list[tuple[Hashable, Any]]:
        # The pool's own `get` would take a turn from the app, and bring dead nodes back.
        pool = self.transport.node_pool
        return [(node.base_url, node) for node in list(pool._alive_nodes.values()) or pool.all()]

    def _connect(self, node: Any) -> Any:
        config = dataclasses.replace(node.config, connections_per_node=CONNECTIONS)
        # A node on requests takes its authenticator out of the settings.
        if auth := getattr(getattr(node, "session", None), "auth", None):
            config._extras = {**config._extras, "requests.session.auth": auth}
        return type(node)(config)

    def _request(
        self, connection: Any, http: Http, headers: dict[str, str], timeout: float | None
    ) -> Any:
        return connection.perform_request(
            http.method,
            f"{http.path}?{urlencode(http.params)}" if http.params else http.path,
            body=http.body,
            headers=headers,
            **({} if timeout is None else {"request_timeout": timeout}),
        )

    def _reply(self, raw: Any) -> tuple[int, str | bytes]:
        return raw.meta.status, raw.body
