"""How a set of searches went: all of them, those of an index, or those of a stretch of time."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from qpp_search._model.signals import EXPLANATIONS
from qpp_search.reporting._columns import Column, Mask, blocks, count, largest, narrowed
from qpp_search.reporting._tally import Tally

MINUTE, HOUR, DAY = 60, 3_600, 86_400
MAX_INDICES = 100
MAX_CODES = 20
CHARTED_INDICES = 5

_MAX_STEPS = 60
_STEPS = (1, 5, 15, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, DAY, 7 * DAY)


@dataclass
class Traffic:
    """The counts, shares and added time of some searches."""

    searches: int
    scored: int
    hard: int
    zero_result: int
    hard_share: float | None  # of the scored, so that sampling does not dilute it
    zero_result_share: float | None  # of the scored
    unscored_share: float | None
    median_ms: float | None  # of the searches that were not skipped
    p95_ms: float | None


# The part and the whole of each share.
SHARES: dict[str, Callable[[Traffic], tuple[int, int]]] = {
    "hard_share": lambda traffic: (traffic.hard, traffic.scored),
    "zero_result_share": lambda traffic: (traffic.zero_result, traffic.scored),
    "unscored_share": lambda traffic: (traffic.searches - traffic.scored, traffic.searches),
}


@dataclass
class Timeline:
    """The traffic in each of equal steps of time."""

    step_seconds: int
    starts: list[datetime]
    traffic: list[Traffic]


@dataclass
class IndexTraffic:
    """The traffic of one index."""

    name: str | None
    traffic: Traffic
    hard_shares: list[float | None]  # at each step of the timeline; of the busiest indices only


@dataclass
class Cause:
    """A signal of hard searches, or the reason that searches were not fully scored."""

    code: str
    explanation: str
    searches: int


def measure(tally: Tally, rows: Mask) -> Traffic:
    """The traffic of these rows."""
    searches, scored, hard, empty = (
        int(np.count_nonzero(rows & flags))
        for flags in (rows, tally.scored, tally.hard, tally.no_hits)
    )
    median = p95 = None
    if len(took := tally.took_ms[rows & tally.timed]):
        median, p95 = np.percentile(took, [50, 95], overwrite_input=True).tolist()
        median, p95 = round(median, 3), round(p95, 3)
    return Traffic(
        searches=searches,
        scored=scored,
        hard=hard,
        zero_result=empty,
        hard_share=share(hard, scored),
        zero_result_share=share(empty, scored),
        unscored_share=share(searches - scored, searches),
        median_ms=median,
        p95_ms=p95,
    )


def share(part: float, whole: float) -> float | None:
    """None if there is no whole."""
    return float(part / whole) if whole else None


def moment(seconds: float) -> datetime:
    """From seconds since the epoch, in UTC."""
    return datetime.fromtimestamp(seconds, UTC)


def over_time(tally: Tally, rows: Mask) -> Timeline:
    """The traffic of these rows, in about sixty steps at the most, of a round length."""
    first, last = tally.span(tally.dated)
    least = (last - first) / _MAX_STEPS
    if last - first >= 7 * DAY:
        least = max(least, DAY)  # shorter steps would mostly show day and night
    step = next((step for step in _STEPS if step >= least), int(least // DAY + 1) * DAY)
    start = first // step * step
    steps = _steps(tally, start, step)
    numbers = range(int((last - start) // step) + 1)
    return Timeline(
        step_seconds=step,
        starts=[moment(start + number * step) for number in numbers],
        traffic=[measure(tally, rows & (steps == number)) for number in numbers],
    )


def _steps(tally: Tally, start: float, step: int) -> Column:
    """The step of the timeline that each search falls in. It means nothing for an undated one."""
    parts = ((tally.time[block] - start) // step for block in blocks(len(tally.time)))
    return np.concatenate([part.clip(0, 127).astype(np.int8) for part in parts])


def per_index(tally: Tally, timeline: Timeline) -> tuple[list[IndexTraffic], int]:
    """The busiest indices, and how many there are in all."""
    numbers: dict[str | None, int] = {}
    of_outcome = [numbers.setdefault(each.index_name, len(numbers)) for each in tally.outcomes]
    names = list(numbers)
    indices = narrowed(np.array(of_outcome), len(names))[tally.outcome]
    steps = _steps(tally, timeline.starts[0].timestamp(), timeline.step_seconds)
    found = []
    for place, number in enumerate(largest(count(indices, len(names)), MAX_INDICES)):
        rows, shares = indices == number, []
        if place < CHARTED_INDICES:
            hard = count(steps, len(timeline.starts), rows & tally.dated & tally.hard)
            scored = count(steps, len(timeline.starts), rows & tally.dated & tally.scored)
            shares = list(map(share, hard, scored, strict=False))
        found.append(IndexTraffic(names[number], measure(tally, rows), shares))
    return found, len(names)


def signals(tally: Tally) -> list[Cause]:
    """The signals of the hard searches, the commonest first."""
    counts: Counter[str] = Counter()
    for number, searches in count_each(tally.outcome[tally.hard]):
        counts.update(dict.fromkeys(tally.outcomes[number].signals, searches))
    return [Cause(code, EXPLANATIONS.get(code, ""), n) for code, n in counts.most_common(MAX_CODES)]


def reasons(tally: Tally) -> list[Cause]:
    """Why searches were not `ok`, the commonest first."""
    counts: Counter[str] = Counter()
    for number, searches in count_each(tally.outcome):
        if code := tally.outcomes[number].reason:
            counts[code] += searches
    return [Cause(code, tally.messages[code], n) for code, n in counts.most_common(MAX_CODES)]


def count_each(values: Column) -> list[tuple[int, int]]:
    """Each distinct value with its count, the commonest first."""
    distinct, counts = np.unique(values, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    return list(zip(distinct[order].tolist(), counts[order].tolist(), strict=True))
