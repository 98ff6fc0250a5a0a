"""Reads every document of an index, a page at a time."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from qpp_search._sending.cluster import Cluster, cause
from qpp_search._sending.http import index_path
from qpp_search.errors import InputError
from qpp_search.logs._record import encode

_PAGE = 2_000


def scroll(cluster: Cluster, index: str, body: dict[str, Any], name: str) -> Iterator[list[bytes]]:
    """The source of each hit of `body`, as JSON. `name` is what an error calls the index."""
    first = {"size": _PAGE, "sort": ["_doc"], **body}
    status, page = cluster.request("POST", f"{index_path(index)}/_search?scroll=2m", first)
    scroll_id = None
    try:
        while True:
            if status >= 300:
                raise InputError(f"{name} cannot be read ({status}): {cause(page)}.")
            scroll_id = page.get("_scroll_id")
            shards = page["_shards"]
            if page["timed_out"] or shards["failed"] or shards["successful"] < shards["total"]:
                raise InputError(f"{name} has shards that did not answer.")
            if not page["hits"]["hits"]:
                return
            yield [encode(hit.get("_source")) for hit in page["hits"]["hits"]]
            more = {"scroll": "2m", "scroll_id": scroll_id}
            status, page = cluster.request("POST", "/_search/scroll", more)
    finally:
        if scroll_id:
            with suppress(InputError):
                cluster.request("DELETE", "/_search/scroll", {"scroll_id": [scroll_id]})
