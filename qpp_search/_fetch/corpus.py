"""What is known of one field's statistics, and for how long it is believed."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count, islice
from typing import Any, NamedTuple

from qpp_search._dsl.words import Span

DRIFT = 0.01
LONGEST_UNCHECKED = 1.0  # seconds; as long as the engine itself takes to show a write
_STEADY_SHARE = 0.1  # of the time for which the totals have stood still, they go unchecked
# Writes that never stop would empty the caches every few searches, so young ones bear more drift.
YOUNG, _YOUNG_DRIFT = 55.0, 0.5
_LARGE = 1000  # documents; a smaller index is soon learnt again
_OLD = 3600.0  # seconds, from which on no drift is borne
_MAX_BYTES = 20 * 2**20  # of one table
_serial = count()

# A term's document frequency and its number of occurrences, as the two parts of a complex
# number: a third of a tuple's memory, and they add up across shards and load into numpy as one.
Frequency = complex


class Totals(NamedTuple):
    """How much a field holds, over all shards."""

    documents: int
    tokens: int
    postings: int

    @classmethod
    def sum(cls, parts: Iterable[Iterable[float]]) -> Totals:
        """Of shards, or of indices."""
        return cls(*(round(sum(each)) for each in zip((0, 0, 0), *parts, strict=True)))


@dataclass
class Analysis:
    """A text as one field sees it."""

    spans: dict[str, list[Span]]  # where each term comes from
    frequencies: dict[str, Frequency]
    totals: Totals


@dataclass
class Table[Key, Value]:
    """What has been learnt about terms or words, within a bound. Entries are only ever added."""

    entry_bytes: int
    known: dict[Key, Value] = field(default_factory=dict)

    @property
    def nbytes(self) -> int:
        """Its weight in a cache."""
        return self.entry_bytes * len(self.known)

    def learn(self, entries: dict[Key, Value]) -> None:
        """When it is full it keeps the half learnt first, where the common words are."""
        room = _MAX_BYTES // self.entry_bytes
        if len(self.known) + len(entries) > room:
            # A new dict, since another search may be reading the old one.
            self.known = dict(islice(self.known.items(), room // 2))
        if len(entries) <= room // 2:
            self.known.update(entries)


@dataclass
class Corpus:
    """What is known of a field while its totals stay put. Its vectors are cached by `serial`."""

    totals: Totals
    frequencies: Table[str, Frequency] = field(default_factory=lambda: Table(150))
    words: Table[bytes | int, Any] = field(default_factory=lambda: Table(160))  # see `word_table`
    serial: int = field(default_factory=lambda: next(_serial))
    made: float = field(default_factory=time.monotonic)
    _exact_until: float = 0.0

    @property
    def nbytes(self) -> int:
        """Its weight in a cache."""
        return self.frequencies.nbytes + self.words.nbytes

    @property
    def is_exact(self) -> bool:
        """Whether the engine has just shown that nothing was written since it was made."""
        return time.monotonic() < self._exact_until

    def confirm(self, fresh: Analysis) -> bool:
        """False if the totals, or the documents that hold a query's term, have moved too far."""
        now = time.monotonic()
        age = now - self.made
        unchecked = min(_STEADY_SHARE * age, LONGEST_UNCHECKED) * (fresh.totals == self.totals)
        is_young = age < YOUNG and self.totals.documents >= _LARGE
        drift = _YOUNG_DRIFT if is_young else DRIFT if age < _OLD else 0
        known, slack = self.frequencies.known, drift * self.totals.documents
        stands = all(
            abs(new - old) <= drift * old
            for old, new in zip(self.totals, fresh.totals, strict=True)
        ) and all(
            abs(known.get(term, new).real - new.real) <= slack
            for term, new in fresh.frequencies.items()
        )
        self._exact_until = now + unchecked * stands
        return stands
