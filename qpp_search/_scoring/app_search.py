"""The searches in the app's calls, each with its response and, in the end, its result."""

import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import blake2b

from msgspec import json

from qpp_search._dsl import Json
from qpp_search._dsl.call import AppCall
from qpp_search._dsl.endpoints import responses_in
from qpp_search._dsl.reasons import Unavailable
from qpp_search._dsl.search import MAX_BODY_BYTES, Search, SearchRequest, split_call
from qpp_search._scoring.options import Options
from qpp_search._scoring.result import ScoredSearch, empty_block


@dataclass(eq=False)
class SharedWork:
    """The steps of some searches that equal ones can wait for."""

    served: Future[None] = field(default_factory=Future)  # the app's reply has come
    ended: Future[None] = field(default_factory=Future)  # well or not


class AppSearch:
    """A `_search`, or one item of an `_msearch`. Its body is parsed only if that is needed."""

    def __init__(self, call: AppCall, request: SearchRequest, options: Options) -> None:
        self.call = call
        self.response: Json | None = None
        self.scored: ScoredSearch | None = None
        self.is_expected = False  # its prediction is likely to be remembered
        self.leader: SharedWork | None = None  # on an equal search
        self._request, self._options = request, options
        self._search: Search | None = None
        self.index = request.index
        self.ubi = self.search.ubi if b'"ubi"' in (request.raw or b"") else {}
        is_asked = options.query_text and not request.template
        self.told = self.told_text(self.search if is_asked else None)
        self.key = self._key()

    @property
    def search(self) -> Search:
        """As it was sent."""
        self._search = self._search or Search(self._request)
        return self._search

    @property
    def is_free(self) -> bool:
        """Whether it is unlikely to have a ranking to judge, and so costs next to nothing."""
        search, parsed = self.search, self.search.parsed
        has_text = self.told or any(each.may_be_typed and each.text for each in parsed.clauses)
        only_filters = search.is_repeatable and not has_text and search.template is None
        return bool(search.skip or search.unranked or only_filters)

    def told_text(self, search: Search | None) -> str | None:
        """From `context`, else from `query_text`, else from `ext.ubi`."""
        text, ask = self.call.context.get("user_query"), self._options.query_text
        if ask and search and not (text or search.skip):
            with suppress(Exception):  # a function for one shape of query meets others too
                text = ask(json.decode(search.raw or b"{}"))  # a copy
        ubi = search.ubi if search else self.ubi
        return text if text and isinstance(text, str) else ubi.get("user_query")

    def _key(self) -> bytes | None:
        """Equal for two searches that must get the same prediction from the same page."""
        request, caller, options = self._request, self.call.caller, self._options
        # `query_text` sees a template only once it is rendered, and may not go by the body alone.
        is_opaque = request.template and options.query_text
        raw = request.raw or b""
        if options.offline or not caller.known or is_opaque or len(raw) > MAX_BODY_BYTES:
            return None
        if self.ubi:  # it holds a new id each time
            body = self.search.body
            raw = json.encode(body | {"ext": body["ext"] | {"ubi": None}})
        # A session's `preference` only picks among copies of the same shards.
        params = [p for p in request.params.items() if p[0] != "preference" or p[1][:1] == "_"]
        rest = (
            caller.identity,
            request.index,
            params,
            request.template,
            request.is_surplus,
            self.told,
        )
        return blake2b(b"%a %b" % (rest, raw), digest_size=16).digest()


class AppSearches(list[AppSearch]):
    """Those of some calls of one identity, in order."""

    def __init__(self, calls: list[AppCall], options: Options) -> None:
        self._by_call = [
            (call, [AppSearch(call, request, options) for request in _requests(call)])
            for call in calls
        ]
        super().__init__(search for _, searches in self._by_call for search in searches)
        self._options = options
        self._unpaired: list[Json] = []
        self.served = 0.0  # when the replies came

    def serve(self, replies: list[object]) -> None:
        """Take the replies to the app's calls."""
        self.served = time.monotonic()
        for (call, searches), reply in zip(self._by_call, replies, strict=True):
            responses = responses_in(reply, call.path)
            if len(responses) != len(searches):  # `filter_path` can drop items: which is unknown
                self._unpaired += responses
                responses = [{"error": None} for _ in searches]
            for search, response in zip(searches, responses, strict=True):
                search.response = response

    def attach(self) -> list[ScoredSearch]:
        """Put each block in its response."""
        took_ms, scored = round((time.monotonic() - self.served) * 1000, 3), []
        for search in self:
            assert search.scored
            assert search.response is not None
            search.scored.block["took_ms"] = took_ms
            search.response["qpp"] = search.scored.block
            scored.append(search.scored)
        for response in self._unpaired:
            response["qpp"] = empty_block(self._options, Unavailable("no_ranking"))
        return scored


def _requests(call: AppCall) -> list[SearchRequest]:
    try:
        return list(split_call(call.path, call.params, call.body))
    except ValueError, AttributeError:
        return []  # an `_msearch` that the engine will refuse too
