"""The requests that one search needs, in as few rounds as they allow.

1. Beside the app's search: the probe, and the query's analysis with the field's totals.
2. For top hits that are not cached: their term vectors, then the frequencies of new terms.

The first search on an index loads its layout before that.
"""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from msgspec import json

from qpp_search._dsl.call import AppCall
from qpp_search._dsl.query import checked_text
from qpp_search._dsl.ranking import Ranking, served_hits
from qpp_search._dsl.reasons import Unavailable
from qpp_search._dsl.search import Search
from qpp_search._fetch.caches import Caches
from qpp_search._fetch.hits import TopHits, holds, read_embeddings, read_texts
from qpp_search._fetch.layout import IndexLayout
from qpp_search._fetch.probe import probe
from qpp_search._fetch.statistics import analyse
from qpp_search._fetch.steps import Steps, together
from qpp_search._fetch.text_fields import TextField, find_subject
from qpp_search._fetch.top_ranking import TopRanking
from qpp_search._fetch.vectors import fetch_vectors
from qpp_search._fetch.words import FieldView, match_loosely
from qpp_search._scoring.options import Options
from qpp_search.predictors._geometry import Floats

T = TypeVar("T")

_SETTLED = 1.0  # seconds before a mapping that lacks the field searched is read again


@dataclass
class Findings:
    """What a collector has so far. Only it writes here, and they are usable wherever it stops."""

    text: str | None  # never a guess: a `match` on a keyword holds a filter's value
    repeatable: bool  # False once the search is known to be one that we cannot repeat
    may_have_text: bool  # there is text, or clauses that no mapping has told apart yet
    targets: list[TextField] = field(default_factory=list)
    problems: list[Unavailable] = field(default_factory=list)  # in no order
    bare: Ranking | None = None  # with no function_score or rescore
    views: list[FieldView] = field(default_factory=list)
    embeddings: Floats | None = None
    hit_texts: list[str] | None = None

    @property
    def fields(self) -> tuple[str, ...]:
        """The names of the text fields that are read."""
        return tuple(target.name for target in self.targets)


class EvidenceCollector:
    """Finds out what the predictors and the profile need to know about one search."""

    def __init__(self, search: Search, call: AppCall, options: Options, caches: Caches) -> None:
        self.search = search
        self.call = call
        self.skip = search.skip  # why there is no ranking to judge
        self.top = TopRanking(search, options.needs)
        self._identity = call.caller.identity
        self._options = options
        self._caches = caches
        self._moved = False
        self._own_text = self._told_text()
        self.found = self._read(None)

    def collect(self) -> Steps[None]:
        """Fill `found`."""
        try:
            if self.skip:
                raise self.skip
            checked_text(self._own_text)
            yield from self._gather()
        except Unavailable as reason:
            self.skip = reason.with_traceback(None)
            if self._options.makes_records and self.found.may_have_text and not self.found.text:
                self.found.text = self._read((yield from self._layout())[0]).text

    def _gather(self) -> Steps[None]:
        if not (self.search.parsed.ranks and self.found.may_have_text):
            yield from self._check_page()  # most such searches are skipped, at no cost
        layout, cached = yield from self._layout()
        if layout:
            yield from self._first_round(layout)
        if layout and cached and self._doubts(layout):
            newer, _ = yield from self._layout(reload=True)
            if newer and not newer.same_as(layout):
                layout = newer
                yield from self._first_round(layout)
        yield from self._check_page()
        if layout:
            yield from self._second_round(layout)

    def _told_text(self) -> str | None:
        """From `context`, else from `query_text`, else from `ext.ubi`."""
        text, ask = self.call.context.get("user_query"), self._options.query_text
        if ask and not (text or self.skip):
            with suppress(Exception):  # a function for one shape of query meets others too
                text = ask(json.decode(self.search.raw or b"{}"))  # a copy
        return text if text and isinstance(text, str) else self.search.ubi.get("user_query")

    def _layout(self, reload: bool = False) -> Steps[tuple[IndexLayout | None, bool]]:
        """The layout, and whether it was cached."""
        try:
            return (yield from self._caches.layout(self._identity, self.top, reload))
        except Unavailable as problem:
            return self._had(problem.with_traceback(None)), False

    def _read(self, layout: IndexLayout | None) -> Findings:
        """What the search is about, as far as `layout` tells."""
        parsed = self.search.parsed
        text = self._own_text or parsed.typed_text()
        found = Findings(text, parsed.repeatable, bool(text or parsed.clauses))
        if layout is None:
            return found
        found.repeatable &= not layout.has_pipeline or bool(self.search.own_pipeline)
        subject = layout.problem or find_subject(layout, parsed, self._options.fields)
        if isinstance(subject, Unavailable):
            found.problems.append(subject)
            return found
        found.text = self._own_text or subject.text(parsed)
        found.may_have_text = found.text is not None
        found.targets = subject.targets
        found.repeatable &= not subject.calls_model
        if found.repeatable or self._options.judge:
            found.problems += [Unavailable("no_query_text")] if found.text is None else []
            found.problems += [Unavailable("no_text_fields")] if not found.targets else []
        return found

    def _first_round(self, layout: IndexLayout) -> Steps[None]:
        found = self.found = self._read(layout)
        if not found.may_have_text:
            yield from self._check_page()
        asked = self._options.predictor_needs
        embeddings_do = self._options.vector_field and not (asked.documents or asked.query)
        targets = [] if embeddings_do and not found.repeatable else found.targets
        analyzer = self.search.parsed.analyzer
        branches: list[Steps[Any]] = [
            self._probe(layout),
            self._probe_bare(layout),
            *(analyse(target, found.text, analyzer) for target in targets),
        ]
        probed, bare, *analyses = yield from together(branches)
        yield from self.top.await_page()
        if problem := self.top.accept(probed, layout):
            found.problems.append(problem)
            found.repeatable &= problem.code != "unrepeatable"
        found.bare = self._had(bare)
        for target, result in zip(targets, analyses, strict=True):
            if analysis := self._had(result):
                corpus, moved = self._caches.corpus((self._identity, target.key), analysis)
                self._moved |= moved
                found.views.append(FieldView(target, analysis, corpus))

    def _probe(self, layout: IndexLayout) -> Steps[Ranking | None]:
        found, kept = self.found, self.search.source
        if not found.repeatable:
            return None
        held = all(holds(kept, mapped) for t in found.targets for mapped, _ in t.places.values())
        wanted = bool(found.targets or self._options.vector_field)
        return (yield from self.top.probe(layout, wanted, held))

    def _probe_bare(self, layout: IndexLayout) -> Steps[Ranking | None]:
        if not (self.found.repeatable and self.found.may_have_text and self.search.parsed.boosted):
            return None
        return (yield from probe(self.search, self.top.depth, layout, bare=True))

    def _doubts(self, layout: IndexLayout) -> bool:
        """Whether this search shows that the layout may be out of date."""
        response = self.top.response or {}
        hits = served_hits(response) if self.top.first_page else self.top.hits().hits
        lacks_field = not self.found.may_have_text or any(
            problem.code in ("unsupported", "no_text_fields") for problem in self.found.problems
        )
        settled = time.monotonic() > layout.loaded + _SETTLED
        return (
            self._moved
            or not layout.check(self.search, response, hits)
            or (lacks_field and bool(self.search.parsed.clauses) and settled)
        )

    def _check_page(self) -> Steps[None]:
        """Wait for the app's response, and stop if there is no ranking to judge."""
        yield from self.top.await_page()
        found, parsed, ranking = self.found, self.search.parsed, self.top.ranking
        if not (found.repeatable or self.search.first_page):
            raise Unavailable("not_first_page")
        # Equal scores for a text are a finding, unless it is a prefix or has no terms.
        no_terms = bool(found.views) and not any(view.analysis.spans for view in found.views)
        scored = parsed.ranks and found.may_have_text and not (parsed.prefix or no_terms)
        if ranking is None or scored or not found.repeatable:
            return
        scores = set(ranking.scores.tolist())
        lone = len(ranking.scores) == 1 and found.may_have_text and scores != {1.0}
        if (len(scores) == 1 and not lone) or not (scores or parsed.ranks):
            raise Unavailable("constant_scores")

    def _second_round(self, layout: IndexLayout) -> Steps[None]:
        found, options, needs = self.found, self._options, self._options.needs
        top = self.top.hits()
        if not top.hits:
            return
        depth = needs.documents if options.vector_field else max(needs.documents, needs.points)
        branches = [self._vectors(view, top[:depth], layout) for view in found.views]
        if options.vector_field and needs.points:
            branches.append(self._embeddings(top[: needs.points], options.vector_field))
        if needs.judged and found.text and found.targets:
            branches.append(self._texts(top[: needs.judged]))
        for result in (yield from together(branches)):
            self._had(result)

    def _vectors(self, view: FieldView, top: TopHits, layout: IndexLayout) -> Steps[None]:
        caches, parsed, size = self._caches, self.search.parsed, view.corpus.nbytes
        view.vectors = yield from fetch_vectors(
            top, view.target, view.corpus, layout, caches.vectors
        )
        self._had(view.vectors.problem)
        if parsed.fuzzy or parsed.prefix:
            yield from match_loosely(view, parsed)
        if view.corpus.nbytes != size:
            caches.corpora.put((self._identity, view.target.key), view.corpus)

    def _embeddings(self, top: TopHits, path: str) -> Steps[None]:
        self.found.embeddings = yield from read_embeddings(top, path)

    def _texts(self, top: TopHits) -> Steps[None]:
        self.found.hit_texts = yield from read_texts(top, self.found.targets)

    def _had(self, result: T | Unavailable) -> T | None:
        if isinstance(result, Unavailable):
            self.found.problems.append(result)
            return None
        return result
