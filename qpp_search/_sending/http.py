"""Our own HTTP requests, in no client library's terms."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote

from qpp_search._dsl.call import OWN_HEADERS
from qpp_search._dsl.reasons import Unavailable

TAG = "qpp-search"

HttpReply = tuple[int, str | bytes] | Unavailable  # status and body, or why none came


class Http(NamedTuple):
    """A request of ours."""

    method: str
    path: str
    params: tuple[tuple[str, str], ...] = ()
    body: bytes | None = None
    content_type: str = "application/json"


def own_headers(given: Mapping[str, str]) -> dict[str, str]:
    """For our requests: the app's headers, credentials included, and our tag."""
    kept = {name.lower(): value for name, value in given.items()}
    tag = "/".join(filter(None, (TAG, kept.get("x-opaque-id"))))
    kept = {name: value for name, value in kept.items() if name not in OWN_HEADERS}
    return kept | {"accept": "application/json", "x-opaque-id": tag}


@lru_cache(256)
def index_path(index: str | None) -> str:
    """The start of a URL for this index, alias or pattern."""
    return "/" + quote(index, safe=",*") if index else ""
