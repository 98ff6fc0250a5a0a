"""One pass over a log, into arrays with a row for each search."""

import math
from array import array
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import IO, Any, NamedTuple

import msgspec
import numpy as np

from qpp_search.errors import InputError
from qpp_search.logs._reading import LoggedSearch
from qpp_search.logs._record import MAX_SEARCHES
from qpp_search.reporting._columns import Column, ColumnFile, Mask, count, narrowed

MAX_DISTINCT = 10_000_000  # queries, and again missing words
NO_TEXT = -1

_FLUSH_EVERY = 10_000  # searches
_unpack = msgspec.msgpack.Decoder(LoggedSearch).decode


class Outcome(NamedTuple):
    """What few searches differ in, and so is stored once."""

    index_name: str | None
    status: str
    reason: str | None
    hard: bool | None
    signals: tuple[str, ...]
    profile: str | None
    filtered: bool
    emptied_by: tuple[str, ...]  # the fields filtered on, if there were no hits
    replayed: bool
    undated: bool


@dataclass
class Tally:
    """A log in columns."""

    time: Column
    difficulty: Column  # NaN if unscored
    took_ms: Column  # NaN if unknown
    outcome: Column  # position in `outcomes`
    query: Column  # numbered by first appearance, or NO_TEXT
    outcomes: list[Outcome]
    messages: dict[str, str]  # a sentence for each reason code
    terms: list[str]
    term: Column  # one item for each missing term of each search: its position in `terms`,
    term_row: Column  # and the search's row
    query_count: int
    spooled_row: Column  # of each search whose page differs from its query's page before it,
    spooled_end: Column  # and where that search ends in `spool`
    spool: IO[bytes]
    replays: set[datetime]  # when the replayed searches got their verdicts

    def where(self, test: Callable[[Outcome], object]) -> Mask:
        """The searches whose outcome passes the test."""
        return np.array([bool(test(outcome)) for outcome in self.outcomes])[self.outcome]

    @cached_property
    def scored(self) -> Mask:
        """The searches that have a difficulty."""
        return ~np.isnan(self.difficulty)

    @cached_property
    def hard(self) -> Mask:
        """The searches that were flagged."""
        return self.scored & self.where(lambda outcome: outcome.hard)

    @cached_property
    def no_hits(self) -> Mask:
        """The searches that found nothing."""
        return self.scored & self.where(lambda outcome: "no_hits" in outcome.signals)

    @cached_property
    def filtered(self) -> Mask:
        """The searches that had a filter."""
        return self.where(lambda outcome: outcome.filtered)

    @cached_property
    def live(self) -> Mask:
        """The searches that were judged when they were made. Only these can show a change."""
        return self.where(lambda outcome: not outcome.replayed)

    @cached_property
    def dated(self) -> Mask:
        """The searches whose time is known."""
        return self.where(lambda outcome: not outcome.undated)

    def span(self, rows: Mask) -> tuple[float, float]:
        """The first and the last time among `rows`, or among all searches if there are none."""
        where: Mask | bool = rows if rows.any() else True
        first = self.time.min(where=where, initial=math.inf)
        return float(first), float(self.time.max(where=where, initial=first))

    def last_time(self, rows: Column) -> float:
        """Of the searches at these positions. An undated one counts only if all of them are."""
        dated = rows[self.dated[rows]]
        return float(self.time[dated if len(dated) else rows].max())

    @cached_property
    def timed(self) -> Mask:
        """The searches whose `took_ms` counts."""
        return ~np.isnan(self.took_ms) & self.where(lambda outcome: outcome.status != "skipped")

    def per_query(self, rows: Mask | None = None, shares: Column | None = None) -> Column:
        """For each query, the count of its searches among `rows`, or the sum of their `shares`."""
        # NO_TEXT is counted in one more place, at the end.
        return count(self.query, self.query_count + 1, rows, shares)[:NO_TEXT]

    def per_term(self, rows: Mask | None = None) -> Column:
        """For each term, the searches among `rows` whose hits lacked it."""
        return count(self.term, len(self.terms), None if rows is None else rows[self.term_row])

    @cached_property
    def example_row(self) -> Column:
        """Each query's last spooled search that was scored and had hits, or the next best."""
        rows = self.spooled_row
        examples = np.zeros(self.query_count, rows.dtype)
        scored = rows[self.scored[rows]]
        for chosen in (rows, scored, scored[~self.no_hits[scored]]):
            examples[self.query[chosen]] = 0
            np.maximum.at(examples, self.query[chosen], chosen)
        return examples

    def spooled(self, row: int) -> LoggedSearch:
        """The search in one of the spooled rows."""
        at = _place(self.spooled_row, row)
        start = int(self.spooled_end[at - 1]) if at else 0
        self.spool.seek(start)
        return _unpack(self.spool.read(int(self.spooled_end[at]) - start))

    def terms_of(self, row: int) -> list[str]:
        """The terms that a search blames."""
        terms = self.term[_place(self.term_row, row) : _place(self.term_row, row + 1)]
        return [self.terms[term] for term in terms.tolist()]

    def example(self, query: int) -> LoggedSearch:
        """A search for the query, cheaper to find than its usual one."""
        return self.spooled(self.example_row[query])

    def text(self, query: int) -> str:
        """The query, as typed in one of its searches."""
        return (self.example(query).user_query or "").strip()


def _place(rows: Column, row: int) -> int:
    return int(rows.searchsorted(rows.dtype.type(row)))  # a wider type would copy the column


def tally(entries: Iterable[LoggedSearch], new_file: Callable[[], IO[bytes]]) -> Tally:
    """Texts and curves stay in a temporary file, so that memory does not depend on their length.

    Queries that differ only in letter case and spacing count as one.
    """
    spool = new_file()
    columns = [ColumnFile(code, new_file()) for code in "dffiiii"]
    times, difficulties, took, outcome_rows, query_rows, term_ids, term_rows = columns
    spooled_rows, sizes = array("i"), array("i")
    pages = array("q")  # the hash of each query's last spooled page, which is odd if it was scored
    outcomes: dict[tuple[Any, ...], int] = {}
    queries: dict[int, int] = {}  # by the 64-bit hash of the text
    terms: dict[str, int] = {}
    messages: dict[str, str] = {}
    replays: set[datetime] = set()
    pack = msgspec.msgpack.Encoder().encode

    for row, entry in enumerate(entries):
        if row == MAX_SEARCHES:
            raise _too_many(MAX_SEARCHES, "searches")
        if not row % _FLUSH_EVERY:
            for column in columns:
                column.flush()
        block = entry.qpp
        difficulty = block.difficulty
        if difficulty is None:
            entry.missing_terms = ()  # the hits that seem to lack them may not have been read
            block.hard = None
        times.append(entry.timestamp.timestamp())
        difficulties.append(math.nan if difficulty is None else difficulty)
        took.append(math.nan if block.took_ms is None else block.took_ms)
        code = None
        if block.reason:
            code = block.reason.code
            messages[code] = block.reason.message
        hard, signals, filters = block.hard, block.signals, entry.filters
        emptied_by = filters if filters and "no_hits" in signals else ()
        key = (
            entry.index, block.status, code, hard, signals, block.profile, bool(filters),
            emptied_by, entry.replayed, entry.undated,
        )  # fmt: skip
        if entry.replayed_at:
            replays.add(entry.replayed_at)
        outcome_rows.append(outcomes.setdefault(key, len(outcomes)))
        if entry.missing_terms:
            for term in dict.fromkeys(map(str.lower, entry.missing_terms)):
                term_ids.append(terms.setdefault(term, len(terms)))
                term_rows.append(row)
            if len(terms) > MAX_DISTINCT:
                raise _too_many(MAX_DISTINCT, "distinct missing words")

        words = entry.user_query and entry.user_query.lower().split()
        if not words:
            query_rows.append(NO_TEXT)
            continue
        query = queries.setdefault(hash(" ".join(words)), len(queries))
        query_rows.append(query)
        page = hash((entry.judged_hit_ids, entry.missing_terms, hard, signals, block.fixes))
        page = page & ~1 if difficulty is None else page | 1
        if query == len(pages):
            if query == MAX_DISTINCT:
                raise _too_many(MAX_DISTINCT, "distinct queries")
            pages.append(page)
        elif page == pages[query] or (difficulty is None and pages[query] & 1):
            continue
        else:
            pages[query] = page
        spooled_rows.append(row)
        sizes.append(spool.write(pack(entry)))

    # Make room for the columns. The words are made anew, as they lie scattered among the rest.
    names = pack(list(terms))
    del queries, terms
    return Tally(
        outcome=narrowed(outcome_rows.load(), len(outcomes)),
        time=times.load(),
        difficulty=difficulties.load(),
        took_ms=took.load(),
        query=query_rows.load(),
        outcomes=[Outcome(*key) for key in outcomes],
        messages=messages,
        terms=msgspec.msgpack.decode(names),
        term=term_ids.load(),
        term_row=term_rows.load(),
        query_count=len(pages),
        spooled_row=np.asarray(spooled_rows),
        spooled_end=np.cumsum(sizes, dtype=np.int64),
        spool=spool,
        replays=replays,
    )


def _too_many(limit: int, what: str) -> InputError:
    return InputError(
        f"a report covers at most {limit:,} {what}, and the log holds more: "
        "choose a stretch of time with --since and --until, or give fewer files."
    )
