"""All that is particular to a client library. Each adapter imports only its own."""

from importlib import import_module
from typing import cast

from qpp_search.adapters.base import Adapter

# By the package that defines the transport.
_ADAPTERS = {
    "opensearchpy": ("opensearch", "OpenSearchAdapter"),
    "elastic_transport": ("elasticsearch", "ElasticsearchAdapter"),
}


def adapter_for(transport: type) -> type[Adapter] | None:
    for base in transport.__mro__:
        found = _ADAPTERS.get(base.__module__.partition(".")[0])
        if found and "Transport" in base.__name__:
            return cast(type[Adapter], getattr(import_module(f"{__name__}.{found[0]}"), found[1]))
    return None
