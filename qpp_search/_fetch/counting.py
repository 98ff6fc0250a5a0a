"""Statistics by counting searches, where artificial documents cannot reach them.

That is in a nested field, in one that shares its value with a number or a date, and in an index
whose shards no routing key singles out. A nested field's documents are the top-level ones. What no
search can count comes with the term vector of a real document, a witness. That is dear, so it is
done for a query's terms only.
"""

import math

from qpp_search._dsl import Json
from qpp_search._dsl.mapping import Field
from qpp_search._dsl.ranking import served_hits
from qpp_search._dsl.reasons import Unavailable
from qpp_search._fetch.layout import Index
from qpp_search._fetch.steps import SearchCall, Steps, all_of, ask, ask_vectors

_TERMS_PER_SEARCH = 500
_MAX_WITNESSES = 200


def count_documents(field: Field, index: Index, terms: list[str]) -> Steps[list[int]]:
    """How many documents hold each term."""
    chunks = (terms[i : i + _TERMS_PER_SEARCH] for i in range(0, len(terms), _TERMS_PER_SEARCH))
    replies = yield from all_of(_buckets(field, index, chunk, {}, {}) for chunk in chunks)
    return [bucket["doc_count"] for buckets in replies for bucket in buckets]


def count_occurrences(field: Field, index: Index, terms: list[str]) -> Steps[list[float]]:
    """How often each term occurs. NaN if that cannot be had."""
    if not (terms and field.available_by_id and index.shards * len(terms) <= _MAX_WITNESSES):
        return [math.nan] * len(terms)
    one = {"aggs": {"witness": {"top_hits": {"size": 1, "_source": False}}}}
    by_shard = yield from all_of(
        _buckets(field, index, terms, one, {"preference": f"_shards:{n}"})
        for n in range(index.shards)
    )
    witnesses = [
        (term, field.by_id(hit, term_statistics=True))
        for buckets in by_shard
        for term, bucket in zip(terms, buckets, strict=True)
        for hit in served_hits(bucket["witness"])
    ]
    totals = dict.fromkeys(terms, 0.0)
    documents = yield from ask_vectors(field.index, [entry for _, entry in witnesses])
    for (term, _), document in zip(witnesses, documents, strict=True):
        held = document.vector.terms.get(term) if document.vector else None
        totals[term] += held.ttf if held else math.nan
    return list(totals.values())


def count_totals(field: Field, index: Index, shard: int) -> Steps[tuple[int, int, int]]:
    """A shard's documents, tokens and postings. Any one with a term shows the last two."""
    params = {"preference": f"_shards:{shard}"}
    # An empty string exists too. The second query is sure to pass those over, but it is dear.
    for query in ({"exists": {"field": field.name}}, {"wildcard": {field.name: "?*"}}):
        body: Json = {"size": 5, "_source": False, "track_total_hits": True}
        body |= {"query": field.from_top(query), **index.pipeline_override}
        reply = yield from ask(SearchCall("statistics", field.index, params, body, ("hits",), True))
        if not (witnesses := served_hits(reply)):
            return 0, 0, 0
        documents = reply["hits"]["total"]["value"]
        if not field.has_text:  # the rest cannot be known, and is at least as much
            return documents, documents, documents
        for document in (yield from ask_vectors(field.index, list(map(field.by_id, witnesses)))):
            if document.vector:
                totals = document.vector.field_statistics
                documents = documents if field.nested else totals.doc_count
                return documents, totals.sum_ttf, totals.sum_doc_freq
    raise Unavailable("no_term_vectors", field.name)


def _buckets(
    field: Field, index: Index, terms: list[str], within: Json, params: dict[str, str]
) -> Steps[list[Json]]:
    filters = [field.from_top({"term": {field.name: term}}) for term in terms]
    aggs = {"terms": {"filters": {"filters": filters}, **within}}
    body = {"size": 0, "aggs": aggs, **index.pipeline_override}
    call = SearchCall("statistics", field.index, params, body, ("aggregations",), joinable=True)
    return list((yield from ask(call))["aggregations"]["terms"]["buckets"])
