"""`wrap` and `transport_class`: the library's own transport, subclassed to see searches."""

import asyncio
import inspect
import os
from functools import cache
from typing import Any, TypeVar, Unpack, cast

from qpp_search.adapters import adapter_for
from qpp_search.adapters.base import Adapter
from qpp_search.clients.interceptor import Interceptor
from qpp_search.clients.settings import Settings, WrapOptions
from qpp_search.engine.search import is_search
from qpp_search.errors import OptionError

Client = TypeVar("Client")
Transport = TypeVar("Transport")


def wrap(client: Client, **options: Unpack[WrapOptions]) -> Client:
    """A client of the same type whose search responses have a `qpp` block.

    `client` itself stays as it is. Closing the result writes out what is pending, and closes
    only the connections that we opened.
    """
    transport = plain_transport(client)
    wrapped = adapter_of(type(transport)).install(client, _borrow(transport, Settings(options)))
    return cast(Client, wrapped)


def transport_class(base: type[Transport], **options: Unpack[WrapOptions]) -> type[Transport]:
    """The class to pass as `transport_class=` to a framework that builds its own client."""
    if not isinstance(base, type):
        raise OptionError(f"base must be a transport class, not {base!r}.")
    base = getattr(base, "_qpp_base", base)
    adapter_of(base)
    fields = {"_qpp_settings": Settings(options), "_qpp_base": base}
    return type(base.__name__, (_mixin(base), base), fields)


def counters(client: Any) -> dict[str, int]:
    """What a wrapped client has dropped and cached in this process."""
    transport = getattr(client, "transport", None)
    if not isinstance(transport, _Predicting):
        raise OptionError("client is not wrapped; pass what qpp_search.wrap returned.")
    return transport._qpp.counters()


def plain_transport(client: Any) -> Any:
    transport = getattr(client, "transport", None)
    if isinstance(client, type) or not hasattr(client, "search"):
        transport = None
    return transport._qpp_inner if isinstance(transport, _Borrowed) else transport


def adapter_of(transport: type) -> type[Adapter]:
    if adapter := adapter_for(transport):
        return adapter
    raise OptionError(
        "client must be an OpenSearch or Elasticsearch client, sync or async (or, for "
        "transport_class, base must be the Transport or AsyncTransport class of its library)."
    )


class _Predicting:
    _qpp_base: type
    _qpp_settings: Settings

    @property
    def _qpp_plain(self) -> Any:
        """The transport's own `perform_request` and `close`."""
        return super()

    @property
    def _qpp(self) -> Interceptor:
        state = vars(self)
        current: Interceptor | None = state.get("_qpp_interceptor")
        if current is None or current.pid != os.getpid():
            adapter = adapter_of(type(self))(state.get("_qpp_inner", self))
            fresh = Interceptor(adapter, self._qpp_settings, isinstance(self, _Async))
            if current is not None:
                # A parent's connections are kept, unused: closing them would end them there too.
                state.setdefault("_qpp_inherited", []).append(state.pop("_qpp_interceptor", None))
            current = cast(Interceptor, state.setdefault("_qpp_interceptor", fresh))
        return current

    def _qpp_release(self) -> Any:
        return self._qpp_plain.close()

    def __reduce__(self) -> tuple[Any, ...]:
        # A client that could be pickled still can: our threads and locks stay behind.
        state = {name: value for name, value in vars(self).items() if not name.startswith("_qpp")}
        return _blank, (self._qpp_base, self._qpp_settings.given), state


class _Sync(_Predicting):
    def perform_request(self, method: str, url: str = "", *args: Any, **kwargs: Any) -> Any:
        url = url or kwargs.pop("target", url)
        send = self._qpp_plain.perform_request
        if not is_search(method, url):
            return send(method, url, *args, **kwargs)
        return self._qpp.search(lambda: send(method, url, *args, **kwargs), (url, args, kwargs))

    def close(self) -> None:
        self._qpp.flush()
        self._qpp.hang_up()
        self._qpp_release()


class _Async(_Predicting):
    async def perform_request(self, method: str, url: str = "", *args: Any, **kwargs: Any) -> Any:
        url = url or kwargs.pop("target", url)
        send = self._qpp_plain.perform_request
        if not is_search(method, url):
            return await send(method, url, *args, **kwargs)
        arguments = (url, args, kwargs)
        return await self._qpp.search_async(lambda: send(method, url, *args, **kwargs), arguments)

    async def close(self) -> None:
        await asyncio.to_thread(self._qpp.flush)
        for closing in filter(None, [*self._qpp.hang_up(), self._qpp_release()]):
            await closing


class _Borrowed:
    """Stands in for the transport of the client passed to `wrap`, which keeps all its state."""

    _qpp_inner: Any
    _qpp_settings: Settings

    @property
    def _qpp_plain(self) -> Any:
        inner = self._qpp_inner
        return inner._qpp_plain if isinstance(inner, _Predicting) else inner

    def _qpp_release(self) -> None:
        """It is not ours to close."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._qpp_inner, name)

    def __setattr__(self, name: str, value: Any) -> None:
        # A patched method stays here: on the inner transport it would call itself.
        if name in ("perform_request", "close"):
            vars(self)[name] = value
        else:
            setattr(self._qpp_inner, name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self._qpp_inner, self._qpp_settings.given)


def _mixin(base: type) -> type:
    return _Async if inspect.iscoroutinefunction(inspect.unwrap(base.perform_request)) else _Sync  # type: ignore[attr-defined]


@cache
def _borrowed_class(base: type) -> type:
    bases = (base,) if issubclass(base, _Predicting) else (_mixin(base), base)
    return type(base.__name__, (_Borrowed, *bases), {})


def _borrow(transport: Any, settings: Settings) -> Any:
    borrowed: Any = object.__new__(_borrowed_class(type(transport)))  # type: ignore[arg-type]
    vars(borrowed).update(_qpp_inner=transport, _qpp_settings=settings)
    return borrowed


def _blank(base: type, options: Any) -> Any:
    return object.__new__(transport_class(base, **options))


def _restore(transport: Any, options: dict[str, Any]) -> Any:
    return _borrow(transport, Settings(options))
