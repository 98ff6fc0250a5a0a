"""Picks the queries of a log that `fit` learns from, with what users did on their pages."""

import heapq
import zlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from qpp_search._clicks.join import ClickJoin, JoinedSearch
from qpp_search._model.features.group import TOP
from qpp_search.logs._masking import is_masked

MAX_SEARCHES = 300  # of each query, the latest; more would add little, and may be a script's


class Visit(NamedTuple):
    """A page that was served, or None if it is not known, and the clicks on it."""

    hits: tuple[str, ...] | None
    clicks: tuple[tuple[int | None, str | None], ...]  # each one's place from 0, and its document


@dataclass
class ClickedQuery:
    """A text, and how often each visit followed it."""

    text: str
    visits: Counter[Visit]
    is_typical: bool = False  # drawn at random, and not only for being frequent

    @property
    def clicks(self) -> int:
        """How many its visits had."""
        return sum(len(visit.clicks) * count for visit, count in self.visits.items())


def clicked_queries(join: ClickJoin, index: str, limit: int) -> list[ClickedQuery]:
    """A sample of `limit` texts, and half as many of the most frequent, which tell the most."""
    # The log may know the index by another name, such as an alias.
    named = index if join.has_index(index) else None
    drawn: list[tuple[int, int, ClickedQuery]] = []
    frequent: list[tuple[int, int, ClickedQuery]] = []
    for number, searches in enumerate(join.by_query()):
        query, count = _query(each for each in searches if named in (None, each.index_name))
        if query.text and not is_masked(query.text):
            lot = zlib.crc32(query.text.lower().encode())
            for heap, key, size in ((drawn, lot, limit), (frequent, count, limit // 2)):
                keep = heapq.heappush if len(heap) < size else heapq.heappushpop
                keep(heap, (key, number, query))
    for *_, query in drawn:
        query.is_typical = True
    chosen = {number: query for _, number, query in drawn + frequent}
    return [chosen[number] for number in sorted(chosen)]


def _query(searches: Iterable[JoinedSearch]) -> tuple[ClickedQuery, int]:
    query, count = ClickedQuery("", Counter()), 0
    for count, search in enumerate(searches, 1):
        if count <= MAX_SEARCHES:
            query.text = query.text or search.text
            hits = None if search.hits is None else tuple(search.hits[:TOP])
            query.visits[Visit(hits, tuple(search.clicks))] += 1
    return query, count
