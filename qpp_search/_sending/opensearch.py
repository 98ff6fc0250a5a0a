"""opensearch-py 2 and 3, sync and async."""

from typing import Any

from qpp_search._sending.http import Http
from qpp_search._sending.sender import CONNECTIONS, ClusterNode, Sender

_ERRORS = range(300, 600)


class OpenSearchSender(Sender):
    """Sends on connections of opensearch-py."""

    library = "opensearchpy"

    def nodes(self) -> list[ClusterNode]:
        pool = self.transport.connection_pool
        alive = set(map(id, pool.connections))
        hosts = [(host, theirs) for theirs, host in pool.connection_opts if id(theirs) in alive]
        # An async transport makes its connections only when it is first used.
        return [
            ClusterNode((host.get("host"), host.get("port"), host.get("url_prefix")), host, theirs)
            for host, theirs in hosts or [(host, None) for host in self.transport.hosts]
        ]

    def _connect(self, settings: Any) -> Any:
        sizes = {"pool_maxsize": CONNECTIONS, "maxsize": CONNECTIONS}
        settings = self.transport.kwargs | settings | sizes
        settings.pop("loop", None)  # ours may run on another
        connection = self.transport.connection_class(**settings)
        # The app's own search has raised the same warnings, and its log is no place for ours.
        for noisy in ("_raise_warnings", "log_request_fail", "log_request_success"):
            setattr(connection, noisy, lambda *_, **__: None)
        return connection

    def _request(
        self, connection: Any, http: Http, headers: dict[str, str], timeout: float | None
    ) -> Any:
        return connection.perform_request(
            http.method,
            http.path,
            dict(http.params),
            http.body,
            timeout=timeout,
            ignore=_ERRORS,
            headers=headers,
        )

    def _reply(self, raw: Any) -> tuple[int, str | bytes]:
        return raw[0], raw[2]
