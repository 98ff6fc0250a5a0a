"""The public ways in: `wrap`, `transport_class` and `counters`."""

from typing import Any, TypeVar, Unpack, cast

from qpp_search.adapters import adapter_for
from qpp_search.adapters.base import Adapter
from qpp_search.clients.settings import Settings, WrapOptions
from qpp_search.clients.transports import Predicting, borrow, predicting_class, unborrowed
from qpp_search.errors import OptionError

Client = TypeVar("Client")
Transport = TypeVar("Transport")


def wrap(client: Client, **options: Unpack[WrapOptions]) -> Client:
    """A client of the same type whose search responses have a `qpp` block.

    `client` itself stays as it is. Closing the result writes out what is pending, and closes
    only the connections that we opened.
    """
    transport = plain_transport(client)
    wrapped = adapter_of(type(transport)).install(client, borrow(transport, Settings(options)))
    return cast(Client, wrapped)


def transport_class(base: type[Transport], **options: Unpack[WrapOptions]) -> type[Transport]:
    """The class to pass as `transport_class=` to a framework that builds its own client."""
    if not isinstance(base, type):
        raise OptionError(f"base must be a transport class, not {base!r}.")
    adapter_of(base)
    return predicting_class(base, Settings(options))


def counters(client: Any) -> dict[str, int]:
    """What a wrapped client has dropped and cached in this process."""
    transport = getattr(client, "transport", None)
    if not isinstance(transport, Predicting):
        raise OptionError("client is not wrapped; pass what qpp_search.wrap returned.")
    return transport.qpp_interceptor.counters()


def plain_transport(client: Any) -> Any:
    transport = getattr(client, "transport", None)
    if isinstance(client, type) or not hasattr(client, "search"):
        transport = None
    return unborrowed(transport)


def adapter_of(transport: type) -> type[Adapter]:
    if adapter := adapter_for(transport):
        return adapter
    raise OptionError(
        "client must be an OpenSearch or Elasticsearch client, sync or async (or, for "
        "transport_class, base must be the Transport or AsyncTransport class of its library)."
    )
