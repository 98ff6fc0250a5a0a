"""Which of the typed words each top hit holds, asked of the index when the text is not at hand.

One search for the hits' ids names a query for each term, and each hit lists those that it matches.
"""

from collections.abc import Iterator
from typing import NamedTuple

from qpp_search._dsl import Json
from qpp_search._dsl.clause import Loose
from qpp_search._dsl.ranking import served_hits
from qpp_search._dsl.reasons import Unavailable
from qpp_search._dsl.search import Search
from qpp_search._fetch.hits import TopHits
from qpp_search._fetch.layout import IndexLayout
from qpp_search._fetch.probe import search_again
from qpp_search._fetch.steps import Steps, all_of
from qpp_search._fetch.vector import FieldVectors, Occurrences, tokens_in, weigh
from qpp_search._fetch.views import FieldView

_PER_SEARCH = 400  # named queries; an engine may allow only 1,024 clauses
_MAX_VARIED = 30  # terms of each field that are also sought in other spellings
_ENDINGS = ("s", "es", "d", "ed", "ing", "r", "er", "ers", "ly", "al", "ion")
_SHORTEST_STEM, _LEAST_PIECE = 4, 3
_KEPT = tuple(f"hits.hits.{key}" for key in ("_index", "_id", "matched_queries"))


class _Question(NamedTuple):
    """The engine does not say which spelling it matched, so `spelling` may only be a likely one."""

    view: int
    term: str
    spelling: str
    query: Json


def fetch_held(
    top: TopHits, views: list[FieldView], loose: Loose, search: Search, layout: IndexLayout
) -> Steps[list[FieldVectors]]:
    """For each view, vectors that hold only the typed words, once each and with no position."""
    questions = [q for number, view in enumerate(views) for q in _questions(number, view, loose)]
    queries = [views[q.view].reading.target.mapped.from_top(q.query) for q in questions]
    held: list[list[Occurrences]] = [[{} for _ in top.hits] for _ in views]
    frequencies: list[dict[str, complex]] = [{} for _ in views]
    typed = list(map(_frequencies, views))
    for rank, place in (yield from _matches(top, queries, search, layout)):
        number, term, spelling, _ = questions[place]
        if term not in held[number][rank]:  # the term's own question comes first
            held[number][rank][spelling] = [-1]
            own = typed[number].get(spelling, typed[number][term])
            frequencies[number][spelling] = own if own.real else complex(1, 1)
    return [
        FieldVectors(weigh(tokens_in(documents, known), view.reading, view.corpus), None)
        for documents, known, view in zip(held, frequencies, views, strict=True)
    ]


def fetch_equal(
    top: TopHits, text: str, paths: list[str], search: Search, layout: IndexLayout
) -> Steps[list[tuple[str, ...]]]:
    """In the place of each hit's keywords and numbers: the text, if one of them equals it."""
    fields = [name for path in paths for name in (path, f"{path}.*")]
    query = {"multi_match": {"query": text, "fields": fields, "type": "phrase", "lenient": True}}
    ranks = {rank for rank, _ in (yield from _matches(top, [query], search, layout))}
    return [(text,) * (rank in ranks) for rank in range(len(top.hits))]


def _frequencies(view: FieldView) -> dict[str, complex]:
    analyses = (view.analysis, *view.searched)
    return {term: each.frequencies.get(term, 0j) for each in analyses for term in each.spans}


def _questions(number: int, view: FieldView, loose: Loose) -> Iterator[_Question]:
    name = view.reading.target.mapped.name
    for place, term in enumerate(_frequencies(view)):
        yield _Question(number, term, term, {"term": {name: term}})
        if place >= _MAX_VARIED or len(term) < _LEAST_PIECE:
            continue
        if term.isalpha():
            yield _Question(number, term, f"{term}s", {"terms": {name: _forms(term)}})
        if loose & (Loose.PREFIX | Loose.INFIX):
            yield _Question(number, term, f"{term}____", {"prefix": {name: term}})
        if loose & Loose.FUZZY:
            near = {"value": term, "fuzziness": 1, "rewrite": "constant_score"}
            yield _Question(number, term, f"{term[:-1]}_", {"fuzzy": {name: near}})


def _forms(term: str) -> list[str]:
    shorter = (term[:size] for size in range(max(_SHORTEST_STEM, len(term) - 3), len(term)))
    return [*shorter, term.removesuffix("s"), f"{term[:-1]}ies", *(term + end for end in _ENDINGS)]


def _matches(
    top: TopHits, queries: list[Json], search: Search, layout: IndexLayout
) -> Steps[list[tuple[int, int]]]:
    """Each rank with the number of each query that its hit matches, in order."""
    ids = {"ids": {"values": [hit["_id"] for hit in top.hits]}}
    named = [{"constant_score": {"filter": q, "_name": str(n)}} for n, q in enumerate(queries)]
    size = min(len(top.hits) * len(layout.indices), layout.max_depth)
    parts = (named[start : start + _PER_SEARCH] for start in range(0, len(named), _PER_SEARCH))
    bodies = (
        {"query": {"bool": {"filter": ids, "should": part}}, "size": size, "_source": False}
        for part in parts
    )
    replies = yield from all_of(search_again("held word", search, layout, b, _KEPT) for b in bodies)
    matches = []
    for reply in replies:
        found = {(hit["_index"], hit["_id"]): hit for hit in served_hits(reply)}
        for rank, served in enumerate(top.hits):
            if (hit := found.get((served["_index"], served["_id"]))) is None:
                raise Unavailable("documents_changed")
            matches += [(rank, int(name)) for name in hit.get("matched_queries", ())]
    return sorted(matches)
