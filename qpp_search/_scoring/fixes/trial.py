"""Runs one candidate as the application's own search, and scores it as any other."""

from dataclasses import dataclass, replace

from msgspec import json

from qpp_search._dsl import Json
from qpp_search._dsl.ranking import served_hits
from qpp_search._dsl.reasons import PASSING, Unavailable, foremost
from qpp_search._dsl.search import SearchRequest
from qpp_search._fetch.caches import Caches
from qpp_search._fetch.hits import text_paths, whole_text
from qpp_search._fetch.probe import first_page, ranking_part
from qpp_search._fetch.steps import Steps, all_of
from qpp_search._model.features.group import TOP
from qpp_search._scoring.app_search import AppSearch
from qpp_search._scoring.collector import EvidenceCollector
from qpp_search._scoring.options import Options
from qpp_search._scoring.scoring import score


@dataclass
class Tried:
    """What a candidate found."""

    difficulty: float
    is_hard: bool
    texts: list[str]  # of its top hits, as this caller may read them


@dataclass
class Trials:
    """The trials of one search. They go out as its caller, and share its caches."""

    original: EvidenceCollector
    options: Options
    caches: Caches

    @property
    def body(self) -> Json:
        """What decides the original's ranking. Its queries are the very ones that were parsed."""
        return ranking_part(self.original.search)[1]

    def run(self, body: Json, text: str) -> Steps[Tried | None]:
        """None if `body` is the original's, or gets no verdict."""
        if body == self.body:
            return None
        search, subject = self.original.search, self.original.found.subject
        paths = text_paths(subject.targets)
        page = {"size": TOP, "_source": paths + subject.exact or False, "track_total_hits": False}
        params = ranking_part(search)[0]
        request = SearchRequest(search.index, params, json.encode(body | page), search.multi)
        call = replace(self.original.sent.call, context={"user_query": text})
        sent = AppSearch(call, request, self.options)
        sent.search.goes_through(search.pipeline)
        collector = EvidenceCollector(sent, self.options, self.caches, None)

        yield from all_of([self._serve(collector, body | page), collector.collect()])
        if problem := foremost(p for p in collector.found.problems if p.code in PASSING):
            raise problem
        block, hits = score(collector, self.options, []).block, served_hits(sent.response or {})
        if block["difficulty"] is None:
            return None
        texts = [_matched_text(hit, paths, search.parsed.nested) for hit in hits]
        return Tried(block["difficulty"], bool(block["hard"]), texts)

    def _serve(self, collector: EvidenceCollector, body: Json) -> Steps[None]:
        """Stands in for the application. The collector's first requests go beside this one."""
        assert self.original.layout
        try:
            page = yield from first_page(collector.search, body, self.original.layout)
        except Unavailable:
            collector.top.response = {"error": None}  # which stops the collector
            raise
        collector.sent.response = collector.top.response = page


def _matched_text(hit: Json, paths: list[str], nested: set[str]) -> str:
    """A filter inside a `nested` query may hide some children, so only those that matched count."""

    def parent_of(path: str) -> str | None:
        return max((each for each in nested if path.startswith(f"{each}.")), key=len, default=None)

    texts = [whole_text(hit.get("_source", {}), [path for path in paths if not parent_of(path)])]
    for name, children in hit.get("inner_hits", {}).items():
        parent = name.partition(" ")[2]
        own = [path.removeprefix(f"{parent}.") for path in paths if parent_of(path) == parent]
        texts += (whole_text(child["_source"], own) for child in served_hits(children))
    return " ".join(texts)
