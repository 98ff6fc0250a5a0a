"""What differs between client libraries when we intercept them. For sending, see `_sending`."""

import copy
import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from qpp_search._sending import library_class
from qpp_search._sending.connection import package_of
from qpp_search.errors import OptionError


class Arguments(NamedTuple):
    """What a call says besides its URL."""

    params: dict[str, Any]
    body: str | bytes | None
    headers: dict[str, str]
    timeout: object  # the call's own, or else the client's


class Library(NamedTuple):
    """How to put our transport into a library's client, and how to read the calls it gets."""

    install: Callable[[Any, Any], Any]  # a client and a transport, to a copy that uses it
    # The transport, and the arguments of its `perform_request` after the URL.
    read_arguments: Callable[[Any, tuple[Any, ...], dict[str, Any]], Arguments]


def _install_opensearch(client: Any, transport: Any) -> Any:
    wrapped = copy.copy(client)
    wrapped.transport = transport
    if hasattr(client, "http"):  # the one namespace that can search
        wrapped.http = type(client.http)(wrapped)
    return wrapped


def _read_opensearch(transport: Any, args: Any, kwargs: dict[str, Any]) -> Arguments:
    given = dict(zip(_parameters(transport.__class__), args, strict=False)) | kwargs
    params = dict(given.get("params") or {})
    # The client takes these for itself, so the engine never sees them.
    timeouts = given.get("timeout"), params.pop("request_timeout", 0), params.pop("timeout", 0)
    params.pop("ignore", None)
    body = None if given.get("body") is None else transport.serializer.dumps(given["body"])
    usual = (transport.kwargs | next(iter(transport.hosts), {})).get("timeout")
    timeout = next(filter(None, timeouts), usual)
    return Arguments(params, body, dict(given.get("headers") or {}), timeout)


@cache
def _parameters(transport: type) -> list[str]:
    """Those after the URL. They vary between releases."""
    return list(inspect.signature(library_class(transport).perform_request).parameters)[3:]


def _install_elasticsearch(client: Any, transport: Any) -> Any:
    wrapped = client.options()
    wrapped._transport = transport
    return wrapped


def _read_elasticsearch(transport: Any, args: Any, kwargs: dict[str, Any]) -> Arguments:
    if isinstance(kwargs.get("body"), Iterator):
        kwargs["body"] = list(kwargs["body"])  # the lines of an `_msearch` are read twice
    body, given = kwargs.get("body"), kwargs.get("headers")
    headers = {k.lower(): v for k, v in given.items()} if isinstance(given, Mapping) else {}
    if body is not None:
        body = transport.serializers.dumps(body, mimetype=headers.get("content-type"))
    return Arguments({}, body, headers, kwargs.get("request_timeout"))


_LIBRARIES = {
    "opensearchpy": Library(_install_opensearch, _read_opensearch),
    "elastic_transport": Library(_install_elasticsearch, _read_elasticsearch),
}


def library_of(transport: type) -> Library:
    """Raises OptionError unless it is the transport class of a library that we know."""
    if base := library_class(transport):
        return _LIBRARIES[package_of(base)]
    raise OptionError(
        "client must be an OpenSearch or Elasticsearch client, sync or async (or, for "
        "transport_class, base must be the Transport or AsyncTransport class of its library)."
    )
