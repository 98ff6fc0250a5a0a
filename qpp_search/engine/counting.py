"""Statistics by counting searches, where artificial documents cannot reach them.

That is in a nested field, and in an index whose shards no routing key singles out. A nested
field's documents are the top-level ones. A term's number of occurrences stays unknown.
"""

from qpp_search.engine.layout import Index
from qpp_search.engine.mapping import Field
from qpp_search.engine.ranking import served_hits
from qpp_search.engine.reasons import Unavailable
from qpp_search.engine.steps import Json, SearchCall, Steps, VectorCall, all_of, ask

_TERMS_PER_SEARCH = 500


def must_count(field: Field, index: Index) -> bool:
    return bool(field.nested) or not index.routing_keys


def count_documents(field: Field, terms: list[str], guard: Json) -> Steps[list[int]]:
    """How many documents hold each term."""

    def count(chunk: list[str]) -> Steps[list[int]]:
        filters = [_at_top(field, {"term": {field.name: term}}) for term in chunk]
        body = {"size": 0, "aggs": {"terms": {"filters": {"filters": filters}}}, **guard}
        call = SearchCall("statistics", field.index, {}, body, ("aggregations",), joinable=True)
        buckets = (yield from ask(call))["aggregations"]["terms"]["buckets"]
        return [bucket["doc_count"] for bucket in buckets]

    starts = range(0, len(terms), _TERMS_PER_SEARCH)
    chunks = yield from all_of(count(terms[i : i + _TERMS_PER_SEARCH]) for i in starts)
    return [number for chunk in chunks for number in chunk]


def count_totals(field: Field, shard: int, guard: Json) -> Steps[tuple[int, int, int]]:
    """A shard's documents, tokens and postings. The last two come with any real document."""
    query = _at_top(field, {"exists": {"field": field.name}})
    body = {"size": 5, "_source": False, "track_total_hits": True, "query": query, **guard}
    params = {"preference": f"_shards:{shard}"}
    reply = yield from ask(SearchCall("statistics", field.index, params, body, ("hits",), True))
    if not (witnesses := served_hits(reply)):
        return 0, 0, 0
    entries = [field.by_id(hit) for hit in witnesses]
    for doc in (yield from ask(VectorCall("term vector", field.index, entries)))["docs"]:
        if vector := doc.get("term_vectors", {}).get(field.name):
            totals = vector["field_statistics"]
            documents = reply["hits"]["total"]["value"] if field.nested else totals["doc_count"]
            return documents, totals["sum_ttf"], totals["sum_doc_freq"]
    raise Unavailable("no_term_vectors", field.name)


def _at_top(field: Field, query: Json) -> Json:
    return {"nested": {"path": field.nested, "query": query}} if field.nested else query
