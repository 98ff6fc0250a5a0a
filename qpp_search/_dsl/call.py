"""A call of the application's, in no client library's terms."""

import math
import re
import time
from collections.abc import Mapping
from contextvars import Context
from dataclasses import dataclass, field
from hashlib import blake2b
from threading import Thread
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
class Caller:
    """Who makes a call, so that our requests can run as that user. A `Sender` finds it out."""

    headers: dict[str, str]  # for our requests
    login: int = 0  # a digest of the credentials that the connection itself holds
    # If the app's own code signs each request: a digest of what it adds, and where it ran.
    mark: bytes = b""
    thread: Thread | None = None
    context: Context | None = None
    known: bool = True  # if not, nothing may be sent
    identity: bytes = field(init=False)  # equal for two callers only if they have the same rights

    def __post_init__(self) -> None:
        identity = b"%b %d %b" % (identity_of(self.headers), self.login, self.mark)
        self.identity = identity if self.known else b"unknown"


@dataclass(slots=True)
class AppCall:
    """A `_search` or `_msearch` of the app's, copied so that the app is free to change its own."""

    path: str
    params: dict[str, str]
    body: bytes | None
    caller: Caller
    timeout: float  # infinite if it has none
    context: dict[str, str]  # from `qpp_search.context`
    timestamp: float = field(default_factory=time.time)
    started: float = field(default_factory=time.monotonic)

    @classmethod
    def read(
        cls,
        url: str,
        params: Mapping[str, Any] | None,
        body: str | bytes | None,
        caller: Caller,
        timeout: object = None,
    ) -> AppCall:
        """Call it in the thread or task that searches."""
        path, _, query = url.partition("?")
        timeout = getattr(timeout, "total", 0) or getattr(timeout, "_read", timeout)  # of urllib3
        merged = dict(parse_qsl(query, keep_blank_values=True)) if query else {}
        return cls(
            path,
            merged | {name: as_param(value) for name, value in (params or {}).items()},
            body.encode("utf-8", "surrogatepass") if isinstance(body, str) else body,
            caller,
            timeout if isinstance(timeout, int | float) and timeout > 0 else math.inf,
            given_context.get({}),
        )


def identity_of(headers: Mapping[str, str]) -> bytes:
    """A digest of the headers that may grant rights. So a cache's keys hold no token."""
    granting = (name for name in headers if not (name in OWN_HEADERS or _TRACING.fullmatch(name)))
    listed = repr([(name, headers[name]) for name in sorted(granting)])
    return blake2b(listed.encode(), digest_size=16).digest()


def as_param(value: Any) -> str:
    """The value as a client library writes it in a URL."""
    if isinstance(value, list | tuple):
        return ",".join(map(as_param, value))
    if isinstance(value, bytes):
        return value.decode()
    return str(value).lower() if isinstance(value, bool) else str(value)
