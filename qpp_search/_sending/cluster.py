"""Plain JSON requests to the cluster of a sync client: for a log index, and for batches."""

from typing import Any
from urllib.parse import parse_qsl, urlsplit

import msgspec

from qpp_search._dsl.call import Caller
from qpp_search._sending import is_async, library_class, sender_for
from qpp_search._sending.http import Http, own_headers
from qpp_search.errors import InputError, OptionError


class ClusterTroubleError(InputError):
    """A failure that may have passed in a moment."""


class Cluster:
    """Borrows a client's settings but not its connections, so nothing here is scored or logged."""

    def __init__(self, client: Any, timeout: float | None) -> None:
        transport = getattr(client, "transport", None)
        if not library_class(type(transport)) or is_async(type(transport)):
            raise OptionError(
                "A `log` index needs a sync OpenSearch or Elasticsearch client, "
                f"not {type(client).__name__}."
            )
        # Elasticsearch's client keeps its login among its headers.
        self.caller = Caller(own_headers(getattr(client, "_headers", {})))
        self.sender = sender_for(transport, single_user=True)
        self._timeout = timeout
        self._turn = 0

    def request(self, method: str, target: str, body: Any = None) -> tuple[int, Any]:
        """The status and JSON of the first node that answers. A body of bytes is JSON Lines."""
        path, query = urlsplit(target)[2:4]
        kind = "x-ndjson" if isinstance(body, bytes) else "json"
        data = body if body is None or isinstance(body, bytes) else msgspec.json.encode(body)
        http = Http(method, path, tuple(parse_qsl(query)), data, f"application/{kind}")
        failure = "it has no node"
        for _ in self.sender.nodes():
            try:
                status, reply = self.sender.prepare(http, self.caller, self._turn)(self._timeout)
            except Exception as error:
                failure = type(error).__name__
                self._turn += 1
                continue
            try:
                return status, msgspec.json.decode(reply)
            except ValueError:
                problem = f"The log cluster answered {status}, without JSON."
                raise ClusterTroubleError(problem) from None
        raise ClusterTroubleError(f"The log cluster cannot be reached: {failure}.")


def cause(reply: Any) -> str:
    """The type of an error. Its reason is left out, as it may quote a query."""
    error = reply.get("error") if isinstance(reply, dict) else None
    return str(error.get("type") if isinstance(error, dict) else error or "no reason given")
