"""How often users clicked, by the verdict on their search."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Literal, NamedTuple

from qpp_search._clicks.accounts import EventCounts, SearchCounts
from qpp_search._clicks.join import ClickJoin, JoinedSearch
from qpp_search.reporting._typical import EASY

BANDS = 5
LISTED_UNCLICKED = 50

_FEWEST_QUERIES = 10  # on each side, to compare hard searches with the others
_STANDARD_ERRORS = 2.5
# A query is unclicked if it got a tenth of the clicks that were due, and enough were due.
_FEWEST_SEARCHES, _FEWEST_DUE, _NEXT_TO_NONE = 5, 3, 0.1

type Finding = Literal["fewer", "more", "unclear", "too_few"]


@dataclass
class ClickRate:
    """Of some searches that have a verdict and had hits."""

    searches: int
    clicked: int  # those with at least one click
    share: float | None
    queries: int
    query_share: float | None  # the mean of each query's share, which no popular query can sway


@dataclass
class DifficultyBand:
    """The searches whose difficulty is from `low` to `high`."""

    low: float
    high: float
    rate: ClickRate


@dataclass
class UnclickedQuery:
    """A frequent query that looks easy. The figures are of its searches that did."""

    text: str
    searches: int
    clicked: int
    difficulty: float


@dataclass
class ClickThrough:
    """What the clicks come to."""

    events: EventCounts
    searches: SearchCounts
    warning: str | None
    no_verdict: int  # these two are covered by the clicks, but in no rate
    no_results: int
    replayed: int  # of those in the rates
    total: ClickRate
    hard: ClickRate
    not_hard: ClickRate
    finding: Finding  # whether hard searches get fewer clicks than the others
    bands: list[DifficultyBand]
    unclicked: list[UnclickedQuery]


class _RateSums:
    """Adds up one query after another."""

    def __init__(self) -> None:
        self.searches = self.clicked = self.queries = 0
        self._shares = self._squares = 0.0

    def add(self, searches: int, clicked: int) -> None:
        self.searches += searches
        self.clicked += clicked
        self.queries += 1
        self._shares += clicked / searches
        self._squares += (clicked / searches) ** 2

    def mean_and_variance(self) -> tuple[float, float]:
        """The mean share of a query, and the square of its standard error."""
        mean = self._shares / self.queries
        return mean, max(self._squares / self.queries - mean**2, 0) / (self.queries - 1)

    def rate(self) -> ClickRate:
        if not self.searches:
            return ClickRate(0, 0, None, 0, None)
        share, query_share = self.clicked / self.searches, self._shares / self.queries
        return ClickRate(self.searches, self.clicked, share, self.queries, query_share)


class _QueryClicks(NamedTuple):
    text: str
    searches: Counter[str | int]  # by group: a name, or the number of a band
    clicked: Counter[str | int]
    easy_difficulty: float  # the sum


def click_through(join: ClickJoin) -> ClickThrough:
    """Of a join that is finished."""
    groups: defaultdict[str | int, _RateSums] = defaultdict(_RateSums)
    suspects: list[tuple[int, str, int, float]] = []
    for query in map(_counted, _queries(join)):
        for group, searches in query.searches.items():
            groups[group].add(searches, query.clicked[group])
        easy, clicked = query.searches["easy"], query.clicked["easy"]
        if easy >= _FEWEST_SEARCHES and query.clicked["total"] <= _NEXT_TO_NONE * easy:
            # The usual share is not known yet, so more are kept than will be listed.
            keep = heapq.heappush if len(suspects) < 200 * LISTED_UNCLICKED else heapq.heappushpop
            keep(suspects, (easy, query.text, clicked, query.easy_difficulty / easy))
    usual = groups["easy"].rate().query_share or 0
    unclicked = [
        UnclickedQuery(text, searches, clicked, round(difficulty, 4))
        for searches, text, clicked, difficulty in sorted(suspects, key=lambda s: (-s[0], s[1]))
        if usual * searches >= _FEWEST_DUE and clicked <= _NEXT_TO_NONE * usual * searches
    ]
    return ClickThrough(
        events=join.events,
        searches=join.searches,
        warning=join.warning,
        no_verdict=groups["no_verdict"].searches,
        no_results=groups["no_results"].searches,
        replayed=groups["replayed"].searches,
        total=groups["total"].rate(),
        hard=groups["hard"].rate(),
        not_hard=groups["not_hard"].rate(),
        finding=_finding(groups["hard"], groups["not_hard"]),
        bands=[
            DifficultyBand(at / BANDS, (at + 1) / BANDS, groups[at].rate()) for at in range(BANDS)
        ],
        unclicked=unclicked[:LISTED_UNCLICKED],
    )


def _queries(join: ClickJoin) -> Iterator[Iterable[JoinedSearch]]:
    """A search whose text was not logged is a query of its own."""
    for searches in join.by_query():
        first = next(searches)
        every = chain([first], searches)
        yield from [every] if first.text else ([search] for search in every)


def _counted(searches: Iterable[JoinedSearch]) -> _QueryClicks:
    counts: Counter[str | int] = Counter()
    clicked: Counter[str | int] = Counter()
    text, easy_difficulty = "", 0.0
    for search in searches:
        text, groups = text or search.text, _groups(search)
        for group in groups:
            counts[group] += 1
            clicked[group] += bool(search.clicks)
        if "easy" in groups:
            easy_difficulty += search.difficulty or 0
    return _QueryClicks(text, counts, clicked, easy_difficulty)


def _groups(search: JoinedSearch) -> list[str | int]:
    """An empty page is hard and cannot be clicked, so it would flatter the verdict."""
    if search.difficulty is None:
        return ["no_verdict"]
    if search.hits == []:
        return ["no_results"]
    band = min(int(search.difficulty * BANDS), BANDS - 1)
    groups: list[str | int] = ["total", "hard" if search.hard else "not_hard", band]
    is_easy = search.difficulty < EASY and not search.hard
    return groups + ["easy"] * is_easy + ["replayed"] * search.replayed


def _finding(hard: _RateSums, others: _RateSums) -> Finding:
    """By query, since the searches for one query are not independent of each other."""
    if min(hard.queries, others.queries) < _FEWEST_QUERIES:
        return "too_few"
    (low, low_variance), (high, high_variance) = (
        hard.mean_and_variance(),
        others.mean_and_variance(),
    )
    if abs(high - low) <= _STANDARD_ERRORS * math.sqrt(low_variance + high_variance):
        return "unclear"
    return "fewer" if low < high else "more"
