"""Which copied requests may be sent to the engine a second time, and in what form."""

import base64
import re
from typing import Any

from msgspec import Raw, json

from qpp_search._dsl import by_meaning
from qpp_search._dsl.endpoints import endpoint_of, is_search
from qpp_search._dsl.reasons import Unavailable
from qpp_search._dsl.search import Search, SearchRequest, split_call
from qpp_search._proxy.failures import ProxyError
from qpp_search._proxy.headers import without
from qpp_search._proxy.searches import read_call
from qpp_search._proxy.upstream import Outgoing

# Keys anywhere in a body. Plain vectors and weighted tokens were worked out by the caller.
_MODEL_KEYS = (by_meaning.KINDS - {"knn", "weighted_tokens"}) | {
    *("agentic", "inference", "learning_to_rank", "query_vector_builder", "sltr"),
    "text_similarity_reranker",
}
_DATE_MATH = re.compile(r"\{[^}]*\}")
_members = json.Decoder(dict[str, Raw]).decode


def check_is_search(method: str, path: str) -> None:
    """Raise unless it is a `_search` or an `_msearch`. A template could hide anything."""
    api = endpoint_of(path) if is_search(method, path) else None
    # A gateway behind us might decode a slash in the index, and so reach another API.
    if not api or api.unscored or api.template or "/" in _DATE_MATH.sub("", api.index or ""):
        raise ProxyError(403, "not_a_search", "A mirror takes only _search and _msearch.")


def harmless(path: str, search: Outgoing) -> Outgoing:
    """The search without `ext.ubi`, which would be logged twice. Raises if it may do more."""
    try:
        call = read_call(path, search)
        requests = list(split_call(call.path, call.params, call.body))
        for request in requests:
            _check(request)
        body = call.body
        if body and requests[0].multi:
            lines = body.removeprefix(b"\n").split(b"\n")
            lines[1::2] = map(_without_ubi, lines[1::2])
            body = b"\n" * body.startswith(b"\n") + b"\n".join(lines)
        elif body:
            body = _without_ubi(body)
    except Unavailable, ValueError, TypeError, LookupError, AttributeError, RecursionError:
        raise _unreadable() from None
    headers = without(search.headers, (b"content-encoding", b"accept-encoding"))
    return search._replace(headers=headers, body=body)


def _check(request: SearchRequest) -> None:
    if request.is_surplus or "source" in request.params:
        raise _unreadable()
    if "scroll" in request.params:
        raise ProxyError(403, "not_a_search", "A mirror opens no scroll.")
    body, search = json.decode(request.raw or b"{}"), Search(request)
    if search.skip and search.skip.code in ("unreadable_request", "too_large"):
        raise _unreadable()
    has_plugin = search.own_pipeline not in (None, "_none") or body.get("ext", {}).keys() - {"ubi"}
    # The query as it was read shows what a retriever stands for.
    if has_plugin or _names_a_model([body, search.query]):
        raise ProxyError(403, "calls_a_model", "A mirror repeats no search that may call a model.")


def _names_a_model(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_names_a_model, value))
    if not isinstance(value, dict):
        return False
    if value.get("type") == "semantic":  # a highlighter
        return True
    if isinstance(wrapper := value.get("wrapper"), dict) and isinstance(wrapper.get("query"), str):
        return _names_a_model(json.decode(base64.b64decode(wrapper["query"])))
    return any(
        (key in _MODEL_KEYS and isinstance(inner, dict)) or _names_a_model(inner)
        for key, inner in value.items()
    )


def _without_ubi(body: bytes) -> bytes:
    """`ext` holds nothing else by now. The other members keep their bytes."""
    members = _members(body) if body.strip() else {}
    return body if members.pop("ext", None) is None else json.encode(members)


def _unreadable() -> ProxyError:
    message = "A mirror takes only JSON searches in the request's body, within the usual limits."
    return ProxyError(400, "unreadable_search", message)
