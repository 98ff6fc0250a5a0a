"""opensearch-py 2 and 3, sync and async."""

import copy
import inspect
from collections.abc import Hashable
from typing import Any

from opensearchpy import Transport

from qpp_search.adapters.base import CONNECTIONS, Adapter
from qpp_search.adapters.calls import AppCall, Http
from qpp_search.adapters.tokens import Tokens

_ERRORS = range(300, 600)
_ARGUMENTS = list(inspect.signature(Transport.perform_request).parameters)[3:]  # it varies


class OpenSearchAdapter(Adapter):
    def __init__(self, transport: Any) -> None:
        super().__init__(transport)
        auth = transport.kwargs.get("http_auth")
        self._tokens = Tokens(auth) if callable(auth) else None

    @staticmethod
    def install(client: Any, transport: Any) -> Any:
        wrapped = copy.copy(client)
        wrapped.transport = transport
        if hasattr(client, "http"):  # the one namespace that can search
            wrapped.http = type(client.http)(wrapped)
        return wrapped

    def read_call(self, url: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> AppCall:
        given = dict(zip(_ARGUMENTS, args, strict=False)) | kwargs
        params = dict(given.get("params") or {})
        # The client takes these for itself, so the engine never sees them.
        timeouts = (
            given.get("timeout"),
            params.pop("request_timeout", None),
            params.pop("timeout", None),
        )
        params.pop("ignore", None)
        body = given.get("body")
        if body is not None:
            body = self.transport.serializer.dumps(body)
        call = AppCall.read(
            url, params, body, given.get("headers"), next(filter(None, timeouts), None)
        )
        if self._tokens:
            call.headers |= self._tokens.headers()
        return call

    def body_of(self, result: Any) -> object:
        return result

    def nodes(self) -> list[tuple[Hashable, Any]]:
        pool = self.transport.connection_pool
        alive = set(map(id, pool.connections))
        hosts = [host for connection, host in pool.connection_opts if id(connection) in alive]
        # An async transport makes its connections only when it is first used.
        return [
            ((host.get("host"), host.get("port"), host.get("url_prefix")), host)
            for host in hosts or self.transport.hosts
        ]

    def _connect(self, node: Any) -> Any:
        settings = (
            self.transport.kwargs | node | {"pool_maxsize": CONNECTIONS, "maxsize": CONNECTIONS}
        )
        settings.pop("loop", None)  # ours may run on another
        if self._tokens and self._tokens.lent:
            del settings["http_auth"]
        twin = self.transport.connection_class(**settings)
        # The app's own search has raised the same warnings, and its log is no place for ours.
        for noisy in ("_raise_warnings", "log_request_fail", "log_request_success"):
            setattr(twin, noisy, lambda *_, **__: None)
        return twin

    def _request(
        self, twin: Any, http: Http, headers: dict[str, str], timeout: float | None
    ) -> Any:
        return twin.perform_request(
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
