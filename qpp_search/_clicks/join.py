"""The join itself. Both sides wait in a temporary database, so memory does not grow with them."""

import sqlite3
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import batched, groupby
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec

from qpp_search._clicks import accounts
from qpp_search._clicks.actions import is_click
from qpp_search._clicks.coverage import uncovered
from qpp_search._clicks.crediting import ServedPage, credit, places_of
from qpp_search.errors import InputError
from qpp_search.inputs._clicks import UserEvent, read_events
from qpp_search.inputs._text import File
from qpp_search.logs._reading import LoggedSearch

MAX_SHARING = 100  # records with one id; more cannot be one user's search

_MAX_ACTIONS = 100  # names that are counted apart
_BATCH = 2000
_SCHEMA = """
    pragma journal_mode = off;
    create table named (id text primary key) without rowid;
    create table clicks (id text, document text, position integer);
    create table searches (
        id text, time real, query text, text text, index_name text,
        difficulty real, hard integer, replayed integer, hits blob
    );
    create table credits (search integer, place integer, document text);
"""
_pack = msgspec.msgpack.Encoder().encode
_unpack = msgspec.msgpack.Decoder(list[str]).decode


class JoinedSearch(NamedTuple):
    """A search at a time when clicks were recorded."""

    text: str  # empty if the log has none
    index_name: str | None
    difficulty: float | None
    hard: bool
    replayed: bool
    hits: list[str] | None  # those served then; None if they are not known
    clicks: list[tuple[int | None, str | None]]  # each one's place from 0, and its document


class ClickJoin:
    """Give it the events, pass the log through `watch`, call `finish`, then read `by_query`."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.events, self.searches = accounts.EventCounts(), accounts.SearchCounts()
        self.warning: str | None = None  # why few clicks joined, if so
        self._examples = accounts.JoinExamples()
        self._database = database
        database.executescript(_SCHEMA)

    def add_events(self, events: Iterable[UserEvent], actions: Collection[str] = ()) -> None:
        """`actions` are those that count as clicks, if not the usual ones."""
        others = self.events.other_actions
        for batch in batched(events, _BATCH, strict=False):
            clicks = []
            for query_id, action, document, position in batch:
                if not is_click(action, actions):
                    name = action if action in others or len(others) < _MAX_ACTIONS else None
                    others[name or "..."] = others.get(name or "...", 0) + 1
                    continue
                self.events.clicks += 1
                if query_id and (document or position is not None):
                    clicks.append((query_id, document, position))
                else:
                    self.events.incomplete += 1
            named = {(event.query_id,) for event in batch if event.query_id}
            self._database.executemany("insert or ignore into named values (?)", named)
            self._database.executemany("insert into clicks values (?, ?, ?)", clicks)

    def watch(self, entries: Iterable[LoggedSearch]) -> Iterator[LoggedSearch]:
        """Passes the log on, so that one reading of it serves another purpose too."""
        for batch in batched(entries, _BATCH, strict=False):
            self.searches.logged += len(batch)
            rows = [_row(entry) for entry in batch if self._has_usable_id(entry)]
            self._database.executemany("insert into searches values (?,?,?,?,?,?,?,?,?)", rows)
            yield from batch

    def add_searches(self, entries: Iterable[LoggedSearch]) -> None:
        """`watch` and `finish`, for a log that nothing else reads."""
        deque(self.watch(entries), maxlen=0)
        self.finish()

    def finish(self) -> None:
        """Joins the two sides. Raises InputError, with the cause, if nothing joins."""
        self._database.execute("create index by_id on searches (id)")
        self._drop_ambiguous_searches()
        self._credit_clicks()
        self._examples.search_id = self._value("select id from searches limit 1")
        self.warning = accounts.why_few_join(self.events, self.searches, self._examples)
        if self.warning and not self.events.joined:
            raise InputError(self.warning)
        self._drop_uncovered_searches()
        self.searches.covered = self._value("select count(*) from searches")

    def has_index(self, name: str) -> bool:
        """Whether any search that counts gave its index this name."""
        return bool(self._value("select 1 from searches where index_name = ? limit 1", name))

    def by_query(self) -> Iterator[Iterator[JoinedSearch]]:
        """The searches for each text in turn, whatever its case and spacing, the latest first."""
        self._database.execute("create index if not exists by_search on credits (search)")
        rows = self._database.execute(
            """select query, searches.rowid, text, index_name, difficulty, hard, replayed, hits,
                search, place, document
            from searches left join credits on search = searches.rowid
            order by query, time desc, searches.rowid"""
        )
        for _, of_query in groupby(rows, itemgetter(0)):
            yield (_joined(list(of_search)) for _, of_search in groupby(of_query, itemgetter(1)))

    def _has_usable_id(self, entry: LoggedSearch) -> bool:
        if not entry.query_id or entry.count > 1:
            self.searches.without_id += 1
        elif "[card]" in entry.query_id or "[email]" in entry.query_id:
            self.searches.masked_id += 1
        else:
            return True
        return False

    def _drop_ambiguous_searches(self) -> None:
        """Left in, they would count as searches without a click."""
        shared = "select id from searches group by id having count(*) > ?"
        delete = f"delete from searches where id in ({shared})"
        self.searches.shared_id = self._database.execute(delete, [MAX_SHARING]).rowcount
        self.searches.duplicate = self._database.execute(
            f"""{delete} and rowid not in (
                select min(rowid) from searches where id in ({shared})
                group by id, query, index_name, hits, difficulty is null
            )""",
            [1, 1],
        ).rowcount

    def _clicks_and_pages(self) -> Iterator[tuple[str, Iterator[Any], list[ServedPage]]]:
        """For each id, its distinct clicks with their counts, and its records, likeliest first."""
        clicks = self._database.execute(
            "select id, document, position, count(*) from clicks group by 1, 2, 3 order by 1, 2, 3"
        )
        for query_id, of_id in groupby(clicks, itemgetter(0)):
            records = self._database.execute(
                """select rowid, hits from searches where id = ?
                order by difficulty is null, time desc, rowid""",
                [query_id],
            )
            yield (
                query_id,
                of_id,
                [ServedPage(row, hits and _unpack(hits)) for row, hits in records],
            )

    def _first_position(self) -> int:
        """0 or 1: by where the clicked documents were served, or else by the lowest position."""
        votes: Counter[int] = Counter()
        for _, clicks, pages in self._clicks_and_pages():
            for _, document, position, _ in clicks:
                if document and position is not None:
                    places = (at for page in pages for at in places_of(document, page.hits or ()))
                    votes.update(position - at for at in places if 0 <= position - at <= 1)
            if votes.total() > _BATCH:
                break
        if votes:
            return votes.most_common(1)[0][0]
        # The first hit gets many clicks, so a stray zero does not move all the others.
        zeros, ones = (
            self._value(f"select count(*) from clicks where position = {first}") for first in (0, 1)
        )
        return 0 if 10 * zeros > ones else 1

    def _credit_clicks(self) -> None:
        first, events, examples = self._first_position(), self.events, self._examples
        for query_id, clicks, pages in self._clicks_and_pages():
            credited: dict[tuple[int, int | str | None], tuple[int, int | None, str | None]] = {}
            for _, document, position, count in clicks:
                events.repeated += count - 1
                place = None if position is None or position < first else position - first
                if not pages:
                    events.unmatched += 1
                    examples.click_id = query_id
                elif (found := credit(document, place, pages)) is None:
                    events.not_served += 1
                    examples.clicked_document = document or f"position {position}"
                    examples.served_document = next(iter(pages[0].hits or ()), None)
                else:
                    key = found[0], document if found[1] is None else found[1]
                    events.repeated += key in credited
                    credited[key] = *found, document
            events.joined += len(credited)
            self._database.executemany("insert into credits values (?, ?, ?)", credited.values())

    def _drop_uncovered_searches(self) -> None:
        run = self._database.execute
        named, first, last = run(
            "select count(*), min(time), max(time) from searches where id in named"
        ).fetchone()
        between = self._value(
            "select count(*) from searches where time between ? and ?", first, last
        )
        run("create index by_time on searches (time, id)")
        in_order = run("select time, id in named from searches order by time")
        for stretch in list(uncovered(in_order, (last - first) / named, between / named)):
            delete = "delete from searches where time > ? and time < ?"
            self.searches.outside += run(delete, stretch).rowcount

    def _value(self, query: str, *values: float | str) -> Any:
        return next(self._database.execute(query, values), [None])[0]


@contextmanager
def click_join(paths: Iterable[File], actions: Collection[str] = ()) -> Iterator[ClickJoin]:
    """A join that has read these files of events."""
    try:
        with closing(sqlite3.connect("")) as database:  # no name makes it a temporary file
            join = ClickJoin(database)
            for path in dict.fromkeys(paths):
                join.add_events(read_events(path), actions)
            yield join
    except sqlite3.OperationalError as error:
        raise InputError(
            f"the clicks cannot be joined ({error}); set TMPDIR to a folder with room for the log."
        ) from None


def _row(entry: LoggedSearch) -> tuple[Any, ...]:
    text, hits, block = (entry.user_query or "").strip(), entry.query_response_hit_ids, entry.qpp
    return (
        *(entry.query_id, entry.timestamp.timestamp(), " ".join(text.lower().split()), text),
        *(entry.index, block.difficulty, block.hard, entry.replayed),
        _pack(hits) if hits or not entry.replayed else None,
    )


def _joined(rows: list[Any]) -> JoinedSearch:
    text, index, difficulty, hard, replayed, hits = rows[0][2:8]
    clicks = [(place, document) for *_, search, place, document in rows if search is not None]
    return JoinedSearch(
        text, index, difficulty, bool(hard), bool(replayed), hits and _unpack(hits), clicks
    )
