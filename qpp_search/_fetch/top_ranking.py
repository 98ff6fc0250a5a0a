"""The head of a search's ranking: from the page that the app was served, and from a probe."""

import math

from qpp_search._dsl import Json
from qpp_search._dsl.ranking import Ranking, served_page, total_hits
from qpp_search._dsl.reasons import Unavailable
from qpp_search._dsl.search import Search
from qpp_search._dsl.source import SourceFilter
from qpp_search._fetch.hits import TopHits
from qpp_search._fetch.layout import IndexLayout
from qpp_search._fetch.probe import probe
from qpp_search._fetch.steps import Steps, all_of
from qpp_search.predictors.definition import Needs

_SPLIT = 5  # with this many scores for each hit wanted, a second probe costs less than their ids


class TopRanking:
    """The best scores and hits that are known of one search."""

    def __init__(self, search: Search, needs: Needs) -> None:
        self.search = search
        self.hit_depth = max(needs.documents, needs.points, needs.judged)
        self._text_depth = needs.embedded
        self.depth = max(needs.scores, self.hit_depth)
        self.response: Json | None = None  # the app's; it is set before our first replies are read
        self.page: Ranking | None = None
        self.probed: Ranking | None = None

    @property
    def first_page(self) -> Ranking | None:
        """The page that the app got, if it starts at the top."""
        is_all = self.page and not self.page.hits and total_hits(self.response or {}) == 0
        return self.page if self.search.first_page or is_all else None

    @property
    def ranking(self) -> Ranking | None:
        """The deepest view that there is."""
        page, probed = self.first_page, self.probed
        return page if page and (not probed or page.depth >= probed.depth) else probed

    def hits(self) -> TopHits:
        """Those whose documents are read."""
        ranking, probed, page = self.ranking, self.probed, self.first_page
        if ranking and probed and probed.hits and "_id" in probed.hits[0]:
            size = min(len(ranking.scores), self.hit_depth)
            return TopHits(probed.hits[:size], SourceFilter(False))
        return TopHits(page.hits[: self.hit_depth] if page else [], self.search.source)

    def await_page(self) -> Steps[None]:
        """Let a round pass if the app's response is not there yet, and read it."""
        if self.response is None:
            yield []
        assert self.response is not None
        self.page = self.page or served_page(self.search, self.response)

    def probe(
        self, layout: IndexLayout, hits_wanted: bool, text_held: bool
    ) -> Steps[Ranking | None]:
        """Ask for what the page will lack, if anything."""
        search = self.search
        page_depth = self._page_depth
        if self.first_page and not self.first_page.hits:
            return None
        # Hits that hold their text need no ids and no sequence numbers, the dear part of a probe.
        addresses = hits_wanted and not (text_held and page_depth >= self.hit_depth)
        if page_depth >= self.depth and not addresses:
            return None
        depth = min(self.hit_depth if page_depth >= self.depth else self.depth, layout.max_depth)
        if not addresses or depth < _SPLIT * self.hit_depth:
            return (yield from probe(search, depth, layout, addresses=addresses))
        scored, top = yield from all_of(
            [probe(search, depth, layout), probe(search, self.hit_depth, layout, addresses=True)]
        )
        return Ranking(top.hits, scored.scores, scored.depth)

    def probe_texts(self, layout: IndexLayout, paths: list[str]) -> Steps[TopHits | None]:
        """The hits that an embedder reads. Asked for apart, so that no verdict depends on them."""
        search, page, depth = self.search, self.first_page, self._text_depth
        if not (depth and paths) or (page and not page.hits):
            return None
        is_served = self._page_depth >= depth and all(map(search.source.keeps, paths))
        deep = None
        if not is_served:
            deep = yield from probe(search, depth, layout, addresses=True, source=paths)
        yield from self.await_page()
        if deep and not self._confirms(deep, layout):
            raise Unavailable("documents_changed")
        ranking = deep or self.page
        return TopHits(ranking.hits[:depth], SourceFilter()) if ranking else None

    def accept(
        self, probed: Ranking | Unavailable | None, layout: IndexLayout
    ) -> Unavailable | None:
        """Keep the probe if it is of the ranking that was served. Gives what is wrong, if any."""
        self.probed, page = None, self.first_page
        if isinstance(probed, Unavailable):
            return None if page and page.depth == math.inf else probed
        if probed and not self._confirms(probed, layout):
            return Unavailable("unrepeatable")
        self.probed = probed
        if probed and probed.depth == layout.max_depth < self.depth:
            return Unavailable("result_window")
        return None

    @property
    def _page_depth(self) -> float:
        """How far down the app's own page shows the ranking, or will."""
        served = self.search.size if self.search.first_page and self.search.whole else 0
        return self.page.depth if served and self.page else served

    def _confirms(self, probed: Ranking, layout: IndexLayout) -> bool:
        search, page = self.search, self.page
        if page and search.whole and "search_after" not in search.body:
            if not probed.agrees_with(page, search.offset):
                return False
            if search.first_page or (page.hits and len(probed.scores) > search.offset):
                return True
        # Nothing to compare. A pipeline that we cannot see may hide documents that the probe found.
        return not (layout.hides_pipeline and search.own_pipeline is None and len(probed.scores))
