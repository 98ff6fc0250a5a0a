"""The paths under which the engines take a search."""

import re
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import unquote

from qpp_search._dsl import Json

_SCORED = re.compile(r"(?:/(_all|[^/_][^/]*))?/_(m?)search(/template)?/?")
_SCROLL = re.compile(r"/_search/scroll(?:/[^/]*)?")
_OTHER = re.compile(
    r"(?:/[^/]+)?/(?:_async_search(?:/(?!status/)[^/]+)?|_knn_search|_fleet/_fleet_(m?)search)/?"
    r"|/_(?:plugins|opendistro)/_asynchronous_search(?:/(?!stats)[^/]+)?/?"
    r"|/_application/search_application/[^/]+/_search/?"
)


@dataclass(frozen=True, slots=True)
class SearchApi:
    """Where a search was sent."""

    index: str | None = None
    multi: bool = False
    template: bool = False
    unscored: str | None = None  # the reason, if its searches only get a block that says so


def endpoint_of(url: str) -> SearchApi | None:
    """None if it is no search."""
    path = url.partition("?")[0]
    return _endpoint_at(path) if "search" in path else None


@lru_cache(64)  # each search asks several times
def _endpoint_at(path: str) -> SearchApi | None:
    if found := _SCORED.fullmatch(path):
        return SearchApi(found[1] and unquote(found[1]), bool(found[2]), bool(found[3]))
    if _SCROLL.fullmatch(path):
        return SearchApi(unscored="scroll")
    found = _OTHER.fullmatch(path)
    return SearchApi(multi=bool(found[1]), unscored="other_api") if found else None


def is_search(method: str, url: str) -> bool:
    """Whether the request is a search of any kind."""
    return method in ("GET", "POST") and endpoint_of(url) is not None


def responses_in(body: object, url: str) -> list[Json]:
    """The search responses in the reply to a call."""
    multi = (endpoint_of(url) or SearchApi()).multi
    items = body.get("responses", []) if multi and isinstance(body, dict) else [body]
    return [item for item in items if isinstance(item, dict)]
