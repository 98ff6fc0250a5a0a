"""The second round: what the top hits hold, in words, vectors, whole texts and keywords."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from qpp_search._dsl.reasons import Unavailable
from qpp_search._dsl.search import Search
from qpp_search._fetch.caches import Caches
from qpp_search._fetch.held_words import fetch_equal, fetch_held
from qpp_search._fetch.hits import TopHits, read_embeddings, read_texts, read_values
from qpp_search._fetch.layout import IndexLayout
from qpp_search._fetch.relatives import has_relatives, with_relatives
from qpp_search._fetch.steps import Steps, together
from qpp_search._fetch.survey import Grain
from qpp_search._fetch.vectors import fetch_vectors
from qpp_search._fetch.views import FieldView
from qpp_search._model.features.group import TOP
from qpp_search._scoring.findings import Findings
from qpp_search._scoring.options import Options
from qpp_search._scoring.typed_words import typed_words
from qpp_search.predictors._geometry import cosine_distances

_LONGEST_VALUE = 100  # characters of a text that may be an article number or the like


@dataclass(frozen=True)
class HitReader:
    """Adds to `found` what the predictors and the profile need of one search's hits."""

    found: Findings
    search: Search
    layout: IndexLayout
    options: Options
    caches: Caches
    identity: Hashable

    def read(self, top: TopHits) -> Steps[None]:
        """A step that fails is noted, and the others go on."""
        field, points = self.options.vector_field, self.options.needs.points
        branches = [self._embeddings(top[:points], field)] if field and points else []
        if self.found.subject.readings:
            branches.append(self._words(top))
        if self.found.opinion and len(self.search.parsed.vectors) == 1:
            branches.append(self._distances(top[:TOP], *self.search.parsed.vectors[0]))
        for result in (yield from together(branches)):
            self.found.had(result)

    def _words(self, top: TopHits) -> Steps[None]:
        found, subject, needs = self.found, self.found.subject, self.options.needs
        if has_relatives(subject) and not found.repeatable:  # their query is a part of the app's
            return
        top = yield from self._whole(top)
        depth = max(needs.documents, 0 if self.options.vector_field else needs.points)
        branches = [self._vectors(view, top[:depth]) for view in found.views]
        if unkept := [view for view in found.views if _has_no_text(view) and self._can_ask(view)]:
            branches.append(self._held(top[:depth], unkept))
        if subject.text and (needs.judged or (needs.embedded and found.repeatable)):
            branches.append(self._texts(top[: needs.judged]))
        for result in (yield from together(branches)):
            found.had(result)
        if cut := list(filter(_may_hold_more, found.views)):
            found.has_unread_rest = True
            if not all(map(self._can_ask, cut)):
                raise Unavailable("document_too_large", cut[0].reading.target.name)
            yield from self._held(top[:TOP], cut)
            found.has_unread_rest = False
        text, paths = subject.text or "", subject.exact
        if not (paths and 0 < len(text) <= _LONGEST_VALUE) or self._is_plain():
            return
        if any(view.held and not view.vectors for view in found.views):
            found.values = yield from fetch_equal(top[:TOP], text, paths, self.search, self.layout)
        else:
            found.values = yield from read_values(top[:TOP], paths)

    def _whole(self, top: TopHits) -> Steps[TopHits]:
        """With the text of their children and parents, if it is sought there."""
        if not has_relatives(self.found.subject):
            return top
        return (yield from with_relatives(top, self.found.subject, self.search, self.layout))

    def _is_plain(self) -> bool:
        """Whether the first hit's text holds every word, so that no keyword has to explain it."""
        views = self.found.views
        read = (view.vectors or view.held for view in views)
        firsts = [each.vectors[0].terms if each else [] for each in read]
        words = typed_words(views) if views else []
        return bool(words) and all(any(t in firsts[n] for n, t in word.terms) for word in words)

    def _vectors(self, view: FieldView, top: TopHits) -> Steps[None]:
        caches, size = self.caches, view.corpus.nbytes
        view.vectors = yield from fetch_vectors(
            top, view.reading, view.corpus, self.layout, caches.vectors
        )
        self.found.had(view.vectors.problem)
        if view.corpus.nbytes != size:
            caches.corpora.put((self.identity, view.reading.key), view.corpus)

    def _can_ask(self, view: FieldView) -> bool:
        """Whether the index can say which typed words the hits hold. Pieces would not show it."""
        found, has_words = self.found, view.reading.survey.grain < Grain.PIECES
        is_own = found.repeatable and not has_relatives(found.subject)
        return bool(found.subject.text) and has_words and is_own

    def _held(self, top: TopHits, views: list[FieldView]) -> Steps[None]:
        loose = self.found.subject.loose
        fetched = yield from fetch_held(top, views, loose, self.search, self.layout)
        for view, vectors in zip(views, fetched, strict=True):
            view.held = vectors

    def _embeddings(self, top: TopHits, path: str) -> Steps[None]:
        self.found.embeddings = yield from read_embeddings(top, path)

    def _distances(self, top: TopHits, path: str, asked: list[float]) -> Steps[None]:
        """The verdict can do without, if some hit has no vector or none is kept."""
        if not all(path in index.mapping.vectors for index in self.layout.indices.values()):
            return
        try:
            rows = yield from read_embeddings(top, path)
        except Unavailable as problem:
            if problem.code == "no_embeddings":
                return
            raise
        if rows.shape[1] == len(asked):
            distances = cosine_distances(np.vstack([np.array(asked, np.float64), rows]))
            self.found.distances = distances if len(distances) > len(rows) else None

    def _texts(self, judged: TopHits) -> Steps[None]:
        found, deep = self.found, self.found.deep_hits
        try:
            if isinstance(deep, Unavailable):
                raise deep
            top = (yield from self._whole(deep)) if deep else judged
            found.hit_texts = yield from read_texts(top, found.subject.targets)
        except Unavailable as problem:
            found.no_texts = problem.with_traceback(None)


def _has_no_text(view: FieldView) -> bool:
    return not all(field.has_text for field, _ in view.reading.target.places.values())


def _may_hold_more(view: FieldView) -> bool:
    """Whether a typed word may be in the part of a very long text that was not read."""
    cut = [v for v in view.vectors.vectors[:TOP] if v.is_cut] if view.vectors else []
    return any(not view.analysis.spans.keys() <= set(vector.terms) for vector in cut)
