"""Steps: generators that yield requests and receive replies, so they serve sync and async alike."""

from collections.abc import Generator, Iterable
from dataclasses import dataclass
from typing import Any

from qpp_search._dsl import Json
from qpp_search._dsl.reasons import Unavailable
from qpp_search._dsl.replies import AnalysedDocument


@dataclass(slots=True)
class Request:
    """Something to ask the engine. `wire` decides how it travels."""

    purpose: str  # what a reason calls it
    index: str | None  # a refusal is remembered for this index and purpose


@dataclass(slots=True)
class Call(Request):
    """A request that travels alone."""

    path: str
    params: dict[str, str]
    body: Json | None = None
    may_be_bad: bool = False  # the body is the app's, so a rejection says nothing about the next


@dataclass(slots=True)
class SearchCall(Request):
    """A search of ours."""

    params: dict[str, str]
    body: Json
    keep: tuple[str, ...]  # the reply's `filter_path`
    joinable: bool = False  # it may travel in an `_msearch`


@dataclass(slots=True)
class VectorCall(Request):
    """Entries of an `_mtermvectors`. The reply has one item in `docs` for each."""

    entries: list[bytes]


type Reply = Json | Unavailable
type Steps[T] = Generator[list[Request], list[Reply], T]


def ask(request: Request) -> Steps[Json]:
    """One round of one request. Raises `Unavailable` if it fails."""
    (reply,) = yield [request]
    return unwrap(reply)


def ask_vectors(index: str, entries: list[bytes]) -> Steps[list[AnalysedDocument]]:
    """The engine's answer for each `_mtermvectors` entry."""
    if not entries:
        return []
    reply = yield from ask(VectorCall("term vector", index, entries))
    documents: list[AnalysedDocument] = reply["docs"]
    return documents


def together[T](branches: Iterable[Steps[T]]) -> Steps[list[T | Unavailable]]:
    """Run steps side by side: each round holds the next requests of all. One may fail alone."""
    running = dict(enumerate(branches))
    results: list[Any] = [None] * len(running)
    replies: dict[int, Any] = dict.fromkeys(running)
    while True:
        requests: list[Request] = []
        spans = {}
        for number, answer in replies.items():
            try:
                asked = running[number].send(answer)
            except StopIteration as done:
                results[number] = done.value
            except Unavailable as problem:
                results[number] = problem.with_traceback(None)
            else:
                spans[number] = slice(len(requests), len(requests) + len(asked))
                requests += asked
        if not spans:
            return results
        answers = yield requests
        replies = {number: answers[span] for number, span in spans.items()}


def all_of[T](branches: Iterable[Steps[T]]) -> Steps[list[T]]:
    """`together`, failing if any branch does."""
    return [unwrap(result) for result in (yield from together(branches))]


def resumed[T](steps: Steps[T], replies: dict[str, Json]) -> Steps[T]:
    """Answer from `replies` what an earlier attempt has asked, and add the new replies to it."""
    answers: Any = None
    while True:
        try:
            requests = [(repr(request), request) for request in steps.send(answers)]
        except StopIteration as done:
            result: T = done.value
            return result
        new = {key: request for key, request in requests if key not in replies}
        got = dict(zip(new, (yield list(new.values())) if new else [], strict=True))
        replies |= {key: reply for key, reply in got.items() if isinstance(reply, dict)}
        answers = [got[key] if key in got else replies[key] for key, _ in requests]


def unwrap[T](result: T | Unavailable) -> T:
    """The result, unless it is a failure: that is raised."""
    if isinstance(result, Unavailable):
        # A copy: a remembered one would gather the traceback of every search that raised it.
        raise Unavailable(result.code, result.subject)
    return result
