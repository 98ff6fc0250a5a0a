"""The requests that one search needs, in as few rounds as they allow.

1. Beside the app's search: the probe or a second opinion, and the query's analysis if it is new.
2. For top hits that are not cached: their new words, or their vectors and then their new terms.

The first search on an index loads its layout before that.
"""

import time
from typing import Any

from qpp_search._dsl.leaves import checked_text
from qpp_search._dsl.ranking import Ranking, served_hits
from qpp_search._dsl.reasons import Unavailable
from qpp_search._dsl.search import Search
from qpp_search._fetch.caches import Caches
from qpp_search._fetch.hits import (
    TopHits,
    holds,
    text_paths,
)
from qpp_search._fetch.layout import IndexLayout, Lease
from qpp_search._fetch.pipelines import find_pipeline
from qpp_search._fetch.probe import probe
from qpp_search._fetch.second_opinion import second_opinion
from qpp_search._fetch.steps import Steps, together
from qpp_search._fetch.subject import SubjectFinder, subject_of_query
from qpp_search._fetch.survey import survey
from qpp_search._fetch.templates import render
from qpp_search._fetch.top_ranking import TopRanking
from qpp_search._fetch.views import view_query
from qpp_search._model.features.opinion import OPINION_DEPTH
from qpp_search._scoring.app_search import AppSearch
from qpp_search._scoring.findings import Findings
from qpp_search._scoring.hit_reader import HitReader
from qpp_search._scoring.options import Options

_SETTLED = 1.0  # seconds before a mapping that lacks the field searched is read again


class EvidenceCollector:
    """Finds out what the predictors and the profile need to know about one search."""

    found: Findings
    skip: Unavailable | None  # why there is no ranking to judge
    _told: str | None  # the typed text, if the application gave it

    def __init__(
        self, sent: AppSearch, options: Options, caches: Caches, shed: Unavailable | None
    ) -> None:
        """With `shed`, a search that has hits to judge is skipped for that reason."""
        self.sent = sent
        self.top = TopRanking(sent.search, options.needs)
        self.layout: IndexLayout | None = None  # the one that it was read under
        self.lease: Lease | None = None  # as that layout had it then
        self._identity = sent.call.caller.identity
        self._options = options
        self._caches = caches
        self._shed = shed
        self._moved = False
        self._take(sent.search, sent.told)

    def collect(self) -> Steps[None]:
        """Fill `found`."""
        is_template = self.search.template is not None
        self.skip = self.skip or (self._shed if is_template else None)
        if is_template and not self.skip:
            (rendered,) = yield from together([render(self.search)])
            if not (search := self.found.had(rendered)):
                return
            self._take(search, self.sent.told_text(search))
        try:
            if self.skip:
                raise self.skip
            checked_text(self._told)
            yield from self._gather()
        except Unavailable as reason:
            self.skip, subject = reason.with_traceback(None), self.found.subject
            if self._options.makes_records and subject.may_have_text:
                yield from self._read_for_the_log()

    def _take(self, search: Search, told: str | None) -> None:
        self.search = self.top.search = search
        self.skip = search.skip
        self._told = told
        self.found = self._read(None)

    def _gather(self) -> Steps[None]:
        search = self.search
        if search.unranked or not (search.parsed.ranks and self.found.subject.may_have_text):
            yield from self._check_page()  # most such searches are skipped, at no cost
        if self._shed:
            yield from self._check_page()
            if served_hits(self.top.response or {}) or not self.top.first_page:
                raise Unavailable(self._shed.code)
        layout, cached = yield from self._layout()
        if layout:
            yield from self._first_round(layout)
        if layout and self._moved:
            layout.end_lease()
        if layout and self._doubts(layout) and cached:  # a new layout takes note of the shards
            newer, _ = yield from self._layout(reload=True)
            if newer and not newer.same_as(layout):
                yield from self._first_round(newer)
            layout = newer or layout
        if layout and layout.finds_routing(served_hits(self.top.response or {})):
            yield from self._first_round(layout)
        self.layout, self.lease = layout, layout.lease if layout else None
        yield from self._check_page()
        if layout and (top := self.top.hits()).hits:
            found, caches = self.found, self._caches
            reader = HitReader(found, search, layout, self._options, caches, self._identity)
            yield from reader.read(top.through(layout.alias))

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
            return self.found.had(problem.with_traceback(None)), False

    def _read(self, layout: IndexLayout | None) -> Findings:
        """What the search is about, as far as `layout` tells."""
        search, parsed, options = self.search, self.search.parsed, self._options
        if layout is None:
            return Findings(subject_of_query(parsed, self._told), search.is_repeatable)
        repeatable = parsed.repeatable and not search.pipeline.reorders
        if layout.problem:
            return Findings(subject_of_query(parsed, self._told), repeatable, [layout.problem])
        subject = SubjectFinder(layout, parsed, options.fields).find(self._told)
        found = Findings(subject, repeatable and not subject.calls_model)
        if subject.problem:
            found.problems.append(subject.problem)
        else:
            found.problems += [Unavailable("no_query_text")] if subject.text is None else []
            found.problems += [Unavailable("no_text_fields")] if not subject.readings else []
        return found

    def _first_round(self, layout: IndexLayout) -> Steps[None]:
        """A new field is surveyed beside the rest, which is asked again if a guess was wrong."""
        self.search.goes_through((yield from find_pipeline(self.search, layout)))
        found = self.found = self._read(layout)
        subject, asked = found.subject, self._options.predictor_needs
        if not subject.may_have_text:
            yield from self._check_page()
        embeddings_do = self._options.vector_field and not (asked.documents or asked.query)
        readings = subject.readings if found.repeatable or subject.text or not embeddings_do else []
        branches: list[Steps[Any]] = [
            self._probe(layout),
            self._probe_bare(layout),
            self._probe_texts(layout),
            self._second_opinion(layout),
            *(view_query(each, subject.text, self._caches, self._identity) for each in readings),
        ]
        if subject.unsurveyed:
            branches.append(survey(layout, subject.unsurveyed, subject.wants_labels))
        probed, bare, deep_hits, opinion, *analyses = yield from together(branches)
        if subject.unsurveyed and self.found.had(analyses.pop()):
            found = self.found = self._read(layout)
            if not found.subject.asks_as(subject):
                return (yield from self._first_round(layout))
            readings = found.subject.readings[: len(readings)]
            (opinion,) = yield from together([self._second_opinion(layout)])
        yield from self.top.await_page()
        if problem := self.top.accept(probed, layout):
            found.problems.append(problem)
            found.repeatable &= problem.code != "unrepeatable"
        found.bare, found.deep_hits = found.had(bare), deep_hits
        found.opinion = found.had(opinion)
        for reading, result in zip(readings, analyses, strict=True):
            if viewed := found.had(result):
                view, moved = viewed
                view.reading = reading  # with its survey
                found.views.append(view)
                self._moved |= moved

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

    def _probe_texts(self, layout: IndexLayout) -> Steps[TopHits | None]:
        subject = self.found.subject
        if not (self._options.embedding and self.found.repeatable and subject.text):
            return None
        return (yield from self.top.probe_texts(layout, text_paths(subject.targets)))

    def _second_opinion(self, layout: IndexLayout) -> Steps[Ranking | None]:
        subject, page = self.found.subject, self.top.first_page
        is_wanted = not self.found.repeatable and self.search.first_page and subject.text
        # Until the fields are surveyed, a filter's value may pass for the text.
        if not (is_wanted and subject.readings) or subject.unsurveyed or (page and not page.hits):
            return None
        return (yield from second_opinion(self.search, subject, layout, OPINION_DEPTH))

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
