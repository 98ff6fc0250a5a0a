"""The text of the children and parents through which the top hits were found."""

from qpp_search._dsl import Json
from qpp_search._dsl.ranking import served_hits
from qpp_search._dsl.reasons import Unavailable
from qpp_search._dsl.relations import Relations
from qpp_search._dsl.search import Search
from qpp_search._dsl.source import SourceFilter, texts_at
from qpp_search._fetch.hits import TopHits
from qpp_search._fetch.layout import IndexLayout
from qpp_search._fetch.probe import search_again
from qpp_search._fetch.steps import Steps
from qpp_search._fetch.subject import Subject


def has_relatives(subject: Subject) -> bool:
    """Whether the text is sought in other documents than the hits."""
    return any(chain for reading in subject.readings for chain in reading.chains)


def with_relatives(
    top: TopHits, subject: Subject, search: Search, layout: IndexLayout
) -> Steps[TopHits]:
    """The same hits, each with a `_source` that holds its relatives' text as if it were its own."""
    if any("_id" not in hit or "_index" not in hit for hit in top.hits):
        raise Unavailable("no_ranking")
    wanted = [(chain, r.target.mapped.sources) for r in subject.readings for chain in r.chains]
    relations = Relations((chain, paths) for chain, paths in wanted if chain)
    own = {*subject.exact, *(p for chain, paths in wanted if not chain for p in paths)} - {"_id"}
    body = {
        "query": relations.query(hit["_id"] for hit in top.hits),
        "size": min(len(top.hits) * len(layout.indices), layout.max_depth),
        "_source": sorted(own) or False,
    }
    keep = tuple(f"hits.hits.{key}" for key in ("_index", "_id", "_source", "inner_hits"))
    reply = yield from search_again("related document", search, layout, body, keep)
    found = {(hit["_index"], hit["_id"]): hit for hit in served_hits(reply)}

    def merged(served: Json) -> Json:
        if (hit := found.get((served["_index"], served["_id"]))) is None:
            raise Unavailable("documents_changed")
        source = relations.texts(hit, subject.text or "")
        for path in own:
            source[path] = [*texts_at(hit.get("_source", {}), (path,)), *source.get(path, ())]
        return served | {"_source": source}

    return TopHits(list(map(merged, top.hits)), SourceFilter())
