"""The requests that one search needs, in as few rounds as they allow.

1. Beside the app's search: the probe, and the query's analysis with the field's totals.
2. For top hits that are not cached: their term vectors, then the frequencies of new terms.

The first search on an index loads its layout before that.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from msgspec import json

from qpp_search.engine.hits import TopHits, holds, read_embeddings, read_texts
from qpp_search.engine.layout import Layout
from qpp_search.engine.query import checked_text
from qpp_search.engine.ranking import Ranking, probe, served_hits
from qpp_search.engine.reasons import Unavailable
from qpp_search.engine.search import Search
from qpp_search.engine.statistics import analyse
from qpp_search.engine.steps import Steps, together
from qpp_search.engine.targets import Target, find_subject
from qpp_search.engine.vectors import fetch_vectors
from qpp_search.engine.words import FieldView, match_loosely
from qpp_search.pipeline.head import Head
from qpp_search.pipeline.memory import Memory
from qpp_search.pipeline.options import Options
from qpp_search.predictors.geometry import Floats

T = TypeVar("T")

_SETTLED = 1.0  # seconds before a mapping that lacks the field searched is read again


@dataclass
class Findings:
    """What an inquiry has so far. It is usable wherever the inquiry stops."""

    text: str | None  # never a guess: a `match` on a keyword holds a filter's value
    lexical: bool  # False once the search is known to be one that we cannot repeat
    may_have_text: bool  # there is text, or clauses that no mapping has told apart yet
    targets: list[Target] = field(default_factory=list)
    problems: list[Unavailable] = field(default_factory=list)
    bare: Ranking | None = None  # with no function_score or rescore
    views: list[FieldView] = field(default_factory=list)
    embeddings: Floats | None = None
    hit_texts: list[str] | None = None

    @property
    def fields(self) -> tuple[str, ...]:
        return tuple(target.name for target in self.targets)


class Inquiry:
    def __init__(
        self, search: Search, identity: Hashable, options: Options, memory: Memory
    ) -> None:
        self.search = search
        self.skip = search.skip
        self.head = Head(search, options.needs)
        self._identity = identity
        self._options = options
        self._memory = memory
        self._own_text: str | None = None
        self._moved = False
        self.found = self._read(None)

    def run(self) -> Steps[None]:
        try:
            if self.skip:
                raise self.skip
            self._ask_for_text()
            yield from self._gather()
        except Unavailable as reason:
            self.skip = reason.with_traceback(None)
            if self._options.reports_text and self.found.may_have_text and not self.found.text:
                self.found.text = self._read((yield from self._layout())[0]).text

    def _gather(self) -> Steps[None]:
        if not (self.search.reading.ranks and self.found.may_have_text):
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

    def _ask_for_text(self) -> None:
        if self._options.query_text is None:
            return
        try:
            text = self._options.query_text(json.decode(self.search.raw or b"{}"))  # a copy
        except Exception:
            return  # a function that expects one shape of query meets others too
        if isinstance(text, str):
            self._own_text = checked_text(text)
            self.found = self._read(None)

    def _layout(self, reload: bool = False) -> Steps[tuple[Layout | None, bool]]:
        """The layout, and whether it was cached."""
        try:
            return (yield from self._memory.layout(self._identity, self.head, reload))
        except Unavailable as problem:
            return self._had(problem.with_traceback(None)), False

    def _read(self, layout: Layout | None) -> Findings:
        """What the search is about, as far as `layout` tells."""
        reading = self.search.reading
        text = self._own_text or reading.typed_text()
        found = Findings(text, reading.repeatable, bool(text or reading.clauses))
        if layout is None:
            return found
        found.lexical &= not layout.has_pipeline or bool(self.search.own_pipeline)
        subject = layout.problem or find_subject(layout, reading, self._options.fields)
        if isinstance(subject, Unavailable):
            found.problems.append(subject)
            return found
        found.text = self._own_text or subject.text(reading)
        found.may_have_text = found.text is not None
        found.targets = subject.targets
        found.lexical &= not subject.calls_model
        if found.lexical or self._options.judge:
            found.problems += [Unavailable("no_query_text")] if found.text is None else []
            found.problems += [Unavailable("no_text_fields")] if not found.targets else []
        return found

    def _first_round(self, layout: Layout) -> Steps[None]:
        found = self.found = self._read(layout)
        if not found.may_have_text:
            yield from self._check_page()
        asked = self._options.predictor_needs
        embeddings_do = self._options.vector_field and not (asked.documents or asked.query)
        targets = [] if embeddings_do and not found.lexical else found.targets
        analyzer = self.search.reading.analyzer
        branches: list[Steps[Any]] = [
            self._probe(layout),
            self._probe_bare(layout),
            *(analyse(target, found.text, analyzer, layout.guard) for target in targets),
        ]
        probed, bare, *analyses = yield from together(branches)
        yield from self.head.await_page()
        if problem := self.head.accept(probed, layout):
            found.problems.append(problem)
            found.lexical &= problem.code != "unrepeatable"
        found.bare = self._had(bare)
        for target, result in zip(targets, analyses, strict=True):
            if analysis := self._had(result):
                corpus, moved = self._memory.corpus((self._identity, target.key), analysis)
                self._moved |= moved
                found.views.append(FieldView(target, analysis, corpus))

    def _probe(self, layout: Layout) -> Steps[Ranking | None]:
        found, kept = self.found, self.search.source
        if not found.lexical:
            return None
        held = all(holds(kept, mapped) for t in found.targets for mapped, _ in t.places.values())
        wanted = bool(found.targets or self._options.vector_field)
        return (yield from self.head.probe(layout, wanted, held))

    def _probe_bare(self, layout: Layout) -> Steps[Ranking | None]:
        if not (self.found.lexical and self.found.may_have_text and self.search.reading.boosted):
            return None
        depth = min(self.head.depth, layout.max_depth)
        return (yield from probe(self.search, depth, layout.guard, bare=True))

    def _doubts(self, layout: Layout) -> bool:
        """Whether this search shows that the layout may be out of date."""
        response = self.head.response or {}
        hits = served_hits(response) if self.head.first_page else self.head.hits().hits
        lacks_field = not self.found.may_have_text or any(
            problem.code in ("unsupported", "no_text_fields") for problem in self.found.problems
        )
        return (
            self._moved
            or not layout.check(self.search, response, hits)
            or (lacks_field and bool(self.search.reading.clauses) and layout.age > _SETTLED)
        )

    def _check_page(self) -> Steps[None]:
        """Wait for the app's response, and stop if there is no ranking to judge."""
        yield from self.head.await_page()
        found, reading, ranking = self.found, self.search.reading, self.head.ranking
        if not (found.lexical or self.search.first_page):
            raise Unavailable("not_first_page")
        # Equal scores for a text are a finding, unless it is a prefix or has no terms.
        no_terms = bool(found.views) and not any(view.analysis.spans for view in found.views)
        scored = reading.ranks and found.may_have_text and not (reading.prefix or no_terms)
        if ranking is None or scored or not found.lexical:
            return
        scores = set(ranking.scores.tolist())
        lone = len(ranking.scores) == 1 and found.may_have_text and scores != {1.0}
        if (len(scores) == 1 and not lone) or not (scores or reading.ranks):
            raise Unavailable("constant_scores")

    def _second_round(self, layout: Layout) -> Steps[None]:
        found, options, needs = self.found, self._options, self._options.needs
        top = self.head.hits()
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

    def _had(self, result: T | Unavailable) -> T | None:
        if isinstance(result, Unavailable):
            self.found.problems.append(result)
            return None
        return result
