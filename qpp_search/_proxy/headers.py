"""Which headers cross the proxy, and those that it reads or adds itself."""

from collections.abc import Container, Sequence
from urllib.parse import quote, unquote

from qpp_search._prediction import Prediction

Headers = list[tuple[bytes, bytes]]  # in order and with repeats; the names are in lower case

_CONTEXT = {
    b"x-qpp-user-query": "user_query",
    b"x-qpp-query-id": "query_id",
    b"x-qpp-application": "application",
}
HOP_BY_HOP = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer "
    b"transfer-encoding upgrade".split()
)
NOT_FOR_THE_ENGINE = HOP_BY_HOP | {b"host", b"content-length", b"expect", *_CONTEXT}
_MOST_BYTES = 3000  # that we add; nginx refuses a reply whose head is over 4 kB


def header(headers: Headers, name: bytes) -> bytes:
    """The first value, or else an empty one."""
    for key, value in headers:
        if key == name:
            return value
    return b""


def without(headers: Headers, names: Container[bytes]) -> Headers:
    """Those that have none of the names."""
    return [pair for pair in headers if pair[0] not in names]


def end_to_end(headers: Headers, dropped: frozenset[bytes] = HOP_BY_HOP) -> Headers:
    """Without `dropped`, and without those that `Connection` keeps to one hop."""
    for name, value in headers:
        if name == b"connection" and value != b"keep-alive":
            dropped = dropped.union(map(bytes.strip, value.lower().split(b",")))
    return without(headers, dropped)


def context_in(headers: Headers) -> dict[str, str]:
    """The keywords for `qpp_search.context`."""
    return {_CONTEXT[name]: _text(value) for name, value in headers if name in _CONTEXT}


def verdict_headers(blocks: Sequence[Prediction]) -> Headers:
    """Each lists one value for each search. One that would list only `null` is left out."""
    columns: dict[bytes, list[object]] = {
        b"x-qpp-status": [block["status"] for block in blocks],
        b"x-qpp-reason": [block["reason"] and block["reason"]["code"] for block in blocks],
        b"x-qpp-difficulty": [block["difficulty"] for block in blocks],
        b"x-qpp-hard": [block["hard"] for block in blocks],
        b"x-qpp-query-id": [block["query_id"] for block in blocks],
    }
    headers: Headers = [
        (name, ",".join(map(_value, values)).encode())
        for name, values in columns.items()
        if values.count(None) < len(values)
    ]
    return headers if sum(len(value) for _, value in headers) <= _MOST_BYTES else []


def _text(value: bytes) -> str:
    """Clients differ: some send UTF-8, some Latin-1, and some allow only escapes."""
    try:
        text = value.decode()
    except UnicodeDecodeError:
        text = value.decode("latin-1")
    try:
        return unquote(text, errors="strict")
    except UnicodeDecodeError:  # as in "100%beef", which is no escape
        return text


def _value(value: object) -> str:
    if isinstance(value, str):
        return quote(value, safe=":/@=")
    return "null" if value is None else str(value).lower()
