"""One pass over a log, into arrays with a row for each search."""

import math
from array import array
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from qpp_search.logs._reading import LoggedSearch
from qpp_search.predictors._geometry import Floats, Ints

Mask = NDArray[np.bool_]

NO_TEXT = -1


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

    time: Floats
    difficulty: Floats  # NaN if unscored
    took_ms: Floats  # NaN if unknown
    outcome: Ints  # position in `outcomes`
    query: Ints  # numbered by first appearance, or NO_TEXT
    outcomes: list[Outcome]
    messages: dict[str, str]  # a sentence for each reason code
    terms: list[str]
    term: Ints  # one item for each missing term of each search: its position in `terms`,
    term_row: Ints  # and the search's row
    example_row: Ints  # of each query's hardest search
    example_place: Ints  # the offset and size of that search in `spool`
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

    def per_query(self, rows: Mask | bool = True, weights: Floats | None = None) -> NDArray[Any]:
        """For each query, the count of its searches among `rows`, or the sum of their weights."""
        rows = (self.query != NO_TEXT) & rows
        chosen = None if weights is None else weights[rows]
        return np.bincount(self.query[rows], chosen, len(self.example_row))

    def per_term(self, rows: Mask) -> Ints:
        """For each term, the searches among `rows` whose hits lacked it."""
        return np.bincount(self.term[rows[self.term_row]], minlength=len(self.terms))

    def example(self, query: int) -> LoggedSearch:
        """The query's hardest search; the first of equals."""
        offset, size = self.example_place[query].tolist()
        self.spool.seek(offset)
        return msgspec.msgpack.decode(self.spool.read(size), type=LoggedSearch)

    def text(self, query: int) -> str:
        """The query, as typed in its hardest search."""
        return (self.example(query).user_query or "").strip()


def tally(entries: Iterable[LoggedSearch], spool: IO[bytes]) -> Tally:
    """Texts and curves go to `spool`, so that memory does not depend on how long they are.

    Queries that differ only in letter case and spacing count as one.
    """
    times, difficulties, took = array("d"), array("d"), array("d")
    outcome_rows, query_rows, term_ids, term_rows = array("q"), array("q"), array("q"), array("q")
    spooled_rows, sizes, hardest = array("q"), array("q"), array("d")
    outcomes: dict[tuple[Any, ...], int] = {}
    queries: dict[int, int] = {}  # by the 64-bit hash of the text
    terms: dict[str, int] = {}
    messages: dict[str, str] = {}
    pack = msgspec.msgpack.Encoder().encode

    for row, entry in enumerate(entries):
        block = entry.qpp
        difficulty = block.difficulty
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

        words = entry.user_query and entry.user_query.lower().split()
        if not words:
            query_rows.append(NO_TEXT)
            continue
        query = queries.setdefault(hash(" ".join(words)), len(queries))
        query_rows.append(query)
        # Of two profiles' searches, one that was flagged comes first.
        rank = -1.0 if difficulty is None else difficulty + 1 if block.hard else difficulty
        if query == len(hardest):
            hardest.append(rank)
        elif rank > hardest[query]:
            hardest[query] = rank
        else:
            continue
        spooled_rows.append(row)
        sizes.append(spool.write(pack(entry)))

    # A query's example is the last of its searches to be spooled.
    examples = np.zeros(len(queries), np.int64)
    np.maximum.at(examples, np.asarray(query_rows)[spooled_rows], np.arange(len(sizes)))
    return Tally(
        time=np.asarray(times),
        difficulty=np.asarray(difficulties),
        took_ms=np.asarray(took),
        outcome=np.asarray(outcome_rows),
        query=np.asarray(query_rows),
        outcomes=[Outcome(*key) for key in outcomes],
        messages=messages,
        terms=list(terms),
        term=np.asarray(term_ids),
        term_row=np.asarray(term_rows),
        example_row=np.asarray(spooled_rows)[examples],
        example_place=np.column_stack([np.cumsum(sizes) - sizes, sizes])[examples],
        spool=spool,
    )


def largest(values: NDArray[Any], count: int) -> list[int]:
    """The positions of the largest positive values, largest first."""
    positive = np.flatnonzero(values > 0)
    positions: list[int] = positive[np.argsort(-values[positive], kind="stable")[:count]].tolist()
    return positions


def rows_of(keys: Ints, wanted: Iterable[int]) -> dict[int, Ints]:
    """For each wanted key, the positions that hold it."""
    chosen = np.fromiter(wanted, np.int64)
    rows = np.flatnonzero(np.isin(keys, chosen))
    rows = rows[np.argsort(keys[rows], kind="stable")]
    starts, ends = keys[rows].searchsorted(chosen), keys[rows].searchsorted(chosen, "right")
    return {int(key): rows[a:b] for key, a, b in zip(chosen, starts, ends, strict=True)}
