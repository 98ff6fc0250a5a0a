"""Predictions that still stand: the same caller sends the same search, and gets the same page.

Scores move whenever statistics do, so the page itself shows most changes to an index.
"""

import pickle
import time
from dataclasses import dataclass

from qpp_search._dsl.ranking import is_incomplete
from qpp_search._dsl.search import page_mark
from qpp_search._fetch.layout import Lease
from qpp_search._fetch.lru import Cache
from qpp_search._scoring.app_search import AppSearch, SharedWork
from qpp_search._scoring.result import ScoredSearch

LIFETIME = 300.0


@dataclass(slots=True)
class _Entry:
    """One search's last prediction."""

    page: int
    packed: bytes  # smaller than the objects, and each reader gets its own copy
    until: float
    lease: Lease
    is_restless: bool  # its page was another the time before, so it is likely to change again

    @property
    def nbytes(self) -> int:
        return len(self.packed) + 150

    @property
    def stands(self) -> bool:
        return time.monotonic() < min(self.until, self.lease.until)


class Memory:
    """The predictions of one client, and the searches that it is working on."""

    def __init__(self) -> None:
        self.reused = 0
        self.entries: Cache[_Entry] = Cache(megabytes=12)
        self._under_way: dict[bytes, SharedWork] = {}

    def expects(self, search: AppSearch) -> bool:
        """Whether its prediction is likely to be here by the time that its page is."""
        if search.key:
            entry = self.entries.get(search.key)
            is_kept = entry is not None and entry.stands and not entry.is_restless
            search.leader = None if is_kept else self._under_way.get(search.key)
            search.is_expected = is_kept or search.leader is not None
        return search.is_expected

    def recall(self, search: AppSearch) -> bool:
        """Give it its result, if one stands for its page."""
        entry = self.entries.get(search.key) if search.key else None
        response = search.response or {}
        if not (entry and entry.stands and entry.page == page_mark(response)):
            return False
        if is_incomplete(response):
            return False
        block, text, filters, sketch = pickle.loads(entry.packed)
        search.scored = ScoredSearch.of(block, search.call, search.index, search.ubi, response)
        search.scored.text, search.scored.filters, search.scored.sketch = text, filters, sketch
        self.reused += 1
        return True

    def keep(self, search: AppSearch) -> None:
        """Remember its result, if that would be the same another time."""
        scored = search.scored
        if not (search.key and scored and scored.lease):
            return
        if (page := page_mark(search.response or {})) is not None:
            packed = pickle.dumps((scored.block, scored.text, scored.filters, scored.sketch))
            before = self.entries.get(search.key)
            is_restless = before is not None and before.stands and before.page != page
            until = time.monotonic() + LIFETIME
            self.entries.put(search.key, _Entry(page, packed, until, scored.lease, is_restless))

    def announce(self, searches: list[AppSearch]) -> SharedWork:
        """Let equal searches wait for these, until `withdraw`."""
        work = SharedWork()
        for search in searches:
            if search.key:
                self._under_way.setdefault(search.key, work)
        return work

    def withdraw(self, searches: list[AppSearch], work: SharedWork) -> None:
        """The work has ended, well or not."""
        for search in searches:
            if search.key and self._under_way.get(search.key) is work:
                del self._under_way[search.key]
        if not work.served.done():
            work.served.set_result(None)
        work.ended.set_result(None)
