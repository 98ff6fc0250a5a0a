"""One pass over a log, into arrays with a row for each search."""

import math
from array import array
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Any, NamedTuple

import msgspec
import numpy as np

from qpp_search.errors import InputError
from qpp_search.logs._reading import LoggedSearch
from qpp_search.reporting._columns import Column, ColumnFile, Mask, count, narrowed

MAX_SEARCHES = 50_000_000
MAX_DISTINCT = 10_000_000  # queries, and again missing words
NO_TEXT = -1

_FLUSH_EVERY = 10_000  # searches


class Outcome(NamedTuple):
    """What few searches differ in, and so is stored once."""

    index_name: str | None
    status: str
    reason: str | None
    hard: bool | None
    signals: tuple[str, ...]
    profile: str | None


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
    example_row: Column  # of each query's hardest search
    example_place: Column  # the offset and size of that search in `spool`
    spool: IO[bytes]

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
    def timed(self) -> Mask:
        """The searches whose `took_ms` counts."""
        return ~np.isnan(self.took_ms) & self.where(lambda outcome: outcome.status != "skipped")

    def per_query(self, rows: Mask | None = None, shares: Column | None = None) -> Column:
        """For each query, the count of its searches among `rows`, or the sum of their `shares`."""
        # NO_TEXT is counted in one more place, at the end.
        return count(self.query, len(self.example_row) + 1, rows, shares)[:NO_TEXT]

    def per_term(self, rows: Mask | None = None) -> Column:
        """For each term, the searches among `rows` whose hits lacked it."""
        return count(self.term, len(self.terms), None if rows is None else rows[self.term_row])

    def example(self, query: int) -> LoggedSearch:
        """The query's hardest search; the first of equals."""
        offset, size = self.example_place[query].tolist()
        self.spool.seek(offset)
        return msgspec.msgpack.decode(self.spool.read(size), type=LoggedSearch)

    def text(self, query: int) -> str:
        """The query, as typed in its hardest search."""
        return (self.example(query).user_query or "").strip()


def tally(entries: Iterable[LoggedSearch], new_file: Callable[[], IO[bytes]]) -> Tally:
    """Texts and curves stay in a temporary file, so that memory does not depend on their length.

    Queries that differ only in letter case and spacing count as one.
    """
    spool = new_file()
    columns = [ColumnFile(code, new_file()) for code in "dffiiii"]
    times, difficulties, took, outcome_rows, query_rows, term_ids, term_rows = columns
    spooled_rows, sizes, hardest = array("i"), array("i"), array("d")
    outcomes: dict[tuple[Any, ...], int] = {}
    queries: dict[int, int] = {}  # by the 64-bit hash of the text
    terms: dict[str, int] = {}
    messages: dict[str, str] = {}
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
        times.append(entry.timestamp.timestamp())
        difficulties.append(math.nan if difficulty is None else difficulty)
        took.append(math.nan if block.took_ms is None else block.took_ms)
        code = None
        if block.reason:
            code = block.reason.code
            messages[code] = block.reason.message
        key = (entry.index, block.status, code, block.hard, block.signals, block.profile)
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
        # Of two profiles' searches, one that was flagged comes first.
        rank = -1.0 if difficulty is None else difficulty + 1 if block.hard else difficulty
        if query == len(hardest):
            if query == MAX_DISTINCT:
                raise _too_many(MAX_DISTINCT, "distinct queries")
            hardest.append(rank)
        elif rank > hardest[query]:
            hardest[query] = rank
        else:
            continue
        spooled_rows.append(row)
        sizes.append(spool.write(pack(entry)))

    # Make room for the columns. The words are made anew, as they lie scattered among the rest.
    names = pack(list(terms))
    del queries, terms
    query_column = query_rows.load()
    # A query's example is the last of its searches to be spooled.
    examples = np.zeros(len(hardest), np.int64)
    np.maximum.at(examples, query_column[spooled_rows], np.arange(len(sizes)))
    return Tally(
        outcome=narrowed(outcome_rows.load(), len(outcomes)),
        time=times.load(),
        difficulty=difficulties.load(),
        took_ms=took.load(),
        query=query_column,
        outcomes=[Outcome(*key) for key in outcomes],
        messages=messages,
        terms=msgspec.msgpack.decode(names),
        term=term_ids.load(),
        term_row=term_rows.load(),
        example_row=np.asarray(spooled_rows)[examples],
        example_place=np.column_stack([np.cumsum(sizes, dtype=np.int64) - sizes, sizes])[examples],
        spool=spool,
    )


def _too_many(limit: int, what: str) -> InputError:
    return InputError(
        f"a report covers at most {limit:,} {what}, and the log holds more: "
        "choose a stretch of time with --since and --until, or give fewer files."
    )
