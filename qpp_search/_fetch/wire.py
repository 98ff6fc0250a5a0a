"""Requests as HTTP. Those of one round travel together wherever the engine has a multi call."""

from collections.abc import Callable
from dataclasses import dataclass

from msgspec import json

from qpp_search._dsl import Json
from qpp_search._dsl.reasons import Unavailable, from_error, from_status
from qpp_search._dsl.replies import AnalysedDocument, decode_vectors
from qpp_search._fetch.steps import Call, Reply, Request, SearchCall, VectorCall
from qpp_search._sending.http import Http, HttpReply, index_path

MAX_REPLY_BYTES = 64 * 2**20

# Without `realtime=false`, a recent write would force a refresh.
_VECTOR_PARAMS = (
    ("field_statistics", "true"),
    *((name, "false") for name in ("realtime", "positions", "offsets", "payloads")),
)
_HEALTH = ("timed_out", "_shards")


@dataclass(slots=True)
class Parcel:
    """One HTTP request, the requests that it carries, and how to split its reply among them."""

    http: Http
    requests: list[Request]
    split: Callable[[str | bytes], list[Reply]]

    def open(self, reply: HttpReply) -> list[Reply]:
        """An answer, or why there is none, for each of its requests."""
        purpose = self.requests[0].purpose
        if isinstance(reply, Unavailable):
            problem = Unavailable(reply.code, purpose)
        elif reply[0] >= 300:
            problem = from_status(*reply, purpose)
        elif len(reply[1]) > MAX_REPLY_BYTES:
            problem = Unavailable("too_large", "the size of a reply")
        else:
            try:
                return self.split(reply[1])
            except ValueError, LookupError, TypeError, AttributeError:
                problem = Unavailable("bad_reply", purpose)
        return [problem] * len(self.requests)


def pack(requests: list[Request]) -> list[Parcel]:
    """The HTTP requests for one round."""
    vectors = [request for request in requests if isinstance(request, VectorCall)]
    joined = [r for r in requests if isinstance(r, SearchCall) and r.joinable]
    parcels = [_multi_search(joined)] if len(joined) > 1 else []
    alone: dict[Http, list[Request]] = {}  # equal requests are sent once
    for request in requests:
        if isinstance(request, Call):
            body = None if request.body is None else json.encode(request.body)
            method = "POST" if body else "GET"
            http = Http(method, request.path, tuple(request.params.items()), body)
        elif isinstance(request, SearchCall) and not (request.joinable and len(joined) > 1):
            kept = ("filter_path", ",".join(_HEALTH + request.keep))
            path = f"{index_path(request.index)}/_search"
            http = Http("POST", path, (kept, *request.params.items()), json.encode(request.body))
        else:
            continue
        alone.setdefault(http, []).append(request)
    parcels += [_single(http, same) for http, same in alone.items()]
    return [*parcels, _multi_vectors(vectors)] if vectors else parcels


def _single(http: Http, requests: list[Request]) -> Parcel:
    def split(body: str | bytes) -> list[Reply]:
        return [_checked({**json.decode(body)}, requests[0])] * len(requests)

    return Parcel(http, requests, split)


def _multi_search(searches: list[SearchCall]) -> Parcel:
    lines = []
    for search in searches:
        lines += [{**search.params, "index": search.index} if search.index else search.params]
        lines += [search.body]
    # `status` is in every item, so that `filter_path` drops none and positions hold.
    kept = {"status", "error.type", "error.root_cause.type", *_HEALTH}.union(
        *(search.keep for search in searches)
    )
    paths = ",".join(f"responses.{path}" for path in sorted(kept))
    body = b"".join(json.encode(line) + b"\n" for line in lines)
    return Parcel(
        Http("POST", "/_msearch", (("filter_path", paths),), body, "application/x-ndjson"),
        list(searches),
        lambda reply: [
            _checked(*pair) for pair in zip(json.decode(reply)["responses"], searches, strict=True)
        ],
    )


def _multi_vectors(calls: list[VectorCall]) -> Parcel:
    entries = dict.fromkeys(entry for call in calls for entry in call.entries)

    def split(body: str | bytes) -> list[Reply]:
        answers = dict(zip(entries, decode_vectors(body).docs, strict=True))
        return [_vectors([answers[entry] for entry in call.entries], call) for call in calls]

    return Parcel(
        Http("POST", "/_mtermvectors", _VECTOR_PARAMS, b'{"docs":[%b]}' % b",".join(entries)),
        list(calls),
        split,
    )


def _vectors(docs: list[AnalysedDocument], call: VectorCall) -> Reply:
    for doc in docs:
        if doc.error is not None:
            return from_error(doc.error, call.purpose)
        if doc.found is None:
            return Unavailable("bad_reply", call.purpose)
    return {"docs": docs}


def _checked(reply: Json, request: Request) -> Reply:
    """A search can fail, in whole or on some shards, under HTTP 200."""
    if not isinstance(request, SearchCall):
        return reply
    if "error" in reply:
        return from_status(reply["status"], reply["error"], request.purpose)
    if reply["_shards"]["failed"]:
        failures = reply["_shards"].get("failures") or [{"reason": "unavailable"}]
        return from_error(failures[0]["reason"], request.purpose)
    return Unavailable("deadline", request.purpose) if reply["timed_out"] else reply
