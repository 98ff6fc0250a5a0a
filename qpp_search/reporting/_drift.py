"""What changed between the latest period of a log and the one before."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from qpp_search.reporting._columns import Column, Mask, largest
from qpp_search.reporting._tally import Tally
from qpp_search.reporting._traffic import DAY, HOUR, SHARES, Traffic, measure, moment

MIN_SCORED = 30  # in each period, for a verdict
MIN_DEVIATIONS = 3.0  # a smaller change is put down to chance
MIN_CHANGE = 0.01  # in a share; at millions of searches, any change is beyond chance
MAX_MOVERS = 10
_PERIODS = (7 * DAY, DAY, HOUR)
_TICK = 0.001  # of a timestamp; so that two halves take in the very first search


@dataclass
class Mover:
    """A query's hard searches, or the searches whose hits lacked a term, in the two periods."""

    text: str
    before: int
    latest: int
    change: str


@dataclass
class Drift:
    """The latest period beside the one before."""

    period_seconds: float
    before_seconds: float  # how much of the period before the log covers
    latest_since: datetime
    before: Traffic
    latest: Traffic
    trends: dict[str, str]  # of each share: worse, better, steady or unknown
    profile_changed: bool  # then the two periods' difficulties are on different scales
    worse_queries: list[Mover]
    better_queries: list[Mover]
    rising_terms: list[Mover]


def drift(tally: Tally, period: float | None) -> Drift | None:
    """None if the period before the latest has no searches. Replayed ones do not count."""
    start, end = tally.span(tally.live)
    period = period or _natural_period(tally)
    latest, before = _periods(tally, period)
    if not before.any() or not latest.any():
        return None
    then, now = measure(tally, before), measure(tally, latest)
    profiles = [
        {tally.outcomes[number].profile for number in np.unique(tally.outcome[rows & tally.scored])}
        for rows in (before, latest)
    ]
    comparable = bool(then.scored and now.scored)
    growth = now.scored / then.scored if comparable else 1.0
    worse, better = _query_movers(tally, before, latest, growth) if comparable else ([], [])
    return Drift(
        period_seconds=float(period),
        before_seconds=float(min(period, end - period - start + _TICK)),
        latest_since=moment(end - period),
        before=then,
        latest=now,
        trends={name: _trend(*counts(then), *counts(now)) for name, counts in SHARES.items()},
        profile_changed=comparable and profiles[0] != profiles[1],
        worse_queries=worse,
        better_queries=better,
        rising_terms=_term_movers(tally, before, latest, growth) if comparable else [],
    )


def _periods(tally: Tally, period: float) -> tuple[Mask, Mask]:
    _, end = tally.span(tally.live)
    latest = tally.live & (tally.time > end - period)
    return latest, tally.live & ~latest & (tally.time > end - 2 * period)


def _natural_period(tally: Tally) -> float:
    """A week, a day or an hour, the longest that the log nearly covers twice; else half of it."""
    span = float(np.ptp(tally.span(tally.live)))
    period = next((period for period in _PERIODS if span >= 1.5 * period), None)
    return period if period and _periods(tally, period)[1].any() else span / 2 + _TICK


def _trend(before: int, of_before: int, latest: int, of_latest: int) -> str:
    """By a two-proportion z-test."""
    if min(of_before, of_latest) < MIN_SCORED:
        return "unknown"
    change = latest / of_latest - before / of_before
    pooled = (before + latest) / (of_before + of_latest)
    deviation = (pooled * (1 - pooled) * (1 / of_before + 1 / of_latest)) ** 0.5
    if abs(change) < max(MIN_CHANGE, MIN_DEVIATIONS * deviation):
        return "steady"
    return "worse" if change > 0 else "better"


def _query_movers(
    tally: Tally, before: Mask, latest: Mask, growth: float
) -> tuple[list[Mover], list[Mover]]:
    then, now = tally.per_query(before & tally.hard), tally.per_query(latest & tally.hard)
    seen_then = tally.per_query(before & tally.scored)
    seen_now = tally.per_query(latest & tally.scored)
    # A prediction does not vary by chance, so a query that changes sides needs no test.
    turned = (seen_then > 2 * then) & (2 * now > seen_now)
    cured = (2 * then > seen_then) & (seen_now > 2 * now)
    excess, clear = _excess(then, now, growth)
    rose = {"turned hard": turned, "new": clear & (seen_then == 0), "more often": clear}
    fell = {"no longer hard": cured, "gone": clear & (seen_now == 0), "less often": clear}
    return (
        _movers(tally.text, then, now, excess, rose),
        _movers(tally.text, then, now, -excess, fell),
    )


def _term_movers(tally: Tally, before: Mask, latest: Mask, growth: float) -> list[Mover]:
    then, now = tally.per_term(before), tally.per_term(latest)
    excess, clear = _excess(then, now, growth)
    changes = {"new": clear & (then == 0), "more often": clear}
    return _movers(tally.terms.__getitem__, then, now, excess, changes)


def _excess(then: Column, now: Column, growth: float) -> tuple[Column, Mask]:
    """The count above what the growth of traffic explains, and whether that is beyond chance."""
    excess = now - then * growth
    variance = (then + now) * growth  # of a binomial split between the periods
    enough = then + now >= MIN_DEVIATIONS**2
    return excess, enough & (excess**2 >= MIN_DEVIATIONS**2 * variance)


def _movers(
    text: Callable[[int], str], then: Column, now: Column, size: Column, changes: dict[str, Mask]
) -> list[Mover]:
    changed = np.logical_or.reduce(list(changes.values()))
    return [
        Mover(
            text(number),
            int(then[number]),
            int(now[number]),
            next(name for name, holds in changes.items() if holds[number]),
        )
        for number in largest(size * changed, MAX_MOVERS)
    ]
