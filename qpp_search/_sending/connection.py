"""One of our own connections, and what the application's code would add to a request on it.

That code is an `http_auth` function or a subclass of the library's connection. Either may choose
the user from a thread-local or a context variable, so it is rehearsed: run on a stand-in that stops
just before the wire.
"""

import copy
import inspect
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any, NamedTuple, NoReturn

import requests

from qpp_search._dsl.call import as_param
from qpp_search._dsl.reasons import Unavailable

_LIBRARIES = ("opensearchpy", "elastic_transport")
# Their authenticators hold one login, and most must see the server's challenge.
_FIXED_LOGINS = ("requests", "requests_gssapi", "requests_kerberos", "requests_ntlm")
_WIRES = ("pool", "session", "client")  # of urllib3, of requests or aiohttp, and of httpx


class Rehearsed(NamedTuple):
    """A request as it would have gone out."""

    url: str
    body: object
    headers: dict[str, str]


class _AtTheWire(BaseException):
    """Ends a rehearsal. It is no `Exception`, so that no handler takes it for a failure."""


class OwnConnection:
    """`real` sends. It has lost any `http_auth` function, whose headers it must be given."""

    def __init__(self, connect: Callable[[], Any], single_user: bool) -> None:
        self.real = connect()
        self.is_subclass = not single_user and package_of(type(self.real)) not in _LIBRARIES
        self.signs = not single_user and _take_auth_function(self.real)
        self._original = connect() if self.signs else self.real
        self._can_rehearse = any(hasattr(self.real, wire) for wire in _WIRES)

    def rehearse(self, send: Callable[[Any], Any]) -> Rehearsed:
        """What `send`, given a connection, would send from this thread and context."""
        try:
            if self._can_rehearse:
                _run(send(self._stand_in()))
        except _AtTheWire as stop:
            rehearsed: Rehearsed = stop.args[0]
            return rehearsed
        except Exception:
            raise Unavailable("unknown_caller") from None
        self._can_rehearse = False  # it has a way of its own to the wire
        raise Unavailable("unknown_caller")

    def _stand_in(self) -> Any:
        stand_in = object.__new__(type(self._original))
        state = vars(stand_in)
        state.update(vars(self._original), http_compress=False, _http_compress=False)
        state["loop"] = state["_loop"] = SimpleNamespace(time=float)
        session = state.get("session")
        state |= dict.fromkeys(state.keys() & _WIRES, SimpleNamespace(urlopen=_stop, request=_stop))
        if isinstance(session, requests.Session):  # it adds the credentials itself
            state["session"] = copy.copy(session)
            state["session"].send = self._stop_prepared
        return stand_in

    def _stop_prepared(self, request: requests.PreparedRequest, **_: Any) -> NoReturn:
        if self.signs and any(request.hooks.values()):
            raise RuntimeError("the credentials come only after a challenge")
        _stop(request.method, request.url, request.body, headers=request.headers)


def package_of(cls: type) -> str:
    """The top-level package that defines the class."""
    return cls.__module__.partition(".")[0]


def _take_auth_function(connection: Any) -> bool:
    session = getattr(connection, "session", None)
    for holder, name in ((connection, "http_auth"), (connection, "_http_auth"), (session, "auth")):
        auth = getattr(holder, name, None)
        if callable(auth) and package_of(type(auth)) not in _FIXED_LOGINS:
            # With no authenticator at all, requests would look for a login in ~/.netrc.
            setattr(holder, name, (lambda request: request) if holder is session else None)
            # A signature covers the body as it is sent.
            vars(connection).update(http_compress=False, _http_compress=False)
            return True
    return False


def _stop(
    method: object, url: object, body: object = None, *, headers: Mapping[str, Any], **rest: Any
) -> NoReturn:
    sent = {name.lower(): as_param(value) for name, value in headers.items()}
    if auth := rest.get("auth"):  # aiohttp's basic authentication
        sent["authorization"] = auth.encode()
    raise _AtTheWire(Rehearsed(str(url), body or rest.get("data") or rest.get("content"), sent))


def _run(result: Any) -> None:
    """An async connection is run as far as it goes without waiting."""
    if inspect.iscoroutine(result):
        try:
            result.send(None)
        except StopIteration:
            return
        result.close()
        raise RuntimeError("it waits for something before it sends")
