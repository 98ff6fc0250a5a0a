"""One query's searches in order of time: which is its usual one, and whether it has changed."""

import math
from collections import Counter
from datetime import datetime

import numpy as np

from qpp_search.logs._reading import LoggedSearch
from qpp_search.reporting._columns import Column, Mask
from qpp_search.reporting._tally import Tally
from qpp_search.reporting._traffic import moment

RECENT = 10  # searches
MIN_RUN = 3  # searches in a row, to show a change
_MAX_CHANCE = 0.05


class QueryHistory:
    """`rows` are those of one query, in the log's order."""

    def __init__(self, tally: Tally, rows: Column) -> None:
        self._tally, self._all_rows = tally, rows
        scored = rows[tally.scored[rows]]
        known = scored if len(scored) else rows
        self._rows = known[np.argsort(tally.time[known], kind="stable")]
        self._hard = tally.hard[self._rows]
        self.emptied = tally.no_hits[self._rows] & tally.filtered[self._rows]

    def usual(self) -> tuple[int, LoggedSearch]:
        """The latest search with the commonest recent page, and its row."""
        rows, hard, emptied = (each[-RECENT:] for each in (self._rows, self._hard, self.emptied))
        if not emptied[-MIN_RUN:].any() and len(set(hard[-MIN_RUN:].tolist())) == 1:
            # The query may have just changed sides, and its older pages are then out of date.
            rows = rows[hard == hard[-1]]
        # The kind of page comes first: all empty pages are equal, while hits may vary by user.
        kinds = (self._tally.hard[rows].astype(int) + self._tally.no_hits[rows]).tolist()
        counts = Counter(kinds)
        rows = rows[np.equal(kinds, min(counts, key=lambda kind: (-counts[kind], kind)))][::-1]
        searches = self._searches(rows)
        pages = [search.judged_hit_ids for search in searches]
        at = pages.index(max(pages, key=pages.count))
        return int(rows[at]), searches[at]

    def _searches(self, rows: Column) -> list[LoggedSearch]:
        """A row that was not spooled has the page of the query's last spooled row before it."""
        spooled = self._tally.spooled_row
        found = spooled.take(spooled.searchsorted(self._all_rows), mode="clip")
        own = self._all_rows[found == self._all_rows]
        sources = own[own.searchsorted(rows, "right") - 1].tolist()
        searches = {row: self._tally.spooled(row) for row in set(sources)}
        return [searches[row] for row in sources]

    def changes(self) -> tuple[datetime | None, datetime | None]:
        """Since when it has been fixed, and since when it has been hard. One at most is known."""
        live = self._tally.live[self._rows]
        rows, hard, emptied = self._rows[live], self._hard[live], self.emptied[live]
        if len(rows) <= MIN_RUN or not hard.any():
            return None, None
        if 2 * emptied.sum() > hard.sum():
            # Only filtered searches tell of a filter, and it may empty a page at any time.
            rows = rows[self._tally.filtered[rows]]
            return self._run_start(rows, ~self._tally.hard[rows]), None
        rows, hard = rows[~emptied], hard[~emptied]
        # A run is weighed against the time since the query first went the other way.
        first_hard, first_good = hard.argmax(), hard.argmin()
        return (
            self._run_start(rows[first_hard:], ~hard[first_hard:]),
            self._run_start(rows[first_good:], hard[first_good:]),
        )

    def _run_start(self, rows: Column, flags: Mask) -> datetime | None:
        """When the closing run of true flags began, if it is too long for chance."""
        run, true = int(flags[::-1].argmin()), int(flags.sum())
        if run < MIN_RUN:
            return None
        chance = math.exp(_log_orders(true, run) - _log_orders(len(flags), run))
        return moment(self._tally.time[rows[-run]]) if round(chance, 6) <= _MAX_CHANCE else None


def _log_orders(items: int, drawn: int) -> float:
    return math.lgamma(items + 1) - math.lgamma(items - drawn + 1)
