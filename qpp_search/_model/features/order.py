"""Features of where the top hits hold the query's words."""

from itertools import pairwise

import numpy as np

from qpp_search._model.features.group import Feature, FeatureGroup, HitGroup
from qpp_search._model.features.terms import Match
from qpp_search.predictors._evidence import Phrasing
from qpp_search.predictors._geometry import Floats

WINDOW = 12  # words
OPENING = 10  # words
_REACH = 3  # two typed neighbours may be this far apart, so that function words can come between
_NEVER = 1000.0  # as a position, for a word that comes late or not at all
_MOST_OCCURRENCES = 300  # of each hit, from its start
_ROW = 2**40  # more than any position


class Placing:
    """Each value is one for each top hit, and a guess if the index keeps no positions."""

    opening: Floats
    first: Floats
    window: Floats
    pairs: Floats

    def __init__(self, match: Match) -> None:
        self.match, self._shares = match, match.weights / match.total
        if match.phrasing is None:
            self._guess(match.coverage)
            return
        self._take(match.phrasing)
        # A word that a hit holds in a keyword, or in another reading, is taken to be well placed.
        self._unplaced = match.held.copy()
        self._unplaced[match.phrasing.rows, match.phrasing.columns] = False
        firsts = np.where(self._unplaced, 0, _NEVER)
        np.minimum.at(firsts, (self._rows, self._columns), self._places % _ROW)
        self.opening = (firsts < OPENING) @ self._shares
        self.first = np.log1p(firsts.min(axis=1))
        self.window = self._best_windows() + self._unplaced @ self._shares
        self.pairs = self._pairs(match.phrasing.typed)

    def _guess(self, coverage: Floats) -> None:
        """What is usual for hits that hold so much of the query."""
        self.window, self.opening, self.pairs = 0.85 * coverage, 0.5 * coverage, 0.6 * coverage**2
        self.first = np.full(len(coverage), 1.5)

    def _take(self, phrasing: Phrasing) -> None:
        """The occurrences in reading order, hit after hit."""
        places = phrasing.rows * _ROW + phrasing.positions
        order = places.argsort(kind="stable")
        if len(order) > _MOST_OCCURRENCES:
            rows = phrasing.rows[order]
            order = order[np.arange(len(rows)) - rows.searchsorted(rows) < _MOST_OCCURRENCES]
        self._rows, self._columns = phrasing.rows[order], phrasing.columns[order]
        self._places = places[order]

    def _best_windows(self) -> Floats:
        """Each occurrence ends a window, in which a word counts where it first stands."""
        columns, count = self._columns, len(self._columns)
        by_word = columns.argsort(kind="stable")
        repeats = columns[by_word[1:]] == columns[by_word[:-1]]
        previous = np.full(count, -1)  # the occurrence of the same word before each
        previous[by_word[1:][repeats]] = by_word[:-1][repeats]
        starts = self._places.searchsorted(self._places - WINDOW, "right")[:, None]
        members = starts + np.arange(WINDOW)
        inside = members <= np.arange(count)[:, None]
        members = np.minimum(members, count - 1)
        weights = (inside & (previous[members] < starts)) * self._shares[columns[members]]
        best = np.zeros(self.match.size)
        np.maximum.at(best, self._rows, weights.sum(axis=1))
        return best

    def _pairs(self, typed: list[int]) -> Floats:
        width = len(self._shares)
        pairs = np.array(sorted({left * width + right for left, right in pairwise(typed)}))
        if not len(pairs):  # one word is always in order
            return np.asarray(self.match.coverage)
        codes = self._columns[:-1] * width + self._columns[1:]
        which = pairs[:-1].searchsorted(codes)
        found = (pairs[which] == codes) & (np.diff(self._places) <= _REACH)
        left, right = np.divmod(pairs, width)
        held = self._unplaced[:, left] & self._unplaced[:, right]
        held[self._rows[:-1][found], which[found]] = True
        weights = self._shares[left] + self._shares[right]
        return np.asarray(held @ weights / weights.sum())


def _leads(p: Placing) -> Floats:
    values = np.array(
        [p.pairs, p.window, p.opening, p.match.coverage, p.match.strength, p.match.cosine]
    )
    return np.asarray(values[:, 0] - values[:, 1:].max(axis=1, initial=0))


ORDER = HitGroup[Placing](
    "placing",
    Feature("pairs", "The share of typed neighbours that are neighbours in it.", lambda p: p.pairs),
    Feature("window", "The most of the query's weight in any twelve words.", lambda p: p.window),
    Feature("opening", "The query's weight in its first ten words.", lambda p: p.opening),
    Feature("first_place", "How far in its first match is.", lambda p: p.first),
)

LEADS = FeatureGroup[Placing](
    "placing",
    Feature(
        "lead_in",
        "The first hit's lead over the best of the others.",
        _leads,
        ("pairs", "window", "opening", "coverage", "strength", "cosine"),
    ),
)
