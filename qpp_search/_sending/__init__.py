"""Sends requests of our own to a client's cluster. Each library has a `Sender` in its own file."""

import inspect
from importlib import import_module
from typing import Any, cast

from qpp_search._sending.connection import package_of
from qpp_search._sending.sender import Sender

# By the package that defines the transport. Each is imported only when it is needed.
_SENDERS = {
    "opensearchpy": ("opensearch", "OpenSearchSender"),
    "elastic_transport": ("elasticsearch", "ElasticsearchSender"),
}


def library_class(transport: type) -> Any:
    """The library's own transport class that `transport` is or derives from, or None."""
    own = (base for base in transport.__mro__ if package_of(base) in _SENDERS)
    return next((base for base in own if "Transport" in base.__name__), None)


def sender_class(transport: type) -> type[Sender]:
    """That of the transport's library, imported now."""
    module, name = _SENDERS[package_of(library_class(transport))]
    return cast(type[Sender], getattr(import_module(f"{__name__}.{module}"), name))


def sender_for(transport: Any, single_user: bool, own_loop: bool = False) -> Sender:
    """A way to reach the nodes of `transport`, with its settings."""
    kind = type(transport)
    return sender_class(kind)(transport, is_async(kind), single_user, own_loop)


def is_async(transport: Any) -> bool:
    """Whether this transport class belongs to an async client."""
    return inspect.iscoroutinefunction(inspect.unwrap(transport.perform_request))
