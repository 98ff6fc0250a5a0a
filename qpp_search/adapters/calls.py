"""HTTP calls in no library's terms: the app's, and our own."""

import re
import time
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, quote

TAG = "qpp-search"

_OWN_HEADERS = {"accept", "content-type", "content-length", "content-encoding", "x-opaque-id"}
# Any header but these may decide what the caller is allowed to see.
_TRACING = re.compile(
    r"trace(parent|state)|b3|x-b3-.*|x-datadog-.*|.*-trace(-id|parent|-context)?|x-cloud-trace-.*"
    r"|(x-)?(request|correlation)-id|baggage|user-agent|x-elastic-client-meta"
)


class Http(NamedTuple):
    """A request of ours."""

    method: str
    path: str
    params: tuple[tuple[str, str], ...] = ()
    body: bytes | None = None
    content_type: str = "application/json"


@dataclass(slots=True)
class AppCall:
    """A `_search` or `_msearch` of the app's, copied so that the app is free to change its own."""

    path: str
    params: dict[str, str]
    body: bytes | None
    headers: dict[str, str]  # with names in lower case
    timeout: float | None
    timestamp: float = field(default_factory=time.time)

    @classmethod
    def read(
        cls,
        url: str,
        params: Mapping[str, Any] | None,
        body: str | bytes | None,
        headers: Mapping[str, str] | None,
        timeout: object = None,
    ) -> "AppCall":
        path, _, query = url.partition("?")
        merged = dict(parse_qsl(query, keep_blank_values=True)) if query else {}
        return cls(
            path,
            merged | {name: as_param(value) for name, value in (params or {}).items()},
            body.encode("utf-8", "surrogatepass") if isinstance(body, str) else body,
            {name.lower(): value for name, value in (headers or {}).items()},
            timeout if isinstance(timeout, int | float) and timeout > 0 else None,
        )

    @property
    def identity(self) -> Hashable:
        return frozenset(
            (name, value)
            for name, value in self.headers.items()
            if not (name in _OWN_HEADERS or _TRACING.fullmatch(name))
        )


def own_headers(given: Mapping[str, str]) -> dict[str, str]:
    """For our requests: the app's headers, credentials included, and our tag."""
    kept = {name.lower(): value for name, value in given.items()}
    tag = "/".join(filter(None, (TAG, kept.get("x-opaque-id"))))
    kept = {name: value for name, value in kept.items() if name not in _OWN_HEADERS}
    return kept | {"accept": "application/json", "x-opaque-id": tag}


def as_param(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(as_param, value))
    if isinstance(value, bytes):
        return value.decode()
    return str(value).lower() if isinstance(value, bool) else str(value)


@lru_cache(256)
def index_path(index: str | None) -> str:
    return "/" + quote(index, safe=",*") if index else ""
