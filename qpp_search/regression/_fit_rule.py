"""Whether the hits fit their queries less well. benchmarks/gate says how the limits were set."""

from collections.abc import Sequence
from itertools import combinations
from statistics import fmean

from qpp_search.regression._changes import QueryChange
from qpp_search.regression._measures import standard_error

SMALL_FALL = 0.026  # counts if it is steady over the queries
LARGE_FALL = 0.04  # counts even if few queries account for it
STEADY = 1.5  # standard errors, as is the next
SCATTERED = 2.0
COHERENCE_SHARE = 0.15  # of the fall in match; a real fault takes far more coherence with it
_INVERTED = 0.8  # of the pairs of hits; a shuffle swaps half
_CUT_SHARE, _CUT_QUERIES = 0.9, 3


def falls(fits: Sequence[float]) -> bool:
    """Whether these changes in fit, one for each query, are a clear fall."""
    fall = -fmean(fits)
    return fall >= LARGE_FALL or fall >= max(SMALL_FALL, STEADY * standard_error(fits))


def hold_together(changes: Sequence[QueryChange]) -> bool:
    """Whether the hits are as coherent as those of a good search by meaning.

    Words are a poor referee for such a search, so coherence can overrule them. It cannot
    overrule a judge, or account for hits and documents that are no longer there, or for a page
    that is upside down.
    """
    beyond_doubt = [
        query.change
        * bool(query.judged or query.lost_hits or query.gone or query.cut or _is_inverted(query))
        for query in changes
    ]
    surplus = [
        query.coherence - COHERENCE_SHARE * query.change
        for query in changes
        if query.coherence is not None
    ]
    scattered = bool(surplus) and -fmean(surplus) > SCATTERED * standard_error(surplus)
    return not (falls(beyond_doubt) or scattered)


def _is_inverted(query: QueryChange) -> bool:
    if len(query.after) < 3 or set(query.after) != set(query.before):
        return False
    places = map(query.before.index, query.after)
    return fmean(upper > lower for upper, lower in combinations(places, 2)) > _INVERTED


def shrunken_page(changes: Sequence[QueryChange]) -> tuple[int, int] | None:
    """Its length before and now, if it has been cut to half or less.

    A query with one clear answer loses little fit by that, but its user loses all choice.
    """
    before = max(len(query.before) for query in changes)
    now = max(len(query.after) for query in changes)
    longer = [len(query.after) for query in changes if len(query.before) > now]
    # A stricter query leaves pages of many lengths.
    is_cut = longer.count(now) >= max(_CUT_SHARE * len(longer), _CUT_QUERIES)
    return (before, now) if is_cut and 0 < 2 * now <= before else None
