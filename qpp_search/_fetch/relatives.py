"""The text of the children and parents through which the top hits were found."""

from collections.abc import Iterator

from qpp_search._dsl import Json
from qpp_search._dsl.ranking import served_hits
from qpp_search._dsl.reasons import Unavailable
from qpp_search._dsl.search import Search
from qpp_search._dsl.source import SourceFilter, texts_at
from qpp_search._dsl.words import split_words
from qpp_search._fetch.hits import TopHits
from qpp_search._fetch.layout import IndexLayout
from qpp_search._fetch.probe import search_again
from qpp_search._fetch.steps import Steps
from qpp_search._fetch.subject import Subject

_CHILDREN = 5


def has_relatives(subject: Subject) -> bool:
    """Whether the text is sought in other documents than the hits."""
    return any(chain for reading in subject.readings for chain in reading.chains)


def with_relatives(
    top: TopHits, subject: Subject, search: Search, layout: IndexLayout
) -> Steps[TopHits]:
    """The same hits, each with a `_source` that holds its relatives' text as if it were its own."""
    if any("_id" not in hit or "_index" not in hit for hit in top.hits):
        raise Unavailable("no_ranking")
    own = set(subject.exact) - {"_id"}
    chains: dict[str, tuple[tuple[Json, ...], set[str]]] = {}  # by the name of their inner hits
    for reading in subject.readings:
        for chain in reading.chains:
            paths = chains.setdefault(repr(chain), (chain, set()))[1] if chain else own
            paths.update(reading.target.mapped.sources)
    related = list(chains.values())
    should = [_with_inner_hits(*each, name=str(n)) for n, each in enumerate(related)]
    ids = {"ids": {"values": [hit["_id"] for hit in top.hits]}}
    body = {
        "query": {"bool": {"filter": ids, "should": should}},
        "size": min(len(top.hits) * len(layout.indices), layout.max_depth),
        "_source": sorted(own) or False,
    }
    keep = tuple(f"hits.hits.{key}" for key in ("_index", "_id", "_source", "inner_hits"))
    reply = yield from search_again("related document", search, layout, body, keep)
    found = {(hit["_index"], hit["_id"]): hit for hit in served_hits(reply)}
    words = split_words((subject.text or "").casefold())

    def merged(served: Json) -> Json:
        if (hit := found.get((served["_index"], served["_id"]))) is None:
            raise Unavailable("documents_changed")
        source = {path: texts_at(hit.get("_source", {}), (path,)) for path in own}
        for number, (chain, paths) in enumerate(related):
            relatives = _inner_sources(hit, str(number), len(chain))
            for relative in _telling(relatives, tuple(paths), words):
                source |= {p: (*source.get(p, ()), *texts_at(relative, (p,))) for p in paths}
        return served | {"_source": {path: list(texts) for path, texts in source.items()}}

    return TopHits(list(map(merged, top.hits)), SourceFilter())


def _with_inner_hits(chain: tuple[Json, ...], paths: set[str], name: str) -> Json:
    """The innermost query is the application's own, so its filters on the relatives hold."""
    ((kind, spec),) = chain[0].items()
    inner = _with_inner_hits(chain[1:], paths, name) if chain[1:] else spec["query"]
    wanted = {"name": name, "size": _CHILDREN, "_source": sorted(paths)}
    if chain[1:]:
        inner = {"bool": {"filter": spec["query"], "should": inner}}
    return {kind: spec | {"query": inner, "inner_hits": wanted}}


def _inner_sources(hit: Json, name: str, levels: int) -> Iterator[Json]:
    for inner in served_hits(hit.get("inner_hits", {}).get(name, {})):
        if levels > 1:
            yield from _inner_sources(inner, name, levels - 1)
        else:
            yield inner.get("_source", {})


def _telling(sources: Iterator[Json], paths: tuple[str, ...], words: list[str]) -> Iterator[Json]:
    """The best, and those that add a word. All of them together would seem a very long text."""
    lacking = set(words)
    for rank, source in enumerate(sources):
        held = lacking.intersection(split_words(" ".join(texts_at(source, paths)).casefold()))
        if held or not rank:
            lacking -= held
            yield source
