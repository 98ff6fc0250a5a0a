"""A call of the application's, in no client library's terms."""

import re
import time
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl

from qpp_search._context import given_context

# These describe one request, and are set anew for each of ours.
OWN_HEADERS = {"accept", "content-type", "content-length", "content-encoding", "x-opaque-id"}
# Any header but those and these may decide what the caller is allowed to see.
_TRACING = re.compile(
    r"trace(parent|state)|b3|x-b3-.*|x-datadog-.*|.*-trace(-id|parent|-context)?|x-cloud-trace-.*"
    r"|(x-)?(request|correlation)-id|baggage|user-agent|x-elastic-client-meta"
)


@dataclass(slots=True)
class AppCall:
    """A `_search` or `_msearch` of the app's, copied so that the app is free to change its own."""

    path: str
    params: dict[str, str]
    body: bytes | None
    headers: dict[str, str]  # with names in lower case
    timeout: float | None
    context: dict[str, str]  # from `qpp_search.context`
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
        """Call it in the thread or task that searches."""
        path, _, query = url.partition("?")
        merged = dict(parse_qsl(query, keep_blank_values=True)) if query else {}
        return cls(
            path,
            merged | {name: as_param(value) for name, value in (params or {}).items()},
            body.encode("utf-8", "surrogatepass") if isinstance(body, str) else body,
            {name.lower(): value for name, value in (headers or {}).items()},
            timeout if isinstance(timeout, int | float) and timeout > 0 else None,
            given_context.get({}),
        )

    @property
    def identity(self) -> Hashable:
        """Equal for two calls only if they have the same rights."""
        return frozenset(
            (name, value)
            for name, value in self.headers.items()
            if not (name in OWN_HEADERS or _TRACING.fullmatch(name))
        )


def as_param(value: Any) -> str:
    """The value as a client library writes it in a URL."""
    if isinstance(value, list | tuple):
        return ",".join(map(as_param, value))
    if isinstance(value, bytes):
        return value.decode()
    return str(value).lower() if isinstance(value, bool) else str(value)
