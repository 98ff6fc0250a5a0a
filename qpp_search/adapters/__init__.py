"""All that is particular to a client library. Each adapter imports only its own."""

from importlib import import_module
from typing import cast

from qpp_search.adapters.base import Adapter

# By the package that defines the transport.
_ADAPTERS = {
    "opensearchpy": ("opensearch", "OpenSearchAdapter"),
    "elastic_transport": ("elasticsearch", "ElasticsearchAdapter"),
}


def library_class(transport: type) -> type | None:
    """The library's own transport class that `transport` is, or derives from."""
    own = (base for base in transport.__mro__ if _package(base) in _ADAPTERS)
    return next((base for base in own if "Transport" in base.__name__), None)


def adapter_for(transport: type) -> type[Adapter] | None:
    if (base := library_class(transport)) is None:
        return None
    module, name = _ADAPTERS[_package(base)]
    return cast(type[Adapter], getattr(import_module(f"{__name__}.{module}"), name))


def _package(cls: type) -> str:
    return cls.__module__.partition(".")[0]
