"""From the lines of slow logs to the searches that people made, each of them once."""

import heapq
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from fnmatch import fnmatchcase
from functools import lru_cache
from operator import attrgetter

from qpp_search._sending.http import TAG
from qpp_search.errors import InputError
from qpp_search.inputs._slow_log import SlowLine, body_of
from qpp_search.inputs._table import single_spaced
from qpp_search.inputs._text_finder import TextFinder

_OURS = "lines of qpp_search's own requests"
_ELSEWHERE = "lines about other indices"
_CUT = "lines whose query is cut short"
_NO_TEXT = "lines of searches that have no typed text, or ask for no hits"

_GAP = 2.0  # seconds between the parts of one search, at the most
_OPEN = 50_000  # texts whose lines may still be coming
_BODIES = 4_096  # whose reading is remembered


@dataclass(slots=True)
class _Burst:
    """Lines of one text that follow closely. No search logs the same part twice."""

    last: float
    parts: Counter[tuple[str, ...]] = field(default_factory=Counter)
    searches: int = 0


def slow_searches(
    logs: Iterable[Iterator[SlowLine]],
    finder: TextFinder,
    logged_index: str | None,
    skipped: Counter[str],
) -> Iterator[tuple[str, datetime]]:
    """Each search's text and time. The logs are merged, as a search spans several nodes."""
    lines = heapq.merge(*logs, key=attrgetter("time"))
    bursts: OrderedDict[tuple[str, str], _Burst] = OrderedDict()
    for text, line in _with_texts(_of_index(lines, finder, logged_index, skipped), finder, skipped):
        key, ended = (text, line.opaque_id), line.time.timestamp()
        burst = bursts.pop(key, None)
        if not burst or abs(ended - burst.last) > _GAP + line.seconds:
            burst = _Burst(ended)
        bursts[key], burst.last = burst, ended
        if len(bursts) > _OPEN:
            bursts.popitem(last=False)
        burst.parts[line.part] += 1
        if burst.parts[line.part] > burst.searches:
            burst.searches += 1
            yield text, line.time


def _of_index(
    lines: Iterable[SlowLine], finder: TextFinder, pattern: str | None, skipped: Counter[str]
) -> Iterator[SlowLine]:
    """Under another index's mapping, a filter's value could pass for a typed text."""
    patterns = pattern.split(",") if pattern else [*finder.indices(), *finder.index.split(",")]
    is_wanted: Callable[[str], bool] = lru_cache(maxsize=_BODIES)(
        lambda index: any(fnmatchcase(index, each.strip()) for each in patterns)
    )
    other, is_empty = None, True
    for line in lines:
        if line.opaque_id.partition("/")[0] == TAG:
            skipped[_OURS] += 1
        elif line.index_name is None or is_wanted(line.index_name):
            is_empty = False
            yield line
        else:
            skipped[_ELSEWHERE] += 1
            other = line.index_name
    if is_empty and other:
        raise InputError(
            f"the slow log has no search of {pattern or finder.index!r}, only of others such as "
            f"{other!r}; give --logged-index if the index had another name then."
        )


def _with_texts(
    lines: Iterable[SlowLine], finder: TextFinder, skipped: Counter[str]
) -> Iterator[tuple[str, SlowLine]]:
    @lru_cache(maxsize=_BODIES)
    def text_in(source: str) -> str | None:
        body = body_of(source)
        return None if body is None else single_spaced(finder.text(body) or "")

    for line in lines:
        if text := text_in(line.source):
            yield text, line
        else:
            skipped[_CUT if text is None else _NO_TEXT] += 1
