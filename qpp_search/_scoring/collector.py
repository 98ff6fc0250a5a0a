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
from qpp_search._dsl.leaves import checked_text
from qpp_search._dsl.ranking import Ranking, served_hits
from qpp_search._dsl.reasons import Unavailable
from qpp_search._dsl.search import Search
from qpp_search._fetch.caches import Caches
from qpp_search._fetch.hits import TopHits, holds, read_embeddings, read_texts, read_values
from qpp_search._fetch.layout import IndexLayout
from qpp_search._fetch.probe import probe
from qpp_search._fetch.relatives import has_relatives, with_relatives
from qpp_search._fetch.steps import Steps, together
from qpp_search._fetch.subject import Subject, SubjectFinder, subject_of_query
from qpp_search._fetch.survey import survey
from qpp_search._fetch.templates import render
from qpp_search._fetch.top_ranking import TopRanking
from qpp_search._fetch.vectors import fetch_vectors
from qpp_search._fetch.views import FieldView, analyse_query
from qpp_search._model.features.group import TOP
from qpp_search._scoring.options import Options
from qpp_search._scoring.typed_words import typed_words
from qpp_search.predictors._geometry import Floats

T = TypeVar("T")

_LONGEST_VALUE = 100  # characters of a text that may be an article number or the like
_SETTLED = 1.0  # seconds before a mapping that lacks the field searched is read again


@dataclass
class Findings:
    """What a collector has so far. Only it writes here, and they are usable wherever it stops."""

    subject: Subject
    repeatable: bool  # False once the search is known to be one that we cannot repeat
    problems: list[Unavailable] = field(default_factory=list)  # in no order
    bare: Ranking | None = None  # scored by the typed text alone
    views: list[FieldView] = field(default_factory=list)
    values: list[tuple[str, ...]] = field(default_factory=list)  # each hit's keywords and numbers
    embeddings: Floats | None = None
    hit_texts: list[str] | None = None


class EvidenceCollector:
    """Finds out what the predictors and the profile need to know about one search."""

    found: Findings
    skip: Unavailable | None  # why there is no ranking to judge
    _told: str | None  # the typed text, if the application gave it

    def __init__(self, search: Search, call: AppCall, options: Options, caches: Caches) -> None:
        self.call = call
        self.top = TopRanking(search, options.needs)
        self._identity = call.caller.identity
        self._options = options
        self._caches = caches
        self._moved = False
        self._take(search)

    def collect(self) -> Steps[None]:
        """Fill `found`."""
        if self.search.template is not None and not self.skip:
            (rendered,) = yield from together([render(self.search)])
            if not (search := self._had(rendered)):
                return
            self._take(search)
        try:
            if self.skip:
                raise self.skip
            checked_text(self._told)
            yield from self._gather()
        except Unavailable as reason:
            self.skip, subject = reason.with_traceback(None), self.found.subject
            if self._options.makes_records and subject.may_have_text:
                yield from self._read_for_the_log()

    def _take(self, search: Search) -> None:
        self.search = self.top.search = search
        self.skip = search.skip
        self._told = self._told_text()
        self.found = self._read(None)

    def _told_text(self) -> str | None:
        """From `context`, else from `query_text`, else from `ext.ubi`."""
        text, ask = self.call.context.get("user_query"), self._options.query_text
        if ask and not (text or self.skip or self.search.template):
            with suppress(Exception):  # a function for one shape of query meets others too
                text = ask(json.decode(self.search.raw or b"{}"))  # a copy
        return text if text and isinstance(text, str) else self.search.ubi.get("user_query")

    def _gather(self) -> Steps[None]:
        search = self.search
        if search.unranked or not (search.parsed.ranks and self.found.subject.may_have_text):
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

    def _read_for_the_log(self) -> Steps[None]:
        """A search that is skipped still has its text and its filters logged."""
        layout, _ = yield from self._layout()
        self.found = self._read(layout)
        if layout and (subject := self.found.subject).wants_labels:
            yield from together([survey(layout, subject.unsurveyed, labels=True)])
            self.found = self._read(layout)

    def _layout(self, reload: bool = False) -> Steps[tuple[IndexLayout | None, bool]]:
        """The layout, and whether it was cached."""
        try:
            return (yield from self._caches.layout(self._identity, self.top, reload))
        except Unavailable as problem:
            return self._had(problem.with_traceback(None)), False

    def _read(self, layout: IndexLayout | None) -> Findings:
        """What the search is about, as far as `layout` tells."""
        parsed, options = self.search.parsed, self._options
        if layout is None:
            return Findings(subject_of_query(parsed, self._told), parsed.repeatable)
        unseen_pipeline = layout.has_pipeline and not self.search.own_pipeline
        repeatable = parsed.repeatable and not unseen_pipeline
        if layout.problem:
            return Findings(subject_of_query(parsed, self._told), repeatable, [layout.problem])
        subject = SubjectFinder(layout, parsed, options.fields).find(self._told)
        found = Findings(subject, repeatable and not subject.calls_model)
        if subject.problem:
            found.problems.append(subject.problem)
        elif found.repeatable or options.judge:
            found.problems += [Unavailable("no_query_text")] if subject.text is None else []
            found.problems += [Unavailable("no_text_fields")] if not subject.readings else []
        return found

    def _first_round(self, layout: IndexLayout) -> Steps[None]:
        """A new field is surveyed beside the rest, which is asked again if a guess was wrong."""
        found = self.found = self._read(layout)
        subject, asked = found.subject, self._options.predictor_needs
        if not subject.may_have_text:
            yield from self._check_page()
        embeddings_do = self._options.vector_field and not (asked.documents or asked.query)
        readings = [] if embeddings_do and not found.repeatable else subject.readings
        branches: list[Steps[Any]] = [
            self._probe(layout),
            self._probe_bare(layout),
            *(analyse_query(reading, subject.text) for reading in readings),
        ]
        if subject.unsurveyed:
            branches.append(survey(layout, subject.unsurveyed, subject.wants_labels))
        probed, bare, *analyses = yield from together(branches)
        if subject.unsurveyed and self._had(analyses.pop()):
            found = self.found = self._read(layout)
            if not found.subject.asks_as(subject):
                return (yield from self._first_round(layout))
            readings = found.subject.readings[: len(readings)]
        yield from self.top.await_page()
        if problem := self.top.accept(probed, layout):
            found.problems.append(problem)
            found.repeatable &= problem.code != "unrepeatable"
        found.bare = self._had(bare)
        for reading, result in zip(readings, analyses, strict=True):
            if analysed := self._had(result):
                corpus, moved = self._caches.corpus((self._identity, reading.key), analysed[0])
                self._moved |= moved
                found.views.append(FieldView(reading, corpus, *analysed))

    def _probe(self, layout: IndexLayout) -> Steps[Ranking | None]:
        if not self.found.repeatable:
            return None
        targets, kept = self.found.subject.targets, self.search.source
        held = all(holds(kept, mapped) for t in targets for mapped, _ in t.places.values())
        wanted = bool(targets or self._options.vector_field)
        return (yield from self.top.probe(layout, wanted, held))

    def _probe_bare(self, layout: IndexLayout) -> Steps[Ranking | None]:
        subject, page = self.found.subject, self.top.first_page
        differs = subject.untyped or self.search.parsed.boosted
        if not (self.found.repeatable and subject.text and differs) or (page and not page.hits):
            return None
        return (yield from probe(self.search, self.top.depth, layout, untyped=subject.untyped))

    def _doubts(self, layout: IndexLayout) -> bool:
        """Whether this search shows that the layout may be out of date."""
        response, subject = self.top.response or {}, self.found.subject
        hits = served_hits(response) if self.top.first_page else self.top.hits().hits
        lacks_field = subject.has_unmapped_text or any(
            problem.code in ("unsupported", "no_text_fields") for problem in self.found.problems
        )
        lacks_field &= time.monotonic() > layout.loaded + _SETTLED
        return self._moved or not layout.check(self.search, response, hits) or lacks_field

    def _check_page(self) -> Steps[None]:
        """Wait for the app's response, and stop if there is no ranking to judge."""
        found, search = self.found, self.search
        has_text = found.subject.may_have_text
        yield from self.top.await_page()
        ranking = self.top.ranking
        if search.unranked and not (has_text and ranking and not ranking.hits):
            raise search.unranked
        if not (found.repeatable or search.first_page):
            raise Unavailable("not_first_page")
        # Equal scores for a text are a finding, unless it has no terms.
        no_terms = bool(found.views) and not any(view.analysis.spans for view in found.views)
        scored = search.parsed.ranks and has_text and not (no_terms and found.subject.text)
        if ranking is None or scored or not found.repeatable:
            return
        scores = set(ranking.scores.tolist())
        lone = len(ranking.scores) == 1 and has_text
        if (len(scores) == 1 and not lone) or not (scores or search.parsed.ranks or has_text):
            raise Unavailable("constant_scores")

    def _second_round(self, layout: IndexLayout) -> Steps[None]:
        found, options, needs = self.found, self._options, self._options.needs
        top = self.top.hits()
        if not top.hits:
            return
        branches = []
        if options.vector_field and needs.points:
            branches.append(self._embeddings(top[: needs.points], options.vector_field))
        if found.subject.readings:
            branches.append(self._words(top, layout))
        for result in (yield from together(branches)):
            self._had(result)

    def _words(self, top: TopHits, layout: IndexLayout) -> Steps[None]:
        found, options, needs = self.found, self._options, self._options.needs
        subject = found.subject
        if has_relatives(subject):
            if not found.repeatable:  # their query is a part of the app's
                return
            top = yield from with_relatives(top, subject, self.search, layout)
        depth = needs.documents if options.vector_field else max(needs.documents, needs.points)
        branches = [self._vectors(view, top[:depth], layout) for view in found.views]
        if needs.judged and subject.text:
            branches.append(self._texts(top[: needs.judged]))
        for result in (yield from together(branches)):
            self._had(result)
        if subject.exact and 0 < len(subject.text or "") <= _LONGEST_VALUE and not self._is_plain():
            found.values = yield from read_values(top[:TOP], subject.exact)

    def _is_plain(self) -> bool:
        """Whether the first hit's text holds every word, so that no keyword has to explain it."""
        views = self.found.views
        firsts = [view.vectors.vectors[0].terms if view.vectors else [] for view in views]
        words = typed_words(views) if views else []
        return bool(words) and all(any(t in firsts[n] for n, t in word.terms) for word in words)

    def _vectors(self, view: FieldView, top: TopHits, layout: IndexLayout) -> Steps[None]:
        caches, size = self._caches, view.corpus.nbytes
        view.vectors = yield from fetch_vectors(
            top, view.reading, view.corpus, layout, caches.vectors
        )
        self._had(view.vectors.problem)
        if view.corpus.nbytes != size:
            caches.corpora.put((self._identity, view.reading.key), view.corpus)

    def _embeddings(self, top: TopHits, path: str) -> Steps[None]:
        self.found.embeddings = yield from read_embeddings(top, path)

    def _texts(self, top: TopHits) -> Steps[None]:
        self.found.hit_texts = yield from read_texts(top, self.found.subject.targets)

    def _had(self, result: T | Unavailable) -> T | None:
        if isinstance(result, Unavailable):
            self.found.problems.append(result)
            return None
        return result
