"""The requests that one search needs, in as few rounds as they allow.

1. Beside the app's search: the probe, and the query's analysis with the field's totals.
2. For top hits that are not cached: their term vectors, then the frequencies of new terms.

The first search on an index loads its layout before that.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from msgspec import json

from qpp_search.engine.hits import TopHits, holds, read_embeddings, read_texts
from qpp_search.engine.layout import Layout, layout_key, load_layout
from qpp_search.engine.query import checked_text
from qpp_search.engine.ranking import Ranking, probe, served_hits, served_page
from qpp_search.engine.reasons import Unavailable
from qpp_search.engine.search import Search
from qpp_search.engine.source import SourceFilter
from qpp_search.engine.statistics import analyse
from qpp_search.engine.steps import Json, Steps, together
from qpp_search.engine.targets import Target, find_subject, likeliest_text
from qpp_search.engine.vectors import fetch_vectors
from qpp_search.engine.words import FieldView, match_loosely
from qpp_search.pipeline.memory import Memory
from qpp_search.pipeline.options import Options
from qpp_search.predictors.geometry import Floats

T = TypeVar("T")

_SETTLED = 1.0  # seconds before a mapping that lacks the field searched is read again


@dataclass
class Findings:
    """What an inquiry has so far. It is usable wherever the inquiry stops."""

    text: str | None = None
    lexical: bool = True  # False once the search is known to be one that we cannot repeat
    targets: list[Target] = field(default_factory=list)
    problems: list[Unavailable] = field(default_factory=list)
    probed: Ranking | None = None
    bare: Ranking | None = None  # with no function_score or rescore
    views: list[FieldView] = field(default_factory=list)
    embeddings: Floats | None = None
    hit_texts: list[str] | None = None


class Inquiry:
    def __init__(
        self, search: Search, identity: Hashable, options: Options, memory: Memory
    ) -> None:
        self.search = search
        self.response: Json | None = None  # set from outside, at the latest after the first round
        self.skip = search.skip
        self.page: Ranking | None = None
        self.found = Findings(likeliest_text(search.reading), search.reading.repeatable)
        self._identity = identity
        self._options = options
        self._memory = memory
        self._page_read = False
        self._moved = False
        needs = options.needs
        self._hit_depth = max(needs.documents, needs.points, needs.judged)
        self.depth = max(needs.scores, self._hit_depth)

    def run(self) -> Steps[None]:
        search = self.search
        try:
            own_text = self._own_text()
            if self.skip:
                return
            if not search.reading.ranks or not self.found.text:
                yield from self._await_page()  # most such searches are skipped, at no cost
            key = (self._identity, layout_key(search))
            layout, current = self._memory.layout(key)
            if not (layout and current):
                layout = yield from self._load(key, layout)
            if layout:
                yield from self._first_round(layout, own_text)
            if layout and current and self._doubts(layout):
                newer = yield from self._load(key, layout)
                if newer and not newer.same_as(layout):
                    layout = newer
                    yield from self._first_round(layout, own_text)
            yield from self._await_page()
            if layout:
                yield from self._second_round(layout)
        except Unavailable as reason:
            self.skip = reason.with_traceback(None)

    def ranking(self) -> Ranking | None:
        """The deepest view of the top of the ranking that the app was served."""
        page = self.page if self.search.first_page else None
        probed = self.found.probed
        return page if page and (not probed or page.depth >= probed.depth) else probed

    def _own_text(self) -> str | None:
        """The text by the `query_text` option, which gets a copy of the body."""
        if self._options.query_text is None or self.skip:
            return None
        try:
            text = self._options.query_text(json.decode(self.search.raw or b"{}"))
        except Exception:
            return None  # a callable that expects one shape of query meets others too
        self.found.text = checked_text(text) if isinstance(text, str) else self.found.text
        return text if isinstance(text, str) else None

    def _load(self, key: Hashable, before: Layout | None) -> Steps[Layout | None]:
        (result,) = yield from together([load_layout(self.search, before)])
        layout = self._had(result)
        # If the search itself failed, the index may be about to be made.
        if layout and not (layout.problem and "error" in (self.response or {})):
            self._memory.layouts.put(key, layout)
        return layout

    def _first_round(self, layout: Layout, own_text: str | None) -> Steps[None]:
        found = self.found = self._subject(layout, own_text)
        if not found.text:
            yield from self._await_page()
        analyzer = self.search.reading.analyzer
        analyses = (analyse(t, found.text, analyzer, layout.guard) for t in self._analysed())
        branches: list[Steps[Any]] = [self._probe(layout), self._probe_bare(layout), *analyses]
        probed, bare, *analysed = yield from together(branches)
        yield from self._await_page()
        self._accept(probed)
        found.bare = self._had(bare)
        for target, result in zip(self._analysed(), analysed, strict=True):
            if analysis := self._had(result):
                corpus, moved = self._memory.corpus((self._identity, target.key), analysis)
                self._moved |= moved
                found.views.append(FieldView(target, analysis, corpus))

    def _subject(self, layout: Layout, own_text: str | None) -> Findings:
        reading = self.search.reading
        piped = layout.has_pipeline and not self.search.own_pipeline
        found = Findings(own_text or likeliest_text(reading), reading.repeatable and not piped)
        subject = layout.problem or find_subject(layout, reading, self._options.fields)
        if isinstance(subject, Unavailable):
            found.problems.append(subject)
            return found
        found.text = own_text or subject.text(reading)
        found.targets = subject.targets
        found.lexical &= not subject.calls_model
        if found.lexical or self._options.judge:
            if not found.text:
                found.problems.append(Unavailable("no_query_text"))
            if not found.targets:
                found.problems.append(Unavailable("no_text_fields"))
        return found

    def _analysed(self) -> list[Target]:
        asked = self._options.predictor_needs
        if self._options.vector_field and not (
            self.found.lexical or asked.documents or asked.query
        ):
            return []
        return self.found.targets

    def _probe(self, layout: Layout) -> Steps[Ranking | None]:
        search, found = self.search, self.found
        served = search.size if search.first_page and search.whole else 0
        page_depth = self.page.depth if served and self.page else served
        fields = (mapped for target in found.targets for mapped, _ in target.places.values())
        # Hits that hold their text need no ids and no sequence numbers, the dear part of a probe.
        addresses = bool(found.targets or self._options.vector_field) and not (
            page_depth >= self._hit_depth and all(holds(search.source, f) for f in fields)
        )
        if not found.lexical or (page_depth >= self.depth and not addresses):
            return None
        depth = self._hit_depth if page_depth >= self.depth else self.depth
        if depth > layout.max_depth:
            found.problems.append(Unavailable("result_window"))
            depth = layout.max_depth
        return (yield from probe(search, depth, layout.guard, addresses=addresses))

    def _probe_bare(self, layout: Layout) -> Steps[Ranking | None]:
        if not (self.found.lexical and self.found.text and self.search.reading.boosted):
            return None
        depth = min(self.depth, layout.max_depth)
        return (yield from probe(self.search, depth, layout.guard, bare=True))

    def _accept(self, probed: Ranking | Unavailable | None) -> None:
        search, found, page = self.search, self.found, self.page
        if (
            page
            and search.first_page
            and page.depth == math.inf
            and isinstance(probed, Unavailable)
        ):
            return  # the page holds every match
        found.probed = self._had(probed)
        comparable = page and search.whole and "search_after" not in search.body
        if (
            found.probed
            and page
            and comparable
            and not found.probed.agrees_with(page, search.offset)
        ):
            found.probed, found.lexical = None, False
            found.problems.append(Unavailable("unrepeatable"))
        if found.probed:
            self._skip_if_flat(found.probed)

    def _doubts(self, layout: Layout) -> bool:
        """Whether this search shows that the layout may be out of date."""
        assert self.response is not None
        ranking = self.found.probed
        hits = served_hits(self.response) + (ranking.hits[: self._hit_depth] if ranking else [])
        lacks_field = not self.found.text or any(
            problem.code in ("unsupported", "no_text_fields") for problem in self.found.problems
        )
        return (
            self._moved
            or not layout.explains(self.search, self.response, hits)
            or (lacks_field and bool(self.search.reading.clauses) and layout.age > _SETTLED)
        )

    def _second_round(self, layout: Layout) -> Steps[None]:
        found, options, needs = self.found, self._options, self._options.needs
        top = self._top_hits()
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

    def _top_hits(self) -> TopHits:
        ranking, probed = self.ranking(), self.found.probed
        if ranking and probed and probed.hits and "_id" in probed.hits[0]:
            return TopHits(probed.hits[: len(ranking.hits)], SourceFilter(False))
        return TopHits(
            self.page.hits if self.page and self.search.first_page else [], self.search.source
        )

    def _vectors(self, view: FieldView, top: TopHits, layout: Layout) -> Steps[None]:
        memory, reading, size = self._memory, self.search.reading, view.corpus.nbytes
        view.vectors = yield from fetch_vectors(
            top, view.target, view.corpus, layout, memory.vectors
        )
        self._had(view.vectors.problem)
        if reading.fuzzy or reading.prefix:
            yield from match_loosely(view, reading, layout.guard)
        if view.corpus.nbytes != size:
            memory.corpora.put((self._identity, view.target.key), view.corpus)

    def _embeddings(self, top: TopHits, path: str) -> Steps[None]:
        self.found.embeddings = yield from read_embeddings(top, path)

    def _texts(self, top: TopHits) -> Steps[None]:
        self.found.hit_texts = yield from read_texts(top, self.found.targets)

    def _await_page(self) -> Steps[None]:
        """Wait for the app's response, and stop if it holds no ranking to judge."""
        if self.response is None:
            yield []
        assert self.response is not None
        if not self._page_read:
            self._page_read = True
            self.page = served_page(self.search, self.response)
        if not self.found.lexical and not self.search.first_page:
            raise Unavailable("not_first_page")
        if self.page and self.search.first_page:
            self._skip_if_flat(self.page)

    def _skip_if_flat(self, ranking: Ranking) -> None:
        # Equal scores for a text are a finding. Without one, the query only filters.
        ranks, scores = self.search.reading.ranks, ranking.scores
        if not self.found.lexical or (ranks and self.found.text):
            return
        if scores.min() == scores.max() if len(scores) else not ranks:
            raise Unavailable("constant_scores")

    def _had(self, result: T | Unavailable) -> T | None:
        if isinstance(result, Unavailable):
            self.found.problems.append(result)
            return None
        return result
