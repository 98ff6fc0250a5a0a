"""Finds the stretches of a log in which no events were recorded.

Only the log's own times are used. An event's time comes from a browser, whose clock may be wrong.
"""

import math
from collections.abc import Iterable, Iterator

# A silence is taken for a lack of records if it lasts this many seconds, and this many times
# as long as is usual. Most exports start or end inside the log, but few have a hole.
_EDGE_SECONDS, _EDGE_TIMES = 600, 10
_HOLE_SECONDS, _HOLE_TIMES = 3600, 25


def uncovered(
    searches: Iterable[tuple[float, bool]], usual_seconds: float, usual_searches: float
) -> Iterator[tuple[float, float]]:
    """The times between which searches do not count, without those times themselves.

    `searches` has each one's time, in order, and whether an event names it. The usual seconds
    and searches are those from one named search to the next.
    """
    edge = max(_EDGE_SECONDS, _EDGE_TIMES * usual_seconds)
    last_named, silent = -math.inf, 0
    first = time = math.nan
    for time, is_named in searches:
        if not is_named:
            first = first if silent else time
            silent += 1
            continue
        if silent and last_named == -math.inf:
            if time - first > edge:
                yield last_named, time
        elif silent > _HOLE_TIMES * usual_searches and time - last_named > _HOLE_SECONDS:
            yield last_named, time
        last_named, silent = time, 0
    if silent and time - last_named > edge:
        yield last_named, math.inf
