"""A way to send requests as the caller. A new client library needs one subclass of `Sender`."""

import asyncio
import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from contextvars import copy_context
from dataclasses import dataclass, field
from itertools import count
from typing import Any, ClassVar, NamedTuple
from weakref import WeakKeyDictionary, WeakSet

from qpp_search._dsl.call import Caller, identity_of
from qpp_search._dsl.reasons import Unavailable
from qpp_search._runtime.process import per_process
from qpp_search._sending.connection import OwnConnection, Rehearsed
from qpp_search._sending.http import Http, own_headers

CONNECTIONS = 64  # to each node

# Requests for rehearsals, which are never sent.
_SAMPLE = Http("POST", "/qpp-search-rehearsal/_search", body=b"{}")
_OTHER_SAMPLE = Http("GET", "/qpp-search-rehearsal")
_AWS_KEY = re.compile(r"AWS4-\S+ Credential=[^/]+")


class ClusterNode(NamedTuple):
    """A node that the app's transport holds alive."""

    address: Hashable
    settings: Any
    connection: Any  # the app's own; None if it has made none yet


@dataclass
class _SharedConnections:
    """Ours to one transport's nodes. All wraps of it use them, and the last to close ends them."""

    opened: dict[Hashable, OwnConnection] = field(default_factory=dict)  # by node
    users: WeakSet[Sender] = field(default_factory=WeakSet)


# By transport, and then by event loop and `single_user`.
_shared = per_process(WeakKeyDictionary[Any, dict[tuple[Any, bool], _SharedConnections]])
_lock = per_process(lambda: threading.Lock())


class Sender(ABC):
    """Sends requests of our own to the cluster of one transport.

    They never pass through the transport, which would retry them, mark nodes dead and lend them
    its few connections. We open our own connection to each node that it holds alive.
    """

    # The package whose connections the app can customise. None if it cannot, as for a proxy.
    library: ClassVar[str | None] = None

    def __init__(self, transport: Any, is_async: bool, single_user: bool, own_loop: bool) -> None:
        self.transport = transport
        self.is_async = is_async
        self._single_user = single_user
        self._on_callers_loop = is_async and not own_loop
        self._turns = count()

    @abstractmethod
    def nodes(self) -> list[ClusterNode]:
        """Those to send to."""

    @abstractmethod
    def _connect(self, settings: Any) -> Any:
        """A new connection with a node's settings."""

    @abstractmethod
    def _request(
        self, connection: Any, http: Http, headers: dict[str, str], timeout: float | None
    ) -> Any:
        """Send it, and do not raise for an HTTP error."""

    @abstractmethod
    def _reply(self, raw: Any) -> tuple[int, str | bytes]:
        """The status and the body in what `_request` gives."""

    def identify(self, url: str, headers: dict[str, str]) -> Caller:
        """Who makes this call. Ask in the thread or task that searches."""
        connection, ours = self._connection(0), own_headers(headers)
        login = 0 if self._single_user else connection.login
        if not (connection.signs or connection.is_customised):
            return Caller(ours, login)
        try:
            sample = self._rehearse(connection, _SAMPLE, ours)
            if not connection.is_customised:
                other = self._rehearse(connection, _OTHER_SAMPLE, ours)
                # If both get the same, it is no signature but a token, which can be carried along.
                if identity_of(other.headers) == identity_of(sample.headers):
                    token = self._rehearse(connection, _SAMPLE._replace(path=url), ours).headers
                    return Caller(own_headers(token) | {"x-opaque-id": ours["x-opaque-id"]}, login)
        except Unavailable:
            return Caller(ours, known=False)
        return Caller(ours, login, _mark(sample), threading.current_thread(), copy_context())

    def prepare(self, http: Http, caller: Caller, turn: int | None = None) -> Callable[..., Any]:
        """A function of a time-out that makes one attempt, and gives the status and the body.

        Its result is awaitable if the client is async. The nodes take turns, unless `turn` picks
        one. Either step raises `Unavailable` if the request might not run as the caller.
        """
        connection = self._connection(next(self._turns) if turn is None else turn)
        # The caller's login is that of the first node, and each node may have its own.
        same_login = (
            caller.login in (0, connection.login) or caller.login == self._connection(0).login
        )
        if not (caller.known and same_login):
            raise Unavailable("unknown_caller")
        headers = caller.headers | {"content-type": http.content_type}
        if connection.signs and caller.mark:
            # Only a sync search still has its thread to itself.
            if self.is_async or threading.current_thread() is not caller.thread:
                self._confirm(caller)
            headers = self._rehearse(connection, http, headers).headers
            headers.pop("content-length", None)

        def send(timeout: float | None) -> Any:
            if connection.is_customised:  # its code runs again, here
                self._confirm(caller)
            raw = self._request(connection.real, http, headers, timeout)
            return self._awaited(connection, raw) if self.is_async else self._reply(raw)

        return send

    def close(self) -> list[Any]:
        """Close our connections if no other wrap uses them. If async, await each of the results."""
        with _lock():
            shared = self._shared()
            shared.users.discard(self)
            closing = [] if shared.users else [*shared.opened.values()]
            shared.opened = shared.opened if shared.users else {}
        return [connection.real.close() for connection in closing]

    async def _awaited(self, connection: OwnConnection, raw: Any) -> tuple[int, str | bytes]:
        await connection.close_with_loop()
        return self._reply(await raw)

    def _confirm(self, caller: Caller) -> None:
        """Raise unless the app's code chooses the caller's credentials in this thread too."""
        if _mark(self._rehearse(self._connection(0), _SAMPLE, caller.headers)) != caller.mark:
            raise Unavailable("unknown_caller")

    def _rehearse(self, connection: OwnConnection, http: Http, headers: Any) -> Rehearsed:
        return connection.rehearse(
            lambda stand_in: self._request(stand_in, http, {**headers}, None)
        )

    def _connection(self, turn: int) -> OwnConnection:
        nodes = self.nodes()
        address, settings, theirs = nodes[turn % len(nodes)]
        with _lock():
            shared = self._shared()
            shared.users.add(self)
        if (connection := shared.opened.get(address)) is None:
            made = OwnConnection(
                self._connect(settings), None if self._single_user else self.library
            )
            connection = shared.opened.setdefault(address, made)
        if theirs is not None:
            connection.follow(theirs)
        return connection

    def _shared(self) -> _SharedConnections:
        place = asyncio._get_running_loop() if self._on_callers_loop else None, self._single_user
        places = _shared().setdefault(self.transport, {})
        if place not in places:
            for ended in [old for old in places if old[0] and old[0].is_closed()]:
                del places[ended]
            places[place] = _SharedConnections()
        return places[place]


def _mark(sample: Rehearsed) -> bytes:
    """Equal only if the same user would send the sample."""
    headers = sample.headers | {":url": sample.url, ":body": repr(sample.body)}
    # An AWS signature changes each second, but it names its key.
    if key := _AWS_KEY.match(headers.get("authorization", "")):
        headers |= {"authorization": key[0], "x-amz-date": ""}
    return identity_of(headers)
