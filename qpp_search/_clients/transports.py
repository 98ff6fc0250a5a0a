"""Subclasses of a library's transport that hand its searches to an `Interceptor`."""

import asyncio
import inspect
import os
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any, cast

from qpp_search._clients.interceptor import Interceptor, deliver
from qpp_search._clients.libraries import library_of
from qpp_search._dsl.call import AppCall, Caller
from qpp_search._dsl.endpoints import is_search
from qpp_search._dsl.reasons import internal_error
from qpp_search._scoring.options import Options
from qpp_search._scoring.scorer import Finish
from qpp_search._sending import is_async, library_class, sender_for
from qpp_search._sending.connection import is_patched, package_of
from qpp_search._sending.drivers import run_now


def predicting_class(base: type, options: Options) -> type:
    """A predicting subclass of a transport class."""
    base = vars(base).get("_qpp_base", base)
    return type(base.__name__, _bases(base), {"_qpp_options": options, "_qpp_base": base})


def borrow(transport: Any, options: Options) -> Any:
    """A predicting stand-in for `transport`, which keeps all its state and stays as it is."""
    borrowed: Any = object.__new__(_borrowed_class(type(transport)))  # type: ignore[arg-type]
    vars(borrowed).update(_qpp_inner=transport, _qpp_options=options)
    return borrowed


def unborrowed(transport: Any) -> Any:
    """The app's own transport."""
    return transport._qpp_inner if isinstance(transport, _Borrowed) else transport


class Predicting:
    """A transport that has an interceptor for each process."""

    _qpp_base: type
    _qpp_options: Options

    @property
    def qpp_interceptor(self) -> Interceptor:
        """The one for this process, made on first use."""
        state = vars(self)
        current: Interceptor | None = state.get("_qpp_interceptor")
        if current is None or current.pid != os.getpid():
            fresh = _interceptor(unborrowed(self), self._qpp_options, self._qpp_sees_credentials())
            if current is not None:
                # A parent's connections are kept, unused: closing them would end them there too.
                state.setdefault("_qpp_inherited", []).append(state.pop("_qpp_interceptor", None))
            current = cast(Interceptor, state.setdefault("_qpp_interceptor", fresh))
        return current

    @property
    def _qpp_next(self) -> Any:
        """What would have been called without us."""
        return super()

    def _qpp_sees_credentials(self) -> bool:
        """False if code of the app's runs below us, where it may add or choose credentials."""
        inner, library = unborrowed(self), library_class(type(self))
        own = [cls for cls in type(inner).__mro__ if cls not in library.__mro__]
        chooses_connections = any("get_connection" in vars(cls) for cls in own)
        patched = is_patched(library, package_of(library))
        patched |= inner is not self and "perform_request" in vars(inner)
        return _calls_super(type(inner)) and not (chooses_connections or patched)

    def _qpp_around(
        self, url: str, args: Any, kwargs: Any
    ) -> AbstractContextManager[Finish | None]:
        try:
            return self.qpp_interceptor.around(url, args, kwargs)
        except Exception as error:  # as when the process has no thread or descriptor left
            internal_error(error)
            return nullcontext()

    def _qpp_release(self) -> Any:
        return self._qpp_next.close()

    def __reduce__(self) -> tuple[Any, ...]:
        # A client that could be pickled still can: our threads and locks stay behind.
        state = {name: value for name, value in vars(self).items() if not name.startswith("_qpp")}
        return _blank, (self._qpp_base, self._qpp_options), state


class _Sync(Predicting):
    """For a transport that blocks."""

    def perform_request(self, method: str, url: str = "", *args: Any, **kwargs: Any) -> Any:
        url = url or kwargs.pop("target", url)  # Elasticsearch's name for it
        send = self._qpp_next.perform_request
        if not is_search(method, url):
            return send(method, url, *args, **kwargs)
        with self._qpp_around(url, args, kwargs) as finish:
            result = send(method, url, *args, **kwargs)
            run_now(deliver(finish, result))
        return result

    def close(self) -> None:
        self.qpp_interceptor.flush()
        run_now(self.qpp_interceptor.hang_up())
        self._qpp_release()


class _Async(Predicting):
    """For a transport that is awaited."""

    async def perform_request(self, method: str, url: str = "", *args: Any, **kwargs: Any) -> Any:
        url = url or kwargs.pop("target", url)
        send = self._qpp_next.perform_request
        if not is_search(method, url):
            return await send(method, url, *args, **kwargs)
        with self._qpp_around(url, args, kwargs) as finish:
            result = await send(method, url, *args, **kwargs)
            await deliver(finish, result)
        return result

    async def close(self) -> None:
        try:
            await asyncio.to_thread(self.qpp_interceptor.flush)
        except RuntimeError:  # under trio, or as Python exits
            self.qpp_interceptor.flush()
        await self.qpp_interceptor.hang_up()
        if closing := self._qpp_release():
            await closing


class _Borrowed(Predicting):
    """Reads and writes the state of another transport."""

    _qpp_inner: Any
    _qpp_direct: bool  # the inner transport's class adds nothing to the library's requests

    @property
    def _qpp_next(self) -> Any:
        return self._qpp_inner if self._qpp_direct else super(Predicting, self)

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
        return borrow, (self._qpp_inner, self._qpp_options)


def _interceptor(transport: Any, options: Options, sees_credentials: bool) -> Interceptor:
    """Without `sees_credentials`, the app's code may add some after we have read a call."""
    read_arguments = library_of(type(transport)).read_arguments
    sender = sender_for(transport, options.single_user, options.background)
    is_known = sees_credentials or options.single_user

    def read(url: str, args: Any, kwargs: Any) -> AppCall:
        params, body, headers, timeout = read_arguments(transport, args, kwargs)
        caller = sender.identify(url, headers) if is_known else Caller({}, known=False)
        return AppCall.read(url, params, body, caller, timeout)

    return Interceptor(options, sender, read)


def _mixin(base: Any) -> Any:
    return _Async if is_async(base) else _Sync


def _overrides(base: type) -> list[Any]:
    """The versions of `perform_request` that subclasses put before the library's."""
    own = base.__mro__[: base.__mro__.index(library_class(base))]
    return [vars(each)["perform_request"] for each in own if "perform_request" in vars(each)]


def _calls_super(base: type) -> bool:
    """Whether each of those that is the app's hands its call on through `super`."""
    ours = (_Sync.perform_request, _Async.perform_request)
    methods = (inspect.unwrap(method) for method in _overrides(base) if method not in ours)
    codes = (getattr(method, "__code__", None) for method in methods)
    return all(code and "super" in code.co_names for code in codes)


def _bases(base: type) -> tuple[type, ...]:
    """Below the app's own subclass if it calls `super`: it may add credentials or filters."""
    if issubclass(base, Predicting):
        return (base,)
    if _overrides(base) and _calls_super(base):
        library = library_class(base)
        return base, type(library.__name__, (_mixin(library), library), {})
    return _mixin(base), base


@cache
def _borrowed_class(base: type) -> type:
    fields = {"_qpp_direct": not _overrides(base), "close": _mixin(base).close}
    return type(base.__name__, (_Borrowed, *_bases(base)), fields)


def _blank(base: type, options: Options) -> Any:
    return object.__new__(predicting_class(base, options))
