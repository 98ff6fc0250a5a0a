"""Searches that other systems logged: UBI, slow logs, analytics exports and any list of queries."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

from qpp_search._sending.cluster import Cluster
from qpp_search.errors import InputError, OptionError
from qpp_search.inputs import _table
from qpp_search.inputs._queries import MAX_QUERY, text_of, too_long
from qpp_search.inputs._query_columns import query_roles
from qpp_search.inputs._query_rows import QueryRow, from_json, query_rows, whole_number
from qpp_search.inputs._slow_log import SlowLine, is_slow_log, slow_lines
from qpp_search.inputs._slow_searches import slow_searches
from qpp_search.inputs._text import File, at_line, parse_json, quoted, read_lines
from qpp_search.inputs._text_finder import TextFinder
from qpp_search.inputs._times import parse_time
from qpp_search.logs._record import MAX_SEARCHES, YEARS
from qpp_search.logs._scrolling import scroll

MAX_TEXTS = 1_000_000  # distinct ones
MAX_SLOW_LOGS = 100  # they are all open at once

_EVENTS = "events, which are not searches"
_NO_TEXT = "rows that have no query, or are totals"
_TOO_LONG = f"searches of over {MAX_QUERY:,} characters"
_NEVER = "rows with a count of 0"
_MATOMO_HAS_NONE = "No data available"
_UBI_KEYS = ["user_query", "query_id", "timestamp", "application", "action_name"]
_UBI_KEYS += ["query_response_hit_ids", "query_response_object_ids"]


class PastSearch(NamedTuple):
    """One search, or `searches` of them that cannot be told apart."""

    text: str
    searches: int = 1
    time: datetime | None = None
    query_id: str | None = None
    application: str | None = None
    hit_ids: Sequence[str] = ()  # those that were served then


@dataclass(frozen=True)
class Sources:
    """Where the searches were logged, and how to read them."""

    files: Sequence[Path]
    ubi_index: str | None = None
    logged_index: str | None = None  # what a slow log calls the index
    zone: tzinfo = UTC  # of a time that has no offset

    def __post_init__(self) -> None:
        if not (self.files or self.ubi_index):
            raise OptionError("give a file of searches, or --ubi-index.")


@dataclass
class PastSearches:
    """Iterate over it once. Afterwards `notes` tells what was left out.

    `index` is the one that was searched, whose mapping shows the typed text in a slow log.
    """

    sources: Sources
    client: Any
    index: str
    with_times: bool = True  # if not, a time in an unknown form does no harm
    _skipped: Counter[str] = field(default_factory=Counter)
    _count_columns: dict[File, str] = field(default_factory=dict)

    def __iter__(self) -> Iterator[PastSearch]:
        total = 0
        for search in self._all():
            if (total := total + search.searches) > MAX_SEARCHES:
                raise InputError(
                    f"there are over {MAX_SEARCHES:,} searches, more than a report covers; "
                    "give a shorter stretch of time, or name a column of smaller numbers 'count'."
                )
            yield search

    def notes(self) -> list[str]:
        """Sentences for the user."""
        return [
            *(f"Counts in {path} are its {name!r}." for path, name in self._count_columns.items()),
            *(f"Skipped {what}: {count:,}." for what, count in self._skipped.most_common()),
        ]

    def _all(self) -> Iterator[PastSearch]:
        slow_logs: list[Iterator[SlowLine]] = []
        for path in {path.resolve(): path for path in self.sources.files}.values():
            head, lines = _table.peek(read_lines(path, inf), path)
            if is_slow_log(head):
                slow_logs.append(slow_lines(lines, self.sources.zone, self._skipped))
            elif "".join(head).strip() == _MATOMO_HAS_NONE:
                raise InputError(f"{path} holds no queries: {_MATOMO_HAS_NONE!r}.")
            else:
                yield from self._some(self._from_rows(query_rows(head, lines, path), path), path)
            if len(slow_logs) > MAX_SLOW_LOGS:
                raise InputError(
                    f"there are over {MAX_SLOW_LOGS} slow logs; join each node's files into one."
                )
        if slow_logs:
            yield from self._some(self._from_slow_logs(slow_logs), "the slow log")
        if index := self.sources.ubi_index:
            name = f"the UBI index {index}"
            yield from self._some(self._from_rows(self._ubi_rows(index, name), name), name)

    def _some(self, searches: Iterable[PastSearch], name: File) -> Iterator[PastSearch]:
        """A source that gives nothing is a mistake, even beside others."""
        before, is_empty = self._skipped.copy(), True
        for search in searches:
            is_empty = False
            yield search
        if is_empty:
            only = "".join(f", only {what}" for what, _ in (self._skipped - before).most_common(1))
            raise InputError(f"{name} holds no queries{only}.")

    def _from_slow_logs(self, logs: list[Iterator[SlowLine]]) -> Iterator[PastSearch]:
        with closing(TextFinder(self.client, self.index)) as finder:
            for text, time in slow_searches(logs, finder, self.sources.logged_index, self._skipped):
                if len(text) > MAX_QUERY:
                    self._skipped[_TOO_LONG] += 1
                else:
                    yield PastSearch(text, time=time)

    def _ubi_rows(self, index: str, name: str) -> Iterator[QueryRow]:
        pages = scroll(Cluster(self.client, None), index, {"_source": _UBI_KEYS}, name)
        for number, source in enumerate((line for page in pages for line in page), 1):
            record = parse_json(source.decode(), name, number) or {}
            yield from from_json(number, {"user_query": None} | record)

    def _from_rows(self, rows: Iterable[QueryRow], path: File) -> Iterator[PastSearch]:
        for row in rows:
            values = row.values
            if not (text := text_of(row, path)):
                self._skipped[_EVENTS if "action" in values else _NO_TEXT] += 1
            elif len(text) > MAX_QUERY:
                if not row.is_logged:
                    raise too_long(row, path)
                self._skipped[_TOO_LONG] += 1
            elif not (count := self._count(row, path)):
                self._skipped[_NEVER] += 1
            else:
                yield PastSearch(
                    text,
                    count,
                    self._time(row, path),
                    _name(values.get("query_id")),
                    _name(values.get("application")),
                    _hit_ids(values.get("hit_ids")),
                )

    def _count(self, row: QueryRow, path: File) -> int:
        cell = row.values.get("count")
        if cell is None or cell == "":
            return 1
        column = self._count_columns.setdefault(path, row.names[query_roles(row.names)["count"]])
        if (count := whole_number(cell)) is None:
            problem = f"the count {quoted(cell)} under {quoted(column)} is not a whole number"
            raise at_line(path, row.line, problem)
        return count

    def _time(self, row: QueryRow, path: File) -> datetime | None:
        cell = row.values.get("time")
        if not (cell and self.with_times) or row.values.get("undated") is True:
            return None
        try:
            return parse_time(str(cell), self.sources.zone)
        except ValueError:
            problem = f"the time {quoted(cell)} must look like 2025-03-01 or 2025-03-01T09:00:00Z"
            raise at_line(path, row.line, f"{problem}, from the year {YEARS[0]} on") from None


def count_texts(searches: Iterable[PastSearch]) -> Counter[str]:
    """How often each text was searched."""
    counts: Counter[str] = Counter()
    for search in searches:
        counts[search.text] += search.searches
        check_distinct(len(counts))
    return counts


def check_distinct(texts: int) -> None:
    """Refuse more distinct texts than are kept in memory."""
    if texts > MAX_TEXTS:
        raise InputError(
            f"there are over {MAX_TEXTS:,} distinct queries; give a shorter stretch of time."
        )


def _name(value: object) -> str | None:
    return value.strip() or None if isinstance(value, str) else None


def _hit_ids(value: Any) -> Sequence[str]:
    """A table has them in one cell: as JSON, or with commas between."""
    if isinstance(value, str):
        if value.startswith("["):
            with suppress(ValueError, RecursionError):
                return _hit_ids(json.loads(value, parse_int=str))
        return [key for key in map(str.strip, value.split(",")) if key and key != "-"]
    return [key for key in value if isinstance(key, str)] if isinstance(value, list) else ()
