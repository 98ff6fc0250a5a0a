"""What a client remembers between searches. Each key starts with the caller's identity."""

import time
from collections.abc import Hashable
from dataclasses import dataclass, field

from msgspec import json

from qpp_search._dsl import Json
from qpp_search._dsl.reasons import PASSING
from qpp_search._fetch.corpus import Analysis, Corpus
from qpp_search._fetch.layout import IndexLayout, Scope
from qpp_search._fetch.layout_loader import load_layout, pit_scope
from qpp_search._fetch.lru import Cache
from qpp_search._fetch.steps import Steps, resumed
from qpp_search._fetch.top_ranking import TopRanking
from qpp_search._fetch.vector import Vector

_RELOAD = 2.0  # while one search reloads a layout, others go on with the old one this long
_DRAFT = 20.0


@dataclass
class _Draft:
    """The replies for a layout so far. On a slow link, no one search has time to get them all."""

    replies: dict[str, Json] = field(default_factory=dict)
    started: float = field(default_factory=time.monotonic)

    @property
    def nbytes(self) -> int:
        return 4 * len(json.encode(self.replies))


class Caches:
    """Layouts, field statistics and term vectors, each within a bound."""

    def __init__(self) -> None:
        self.layouts: Cache[IndexLayout] = Cache(megabytes=8)
        self.corpora: Cache[Corpus] = Cache(megabytes=40)
        self.vectors: Cache[Vector] = Cache(shares=self.corpora)
        self._drafts: Cache[_Draft] = Cache(megabytes=2)
        self._points_in_time: Cache[Scope] = Cache(megabytes=1)

    @property
    def nbytes(self) -> int:
        """What all of them hold."""
        return sum(cache.nbytes for cache in vars(self).values() if cache is not self.vectors)

    def layout(
        self, identity: Hashable, top: TopRanking, reload: bool
    ) -> Steps[tuple[IndexLayout, bool]]:
        """The layout for a search, and whether it was cached."""
        scope = Scope.of(top.search)
        if pit := top.search.pit:
            scope = self._points_in_time.get((identity, pit)) or (yield from pit_scope(pit))
            self._points_in_time.put((identity, pit), scope)
        key, now = (identity, scope), time.monotonic()
        before = self.layouts.get(key)
        if before and now < before.expires and not reload:
            return before, True
        if before and not (before.problem or before.reloading) and now < before.expires + _RELOAD:
            before.expires, before.reloading = now + _RELOAD, True
            before.lease.until = before.expires

        draft = self._drafts.pop(key)
        draft = draft if draft and now < draft.started + _DRAFT else _Draft()
        layout = yield from resumed(load_layout(scope, before, draft.started), draft.replies)
        if layout.problem and layout.problem.code in PASSING:
            self._drafts.put(key, draft)
            return before or layout, False
        if before and layout.same_as(before) and not before.pipelines:  # those may have changed
            layout.lease = before.lease
        elif before:
            before.end_lease()
        layout.lease.until = layout.expires
        # If the search itself failed, the index may be about to be made.
        if not (layout.problem and "error" in (top.response or {})):
            self.layouts.put(key, layout)
        return layout, False

    def corpus(self, key: Hashable, analysis: Analysis) -> tuple[Corpus, bool]:
        """What is known of a field, and whether it was dropped because the field has changed."""
        before = self.corpora.get(key)
        corpus = before if before and before.confirm(analysis) else Corpus(analysis.totals)
        known = corpus.frequencies.known
        new = {term: value for term, value in analysis.frequencies.items() if term not in known}
        if new or corpus is not before:
            corpus.frequencies.learn(new)
            self.corpora.put(key, corpus)
        return corpus, before is not None and corpus is not before
