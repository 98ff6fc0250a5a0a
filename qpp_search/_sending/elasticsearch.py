"""elasticsearch-py 8 and 9, sync and async."""

import dataclasses
from typing import Any
from urllib.parse import urlencode

from qpp_search._sending.http import Http
from qpp_search._sending.sender import CONNECTIONS, ClusterNode, Sender


class ElasticsearchSender(Sender):
    """Sends on nodes of elastic-transport."""

    library = "elastic_transport"

    def nodes(self) -> list[ClusterNode]:
        # The pool's own `get` would take a turn from the app, and bring dead nodes back.
        pool = self.transport.node_pool
        alive = list(pool._alive_nodes.values()) or pool.all()
        return [ClusterNode(node.base_url, node, node) for node in alive]

    def _connect(self, settings: Any) -> Any:
        return type(settings)(
            dataclasses.replace(settings.config, connections_per_node=CONNECTIONS)
        )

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
