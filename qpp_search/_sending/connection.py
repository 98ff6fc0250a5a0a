"""One of our own connections, and what the application's code would add to a request on it.

That code is an `http_auth` function, or a subclass or patch of the library's connection. It may
choose the user from a thread-local or a context variable, so it is rehearsed: run on a stand-in
that stops just before the wire.
"""

import copy
import inspect
from collections.abc import AsyncIterator, Callable, Mapping
from functools import cache
from types import SimpleNamespace
from typing import Any, NamedTuple, NoReturn

import requests

from qpp_search._dsl.call import as_param
from qpp_search._dsl.reasons import Unavailable

# Their authenticators hold one login, and most must see the server's challenge.
_FIXED_LOGINS = ("requests", "requests_gssapi", "requests_kerberos", "requests_ntlm")
_WIRES = ("pool", "session", "client")  # of urllib3, of requests or aiohttp, and of httpx
_LOGINS = ("headers", "_headers", "http_auth", "_http_auth", "auth")


class Rehearsed(NamedTuple):
    """A request as it would have gone out."""

    url: str
    body: object
    headers: dict[str, str]


class _AtTheWire(BaseException):
    """Ends a rehearsal. It is no `Exception`, so that no handler takes it for a failure."""


class OwnConnection:
    """`real` sends. If it `signs`, it has lost its `http_auth` function and needs those headers.

    `library` is the package of the connection's class. With None, nothing is ever rehearsed.
    """

    def __init__(self, real: Any, library: str | None) -> None:
        self.real = real
        self.login = 0  # a digest of the credentials that it was last given
        self.is_customised = library is not None and _is_customised(type(real), library)
        self._library = library
        self._functions: dict[str, Any] = {}  # taken from `real`, by attribute
        self._can_rehearse = any(hasattr(real, wire) for wire in _WIRES)
        self._closer: AsyncIterator[None] | None = None
        self.follow(real)

    @property
    def signs(self) -> bool:
        """Whether a function of the app's gives the credentials."""
        return bool(self._functions)

    def follow(self, theirs: Any) -> None:
        """Take over the credentials of the app's own connection, which the app may change."""
        parts = [
            (place, name, vars(holder)[name])
            for place, holder in enumerate(_holders(theirs))
            for name in _LOGINS
            if name in vars(holder)
        ]
        if (login := hash(repr(parts))) == self.login:
            return
        functions = {}
        for place, name, value in parts:
            if self._library and callable(value) and package_of(type(value)) not in _FIXED_LOGINS:
                functions[name] = value
                # With no authenticator at all, requests would look for a login in ~/.netrc.
                value = (lambda request: request) if name == "auth" else None
                # A signature covers the body as it is sent.
                vars(self.real).update(http_compress=False, _http_compress=False)
            setattr(_holders(self.real)[place], name, value.copy() if "headers" in name else value)
        self._functions, self.login = functions, login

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

    async def close_with_loop(self) -> None:
        """The running loop finishes its generators as it ends, so nobody has to close a wrap."""
        if self._closer is None:
            self._closer = _closing(self.real)
            await anext(self._closer)

    def _stand_in(self) -> Any:
        wire, session = SimpleNamespace(urlopen=_stop, request=_stop), _requests_session(self.real)
        clock = SimpleNamespace(time=float)
        props: dict[str, Any] = dict.fromkeys(_WIRES, wire) | {"loop": clock, "_loop": clock}
        props |= {"http_compress": False, "_http_compress": False, **self._functions}
        if session:  # it adds the credentials itself
            stub = props["session"] = copy.copy(session)
            vars(stub).update(send=self._stop_prepared, auth=props.pop("auth", session.auth))
        stand_in: Any = object.__new__(_stand_in_class(type(self.real), tuple(props)))  # type: ignore[arg-type]
        # All other state is shared, so that a token which a subclass keeps is fetched once.
        stand_in.__dict__ = vars(self.real)
        for name, value in props.items():
            setattr(stand_in, name, value)
        return stand_in

    def _stop_prepared(self, request: requests.PreparedRequest, **_: Any) -> NoReturn:
        if self.signs and any(request.hooks.values()):
            raise RuntimeError("the credentials come only after a challenge")
        _stop(request.method, request.url, request.body, headers=request.headers)


def package_of(cls: type) -> str:
    """The top-level package that defines the class."""
    return cls.__module__.partition(".")[0]


def is_patched(cls: Any, library: str) -> bool:
    """Whether its `perform_request` is not the library's. A tracer's proxy passes for that."""
    module = getattr(cls.perform_request, "__globals__", {}).get("__name__", "")
    return bool(module.partition(".")[0] != library)


def _is_customised(cls: type, library: str) -> bool:
    foreign = (base for base in cls.__mro__ if package_of(base) not in (library, "abc", "builtins"))
    names = (name for base in foreign for name in vars(base) if name != "_abc_impl")
    return is_patched(cls, library) or not all(name.startswith("__") for name in names)


def _holders(connection: Any) -> list[Any]:
    """The objects in which a connection keeps its login."""
    return [connection, *filter(None, [_requests_session(connection)])]


def _requests_session(connection: Any) -> requests.Session | None:
    session = getattr(connection, "session", None)
    return session if isinstance(session, requests.Session) else None


@cache
def _stand_in_class(cls: type, own: tuple[str, ...]) -> type:
    """Its slots hide the attributes of those names in the dict that it shares."""
    return type(cls.__name__, (cls,), {"__slots__": own})


async def _closing(connection: Any) -> AsyncIterator[None]:
    try:
        yield
    finally:
        await connection.close()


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
